/*
 * UDP that carries its own address, on a network that is shared with the host. Landlock refuses
 * every such send, so any call may continue; the broker sends what the policy allows. Before
 * Landlock ABI 10 this serves only the open network, where a command can race it: nothing keeps a
 * descriptor from becoming a UDP socket after we have let its call continue.
 */
#include <stddef.h>
#include <sys/uio.h>

#include "sandbox/linux/broker/handlers.h"
#include "sandbox/linux/broker/internet.h"
#include "sandbox/linux/broker/waits.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/network/servers.h"

enum { DATAGRAM_MAX = 65535, CONTROL_MAX = 4096 };

/* Our copy of what the caller wants sent. */
struct datagram {
	int fd, flags;
	struct address address;
	size_t size, control_size;
	_Alignas(struct cmsghdr) char control[CONTROL_MAX];
	char data[DATAGRAM_MAX];
};

static long let_continue(const struct call *call)
{
	waits_mark(call);
	return CALL_CONTINUE;
}

static bool take_datagram_socket(const struct call *call, struct socket *ret)
{
	return socket_take(call, call_int(call, 0), ret) == 0 && socket_is_internet(ret) &&
	       ret->type == SOCK_DGRAM;
}

static bool is_closed(const struct call *call)
{
	return plan_has(call_plan(call), DUTY_LOOPBACK);
}

static int read_data(const struct call *call, const struct iovec *parts, size_t count,
		     struct datagram *ret)
{
	int r = 0;
	ret->size = 0;
	for (size_t i = 0; r == 0 && i < count; i++) {
		const struct iovec *part = &parts[i];
		if (part->iov_len > sizeof(ret->data) - ret->size)
			return -EMSGSIZE;
		r = call_read(call, (uintptr_t)part->iov_base, ret->data + ret->size,
			      part->iov_len);
		ret->size += part->iov_len;
	}
	return r;
}

/* `packet` holds the caller's pointers. */
static int read_packet(const struct call *call, const struct msghdr *packet, struct datagram *ret)
{
	struct iovec parts[IOV_MAX];
	/* A control message could name another device than the loopback. */
	ret->control_size = is_closed(call) ? 0 : packet->msg_controllen;
	if (packet->msg_iovlen > IOV_MAX)
		return -EMSGSIZE;
	if (ret->control_size > sizeof(ret->control))
		return -ENOBUFS;
	int r = address_read(call, (uintptr_t)packet->msg_name, (int)packet->msg_namelen,
			     &ret->address);
	if (r == 0 && ret->control_size)
		r = call_read(call, (uintptr_t)packet->msg_control, ret->control,
			      ret->control_size);
	if (r == 0)
		r = call_read(call, (uintptr_t)packet->msg_iov, parts,
			      packet->msg_iovlen * sizeof(*parts));
	return r == 0 ? read_data(call, parts, packet->msg_iovlen, ret) : r;
}

static int send_once(void *argument)
{
	struct datagram *datagram = argument;
	struct msghdr packet = {
		.msg_name = &datagram->address.any,
		.msg_namelen = datagram->address.length,
		.msg_iov = &(struct iovec){ datagram->data, datagram->size },
		.msg_iovlen = 1,
		.msg_control = datagram->control,
		.msg_controllen = datagram->control_size,
	};
	return or_errno(sendmsg(datagram->fd, &packet, datagram->flags));
}

static long deliver(struct call *call, const struct socket *socket, struct datagram *datagram,
		    int flags)
{
	/* The kernel would read our copy after it is gone. Callers then send the usual way. */
	if (flags & MSG_ZEROCOPY)
		return -ENOBUFS;
	address_specify(&datagram->address);
	int r = internet_permit_datagram(call, &datagram->address);
	if (r < 0) /* nobody hears it, as in a namespace */
		return r == -ECONNREFUSED ? (long)datagram->size : r;
	if (is_closed(call))
		servers_own(socket->fd);

	datagram->fd = socket->fd;
	datagram->flags = (flags & (MSG_MORE | MSG_CONFIRM | MSG_DONTROUTE)) | MSG_DONTWAIT;
	r = send_once(datagram);
	if (r != -EAGAIN || (flags & MSG_DONTWAIT) || (fcntl(socket->fd, F_GETFL) & O_NONBLOCK))
		return r;
	datagram->flags &= ~MSG_DONTWAIT;
	return waits_run(call, send_once, datagram);
}

long on_sendto(struct call *call)
{
	AUTO_SOCKET(socket);
	if (!take_datagram_socket(call, &socket))
		return let_continue(call);
	struct datagram datagram;
	datagram.control_size = 0;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the caller's address, never used as ours */
	struct iovec part = { (void *)call->args[1], call->args[2] };
	int r = address_read(call, call->args[4], call_int(call, 5), &datagram.address);
	if (r == 0)
		r = read_data(call, &part, 1, &datagram);
	return r < 0 ? r : deliver(call, &socket, &datagram, call_int(call, 3));
}

/* Returns whether the packet at `from` has an address. Most have none, and so cost the least. */
static bool read_addressed(const struct call *call, uint64_t from, struct msghdr *ret)
{
	return call_read(call, from, ret, sizeof(*ret)) == 0 && ret->msg_name && ret->msg_namelen;
}

long on_sendmsg(struct call *call)
{
	AUTO_SOCKET(socket);
	struct msghdr packet;
	if (!read_addressed(call, call->args[1], &packet) || !take_datagram_socket(call, &socket))
		return let_continue(call);
	struct datagram datagram;
	int r = read_packet(call, &packet, &datagram);
	return r < 0 ? r : deliver(call, &socket, &datagram, call_int(call, 2));
}

/* Only the first may wait or be refused. The caller comes back for those that were not sent. */
long on_sendmmsg(struct call *call)
{
	AUTO_SOCKET(socket);
	struct msghdr packet;
	uint64_t from = call->args[1];
	unsigned count = (unsigned)call->args[2];
	if (!count || !read_addressed(call, from, &packet) || !take_datagram_socket(call, &socket))
		return let_continue(call);

	struct datagram datagram;
	for (unsigned sent = 0;;) {
		long r = read_packet(call, &packet, &datagram);
		if (r == 0 && sent && !is_closed(call) && !internet_allows(call, &datagram.address))
			return sent;
		if (r == 0)
			r = deliver(call, &socket, &datagram,
				    call_int(call, 3) | (sent ? MSG_DONTWAIT : 0));
		if (r >= 0)
			r = call_write(call, from + offsetof(struct mmsghdr, msg_len),
				       &(unsigned){ (unsigned)r }, sizeof(unsigned));
		if (r < 0)
			return sent ? sent : r;
		from += sizeof(struct mmsghdr);
		if (++sent == count || sent == IOV_MAX || !read_addressed(call, from, &packet))
			return sent;
	}
}
