/* The settings that a command may save: none of them names a program, a file or a helper. */
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/words.h"
#include "policy/git_content.h"

/*
 * A push to a folder runs that repository's hooks, which the command may have written. So a remote
 * that it points at a folder gets this as its receivepack, and takes pushes only in a sandbox.
 */
#define PUSH_GUARD                                                                                 \
	": ${ULTARI_SANDBOX:?a sandboxed command chose this remote, so its hooks are not "         \
	"trusted. To push, unset its receivepack in git config} && git-receive-pack"

/* Two line ends, because the file may end in a backslash. */
#define GUARD_START "\n\n[remote \""
#define GUARD_END "\"]\n\treceivepack = \"" PUSH_GUARD "\"\n"

enum values { ANY, OFF, URL, UPDATE, ALIAS, GUARD };

static const struct allowed {
	const char *sections;
	bool subsection;
	enum values values;
	const char *keys; /* NULL for all */
} allowed[] = {
	{ "user|author|committer", false, ANY, "name|email|useconfigonly" },
	{ "core", false, ANY,
	  "repositoryformatversion|filemode|symlinks|ignorecase|precomposeunicode|autocrlf|eol|"
	  "safecrlf|logallrefupdates|quotepath|whitespace|abbrev" },
	{ "core", false, OFF, "bare" },
	{ "commit|tag", false, OFF, "gpgsign" },
	{ "remote", true, URL, "url|pushurl" },
	{ "remote", true, ANY, "fetch|push|tagopt|prune" },
	{ "remote", true, GUARD, "receivepack" },
	{ "remote", false, URL, "pushdefault" },
	{ "branch", true, URL, "remote|pushremote" },
	{ "branch", true, ANY, "merge|rebase|description" },
	{ "branch", false, ANY, "autosetupmerge|autosetuprebase|sort" },
	{ "submodule", true, URL, "url" },
	{ "submodule", true, UPDATE, "update" },
	{ "submodule", true, ANY, "active|branch|ignore" },
	{ "submodule", false, ANY, "active" },
	{ "pull", false, ANY, "rebase|ff" },
	{ "push", false, ANY, "default|autosetupremote|followtags" },
	{ "fetch", false, ANY, "prune" },
	{ "merge", false, ANY, "ff|conflictstyle" },
	{ "rebase", false, ANY, "autostash|autosquash|updaterefs" },
	{ "rerere", false, ANY, "enabled|autoupdate" },
	{ "diff", false, ANY, "algorithm|renames|colormoved" },
	{ "init", false, ANY, "defaultbranch" },
	{ "gc|maintenance", false, ANY, "auto|autodetach" },
	{ "advice|color", false, ANY, NULL },
	{ "alias", false, ALIAS, NULL },
};

/* Even without "!", an alias can run a program through -c, `rebase -x` and their like. */
static bool is_plain_alias(const char *value)
{
	static const char words[] =
		"add|branch|checkout|commit|diff|fetch|log|merge|pull|restore|show|stash|status|"
		"switch|tag|HEAD|-1|-a|-b|-m|-p|-s|-sb|-v|--all|--amend|--cached|--decorate|"
		"--graph|--no-edit|--oneline|--short|--staged|--stat";
	do {
		size_t length = strcspn(value, " ");
		if (!word_is_among(value, length, words))
			return false;
		value += length;
	} while (*value++);
	return true;
}

static bool is_local(const char *url)
{
	return text_starts_with(url, "file://") || url[strcspn(url, ":/")] != ':';
}

/* NAME::ADDRESS and any other scheme start the program git-remote-NAME. */
static bool is_plain_url(const char *url)
{
	for (const char *at = url; *at; at++)
		if ((unsigned char)*at < ' ')
			return false;
	size_t scheme = strcspn(url, ":/");
	if (strncmp(url + scheme, "://", 3) == 0)
		return word_is_among(url, scheme, "https|http|ssh|git|file") &&
		       url[scheme + 3] != '-';
	return *url && *url != '-' && (*url == '[' || strncmp(url + scheme, "::", 2) != 0);
}

