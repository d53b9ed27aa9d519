/* What the command line adds to the network settings. */
#include <time.h>

#include "config/settings.h"
#include "policy/hosts.h"

/* A CA serves the commands that start within one such period. */
enum { AUTHORITY_PERIOD_SECONDS = 30 * 24 * 3600 };

static int barred(struct loader *loader, const struct grant *grant, struct origin bar)
{
	return origin_fail(loader->err, grant->origin, "%s is barred by %s",
			   grant_spell(grant, loader->arena), origin_name(loader->arena, bar));
}

/* It turns the network on, and lifts no list. */
static int grant_network(struct loader *loader, const struct grant *grant, const struct value *list)
{
	if (list)
		return origin_fail(loader->err, grant->origin,
				   "\"network\" cannot lift the limit on hosts set at %s",
				   origin_name(loader->arena, list->origin));
	loader->policy->network.reach = NETWORK_DIRECT;
	loader->policy->network.origin = grant->origin;
	return 0;
}

static int grant_socket(struct loader *loader, const struct grant *grant)
{
	struct network_policy *network = &loader->policy->network;
	struct network_decision decision = network_decide_socket(network, grant->target);
	if (decision.verdict == VERDICT_DENY)
		return barred(loader, grant,
			      decision.origin.source ? decision.origin
						     : network->all_sockets.origin);
	network_add_socket(network, loader->arena,
			   (struct network_rule){ grant->target, true, grant->origin, NULL });
	return 0;
}

static int grant_host(struct loader *loader, const struct grant *grant)
{
	struct network_policy *network = &loader->policy->network;
	const char *host = grant->kind == GRANT_PORT ? "127.0.0.1" : grant->target;
	struct network_decision decision = network_decide_outside(network, host, grant->port);
	if (decision.verdict != VERDICT_DENY && grant->kind == GRANT_PORT) {
		struct network_decision named = network_decide_outside(network, "localhost", 0);
		decision = named.denied_by_name ? named : decision;
	}
	if (decision.verdict == VERDICT_DENY)
		return barred(loader, grant, decision.origin);
	/* What the administrator allows already keeps its limits. */
	if (decision.verdict == VERDICT_ASK || !network->managed.on)
		LIST_PUSH(loader->arena, &network->grants, *grant);
	return 0;
}

/* The allows of a network that is off stay off. */
static void list_only_granted_hosts(struct network_policy *network, struct arena *arena)
{
	FOR_EACH(grant, &network->grants) {
		if (grant->kind != GRANT_HOST || network->reach != NETWORK_OFF)
			continue;
		network->reach = NETWORK_LISTED;
		network->origin = grant->origin;
		size_t kept = 0;
		FOR_EACH(rule, &network->domains) {
			if (rule->allow)
				LIST_PUSH(arena, &network->dormant, *rule);
			else
				network->domains.items[kept++] = *rule;
		}
		network->domains.count = kept;
	}
}

static int publish(struct loader *loader, const char *text)
{
	struct network_policy *network = &loader->policy->network;
	uint16_t port;
	int r = port_parse(text, &port, loader->err);
	if (r < 0)
		return error_prefix(loader->err, r, "--publish");
	FOR_EACH(grant, &network->grants)
		if (grant->kind == GRANT_PORT && grant->port == port)
			return error_fail(loader->err,
					  "--publish %u: port:%u names a service of the host on "
					  "the same port; keep one",
					  port, port);
	if (!network_publishes(network, port))
		LIST_PUSH(loader->arena, &network->published, port);
	return 0;
}

/* The certificate is the one thing in our state that a command can read. */
static int place_authority(struct loader *loader)
{
	struct policy *policy = loader->policy;
	struct network_policy *network = &policy->network;
	if (!loader->places.state)
		return origin_fail(loader->err, network->limited.origin,
				   "limited mode needs a folder for its key; set HOME or "
				   "XDG_STATE_HOME");
	const char *stem = arena_printf(loader->arena, "%s/ca-v1/%ld",
					loader_resolve(loader, loader->places.state).path,
					(long)(time(NULL) / AUTHORITY_PERIOD_SECONDS));
	network->authority = arena_printf(loader->arena, "%s.key", stem);
	network->certificate = arena_printf(loader->arena, "%s.crt", stem);
	paths_set(&policy->paths, loader->arena,
		  (struct path_rule){ .path = network->certificate,
				      .access = ACCESS_READ,
				      .kind = RULE_OWN,
				      .key = network->certificate });
	return 0;
}

static int apply_grant(struct loader *loader, const struct grant *grant, const struct value *list)
{
	if (grant->kind == GRANT_NETWORK)
		return grant_network(loader, grant, list);
	if (grant->kind == GRANT_HOST || grant->kind == GRANT_PORT)
		return grant_host(loader, grant);
	return grant->kind == GRANT_SOCKET ? grant_socket(loader, grant) : 0;
}

int network_apply_flags(struct loader *loader, const struct value *list)
{
	struct network_policy *network = &loader->policy->network;
	const grant_list *grants = &loader->policy->grants;
	const string_list *ports = &loader->options->published;
	int r = 0;
	for (size_t i = 0; r == 0 && i < grants->count; i++)
		r = apply_grant(loader, &grants->items[i], list);
	for (size_t i = 0; r == 0 && i < ports->count; i++)
		r = publish(loader, ports->items[i]);
	list_only_granted_hosts(network, loader->arena);
	bool decrypts = network->reach == NETWORK_LISTED && network->limited.on;
	return r == 0 && decrypts ? place_authority(loader) : r;
}
