/* A grant is the one word for "a bit more", in flags, questions and reports. No I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "policy/decision.h"

enum { GRANT_MAX_LENGTH = 4096 + 16 };

enum grant_kind {
	GRANT_READ,    /* read:PATH */
	GRANT_WRITE,   /* write:PATH */
	GRANT_HOST,    /* host:NAME[:PORT] */
	GRANT_PORT,    /* port:N, a service on the host's loopback */
	GRANT_SOCKET,  /* socket:PATH */
	GRANT_ENV,     /* env:NAME */
	GRANT_NETWORK, /* network */
	GRANT_GPU,     /* gpu */
	GRANT_GIT,     /* git */
};

struct grant {
	enum grant_kind kind;
	/* The PATH or NAME, or NULL. A PATH is as typed: it may be relative or start with "~". */
	const char *target;
	uint16_t port;  /* 0 for none */
	bool added_dir; /* it comes with a workspace root, not with an approval */
	bool approved;  /* someone said yes to it: no flag or file gave it */
	struct origin origin;
};

typedef LIST_OF(struct grant) grant_list;

/* Accepts every spelling above. Leaves `origin` empty. */
int grant_parse(struct arena *arena, const char *text, struct grant *ret, struct error *err);

/* Adds "read:PATH, write:PATH" and so on. */
void grant_list_spellings(struct buffer *out);

/* Adds the spelling that grant_parse() reads. Not escaped. */
void grant_format(const struct grant *grant, struct buffer *out);

const char *grant_spell(const struct grant *grant, struct arena *arena);

static inline bool grant_has_path(const struct grant *grant)
{
	return grant->kind == GRANT_READ || grant->kind == GRANT_WRITE ||
	       grant->kind == GRANT_SOCKET;
}
