#include "sandbox/linux/network/answers.h"

#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "policy/hosts.h"
#include "sandbox/linux/edges.h"
#include "sandbox/linux/holds/newest.h"
#include "sandbox/linux/network/clients.h"
#include "sandbox/linux/network/inside.h"
#include "sandbox/linux/network/resolver_files.h"
#include "sandbox/linux/network/servers.h"
#include "sandbox/linux/network/stand_in_addresses.h"
#include "sandbox/linux/network/waiting.h"

/* One message and its reply, which is a refusal until a handler says otherwise. */
struct exchange {
	struct answerer *answerer;
	struct standing standing;
	const struct network_policy *network; /* of that */
	const struct proxy_message *asked;
	const char *host; /* its text, checked */
	const char *protocol;
	struct proxy_message reply;
	bool held; /* so there is no reply yet */
	struct arena arena;
};

static void stand_as(struct exchange *exchange, struct standing standing)
{
	exchange->standing = standing;
	exchange->network = &standing.policy->network;
}

/* What a grant for one operation or one script allows, the proxy must not remember. */
static uint32_t lasting(const struct exchange *exchange)
{
	return exchange->standing.policy == newest_policy((string_list){ 0 }) ? ALLOW_LASTING : 0;
}

static bool hold(struct exchange *exchange, const char *host, struct network_decision decision)
{
	const struct edge edge =
		edge_of_host(host, exchange->asked->port, exchange->protocol, decision);
	exchange->held = waiting_add(exchange->asked, &edge, exchange->standing);
	return exchange->held;
}

static bool is_shared(const struct exchange *exchange)
{
	return plan_has(exchange->answerer->plan, DUTY_SHARED_NETWORK);
}

/* On the host's loopback anyone can connect to a listener. Only the command is served. */
static bool comes_from_command(const struct exchange *exchange, enum proxy_listener listener)
{
	const struct answerer *answerer = exchange->answerer;
	uint16_t source = exchange->asked->client_port;
	if (!is_shared(exchange))
		return true;
	const struct client *client = clients_find(source);
	return client && client->listener == listener &&
	       servers_client_is(client->cookie, source,
				 address_port(&answerer->listeners.addresses[listener]));
}

static void refuse(struct exchange *exchange, const char *host, uint16_t port,
		   struct network_decision decision)
{
	edge_report_host(exchange->answerer->request, host, port, exchange->protocol, decision);
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "ultari blocked %s: %s", host, decision.rule);
	if (decision.verdict == VERDICT_ASK) {
		buffer_add(&text, "; to allow it: --grant ");
		grant_format(&decision.grant, &text);
	}
	exchange->reply.value = decision.denied_by_name ? REASON_DENIED : REASON_NOT_LISTED;
	exchange->reply.text = arena_strdup(&exchange->arena, buffer_text(&text));
}

static void judge(struct exchange *exchange, const char *host, uint16_t port)
{
	struct network_decision decision = network_decide_outside(exchange->network, host, port);
	if (decision.verdict != VERDICT_ALLOW) {
		if (exchange->asked->kind != PROXY_ASK_HOST || !hold(exchange, host, decision))
			refuse(exchange, host, port, decision);
		return;
	}
	standing_note_pass(host, port, exchange->standing);
	exchange->reply = (struct proxy_message){ .kind = PROXY_ALLOW, .port = port, .text = host };
	/* The proxy must go on asking where the answer depends on more than the policy. */
	if (host_classify(host) == HOST_LOOPBACK)
		exchange->reply.value =
			ALLOW_LOCAL | (network_grants_port(decision) ? ALLOW_UNLIMITED : 0);
	else if (!is_shared(exchange) && host == exchange->host)
		exchange->reply.value = lasting(exchange);
}

/* Allows, with a socket to the command's own server at loopback `host`, if it has one. */
static bool lead_inside(struct exchange *exchange, const char *host, uint16_t port)
{
	if (strcmp(host, "localhost") == 0)
		return lead_inside(exchange, LOOPBACK_IPV4, port) ||
		       lead_inside(exchange, LOOPBACK_IPV6, port);
	pid_t keeper = exchange->answerer->keeper;
	struct address server = address_make(host, port);
	if (!servers_command_accepts(keeper, &server))
		return false;
	AUTO_CLOSE int fd = inside_socket(keeper, server.any.sa_family, SOCK_STREAM, 0);
	if (fd >= 0 && (connect(fd, &server.any, server.length) == 0 || errno == EINPROGRESS))
		exchange->reply = (struct proxy_message){ .kind = PROXY_ALLOW,
							  .value = ALLOW_UNLIMITED,
							  .fd = fd_take(&fd),
							  .has_fd = true };
	return true;
}

static bool host_serves(const char *host, uint16_t port)
{
	if (strcmp(host, "localhost") == 0)
		return host_serves(LOOPBACK_IPV4, port) || host_serves(LOOPBACK_IPV6, port);
	struct address server = address_make(host, port);
	return servers_find(&server) == SERVER_HOSTS;
}

