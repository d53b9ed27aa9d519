#include "sandbox/linux/broker/internet.h"

#include <string.h>
#include <sys/ioctl.h>

#include "policy/hosts.h"
#include "sandbox/linux/edges.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/network/gateway.h"
#include "sandbox/linux/network/resolver_files.h"
#include "sandbox/linux/network/servers.h"
#include "sandbox/linux/network/stand_in_addresses.h"

/* Where a connection is meant to go, and the policy's word on that. */
struct target {
	const char *host;
	uint16_t port;
	struct network_decision decision;
};

static const struct network_policy *network_of(const struct call *call)
{
	return &call->policy->network;
}

static bool is_shared(const struct call *call)
{
	return plan_has(call_plan(call), DUTY_LOOPBACK);
}

static struct target target_for(const struct call *call, const char *host, uint16_t port)
{
	return (struct target){ host, port, network_decide_outside(network_of(call), host, port) };
}

static int refuse(const struct call *call, int type, struct target target, int result)
{
	const struct edge edge = edge_of_host(target.host, target.port,
					      type == SOCK_DGRAM ? "udp" : "tcp", target.decision);
	/* In a closed network no answer could let a datagram out. */
	if (type == SOCK_DGRAM && network_of(call)->reach != NETWORK_DIRECT)
		call_report(call, &edge);
	else
		call_refuse(call, &edge);
	return result;
}

/* musl's never connects: a bind to no port is the last that we see before its query. */
static bool may_be_resolver(const struct call *call, const struct socket *socket,
			    const struct address *address)
{
	return socket->type == SOCK_DGRAM && !address_port(address) &&
	       plan_reaches_hosts(call_plan(call));
}

int internet_before_bind(const struct call *call, const struct socket *socket,
			 const struct address *address)
{
	uint16_t port = address_port(address);
	if (is_shared(call))
		return port && servers_find_any(socket->type, port) == SERVER_HOSTS ? -EADDRINUSE
										    : 0;
	struct address stub;
	if (may_be_resolver(call, socket, address))
		(void)gateway_address(LISTENER_DNS_UDP, &stub);
	return 0;
}

long internet_bind_in_session(const struct call *call, const struct socket *socket,
			      const struct address *address)
{
	/* We could bind it, where the command cannot, and it would hear other commands' lookups. */
	if (address_port(address) == DNS_PORT)
		return -EACCES;
	bool resolver = may_be_resolver(call, socket, address);
	if (!resolver && call_plan(call)->host.landlock_abi)
		return CALL_CONTINUE;
	int r = or_errno(bind(socket->fd, &address->any, address->length));
	if (r == 0 && resolver)
		(void)gateway_hear_resolver(socket->fd);
	return r;
}

/* No host: or port: grant carries UDP. */
static int refuse_datagram(const struct call *call, struct target target, int result)
{
	const struct network_policy *network = network_of(call);
	if (target.decision.verdict == VERDICT_ALLOW)
		return result; /* mostly a resolver that sorts its results, and sends nothing */
	if (network->reach == NETWORK_LISTED || network->grant_barred)
		target.decision =
			(struct network_decision){ .rule = "a list of hosts carries no UDP",
						   .origin = network->origin };
	else if (host_classify(target.host) != HOST_LINK_LOCAL)
		target.decision.grant = (struct grant){ .kind = GRANT_NETWORK };
	return refuse(call, SOCK_DGRAM, target, result);
}

bool internet_allows(const struct call *call, const struct address *address)
{
	struct address_text text = address_host(address);
	return target_for(call, text.host, address_port(address)).decision.verdict == VERDICT_ALLOW;
}

static int permit_direct(const struct call *call, int type, const struct address *address)
{
	struct address_text text = address_host(address);
	struct target target = target_for(call, text.host, address_port(address));
	return target.decision.verdict == VERDICT_ALLOW ? 0
							: refuse(call, type, target, -ENETUNREACH);
}

int internet_permit_datagram(const struct call *call, const struct address *address)
{
	if (network_of(call)->reach == NETWORK_DIRECT)
		return permit_direct(call, SOCK_DGRAM, address);
	struct address_text text = address_host(address);
	struct target target = target_for(call, text.host, address_port(address));
	if (host_classify(text.host) != HOST_LOOPBACK)
		return refuse_datagram(call, target, -ENETUNREACH);
	enum server server =
		is_shared(call) ? servers_find_any(SOCK_DGRAM, target.port) : SERVER_OWN;
	if (server == SERVER_HOSTS)
		return refuse_datagram(call, target, -ECONNREFUSED);
	/* A UDP socket stays aimed at the port, and the host may serve it later. */
	return server == SERVER_OWN ? 0 : -ECONNREFUSED;
}

