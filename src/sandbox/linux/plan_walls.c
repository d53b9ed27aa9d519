/* Which Landlock rules a policy becomes. */
#include "sandbox/linux/plan_parts.h"

#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "sandbox/linux/kernel.h"

static bool is_carved(const struct plan *plan, const char *path)
{
	return paths_rule_below(&plan->hidden, path, ACCESS_READ) &&
	       paths_access(&plan->paths, path) == ACCESS_READ;
}

/*
 * Landlock gives no writing in a tree that has a hole: a rule on the tree would cover the hole,
 * and the broker resolves each write anyway. With no broker, mounts keep the holes.
 */
static bool walls_write_tree(const struct plan *plan, const struct path_rule *rule)
{
	if (!rule || rule->access != ACCESS_WRITE)
		return false;
	return !plan_has(plan, DUTY_BROKER) ||
	       (!rule->in_tree_with_holes &&
		!paths_hole_below(&plan->paths, rule->path, ACCESS_WRITE));
}

bool plan_walls_write(const struct plan *plan, const char *path)
{
	const struct path_rule *rule = paths_rule_for(&plan->paths, path);
	enum mount_kind kind;
	if (!walls_write_tree(plan, rule) || (plan_is_private(rule, &kind) && !plan->namespaces))
		return false;
	if (rule->kind == RULE_SYSTEM)
		return true;
	/* A tree that was absent at the start has no Landlock rule. */
	FOR_EACH(wall, &plan->walls)
		if (wall->path == rule->path)
			return wall->rights & RIGHT_WRITE;
	return false;
}

static void add_wall(struct plan *plan, const char *path, unsigned rights, bool inside)
{
	if (rights)
		LIST_PUSH(&plan->arena, &plan->walls, ((struct wall_rule){ path, rights, inside }));
}

/* Whether a file made at absent `path` would inherit the right to be read. */
static bool inherits_reading(struct plan *plan, const char *path)
{
	struct stat st;
	do
		path = path_parent(&plan->arena, path);
	while (lstat(path, &st) < 0 && path[1]);
	return paths_access(&plan->paths, path) != ACCESS_DENY && !is_carved(plan, path);
}

static void plan_wall(struct plan *plan, const struct path_rule *rule)
{
	enum mount_kind kind;
	bool private = plan_is_private(rule, &kind);
	if (private && !plan->namespaces && kind != MOUNT_PROC)
		return;

	struct stat st;
	if (rule->access == ACCESS_WRITE && rule->kind != RULE_SYSTEM &&
	    lstat(rule->path, &st) < 0) {
		if (plan_has(plan, DUTY_BROKER) && !inherits_reading(plan, rule->path))
			plan->duties |= DUTY_READS;
		return;
	}

	unsigned rights = walls_write_tree(plan, rule) ? RIGHT_WRITE : 0;
	if (is_carved(plan, rule->path))
		rights |= (RIGHT_READ | RIGHT_LIST) & ~plan->carved_rights;
	else if (private || !plan_has_writable_parent(&plan->paths, rule->path))
		rights |= RIGHT_READ | RIGHT_LIST;
	/* Debuggers write to /proc/PID/mem. Root could write to much else there. */
	if (private && kind == MOUNT_PROC && !plan_has(plan, DUTY_BROKER) && geteuid() != 0)
		rights |= RIGHT_WRITE;
	add_wall(plan, rule->path, rights, private && plan->namespaces);
}

/* Rules come sorted, so a folder that holds several hidden paths is met in one run. */
static void plan_carving(struct plan *plan, const char *hidden, const char *previous)
{
	for (const char *dir = hidden; dir[1];) {
		dir = path_parent(&plan->arena, dir);
		if (previous && path_is_below(previous, dir))
			return;
		if (is_carved(plan, dir))
			LIST_PUSH(&plan->arena, &plan->carved, dir);
	}
}

static void plan_sockets(struct plan *plan)
{
	const struct network_policy *network = &plan->policy->network;
	if (network->all_sockets.on)
		add_wall(plan, "/", RIGHT_CONNECT, false);
	FOR_EACH(socket, &network->allowed_sockets)
		add_wall(plan, socket->name, RIGHT_CONNECT, false);
}

void plan_walls(struct plan *plan)
{
	/* With no mask over a hidden folder, the right to list its parent would reach into it. */
	plan->carved_rights = plan->namespaces ? RIGHT_READ : RIGHT_READ | RIGHT_LIST;

	FOR_EACH(rule, &plan->paths.rules)
		if (rule->access == ACCESS_DENY)
			LIST_PUSH(&plan->arena, &plan->hidden.rules, *rule);

	const char *previous = NULL;
	FOR_EACH(rule, &plan->paths.rules) {
		if (rule->access != ACCESS_DENY) {
			plan_wall(plan, rule);
			continue;
		}
		plan_carving(plan, rule->path, previous);
		previous = rule->path;
	}
	if (!plan_has(plan, DUTY_BROKER))
		plan_sockets(plan);
	/* ttyname() searches /dev. */
	if (plan->namespaces)
		add_wall(plan, "/dev", RIGHT_LIST, false);
}
