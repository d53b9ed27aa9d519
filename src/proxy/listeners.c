#include "proxy/listeners.h"

#include <netinet/tcp.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/linux/descriptor_limit.h"
#include "base/memory.h"
#include "proxy/dns.h"
#include "proxy/http.h"
#include "proxy/loop.h"
#include "proxy/socks.h"
#include "proxy/socks_udp.h"
#include "proxy/tunnel.h"

/* For listeners, pipes, lookups and UDP routes. */
enum { SPARE_DESCRIPTORS = 128 };
enum { PAUSE_MILLISECONDS = 100, FINISH_CHECK_MILLISECONDS = 1 };

static const struct {
	step_fn *serve;         /* a stream */
	void (*listen)(int fd); /* or datagrams */
} kinds[LISTENER_KINDS] = {
	[LISTENER_HTTP] = { .serve = http_serve },
	[LISTENER_SOCKS] = { .serve = socks_serve },
	[LISTENER_SOCKS_UDP] = { .listen = socks_udp_listen },
	[LISTENER_TRANSPARENT] = { .serve = tunnel_serve_redirected },
	[LISTENER_DNS_UDP] = { .listen = dns_listen },
	[LISTENER_DNS_TCP] = { .serve = dns_serve },
	[LISTENER_PUBLISH] = { .serve = tunnel_serve_published },
};

struct listener {
	struct listener *next;
	struct event event;
	enum proxy_listener kind;
	uint16_t port; /* the command's, if it is published */
};

static struct listener *listeners;
static size_t connections_max;

void listeners_raise_limit(void)
{
	struct rlimit limit = descriptor_limit_raise(RLIM_INFINITY);
	size_t spare = MIN(SPARE_DESCRIPTORS, limit.rlim_max / 2);
	connections_max = MIN(CONNECTIONS_MAX, (limit.rlim_max - spare) / 2);
}

static void resume(UNUSED int fd, UNUSED short what, void *event)
{
	event_add(event, NULL);
}

static void turn_away(const struct listener *listener, int fd)
{
	static const char busy[] = "HTTP/1.1 503 Too Many Connections\r\n"
				   "content-length: 0\r\nconnection: close\r\n\r\n";
	if (listener->kind == LISTENER_HTTP)
		send(fd, busy, sizeof(busy) - 1, 0);
	close(fd);
}

/* Returns whether a client was waiting. */
static bool accept_client(struct listener *listener)
{
	union ip_address client = { .ipv6 = { 0 } };
	socklen_t size = sizeof(client);
	int fd = accept4(event_get_fd(&listener->event), &client.any, &size,
			 SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd < 0) {
		/* Out of descriptors or memory: trying again at once would only spin. */
		if (errno != EAGAIN && errno != ECONNABORTED) {
			struct timeval pause = timeval_of(PAUSE_MILLISECONDS);
			event_del(&listener->event);
			event_base_once(event_loop, -1, EV_TIMEOUT, resume, &listener->event,
					&pause);
		}
		return false;
	}
	if (connections_count() >= connections_max) {
		turn_away(listener, fd);
		return true;
	}
	/* Not left to the listener: the first client has connected before the proxy starts. */
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	struct connection *c =
		connection_new(fd, ntohs(client.ipv4.sin_port), kinds[listener->kind].serve);
	c->target.port = listener->port;
	connection_run(c);
	return true;
}

static void on_client(UNUSED int fd, UNUSED short what, void *listener)
{
	accept_client(listener);
}

int listeners_add(const struct proxy_message *message, struct error *err)
{
	if (message->value >= LISTENER_KINDS || evutil_make_socket_nonblocking(message->fd) < 0)
		return error_fail(err, "the supervisor sent a listener that is not valid");
	if (kinds[message->value].listen) {
		kinds[message->value].listen(message->fd);
		return 0;
	}
	struct listener *listener = must_realloc(NULL, 1, sizeof(*listener));
	*listener = (struct listener){ listeners, .kind = message->value, .port = message->port };
	listeners = listener;
	event_assign(&listener->event, event_loop, message->fd, EV_READ | EV_PERSIST, on_client,
		     listener);
	return event_add(&listener->event, NULL) < 0 ? error_fail(err, "cannot watch a listener")
						     : 0;
}

static void check_finished(UNUSED int fd, UNUSED short what, UNUSED void *context)
{
	static size_t last_backlog;
	static struct timeval give_up;
	struct timeval now, delay = timeval_of(FINISH_CHECK_MILLISECONDS);
	event_gettime_monotonic(event_loop, &now);
	size_t backlog = connections_backlog();
	if (backlog != last_backlog) {
		struct timeval patience = timeval_of(FINISH_TIMEOUT);
		timeradd(&now, &patience, &give_up);
		last_backlog = backlog;
	}
	if (!backlog || timercmp(&now, &give_up, >))
		_exit(0);
	event_base_once(event_loop, -1, EV_TIMEOUT, check_finished, NULL, &delay);
}

void listeners_finish(void)
{
	for (struct listener *listener = listeners; listener; listener = listener->next) {
		while (listener->kind != LISTENER_PUBLISH && accept_client(listener))
			;
		event_del(&listener->event);
	}
	check_finished(-1, EV_TIMEOUT, NULL);
}
