#include "sandbox/linux/broker/calls.h"

#include <linux/fs.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include "sandbox/linux/broker/handlers.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/nested/door.h"
#include "sandbox/linux/plan.h"

#define BIT(n) (1U << (n))
#define ANY_BIT(n, bits) .test = { TEST_ANY_BIT, n, bits, 0 }
#define MASKED(n, bits, value) .test = { TEST_EQUAL, n, bits, value }
#define EQUAL(n, value) MASKED(n, UINT32_MAX, value)
#define IS_NULL(n) .test = { TEST_NULL, n, 0, 0 }
#define NOT_IN(n, set) .test = { TEST_NOT_IN, n, set, 0 }

/* In a map, A0 to A5 stand for the call's own arguments; other values are constants. */
enum { A0 = 0x4000, A1, A2, A3, A4, A5 };
enum { CWD = AT_FDCWD, NOFOLLOW = AT_SYMLINK_NOFOLLOW, BY_FD = AT_EMPTY_PATH };
#define AS(...) .mapped = true, .map = { __VA_ARGS__ }

#define REFUSE(name, error, ...)                                                                   \
	{                                                                                          \
		.nr = SYS_##name, .refusal = error, __VA_ARGS__                                    \
	}
#define ALLOW(name, ...)                                                                           \
	{                                                                                          \
		.nr = SYS_##name, __VA_ARGS__                                                      \
	}
#define TRAP(name, duties, handler, ...)                                                           \
	{                                                                                          \
		.nr = SYS_##name, .when = DUTY_BROKER | (duties), .handle = handler, __VA_ARGS__   \
	}

#define SYS_fchmodat2 NR_FCHMODAT2 /* NOLINT(readability-identifier-naming) */

#define NEW_NAMESPACES                                                                             \
	(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | \
	 CLONE_NEWCGROUP)
#define SOCKET_FAMILIES (BIT(AF_UNIX) | BIT(AF_INET) | BIT(AF_INET6) | BIT(AF_NETLINK))
#define OPEN_CHANGES (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)
/* Neither to read nor to write, so Landlock would let it open any device. */
#define OPEN_IOCTL_ONLY (O_WRONLY | O_RDWR)
/* What shm_open() passes when it only reads. */
#define OPEN_SHARED_MEMORY (O_RDONLY | O_NOFOLLOW | O_CLOEXEC)

/* Signals that come again and again in normal work, as opposed to those that end a program. */
#define ROUTINE_SIGNALS                                                                            \
	(BIT(SIGCHLD) | BIT(SIGALRM) | BIT(SIGVTALRM) | BIT(SIGPROF) | BIT(SIGUSR1) |              \
	 BIT(SIGUSR2) | BIT(SIGWINCH) | BIT(SIGIO) | BIT(SIGURG) | BIT(SIGHUP))
/* The C library keeps 32 and 33, so these are SIGRTMIN and the next. */
#define FIRST_REAL_TIME_SIGNALS MASKED(0, ~1U, 34)

/* Btrfs makes and removes subvolumes by ioctl, where Landlock does not look. */
#define BTRFS_VOLUME_IOCTLS MASKED(1, 0xffffff00, 0x50009400)
#define IOCTL_ENABLE_VERITY 0x40806685

/* clang-format off */
#define OPEN_RULES(name, flags, ...) \
	ALLOW(name, ANY_BIT(flags, O_PATH)), \
	REFUSE(name, EACCES, MASKED(flags, O_ACCMODE, OPEN_IOCTL_ONLY)), \
	TRAP(name, DUTY_READS, on_openat, __VA_ARGS__), \
	TRAP(name, 0, on_openat, ANY_BIT(flags, OPEN_CHANGES), __VA_ARGS__), \
	TRAP(name, DUTY_SHARED_HOST, on_openat, ANY_BIT(flags, O_DIRECTORY), __VA_ARGS__), \
	TRAP(name, DUTY_SHARED_HOST, on_openat, EQUAL(flags, OPEN_SHARED_MEMORY), __VA_ARGS__)

/* A call on another process, named by argument `pid`. Zero there means the caller. */
#define PROCESS_RULES(name, pid) \
	ALLOW(name, .when = DUTY_SHARED_HOST, EQUAL(0 + (pid), 0)), \
	TRAP(name, DUTY_SHARED_HOST, on_process, AS(A0 + (pid)))

