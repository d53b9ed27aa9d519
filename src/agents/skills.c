#include "agents/skills.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "agents/agents.h"
#include "agents/system.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/realpath.h"
#include "exec/ruling.h"

/* All up to the last place where a reader could take the front matter to end. */
static const char *front_matter(const char *text, struct arena *arena)
{
	const char *end = strstr(text, "---");
	if (!end)
		return "";
	end += strspn(end, "-");
	end += strspn(end, " \t\r\n");
	while ((end = strstr(end, "\n---")) && end[4] != '\n' && strncmp(end + 4, "\r\n", 2) != 0)
		end++;
	return end ? arena_strndup(arena, text, (size_t)(end - text)) : text;
}

bool skill_may_have_hooks(const char *text)
{
	static const char *const disguises[] = { "\\x", "\\u", "\\U", "\\\n", "\\\r", "!!", "!<" };
	AUTO_ARENA struct arena arena = { 0 };
	const char *yaml = front_matter(text, &arena);
	for (size_t i = 0; i < COUNT_OF(disguises); i++)
		if (strstr(yaml, disguises[i]))
			return true;
	/* Many a description has the word, so it must stand as a key, or be open to an alias. */
	bool has_alias = strchr(yaml, '&') && strchr(yaml, '*');
	for (const char *at = yaml; (at = strstr(at, "hooks"));) {
		at += strlen("hooks");
		at += strspn(at, "\"'], \t\r\n");
		if (has_alias || *at == ':' || *at == '#')
			return true;
	}
	return false;
}

/* Whether `sign` stands anywhere but after a letter, a digit, a quote, "(" or "/". */
static bool starts_a_word(const char *text, const char *sign)
{
	for (const char *at = text; (at = strstr(at, sign)); at++)
		if (at == text || !(isalnum((unsigned char)at[-1]) || strchr("`'\"(/", at[-1])))
			return true;
	return false;
}

/*
 * No hook hears of these. A command can put a link where a mention points, and an inline command
 * would pass for the start of one that the user was asked about and refused.
 */
static bool acts_unjudged(const char *text)
{
	return starts_a_word(text, "@") || starts_a_word(text, "!`") || strstr(text, "```!");
}

static bool is_unsafe(const struct policy *policy, const char *skill, const char *written)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct resolver resolver = { .arena = &arena };
	/* That makes it a plugin, with hooks and servers in files of their own. */
	if (resolve_for_agent(&resolver, "/", path_join(&arena, skill, ".claude-plugin"))
		    .presence == PRESENT)
		return true;
	struct resolved file =
		resolve_for_agent(&resolver, "/", path_join(&arena, skill, "SKILL.md"));
	if (written && strcmp(file.path, written) == 0)
		return true;
	AUTO_BUFFER struct buffer text = { 0 };
	return file.presence == PRESENT &&
	       (decide_unwatched(policy, PATH_READ, file.path).verdict != VERDICT_ALLOW ||
		file_read(AT_FDCWD, file.path, SKILL_MAX_BYTES, &text) < 0 ||
		strlen(buffer_text(&text)) != text.length ||
		skill_may_have_hooks(buffer_text(&text)) || acts_unjudged(buffer_text(&text)));
}

/* A rule that names the folder is the user's own choice. */
static bool is_open_to_commands(const struct policy *policy, const char *folder)
{
	struct path_decision decision = paths_decide(&policy->paths, PATH_WRITE, folder);
	return decision.verdict == VERDICT_ALLOW && !path_is_within(decision.rule->path, folder);
}

/* A skill's text starts with the name of its folder, which is below `parent`. */
static bool holds_unsafe(const struct policy *policy, const char *parent, const char *skills,
			 const char *written, struct arena *arena)
{
	if (strcmp(skills, AGENTS_OWN_PROC) == 0)
		return true;
	/* Claude Code may load a skill just after the tool has written it. */
	if (written && path_is_within(written, skills) &&
	    strcmp(path_last_name(written), "SKILL.md") == 0)
		return true;
	folder_entry_list entries = { 0 };
	int r = system_list_folder(skills, arena, &entries);
	FOR_EACH(entry, &entries) {
		const char *skill = path_join(arena, skills, entry->name);
		if (acts_unjudged(parent) || acts_unjudged(skill) ||
		    is_unsafe(policy, skill, written))
			return true;
	}
	return r < 0 && r != -ENOENT && r != -ENOTDIR;
}

const char *skills_find_unsafe(const struct policy *policy, const char *path, const char *written,
			       struct arena *arena)
{
	struct resolver resolver = { .arena = arena };
	for (; policy->sandboxed && path[1]; path = path_parent(arena, path)) {
		const char *folder =
			path_join(arena, resolve(&resolver, "/", path).path, ".claude");
		if (is_open_to_commands(policy, folder) &&
		    holds_unsafe(
			    policy, path,
			    resolve_for_agent(&resolver, "/", path_join(arena, folder, "skills"))
				    .path,
			    written, arena))
			return folder;
	}
	return NULL;
}
