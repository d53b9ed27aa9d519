/* The policy's answers to the proxy. All that the proxy says is outside input. */
#pragma once

#include "sandbox/linux/network/listeners.h"
#include "sandbox/sandbox.h"

struct answerer {
	const struct plan *plan;
	const struct sandbox_request *request;
	pid_t keeper; /* as inside_call() takes it */
	struct listeners listeners;
	char refused_name[PROXY_HOST_MAX + 1];
};

/* Takes a question or PROXY_BLOCKED. Returns -EBADMSG for all else, or as proxy_send() does. */
int answers_give(struct answerer *answerer, int control, const struct proxy_message *message);

/* Answers those that were held, and have had their own answer since. */
void answers_resume(struct answerer *answerer, int control);
