#include "sandbox/linux/nested/client.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "base/linux/terminal.h"
#include "base/status.h"
#include "policy/intersect.h"
#include "sandbox/linux/holds/widen.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/nested/door.h"
#include "sandbox/linux/nested/link.h"
#include "sandbox/linux/nested/relay.h"
#include "sandbox/linux/signals.h"

struct client {
	const struct sandbox_request *request;
	int link, signals;
	struct terminal terminal;
	struct relay relay;
	bool interrupted;
	int outcome;
	struct sandbox_result result;
	struct error *err;
};

static int knock(enum door_request request)
{
	return or_errno(TEMP_FAILURE_RETRY(prctl(DOOR_OPTION, (long)request, 0L, 0L, 0L)));
}

/* The kernel says EINVAL, and a foreign filter EPERM or ENOSYS. */
bool nested_is_inside(void)
{
	int r = knock(DOOR_PROBE);
	return r == -EOPNOTSUPP || r == -DOOR_NO_BROKER;
}

static int explain_refusal(int result, struct error *err)
{
	if (result == -DOOR_NO_BROKER)
		return error_fail(err, "cannot make a sandbox inside one that has no broker; start "
				       "the outer one without --watch none, or see `ultari doctor` "
				       "outside it");
	if (result == -DOOR_TOO_DEEP)
		return error_fail(err, "more than %d sandboxes are nested; look for a loop",
				  NESTED_MAX_DEPTH);
	if (result == -DOOR_TOO_MANY)
		return error_fail(err,
				  "%d sandboxes are running inside this one; wait for one to end",
				  NESTED_MAX_SIBLINGS);
	return error_set(err, result, "the outer sandbox refused to make another");
}

static int explain_plea_refusal(int result, struct error *err)
{
	if (result == -DOOR_NO_BROKER)
		return error_fail(err,
				  "this sandbox has no broker, so nothing can be granted while it "
				  "runs; start the command again with --grant GRANT");
	if (result == -EOPNOTSUPP || result == -EBADMSG)
		return error_fail(err,
				  "this sandbox was made by another release of ultari; start the "
				  "command again with --grant GRANT");
	return error_set(err, result, "cannot reach the sandbox's supervisor");
}

int sandbox_plead(const struct plea *plea, bool *ret_granted, struct buffer *reply,
		  struct error *err)
{
	AUTO_WIRE struct wire wire = { 0 };
	struct plea copy = *plea;
	if (!wire_plea(&wire, &copy))
		return error_fail(err,
				  "a request holds at most %d grants, and %d KiB with its reason",
				  PLEA_MAX_GRANTS, PLEA_MAX_BYTES >> 10);
	if (!nested_is_inside())
		return error_fail(err,
				  "there is no ultari sandbox around this command, so nothing to "
				  "request; outside one, use `ultari run --grant GRANT`");
	char text[PLEA_MAX_REPLY_BYTES] = "";
	int r = or_errno(TEMP_FAILURE_RETRY(
		prctl(DOOR_OPTION, (long)DOOR_PLEA, wire.out.data, wire.out.length, text)));
	if (r < 0 && r != -DOOR_NOBODY_TO_ASK)
		return explain_plea_refusal(r, err);
	*ret_granted = r > 0;
	buffer_add(reply, text);
	if (r <= 0 && !text[0])
		buffer_add(reply, "Not granted: no one can be asked. Start the command again with "
				  "--grant GRANT.\n");
	return 0;
}

/* We can reach no store, so what was approved comes from the outer sandbox. */
static void inherit_approvals(struct policy *policy, const struct policy *outer)
{
	bool read_only = policy->profile && strcmp(policy->profile, ":read-only") == 0;
	grant_list grants = { 0 };
	FOR_EACH(grant, &outer->grants)
		if (!read_only || (grant->kind != GRANT_WRITE && grant->kind != GRANT_GIT))
			LIST_PUSH(&policy->arena, &grants, *grant);
	const struct policy *wider = widen(&policy->arena, policy, outer, grants);
	policy->paths = wider->paths;
	policy->network = wider->network;
	FOR_EACH(grant, &grants)
		if (grant->kind == GRANT_NETWORK && !policy->network.grant_barred)
			policy->network.reach = NETWORK_DIRECT;
}

int sandbox_narrow(struct policy *policy, struct error *err)
{
	if (!nested_is_inside())
		return 0;
	AUTO_CLOSE int fd = knock(DOOR_DESCRIBE);
	if (fd < 0)
		return explain_refusal(fd, err);
	struct nest *nest = arena_alloc(&policy->arena, sizeof(*nest));
	int r = nest_read(fd, &policy->arena, nest, err);
	if (r < 0)
		return r;
	inherit_approvals(policy, &nest->policy);
	return policy_intersect(policy, &nest->policy, err);
}

static struct order make_order(const struct sandbox_request *request)
{
	struct order order = {
		.policy = *request->policy,
		.argv = (char **)request->argv,
		.envp = (char **)request->envp,
		.command = request->command,
		.timeout_ms = request->timeout_ms,
		.umask = umask(0),
		.wants_terminal = request->argv && terminal_find().lent,
	};
	umask(order.umask);
	sigset_t blocked;
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int signal = 1; signal < NSIG; signal++) {
		struct sigaction action;
		uint64_t bit = UINT64_C(1) << (signal - 1);
		if (sigismember(&blocked, signal) == 1)
			order.blocked |= bit;
		if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			order.ignored |= bit;
	}
	return order;
}

