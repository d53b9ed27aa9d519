#include "policy/network.h"

#include <string.h>

#include "base/glob.h"
#include "policy/hosts.h"

enum { DNS_PORT = 53 };

static struct network_decision decided(enum verdict verdict, const char *rule, struct origin origin)
{
	return (struct network_decision){ .verdict = verdict, .rule = rule, .origin = origin };
}

static const struct network_rule *find_domain(const network_rule_list *rules, const char *host,
					      bool allow, bool exact)
{
	FOR_EACH(rule, rules)
		if (rule->allow == allow && (exact ? strcmp(rule->pattern, host) == 0
						   : host_pattern_matches(rule->pattern, host)))
			return rule;
	return NULL;
}

static const struct grant *find_grant(const struct network_policy *network, const char *host,
				      enum host_class class, uint16_t port)
{
	FOR_EACH(grant, &network->grants) {
		bool named = grant->kind == GRANT_PORT ? class == HOST_LOOPBACK
						       : strcmp(grant->target, host) == 0;
		if (named && (!grant->port || !port || grant->port == port))
			return grant;
	}
	return NULL;
}

static bool is_global(enum host_class class)
{
	return class == HOST_NAME || class == HOST_PUBLIC;
}

/* No wildcard reaches a private address, unless allow_local_binding drops that check. */
static bool needs_naming(const struct network_policy *network, enum host_class class)
{
	if (class == HOST_LINK_LOCAL && !network->link_local.on)
		return true;
	return !is_global(class) && !network->allow_local_binding.on;
}

static struct network_decision not_allowed(const struct network_policy *network, const char *host,
					   uint16_t port, const char *rule, struct origin origin)
{
	enum host_class class = host_classify(host);
	bool exact = needs_naming(network, class);
	if (network->managed.on && !find_domain(&network->domains, host, true, exact) &&
	    !find_domain(&network->dormant, host, true, exact))
		return decided(VERDICT_DENY, "only the administrator's hosts are allowed",
			       network->managed.origin);

	struct network_decision decision = decided(VERDICT_ASK, rule, origin);
	decision.grant = (struct grant){ GRANT_HOST, host, .port = class == HOST_NAME ? 0 : port };
	if (class == HOST_LOOPBACK && port)
		decision.grant = (struct grant){ .kind = GRANT_PORT, .port = port };
	return decision;
}

struct network_decision network_close_loopback(const struct network_policy *network,
					       const char *host, uint16_t port)
{
	return not_allowed(network, host, port, "the host's own services are closed",
			   (struct origin){ 0 });
}

static struct network_decision closed(const struct network_policy *network, const char *host,
				      enum host_class class, uint16_t port)
{
	const struct origin built_in = { 0 };
	if (class == HOST_LOOPBACK)
		return network_close_loopback(network, host, port);
	if (class == HOST_LINK_LOCAL && !network->link_local.on)
		return not_allowed(network, host, port, "link-local addresses are closed",
				   built_in);
	const char *rule = needs_naming(network, class) ? "a private address must be listed itself"
							: "the host is not on the list";
	return not_allowed(network, host, port,
			   network->reach == NETWORK_OFF ? "the network is off" : rule,
			   network->origin);
}

/* `name` is what resolved to `host`, or NULL. Only the innermost layer can be given a grant. */
static struct network_decision decide_in_layers(const struct network_policy *network,
						const char *name, const char *host, uint16_t port)
{
	struct network_decision kept = { 0 };
	int narrowest = -1;
	for (size_t i = 0; i < network->layers.count; i++) {
		const struct network_policy *layer = network->layers.items[i];
		struct network_decision next =
			name ? network_decide_resolved(layer, name, host, port)
			     : network_decide_outside(layer, host, port);
		if (next.verdict != VERDICT_ALLOW) {
			next.verdict = i + 1 < network->layers.count ? VERDICT_DENY : next.verdict;
			return next;
		}
		/* The narrowest way out stands: a list, then a port: grant, then a direct one. */
		int rank = layer->reach == NETWORK_DIRECT ? 0 : 2 - network_grants_port(next);
		if (rank >= narrowest) {
			narrowest = rank;
			kept = next;
		}
	}
	return kept;
}

