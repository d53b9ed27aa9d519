#include "sandbox/linux/nested/wire.h"

#include <limits.h>
#include <string.h>

#include "base/hash.h"
#include "base/path.h"
#include "policy/folding.h"

/* The two programs need not be the same file, but must be of one release. */
#define WIRE_VERSION text_hash("nested 3 " ULTARI_VERSION)

static const char *take(struct wire *wire, size_t size)
{
	wire->bad |= size > (size_t)(wire->end - wire->at);
	if (wire->bad)
		return NULL;
	wire->at += size;
	return wire->at - size;
}

static uint64_t wire_number(struct wire *wire, uint64_t value, uint64_t max)
{
	if (wire->arena) {
		const char *bytes = take(wire, sizeof(value));
		memcpy(&value, bytes ? bytes : (char[sizeof(value)]){ 0 }, sizeof(value));
	} else {
		buffer_add_bytes(&wire->out, &value, sizeof(value));
	}
	wire->bad |= value > max;
	return wire->bad ? 0 : value;
}

/* What is being written is never changed: other threads read it. */
#define NUMBER(field, max)                                                                         \
	do {                                                                                       \
		uint64_t number_ = wire_number(wire, (uint64_t)(field), max);                      \
		if (wire->arena)                                                                   \
			(field) = (typeof(field))number_;                                          \
	} while (0)

static size_t wire_count(struct wire *wire, size_t count, size_t max)
{
	count = wire_number(wire, count, max);
	/* Each item takes some bytes, so a short message cannot make us allocate much. */
	wire->bad |= wire->arena && count > (size_t)(wire->end - wire->at) / sizeof(uint64_t);
	return wire->bad ? 0 : count;
}

#define LIST(list, max, wire_item)                                                                 \
	do {                                                                                       \
		size_t count_ = wire_count(wire, (list).count, max);                               \
		if (wire->arena)                                                                   \
			(list) = (typeof(list)){ 0 };                                              \
		for (size_t i_ = 0; i_ < count_ && !wire->bad; i_++) {                             \
			if (wire->arena)                                                           \
				LIST_PUSH(wire->arena, &(list), (typeof(*(list).items)){ 0 });     \
			wire_item(wire, &(list).items[i_]);                                        \
		}                                                                                  \
	} while (0)

static void wire_optional_text(struct wire *wire, const char **text)
{
	size_t size = wire_number(wire, *text ? strlen(*text) + 1 : 0, NESTED_MAX_BYTES);
	if (!wire->arena) {
		buffer_add_bytes(&wire->out, size ? *text : "", size);
		return;
	}
	const char *bytes = take(wire, size);
	*text = bytes && size ? arena_strndup(wire->arena, bytes, size - 1) : NULL;
}

static void wire_text(struct wire *wire, const char **text)
{
	wire_optional_text(wire, text);
	wire->bad |= !*text;
	if (!*text && wire->arena)
		*text = "";
}

static bool is_clean(const char *path)
{
	if (strcmp(path, "/") == 0)
		return true;
	for (const char *at = path; *at == '/';) {
		size_t length = strcspn(++at, "/");
		if (length <= 2 && strspn(at, ".") == length)
			return false;
		at += length;
	}
	return path[0] == '/' && strlen(path) < PATH_MAX;
}

static void wire_path(struct wire *wire, const char **path)
{
	wire_text(wire, path);
	wire->bad = wire->bad || !is_clean(*path);
}

static void wire_origin(struct wire *wire, struct origin *origin)
{
	wire_optional_text(wire, &origin->source);
	NUMBER(origin->line, origin->source ? UINT_MAX : 0);
}

static void wire_rule(struct wire *wire, struct path_rule *rule)
{
	wire_path(wire, &rule->path);
	NUMBER(rule->access, ACCESS_WRITE);
	NUMBER(rule->kind, RULE_REQUIRED);
	wire_text(wire, &rule->key);
	wire_origin(wire, &rule->origin);
}

static void wire_tree_rule(struct wire *wire, struct path_rule *rule)
{
	wire_rule(wire, rule);
	NUMBER(rule->in_tree_with_holes, true);
	NUMBER(rule->keeps_git_guard, true);
	wire->bad |= rule->kind == RULE_GIT;
}

static void wire_glob(struct wire *wire, struct path_rule *rule)
{
	const char *pattern = rule->glob ? glob_pattern(rule->glob) : NULL;
	wire_rule(wire, rule);
	wire_text(wire, &pattern);
	struct error err;
	if (wire->arena && !wire->bad)
		wire->bad = glob_compile(wire->arena, pattern, &rule->glob, &err) < 0;
}

static void wire_git_folder(struct wire *wire, struct git_folder *folder)
{
	wire_path(wire, &folder->path);
	wire_optional_text(wire, &folder->tree);
	NUMBER(folder->kind, GIT_KIND_LINKED);
	NUMBER(folder->absent, true);
}

