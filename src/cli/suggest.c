#include "cli/suggest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/json.h"
#include "base/native_path.h"
#include "base/text.h"
#include "base/utf8.h"
#include "base/words.h"
#include "cli/output.h"
#include "rules/quote.h"

#define PROFILE_NAME "suggested"

struct suggestion {
	struct arena arena;
	json_t *seen;     /* the grants' spellings, as keys */
	const char *base; /* the profile that was last in use */
	grant_list paths, hosts, sockets, others;
	bool network;
};

/* A flag's path is logged as it was typed, so it may start from `cwd`. */
static void note(struct suggestion *suggestion, const char *text, const char *cwd)
{
	if (!text || json_object_get(suggestion->seen, text))
		return;
	struct arena *arena = &suggestion->arena;
	struct arena_mark mark = arena_mark(arena);
	struct grant grant;
	struct error ignored;
	if (grant_parse(arena, text, &grant, &ignored) == 0) {
		cwd = path_from_absolute(arena, cwd);
		if (grant_has_path(&grant) && cwd && grant.target[0] != '~' &&
		    !native_path_is_absolute(grant.target))
			grant.target =
				path_fold(arena, cwd,
					  ON_WINDOWS ? windows_path_slashed(arena, grant.target)
						     : grant.target);
		json_object_set_new(suggestion->seen, grant_spell(&grant, arena), json_true());
	}
	arena_rewind(arena, mark);
}

static bool take_record(void *context, const json_t *record)
{
	struct suggestion *suggestion = context;
	const char *event = member_text(record, "event"), *grant = member_text(record, "grant");
	const char *profile = member_text(record, "profile");
	if (profile && !strstr(profile, ":danger") && !texts_are_equal(profile, suggestion->base) &&
	    !member_flag(record, "escalated"))
		suggestion->base = arena_strdup(&suggestion->arena, profile);

	if (grant && strcmp(event, "revoke") == 0)
		json_object_del(suggestion->seen, grant);
	else if (!member_flag(record, "optional"))
		note(suggestion, grant, NULL);
	const json_t *grants =
		text_is_among(event, "run|answer") ? json_object_get(record, "grants") : NULL;
	for (size_t i = 0; i < json_array_size(grants); i++)
		note(suggestion, json_string_value(json_array_get(grants, i)),
		     member_text(record, "cwd"));
	return true;
}

/* With these a key would be a pattern, or the log did not keep the name as it is. */
static bool can_be_key(const char *name)
{
	return !strpbrk(name, "*?[") && !strstr(name, "\\x");
}

/* Such an address is blocked with the network on, where a list would shut out all other hosts. */
static bool is_link_local(const char *host)
{
	return strncmp(host, "169.254.", 8) == 0 ||
	       (strchr(host, ':') && strncmp(host, "fe", 2) == 0 && strchr("89ab", host[2]));
}

static grant_list *list_for(struct suggestion *suggestion, const struct grant *grant)
{
	if (!grant->target || !can_be_key(grant->target))
		return &suggestion->others;
	if (grant->kind == GRANT_HOST && !is_link_local(grant->target))
		return &suggestion->hosts;
	if (grant->kind == GRANT_SOCKET)
		return &suggestion->sockets;
	return grant->kind == GRANT_READ || grant->kind == GRANT_WRITE ? &suggestion->paths
								       : &suggestion->others;
}

/* By target, a folder before what is in it, and a write before a read. */
static int compare_grants(const void *left, const void *right)
{
	const struct grant *a = left, *b = right;
	int order = path_compare(a->target ? a->target : "", b->target ? b->target : "");
	return order ? order : a->kind != b->kind ? (int)b->kind - (int)a->kind : a->port - b->port;
}

static void sort_out(struct suggestion *suggestion)
{
	grant_list all = { 0 };
	const char *text;
	json_t *value;
	json_object_foreach(suggestion->seen, text, value) {
		struct grant grant;
		struct error ignored;
		if (grant_parse(&suggestion->arena, text, &grant, &ignored) < 0)
			continue;
		grant.target = path_from_absolute(&suggestion->arena, grant.target) ?: grant.target;
		LIST_PUSH(&suggestion->arena, &all, grant);
	}
	if (all.count)
		qsort(all.items, all.count, sizeof(all.items[0]), compare_grants);
	FOR_EACH(grant, &all) {
		grant_list *list = list_for(suggestion, grant);
		bool is_repeat = list != &suggestion->others && list->count &&
				 strcmp(list->items[list->count - 1].target, grant->target) == 0;
		if (grant->kind == GRANT_NETWORK)
			suggestion->network = true;
		else if (!is_repeat)
			LIST_PUSH(&suggestion->arena, list, *grant);
	}
}

static bool is_within(const struct grant *inner, const struct grant *outer)
{
	return outer && inner->target[0] == '/' && outer->target[0] == '/' &&
	       path_is_within(inner->target, outer->target);
}

/*
 * A path in a listed folder may still need its own entry, as a protected name or a secret does.
 * So the policy that the outermost entries would give is asked.
 */
