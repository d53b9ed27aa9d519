/* The sandbox's callbacks for one command: what it refused, and what it holds for an answer. */
#pragma once

#include "exec/audit.h"
#include "exec/denials.h"
#include "exec/job.h"

/* How many one command may bring; further ones are refused at once. */
enum { HOLDS_MAX = 4096, PLEAS_MAX = 256 };

/* An edge that was put to someone. */
struct asked_edge {
	const char *grant;
	const char *folder; /* of a path, or NULL */
	const char *script; /* a skill's, or NULL */
	bool writes;
	bool allowed, lasts;
};

struct holds {
	struct job *job;
	struct denials *denials;
	const char *command; /* as a shell line */
	const struct policy *_Atomic newest;
	LIST_OF(struct asked_edge) asked;
	size_t tries, pleas;
	struct inner_audit inner;
};

/* Sets the callbacks of `request`. `holds` has its first three fields, and outlasts the run. */
void holds_attach(struct holds *holds, struct sandbox_request *request);