static bool stretches_port_grant(const struct exchange *exchange, struct network_decision decision)
{
	return exchange->asked->value == PROTOCOL_SOCKS_UDP && network_grants_port(decision);
}

/* The command's own server comes first, unless a port: grant names the host's. */
static void judge_loopback(struct exchange *exchange, const char *host, uint16_t port)
{
	struct network_decision decision = network_decide_outside(exchange->network, host, port);
	bool stream = exchange->asked->value != PROTOCOL_SOCKS_UDP;
	if (stream && !network_grants_port(decision) && lead_inside(exchange, host, port))
		return;
	if (stretches_port_grant(exchange, decision))
		refuse(exchange, host, port,
		       (struct network_decision){ .rule = "a port: grant carries no UDP" });
	else if (stream && decision.verdict != VERDICT_ALLOW && !host_serves(host, port))
		exchange->reply.value = REASON_NO_SERVER; /* its own server may be starting */
	else
		judge(exchange, host, port);
}

static void on_host(struct exchange *exchange)
{
	uint32_t protocol = exchange->asked->value;
	uint16_t port = exchange->asked->port;
	bool http = protocol == PROTOCOL_HTTP || protocol == PROTOCOL_CONNECT;
	if (!port || !comes_from_command(exchange, http ? LISTENER_HTTP : LISTENER_SOCKS))
		return;
	exchange->protocol = proxy_protocol_name(protocol);
	const char *name = stand_in_name(exchange->host);
	const char *host = name ? name : exchange->host;
	if (host_classify(host) == HOST_LOOPBACK)
		judge_loopback(exchange, host, port);
	else
		judge(exchange, host, port);
}

/* The note on the redirected connection that the question is about, or NULL. */
static struct client *redirected_client(struct exchange *exchange)
{
	struct client *client = clients_find(exchange->asked->client_port);
	exchange->protocol = proxy_protocol_name(PROTOCOL_REDIRECTED);
	if (!client || !comes_from_command(exchange, LISTENER_TRANSPARENT))
		return NULL;
	if (client->standing.policy)
		stand_as(exchange, client->standing);
	return client;
}

static void on_redirected(struct exchange *exchange)
{
	struct client *client = redirected_client(exchange);
	AUTO_FREE char *host = client ? TAKE(client->host) : NULL;
	if (host)
		judge(exchange, arena_strdup(&exchange->arena, host), client->port);
}

/* /etc/hosts may give an address several names, and the broker could only guess which was meant. */
static void on_alias(struct exchange *exchange)
{
	struct client *client = redirected_client(exchange);
	AUTO_FREE char *address = client ? TAKE(client->address) : NULL;
	exchange->reply.value = REASON_OTHER_NAME;
	/* No wildcard leads the command's own loopback to the host's. */
	if (!address || (host_classify(address) == HOST_LOOPBACK &&
			 !network_names_host(exchange->network, exchange->host, client->port)))
		return;
	string_list names = hosts_file_names(&exchange->arena, address);
	if (strcmp(address, exchange->host) == 0 || text_is_listed(exchange->host, &names))
		judge(exchange, exchange->host, client->port);
}

static struct network_decision decide_address(struct exchange *exchange, const char **ret_address)
{
	const struct proxy_message *asked = exchange->asked;
	*ret_address = host_canonical(&exchange->arena, asked->address);
	if (host_classify(*ret_address) == HOST_NAME)
		return (struct network_decision){ .rule = "its address is not one" };
	return network_decide_resolved(exchange->network, exchange->host, *ret_address,
				       asked->port);
}

static void on_address(struct exchange *exchange)
{
	const char *address;
	struct network_decision decision = decide_address(exchange, &address);
	exchange->protocol = proxy_protocol_name(exchange->asked->value);
	if (decision.verdict == VERDICT_ALLOW && !stretches_port_grant(exchange, decision))
		exchange->reply =
			(struct proxy_message){ .kind = PROXY_ALLOW, .value = lasting(exchange) };
	else if (decision.verdict == VERDICT_ALLOW || host_classify(address) == HOST_NAME ||
		 !hold(exchange, address, decision))
		exchange->reply.value = REASON_PRIVATE_ADDRESS;
}

/*
 * A lookup has no port, and a resolver would not wait for a person. So a name that could be asked
 * about gets its stand-in at once, and the connection that follows is the question. Programs look
 * up this machine's own name only to learn of it.
 */
static bool asks_at_connection(const char *name, struct network_decision decision)
{
	const struct edge edge = edge_of_host(name, 0, "dns", decision);
	char own[HOST_NAME_MAX + 1] = "";
	return !decision.denied_by_name && holds_wanted(&edge) &&
	       (gethostname(own, sizeof(own)) < 0 ||
		(strcasecmp(own, name) != 0 && !resolver_would_try(own, name)));
}

