#include "server/loop_linux.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/wait.h"
#include "server/spawn_linux.h"
#include "server/worker_linux.h"

enum { POLL_IN, POLL_OUT, POLL_BELL, POLL_WORKERS };

enum {
	/* Well above the point where output waits, so that a flooding command can still be ended.
	 */
	REQUEST_BACKLOG_BYTES = 8 * LINES_BACKLOG_BYTES,
	FAREWELL_MS = 5000,
};

struct loop {
	struct server *server;
	int bell;
	size_t rounds;
	struct pollfd *polls;
	struct worker **workers; /* as they were when `polls` was filled */
	size_t count;
};

/* Returns whether there is work already. */
static bool fill_polls(struct loop *loop)
{
	struct server *server = loop->server;
	loop->count = server->worker_count;
	loop->polls = must_realloc(loop->polls, POLL_WORKERS + loop->count * WORKER_POLLS,
				   sizeof(*loop->polls));
	loop->workers = must_realloc(loop->workers, loop->count + 1, sizeof(struct worker *));

	size_t unsent = line_writer_unsent(&server->out);
	loop->polls[POLL_IN] =
		(struct pollfd){ server->in.fd, unsent < REQUEST_BACKLOG_BYTES ? POLLIN : 0, 0 };
	loop->polls[POLL_OUT] = (struct pollfd){ server->out.fd, unsent ? POLLOUT : 0, 0 };
	loop->polls[POLL_BELL] = (struct pollfd){ loop->bell, POLLIN, 0 };
	bool has_work = false;
	size_t i = 0;
	for (struct worker *worker = server->workers; worker; worker = worker->next, i++) {
		loop->workers[i] = worker;
		has_work |=
			worker_fill_polls(worker, loop->polls + POLL_WORKERS + i * WORKER_POLLS);
	}
	return has_work;
}

static int patience_ms(const struct server *server)
{
	if (!server->wake_ms)
		return -1;
	int64_t left = server->wake_ms - time_steady_ms();
	return left < 0 ? 0 : (int)(left < INT32_MAX ? left : INT32_MAX);
}

static int go_round(struct loop *loop)
{
	struct server *server = loop->server;
	int timeout = fill_polls(loop) ? 0 : patience_ms(server);
	bool awaits_quiet = standby_is_due() && (timeout < 0 || timeout > STANDBY_DELAY_MS);
	int ready = poll(loop->polls, POLL_WORKERS + loop->count * WORKER_POLLS,
			 awaits_quiet ? STANDBY_DELAY_MS : timeout);
	if (ready < 0)
		return errno == EINTR ? 0 : -errno;
	if (awaits_quiet && !ready)
		standby_start(server);

	if (loop->polls[POLL_BELL].revents)
		workers_reap(server, loop->bell);
	/* Each comes first in its turn, as the first may take all the room. */
	loop->rounds++;
	for (size_t n = 0; n < loop->count; n++) {
		size_t i = (n + loop->rounds) % loop->count;
		worker_serve(loop->workers[i], loop->polls + POLL_WORKERS + i * WORKER_POLLS);
	}
	if (loop->polls[POLL_IN].revents) {
		line_reader_fill(&server->in);
		server_dispatch(server);
	}
	if (patience_ms(server) == 0) {
		server->wake_ms = 0;
		server->protocol->on_wake(server);
	}
	server->out.broken |= loop->polls[POLL_OUT].revents & (POLLERR | POLLHUP | POLLNVAL);
	line_writer_flush(&server->out);
	return 0;
}

/* A client that has only stopped writing still gets what was ready for it. */
static void take_leave(struct server *server)
{
	for (struct worker *worker = server->workers; worker; worker = worker->next)
		worker_kill(worker);
	standby_end();
	server->protocol->on_end(server);
	struct pollfd out = { server->out.fd, POLLOUT, 0 };
	while (line_writer_unsent(&server->out) && poll(&out, 1, FAREWELL_MS) > 0)
		line_writer_flush(&server->out);
}

int loop_run(struct server *server, struct error *err)
{
	server->in.fd = STDIN_FILENO;
	server->out.fd = STDOUT_FILENO;
	AUTO_CLOSE int bell = workers_prepare(err);
	if (bell < 0)
		return bell;
	/* The flag is shared with whoever else has the stream, and a shell would stumble on it. */
	int flags = fcntl(STDOUT_FILENO, F_GETFL);
	if (flags < 0 ||
	    (!isatty(STDOUT_FILENO) && fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK) < 0))
		return error_set(err, errno, "cannot use the standard output");

	struct loop loop = { .server = server, .bell = bell };
	int r = 0;
	while (r == 0 && !server->in.ended && !server->out.broken)
		r = go_round(&loop);
	take_leave(server);
	(void)fcntl(STDOUT_FILENO, F_SETFL, flags);
	free(loop.polls);
	free(loop.workers);
	return r < 0 ? error_set(err, r, "cannot wait for the client")
		     : lines_check(&server->in, &server->out, "client", err);
}
