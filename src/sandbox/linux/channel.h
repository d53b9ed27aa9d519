/*
 * Messages between the supervisor and the keeper, over a packet socket pair. The keeper takes
 * the end of the stream as an order to end everything, so nothing outlives the supervisor.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum message_kind {
	/* To the keeper */
	MESSAGE_PLAN,   /* for one that was started early; see early.c for what it carries */
	MESSAGE_READY,  /* its ids are mapped, and its affinity is ours */
	MESSAGE_GO,     /* the ruleset is complete */
	MESSAGE_SIGNAL, /* pass on signal `value` */
	MESSAGE_RESUME, /* continue the command; `value` says whether it gets the terminal */

	/* To the supervisor */
	MESSAGE_FAILED,   /* `value` is an enum stage, `detail` an errno; nothing ran */
	MESSAGE_LISTENER, /* carries the listener and the writable /proc */
	MESSAGE_NETWORK,  /* carries a socket for the proxy; `value` is an enum proxy_listener */
	MESSAGE_NETWORK_STANDS, /* where a port is published and no listener will say so */
	MESSAGE_NO_EXEC,        /* `value` is the errno of execve() */
	MESSAGE_STOPPED,        /* by signal `value` */
	MESSAGE_UNCOVERED,      /* a mount that was all that protected a path has fallen */
	MESSAGE_EXITED, /* `value` is the wait status; `detail` is 1 if processes were left */
};

enum stage { STAGE_OTHER, STAGE_NAMESPACES, STAGE_LISTENER };

enum { MESSAGE_MAX_FDS = 3 };

struct message {
	enum message_kind kind;
	int value, detail;
	int fds[MESSAGE_MAX_FDS];
	size_t fd_count;
};

/* `text` may be NULL. These return 0 or a negative errno: -EPIPE once the other side is gone. */
int channel_send(int channel, const struct message *message, const struct error *text);
int channel_receive(int channel, struct message *ret, struct error *ret_text);

int channel_await(int channel, enum message_kind kind);

static inline int channel_say(int channel, enum message_kind kind, int value)
{
	return channel_send(channel, &(struct message){ .kind = kind, .value = value }, NULL);
}
