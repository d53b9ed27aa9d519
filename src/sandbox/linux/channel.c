#include "sandbox/linux/channel.h"

#include <errno.h>
#include <string.h>

#include "sandbox/linux/mail.h"

int channel_send(int channel, const struct message *message, const struct error *text)
{
	struct mail mail = {
		.parts = { { (void *)message, sizeof(*message) },
			   { (void *)text, text ? strlen(text->message) + 1 : 0 } },
		.fds = (int *)message->fds,
		.fd_count = message->fd_count,
	};
	return mail_send(channel, mail);
}

int channel_receive(int channel, struct message *ret, struct error *ret_text)
{
	struct mail mail = {
		.parts = { { ret, sizeof(*ret) }, { ret_text, ret_text ? sizeof(*ret_text) : 0 } },
		.fds = ret->fds,
		.fd_count = MESSAGE_MAX_FDS,
	};
	int length = mail_receive(channel, &mail);
	if (length < 0)
		return length;
	return (size_t)length < sizeof(*ret) || mail.fd_count != ret->fd_count ? -EPROTO : 0;
}

int channel_await(int channel, enum message_kind kind)
{
	struct message message;
	int r = channel_receive(channel, &message, NULL);
	return r == 0 && message.kind != kind ? -EPROTO : r;
}
