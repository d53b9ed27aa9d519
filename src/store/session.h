/* A named session belongs to one project, and ends on request or after a day unused. */
#pragma once

#include <stdint.h>

#include "base/json.h"
#include "store/store.h"

enum { SESSION_MAX_NAME = 128, SESSION_IDLE_MS = 24 * 3600 * 1000 };

struct session {
	const char *name, *project;
	const char *parent; /* or NULL */
	int64_t used_ms;
	const char *folder; /* its own, which is removed with it */
};

typedef LIST_OF(struct session) session_list;

/* Where its folder is or would be. */
const char *session_folder(const struct store *store, const char *name, struct arena *arena);

/* Starts the owner's session or marks it as used. Fails if it belongs to another project. */
int session_use(struct store *store, const struct owner *owner, struct arena *arena,
		struct session *ret, struct error *err);

/* -ENOENT if there is none, or it has expired. */
int session_find(struct store *store, const char *name, struct arena *arena, struct session *ret,
		 struct error *err);

int sessions_list(struct store *store, struct arena *arena, session_list *ret, struct error *err);

/* Its approvals go with it, and its open questions are answered no. */
int session_end(struct store *store, const char *name, struct error *err);

/* What a front end needs to resume the session. Reading gives NULL if nothing was kept. */
int session_keep_settings(struct store *store, const struct session *session,
			  const json_t *settings, struct error *err);
int session_read_settings(const struct session *session, json_t **ret, struct error *err);
