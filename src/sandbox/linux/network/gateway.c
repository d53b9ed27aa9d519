#include "sandbox/linux/network/gateway.h"

#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/own_program.h"
#include "sandbox/linux/edges.h"
#include "sandbox/linux/holds/newest.h"
#include "sandbox/linux/network/answers.h"
#include "sandbox/linux/network/clients.h"
#include "sandbox/linux/network/lookups.h"
#include "sandbox/linux/network/marks.h"
#include "sandbox/linux/network/program.h"
#include "sandbox/linux/network/waiting.h"

enum event { CLIENT_CAME, PROXY_SPOKE, LOOKUP_CAME, ANSWER_CAME };

struct doorway {
	int fd;
	enum proxy_listener kind;
	uint16_t port; /* for LISTENER_PUBLISH */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct gateway {
	struct answerer answerer; /* its `plan` is NULL if there is no gateway */
	struct arena arena;
	LIST_OF(struct doorway) doorways;
	bool listening, closed;
	int events;
	int control; /* -1 until the proxy starts */
	pid_t proxy; /* 0 unless it is yet to be reaped */
	int proxy_status;
} gateway;

static int watch(int fd, enum event what)
{
	struct epoll_event event = { EPOLLIN, { .u32 = what } };
	return or_errno(epoll_ctl(gateway.events, EPOLL_CTL_ADD, fd, &event));
}

static void unwatch(int fd)
{
	(void)epoll_ctl(gateway.events, EPOLL_CTL_DEL, fd, NULL);
}

static int add_doorway(struct doorway doorway)
{
	LIST_PUSH(&gateway.arena, &gateway.doorways, doorway);
	return watch(doorway.fd, CLIENT_CAME);
}

static void end_proxy(void)
{
	if (gateway.proxy && kill(gateway.proxy, SIGKILL) == 0)
		(void)waitpid(gateway.proxy, &gateway.proxy_status, 0);
	gateway.proxy = 0;
}

static void shut(void)
{
	gateway.closed = true;
	FOR_EACH(doorway, &gateway.doorways) {
		unwatch(doorway->fd);
		close(doorway->fd);
	}
	gateway.doorways.count = 0;
	unwatch(gateway.control);
	fd_close(&gateway.control);
	end_proxy();
}

static int fail(const struct error *why)
{
	shut();
	struct error text;
	error_fail(&text, "the network is closed: %s", why->message);
	edge_report_host(gateway.answerer.request, "the-network", 0, NULL,
			 (struct network_decision){ .rule = text.message });
	return -ENETUNREACH;
}

static int make_listeners(void)
{
	if (gateway.closed || !gateway.answerer.plan)
		return -ENETUNREACH;
	if (gateway.listening)
		return 0;
	gateway.listening = true;
	struct answerer *answerer = &gateway.answerer;
	const int *fds = answerer->listeners.fds;
	int r = listeners_open(answerer->plan, answerer->keeper, &answerer->listeners);
	if (r == 0 && plan_has(answerer->plan, DUTY_SHARED_NETWORK | DUTY_SESSION) &&
	    (r = lookups_start(fds[LISTENER_DNS_UDP], answerer->keeper)) >= 0)
		r = watch(r, LOOKUP_CAME);
	for (int kind = 0; r == 0 && kind < LISTENER_PUBLISH; kind++)
		if (fds[kind] >= 0)
			r = add_doorway(
				(struct doorway){ fds[kind], (enum proxy_listener)kind, 0 });
	if (r == 0)
		return 0;
	struct error why;
	error_set(&why, r, "cannot make the proxy's sockets");
	return fail(&why);
}

static void start_proxy(void)
{
	if (gateway.control >= 0 || make_listeners() < 0)
		return;
	struct error why;
	int r = program_start(&gateway.answerer.plan->policy->network, &gateway.proxy, &why);
	if (r < 0) {
		fail(&why);
		return;
	}
	gateway.control = r;
	r = watch(gateway.control, PROXY_SPOKE);
	if (r == 0 && gateway.answerer.plan->holds_calls && (r = waiting_start()) >= 0)
		r = watch(r, ANSWER_CAME);
	FOR_EACH(doorway, &gateway.doorways) {
		struct proxy_message message = { .kind = PROXY_LISTENER,
						 .value = doorway->kind,
						 .port = doorway->port,
						 .fd = doorway->fd,
						 .has_fd = true };
		unwatch(doorway->fd);
		r = r < 0 ? r : proxy_send(gateway.control, &message);
	}
	struct proxy_message start = { .kind = PROXY_START, .value = PROXY_VERSION };
	r = r < 0 ? r : proxy_send(gateway.control, &start);
	if (r < 0 && r != -EPIPE) {
		error_set(&why, r, "cannot give the proxy its sockets");
		fail(&why);
	}
}

static void describe_end(struct error *why)
{
	end_proxy();
	int status = gateway.proxy_status;
	if (WIFSIGNALED(status))
		error_fail(why, "the proxy was ended by signal %d", WTERMSIG(status));
	else
		error_fail(why, "the proxy exited with status %d", WEXITSTATUS(status));
}

static void hear_proxy(bool may_end)
{
	static char text[PROXY_TEXT_MAX];
	struct proxy_message message = { 0 };
	struct error why;
	int r = proxy_receive(gateway.control, &message, text);
	bool ended = r == -EPIPE;
	if (r == 0) {
		fd_close(&message.fd);
		r = answers_give(&gateway.answerer, gateway.control, &message);
		if (r == 0 || r == -EPIPE)
			return;
	}
	if (ended && may_end) {
		shut();
		return;
	}
	if (ended)
		describe_end(&why);
	else if (r == -EBADMSG && message.kind == PROXY_FAILED)
		error_fail(&why, "the proxy failed: %.1000s", text);
	else
		error_set(&why, r, "cannot talk to the proxy");
	fail(&why);
}

void gateway_serve(void)
{
	struct epoll_event event;
	pthread_mutex_lock(&lock);
	if (epoll_wait(gateway.events, &event, 1, 0) == 1) {
		if (event.data.u32 == CLIENT_CAME)
			start_proxy();
		else if (event.data.u32 == PROXY_SPOKE)
			hear_proxy(false);
		else if (event.data.u32 == ANSWER_CAME)
			answers_resume(&gateway.answerer, gateway.control);
		else
			lookups_carry();
	}
	pthread_mutex_unlock(&lock);
}

static int publish(uint16_t port, struct error *err)
{
	static const char *const hosts[] = { LOOPBACK_IPV4, LOOPBACK_IPV6 };
	for (size_t i = 0; i < COUNT_OF(hosts); i++) {
		struct address address = address_make(hosts[i], port);
		int r = listener_open(SOCK_STREAM, &address);
		if (r == -EAFNOSUPPORT || r == -EADDRNOTAVAIL)
			continue;
		/* Without a namespace, the command binds the port on the host's loopback itself. */
		if (r >= 0 && !gateway.answerer.plan->namespaces) {
			close(r);
			continue;
		}
		if (r < 0 || (r = add_doorway((struct doorway){ r, LISTENER_PUBLISH, port })) < 0)
			return error_set(err, r, "--publish %u: cannot listen on the host's %s",
					 port, hosts[i]);
	}
	return 0;
}

static int check_needs(const struct plan *plan, struct error *err)
{
	const struct network_policy *network = &plan->policy->network;
	bool listed = network->reach == NETWORK_LISTED;
	if (listed && network->socks_udp.on && !network->no_socks.on && !plan->namespaces)
		return error_fail(err, "enable_socks5_udp needs a network namespace, which this "
				       "host refuses; leave it out, or see `ultari doctor`");
	const char *path;
	bool needed =
		listed || (plan->namespaces && (network->grants.count || network->published.count));
	return needed ? own_program_find(&gateway.arena, PROXY_PROGRAM, &path, err) : 0;
}

int gateway_open(const struct plan *plan, const struct sandbox_request *request, int *ret_fd,
		 struct error *err)
{
	gateway = (struct gateway){ .control = -1, .listening = !plan_has(plan, DUTY_BROKER) };
	*ret_fd = -1;
	if (!plan->confined || plan->policy->network.reach == NETWORK_DIRECT)
		return 0;
	gateway.events = *ret_fd = epoll_create1(EPOLL_CLOEXEC);
	if (gateway.events < 0)
		return error_set(err, errno, "cannot prepare to watch the network");
	gateway.answerer.plan = plan;
	gateway.answerer.request = request;
	newest_start(plan->policy);

