/* PREAMBLE && eval 'COMMAND' < /dev/null && pwd -P >| FILE */
#include "agents/envelope.h"

#include <string.h>

#include "base/environment.h"
#include "base/path.h"
#include "base/text.h"

static const char cwd_step[] = " && pwd -P >| ";
static const char quoted_quote[] = "'\"'\"'";

/* Moves `*end` back over `text`, if that is what lies before it. */
static bool take_back(const char *script, const char **end, const char *text)
{
	size_t length = strlen(text);
	if ((size_t)(*end - script) < length || memcmp(*end - length, text, length) != 0)
		return false;
	*end -= length;
	return true;
}

/*
 * Reads backwards, since the preamble may hold anything. The model cannot end this early: each
 * quote of its own is part of `quoted_quote`. A plain word has no quotes.
 */
static const char *take_word_back(const char *script, const char **end, struct arena *arena)
{
	if (!take_back(script, end, "'")) {
		const char *last = *end;
		while (*end > script && !strchr(" \t\n'\"\\$`;&|<>(){}*?~#", (*end)[-1]))
			--*end;
		return arena_strndup(arena, *end, (size_t)(last - *end));
	}
	size_t room = (size_t)(*end - script);
	char *word = (char *)arena_alloc(arena, room + 1) + room;
	while (*end > script) {
		if (take_back(script, end, quoted_quote))
			*--word = '\'';
		else if (take_back(script, end, "'"))
			return word;
		else
			*--word = *--*end;
	}
	return NULL;
}

bool envelope_open(const char *script, struct arena *arena, struct envelope *ret)
{
	const char *file = strrchr(script, ' ');
	if (!file)
		return false;
	const char *end = ++file;
	if (!take_back(script, &end, cwd_step) || strpbrk(file, "'\"\\$`\n"))
		return false;
	int body = (int)(end - script);
	take_back(script, &end, " < /dev/null");
	const char *command = take_word_back(script, &end, arena);
	if (!command || !take_back(script, &end, " && eval "))
		return false;
	*ret = (struct envelope){
		.command = command,
		.cwd_file = file,
		.script = arena_printf(arena, "exec 9>&0 </dev/null; %.*s 9>&- && pwd -P >&9", body,
				       script),
	};
	return true;
}

/* A command can plant such a skill just after the hook has looked for it. */
static bool is_from_a_subfolders_skill(const char *project, char *const *environment)
{
	const char *root = environment_get(environment, "CLAUDE_PLUGIN_ROOT");
	const char *inside = root ? path_after(root, project) : NULL;
	return inside && !path_is_within(inside, ".claude") && strstr(inside, "/.claude/");
}

/* Any one sign of the model's command is enough to keep it in the sandbox. */
bool envelope_is_absent(const char *script, char *const *environment)
{
	const char *role = environment_get(environment, "AI_AGENT");
	const char *project = environment_get(environment, "CLAUDE_PROJECT_DIR");
	return project && !strstr(script, "pwd -P >|") &&
	       !(role && text_ends_with(role, "_agent")) &&
	       !is_from_a_subfolders_skill(project, environment);
}
