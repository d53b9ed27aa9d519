#include "proxy/confine.h"

#include <libgen.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/sockios.h>
#include <sched.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "sandbox/linux/identity.h"
#include "sandbox/linux/kernel.h"

#define ACCESS_UP_TO_SYMLINKS ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)
#define ACCESS_CONNECT_UNIX (1ULL << 16)
#define SCOPE_ALL 3ULL

/* Whole folders, because a rule on a file is lost when the file is replaced. */
static const char *const readable[] = {
	"/etc",       "/usr",
	"/lib",       "/lib64",
	"/nix/store", "/var/lib/ca-certificates", /* where SUSE's /etc/ssl/certs and bundle lead */
};
/* These are often links to somewhere else. */
static const char *const linked[] = { "/etc/resolv.conf", "/etc/hosts" };
/* Where the C library's name services listen. */
static const char *const resolvers[] = {
	"/run/nscd",
	"/run/systemd/resolve",
	"/run/avahi-daemon",
	"/var/lib/sss/pipes",
};

/* A path that cannot be opened stays closed. */
static void allow(int ruleset, const char *path, uint64_t access)
{
	AUTO_CLOSE int fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;
	struct landlock_path_beneath_attr rule = { .allowed_access = access, .parent_fd = fd };
	if (fd >= 0)
		syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

static void allow_reading(int ruleset)
{
	const uint64_t read = LANDLOCK_ACCESS_FS_READ_FILE;
	for (size_t i = 0; i < COUNT_OF(readable); i++)
		allow(ruleset, readable[i], read);
	char real[PATH_MAX];
	for (size_t i = 0; i < COUNT_OF(linked); i++)
		if (realpath(linked[i], real))
			allow(ruleset, strrchr(real, '/') == real ? real : dirname(real), read);

	allow(ruleset, getenv("SSL_CERT_FILE"), read);
	const char *folders = getenv("SSL_CERT_DIR");
	AUTO_FREE char *list = folders ? strdup(folders) : NULL;
	for (char *rest = list; rest;)
		allow(ruleset, strsep(&rest, ":"), read);
}

static int restrict_files(void)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	if (abi < 1)
		return 0;
	const struct {
		uint64_t files, network, scopes;
	} handled = {
		.files = ACCESS_UP_TO_SYMLINKS |
			 (abi >= LANDLOCK_ABI_UNIX ? ACCESS_CONNECT_UNIX : 0),
		.scopes = abi >= LANDLOCK_ABI_SCOPES ? SCOPE_ALL : 0,
	};
	AUTO_CLOSE int ruleset =
		or_errno(syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0));
	if (ruleset < 0)
		return ruleset;
	allow_reading(ruleset);
	for (size_t i = 0; abi >= LANDLOCK_ABI_UNIX && i < COUNT_OF(resolvers); i++)
		allow(ruleset, resolvers[i], ACCESS_CONNECT_UNIX);
	return or_errno(syscall(SYS_landlock_restrict_self, ruleset, 0));
}

#ifdef __x86_64__
#define OWN_ARCH AUDIT_ARCH_X86_64
#define OLDER_CALLS ALLOW(epoll_wait), ALLOW(poll), ALLOW(stat), ALLOW(access), ALLOW(time),
#else
#define OWN_ARCH AUDIT_ARCH_AARCH64
#define OLDER_CALLS
#endif

#ifdef __SANITIZE_ADDRESS__
#define SANITIZER_CALLS ALLOW(sigaltstack),
#else
#define SANITIZER_CALLS
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
/* What the C library takes as a reason to use an older call, as it must for clone3(). */
#define REFUSE RETURN(SECCOMP_RET_ERRNO | ENOSYS)
#define ALLOW_VALUE(value)                                                                         \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), RETURN(SECCOMP_RET_ALLOW)
#define ALLOW(call) ALLOW_VALUE(SYS_##call)
/* Allows the call if its argument, masked, is one of two values. */
#define ALLOW_IF(call, argument, mask, one, other)                                                 \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 7), LOAD(args[argument]),               \
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask), ALLOW_VALUE(one), ALLOW_VALUE(other),   \
		LOAD(nr)

static int restrict_calls(void)
{
	/* clang-format off */
	static const struct sock_filter code[] = {
		LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCH, 1, 0),
		RETURN(SECCOMP_RET_KILL_PROCESS),
		LOAD(nr),
		/* Sockets and pipes */
		ALLOW_IF(socket, 0, ~0U, AF_INET, AF_INET6),
		ALLOW_IF(ioctl, 1, ~0U, SIOCINQ, SIOCINQ),
		ALLOW_IF(ioctl, 1, ~0U, SIOCOUTQ, SIOCOUTQNSD),
		ALLOW_IF(fcntl, 1, ~0U, F_GETFL, F_SETFL),
		ALLOW_IF(fcntl, 1, ~0U, F_SETPIPE_SZ, F_SETFD),
		ALLOW(splice), ALLOW(recvfrom), ALLOW(sendto), ALLOW(epoll_ctl), ALLOW(epoll_pwait),
		ALLOW(accept4), ALLOW(connect), ALLOW(shutdown), ALLOW(close), ALLOW(read),
		ALLOW(write), ALLOW(recvmsg), ALLOW(sendmsg), ALLOW(setsockopt), ALLOW(getsockopt),
		ALLOW(pipe2), ALLOW(socketpair), ALLOW(eventfd2), ALLOW(getpeername),
		/* Name resolution and trusted certificates */
		ALLOW_IF(socket, 0, ~0U, AF_UNIX, AF_NETLINK),
		ALLOW_IF(openat, 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY, O_RDONLY),
		ALLOW(bind), ALLOW(getsockname), ALLOW(sendmmsg), ALLOW(writev), ALLOW(ppoll),
		ALLOW(newfstatat), ALLOW(fstat), ALLOW(lseek), ALLOW(pread64), ALLOW(uname),
		OLDER_CALLS
		/* Threads, memory and time */
		ALLOW_IF(clone, 0, CLONE_THREAD, CLONE_THREAD, CLONE_THREAD),
		ALLOW(futex), ALLOW(set_robust_list), ALLOW(rseq), ALLOW(rt_sigprocmask),
		ALLOW(rt_sigaction), ALLOW(rt_sigreturn), ALLOW(restart_syscall), ALLOW(brk),
		ALLOW(mmap), ALLOW(munmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(madvise),
		ALLOW(getrandom), ALLOW(clock_gettime), ALLOW(gettimeofday), ALLOW(getpid),
		ALLOW(gettid), ALLOW(getuid), ALLOW(geteuid), ALLOW(getgid), ALLOW(getegid),
		ALLOW(sysinfo), ALLOW(exit), ALLOW(exit_group),
		SANITIZER_CALLS
		REFUSE,
	};
	/* clang-format on */
	const struct sock_fprog filter = { COUNT_OF(code), (struct sock_filter *)code };
	return or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter));
}

int confine(struct error *err)
{
	int r = capabilities_drop();
	if (r < 0)
		return error_set(err, r, "cannot drop capabilities");
	r = restrict_files();
	if (r < 0)
		return error_set(err, r, "cannot restrict file access");
	/* Last, because it refuses the calls that the steps above need. */
	r = restrict_calls();
	return r < 0 ? error_set(err, r, "cannot install the system call filter") : 0;
}
