/*
 * What passes between an ultari inside a sandbox and the sibling that runs its command. One
 * function both writes and reads each thing, and all that it reads is bounded and checked.
 */
#pragma once

#include <sys/types.h>

#include "sandbox/sandbox.h"

enum {
	NESTED_MAX_DEPTH = 8,        /* sandboxes inside the outermost */
	NESTED_MAX_SIBLINGS = 128,   /* at once, asked for from one sandbox */
	NESTED_MAX_BYTES = 16 << 20, /* a policy with a command line and environment */
	NESTED_MAX_ITEMS = 1 << 14,  /* in one list of a policy */
	NESTED_MAX_GLOBS = 1 << 12,  /* fewer, because each is compiled */
	NESTED_MAX_WORDS = 1 << 20,  /* arguments or variables */
};

/* Zero is one to write to. */
struct wire {
	struct buffer out;
	struct arena *arena; /* set for reading: owns what is read */
	const char *at, *end;
	bool bad;
};

static inline struct wire wire_reader(struct arena *arena, const void *bytes, size_t size)
{
	return (struct wire){ .arena = arena, .at = bytes, .end = (const char *)bytes + size };
}

static inline void wire_free(struct wire *wire)
{
	buffer_free(&wire->out);
}
#define AUTO_WIRE __attribute__((cleanup(wire_free)))

/* What a sandbox is, as far as a sibling must know. Anything in that sandbox may see it. */
struct nest {
	struct policy policy; /* its `grants` are those that someone approved */
	unsigned depth;       /* of its siblings */
	bool namespaces;
	bool holds_calls;
};

/* A command, and what it would have inherited from the ultari that asks. */
struct order {
	struct policy policy;
	char **argv; /* NULL to build the sandbox and run nothing */
	char **envp;
	const char *command; /* for the log, or NULL */
	uint64_t timeout_ms;
	uint64_t blocked, ignored; /* bit N-1 for signal N */
	mode_t umask;
	bool wants_terminal;
};

enum reply_kind {
	REPLY_TERMINAL, /* carries the master of the command's terminal */
	REPLY_EDGE,
	REPLY_STOPPED,
	REPLY_RESULT,
	REPLY_INTERRUPTED, /* after the result: Ctrl-C ended the command */
	REPLY_FAILED,      /* and nothing ran */
};

struct reply {
	enum reply_kind kind;
	struct edge edge;
	struct sandbox_result result;
	const char *problem;
};

/* What a sibling brings to the supervisor that started it: see hotline.h. */
struct errand {
	enum { ERRAND_REPORT, ERRAND_EDGE, ERRAND_PLEA, ERRAND_RUN } kind;
	struct edge edge;
	struct plea plea;
	string_list callers;
	struct inner_run run;
};

/* Of a policy, these carry the boundary alone. They return whether all was well. */
bool wire_nest(struct wire *wire, struct nest *nest);
bool wire_order(struct wire *wire, struct order *order);
bool wire_reply(struct wire *wire, struct reply *reply);
bool wire_plea(struct wire *wire, struct plea *plea);
bool wire_errand(struct wire *wire, struct errand *errand);