struct network_decision network_decide_outside(const struct network_policy *network,
					       const char *host, uint16_t port)
{
	if (network->layers.count)
		return decide_in_layers(network, NULL, host, port);
	if (network->unconfined)
		return decided(VERDICT_ALLOW, "full access", network->origin);
	const struct network_rule *rule = find_domain(&network->domains, host, false, false);
	if (rule) {
		struct network_decision denial =
			decided(VERDICT_DENY, "the list of domains denies it", rule->origin);
		denial.denied_by_name = true;
		return denial;
	}

	enum host_class class = host_classify(host);
	const struct grant *grant = find_grant(network, host, class, port);
	if (grant) {
		struct network_decision granted = decided(VERDICT_ALLOW, "a grant", grant->origin);
		granted.grant = *grant;
		return granted;
	}
	/* Clouds serve names from a link-local address. */
	if (network->reach == NETWORK_DIRECT &&
	    (class != HOST_LINK_LOCAL || port == DNS_PORT || network->link_local.on))
		return decided(VERDICT_ALLOW, "the network is on", network->origin);
	rule = find_domain(&network->domains, host, true, needs_naming(network, class));
	if (rule && network->reach == NETWORK_LISTED)
		return decided(VERDICT_ALLOW, "the list of domains allows it", rule->origin);
	return closed(network, host, class, port);
}

bool network_names_host(const struct network_policy *network, const char *host, uint16_t port)
{
	FOR_EACH(layer, &network->layers)
		if ((*layer)->reach != NETWORK_DIRECT && !network_names_host(*layer, host, port))
			return false;
	return find_grant(network, host, host_classify(host), port) ||
	       (network->reach == NETWORK_LISTED &&
		find_domain(&network->domains, host, true, true));
}

struct network_decision network_decide_host(const struct network_policy *network, const char *host,
					    uint16_t port)
{
	struct network_decision decision = network_decide_outside(network, host, port);
	bool leaves =
		network->reach == NETWORK_DIRECT || network->unconfined ||
		(decision.verdict == VERDICT_ALLOW && network_names_host(network, host, port));
	if (leaves || host_classify(host) != HOST_LOOPBACK)
		return decision;
	return decided(VERDICT_ALLOW, "the command's own loopback, not the host's",
		       (struct origin){ 0 });
}

struct network_decision network_decide_resolved(const struct network_policy *network,
						const char *name, const char *address,
						uint16_t port)
{
	if (network->layers.count)
		return decide_in_layers(network, name, address, port);
	struct network_decision decision = network_decide_outside(network, address, port);
	if (decision.verdict == VERDICT_ALLOW || decision.denied_by_name)
		return decision;
	enum host_class class = host_classify(address);
	if (!needs_naming(network, class) ||
	    (class == HOST_LOOPBACK && strcmp(name, "localhost") == 0))
		return decided(VERDICT_ALLOW, "the address of an allowed name", network->origin);
	if (decision.verdict == VERDICT_ASK)
		decision.rule = "the name is allowed, but its address is private";
	return decision;
}

static struct network_rule *find_socket(const network_rule_list *rules, const char *path)
{
	FOR_EACH(rule, rules)
		if (strcmp(rule->name, path) == 0)
			return rule;
	return NULL;
}

void network_add_socket(struct network_policy *network, struct arena *arena,
			struct network_rule rule)
{
	network_rule_list *allowed = &network->allowed_sockets;
	if (find_socket(&network->denied_sockets, rule.name))
		return;
	struct network_rule *open = find_socket(allowed, rule.name);
	if (rule.allow && !open)
		LIST_PUSH(arena, allowed, rule);
	if (rule.allow)
		return;
	if (open)
		*open = allowed->items[--allowed->count];
	LIST_PUSH(arena, &network->denied_sockets, rule);
}

/* Through these the host would look up any name for the command. */
static bool is_resolver(const char *path)
{
	return wildcard_matches("*/nscd/socket", path, strlen(path)) ||
	       wildcard_matches("*/systemd/resolve/*", path, strlen(path));
}

struct network_decision network_decide_socket(const struct network_policy *network,
					      const char *path)
{
	if (network->unconfined)
		return decided(VERDICT_ALLOW, "full access", network->origin);
	const struct network_rule *rule = find_socket(&network->denied_sockets, path);
	if (rule)
		return decided(VERDICT_DENY, "unix_sockets denies it", rule->origin);
	rule = find_socket(&network->allowed_sockets, path);
	if (rule)
		return decided(VERDICT_ALLOW, "the socket is allowed by name", rule->origin);
	if (network->all_sockets.on && (network->reach == NETWORK_DIRECT || !is_resolver(path)))
		return decided(VERDICT_ALLOW, "dangerously_allow_all_unix_sockets",
			       network->all_sockets.origin);
	/* An abstract socket has no path for a grant to name. */
	bool grant_helps = path[0] == '/' && !network->socket_grants_barred;
	return decided(grant_helps ? VERDICT_ASK : VERDICT_DENY,
		       "the host's Unix sockets are closed", (struct origin){ 0 });
}
