/* Binding, listening and connecting. */
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "base/linux/inode.h"
#include "base/path.h"
#include "sandbox/linux/broker/handlers.h"
#include "sandbox/linux/broker/internet.h"
#include "sandbox/linux/broker/owned.h"
#include "sandbox/linux/broker/permit.h"
#include "sandbox/linux/broker/waits.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/network/servers.h"
#include "sandbox/linux/thread.h"

enum { PATH_OFFSET = offsetof(struct sockaddr_un, sun_path) };

struct endpoint {
	const struct socket *socket;
	const struct address *address;
};

static bool is_unix(const struct socket *socket, const struct address *address)
{
	return socket->family == AF_UNIX && address->any.sa_family == AF_UNIX &&
	       address->length > PATH_OFFSET && address->length <= sizeof(address->local);
}

static bool is_path(const struct socket *socket, const struct address *address)
{
	return is_unix(socket, address) && address->local.sun_path[0];
}

/* The address of `name` in directory `fd`, or with no name, of `fd` itself. */
static int address_through(int fd, const char *name, struct address *ret)
{
	*ret = (struct address){ .local.sun_family = AF_UNIX, .length = sizeof(ret->local) };
	int length = snprintf(ret->local.sun_path, sizeof(ret->local.sun_path), "%s%s%s",
			      fd_link(fd).path, name[0] ? "/" : "", name);
	return length < (int)sizeof(ret->local.sun_path) ? 0 : -ENAMETOOLONG;
}

static int bind_to(const struct socket *socket, const struct address *address)
{
	return or_errno(bind(socket->fd, &address->any, address->length));
}

/*
 * Whether `path`, from our working directory, lies in the very directory that `place` does. If
 * something below that is protected, the way there must be the straight one, which cannot be moved.
 */
static bool means_the_same_to_us(const struct call *call, const char *path,
				 const struct place *place)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *folder = strchr(path, '/') ? path_parent(&arena, path) : ".";
	bool straight = paths_rule_below(&call->policy->paths, path_parent(&arena, place->path),
					 ACCESS_WRITE);
	if (straight && strstr(folder, ".."))
		return false;
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = straight ? RESOLVE_NO_SYMLINKS : RESOLVE_NO_MAGICLINKS };
	AUTO_CLOSE int fd = (int)syscall(SYS_openat2, AT_FDCWD, folder, &how, sizeof(how));
	struct stat ours;
	struct stat theirs;
	return fstat(fd, &ours) == 0 && fstat(place->parent, &theirs) == 0 &&
	       inode_is_same(&ours, &theirs);
}

struct binding {
	struct endpoint endpoint;
	int folder, result;
};

static void *bind_below(void *argument)
{
	struct binding *binding = argument;
	if (landlock_keep_sockets_below(binding->folder) == 0)
		binding->result = bind_to(binding->endpoint.socket, binding->endpoint.address);
	return NULL;
}

/* The kernel walks the text again, and another command may have put a link on its way by then. */
static int bind_by_text(const struct call *call, struct endpoint endpoint, int folder)
{
	if (!call_plan(call)->host.landlock_abi)
		return bind_to(endpoint.socket, endpoint.address);
	struct binding binding = { endpoint, folder, -EROFS };
	pthread_t thread;
	if (thread_start(bind_below, &binding, BROKER_STACK_BYTES, &thread) == 0)
		pthread_join(thread, NULL);
	return binding.result;
}

/* A socket keeps the text that it was bound with, and programs read it back. So we keep it too. */
static int bind_in_place(const struct call *call, const struct socket *socket,
			 const struct address *address, struct place *place)
{
	AUTO_CLOSE int home = open(".", O_PATH | O_CLOEXEC);
	AUTO_CLOSE int cwd = call_open_descriptor(call, AT_FDCWD);
	int r = -EROFS;
	if (home >= 0 && fchdir(cwd) == 0) {
		if (means_the_same_to_us(call, address->local.sun_path, place))
			r = bind_by_text(call, (struct endpoint){ socket, address }, place->parent);
		if (fchdir(home) < 0)
			return -errno;
	}
	if (r != -EROFS)
		return r;
	struct address direct;
	(void)permit_through_host(call, place);
	r = address_through(place->parent, place->name, &direct);
	return r < 0 ? r : bind_to(socket, &direct);
}