static int aim_at(enum proxy_listener listener, const struct socket *socket,
		  struct address *address)
{
	struct address ipv4;
	int r = gateway_address(listener, &ipv4);
	if (r < 0)
		return r;
	if (socket->family == AF_INET6)
		(void)setsockopt(socket->fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	*address = address_for_family(socket->family, &ipv4);
	return ROUTE_CHANGED;
}

/* See network/lookups.h. Resolvers start to poll their socket only once it is connected. */
static int swap_lookup_socket(const struct call *call, const struct socket *socket)
{
	AUTO_CLOSE int fd = gateway_lookup_socket();
	if (fd < 0)
		return fd;
	struct seccomp_notif_addfd swap = { .id = call->id,
					    .flags = SECCOMP_ADDFD_FLAG_SETFD,
					    .srcfd = (uint32_t)fd,
					    .newfd = (uint32_t)call_int(call, 0),
					    .newfd_flags = O_CLOEXEC };
	if (fcntl(fd, F_SETFL, fcntl(socket->fd, F_GETFL) & O_NONBLOCK) < 0 ||
	    ioctl(call->broker->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &swap) < 0)
		return -errno;
	return ROUTE_CONNECTED;
}

static int route_datagrams(const struct call *call, const struct socket *socket,
			   struct address *address)
{
	if (address_port(address) != DNS_PORT)
		return internet_permit_datagram(call, address);
	if (is_shared(call))
		return swap_lookup_socket(call, socket);
	int r = aim_at(LISTENER_DNS_UDP, socket, address);
	if (r < 0 || !plan_has(call_plan(call), DUTY_SESSION))
		return r;
	r = or_errno(connect(socket->fd, &address->any, address->length));
	r = r < 0 ? r : gateway_hear_resolver(socket->fd);
	return r < 0 ? r : ROUTE_CONNECTED;
}

/* A connection over the loopback is nearly always made at once, which spares us a thread. */
static int lead_to(const struct call *call, enum proxy_listener listener,
		   const struct socket *socket, struct address *address, struct target target)
{
	struct address_text given = address_host(address);
	int r = aim_at(listener, socket, address);
	if (r < 0)
		return r;
	bool blocks = socket_blocks(socket);
	if (blocks)
		(void)ioctl(socket->fd, FIONBIO, &(int){ 1 });
	r = gateway_connect(socket->fd, address, listener,
			    (struct destination){ given.host, target.host, target.port },
			    (struct standing){ call->policy, call->special, call->tid, false });
	if (!blocks)
		return r < 0 ? r : ROUTE_CONNECTED;
	if (r == -EINPROGRESS)
		r = or_errno(connect(socket->fd, &address->any, address->length));
	(void)ioctl(socket->fd, FIONBIO, &(int){ 0 });
	if (r == -EALREADY)
		return ROUTE_CHANGED;
	return r < 0 ? r : ROUTE_CONNECTED;
}

/* The command may have found `address` in /etc/hosts, and then a name is what it meant. */
static struct target identify(const struct call *call, const char *address, uint16_t port,
			      struct arena *arena)
{
	const struct network_policy *network = network_of(call);
	struct target best = target_for(call, address, port);
	if (best.decision.denied_by_name || network_grants_port(best.decision))
		return best;
	/* No wildcard leads the command's own loopback to the host's. */
	bool loopback = host_classify(address) == HOST_LOOPBACK;
	if (loopback && !network_names_host(network, address, port))
		best.decision = network_close_loopback(network, address, port);

	string_list names = hosts_file_names(arena, address);
	FOR_EACH(name, &names) {
		if (loopback && !network_names_host(network, *name, port))
			continue;
		struct target named = target_for(call, *name, port);
		bool listed = named.decision.verdict == VERDICT_ALLOW;
		if (listed)
			named.decision = network_decide_resolved(network, *name, address, port);
		if (named.decision.verdict == VERDICT_ALLOW)
			return named;
		if (best.decision.verdict != VERDICT_ALLOW && (listed || name == names.items))
			best = named;
	}
	return best;
}

/* The command's own server comes first, unless a port: grant names the host's. */
static int route_loopback(const struct call *call, const struct socket *socket,
			  struct address *address, const char *host)
{
	uint16_t port = address_port(address);
	struct address plain = address_make(host, port);
	enum server server = servers_find(&plain);
	if (server != SERVER_HOSTS ||
	    (!is_shared(call) && network_publishes(network_of(call), port)))
		return server == SERVER_NONE && is_shared(call) ? -ECONNREFUSED : ROUTE_AS_ASKED;

	AUTO_ARENA struct arena arena = { 0 };
	struct target target = identify(call, host, port, &arena);
	bool granted = network_grants_port(target.decision);
	if (is_shared(call) ? granted
			    : !granted && servers_command_accepts(call->broker->keeper, &plain))
		return ROUTE_AS_ASKED;
	if (target.decision.verdict != VERDICT_ALLOW)
		return refuse(call, socket->type, target, -ECONNREFUSED);
	return lead_to(call, LISTENER_TRANSPARENT, socket, address, target);
}

static int route_stream(const struct call *call, const struct socket *socket,
			struct address *address)
{
	struct address_text text = address_host(address);
	uint16_t port = address_port(address);
	const struct target none = { 0 };
	if (plan_reaches_hosts(call_plan(call)) && strcmp(text.host, LOOPBACK_IPV4) == 0 &&
	    (port == NAMED_HTTP_PORT || port == NAMED_SOCKS_PORT))
		return lead_to(call, port == NAMED_HTTP_PORT ? LISTENER_HTTP : LISTENER_SOCKS,
			       socket, address, none);
	if (port == DNS_PORT)
		return lead_to(call, LISTENER_DNS_TCP, socket, address, none);

	const char *name = stand_in_name(text.host);
	if (!name && host_classify(text.host) == HOST_LOOPBACK)
		return route_loopback(call, socket, address, text.host);
	if (!port)
		return -ECONNREFUSED;
	AUTO_ARENA struct arena arena = { 0 };
	struct target target =
		name ? target_for(call, name, port) : identify(call, text.host, port, &arena);
	if (target.decision.verdict != VERDICT_ALLOW)
		return refuse(call, socket->type, target, -ENETUNREACH);
	return lead_to(call, LISTENER_TRANSPARENT, socket, address, target);
}

int internet_route(const struct call *call, const struct socket *socket, struct address *address)
{
	if (network_of(call)->reach != NETWORK_DIRECT)
		return socket->type == SOCK_STREAM ? route_stream(call, socket, address)
						   : route_datagrams(call, socket, address);
	int r = permit_direct(call, socket->type, address);
	return r < 0 ? r : ROUTE_AS_ASKED;
}
