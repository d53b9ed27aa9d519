/* The audit log: one JSON object to a line, bounded in size by rotation. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/json.h"
#include "store/store.h"

/*
 * Adds a record of `event` with the time, the format's version, the owner and `fields`, which it
 * releases. Secret values in any string are masked.
 *
 *   run      command, cwd, profile, approval, grants, escalated; or command, cwd, outer
 *   exit     status, ms
 *   denial   op, target, rule, grant
 *   mode     profile, approval
 *
 * The store itself writes question, answer, grant, revoke and review.
 */
int log_add(struct store *store, const struct owner *owner, const char *event, json_t *fields,
	    struct error *err);

/* The values of the secret-looking variables in `environment` are masked from now on. */
void log_hide_secrets_of(struct store *store, char *const *environment);

/* So is `value`, whatever it is called. */
void log_hide_secret(struct store *store, const char *value);

/* Those values so far, for another store. They last as long as this one. */
string_list log_secrets(struct store *store);

/* `text`, which may be NULL, masked as the log would have it. */
const char *log_mask(struct store *store, const char *text, struct arena *arena);

enum { LOG_TIME_SIZE = sizeof("2000-01-01T00:00:00.000Z") };

/* A record's "time". Such texts sort as their times do. */
void log_format_time(int64_t ms, char ret[LOG_TIME_SIZE]);

/* Zero is every record. */
struct log_filter {
	const char *project, *session;
	string_list events;
	const char *since; /* a time, or the start of one */
	size_t last;       /* only the newest so many */
	/* Spares parsing the runs that differ from the last one in their command alone. */
	bool skips_like_runs;
};

/* Visits each record that matches, the oldest first, until `visit` returns false. */
int log_search(struct store *store, const struct log_filter *filter,
	       bool (*visit)(void *context, const json_t *record), void *context,
	       struct error *err);
