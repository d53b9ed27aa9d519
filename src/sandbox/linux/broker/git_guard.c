#include "sandbox/linux/broker/git_guard.h"

#include <string.h>

#include "base/path.h"
#include "sandbox/linux/broker/fdpath.h"
#include "sandbox/linux/broker/git_locks.h"
#include "sandbox/linux/broker/git_trees.h"
#include "sandbox/linux/broker/turns.h"

static const struct path_rule guarded = { .access = ACCESS_READ,
					  .kind = RULE_PROTECTED,
					  .key = "the .git of a submodule or worktree" };
static const struct path_rule vetted = { .kind = RULE_GIT,
					 .key = "allows this only in the way that git does it" };
static const struct path_rule foreign_lock = {
	.kind = RULE_GIT,
	.key = "does not cover a lock that another command made; if no git is running, remove it",
};

struct git_entry git_granted_entry(const struct call *call, const struct place *place)
{
	const struct path_policy *paths = &call->policy->paths;
	if (!paths->git.granted || place->anonymous)
		return (struct git_entry){ 0 };
	return paths_git_entry(paths, place->path);
}

/* Whether `path` is the .git of a tree that git enters, or lies in it. */
static bool is_guarded(const struct path_policy *paths, const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	git_tree_list trees;
	if (!git_trees_find(&arena, paths, path, &trees))
		return true;
	FOR_EACH(tree, &trees)
		if (git_is_within(paths, path, path_join(&arena, tree->path, ".git")))
			return true;
	return false;
}

static bool may_be_guarded(const struct path_policy *paths, const char *path,
			   struct path_decision decision)
{
	return decision.verdict == VERDICT_ALLOW && decision.rule->kind != RULE_GIT &&
	       paths->git.folders.count && path_rule_guards_git(decision.rule, path);
}

/* Until our turn came, another command could move the folder and then name it in an index. */
static bool has_moved(const struct call *call, const struct place *place)
{
	char folder[PLACE_PATH_MAX];
	if (place->parent < 0 || !call->policy->paths.git.folders.count)
		return false;
	if (fdpath_read_folder(call->broker, place->parent, folder, sizeof(folder)) < 0)
		return true;
	const char *rest = path_after(place->path, folder);
	return !rest || strcmp(rest, place->name) != 0;
}

struct path_decision sandbox_decide_path(const struct path_policy *paths, enum path_op op,
					 const char *path)
{
	struct path_decision decision = paths_decide(paths, op, path);
	if (op == PATH_READ || !may_be_guarded(paths, path, decision))
		return decision;
	git_trees_visit(true);
	if (is_guarded(paths, path))
		decision = (struct path_decision){ VERDICT_ASK, &guarded };
	git_trees_visit(false);
	return decision;
}

struct path_decision git_narrow(const struct call *call, const struct place *place,
				struct path_decision decision)
{
	const struct path_policy *paths = &call->policy->paths;
	if (may_be_guarded(paths, place->path, decision) &&
	    (is_guarded(paths, place->path) || has_moved(call, place)))
		return (struct path_decision){ VERDICT_ASK, &guarded };
	if (decision.verdict != VERDICT_ALLOW || decision.rule->kind != RULE_GIT)
		return decision;

	enum git_role role = git_granted_entry(call, place).role;
	if (role == GIT_FREE || (role == GIT_LOCK && git_lock_is_own(place)))
		return decision;
	return (struct path_decision){ VERDICT_ASK, role == GIT_LOCK && place->exists
							    ? &foreign_lock
							    : &vetted };
}

bool git_enters_below(const struct call *call, const struct place *place)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct path_policy *paths = &call->policy->paths;
	git_tree_list trees;
	if (!git_trees_find(&arena, paths, place->path, &trees) || has_moved(call, place))
		return true;
	FOR_EACH(tree, &trees)
		if (git_is_within(paths, tree->path, place->path))
			return true;
	return false;
}

struct path_decision git_narrow_link(const struct call *call, const struct place *place,
				     struct path_decision decision)
{
	decision = git_narrow(call, place, decision);
	if (decision.verdict != VERDICT_ALLOW)
		return decision;
	if (decision.rule->kind == RULE_GIT)
		return (struct path_decision){ VERDICT_ASK, &vetted };
	return git_enters_below(call, place) ? (struct path_decision){ VERDICT_DENY, &guarded }
					     : decision;
}

bool git_missed_turn(struct path_decision decision)
{
	return decision.rule == &guarded && turn_held(TURN_ON_GIT) == TURN_NONE;
}

bool git_is_pointer(const struct call *call, const struct place *place)
{
	const struct path_policy *paths = &call->policy->paths;
	if (!paths->git.granted || strcmp(path_last_name(place->path), ".git") != 0 ||
	    (place->exists && !S_ISREG(place->st.st_mode)))
		return false;
	struct path_decision decision = paths_decide(paths, PATH_WRITE, place->path);
	const struct path_rule *rule = decision.rule;
	if (decision.verdict == VERDICT_ALLOW)
		return path_rule_guards_git(rule, place->path) && is_guarded(paths, place->path);

	AUTO_ARENA struct arena arena = { 0 };
	return rule && rule->kind == RULE_PROTECTED && strcmp(rule->key, GIT_SUBMODULE_RULE) == 0 &&
	       paths_access(paths, path_parent(&arena, place->path)) == ACCESS_WRITE &&
	       is_guarded(paths, place->path);
}