static bool value_fits(enum values values, const struct git_setting *setting)
{
	switch (values) {
	case OFF:
		return text_is_among(setting->value, "false|no|off|0");
	case URL:
		return is_plain_url(setting->value);
	case UPDATE:
		return text_is_among(setting->value, "checkout|rebase|merge|none");
	case ALIAS:
		return is_plain_alias(setting->value);
	case GUARD:
		return strcmp(setting->value, PUSH_GUARD) == 0;
	default:
		return true;
	}
}

static bool is_key(const struct git_setting *setting, const char *sections, const char *keys)
{
	return text_is_among(setting->section, sections) &&
	       (!keys || text_is_among(setting->key, keys));
}

static bool is_harmless(const struct git_setting *setting, bool is_module)
{
	if (is_module && !setting->subsection && is_key(setting, "core", "worktree"))
		return true;
	for (const struct allowed *row = allowed; row < allowed + COUNT_OF(allowed); row++)
		if (row->subsection == (setting->subsection != NULL) &&
		    is_key(setting, row->sections, row->keys))
			return value_fits(row->values, setting);
	return false;
}

static bool same_name(const struct git_setting *a, const struct git_setting *b)
{
	return strcmp(a->key, b->key) == 0 && strcmp(a->section, b->section) == 0 &&
	       texts_are_equal(a->subsection, b->subsection);
}

static const char *refuse(struct arena *arena, const char *verb, const struct git_setting *setting)
{
	return arena_printf(arena, "does not %s %.100s.%.100s%s%.100s", verb, setting->section,
			    setting->subsection ? setting->subsection : "",
			    setting->subsection ? "." : "", setting->key);
}

static git_setting_list select_unlisted(struct arena *arena, const struct git_config *config,
					bool is_module)
{
	git_setting_list unlisted = { 0 };
	FOR_EACH(setting, &config->settings)
		if (!is_harmless(setting, is_module))
			LIST_PUSH(arena, &unlisted, *setting);
	return unlisted;
}

/* Taking such a setting away, or moving it past another, can do as much as adding one. */
static const char *compare_unlisted(struct arena *arena, git_setting_list old, git_setting_list now)
{
	size_t i = 0;
	while (i < old.count && i < now.count && same_name(&old.items[i], &now.items[i]) &&
	       strcmp(old.items[i].spelling, now.items[i].spelling) == 0)
		i++;
	if (i < now.count && now.count >= old.count)
		return refuse(arena, "save this value of", &now.items[i]);
	return i < old.count ? refuse(arena, "remove", &old.items[i]) : NULL;
}

/* The settings that say where a push goes, in lists that are short enough to search. */
struct routes {
	git_setting_list urls, receivers;
};

static const struct git_setting *find_remote(git_setting_list list, const char *name)
{
	FOR_EACH(setting, &list)
		if (strcmp(setting->subsection, name) == 0)
			return setting;
	return NULL;
}

static bool holds(git_setting_list list, const struct git_setting *wanted)
{
	FOR_EACH(setting, &list)
		if (same_name(setting, wanted) && strcmp(setting->value, wanted->value) == 0)
			return true;
	return false;
}

static bool find_routes(struct arena *arena, const struct git_config *config, struct routes *ret)
{
	FOR_EACH(setting, &config->settings) {
		if (setting->subsection && is_key(setting, "remote", "url|pushurl"))
			LIST_PUSH(arena, &ret->urls, *setting);
		if (setting->subsection && is_key(setting, "remote", "receivepack"))
			LIST_PUSH(arena, &ret->receivers, *setting);
	}
	return ret->urls.count <= GIT_MAX_REMOTES && ret->receivers.count <= GIT_MAX_REMOTES;
}

static bool is_choice(const struct git_setting *setting)
{
	return is_key(setting, "branch|remote", "remote|pushremote|pushdefault");
}