	int r = check_needs(plan, err);
	FOR_EACH(port, &plan->policy->network.published)
		if (r == 0 && request->argv)
			r = publish(*port, err);
	return r;
}

void gateway_set_keeper(pid_t keeper)
{
	if (gateway.answerer.plan && gateway.answerer.plan->namespaces)
		gateway.answerer.keeper = keeper;
}

void gateway_adopt(enum proxy_listener kind, int fd)
{
	(void)add_doorway((struct doorway){ fd, kind, 0 });
}

bool gateway_on_exit(pid_t pid, int status)
{
	if (pid != gateway.proxy)
		return false;
	gateway.proxy = 0;
	gateway.proxy_status = status;
	return true;
}

/* A command may send, close and exit before the proxy has even started. */
static void drain(void)
{
	struct epoll_event event;
	if (gateway.doorways.count && gateway.control < 0 && gateway.listening &&
	    epoll_wait(gateway.events, &event, 1, 0) == 1)
		start_proxy();
	if (gateway.control < 0)
		return;
	answers_resume(&gateway.answerer, gateway.control);
	(void)proxy_send(gateway.control, &(struct proxy_message){ .kind = PROXY_FINISH });
	for (int64_t end = time_steady_ms() + GATEWAY_DRAIN_MS; gateway.control >= 0;) {
		int64_t left = end - time_steady_ms();
		if (left <= 0 || wait_for_any(&(waitable){ gateway.control }, 1, left) < 0)
			return;
		hear_proxy(true);
	}
}

void gateway_close(void)
{
	if (!gateway.answerer.plan)
		return;
	drain();
	if (gateway.doorways.count)
		shut();
	gateway.answerer.plan = NULL;
	arena_free(&gateway.arena);
}

int gateway_address(enum proxy_listener kind, struct address *ret)
{
	pthread_mutex_lock(&lock);
	int r = make_listeners();
	const struct listeners *listeners = &gateway.answerer.listeners;
	*ret = kind == LISTENER_DNS_UDP ? listeners->name_server : listeners->addresses[kind];
	pthread_mutex_unlock(&lock);
	return r == 0 && !ret->length ? -ECONNREFUSED : r;
}

/* The proxy knows a client by its port only, so no one else may use that port on any address. */
static void take_port_alone(int fd, int family)
{
	struct address any = address_make(family == AF_INET6 ? "::" : "0.0.0.0", 0);
	(void)setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 0 }, sizeof(int));
	(void)bind(fd, &any.any, any.length);
}

