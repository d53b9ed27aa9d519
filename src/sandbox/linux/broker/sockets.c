#include "sandbox/linux/broker/sockets.h"

#include <linux/netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "sandbox/linux/broker/handlers.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/process.h"

enum { TYPE_MASK = 0xf, FIRST_SWEEP = 64 };

struct copy {
	int fd;
	ino_t inode;
	bool held;
};

static struct {
	struct copy *items;
	size_t count, sweep_at;
} copies;

int address_read(const struct call *call, uint64_t from, int length, struct address *ret)
{
	if (length < 0 || (size_t)length >= sizeof(ret->bytes))
		return -EINVAL;
	*ret = (struct address){ .bytes = { 0 }, .length = (socklen_t)length };
	return call_read(call, from, ret->bytes, ret->length);
}

static struct copy *find_copy(int fd)
{
	struct stat st;
	if (fstat(fd, &st) < 0)
		return NULL;
	for (size_t i = copies.count; S_ISSOCK(st.st_mode) && i-- > 0;)
		if (copies.items[i].inode == st.st_ino)
			return &copies.items[i];
	return NULL;
}

static void drop_copy(struct copy *copy)
{
	close(copy->fd);
	*copy = copies.items[--copies.count];
}

void socket_forget(const struct socket *socket)
{
	struct copy *copy = copies.count ? find_copy(socket->fd) : NULL;
	if (copy)
		drop_copy(copy);
}

static void mark_held_by(pid_t pid, struct arena *arena)
{
	const char *folder = arena_printf(arena, "/proc/%d/fd", pid);
	pid_list numbers = { 0 };
	process_list_numbers(folder, arena, &numbers);
	FOR_EACH(number, &numbers) {
		AUTO_CLOSE int fd =
			open(arena_printf(arena, "%s/%d", folder, *number), O_PATH | O_CLOEXEC);
		struct copy *copy = find_copy(fd);
		if (copy)
			copy->held = true;
	}
}

void sockets_forget_closed(const struct call *call)
{
	if (!copies.count)
		return;
	AUTO_ARENA struct arena arena = { 0 };
	pid_list inside = { 0 };
	process_list_below(call->broker->keeper, &arena, &inside);
	FOR_EACH(pid, &inside)
		mark_held_by(*pid, &arena);
	for (size_t i = copies.count; i-- > 0;) {
		if (copies.items[i].held)
			copies.items[i].held = false;
		else
			drop_copy(&copies.items[i]);
	}
}

static void keep_copy(const struct call *call, int fd)
{
	struct stat st = { 0 };
	(void)fstat(fd, &st);
	if (copies.count == copies.sweep_at) {
		sockets_forget_closed(call);
		copies.sweep_at = 2 * copies.count + FIRST_SWEEP;
		copies.items = must_realloc(copies.items, copies.sweep_at, sizeof(*copies.items));
	}
	copies.items[copies.count++] = (struct copy){ fd, st.st_ino, false };
}

/* With no copy, the socket is connected or listening already. */
static int take_copy(const struct call *call, int fd)
{
	AUTO_CLOSE int file = fd < 0 ? -EBADF : call_open_descriptor(call, fd);
	struct stat st;
	if (file < 0 || fstat(file, &st) < 0 || !S_ISSOCK(st.st_mode))
		return file < 0 ? file : -ENOTSOCK;
	const struct copy *copy = find_copy(file);
	return copy ? or_errno(fcntl(copy->fd, F_DUPFD_CLOEXEC, 0)) : -EISCONN;
}

static int take_directly(const struct call *call, int fd)
{
	AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, call->tid, 0);
	if (process < 0) {
		struct process_status status;
		(void)process_status_read(call->tid, &status);
		process = (int)syscall(SYS_pidfd_open,
				       (pid_t)process_status_number(&status, "Tgid", 10), 0);
	}
	return process < 0 ? -errno : or_errno(syscall(SYS_pidfd_getfd, process, fd, 0));
}

static int read_option(int fd, int name, int *ret)
{
	socklen_t size = sizeof(*ret);
	return or_errno(getsockopt(fd, SOL_SOCKET, name, ret, &size));
}