static const struct call_rule rules[] = {
	/* Ways round the filter, Landlock or the broker's view of paths */
	REFUSE(io_uring_setup, ENOSYS),
	REFUSE(add_key, ENOSYS),
	REFUSE(request_key, ENOSYS),
	REFUSE(keyctl, ENOSYS),
	REFUSE(bpf, EPERM),
	REFUSE(userfaultfd, EPERM),
	REFUSE(clone3, ENOSYS), /* its flags are in memory; callers fall back to clone */
	REFUSE(openat2, ENOSYS), /* likewise, to openat */
	REFUSE(clone, EPERM, ANY_BIT(0, NEW_NAMESPACES)),
	REFUSE(unshare, EPERM, ANY_BIT(0, NEW_NAMESPACES)),
	REFUSE(setns, EPERM),
	REFUSE(pidfd_getfd, EPERM, .when = DUTY_PIDFDS), /* a socket gives its peer's pidfd */
	REFUSE(ioctl, EPERM, EQUAL(1, TIOCSTI)),
	REFUSE(ioctl, EPERM, EQUAL(1, TIOCLINUX)),
	REFUSE(ioctl, EPERM, BTRFS_VOLUME_IOCTLS),
	REFUSE(socket, EAFNOSUPPORT, NOT_IN(0, SOCKET_FAMILIES)),
	REFUSE(socketpair, EAFNOSUPPORT, NOT_IN(0, BIT(AF_UNIX))),

	/* What the broker cannot live with */
	REFUSE(landlock_create_ruleset, EOPNOTSUPP, .when = DUTY_BROKER), /* it would not bind us */
	REFUSE(seccomp, EBUSY, .when = DUTY_BROKER, ANY_BIT(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)),
	REFUSE(prctl, CALL_PRETEND, .when = DUTY_BROKER, EQUAL(0, PR_SET_DUMPABLE)),

	/* Requests to the supervisor */
	TRAP(prctl, 0, on_door, EQUAL(0, DOOR_OPTION)),
	REFUSE(prctl, DOOR_NO_BROKER, .unless = DUTY_BROKER, EQUAL(0, DOOR_OPTION)),

	/* Files */
	OPEN_RULES(openat, 2),
	TRAP(mkdirat, 0, on_mkdirat),
	TRAP(mknodat, 0, on_mknodat),
	TRAP(unlinkat, 0, on_unlinkat),
	TRAP(symlinkat, 0, on_symlinkat),
	TRAP(linkat, 0, on_linkat),
	TRAP(renameat, 0, on_renameat2, AS(A0, A1, A2, A3, 0)),
	TRAP(renameat2, 0, on_renameat2),
	TRAP(truncate, 0, on_truncate),
	TRAP(umask, 0, on_umask),
	TRAP(flock, 0, on_try_lock, ANY_BIT(1, LOCK_NB)),
	TRAP(fcntl, 0, on_try_lock, MASKED(1, ~1U, F_OFD_GETLK)), /* or F_OFD_SETLK */
	TRAP(fcntl, 0, on_try_lock, EQUAL(1, F_SETLEASE)),
#ifdef SYS_open
	OPEN_RULES(open, 1, AS(CWD, A0, A1, A2)),
	TRAP(creat, 0, on_openat, AS(CWD, A0, O_CREAT | O_WRONLY | O_TRUNC, A1)),
	TRAP(mkdir, 0, on_mkdirat, AS(CWD, A0, A1)),
	TRAP(mknod, 0, on_mknodat, AS(CWD, A0, A1, A2)),
	TRAP(unlink, 0, on_unlinkat, AS(CWD, A0, 0)),
	TRAP(rmdir, 0, on_unlinkat, AS(CWD, A0, AT_REMOVEDIR)),
	TRAP(symlink, 0, on_symlinkat, AS(A0, CWD, A1)),
	TRAP(link, 0, on_linkat, AS(CWD, A0, CWD, A1, 0)),
	TRAP(rename, 0, on_renameat2, AS(CWD, A0, CWD, A1, 0)),
#endif

	/* Metadata. Unpacking sets every file's times by descriptor, so mounts judge that if they can. */
	TRAP(fchmodat, 0, on_chmod, AS(A0, A1, 0, A2)),
	TRAP(fchmodat2, 0, on_chmod, AS(A0, A1, A3, A2)),
	TRAP(fchownat, 0, on_chown, AS(A0, A1, A4, A2, A3)),
	ALLOW(utimensat, .when = DUTY_BROKER, .unless = DUTY_FILE_TIMES, IS_NULL(1)),
	TRAP(utimensat, 0, on_utimensat, AS(A0, A1, A3, A2)),
	TRAP(setxattr, 0, on_setxattr, AS(CWD, A0, 0, A1, A2, A3)),
	TRAP(lsetxattr, 0, on_setxattr, AS(CWD, A0, NOFOLLOW, A1, A2, A3)),
	TRAP(removexattr, 0, on_removexattr, AS(CWD, A0, 0, A1)),
	TRAP(lremovexattr, 0, on_removexattr, AS(CWD, A0, NOFOLLOW, A1)),
	TRAP(fchmod, 0, on_chmod, AS(A0, 0, BY_FD, A1)),
	TRAP(fchown, 0, on_chown, AS(A0, 0, BY_FD, A1, A2)),
	TRAP(fsetxattr, 0, on_setxattr, AS(A0, 0, BY_FD, A1, A2, A3)),
	TRAP(fremovexattr, 0, on_removexattr, AS(A0, 0, BY_FD, A1)),
	REFUSE(ioctl, EPERM, .when = DUTY_SHARED_HOST, EQUAL(1, FS_IOC_SETFLAGS)),
	REFUSE(ioctl, EPERM, .when = DUTY_SHARED_HOST, EQUAL(1, FS_IOC_SETVERSION)),
	REFUSE(ioctl, EPERM, .when = DUTY_SHARED_HOST, EQUAL(1, FS_IOC_FSSETXATTR)),
	REFUSE(ioctl, EPERM, .when = DUTY_SHARED_HOST, EQUAL(1, FS_IOC_SET_ENCRYPTION_POLICY)),
	REFUSE(ioctl, EPERM, .when = DUTY_SHARED_HOST, EQUAL(1, IOCTL_ENABLE_VERITY)),
	TRAP(faccessat, 0, on_access, ANY_BIT(2, W_OK), AS(A0, A1, 0, A2)),
	TRAP(faccessat2, 0, on_access, ANY_BIT(2, W_OK), AS(A0, A1, A3, A2)),
#ifdef SYS_open
	TRAP(chmod, 0, on_chmod, AS(CWD, A0, 0, A1)),
	TRAP(chown, 0, on_chown, AS(CWD, A0, 0, A1, A2)),
	TRAP(lchown, 0, on_chown, AS(CWD, A0, NOFOLLOW, A1, A2)),
	TRAP(utime, 0, on_utime, AS(CWD, A0, 0, A1)),
	TRAP(utimes, 0, on_utimes, AS(CWD, A0, 0, A1)),
	TRAP(futimesat, 0, on_utimes, AS(A0, A1, 0, A2)),
	TRAP(access, 0, on_access, ANY_BIT(1, W_OK), AS(CWD, A0, 0, A1)),
#endif

	/* Sockets */
	TRAP(connect, 0, on_connect),
	TRAP(bind, 0, on_bind),
	TRAP(listen, DUTY_SOCKETS | DUTY_SHARED_HOST, on_listen),
	TRAP(socket, DUTY_SOCKETS, on_socket),
	TRAP(socket, DUTY_DATAGRAMS, on_socket, NOT_IN(2, BIT(0) | BIT(IPPROTO_TCP) | BIT(IPPROTO_UDP))),
	TRAP(socket, DUTY_DATAGRAMS, on_socket, MASKED(1, 0xf, SOCK_SEQPACKET)),
	TRAP(socketpair, DUTY_SOCKETS, on_socketpair, MASKED(1, 0xe, SOCK_DGRAM)), /* or RAW */
	REFUSE(socket, EAFNOSUPPORT, .when = DUTY_UNIX_PAIRS, EQUAL(0, AF_UNIX)),
	REFUSE(socketpair, EPROTOTYPE, .when = DUTY_UNIX_PAIRS, MASKED(1, 0xe, SOCK_DGRAM)),
	/* Netlink's other protocols can carry messages to the host's processes. */
	ALLOW(socket, .when = DUTY_SHARED_NETWORK, NOT_IN(0, BIT(AF_NETLINK))),
	REFUSE(socket, EPROTONOSUPPORT, .when = DUTY_SHARED_NETWORK,
	       NOT_IN(2, BIT(NETLINK_ROUTE) | BIT(NETLINK_SOCK_DIAG))),
	/* TCP Fast Open connects without connect(). */
	REFUSE(sendto, EOPNOTSUPP, .when = DUTY_SHARED_NETWORK, ANY_BIT(3, MSG_FASTOPEN)),
	REFUSE(sendmsg, EOPNOTSUPP, .when = DUTY_SHARED_NETWORK, ANY_BIT(2, MSG_FASTOPEN)),
	REFUSE(sendmmsg, EOPNOTSUPP, .when = DUTY_SHARED_NETWORK, ANY_BIT(3, MSG_FASTOPEN)),
	ALLOW(sendto, .when = DUTY_DATAGRAMS, IS_NULL(4)),
	TRAP(sendto, DUTY_DATAGRAMS, on_sendto),
	ALLOW(sendmsg, .when = DUTY_DATAGRAMS, ANY_BIT(2, MSG_EOR)),
	TRAP(sendmsg, DUTY_DATAGRAMS, on_sendmsg),
	TRAP(sendmmsg, DUTY_DATAGRAMS, on_sendmmsg),

	/* The host's processes, where no PID namespace hides them */
	TRAP(kill, DUTY_SIGNALS, on_kill),
	TRAP(tkill, DUTY_SIGNALS, on_process),
	TRAP(tgkill, DUTY_SIGNALS, on_process),
	TRAP(rt_sigqueueinfo, DUTY_SIGNALS, on_process),
	TRAP(rt_tgsigqueueinfo, DUTY_SIGNALS, on_process),
	REFUSE(pidfd_send_signal, ENOSYS, .when = DUTY_SIGNALS),
	TRAP(fcntl, DUTY_SIGNALS, on_set_owner, EQUAL(1, F_SETOWN), AS(A2)),
	REFUSE(fcntl, EINVAL, .when = DUTY_SIGNALS, EQUAL(1, F_SETOWN_EX)),
	REFUSE(ioctl, EPERM, .when = DUTY_SIGNALS, EQUAL(1, FIOSETOWN)),
	REFUSE(ioctl, EPERM, .when = DUTY_SIGNALS, EQUAL(1, SIOCSPGRP)),
	ALLOW(prlimit64, .when = DUTY_SHARED_HOST, IS_NULL(2)),
	PROCESS_RULES(prlimit64, 0),
	PROCESS_RULES(sched_setaffinity, 0),
	PROCESS_RULES(sched_setscheduler, 0),
	PROCESS_RULES(sched_setparam, 0),
	PROCESS_RULES(sched_setattr, 0),
	/* Of a process only, not of a group or user. */
	REFUSE(setpriority, EPERM, .when = DUTY_SHARED_HOST, NOT_IN(0, BIT(0))),
	PROCESS_RULES(setpriority, 1),
	REFUSE(ioprio_set, EPERM, .when = DUTY_SHARED_HOST, NOT_IN(0, BIT(1))),
	PROCESS_RULES(ioprio_set, 1),

	/* The host's System V objects and message queues, where no IPC namespace hides them */
	TRAP(shmget, DUTY_SHARED_HOST, on_ipc_get, AS(IPC_MEMORY, A0, A1, A2)),
	TRAP(semget, DUTY_SHARED_HOST, on_ipc_get, AS(IPC_SEMAPHORES, A0, A1, A2)),
	TRAP(msgget, DUTY_SHARED_HOST, on_ipc_get, AS(IPC_QUEUE, A0, 0, A1)),
	TRAP(shmctl, DUTY_SHARED_HOST, on_ipc_use, AS(IPC_MEMORY, A0, A1)),
	TRAP(shmat, DUTY_SHARED_HOST, on_ipc_use, AS(IPC_MEMORY, A0, -1)),
	TRAP(semctl, DUTY_SHARED_HOST, on_ipc_use, AS(IPC_SEMAPHORES, A0, A2)),
	TRAP(semop, DUTY_SHARED_HOST, on_ipc_use, AS(IPC_SEMAPHORES, A0, -1)),
	TRAP(semtimedop, DUTY_SHARED_HOST, on_ipc_use, AS(IPC_SEMAPHORES, A0, -1)),
	TRAP(msgctl, DUTY_SHARED_HOST, on_ipc_use, AS(IPC_QUEUE, A0, A1)),
	TRAP(msgsnd, DUTY_SHARED_HOST, on_ipc_use, AS(IPC_QUEUE, A0, -1)),
	TRAP(msgrcv, DUTY_SHARED_HOST, on_ipc_use, AS(IPC_QUEUE, A0, -1)),
	REFUSE(mq_open, ENOSYS, .when = DUTY_SHARED_HOST),
	REFUSE(mq_unlink, ENOSYS, .when = DUTY_SHARED_HOST),

	/* Interrupted calls: see tracer.h */
	ALLOW(rt_sigaction, .when = DUTY_RESTART, IS_NULL(1)),
	TRAP(rt_sigaction, DUTY_RESTART, on_sigaction, FIRST_REAL_TIME_SIGNALS),
	ALLOW(rt_sigaction, .when = DUTY_RESTART, NOT_IN(0, ROUTINE_SIGNALS)),
	TRAP(rt_sigaction, DUTY_RESTART, on_sigaction),
	TRAP(ptrace, DUTY_RESTART, on_ptrace, EQUAL(0, PTRACE_TRACEME)),
	TRAP(ptrace, DUTY_RESTART, on_ptrace, EQUAL(0, PTRACE_ATTACH)),
	TRAP(ptrace, DUTY_RESTART, on_ptrace, EQUAL(0, PTRACE_SEIZE)),
};
/* clang-format on */

