/* The small files in which git keeps its place, and which it obeys when it goes on. */
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "policy/git_content.h"

const char *git_vet_head(const char *text)
{
	size_t digits = strspn(text, "0123456789abcdef");
	if (text_starts_with(text, "ref: refs/") || digits == 40 || digits == 64)
		return NULL;
	return "saves only a HEAD that names a branch or a commit";
}

const char *git_vet_todo(const char *text)
{
	static const char steps[] = "pick|p|revert|reword|r|edit|e|squash|s|fixup|f|break|b|drop|d|"
				    "label|l|reset|t|merge|m|update-ref|u|noop";
	while (*(text += strspn(text, " \t\r\n"))) {
		/* core.commentChar can be any character, but every step starts with a letter. */
		bool is_step = *text >= 'a' && *text <= 'z';
		if (is_step && !word_is_among(text, strcspn(text, " \t\r\n"), steps))
			return "does not save a rebase step that runs a command";
		text += strcspn(text, "\n");
	}
	return NULL;
}

const char *git_vet_strategy(const char *text)
{
	size_t length = strcspn(text, "\n");
	if (word_is_among(text, length, "ort|recursive|resolve|octopus|ours|subtree") &&
	    (!text[length] || !text[length + 1]))
		return NULL;
	return "saves only git's own merge strategies";
}

const char *git_vet_pick_options(const struct git_config *options)
{
	const char *why = options->malformed ? "does not save options that git cannot read" : NULL;
	FOR_EACH(setting, &options->settings)
		if (!why && strcmp(setting->key, "strategy") == 0)
			why = git_vet_strategy(setting->value);
	return why;
}

/* Each is in single quotes. Options that name a file or folder could write outside the tree. */
const char *git_vet_apply_options(const char *text)
{
	static const char harmless[] = "-p|-C|--whitespace=|--ignore-whitespace|--reject|"
				       "--ignore-space-change|--exclude=|--include=";
	static const char why[] = "does not save these options of git am";
	while (*(text += strspn(text, " \n"))) {
		const char *end = *text == '\'' ? strchr(++text, '\'') : NULL;
		if (!end)
			return why;
		size_t length = strcspn(text, "='0123456789");
		if (!word_is_among(text, length + (text[length] == '='), harmless))
			return why;
		text = end + 1;
	}
	return NULL;
}

const char *git_follow(struct arena *arena, const char *base, const char *text)
{
	size_t length = strcspn(text, "\r\n");
	if (length > GIT_INDEX_MAX_NAME || text[length + strspn(text + length, "\r\n")])
		return NULL;
	const char *rest = arena_strndup(arena, text, length);
	for (const char *after; (after = path_after(rest, "..")) && *after != '/'; rest = after)
		base = path_parent(arena, base);
	const char *path = *rest ? path_join(arena, base, rest) : base;
	const char *closed = arena_printf(arena, "%s/", path);
	bool clean = !strstr(closed, "//") && !strstr(closed, "/./") && !strstr(closed, "/../");
	return clean && length && !strchr(" \t", text[length - 1]) ? path : NULL;
}
