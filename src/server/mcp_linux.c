/* The processes and streams of `ultari mcp`. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/linux/child.h"
#include "base/status.h"
#include "exec/exec.h"
#include "server/mcp_relay.h"
#include "store/session.h"

enum { SIGNALS, CLIENT_IN, CLIENT_OUT, SERVER_IN, SERVER_OUT, FIRST_ASKER };
enum { ASKER_FD = 3 };

struct loop {
	struct mcp_relay relay;
	int signals;
	pid_t server; /* 0 once it has ended */
	int status;
	int64_t deadline; /* of the next step in ending; 0 until one side has gone */
	int next_signal;
};

__attribute__((noreturn)) static void run_server(const struct mcp_request *request, pid_t parent)
{
	if (!child_ends_with(parent, SIGKILL))
		_exit(STATUS_FAILED);
	struct error err;
	const struct exec_request exec = { .job = request->job, .argv = request->argv };
	int r = exec_run_and_describe(&exec, &err);
	if (r < 0)
		error_print(&err);
	_exit(r < 0 ? STATUS_FAILED : r);
}

static int start_server(struct loop *loop, const sigset_t *usual_mask, struct error *err)
{
	int in[2];
	int out[2];
	if (pipe2(in, O_CLOEXEC) < 0 || pipe2(out, O_CLOEXEC) < 0)
		return error_set(err, errno, "cannot make a pipe");
	pid_t parent = getpid();
	loop->server = fork();
	if (loop->server < 0)
		return error_set(err, errno, "cannot start the server");
	if (loop->server == 0 && (dup2(in[0], STDIN_FILENO) < 0 || dup2(out[1], STDOUT_FILENO) < 0))
		_exit(STATUS_FAILED);
	close(in[0]);
	close(out[1]);
	if (loop->server == 0) {
		close(in[1]);
		close(out[0]);
		close(loop->signals);
		sigprocmask(SIG_SETMASK, usual_mask, NULL);
		run_server(loop->relay.request, parent);
	}
	loop->relay.server = (struct mcp_peer){ .from.fd = out[0], .to.fd = in[1] };
	fcntl(out[0], F_SETFL, O_NONBLOCK);
	fcntl(in[1], F_SETFL, O_NONBLOCK);
	return 0;
}

/* It keeps none of our streams open. Signals stay blocked: it ends when its own stream does. */
int mcp_asker_start(const struct mcp_relay *relay, const struct mcp_plea *plea, struct error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_set(err, errno, "cannot make a socket pair");
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t pid = fork();
	if (pid != 0)
		return pid < 0 ? error_set(err, errno, "cannot start a question") : fd_take(&ours);
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
	    dup2(theirs, ASKER_FD) < 0)
		_exit(STATUS_FAILED);
	closefrom(ASKER_FD + 1);
	mcp_question_ask(relay, plea, ASKER_FD);
	_exit(0);
}

void mcp_asker_abandon(int fd)
{
	shutdown(fd, SHUT_WR);
}

static void begin_ending(struct loop *loop)
{
	if (loop->deadline)
		return;
	loop->deadline = time_steady_ms() + MCP_GRACE_MS;
	loop->relay.client.from.ended = true;
	mcp_questions_cancel(&loop->relay, NULL);
}

static void press_server(struct loop *loop, int signal)
{
	begin_ending(loop);
	if (loop->server)
		kill(loop->server, signal);
	loop->deadline = time_steady_ms() + MCP_GRACE_MS;
	loop->next_signal = loop->server ? SIGKILL : 0;
}

static void take_signals(struct loop *loop)
{
	for (struct signalfd_siginfo info; read(loop->signals, &info, sizeof(info)) > 0;)
		if (info.ssi_signo != SIGCHLD && info.ssi_signo != SIGPIPE)
			press_server(loop, (int)info.ssi_signo);
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid != loop->server)
			continue;
		loop->server = 0;
		loop->status = child_exit_status(status);
	}
}

static void hear_peer(struct mcp_relay *relay, struct mcp_peer *peer)
{
	struct error err;
	bool is_client = peer == &relay->client;
	line_reader_fill(&peer->from);
	struct line line;
	for (enum line_status status;
	     (status = line_reader_next(&peer->from, &line)) != LINE_NONE;) {
		if (status == LINE_READY) {
			(is_client ? mcp_from_client : mcp_from_server)(relay, line);
			continue;
		}
		error_fail(&err, "an MCP message of more than %d MiB was dropped",
			   LINE_MAX_BYTES >> 20);
		if (is_client)
			mcp_reply(peer, mcp_error(NULL, MCP_INVALID_REQUEST, err.message));
		else
			error_print(&err);
	}
}

/* What the other side sends it never stops us reading it: that could make two writers wait for each
 * other. */
static struct pollfd input_of(struct mcp_peer *peer, const struct mcp_peer *other)
{
	if (!line_writer_is_full(&peer->to))
		peer->replied = 0;
	bool has_room = !line_writer_is_full(&other->to) && peer->replied < LINES_BACKLOG_BYTES;
	return (struct pollfd){ has_room && !peer->from.ended ? peer->from.fd : -1, POLLIN, 0 };
}

/* With nothing to send, it still tells us when the reader has gone. */
static struct pollfd output_of(const struct mcp_peer *peer)
{
	return (struct pollfd){ peer->to.broken ? -1 : peer->to.fd,
				line_writer_unsent(&peer->to) ? POLLOUT : 0, 0 };
}

static void flush_peer(struct mcp_peer *peer, short events)
{
	peer->to.broken |= (events & (POLLERR | POLLHUP | POLLNVAL)) != 0;
	line_writer_flush(&peer->to);
}

