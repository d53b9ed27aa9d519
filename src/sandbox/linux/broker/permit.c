#include "sandbox/linux/broker/permit.h"

#include <string.h>

#include "base/linux/inode.h"
#include "base/path.h"
#include "sandbox/linux/broker/git.h"
#include "sandbox/linux/broker/git_guard.h"
#include "sandbox/linux/broker/owned.h"
#include "sandbox/linux/kernel.h"

static const struct path_policy *paths_of(const struct call *call)
{
	return &call->policy->paths;
}

/* A standard stream may be the host's terminal or memory, under a path that reads like ours. */
static bool is_beside_our_mount(const struct call *call, const struct place *place,
				const char *mount)
{
	struct stat ours;
	return place->parent < 0 && (fstatat(call->broker->root, mount + 1, &ours, 0) < 0 ||
				     ours.st_dev != place->st.st_dev);
}

/* The system rules open the command's own terminals and memory, and never a device's settings. */
static bool is_hosts(const struct call *call, const struct place *place, enum path_op op,
		     const struct path_rule *rule)
{
	if (rule->kind != RULE_SYSTEM || rule->access != ACCESS_WRITE ||
	    !path_is_below(place->path, rule->path))
		return false;
	if (call_plan(call)->namespaces)
		return is_beside_our_mount(call, place, rule->path);
	if (path_is_below(place->path, "/dev/shm"))
		return !path_is_within(place->path, call->broker->shared_memory);
	if (!path_is_below(place->path, "/dev/pts") || strcmp(place->name, "ptmx") == 0)
		return false;
	return op == PATH_REPLACE || !place->exists || !owned_has_file(&place->st);
}

static struct path_decision decide(const struct call *call, const struct place *place,
				   enum path_op op)
{
	if (place->anonymous)
		return (struct path_decision){ VERDICT_ALLOW, NULL };
	struct path_decision decision = paths_decide(paths_of(call), op, place->path);
	if (decision.verdict == VERDICT_ALLOW && is_hosts(call, place, op, decision.rule))
		decision = (struct path_decision){ VERDICT_DENY,
						   paths_rule_for(paths_of(call), "/dev") };
	return op == PATH_READ ? decision : git_narrow(call, place, decision);
}

bool permit_allows(const struct call *call, const struct place *place, enum path_op op)
{
	return decide(call, place, op).verdict == VERDICT_ALLOW;
}

/* A refusal that the command would meet outside as well is not ours to explain. */
static bool host_refuses_too(const struct place *place, enum path_op op, const char *verb)
{
	if (strcmp(verb, "metadata") == 0)
		return place->st.st_uid != geteuid();
	AUTO_ARENA struct arena arena = { 0 };
	bool of_parent = op == PATH_REPLACE || (op == PATH_WRITE && !place->exists);
	const char *path = of_parent ? path_parent(&arena, place->path) : place->path;
	int r = or_errno(faccessat(AT_FDCWD, path, op == PATH_READ ? R_OK : W_OK, AT_EACCESS));
	return is_unreachable(r) || r == -EROFS;
}

static int settle(const struct call *call, const struct place *place, enum path_op op,
		  const char *verb, struct path_decision decision)
{
	if (decision.verdict == VERDICT_ALLOW)
		return 0;
	const struct edge edge = { .kind = EDGE_PATH,
				   .op = verb,
				   .target = place->path,
				   .path_op = op,
				   .path = decision };
	bool busy = git_missed_turn(decision);
	bool held = !busy && !host_refuses_too(place, op, verb) && call_refuse(call, &edge);
	if (!held && op != PATH_READ)
		git_note_refusal(call, place);
	return busy ? -EBUSY : -EACCES;
}

int permit(const struct call *call, const struct place *place, enum path_op op, const char *verb)
{
	return settle(call, place, op, verb, decide(call, place, op));
}

static struct path_decision decide_link(const struct call *call, const struct place *place)
{
	return git_narrow_link(call, place, paths_decide_link(paths_of(call), place->path));
}

bool permit_allows_link(const struct call *call, const struct place *place)
{
	return decide_link(call, place).verdict == VERDICT_ALLOW;
}

int permit_link(const struct call *call, const struct place *place, const char *verb)
{
	return settle(call, place, PATH_REPLACE, verb, decide_link(call, place));
}

int permit_unresolved(const struct call *call, const struct place *place, enum path_op op,
		      const char *verb, int result)
{
	if (result == -EACCES && place->path[0] == '/' && !permit_allows(call, place, PATH_READ))
		(void)permit(call, place, op, verb);
	return result;
}

bool permit_through_host(const struct call *call, struct place *place)
{
	const struct path_rule *rule = paths_rule_for(paths_of(call), place->path);
	if (!call_plan(call)->namespaces || place->anonymous || !rule || rule->kind == RULE_SYSTEM)
		return false;

	AUTO_ARENA struct arena arena = { 0 };
	bool named = place->parent >= 0;
	int *ours = named ? &place->parent : &place->file;
	const char *path = named ? path_parent(&arena, place->path) : place->path;
	AUTO_CLOSE int hosts = open_direct(AT_FDCWD, path, O_PATH, 0);
	struct stat here;
	struct stat there;
	if (hosts < 0 || fstat(*ours, &here) < 0 || fstat(hosts, &there) < 0 ||
	    !inode_is_same(&here, &there))
		return false;
	place_close(place);
	*ours = fd_take(&hosts);
	return true;
}
