/* The policy's word on a resolved place. Each refusal is reported as an edge. */
#pragma once

#include "sandbox/linux/broker/place.h"

/* Whether the policy allows `op`. Reports nothing. */
bool permit_allows(const struct call *call, const struct place *place, enum path_op op);
bool permit_allows_link(const struct call *call, const struct place *place);

/* These return 0 or -EACCES. `verb` names the operation in the report. */
int permit(const struct call *call, const struct place *place, enum path_op op, const char *verb);
int permit_link(const struct call *call, const struct place *place, const char *verb);

/* Returns `result`, a failed place_resolve(), after reporting it if one of our masks caused it. */
int permit_unresolved(const struct call *call, const struct place *place, enum path_op op,
		      const char *verb, int result);

/*
 * A permitted write met a read-only mount: its place did not exist, or was another file, when the
 * mounts were made. Moves `place` to the same spot in the host's view, and says whether it did.
 */
bool permit_through_host(const struct call *call, struct place *place);
