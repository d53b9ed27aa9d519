#include "exec/ruling.h"

#include <ctype.h>
#include <string.h>

#include "base/native_path.h"
#include "policy/gpu.h"

const char *with_origin(const char *rule, struct origin origin, struct arena *arena)
{
	if (!origin.source)
		return arena_strdup(arena, rule);
	return arena_printf(arena, "%s (%s)", rule, origin_name(arena, origin));
}

static const char *suggest(enum grant_kind kind, const char *target, struct arena *arena)
{
	return grant_spell(&(struct grant){ .kind = kind, .target = target }, arena);
}

/* mkstemp() ends a name with six random letters and digits, nearly always of both cases. */
static bool ends_at_random(const char *name)
{
	enum { RANDOM_LENGTH = 6 };
	size_t length = strlen(name);
	if (length <= RANDOM_LENGTH)
		return false;
	bool upper = false;
	bool lower = false;
	for (const char *at = name + length - RANDOM_LENGTH; *at; at++) {
		if (!isalnum((unsigned char)*at))
			return false;
		upper |= isupper((unsigned char)*at) != 0;
		lower |= islower((unsigned char)*at) != 0;
	}
	return upper && lower;
}

/* Such a file is about to be renamed or removed, or has another name on the next run. */
static bool looks_temporary(const char *name)
{
	static const char patterns[][10] = { "*.lock",     "*.tmp",    "*.tmp.*", ".tmp?*",
					     "tmp??????*", "*.sw?",    "*.part",  "*~",
					     "*-journal",  "sed??????" };
	for (size_t i = 0; i < sizeof(patterns) / sizeof(patterns[0]); i++)
		if (wildcard_matches(patterns[i], name, strlen(name)))
			return true;
	return ends_at_random(name);
}

/* Removing or renaming changes the folder, so a grant of the name alone would not do. */
static const char *smallest_path_grant(const struct policy *policy, const struct edge *edge,
				       struct arena *arena)
{
	if (edge->path_op != PATH_REPLACE && gpu_is_node(edge->target))
		return suggest(GRANT_GPU, NULL, arena);
	if (edge->path_op == PATH_READ)
		return suggest(GRANT_READ, edge->target, arena);

	struct git_entry entry = paths_git_entry(&policy->paths, edge->target);
	if (!policy->paths.git.granted && git_entry_allows(&entry, edge->path_op == PATH_REPLACE))
		return suggest(GRANT_GIT, NULL, arena);
	if (policy->paths.git.granted && entry.root &&
	    (edge->path_op == PATH_REPLACE || git_role_is_renamed_onto(entry.role)))
		return suggest(GRANT_WRITE, entry.root->path, arena);

	bool needs_folder = edge->path_op == PATH_REPLACE;
	bool wants_folder =
		strcmp(edge->op, "create") == 0 && looks_temporary(path_last_name(edge->target));
	const char *folder = path_parent(arena, edge->target);
	enum verdict on_folder = paths_decide(&policy->paths, PATH_WRITE, folder).verdict;
	if (needs_folder && on_folder == VERDICT_DENY)
		return NULL;
	bool use_folder = (needs_folder || wants_folder) && on_folder == VERDICT_ASK;
	return suggest(GRANT_WRITE, use_folder ? folder : edge->target, arena);
}

static void rule_on_path(const struct policy *policy, const struct edge *edge,
			 struct ruling *ruling, struct arena *arena)
{
	AUTO_BUFFER struct buffer rule = { 0 };
	path_rule_describe(edge->path.rule, &rule);
	ruling->rule = arena_strdup(arena, buffer_text(&rule));
	if (edge->path.rule)
		ruling->origin = edge->path.rule->origin;
	ruling->by_profile = edge->path.rule && edge->path.rule->kind == RULE_PROFILE;
	ruling->verdict = edge->path.verdict;
	if (ruling->verdict == VERDICT_ASK)
		ruling->grant = smallest_path_grant(policy, edge, arena);
}

static void rule_on_connection(const struct edge *edge, struct ruling *ruling, struct arena *arena)
{
	ruling->rule = with_origin(edge->network.rule, edge->network.origin, arena);
	ruling->origin = edge->network.origin;
	ruling->verdict = edge->network.verdict;
	if (ruling->verdict == VERDICT_ASK)
		ruling->grant = edge->kind == EDGE_HOST
					? grant_spell(&edge->network.grant, arena)
					: suggest(GRANT_SOCKET, edge->target, arena);
}

const char *path_as_reached(const struct policy *policy, const struct resolved *file)
{
	FOR_EACH(link, &file->links) {
		const struct path_rule *rule = paths_rule_for(&policy->paths, *link);
		if (paths_rule_hides(&policy->paths, rule) && strcmp(rule->path, *link) != 0)
			return rule->path;
	}
	return file->path;
}

const char *name_as_reached(const struct policy *policy, struct resolver *resolver,
			    const char *path)
{
	char *text = path_join(resolver->arena, policy->cwd, path);
	for (size_t length = strlen(text); length > 1 && text[length - 1] == '/';)
		text[--length] = '\0';
	const char *name = path_last_name(text);
	bool is_dots = strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
	struct resolved file =
		resolve(resolver, "/", is_dots ? text : path_parent(resolver->arena, text));
	if (!is_dots)
		file.path = path_join(resolver->arena, file.path, name);
	return path_as_reached(policy, &file);
}

const char *edge_target(const struct edge *edge, struct arena *arena)
{
	if (edge->kind != EDGE_HOST || !edge->port)
		return arena_strdup(arena, path_shown(arena, edge->target));
	if (strchr(edge->target, ':'))
		return arena_printf(arena, "[%s]:%u", edge->target, edge->port);
	return arena_printf(arena, "%s:%u", edge->target, edge->port);
}