static void drop_covered_paths(struct suggestion *suggestion, struct config_options options)
{
	struct arena *arena = &suggestion->arena;
	bool *is_inner = arena_alloc(arena, suggestion->paths.count);
	const struct grant *read = NULL, *write = NULL;
	for (size_t i = 0; i < suggestion->paths.count; i++) {
		const struct grant *grant = &suggestion->paths.items[i];
		is_inner[i] = is_within(grant, write) ||
			      (grant->kind == GRANT_READ && is_within(grant, read));
		if (is_inner[i])
			continue;
		*(grant->kind == GRANT_READ ? &read : &write) = grant;
		LIST_PUSH(arena, &options.grants, grant_spell(grant, arena));
	}
	options.permission_profile = suggestion->base;
	AUTO_POLICY struct policy policy = { 0 };
	struct error ignored;
	if (options.grants.count == suggestion->paths.count ||
	    config_load(&options, &policy, &ignored) < 0)
		return;
	size_t kept = 0;
	for (size_t i = 0; i < suggestion->paths.count; i++) {
		struct grant grant = suggestion->paths.items[i];
		enum access has =
			is_inner[i] ? paths_access(&policy.paths, grant.target) : ACCESS_DENY;
		if (has != ACCESS_WRITE && (has != ACCESS_READ || grant.kind != GRANT_READ))
			suggestion->paths.items[kept++] = grant;
	}
	suggestion->paths.count = kept;
}

/* A TOML string. What would reorder a line or move a cursor is escaped too. */
static const char *quoted(const char *text, struct arena *arena)
{
	AUTO_BUFFER struct buffer out = { 0 };
	for (size_t length; *text; text += length) {
		uint32_t character;
		length = utf8_decode(text, &character);
		length += length == 0;
		AUTO_BUFFER struct buffer shown = { 0 };
		buffer_add_escaped(&shown, arena_strndup(arena, text, length));
		if (shown.length != length)
			buffer_printf(&out, "\\U%08X", (unsigned)character);
		else
			buffer_printf(&out, strchr("\"\\", *text) ? "\\%s" : "%s", shown.data);
	}
	return arena_printf(arena, "\"%s\"", buffer_text(&out));
}

static void print_table(const char *name, const char *table, const grant_list *grants,
			struct arena *arena)
{
	if (grants->count)
		printf("\n[permissions.%s.%s]\n", name, table);
	FOR_EACH(grant, grants)
		printf("%s = \"%s\"\n", quoted(path_shown(arena, grant->target), arena),
		       grant->kind == GRANT_READ    ? "read"
		       : grant->kind == GRANT_WRITE ? "write"
						    : "allow");
}

static void print_flags(const grant_list *grants, struct arena *arena)
{
	if (grants->count)
		puts("\n# No key of a profile gives these. Pass the flags, or approve them for the "
		     "project.");
	FOR_EACH(grant, grants) {
		AUTO_BUFFER struct buffer word = { 0 };
		quote_word(grant_spell(grant, arena), &word);
		print_line("#   --grant %s", word.data);
	}
}

static void print_profile(struct suggestion *suggestion)
{
	struct arena *arena = &suggestion->arena;
	const char *name = PROFILE_NAME;
	size_t length = strlen(name);
	if (strncmp(suggestion->base, name, length) == 0)
		name = arena_printf(arena, PROFILE_NAME "%lu",
				    suggestion->base[length]
					    ? strtoul(suggestion->base + length, NULL, 10) + 1
					    : 2);
	printf("# What commands tried is not what they should have: keep only what you want.\n"
	       "# Save this as the project's .ultari/config.toml, and accept it with `ultari "
	       "trust`.\n"
	       "# In your own config.toml it would hold in every project, trusted or not.\n"
	       "default_permissions = \"%s\"\n\n[permissions.%s]\nextends = %s\n",
	       name, name, quoted(suggestion->base, arena));
	print_table(name, "filesystem", &suggestion->paths, arena);
	if (suggestion->network || suggestion->hosts.count) {
		printf("\n[permissions.%s.network]\nenabled = true\n", name);
		if (!suggestion->network)
			print_table(name, "network.domains", &suggestion->hosts, arena);
		print_table(name, "network.unix_sockets", &suggestion->sockets, arena);
	} else {
		/* Their key needs the network on, which is far more. */
		FOR_EACH(socket, &suggestion->sockets)
			LIST_PUSH(arena, &suggestion->others, *socket);
	}
	print_flags(&suggestion->others, arena);
}

int suggest_profile(struct store *store, const struct log_filter *filter,
		    const struct config_options *options, struct error *err)
{
	static const char *events[] = { "run", "mode", "denial", "answer", "grant", "revoke" };
	struct log_filter narrowed = *filter;
	narrowed.skips_like_runs = true;
	if (narrowed.events.count == 0)
		narrowed.events = (string_list){ events, COUNT_OF(events) };
	struct suggestion suggestion = { .seen = json_object(), .base = ":workspace" };
	int r = log_search(store, &narrowed, take_record, &suggestion, err);
	if (r == 0 && json_object_size(suggestion.seen) == 0) {
		puts("# The log shows nothing that was blocked or granted.");
	} else if (r == 0) {
		sort_out(&suggestion);
		drop_covered_paths(&suggestion, *options);
		print_profile(&suggestion);
	}
	json_decref(suggestion.seen);
	arena_free(&suggestion.arena);
	return r;
}
