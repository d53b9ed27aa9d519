#include "sandbox/linux/network/clients.h"

#include <stdlib.h>

#include "sandbox/linux/network/servers.h"

static struct client *clients; /* by source port */

void clients_note(const struct plan *plan, int fd, enum proxy_listener listener,
		  struct destination meant, struct standing standing)
{
	struct address source = address_of(fd);
	if (plan->holds_calls && (listener == LISTENER_HTTP || listener == LISTENER_SOCKS))
		standing_note_client(listener, address_port(&source), standing.thread);
	/* In a namespace nobody else connects, and clients of two listeners may have one port. */
	if (!meant.host && !plan_has(plan, DUTY_SHARED_NETWORK))
		return;
	if (!clients)
		clients = calloc(UINT16_MAX + 1, sizeof(*clients));
	struct client *client = clients_find(address_port(&source));
	if (!client)
		return;
	free(client->address);
	free(client->host);
	*client = (struct client){
		.cookie = socket_cookie(fd),
		.address = meant.host ? must_strdup(meant.address) : NULL,
		.host = must_strdup(meant.host),
		.port = meant.port,
		.listener = (uint8_t)listener,
		.standing = standing,
	};
}

struct client *clients_find(uint16_t port)
{
	return clients ? &clients[port] : NULL;
}
