/*
 * When a file tool touches a file, Claude Code loads the skills in .claude/skills of each folder
 * above it. Only the project's own .claude is protected, and a skill's hooks run unconfined.
 */
#pragma once

#include "policy/policy.h"

enum { SKILL_MAX_BYTES = 1 << 20 };

/* Whether the text of a SKILL.md may declare hooks, however its YAML spells that. No I/O. */
bool skill_may_have_hooks(const char *text);

/*
 * The .claude folder above clean path `path` that commands can write, and from which a skill with
 * hooks, mentions or inline commands could be loaded; or NULL. `written` is the real path that the
 * tool writes, or NULL.
 */
const char *skills_find_unsafe(const struct policy *policy, const char *path, const char *written,
			       struct arena *arena);