static bool applies(const struct call_rule *rule, unsigned duties)
{
	return (duties & rule->when) == rule->when && !(duties & rule->unless);
}

const struct call_rule *calls_next(const struct call_rule *after, int nr, unsigned duties)
{
	for (const struct call_rule *rule = after ? after + 1 : rules;
	     rule < rules + COUNT_OF(rules); rule++)
		if (rule->nr == nr && applies(rule, duties))
			return rule;
	return NULL;
}

size_t calls_list(unsigned duties, int *ret)
{
	bool listed[NR_NEWEST_KNOWN + 1] = { false };
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		listed[rules[i].nr] |= applies(&rules[i], duties);

	size_t count = 0;
	for (int nr = 0; nr <= NR_NEWEST_KNOWN; nr++)
		if (listed[nr])
			ret[count++] = nr;
	return count;
}

static bool holds(const struct call_test *test, const uint64_t *args)
{
	uint32_t low = (uint32_t)args[test->arg];
	switch (test->kind) {
	case TEST_ANY_BIT:
		return low & test->mask;
	case TEST_EQUAL:
		return (low & test->mask) == test->value;
	case TEST_NULL:
		return args[test->arg] == 0;
	case TEST_NOT_IN:
		return low >= 32 || !(test->mask & BIT(low));
	default:
		return true;
	}
}

const struct call_rule *calls_match(int nr, const uint64_t *args, unsigned duties)
{
	for (const struct call_rule *rule = NULL; (rule = calls_next(rule, nr, duties));)
		if (holds(&rule->test, args))
			return rule;
	return NULL;
}

const struct call_rule *calls_trap(int nr, const uint64_t *args, unsigned duties)
{
	const struct call_rule *rule = calls_match(nr, args, duties);
	return rule && rule->handle ? rule : NULL;
}

void calls_map_args(const struct call_rule *rule, const unsigned long long *args, uint64_t *ret)
{
	for (int i = 0; i < CALL_ARGS; i++) {
		int source = rule->mapped ? rule->map[i] : A0 + i;
		ret[i] = source >= A0 ? (uint64_t)args[source - A0] : (uint64_t)(int64_t)source;
	}
}
