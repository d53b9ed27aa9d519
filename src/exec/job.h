/*
 * What every front end starts from: the policy with the saved approvals in it, the store, and
 * those who answer. A job serves one command, patch or tool call.
 */
#pragma once

#include "approval/ask.h"
#include "config/config.h"
#include "exec/ruling.h"
#include "store/saved.h"

struct job_request {
	const struct config_options *options;
	const char *session; /* or NULL */
	const char *parent;  /* for a session's first use, or NULL */
	const char *turn;    /* or NULL */
	/* A further bound, which no approval passes: a parent's or the client's policy. Or NULL. */
	const struct policy *limit;
	const char
		*workdir; /* where the work starts, if not at the top of the workspace; or NULL */
	struct audience audience;
	bool looks_only; /* nothing is made on disk, not even the session */
};

struct job {
	struct arena arena;
	struct policy policy;
	struct config_options options; /* those that give `policy` again */
	approved_grant_list typed;     /* each --grant, with the real path that it had at first */
	struct store store;
	struct owner owner;
	saved_list saved;
	uint64_t saved_stamp;       /* when a held call last read them; or 0 */
	const char *session_folder; /* or NULL */
	struct audience audience;
	const struct policy *limit;
	const char *workdir;
	bool has_given_variables; /* the command's are not just the user's own */
	bool is_nested;           /* inside one of our sandboxes */

	LIST_OF(struct policy *) others; /* wider ones, made since */
	string_list warnings;
	const char *log_failure; /* the first, or NULL */
	int64_t started_ms;
	struct answer last_no;
	size_t question_count, refused_grants;
	bool asks_no_more;
};

/* Comes before job_open() in a process that is to run one command: see sandbox_expect_run(). */
void job_expect_run(const struct config_options *options, const char *session);

/* `job` starts as zero, and must not move. It may point into `request`'s strings. */
int job_open(const struct job_request *request, struct job *job, struct error *err);

void job_close(struct job *job);
#define AUTO_JOB __attribute__((cleanup(job_close)))

/* The policy that `options` give within the job's bounds. It lasts as long as the job. */
struct policy *job_load_other(struct job *job, const struct config_options *options,
			      struct error *err);

/* The job's options and `more`. */
const struct policy *job_load_wider(struct job *job, approved_grant_list more, struct error *err);

/* Whether the configuration would take `grant`, whose path is real. If not, `err` says why. */
bool job_admits(struct job *job, const char *grant, struct error *err);

/* Takes the grant from `ruling` if it would be refused, so that none is offered in vain. */
void job_confirm_grant(struct job *job, struct ruling *ruling, struct arena *arena);

void job_read_saved(struct job *job);

/* What `status` shows as the origin of such a grant. */
const char *job_source_of(enum lifetime lifetime);

/* Logs the policy's profile and approval mode, for a front end that has just changed them. */
int job_log_mode(struct job *job, struct error *err);
