#include "sandbox/linux/network/lookups.h"

#include <sys/epoll.h>

#include "base/cleanup.h"
#include "sandbox/linux/mail.h"
#include "sandbox/linux/network/address.h"
#include "sandbox/linux/network/inside.h"

/* All queries reach the stub from one socket, so each goes under an id of ours: its slot. */
struct query {
	int client; /* 0 for a free slot */
	uint16_t id;
};

static struct {
	int events, to_stub;
	size_t socket_count;
	unsigned sent, ears_added;
	int ears[LOOKUP_EARS_MAX]; /* 0 for none */
	struct query pending[LOOKUPS_PENDING_MAX];
} lookups;

static int watch(int fd)
{
	struct epoll_event event = { EPOLLIN, { .fd = fd } };
	return or_errno(epoll_ctl(lookups.events, EPOLL_CTL_ADD, fd, &event));
}

static int aim(int fd, int at)
{
	struct address peer = address_of(at);
	return or_errno(connect(fd, &peer.any, peer.length));
}

int lookups_start(int stub, pid_t keeper)
{
	int r = lookups.to_stub = inside_socket(keeper, AF_INET, SOCK_DGRAM, 0);
	if (r >= 0)
		r = aim(lookups.to_stub, stub);
	if (r >= 0)
		r = aim(stub, lookups.to_stub);
	/* What came before that is not ours. */
	while (r >= 0 && recv(stub, NULL, 0, 0) >= 0)
		;
	if (r >= 0)
		r = lookups.events = or_errno(epoll_create1(EPOLL_CLOEXEC));
	if (r >= 0)
		r = watch(lookups.to_stub);
	return r < 0 ? r : lookups.events;
}

int lookups_add_socket(void)
{
	if (lookups.socket_count == LOOKUP_SOCKETS_MAX)
		return -EMFILE;
	int ours = -1;
	AUTO_CLOSE int resolvers = -1;
	int r = mail_pair(&ours, &resolvers);
	if (r < 0 || (r = watch(ours)) < 0) {
		fd_close(&ours);
		return r;
	}
	lookups.socket_count++;
	return fd_take(&resolvers);
}

static void drop_socket(int client)
{
	for (size_t i = 0; i < COUNT_OF(lookups.pending); i++)
		if (lookups.pending[i].client == client)
			lookups.pending[i].client = 0;
	(void)epoll_ctl(lookups.events, EPOLL_CTL_DEL, client, NULL);
	close(client);
	lookups.socket_count--;
}

static bool is_ear(int fd)
{
	for (size_t i = 0; i < COUNT_OF(lookups.ears); i++)
		if (lookups.ears[i] == fd)
			return true;
	return false;
}

/* Nothing tells us when a resolver has closed its socket. */
int lookups_add_ear(int ear)
{
	int *slot = &lookups.ears[lookups.ears_added++ % LOOKUP_EARS_MAX];
	if (*slot)
		drop_socket(*slot);
	*slot = ear;
	lookups.socket_count++;
	return watch(ear);
}

struct packet {
	uint16_t id;
	char rest[LOOKUP_MAX_BYTES];
};

static void carry_query(int client, struct packet *packet, size_t length)
{
	uint16_t slot = (uint16_t)(lookups.sent++ % LOOKUPS_PENDING_MAX);
	lookups.pending[slot] = (struct query){ client, packet->id };
	packet->id = slot;
	(void)send(lookups.to_stub, packet, length, 0);
}

static void carry_answer(struct packet *packet, size_t length)
{
	struct query *query = &lookups.pending[packet->id % LOOKUPS_PENDING_MAX];
	packet->id = query->id;
	if (query->client)
		(void)send(query->client, packet, length, MSG_DONTWAIT | MSG_NOSIGNAL);
	query->client = 0;
}

void lookups_carry(void)
{
	struct epoll_event event;
	if (epoll_wait(lookups.events, &event, 1, 0) != 1)
		return;
	int from = event.data.fd;
	struct packet packet;
	ssize_t length = recv(from, &packet, sizeof(packet), MSG_DONTWAIT);
	bool has_id = length >= (ssize_t)sizeof(packet.id);
	if (from == lookups.to_stub && has_id)
		carry_answer(&packet, (size_t)length);
	else if (has_id)
		carry_query(from, &packet, (size_t)length);
	else if (from != lookups.to_stub && !is_ear(from))
		drop_socket(from);
}
