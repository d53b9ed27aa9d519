/*
 * The connections that the broker led to a listener. The proxy knows each by its source port alone.
 * Used under the gateway's lock.
 */
#pragma once

#include "sandbox/linux/network/address.h"
#include "sandbox/linux/network/standing.h"
#include "sandbox/linux/plan.h"

struct client {
	uint64_t cookie;
	char *address, *host; /* for LISTENER_TRANSPARENT, as in struct destination */
	uint16_t port;
	uint8_t listener;
	struct standing standing;
};

/* Notes that socket `fd` is connecting to `listener`. */
void clients_note(const struct plan *plan, int fd, enum proxy_listener listener,
		  struct destination meant, struct standing standing);

/* The last note for source `port`, all zero if there is none. NULL before the first note. */
struct client *clients_find(uint16_t port);
