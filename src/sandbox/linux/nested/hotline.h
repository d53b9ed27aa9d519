/*
 * A sibling can reach no store and no person, so its start, end, denials, questions and pleas go
 * to the supervisor that started it, over a packet socket that no command holds.
 */
#pragma once

#include "sandbox/linux/broker/broker.h"

/* For that supervisor. Serves `fd`, which it takes, on a thread of its own. */
int hotline_serve(const struct broker *broker, int fd);

/* Waits until each sibling's last word has been heard. They must all have ended. */
void hotline_finish(void);

/* For the worker: the callbacks of its request, whose context points at its end of the socket. */
void hotline_report(void *context, const struct edge *edge);
void hotline_tell_run(void *context, const struct inner_run *run);
struct widening hotline_hold(void *context, const struct edge *edge, const struct hold *hold);
struct widening hotline_plead(void *context, const struct plea *plea, const struct hold *hold,
			      struct buffer *reply);