/* Decides `edge` afresh under `policy`. */
static enum verdict decide_again(const struct policy *policy, struct edge *edge)
{
	if (edge->kind == EDGE_PATH) {
		edge->path = sandbox_decide_path(&policy->paths, edge->path_op, edge->target);
		return edge->path.verdict;
	}
	edge->network = edge->kind == EDGE_HOST
				? network_decide_host(&policy->network, edge->target, edge->port)
				: network_decide_socket(&policy->network, edge->target);
	return edge->network.verdict;
}

bool edge_is_allowed(const struct policy *policy, const struct edge *edge)
{
	struct edge again = *edge;
	return decide_again(policy, &again) == VERDICT_ALLOW;
}

static bool is_on_known_volume(const struct policy *policy, const char *path)
{
	FOR_EACH(rule, &policy->paths.rules)
		if (!windows_path_is_remote_from(path, rule->path))
			return true;
	return !policy->sandboxed || !windows_path_is_remote_from(path, policy->cwd);
}

int path_read_given(const struct policy *policy, struct arena *arena, const char **path,
		    struct error *err)
{
	if (!ON_WINDOWS)
		return 0;
	int r = windows_path_parse(arena, policy->cwd, *path, path, err);
	/* To look at a file on a server would be to connect to it. */
	if (r == 0 && !is_on_known_volume(policy, *path))
		return error_fail(
			err,
			"cannot use the path \"%.400s\": the policy names nothing in that share",
			*path);
	return r;
}

struct edge edge_at_path(const struct policy *policy, enum path_op op, const char *path,
			 struct arena *arena)
{
	struct resolver resolver = { .arena = arena };
	struct error unusable;
	if (path_read_given(policy, arena, &path, &unusable) < 0)
		path = PATH_UNUSABLE;
	struct resolved file = resolve(&resolver, base_of(policy, path), path);
	file.path = op == PATH_REPLACE ? name_as_reached(policy, &resolver, path)
				       : path_as_reached(policy, &file);
	const char *write = file.presence == PRESENT ? "write" : "create";
	if (op == PATH_REPLACE)
		write = "remove";
	return (struct edge){
		.kind = EDGE_PATH,
		.op = op == PATH_READ ? "read" : write,
		.target = file.path,
		.path_op = op,
		.path = sandbox_decide_path(&policy->paths, op, file.path),
	};
}

struct ruling ruling_on_edge(const struct policy *policy, const struct edge *edge,
			     struct arena *arena)
{
	/* No grant given in here opens what the outer sandbox closes. */
	struct edge outer = *edge;
	if (policy->outer && decide_again(policy->outer, &outer) != VERDICT_ALLOW) {
		struct ruling bar = ruling_on_edge(policy->outer, &outer, arena);
		bar.rule = arena_printf(arena, "in the outer sandbox, %s", bar.rule);
		bar.verdict = VERDICT_DENY;
		bar.grant = NULL;
		bar.by_profile = false;
		return bar;
	}
	struct ruling ruling = { .op = arena_strdup(arena, edge->op),
				 .target = edge_target(edge, arena) };
	if (edge->kind == EDGE_PATH)
		rule_on_path(policy, edge, &ruling, arena);
	else
		rule_on_connection(edge, &ruling, arena);
	if (ruling.verdict == VERDICT_ASK && !ruling.grant)
		ruling.verdict = VERDICT_DENY;
	return ruling;
}

/* Only the broker can vet what git's own files hold, so others get just the grant's plain data. */
static bool is_vetted_by_git(const struct path_policy *paths, const char *path)
{
	struct git_entry entry = paths_git_entry(paths, path);
	return entry.root && entry.role != GIT_FREE;
}

static const struct path_rule vetted = { .kind = RULE_GIT,
					 .key = "lets only git itself change it" };

struct path_decision decide_unwatched(const struct policy *policy, enum path_op op,
				      const char *path)
{
	struct path_decision decision = sandbox_decide_path(&policy->paths, op, path);
	if (decision.verdict != VERDICT_ALLOW)
		return decision;
	/* A command has a /proc and a /dev/shm of its own. We would reach the host's. */
	if (decision.rule->kind == RULE_SYSTEM)
		return (struct path_decision){ VERDICT_DENY, decision.rule };
	if (op != PATH_READ && decision.rule->kind == RULE_GIT &&
	    is_vetted_by_git(&policy->paths, path))
		return (struct path_decision){ VERDICT_ASK, &vetted };
	return decision;
}

void ruling_without_git_grant(const struct policy *policy, const struct edge *edge,
			      struct ruling *ruling, struct arena *arena)
{
	if (edge->kind != EDGE_PATH || !ruling->grant || edge->path_op == PATH_READ ||
	    !is_vetted_by_git(&policy->paths, edge->target))
		return;
	bool needs_folder = edge->path_op == PATH_REPLACE;
	ruling->grant = suggest(
		GRANT_WRITE, needs_folder ? path_parent(arena, edge->target) : edge->target, arena);
}

const char *ruling_why(const struct ruling *ruling, struct arena *arena)
{
	return ruling->by_profile
		       ? arena_printf(arena, "the profile allows less here: %s", ruling->rule)
		       : ruling->rule;
}

json_t *ruling_to_json(const struct ruling *ruling)
{
	return json_pack("{ss so so so}", "op", ruling->op, "target",
			 json_from_text(ruling->target), "rule", json_from_text(ruling->rule),
			 "grant", json_from_text(ruling->grant));
}