static void on_name(struct exchange *exchange)
{
	struct answerer *answerer = exchange->answerer;
	const char *name = exchange->host;
	bool by_tcp = exchange->asked->client_port;
	if (by_tcp && !comes_from_command(exchange, LISTENER_DNS_TCP))
		return;
	if (host_pattern_matches("*.in-addr.arpa", name) ||
	    host_pattern_matches("*.ip6.arpa", name) || host_classify(name) != HOST_NAME)
		return;

	struct network_decision decision = network_decide_outside(exchange->network, name, 0);
	struct address_text stand_in;
	exchange->protocol = "dns";
	if (decision.verdict != VERDICT_ALLOW && asks_at_connection(name, decision) &&
	    !resolver_would_try(answerer->refused_name, name))
		decision.verdict = VERDICT_ALLOW;
	if (decision.verdict == VERDICT_ALLOW && !plan_has(answerer->plan, DUTY_BROKER))
		decision = (struct network_decision){
			.rule = "without the broker, only programs that use the proxy variables "
				"reach a listed host"
		};
	if (decision.verdict == VERDICT_ALLOW && !stand_in_for(name, &stand_in))
		decision = (struct network_decision){ .rule = "the command used too many names" };
	if (decision.verdict == VERDICT_ALLOW) {
		exchange->reply.kind = PROXY_ALLOW;
		memcpy(exchange->reply.address, stand_in.host, strlen(stand_in.host) + 1);
	} else if (!resolver_would_try(answerer->refused_name, name)) {
		refuse(exchange, name, 0, decision);
		memcpy(answerer->refused_name, name, strlen(name) + 1);
	}
}

static void on_published(struct exchange *exchange)
{
	if (network_publishes(exchange->network, exchange->asked->port))
		(void)lead_inside(exchange, "localhost", exchange->asked->port);
}

static void on_blocked(struct exchange *exchange)
{
	const struct proxy_message *asked = exchange->asked;
	struct arena *arena = &exchange->arena;
	struct network_decision decision = { .origin = exchange->network->limited.origin };
	const char *address;
	if (asked->value == REASON_PRIVATE_ADDRESS)
		decision = decide_address(exchange, &address);
	else if (asked->value == REASON_METHOD)
		decision.rule = arena_printf(
			arena, "limited mode passes GET, HEAD and OPTIONS, not %s", asked->detail);
	else if (asked->value == REASON_NOT_HTTP)
		decision.rule = "limited mode passes only HTTP and HTTPS";
	else if (asked->value == REASON_UPSTREAM)
		decision = (struct network_decision){ .rule = asked->detail };
	else
		decision = (struct network_decision){
			.rule = arena_printf(arena, "the traffic names another host, \"%s\"",
					     asked->detail)
		};
	if (decision.verdict != VERDICT_ALLOW)
		edge_report_host(exchange->answerer->request, exchange->host, asked->port, NULL,
				 decision);
}

static const struct {
	void (*handle)(struct exchange *exchange);
	bool names_host;
} handlers[] = {
	[PROXY_ASK_HOST] = { on_host, true },   [PROXY_ASK_REDIRECTED] = { on_redirected, false },
	[PROXY_ASK_ALIAS] = { on_alias, true }, [PROXY_ASK_ADDRESS] = { on_address, true },
	[PROXY_ASK_NAME] = { on_name, true },   [PROXY_ASK_PUBLISHED] = { on_published, false },
	[PROXY_BLOCKED] = { on_blocked, true },
};

/* The proxy will use the very text that it sent, so that must be the text that we judge. */
static bool is_host(struct arena *arena, const char *text)
{
	const char *parsed = host_pattern_parse(arena, text);
	return parsed && strcmp(parsed, text) == 0 && !strpbrk(text, "*?");
}

static int answer(struct answerer *answerer, int control, const struct proxy_message *message,
		  struct standing standing)
{
	struct exchange exchange = {
		.answerer = answerer,
		.asked = message,
		.host = message->text,
		.reply = { .kind = PROXY_REFUSE, .text = "ultari refused this connection" },
	};
	stand_as(&exchange, standing);
	if (!handlers[message->kind].names_host || is_host(&exchange.arena, message->text))
		handlers[message->kind].handle(&exchange);
	exchange.reply.id = message->id;
	bool silent = message->kind == PROXY_BLOCKED || exchange.held;
	int r = silent ? 0 : proxy_send(control, &exchange.reply);
	if (exchange.reply.has_fd)
		close(exchange.reply.fd);
	arena_free(&exchange.arena);
	return r;
}

int answers_give(struct answerer *answerer, int control, const struct proxy_message *message)
{
	if (message->kind >= COUNT_OF(handlers) || !handlers[message->kind].handle)
		return -EBADMSG;
	return answer(answerer, control, message, standing_of(message));
}

/* If the proxy has gone, its socket says so by itself. */
void answers_resume(struct answerer *answerer, int control)
{
	for (struct waiting_question question; waiting_take(&question);)
		(void)answer(answerer, control, &question.message, question.standing);
}
