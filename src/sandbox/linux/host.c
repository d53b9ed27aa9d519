#include "sandbox/linux/host.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "sandbox/linux/kernel.h"

/* With no program, known flags fail with EFAULT and unknown ones with EINVAL. */
static bool filter_takes(unsigned flags)
{
	flags |= SECCOMP_FILTER_FLAG_NEW_LISTENER;
	return or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, NULL)) == -EFAULT;
}

/* The kernel rejects these two flags together, so any other answer is a filter's. */
bool host_refuses_namespaces(void)
{
	return or_errno(syscall(SYS_clone, CLONE_NEWUSER | CLONE_FS, NULL, NULL, NULL, NULL)) ==
	       -EPERM;
}

/* We find the command's processes in /proc by number, so its numbers must be ours. */
static int check_proc(struct error *err)
{
	char seen[16] = "";
	char expected[16];
	(void)snprintf(expected, sizeof(expected), "%d", getpid());
	if (readlink("/proc/self", seen, sizeof(seen) - 1) < 0 || strcmp(seen, expected) != 0)
		return error_fail(err, "/proc is missing or shows another PID namespace; "
				       "mount it with `mount -t proc proc /proc`");
	return 0;
}

int host_probe(struct host *ret, struct error *err)
{
	int abi = or_errno(
		syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION));
	*ret = (struct host){
		.landlock_abi = abi > 0 ? abi : 0,
		.restarts_trapped_calls = filter_takes(FILTER_FLAG_RESTART_BEFORE_RECV),
		.copies_descriptors = or_errno(syscall(SYS_pidfd_getfd, -1, -1, 0)) == -EBADF,
	};
	/* Without this flag a signal could repeat a call that the broker has already made. */
	ret->old_seccomp = !filter_takes(FILTER_FLAG_WAIT_KILLABLE_RECV);
	if (ret->old_seccomp)
		ret->no_broker = "the kernel has no seccomp notifications of Linux 5.19 or later";
	/* The broker would have to make the command's sockets, and cannot in its namespace. */
	if (!ret->copies_descriptors && !ret->no_broker)
		ret->no_namespaces = "pidfd_getfd is refused, as in a container";
	if (host_refuses_namespaces())
		ret->no_namespaces = "cannot make a user namespace: a seccomp filter refuses it";
	return check_proc(err);
}

static bool can_read_memory(pid_t child)
{
	/* The child is a copy of us, so this is at the same address there. */
	static const char mark = 1;
	char copy;
	struct iovec local = { &copy, 1 };
	struct iovec remote = { (void *)&mark, 1 };
	/* A child that has failed and gone tells us why by itself. */
	return process_vm_readv(child, &local, 1, &remote, 1, 0) == 1 || errno == ESRCH;
}

bool host_probe_child(struct host *host, pid_t child)
{
	if (!can_read_memory(child)) {
		host->no_broker = "reading a child's memory is refused";
		return true;
	}
	/* ESRCH: the call got as far as noticing that we do not trace this child. */
	if (!host->restarts_trapped_calls &&
	    or_errno(ptrace(PTRACE_INTERRUPT, child, 0, 0)) != -ESRCH) {
		host->no_broker = "ptrace is refused";
		return true;
	}
	return false;
}