int gateway_connect(int fd, const struct address *address, enum proxy_listener kind,
		    struct destination meant, struct standing standing)
{
	if (plan_has(gateway.answerer.plan, DUTY_SHARED_NETWORK))
		take_port_alone(fd, address->any.sa_family);
	if (plan_has(gateway.answerer.plan, DUTY_SESSION) && mark_set(fd) < 0)
		return -ENETUNREACH;
	/* Under the lock, so that the proxy's question finds the note. */
	pthread_mutex_lock(&lock);
	int r = gateway.closed ? -ENETUNREACH
			       : or_errno(connect(fd, &address->any, address->length));
	if (r == 0 || r == -EINPROGRESS)
		clients_note(gateway.answerer.plan, fd, kind, meant, standing);
	pthread_mutex_unlock(&lock);
	return r;
}

int gateway_hear_resolver(int fd)
{
	pthread_mutex_lock(&lock);
	int r = make_listeners();
	r = r < 0 ? r
		  : listeners_open_ear(&gateway.answerer.listeners, gateway.answerer.keeper, fd);
	r = r < 0 ? r : lookups_add_ear(r);
	pthread_mutex_unlock(&lock);
	return r;
}

int gateway_lookup_socket(void)
{
	pthread_mutex_lock(&lock);
	int r = make_listeners();
	r = r < 0 ? r : lookups_add_socket();
	pthread_mutex_unlock(&lock);
	return r;
}