int socket_take(const struct call *call, int fd, struct socket *ret)
{
	ret->fd = call_plan(call)->host.copies_descriptors ? take_directly(call, fd)
							   : take_copy(call, fd);
	int r = ret->fd < 0 ? ret->fd : read_option(ret->fd, SO_DOMAIN, &ret->family);
	if (r == 0)
		r = read_option(ret->fd, SO_TYPE, &ret->type);
	return r == 0 && !call_stands(call) ? -ESRCH : r;
}

void socket_close(struct socket *socket)
{
	fd_close(&socket->fd);
}

bool socket_blocks(const struct socket *socket)
{
	return socket->type != SOCK_DGRAM && !(fcntl(socket->fd, F_GETFL) & O_NONBLOCK);
}

int socket_tie_to_loopback(int fd)
{
	return or_errno(setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", 2));
}

static bool is_datagram(int type)
{
	return (type & TYPE_MASK) == SOCK_DGRAM || (type & TYPE_MASK) == SOCK_RAW;
}

/* sendmsg() can name any address, so a datagram socket needs a wall that judges addresses. */
static bool unix_datagrams_are_walled(const struct plan *plan)
{
	return plan->host.landlock_abi >= LANDLOCK_ABI_UNIX;
}

static int check_socket(const struct plan *plan, int family, int type, int protocol)
{
	if (family == AF_UNIX)
		return is_datagram(type) && !unix_datagrams_are_walled(plan) ? -EACCES : 0;
	if (family == AF_NETLINK) {
		bool harmless = protocol == NETLINK_ROUTE || protocol == NETLINK_SOCK_DIAG;
		return harmless || !plan_has(plan, DUTY_SHARED_NETWORK) ? 0 : -EPROTONOSUPPORT;
	}
	int usual = is_datagram(type) ? IPPROTO_UDP : IPPROTO_TCP;
	bool plain = (protocol == 0 || protocol == usual) && (type & TYPE_MASK) <= SOCK_DGRAM;
	if (plain || !plan_has(plan, DUTY_LOOPBACK | DUTY_DATAGRAMS))
		return 0;
	/* The others, such as SCTP, have ways to an address that neither we nor Landlock judge. */
	bool judged =
		protocol == IPPROTO_MPTCP || protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6;
	return judged && !plan_has(plan, DUTY_LOOPBACK) ? 0 : -EPROTONOSUPPORT;
}

long on_socket(struct call *call)
{
	const struct plan *plan = call_plan(call);
	int family = call_int(call, 0);
	int type = call_int(call, 1);
	int r = check_socket(plan, family, type, call_int(call, 2));
	if (r < 0)
		return r;

	bool closed = plan_has(plan, DUTY_LOOPBACK) && (family == AF_INET || family == AF_INET6);
	if (!closed && plan->host.copies_descriptors)
		return CALL_CONTINUE;

	AUTO_CLOSE int fd = socket(family, type | SOCK_CLOEXEC, call_int(call, 2));
	if (fd < 0 || (closed && socket_tie_to_loopback(fd) < 0))
		return -errno;
	/* Programs also make UDP sockets to ask about interfaces. This one can do only that. */
	if (closed && is_datagram(type) && !plan_has(plan, DUTY_DATAGRAMS))
		(void)shutdown(fd, SHUT_WR);

	if (!plan->host.copies_descriptors) {
		keep_copy(call, fd);
		return call_answer_with(call, fd_take(&fd), type & SOCK_CLOEXEC);
	}
	return call_answer_with(call, fd, type & SOCK_CLOEXEC);
}

/* A packet pair behaves as a datagram pair, except that it reaches nothing else. */
long on_socketpair(struct call *call)
{
	if (unix_datagrams_are_walled(call_plan(call)))
		return CALL_CONTINUE;
	int flags = call_int(call, 1) & ~TYPE_MASK;
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0, ends) < 0)
		return -errno;
	int given[2];
	for (int i = 0; i < 2; i++) {
		given[i] = call_give(call, ends[i], flags & SOCK_CLOEXEC);
		close(ends[i]);
	}
	return given[0] < 0 || given[1] < 0 ? -EMFILE
					    : call_write(call, call->args[3], given, sizeof(given));
}