static void wire_paths(struct wire *wire, struct path_policy *paths)
{
	LIST(paths->rules, NESTED_MAX_ITEMS, wire_tree_rule);
	const struct path_rule *rules = paths->rules.items;
	for (size_t i = 1; i < paths->rules.count && !wire->bad; i++)
		wire->bad = path_compare(rules[i - 1].path, rules[i].path) >= 0;
	LIST(paths->globs, NESTED_MAX_GLOBS, wire_glob);
	LIST(paths->pinned_links, NESTED_MAX_ITEMS, wire_rule);
	NUMBER(paths->git.granted, true);
	LIST(paths->git.folders, NESTED_MAX_ITEMS, wire_git_folder);
	LIST(paths->git.kept, NESTED_MAX_ITEMS, wire_text);
	NUMBER(paths->write_grants_barred, true);
}

static void wire_network_rule(struct wire *wire, struct network_rule *rule)
{
	wire_text(wire, &rule->name);
	NUMBER(rule->allow, true);
	wire_origin(wire, &rule->origin);
}

static void wire_flag(struct wire *wire, struct network_flag *flag)
{
	NUMBER(flag->on, true);
	wire_origin(wire, &flag->origin);
}

static void wire_domain(struct wire *wire, struct network_rule *rule)
{
	wire_network_rule(wire, rule);
	wire_text(wire, &rule->pattern);
	wire->bad = wire->bad || strlen(rule->pattern) > GRANT_MAX_LENGTH;
}

static void wire_port(struct wire *wire, uint16_t *port)
{
	NUMBER(*port, UINT16_MAX);
}

static void wire_grant(struct wire *wire, struct grant *grant)
{
	NUMBER(grant->kind, UINT8_MAX);
	wire_optional_text(wire, &grant->target);
	wire_port(wire, &grant->port);
	wire_origin(wire, &grant->origin);
	wire->bad |= grant->kind == GRANT_HOST && !grant->target;
}

static void wire_approval(struct wire *wire, struct grant *grant)
{
	wire_grant(wire, grant);
	if (wire->arena)
		grant->approved = true;
}

/* All that decides on a host. */
static void wire_hosts(struct wire *wire, struct network_policy *network)
{
	NUMBER(network->reach, NETWORK_DIRECT);
	NUMBER(network->grant_barred, true);
	wire_origin(wire, &network->origin);
	LIST(network->domains, NESTED_MAX_ITEMS, wire_domain);
	LIST(network->grants, NESTED_MAX_ITEMS, wire_grant);
	FOR_EACH(grant, &network->grants)
		wire->bad |=
			grant->kind != GRANT_HOST && (grant->kind != GRANT_PORT || !grant->port);
	wire_flag(wire, &network->managed);
	wire_flag(wire, &network->allow_local_binding);
	wire_flag(wire, &network->link_local);
}

static void wire_layer(struct wire *wire, const struct network_policy **layer)
{
	if (wire->arena)
		*layer = arena_alloc(wire->arena, sizeof(**layer));
	wire_hosts(wire, (struct network_policy *)*layer);
}

static void wire_network(struct wire *wire, struct network_policy *network)
{
	wire_hosts(wire, network);
	LIST(network->layers, NESTED_MAX_DEPTH + 2, wire_layer);
	wire_flag(wire, &network->limited);
	wire_flag(wire, &network->no_socks);
	wire_flag(wire, &network->socks_udp);
	wire_flag(wire, &network->no_upstream_proxy);
	LIST(network->published, NESTED_MAX_ITEMS, wire_port);
	wire_optional_text(wire, &network->authority);
	wire_optional_text(wire, &network->certificate);

	NUMBER(network->socket_grants_barred, true);
	LIST(network->allowed_sockets, NESTED_MAX_ITEMS, wire_network_rule);
	LIST(network->denied_sockets, NESTED_MAX_ITEMS, wire_network_rule);
	wire_flag(wire, &network->all_sockets);
}

static void wire_policy(struct wire *wire, struct policy *policy)
{
	bool same_release = wire_number(wire, WIRE_VERSION, UINT64_MAX) == WIRE_VERSION;
	wire->bad |= !same_release;
	wire_path(wire, &policy->cwd);
	NUMBER(policy->sandboxed, true);
	NUMBER(policy->watch, WATCH_ALL);
	wire_paths(wire, &policy->paths);
	wire_network(wire, &policy->network);
}

/* No words at all stand for NULL, if `optional`. */
static void wire_words(struct wire *wire, char ***words, bool optional)
{
	size_t count = 0;
	while (*words && (*words)[count])
		count++;
	count = wire_count(wire, count, NESTED_MAX_WORDS);
	if (wire->arena && (count || !optional))
		*words = (char **)arena_alloc(wire->arena, (count + 1) * sizeof(char *));
	for (size_t i = 0; i < count && *words; i++)
		wire_text(wire, (const char **)&(*words)[i]);
}