static bool is_guarded(const struct routes *routes, const char *remote)
{
	const struct git_setting *receiver = find_remote(routes->receivers, remote);
	return receiver && value_fits(GUARD, receiver);
}

/* Returns false if the remote has another receivepack: git uses the first. */
static bool guard(struct arena *arena, const char *remote, struct routes *routes,
		  struct buffer *addition)
{
	if (find_remote(routes->receivers, remote))
		return is_guarded(routes, remote);
	LIST_PUSH(arena, &routes->receivers,
		  (struct git_setting){ .subsection = remote, .value = PUSH_GUARD });
	buffer_add(addition, GUARD_START);
	for (; *remote; remote++)
		buffer_printf(addition, "%s%c", strchr("\\\"", *remote) ? "\\" : "", *remote);
	buffer_add(addition, GUARD_END);
	return true;
}

void git_config_drop_guards(struct buffer *config)
{
	const size_t start = strlen(GUARD_START);
	const size_t end = strlen(GUARD_END);
	while (config->length >= start + end &&
	       memcmp(config->data + config->length - end, GUARD_END, end) == 0) {
		/* Back over the section's line, and the two line ends before it. */
		size_t at = config->length - end - start;
		while (at > 0 && config->data[at + 1] != '\n')
			at--;
		if (memcmp(config->data + at, GUARD_START, start) != 0)
			return;
		config->length = at;
		config->data[at] = '\0';
	}
}

static bool is_chosen(const struct git_config *config, const char *name)
{
	FOR_EACH(setting, &config->settings)
		if (is_choice(setting) && strcmp(setting->value, name) == 0)
			return true;
	return false;
}

struct version {
	const struct git_config *config;
	struct routes routes;
};

/*
 * Git takes a name that no remote has for a folder. One that was there before may stay, and is
 * guarded if the command took its remote away, as `git remote rename` does for a moment.
 */
static const char *vet_choices(struct arena *arena, const struct version *old, struct version *new,
			       struct buffer *addition)
{
	string_list seen = { 0 };
	FOR_EACH(setting, &new->config->settings) {
		const char *name = setting->value;
		if (!is_choice(setting) || !is_local(name) || strcmp(name, ".") == 0 ||
		    find_remote(new->routes.urls, name) || text_is_listed(name, &seen))
			continue;
		bool orphaned =
			find_remote(old->routes.urls, name) || is_guarded(&old->routes, name);
		if (!is_chosen(old->config, name) || seen.count == GIT_MAX_REMOTES ||
		    (orphaned && !guard(arena, name, &new->routes, addition)))
			return refuse(arena, "save a folder or unknown remote as", setting);
		LIST_PUSH(arena, &seen, name);
	}
	return NULL;
}

static const char *guard_folders(struct arena *arena, const struct routes *old, struct routes *new,
				 struct buffer *addition)
{
	FOR_EACH(url, &new->urls) {
		bool is_users = holds(old->urls, url) && !is_guarded(old, url->subsection);
		if (is_local(url->value) && !is_users &&
		    !guard(arena, url->subsection, new, addition))
			return refuse(arena, "save a folder as", url);
	}
	return NULL;
}

const char *git_vet_config(struct arena *arena, const struct git_config *old,
			   const struct git_config *new, bool is_module, struct buffer *addition)
{
	if (new->malformed)
		return "does not save settings that git cannot read";
	struct version before = { .config = old };
	struct version after = { .config = new };
	if (!find_routes(arena, old, &before.routes) || !find_routes(arena, new, &after.routes))
		return arena_printf(arena, "does not save more than %d remotes", GIT_MAX_REMOTES);

	const char *why = compare_unlisted(arena, select_unlisted(arena, old, is_module),
					   select_unlisted(arena, new, is_module));
	if (!why)
		why = vet_choices(arena, &before, &after, addition);
	return why ? why : guard_folders(arena, &before.routes, &after.routes, addition);
}
