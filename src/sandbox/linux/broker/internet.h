/* Which IP addresses the command may reach, and by which way. */
#pragma once

#include "sandbox/linux/broker/sockets.h"

enum route {
	ROUTE_AS_ASKED,
	ROUTE_CHANGED, /* connect to the new `address`, and never let the call continue */
	ROUTE_CONNECTED,
};

/* For connect(). Returns an enum route, or the call's errno. A refusal is reported. */
int internet_route(const struct call *call, const struct socket *socket, struct address *address);

/* Whether the policy lets the command reach `address` outside. Reports nothing. */
bool internet_allows(const struct call *call, const struct address *address);

/* For one datagram. Returns 0, or the errno for a refusal, which is reported. */
int internet_permit_datagram(const struct call *call, const struct address *address);

/* Call this before a bind. Fails if that would take over, or join, a port of the host's. */
int internet_before_bind(const struct call *call, const struct socket *socket,
			 const struct address *address);

/* All of bind(), in a session's namespace. Returns as a handler does. */
long internet_bind_in_session(const struct call *call, const struct socket *socket,
			      const struct address *address);