static bool is_whole(const struct wire *wire)
{
	return !wire->bad && wire->at == wire->end && wire->out.length <= NESTED_MAX_BYTES;
}

bool wire_nest(struct wire *wire, struct nest *nest)
{
	wire_policy(wire, &nest->policy);
	NUMBER(nest->depth, NESTED_MAX_DEPTH + 1);
	NUMBER(nest->namespaces, true);
	NUMBER(nest->holds_calls, true);
	LIST(nest->policy.grants, NESTED_MAX_ITEMS, wire_approval);
	struct error err;
	if (wire_number(wire, nest->policy.paths.folded != NULL, true) && wire->arena)
		wire->bad = folding_add(&nest->policy.paths, wire->arena, &err) < 0;
	return is_whole(wire) && nest->policy.sandboxed;
}

bool wire_order(struct wire *wire, struct order *order)
{
	wire_policy(wire, &order->policy);
	wire_words(wire, &order->argv, true);
	wire_words(wire, &order->envp, false);
	wire_optional_text(wire, &order->command);
	NUMBER(order->timeout_ms, INT64_MAX);
	NUMBER(order->blocked, UINT64_MAX);
	NUMBER(order->ignored, UINT64_MAX);
	NUMBER(order->umask, 0777);
	NUMBER(order->wants_terminal, true);
	return is_whole(wire);
}

static void wire_path_decision(struct wire *wire, struct path_decision *decision)
{
	NUMBER(decision->verdict, VERDICT_ALLOW);
	if (!wire_number(wire, decision->rule != NULL, true))
		return;
	struct path_rule rule = wire->arena ? (struct path_rule){ 0 } : *decision->rule;
	rule.path = rule.path ? rule.path : "/"; /* one that the broker makes up has none */
	wire_rule(wire, &rule);
	if (wire->arena)
		decision->rule =
			memcpy(arena_alloc(wire->arena, sizeof(rule)), &rule, sizeof(rule));
}

static void wire_edge(struct wire *wire, struct edge *edge)
{
	NUMBER(edge->kind, EDGE_SOCKET);
	wire_text(wire, &edge->op);
	wire_text(wire, &edge->target);
	if (edge->kind == EDGE_PATH) {
		NUMBER(edge->path_op, PATH_REPLACE);
		wire_path_decision(wire, &edge->path);
		return;
	}
	wire_port(wire, &edge->port);
	wire_optional_text(wire, &edge->protocol);
	NUMBER(edge->network.verdict, VERDICT_ALLOW);
	wire_text(wire, &edge->network.rule);
	wire_origin(wire, &edge->network.origin);
	wire_grant(wire, &edge->network.grant);
}

bool wire_reply(struct wire *wire, struct reply *reply)
{
	NUMBER(reply->kind, REPLY_FAILED);
	if (reply->kind == REPLY_EDGE) {
		wire_edge(wire, &reply->edge);
	} else if (reply->kind == REPLY_FAILED) {
		wire_text(wire, &reply->problem);
	} else if (reply->kind == REPLY_RESULT) {
		NUMBER(reply->result.status, UINT8_MAX);
		NUMBER(reply->result.exec_errno, INT_MAX);
		NUMBER(reply->result.timed_out, true);
		NUMBER(reply->result.ended_background_jobs, true);
		NUMBER(reply->result.interruption, INTERRUPTION_BROKEN);
	}
	return is_whole(wire);
}

static void wire_wishes(struct wire *wire, struct plea *plea)
{
	LIST(plea->grants, PLEA_MAX_GRANTS, wire_text);
	wire_text(wire, &plea->reason);
}

bool wire_plea(struct wire *wire, struct plea *plea)
{
	wire_wishes(wire, plea);
	return is_whole(wire) && wire->out.length <= PLEA_MAX_BYTES;
}

static void wire_inner_run(struct wire *wire, struct inner_run *run)
{
	wire_text(wire, &run->id);
	if (wire_number(wire, run->command != NULL, true)) {
		wire_text(wire, &run->command);
		wire_text(wire, &run->cwd);
	}
	NUMBER(run->status, UINT8_MAX);
	NUMBER(run->ms, INT64_MAX);
}

bool wire_errand(struct wire *wire, struct errand *errand)
{
	NUMBER(errand->kind, ERRAND_RUN);
	if (errand->kind == ERRAND_RUN)
		wire_inner_run(wire, &errand->run);
	else if (errand->kind == ERRAND_PLEA)
		wire_wishes(wire, &errand->plea);
	else
		wire_edge(wire, &errand->edge);
	LIST(errand->callers, NESTED_MAX_ITEMS, wire_text);
	return is_whole(wire);
}
