#include "sandbox/linux/mail.h"

#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MAIL_MAX_FDS * sizeof(int))];
};

int mail_pair(int *ret_ours, int *ret_theirs)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;
	*ret_ours = ends[0];
	*ret_theirs = ends[1];
	return 0;
}

static struct msghdr envelope(struct mail *mail, union control *control)
{
	return (struct msghdr){
		.msg_iov = mail->parts,
		.msg_iovlen = COUNT_OF(mail->parts),
		.msg_control = control,
		/* Without the padding, where one more descriptor could fit. */
		.msg_controllen = mail->fd_count ? CMSG_LEN(mail->fd_count * sizeof(int)) : 0,
	};
}

int mail_send(int socket, struct mail mail)
{
	union control control = { .bytes = { 0 } };
	struct msghdr packet = envelope(&mail, &control);
	control.header = (struct cmsghdr){ packet.msg_controllen, SOL_SOCKET, SCM_RIGHTS };
	if (mail.fd_count)
		memcpy(CMSG_DATA(&control.header), mail.fds, mail.fd_count * sizeof(int));
	/* The filter never traps MSG_EOR, so its listener can be sent before anyone listens. */
	if (TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL | MSG_EOR)) < 0)
		return errno == ECONNRESET ? -EPIPE : -errno;
	return 0;
}

int mail_receive(int socket, struct mail *mail)
{
	union control control = { .bytes = { 0 } };
	struct msghdr packet = envelope(mail, &control);
	ssize_t length;
	/* A peer that left with mail unread resets the socket once; its own mail is still there. */
	while ((length = recvmsg(socket, &packet, MSG_CMSG_CLOEXEC)) < 0)
		if (errno != EINTR && errno != ECONNRESET)
			return -errno;

	bool has_fds = CMSG_FIRSTHDR(&packet) && control.header.cmsg_type == SCM_RIGHTS;
	mail->fd_count = has_fds ? (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
	memcpy(mail->fds, CMSG_DATA(&control.header), mail->fd_count * sizeof(int));
	if (packet.msg_flags & (MSG_TRUNC | MSG_CTRUNC))
		return packet.msg_flags & MSG_TRUNC ? -EMSGSIZE : -EMFILE;
	return length ? (int)length : -EPIPE;
}
