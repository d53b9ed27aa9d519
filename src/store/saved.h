/* Approvals that outlast their command: for a turn, a session or a project. */
#pragma once

#include "store/question.h"

enum saved_kind {
	SAVED_GRANT,
	SAVED_COMMAND,    /* it starts unasked, in the sandbox */
	SAVED_ESCALATION, /* it may leave the sandbox unasked */
	SAVED_TOOL,
};

struct saved {
	const char *id;
	int64_t given_ms;
	const char *by;
	enum lifetime lifetime;
	struct owner owner;

	enum saved_kind kind;
	const char *name;   /* the grant's spelling, or SERVER/TOOL */
	const char *script; /* the grant is only for this skill script, or NULL */
	string_list prefix; /* of a command or an escalation */
	bool exact;
	const char *seal; /* if a secret in `prefix` is masked: so compare with saved_covers() */
};

typedef LIST_OF(struct saved) saved_list;

/* Whether a saved command or escalation is for the command `words`. */
bool saved_covers(const struct saved *saved, const char *const *words, size_t count);

/* All that holds for `owner`: its project's, its session's and its turn's. Not its parent's. */
int saved_load(struct store *store, const struct owner *owner, struct arena *arena, saved_list *ret,
	       struct error *err);

/* Changes with what saved_load() gives, and costs far less. 0 if there are no such files. */
uint64_t saved_stamp(const struct store *store, const struct owner *owner);

/* The same with every session of `project`, or with NULL, of every project. */
int saved_load_all(struct store *store, const char *project, struct arena *arena, saved_list *ret,
		   struct error *err);

/* Sets the id and time. It is logged and on disk when this returns. A repeat adds nothing. */
int saved_add(struct store *store, struct saved *saved, struct arena *arena, struct error *err);

/* With one rewrite of each file. */
int saved_revoke_all(struct store *store, const saved_list *list, struct error *err);

/* Drops what was given for the owner's turn. */
int saved_end_turn(struct store *store, const struct owner *owner, struct error *err);

json_t *saved_to_json(const struct saved *saved);
int saved_from_json(const json_t *object, struct arena *arena, struct saved *ret,
		    struct error *err);