static void wait_and_relay(struct loop *loop)
{
	struct mcp_relay *relay = &loop->relay;
	struct pollfd sources[FIRST_ASKER + MCP_MAX_QUESTIONS] = {
		[SIGNALS] = { .fd = loop->signals, .events = POLLIN },
		[CLIENT_IN] = input_of(&relay->client, &relay->server),
		[CLIENT_OUT] = output_of(&relay->client),
		[SERVER_IN] = input_of(&relay->server, &relay->client),
		[SERVER_OUT] = output_of(&relay->server),
	};
	struct pollfd *askers = sources + FIRST_ASKER;
	for (size_t i = 0; i < MCP_MAX_QUESTIONS; i++)
		askers[i] =
			(struct pollfd){ relay->held[i].call.json ? relay->held[i].asker.fd : -1,
					 POLLIN, 0 };
	int64_t left = loop->deadline - time_steady_ms();
	if (poll(sources, COUNT_OF(sources), loop->deadline ? (int)(left > 0 ? left : 0) : -1) < 0)
		return;

	/* The client first, so that a call which it has cancelled is not made. */
	if (sources[CLIENT_IN].revents)
		hear_peer(relay, &relay->client);
	for (size_t i = 0; i < MCP_MAX_QUESTIONS; i++)
		if (askers[i].revents)
			mcp_question_hear_asker(relay, &relay->held[i]);
	if (sources[SERVER_IN].revents)
		hear_peer(relay, &relay->server);
	if (sources[SIGNALS].revents)
		take_signals(loop);
	flush_peer(&relay->server, sources[SERVER_OUT].revents);
	flush_peer(&relay->client, sources[CLIENT_OUT].revents);
}

static bool has_work(const struct loop *loop)
{
	const struct mcp_relay *relay = &loop->relay;
	for (size_t i = 0; i < MCP_MAX_QUESTIONS; i++)
		if (relay->held[i].call.json)
			return true;
	return loop->server || !relay->server.from.ended || line_writer_unsent(&relay->client.to);
}

/* As the protocol has it: the server's input is closed, then comes SIGTERM, then SIGKILL. */
static void relay_to_the_end(struct loop *loop)
{
	struct mcp_relay *relay = &loop->relay;
	while (has_work(loop)) {
		wait_and_relay(loop);
		if (relay->client.from.ended || relay->client.to.broken ||
		    relay->server.from.ended || relay->server.to.fault || !loop->server)
			begin_ending(loop);
		if (loop->deadline && !line_writer_unsent(&relay->server.to)) {
			fd_close(&relay->server.to.fd);
			relay->server.to.broken = true;
		}
		if (!loop->deadline || time_steady_ms() < loop->deadline)
			continue;
		if (!loop->next_signal)
			return;
		press_server(loop, loop->next_signal);
	}
}

static void relay_on_our_streams(struct loop *loop)
{
	loop->relay.client = (struct mcp_peer){ .from.fd = STDIN_FILENO, .to.fd = STDOUT_FILENO };
	int flags = fcntl(STDOUT_FILENO, F_GETFL);
	fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK);
	relay_to_the_end(loop);
	fcntl(STDOUT_FILENO, F_SETFL, flags);
}

static void release(struct mcp_relay *relay)
{
	struct error ignored; /* it also ends after a day */
	AUTO_STORE struct store store = { .root = relay->request->job->store.root };
	if (relay->has_asked && relay->job_request.session != relay->request->job_request.session)
		session_end(&store, relay->job_request.session, &ignored);
	json_decref(relay->initializing);
	json_decref(relay->listings);
	json_decref(relay->hints);
	struct mcp_peer *peers[] = { &relay->client, &relay->server };
	for (size_t i = 0; i < COUNT_OF(peers); i++) {
		line_reader_free(&peers[i]->from);
		line_writer_free(&peers[i]->to);
	}
}

int mcp_serve(const struct mcp_request *request, struct error *err)
{
	static const int handled[] = { SIGCHLD, SIGPIPE, SIGTERM, SIGINT, SIGHUP };
	sigset_t mask;
	sigset_t usual_mask;
	sigemptyset(&mask);
	for (size_t i = 0; i < COUNT_OF(handled); i++)
		sigaddset(&mask, handled[i]);
	(void)signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &mask, &usual_mask);
	AUTO_CLOSE int signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals < 0)
		return error_set(err, errno, "cannot watch signals");

	struct loop loop = { .relay = { .request = request, .job_request = request->job_request },
			     .signals = signals,
			     .status = STATUS_FAILED,
			     .next_signal = SIGTERM };
	int r = start_server(&loop, &usual_mask, err);
	if (r < 0)
		return r;
	struct mcp_relay *relay = &loop.relay;
	struct arena *arena = &request->job->arena;
	relay->id_prefix =
		arena_printf(arena, "ultari-%s%s-", store_new_id(arena), store_new_id(arena));
	relay->listings = json_array();
	relay->hints = json_object();
	/* It starts at the first question, and ends with us. */
	if (!request->job_request.session && request->job->store.root) {
		relay->job_request.session = arena_printf(arena, "mcp-%s", store_new_id(arena));
		relay->job_request.looks_only = true;
	}
	relay_on_our_streams(&loop);
	r = lines_check(&relay->client.from, &relay->client.to, "client", err);
	if (r == 0)
		r = lines_check(&relay->server.from, &relay->server.to, "server", err);
	release(relay);
	return r < 0 ? r : loop.status;
}
