/*
 * What the broker refuses on git's account although the path policy, which sees only a name, allows
 * it. With or without the grant, that is any change to the .git of a tree that the host's git
 * enters.
 */
#pragma once

#include "sandbox/linux/broker/place.h"

/* The entry at `place` if the grant is what opens it. Else its `root` is NULL. */
struct git_entry git_granted_entry(const struct call *call, const struct place *place);

/* Of the vetted files, leaves none to the handlers' ordinary ways. */
struct path_decision git_narrow(const struct call *call, const struct place *place,
				struct path_decision decision);

/* Whether a link or a whole folder at `place` could bring such a .git with it. */
bool git_enters_below(const struct call *call, const struct place *place);

/* git_narrow(), where a link is to appear at `place`. */
struct path_decision git_narrow_link(const struct call *call, const struct place *place,
				     struct path_decision decision);

/* Whether `place` is a guarded .git file that the grant may vet and replace. */
bool git_is_pointer(const struct call *call, const struct place *place);

/* Whether a narrowed `decision` refuses only because another command kept us from looking. */
bool git_missed_turn(struct path_decision decision);
