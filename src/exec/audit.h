/* What a job writes to the log by itself. Only an approval depends on the log being written. */
#pragma once

#include "exec/denials.h"
#include "exec/job.h"

enum { AUDIT_MAX_REFUSED_GRANTS = 128 }; /* of one command's requests */

/* What the inner runs of one command may add, lest they push all else out of the log. */
enum { AUDIT_MAX_INNER_BYTES = 8 << 20, AUDIT_INNER_RECORD_BYTES = 256 };

/* All that logging an inner run needs, since another thread may be using the job. */
struct inner_audit {
	const char *root;
	struct owner owner;
	string_list secrets;
	size_t bytes;
};

struct inner_audit audit_for_inner_runs(struct job *job);
void audit_inner_run(struct inner_audit *audit, const struct inner_run *run);

/* Gives the job's owner its `run`. */
void audit_start(struct job *job, const char *command, bool escalated);

void audit_end(struct job *job, int status, const struct denials *denials);

void audit_denial(struct job *job, const struct ruling *ruling, bool optional);

/* `obstacle` is why nobody was asked, or NULL. */
void audit_refused_request(struct job *job, string_list grants, const char *obstacle);
