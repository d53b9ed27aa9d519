/*
 * pnpm and uv hard-link files from the host's cache into a project, and a change to such a file
 * would reach the cache. So a file that has a name outside its writable root is replaced by a copy
 * before it changes. One whose names are all inside stays one file.
 */
#pragma once

#include "sandbox/linux/broker/place.h"

/* A file that has lost the name by which it was opened may have one other. */
static inline bool hard_links_exist(const struct place *place)
{
	return place->exists && S_ISREG(place->st.st_mode) &&
	       place->st.st_nlink > (place->unlinked ? 0 : 1);
}

/* Call this before a change. `place` may then hold the copy. Returns 0 or a negative errno. */
int hard_links_part(const struct call *call, struct place *place);

/*
 * Call these before `from` gets the name `to`, where a change may go through a link without
 * a copy. A folder gives -EXDEV if it holds such a file, so that its files are copied.
 */
int hard_links_before_move(const struct call *call, struct place *from, const struct place *to);
int hard_links_before_link(const struct call *call, struct place *from, const struct place *to);
