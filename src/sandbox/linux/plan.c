#include "sandbox/linux/plan_parts.h"

#include <string.h>

#include "base/path.h"
#include "sandbox/linux/holds/widen.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/scan.h"

/* The folders that hold the host's terminals, memory and processes. The command gets its own. */
static const struct {
	const char *path;
	enum mount_kind kind;
} private_mounts[] = {
	{ "/dev/pts", MOUNT_TERMINALS },
	{ "/dev/shm", MOUNT_SHARED_MEMORY },
	{ "/proc", MOUNT_PROC },
};

bool plan_is_private(const struct path_rule *rule, enum mount_kind *ret)
{
	for (size_t i = 0; i < COUNT_OF(private_mounts); i++) {
		*ret = private_mounts[i].kind;
		if (strcmp(rule->path, private_mounts[i].path) == 0)
			return true;
	}
	return false;
}

bool plan_has_writable_parent(const struct path_policy *paths, const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	for (const struct path_rule *rule; path[1]; path = rule->path) {
		rule = paths_rule_for(paths, path_parent(&arena, path));
		if (!rule || rule->access == ACCESS_WRITE)
			return rule != NULL;
	}
	return false;
}

/* Landlock cannot take a path out of a tree in which new files must be readable. */
static const struct path_rule *hidden_in_writable(const struct path_policy *paths)
{
	FOR_EACH(rule, &paths->rules) {
		const struct path_rule *hidden = NULL;
		if (rule->access == ACCESS_WRITE)
			hidden = paths_rule_below(paths, rule->path, ACCESS_READ);
		if (hidden)
			return hidden;
	}
	return NULL;
}

/* Carving goes by exact names, and the user may have spelt a hidden path in another case. */
static bool hidden_by_any_spelling(const struct path_policy *paths)
{
	FOR_EACH(rule, &paths->rules)
		if (paths->folded && (rule->kind == RULE_PROFILE || rule->kind == RULE_REQUIRED) &&
		    paths_rule_hides(paths, rule))
			return true;
	return false;
}

static unsigned choose_duties(const struct plan *plan, bool broker)
{
	const struct host *host = &plan->host;
	bool direct = plan->policy->network.reach == NETWORK_DIRECT;
	bool unix_walled = host->landlock_abi >= LANDLOCK_ABI_UNIX;

	unsigned duties = direct || !plan->namespaces ? DUTY_SHARED_NETWORK : 0;
	if (!broker)
		return duties | (unix_walled ? 0 : DUTY_UNIX_PAIRS);

	duties |= DUTY_BROKER;
	if (plan->broker_is_wall || plan->policy->watch == WATCH_ALL || host->uncarvable_file)
		duties |= DUTY_READS;
	if (plan->broker_is_wall || !plan->namespaces)
		duties |= DUTY_FILE_TIMES;
	if (!plan->namespaces)
		duties |= DUTY_SHARED_HOST | (direct ? 0 : DUTY_LOOPBACK);
	if (!plan->namespaces && host->landlock_abi < LANDLOCK_ABI_SCOPES)
		duties |= DUTY_SIGNALS;
	if ((duties & DUTY_LOOPBACK) || !unix_walled || !host->copies_descriptors)
		duties |= DUTY_SOCKETS;
	if (direct ? !plan->policy->network.link_local.on
		   : (duties & DUTY_LOOPBACK) && host->landlock_abi >= LANDLOCK_ABI_UDP)
		duties |= DUTY_DATAGRAMS;
	if (!host->restarts_trapped_calls)
		duties |= DUTY_RESTART;
	return duties;
}

/* What in the policy or on the host calls for the broker, with the remedy; or NULL. */
static const char *broker_need(const struct policy *policy, const struct host *host)
{
	const struct network_policy *network = &policy->network;
	const struct path_rule *root = paths_rule_at(&policy->paths, "/");
	if (host->no_namespaces)
		return "this host has no user namespaces either; see `ultari doctor`";
	if (!host->landlock_abi)
		return "this host has no Landlock either; see `ultari doctor`";
	if (policy->paths.git.granted)
		return "nothing can vet what the git grant saves; run git outside, or open all of "
		       "it with --grant write:.git";
	if (policy->paths.folded)
		return "on a file system that ignores case, a mount covers one spelling of a name "
		       "only; keep the project on a Linux file system";
	if (root && root->access == ACCESS_WRITE)
		return "a writable \":root\" would open the devices; name the folders to write "
		       "instead";
	if (network->reach == NETWORK_DIRECT && !network->link_local.on)
		return "with the network on, link-local addresses cannot be closed; list the "
		       "domains that you need, or accept that with "
		       "`[ultari] link_local = \"allow\"`";
	FOR_EACH(grant, &network->grants)
		if (grant->kind == GRANT_PORT && network->reach != NETWORK_DIRECT)
			return "nothing can lead a port: grant to the host; leave it out";
	bool opens_sockets = network->all_sockets.on || network->allowed_sockets.count;
	if (opens_sockets && host->landlock_abi < LANDLOCK_ABI_UNIX)
		return "opening the host's Unix sockets takes Landlock ABI 9; leave them out";
	if (network->all_sockets.on && network->denied_sockets.count)
		return "single Unix sockets cannot be denied; list the allowed ones instead";
	return NULL;
}