static int send_order(int link, const struct buffer *order)
{
	static const int streams[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
	int r = link_send(link, &order->length, sizeof(order->length), streams, COUNT_OF(streams));
	for (size_t at = 0; r == 0 && at < order->length; at += LINK_PACKET_BYTES) {
		size_t left = order->length - at;
		r = link_send(link, order->data + at,
			      left < LINK_PACKET_BYTES ? left : LINK_PACKET_BYTES, NULL, 0);
	}
	/* A sibling that has left says why by itself. */
	return r == -EPIPE ? 0 : r;
}

static void pass_signal(struct client *client, int signal, bool typed)
{
	if (signal == SIGWINCH || signal == SIGCONT)
		relay_resume(&client->relay);
	if (signal != SIGWINCH || client->relay.master < 0)
		(void)link_send(client->link, (char[]){ (char)signal, (char)typed }, 2, NULL, 0);
}

static void follow_stop(struct client *client)
{
	relay_pause(&client->relay);
	terminal_stop_job(SIGTSTP, false);
	pass_signal(client, SIGCONT, false);
}

static void on_signal(struct client *client)
{
	struct signalfd_siginfo info;
	if (read(client->signals, &info, sizeof(info)) != sizeof(info))
		return;
	terminal_note_signal(&client->terminal, &info);
	pass_signal(client, (int)info.ssi_signo, terminal_was_typed(&info));
}

/* Returns whether more is to come. The link ends once nothing of the command is left. */
static bool on_reply(struct client *client)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct packet packet;
	struct reply reply = { 0 };
	if (link_receive(client->link, &packet) < 0)
		return false;
	struct wire wire = wire_reader(&arena, packet.bytes, packet.size);
	if (!wire_reply(&wire, &reply))
		return false;

	if (reply.kind == REPLY_TERMINAL && packet.fd_count) {
		client->relay.master = packet.fds[0];
		relay_resume(&client->relay);
	} else if (reply.kind == REPLY_EDGE && client->request->on_edge) {
		client->request->on_edge(client->request->context, &reply.edge);
	} else if (reply.kind == REPLY_STOPPED) {
		follow_stop(client);
	} else if (reply.kind == REPLY_RESULT) {
		client->result = reply.result;
	} else if (reply.kind == REPLY_INTERRUPTED) {
		client->interrupted = true;
	} else if (reply.kind == REPLY_FAILED) {
		client->outcome = error_fail(client->err, "%s", reply.problem);
	}
	return true;
}

static void serve(struct client *client)
{
	struct pollfd sources[2 + RELAY_SOURCES] = { { client->link, POLLIN, 0 },
						     { client->signals, POLLIN, 0 } };
	for (bool open = true; open;) {
		relay_watch(&client->relay, sources + 2);
		if (TEMP_FAILURE_RETRY(poll(sources, COUNT_OF(sources), -1)) < 0)
			break;
		relay_move(&client->relay, sources + 2);
		if (sources[1].revents)
			on_signal(client);
		if (sources[0].revents)
			open = on_reply(client);
	}
	relay_pause(&client->relay);
	fd_close(&client->relay.master);
}

int nested_run(const struct sandbox_request *request, struct sandbox_result *ret, struct error *err)
{
	struct order order = make_order(request);
	AUTO_WIRE struct wire wire = { 0 };
	if (!wire_order(&wire, &order))
		return error_fail(err,
				  "the policy and command are too large for a sandbox inside "
				  "another: the limits are %d rules, %d globs and %d MiB",
				  NESTED_MAX_ITEMS, NESTED_MAX_GLOBS, NESTED_MAX_BYTES >> 20);
	AUTO_CLOSE int link = knock(DOOR_SIBLING);
	if (link < 0)
		return explain_refusal(link, err);

	/* They stay blocked: one meant for the command must not cut our report short. */
	sigset_t passed = signals_passed();
	if (request->argv)
		sigprocmask(SIG_BLOCK, &passed, NULL);
	AUTO_CLOSE int signals = or_errno(signalfd(-1, &passed, SFD_CLOEXEC));
	int r = signals < 0 ? signals : send_order(link, &wire.out);
	if (r < 0)
		return error_set(err, r, "cannot ask the outer sandbox for another");

	struct client client = {
		.request = request,
		.link = link,
		.signals = signals,
		.terminal = terminal_find(),
		.relay.master = -1,
		.result.status = STATUS_SIGNAL_BASE + SIGKILL, /* unless it lives to say more */
		.err = err,
	};
	serve(&client);
	if (client.interrupted)
		terminal_finish(&client.terminal, SIGINT);
	*ret = client.result;
	return client.outcome;
}

void nested_survey(const struct policy *policy, struct arena *arena, struct sandbox_survey *ret)
{
	struct error err;
	struct sandbox_result result;
	bool ok = nested_run(&(struct sandbox_request){ .policy = policy }, &result, &err) == 0;
	*ret = (struct sandbox_survey){ 0 };
	if (ok)
		ret->backend = "a sibling of the ultari sandbox around us, and never wider than it";
	else
		ret->problem = arena_strdup(arena, err.message);
	LIST_PUSH(arena, &ret->checks,
		  ((struct sandbox_check){ .name = "outer sandbox",
					   .ok = ok,
					   .detail = ok ? "makes siblings" : ret->problem }));
}
