/* The paths and hosts in a tool's arguments, read as the agent will read them. */
#include <ctype.h>
#include <string.h>

#include "agents/call.h"
#include "base/glob.h"
#include "base/native_path.h"
#include "base/text.h"
#include "base/utf8.h"
#include "base/words.h"

struct reading {
	const struct site *site;
	struct arena *arena;
	struct tool_use *call;
	struct error *err;
};

/* The length of what JavaScript would trim at `text`, or 0. */
static size_t space_at(const char *text)
{
	uint32_t c;
	size_t length = utf8_decode(text, &c);
	bool is_space = (c >= '\t' && c <= '\r') || c == ' ' || c == 0xa0 || c == 0x1680 ||
			(c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 || c == 0x202f ||
			c == 0x205f || c == 0x3000 || c == 0xfeff;
	return is_space ? length : 0;
}

static const char *skip_spaces(const char *text)
{
	while (space_at(text))
		text += space_at(text);
	return text;
}

static char *trimmed(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_strndup(arena, text, length);
	char *start = copy + (skip_spaces(copy) - copy);
	char *end = start;
	for (char *at = start; *at; at += space_at(at) ? space_at(at) : 1)
		end = space_at(at) ? end : at + 1;
	*end = '\0';
	return start;
}

static int add_want(struct reading *reading, struct want want)
{
	if (reading->call->wants.count == CALL_MAX_WANTS)
		return error_fail(reading->err,
				  "it names more than %d paths and hosts; split it up",
				  CALL_MAX_WANTS);
	LIST_PUSH(reading->arena, &reading->call->wants, want);
	return 0;
}

/* As Node does it: ".." is folded before any link is followed. */
static int add_path(struct reading *reading, enum want_kind kind, const char *text,
		    const char **ret)
{
	if (strlen(text) >= CALL_MAX_PATH)
		return error_fail(reading->err, "a path is longer than %d bytes",
				  CALL_MAX_PATH - 1);
	int r = path_from_native(reading->arena, reading->call->cwd, text, ret, reading->err);
	if (r < 0)
		return r;
	*ret = path_fold(reading->arena, "/", *ret);
	return add_want(reading, (struct want){ kind, *ret, NULL });
}

/* For a path that we cannot put back in full: each file that it may be taken for. */
static int add_loose_path(struct reading *reading, enum want_kind kind, const char *text)
{
	const char *path;
	const char *in_home = path_after(text, "~");
	int r = add_path(reading, kind, text, &path);
	if (r == 0 && in_home)
		r = add_path(reading, kind, path_join(reading->arena, reading->site->home, in_home),
			     &path);
	if (r == 0 && strstr(text, ".."))
		r = add_want(reading,
			     (struct want){ kind,
					    path_join(reading->arena, reading->call->cwd, text),
					    NULL });
	return r;
}

static int add_path_argument(struct reading *reading, enum want_kind kind, const char **ret)
{
	struct tool_use *call = reading->call;
	const json_t *value = json_object_get(call->input, call->tool->argument);
	const char *text =
		kind == WANT_SEARCH && (!value || json_is_null(value)) ? "." : whole_text(value);
	if (!text)
		return error_fail(reading->err, "%s must be a path", call->tool->argument);
	const char *path = trimmed(reading->arena, text, strlen(text));
	if (*path && path_after(path, "~"))
		path = path_join(reading->arena, reading->site->home, path_after(path, "~"));
	int r = add_path(reading, kind, path, ret);
	if (r < 0)
		return r;
	const char *full = path_shown(reading->arena, *ret);
	if (strcmp(full, trimmed(reading->arena, full, strlen(full))) != 0)
		return error_fail(reading->err, "a path must not end with a space");
	call->input_changed = strcmp(full, text) != 0;
	json_object_set_new(call->input, call->tool->argument, json_from_text(full));
	return 0;
}

/* A pattern can lead out of the folder that is searched. */
static int add_pattern(struct reading *reading, const char *folder, const char *pattern)
{
	if (!pattern)
		return error_fail(reading->err, "a pattern must be text");
	const char *last_slash = strrchr(pattern, '/');
	size_t plain = strcspn(pattern, "*?[{(\\!");
	const char *folders = arena_strndup(reading->arena, pattern,
					    last_slash ? (size_t)(last_slash - pattern) : 0);
	bool may_spell_dots = strchr(folders, '.') && strpbrk(folders, "[{(\\");
	if (strstr(pattern, "..") || may_spell_dots || strstr(pattern, "{/") ||
	    strstr(pattern, ",/") || strstr(pattern, "}/") || *pattern == '~')
		return error_fail(reading->err,
				  "cannot tell which folders the pattern leads to; give the folder "
				  "as the path, and a simpler pattern");
	while (plain && pattern[plain] && pattern[plain - 1] != '/')
		plain--;
	const char *start =
		path_join(reading->arena, folder, arena_strndup(reading->arena, pattern, plain));
	return native_path_is_absolute(pattern) ? add_path(reading, WANT_SEARCH, start, &start) : 0;
}

static int add_search(struct reading *reading)
{
	const char *folder = "";
	const json_t *patterns =
		json_object_get(reading->call->input, reading->call->tool->pattern);
	int r = add_path_argument(reading, WANT_SEARCH, &folder);
	if (r == 0 && json_is_string(patterns))
		r = add_pattern(reading, folder, whole_text(patterns));
	for (size_t i = 0; r == 0 && i < json_array_size(patterns); i++)
		r = add_pattern(reading, folder, whole_text(json_array_get(patterns, i)));
	return r;
}

/* The agent applies it with a parser of its own, so every line that could be a header counts. */
static int add_patch(struct reading *reading, const char *text)
{
	int r = 0;
	while (r == 0 && *(text = skip_spaces(text))) {
		size_t length = strcspn(text, "\n");
		size_t head = strcspn(text, ":\n");
		bool removes = word_is_among(text, head, "*** Delete File");
		if (text[head] == ':' &&
		    (removes ||
		     word_is_among(text, head, "*** Add File|*** Update File|*** Move to"))) {
			const char *path =
				trimmed(reading->arena, text + head + 1, length - head - 1);
			/* Codex trims this one too, and the others do not. */
			if (strstr(path, "\xc2\x85"))
				return error_fail(reading->err, "a path must not hold U+0085");
			bool moves = text_starts_with(skip_spaces(text + length), "*** Move to");
			r = add_loose_path(reading, WANT_WRITE, path);
			if (r == 0 && (removes || moves))
				r = add_loose_path(reading, WANT_REPLACE, path);
		}
		text += length;
	}
	return r;
}

int url_find_host(const char *url, struct arena *arena, struct want *ret, struct error *err)
{
	static const char name[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				   "0123456789.-_:[]";
	size_t scheme = strcspn(url, ":");
	bool secure = word_is_among(url, scheme, "https|wss");
	if (!(secure || word_is_among(url, scheme, "http|ws")) ||
	    !text_starts_with(url + scheme, "://"))
		return error_fail(err, "a URL must start with http:// or https://");
	const char *host = url + scheme + strlen("://");
	int length = (int)strspn(host, name);
	if (!length || !strchr("/?#", host[length]))
		return error_fail(err,
				  "write the URL's host in ASCII, with no user name or escapes");
	const char *spelled = arena_printf(arena, "%.*s", length, host);
	const char *colon = strrchr(spelled, ':');
	if (!colon || strchr(colon, ']'))
		spelled = arena_printf(arena, "%s:%d", spelled, secure ? 443 : 80);
	*ret = (struct want){ WANT_HOST, spelled, secure ? "https" : "http" };
	return 0;
}

static int add_url(struct reading *reading, const char *url)
{
	struct want want;
	int r = url_find_host(url, reading->arena, &want, reading->err);
	return r < 0 ? r : add_want(reading, want);
}

/* Gemini CLI fetches each word of its prompt that is a URL. */
static int add_urls_in(struct reading *reading, const char *text)
{
	int r = 0;
	while (r == 0 && *(text = skip_spaces(text))) {
		size_t length = 0;
		while (text[length] && !space_at(text + length))
			length++;
		const char *word = arena_strndup(reading->arena, text, length);
		r = strstr(word, "://") ? add_url(reading, word) : 0;
		text += length;
	}
	return r;
}

static int add_fetch(struct reading *reading)
{
	const struct tool_use *call = reading->call;
	const char *url = text_member(call->input, "url");
	const char *prompt = text_member(call->input, call->tool->argument);
	int r = url ? add_url(reading, url) : 0;
	if (r == 0 && prompt && prompt != url)
		r = add_urls_in(reading, prompt);
	return r == 0 && !call->wants.count ? error_fail(reading->err, "it names no URL") : r;
}

static bool is_stop(const char *at)
{
	return strchr("`,.", *at) || space_at(at);
}

/* A dot belongs to the name if it comes first, or if more of the name follows. */
static size_t mention_length(const char *text)
{
	size_t length = *text == '.';
	while (length < CALL_MAX_PATH && !is_stop(text + length + (text[length] == '.')))
		length++;
	return length;
}

/* OpenCode starts from the top of the repository, which is this folder or one above it. */
static int add_mention(struct reading *reading, const char *name)
{
	struct arena *arena = reading->arena;
	if (text_starts_with(name, "~/"))
		name = arena_printf(arena, "%s%s", reading->site->home, name + 1);
	for (const char *folder = reading->call->cwd, *path;; folder = path_parent(arena, folder)) {
		int r = add_path(reading, WANT_ATTACH, path_join(arena, folder, name), &path);
		if (r < 0 || name[0] == '/' || !folder[1])
			return r;
	}
}

static int add_mentions(struct reading *reading, const char *text)
{
	int r = 0;
	for (const char *at = text; r == 0 && (at = strchr(at, '@')); at++) {
		bool is_inside = at > text && (isalnum((unsigned char)at[-1]) || at[-1] == '`');
		size_t length = is_inside ? 0 : mention_length(at + 1);
		if (length)
			r = add_mention(reading, arena_strndup(reading->arena, at + 1, length));
	}
	return r;
}

static bool key_matches(const char *key, const char *patterns, struct arena *arena)
{
	for (; *patterns; patterns += strspn(patterns, "|")) {
		size_t length = strcspn(patterns, "|");
		if (wildcard_matches(arena_strndup(arena, patterns, length), key, strlen(key)))
			return true;
		patterns += length;
	}
	return false;
}

/* What the tool does there is unknown, so it needs all that it could do. */
static int add_unknown_path(struct reading *reading, const char *path)
{
	int r = add_loose_path(reading, WANT_SEARCH, path);
	return r < 0 ? r : add_loose_path(reading, WANT_WRITE, path);
}

static int add_unknown_text(struct reading *reading, const char *key, const json_t *value)
{
	static const char path_keys[] = "*path|*paths|*file|*files|*filename|*dir|*dirs|"
					"*directory|*directories|*folder|cwd";
	const char *text = skip_spaces(json_string_value(value));
	bool named = key_matches(key, path_keys, reading->arena);
	if (strncasecmp(text, "file:", strlen("file:")) == 0 && text[strlen("file:")] == '/') {
		if (!text_starts_with(text, "file:///") || strpbrk(text, "%?#\\\t\r\n"))
			return error_fail(reading->err,
					  "write a plain path in place of the file: URL");
		text += strlen("file://");
	} else if (key_matches(key, "*url|*urls", reading->arena) && strstr(text, "://")) {
		return add_url(reading, text);
	}
	bool looks_so = (native_path_is_absolute(text) || text_starts_with(text, "~/") ||
			 text_starts_with(text, "../")) &&
			!strchr(text, '\n');
	if (!*text || !(named || looks_so))
		return 0;
	if (!whole_text(value))
		return error_fail(reading->err, "a path must not hold a NUL");

	const char *bare = trimmed(reading->arena, text, strlen(text));
	if (strcmp(bare, text) != 0 || space_at(json_string_value(value)))
		return named ? error_fail(reading->err, "a path must not start or end with a space")
			     : add_unknown_path(reading, bare);
	return add_unknown_path(reading, text);
}

static int add_unknown(struct reading *reading, const char *key, json_t *value)
{
	if (json_is_string(value))
		return add_unknown_text(reading, key, value);
	int r = 0;
	for (size_t i = 0; r == 0 && i < json_array_size(value); i++)
		r = add_unknown(reading, key, json_array_get(value, i));
	for (void *at = json_object_iter(value); r == 0 && at;
	     at = json_object_iter_next(value, at))
		r = add_unknown(reading, json_object_iter_key(at), json_object_iter_value(at));
	return r;
}

static int add_wants(struct reading *reading)
{
	struct tool_use *call = reading->call;
	const char *path = "";
	if (!call->tool)
		return add_unknown(reading, "", call->input);
	enum tool_kind kind = call->tool->kind;
	if (kind == TOOL_INERT)
		return 0;
	if (kind == TOOL_READ || kind == TOOL_WRITE)
		return add_path_argument(reading, kind == TOOL_READ ? WANT_READ : WANT_WRITE,
					 &path);
	if (kind == TOOL_SEARCH)
		return add_search(reading);
	if (kind == TOOL_FETCH)
		return add_fetch(reading);

	/* Claude Code's Monitor may watch a WebSocket instead of a command. */
	const json_t *socket = json_object_get(call->input, "ws");
	if (socket && !json_object_get(call->input, call->tool->argument))
		return add_url(reading,
			       text_member(socket, "url") ? text_member(socket, "url") : "");
	const char *text = text_member(call->input, call->tool->argument);
	if (!text || socket)
		return error_fail(reading->err, "%s must be text, with no NUL",
				  call->tool->argument);
	if (kind == TOOL_TASK)
		return add_mentions(reading, text);
	call->command = kind == TOOL_SHELL ? text : NULL;
	return kind == TOOL_PATCH ? add_patch(reading, text) : 0;
}

int tool_use_list_wants(const struct site *site, struct tool_use *call, struct error *err)
{
	return add_wants(&(struct reading){ site, site->arena, call, err });
}