/* Returns whether to use the broker, or a negative errno if the policy cannot be enforced. */
static int choose_broker(const struct policy *policy, const struct host *host, struct error *err)
{
	if (host->no_namespaces && !host->landlock_abi)
		return error_fail(err,
				  "cannot confine the command: this host has neither Landlock nor "
				  "user namespaces (%s); either one will do, see `ultari doctor`",
				  host->no_namespaces);
	if (policy->watch != WATCH_NONE && !host->no_broker)
		return true;

	if (policy->paths.globs.count && !policy->globs_at_start) {
		AUTO_BUFFER struct buffer glob = { 0 };
		path_rule_describe(&policy->paths.globs.items[0], &glob);
		return error_fail(
			err,
			"the deny glob %s needs the broker, but %s; to hide only the files "
			"that match when a command starts, set `[ultari] globs = \"at-start\"`",
			buffer_text(&glob), host->no_broker ? host->no_broker : "--watch is none");
	}
	/* Not watching is no reason to refuse: the broker then works, and reports nothing. */
	const char *need = broker_need(policy, host);
	if (need && host->no_broker)
		return error_fail(err, "cannot enforce this policy without the broker (%s): %s",
				  host->no_broker, need);
	return need != NULL;
}

/* Turns what only the broker could judge into plain rules, which mounts can keep. */
static int flatten_paths(struct plan *plan, struct error *err)
{
	const struct path_policy *given = &plan->policy->paths;
	plan->paths = (struct path_policy){ 0 };
	FOR_EACH(rule, &given->rules)
		LIST_PUSH(&plan->arena, &plan->paths.rules, *rule);
	FOR_EACH(link, &given->pinned_links) {
		struct path_rule fixed = { .path = link->path, .access = ACCESS_READ };
		if (paths_access(given, link->path) == ACCESS_WRITE)
			paths_set(&plan->paths, &plan->arena, fixed);
	}
	return scan_globs(&given->globs, &plan->arena, &plan->paths, err);
}

int plan_make(const struct policy *policy, const struct host *host, struct plan *ret,
	      struct error *err)
{
	*ret = (struct plan){ .policy = policy, .paths = policy->paths, .host = *host };
	ret->confined = policy->sandboxed;
	if (!ret->confined)
		return 0;

	int broker = choose_broker(policy, host, err);
	int r = broker == 0 ? flatten_paths(ret, err) : broker;
	if (r < 0)
		return r;

	ret->namespaces = !host->no_namespaces;
	ret->broker_is_wall = broker && (!host->landlock_abi || policy->paths.globs.count ||
					 hidden_in_writable(&policy->paths) ||
					 hidden_by_any_spelling(&policy->paths));
	ret->duties = choose_duties(ret, broker);
	if (host->landlock_abi)
		plan_walls(ret);
	if (ret->namespaces)
		plan_mounts(ret);
	return 0;
}

void plan_hold_calls(struct plan *plan)
{
	plan->holds_calls = plan_has(plan, DUTY_BROKER) && plan->policy->watch != WATCH_NONE;
}

/* Only what passes the broker can be marked: see network/marks.h. */
const char *plan_loopback_obstacle(const struct plan *plan)
{
	const struct network_policy *network = &plan->policy->network;
	if (!plan_has(plan, DUTY_BROKER) && network->reach == NETWORK_LISTED)
		return "with a list of hosts and no broker, a session shares no loopback";
	if (plan->namespaces && network->reach != NETWORK_DIRECT && network->socks_udp.on &&
	    !network->no_socks.on)
		return "with enable_socks5_udp, a session shares no loopback";
	return NULL;
}

void plan_share_loopback(struct plan *plan, const char *meeting_place)
{
	if (!plan->confined || plan->policy->network.reach == NETWORK_DIRECT ||
	    plan_loopback_obstacle(plan))
		return;
	plan->meeting_place = meeting_place;
	if (plan->namespaces)
		plan->duties |= DUTY_SESSION | (plan->host.landlock_abi ? 0 : DUTY_PIDFDS);
}

bool plan_reaches_hosts(const struct plan *plan)
{
	const struct network_policy *network = &plan->policy->network;
	if (network->reach != NETWORK_OFF)
		return network->reach == NETWORK_LISTED;
	bool wanted = plan->holds_calls;
	FOR_EACH(grant, &network->grants)
		wanted |= grant->kind == GRANT_HOST;
	return wanted && widen_takes_hosts(network);
}

void plan_free(struct plan *plan)
{
	arena_free(&plan->arena);
}