/* A command with no broker may have moved a server's socket over it. Ours is not listening yet. */
static bool is_just_bound(const struct socket *bound, const struct place *place)
{
	struct address direct;
	AUTO_CLOSE int probe = socket(AF_UNIX, bound->type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (probe < 0 || !S_ISSOCK(place->st.st_mode) ||
	    address_through(place->file, "", &direct) < 0)
		return false;
	/* Some servers bind with every permission masked, and set the mode afterwards. */
	mode_t mode = place->st.st_mode & ALLPERMS;
	bool opened = !(mode & S_IWUSR) && chmod(direct.local.sun_path, mode | S_IWUSR) == 0;
	int r = or_errno(connect(probe, &direct.any, direct.length));
	if (opened)
		(void)chmod(direct.local.sun_path, mode);
	return r == (bound->type == SOCK_DGRAM ? 0 : -ECONNREFUSED);
}

static int bind_path(const struct call *call, const struct socket *socket,
		     const struct address *address)
{
	AUTO_PLACE(place);
	int r = place_resolve(call, AT_FDCWD, address->local.sun_path, NAME_ONLY | TO_CHANGE,
			      &place);
	if (r < 0)
		return permit_unresolved(call, &place, PATH_WRITE, "create", r);
	r = place.exists ? -EADDRINUSE : permit(call, &place, PATH_WRITE, "create");
	if (r == 0)
		r = call_adopt_umask(call);
	if (r == 0)
		r = bind_in_place(call, socket, address, &place);
	if (r == 0 && place_pin(&place) == 0 && is_just_bound(socket, &place))
		owned_add_file(fd_take(&place.file));
	return r;
}

/* Others have such names too, and Landlock's scope binds no connect() that we make. */
static bool judges_abstract_names(const struct plan *plan)
{
	return plan_has(plan, DUTY_SHARED_NETWORK) ||
	       (plan_has(plan, DUTY_SESSION) && plan->host.landlock_abi < LANDLOCK_ABI_UNIX);
}

static void own_abstract_name(const struct socket *socket)
{
	struct address bound = { .length = sizeof(bound.local) };
	if (getsockname(socket->fd, &bound.any, &bound.length) == 0)
		owned_add_name(bound.bytes, bound.length);
}

static int bind_other(const struct call *call, const struct socket *socket,
		      const struct address *address)
{
	bool closed = socket_is_internet(socket) && plan_has(call_plan(call), DUTY_LOOPBACK);
	int r = closed ? internet_before_bind(call, socket, address) : 0;
	if (r == 0)
		r = bind_to(socket, address);
	if (r == 0 && closed)
		servers_own(socket->fd);
	if (r == 0 && socket->family == AF_UNIX)
		own_abstract_name(socket);
	return r;
}

/* Its first two arguments are a socket and an address, and its third is that address's length. */
static int take_both(const struct call *call, struct socket *socket, struct address *address)
{
	int r = address_read(call, call->args[1], call_int(call, 2), address);
	return r < 0 ? r : socket_take(call, call_int(call, 0), socket);
}

long on_bind(struct call *call)
{
	AUTO_SOCKET(socket);
	struct address address;
	int r = take_both(call, &socket, &address);
	if (r < 0)
		return r == -EISCONN ? -EINVAL : r;
	if (is_path(&socket, &address))
		return bind_path(call, &socket, &address);
	const struct plan *plan = call_plan(call);
	if (plan_has(plan, DUTY_SESSION) && socket_is_internet(&socket))
		return internet_bind_in_session(call, &socket, &address);
	/* Whatever this becomes, Landlock judges a path and the namespace holds the rest. */
	if (!plan_has(plan, DUTY_SHARED_NETWORK) && socket_is_internet(&socket))
		(void)internet_before_bind(call, &socket, &address);
	if (!judges_abstract_names(plan) && plan->host.landlock_abi)
		return CALL_CONTINUE;

	r = bind_other(call, &socket, &address);
	if (r == -EADDRINUSE && !plan->host.copies_descriptors) {
		sockets_forget_closed(call);
		r = bind_other(call, &socket, &address);
	}
	if (r == 0 && socket.family == AF_NETLINK)
		socket_forget(&socket);
	return r;
}

long on_listen(struct call *call)
{
	AUTO_SOCKET(socket);
	int r = socket_take(call, call_int(call, 0), &socket);
	if (r < 0)
		return r == -EISCONN ? CALL_CONTINUE : r;
	if (socket_is_internet(&socket))
		servers_own(socket.fd);
	socket_forget(&socket);
	/* Peers of a Unix socket are told who called listen(), and it opens nothing by itself. */
	return CALL_CONTINUE;
}

static int permit_hosts_socket(const struct call *call, const char *name)
{
	struct network_decision decision = network_decide_socket(&call->policy->network, name);
	if (decision.verdict == VERDICT_ALLOW)
		return 0;
	call_refuse(call, &(struct edge){ .kind = EDGE_SOCKET,
					  .op = "connect",
					  .target = name,
					  .network = decision });
	return -EACCES;
}

static int connect_once(void *argument)
{
	const struct endpoint *endpoint = argument;
	const struct address *address = endpoint->address;
	return or_errno(connect(endpoint->socket->fd, &address->any, address->length));
}

static long connect_to(struct call *call, const struct socket *socket,
		       const struct address *address)
{
	struct endpoint endpoint = { socket, address };
	int r = socket_blocks(socket) ? waits_run(call, connect_once, &endpoint)
				      : connect_once(&endpoint);
	if (r == 0 || r == -EINPROGRESS) {
		if (socket_is_internet(socket) && socket->type == SOCK_DGRAM)
			servers_own(socket->fd); /* so that it can be answered */
		else
			socket_forget(socket);
	}
	return r;
}

/* Continuing is faster, and lets the server see who called. It needs a wall for every address. */
static long connect_inside(struct call *call, const struct socket *socket,
			   const struct address *address)
{
	const struct plan *plan = call_plan(call);
	if (plan_has(plan, DUTY_SHARED_NETWORK) || plan->host.landlock_abi < LANDLOCK_ABI_UNIX)
		return connect_to(call, socket, address);
	if (socket_blocks(socket))
		waits_mark(call);
	return CALL_CONTINUE;
}

static long connect_path(struct call *call, const struct socket *socket,
			 const struct address *address)
{
	AUTO_PLACE(place);
	int r = place_resolve(call, AT_FDCWD, address->local.sun_path, FOLLOW_LAST, &place);
	if (r == 0)
		r = place_pin(&place);
	if (r == 0 && !S_ISSOCK(place.st.st_mode))
		r = -ECONNREFUSED;
	if (r < 0)
		return r;
	struct address direct;
	r = address_through(place.file, "", &direct);
	if (r < 0)
		return r;

	if (owned_has_file(&place.st))
		return connect_inside(call, socket, &direct);
	r = permit_hosts_socket(call, place.path);
	return r < 0 ? r : connect_to(call, socket, &direct);
}

static long connect_abstract(struct call *call, const struct socket *socket,
			     const struct address *address)
{
	if (!judges_abstract_names(call_plan(call)) ||
	    owned_has_name(address->bytes, address->length))
		return connect_inside(call, socket, address);

	/* Written as ss(8) does, with "@" for each NUL. */
	char name[sizeof(address->bytes)] = "";
	for (size_t i = 0; i < address->length - PATH_OFFSET; i++)
		name[i] = (char)(address->local.sun_path[i] ? address->local.sun_path[i] : '@');
	int r = permit_hosts_socket(call, name);
	return r < 0 ? r : connect_to(call, socket, address);
}

static long connect_internet(struct call *call, const struct socket *socket,
			     struct address *address)
{
	address_specify(address);
	int route = internet_route(call, socket, address);
	if (route == ROUTE_AS_ASKED)
		return connect_inside(call, socket, address);
	if (route == ROUTE_CHANGED)
		return connect_to(call, socket, address);
	if (route == ROUTE_CONNECTED || route == -EINPROGRESS)
		socket_forget(socket);
	return route == ROUTE_CONNECTED ? 0 : route;
}

/* The kernel also frees a UDP socket from its device, which would open it to the whole network. */
static long disconnect(struct call *call, const struct socket *socket,
		       const struct address *address)
{
	long r = connect_inside(call, socket, address);
	if (r == 0 && socket->type == SOCK_DGRAM && plan_has(call_plan(call), DUTY_LOOPBACK) &&
	    socket_tie_to_loopback(socket->fd) < 0)
		(void)shutdown(socket->fd, SHUT_RDWR);
	return r;
}

long on_connect(struct call *call)
{
	AUTO_SOCKET(socket);
	struct address address;
	int r = take_both(call, &socket, &address);
	if (r < 0)
		return r;
	if (is_path(&socket, &address))
		return connect_path(call, &socket, &address);
	if (is_unix(&socket, &address))
		return connect_abstract(call, &socket, &address);
	if (!socket_is_internet(&socket))
		return connect_inside(call, &socket, &address);
	return address.any.sa_family == AF_UNSPEC ? disconnect(call, &socket, &address)
						  : connect_internet(call, &socket, &address);
}
