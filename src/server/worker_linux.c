#include "server/worker_linux.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/ttydefaults.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/linux/child.h"
#include "server/base64.h"
#include "server/spawn_linux.h"

enum {
	PIPE_BYTES = 64 << 10,
	WIDE_PIPE_BYTES = 256 << 10,
	CHUNK_BYTES = 255 << 10,
};

enum { POLL_EVENTS, POLL_INPUT, POLL_OUTPUTS };

static void add_worker(struct call *call, const struct worker_request *request, pid_t pid,
		       struct channels *channels)
{
	struct server *server = call->server;
	struct worker *worker = must_realloc(NULL, 1, sizeof(*worker));
	*worker = (struct worker){
		.next = server->workers,
		.server = server,
		.hooks = request->hooks,
		.context = request->context,
		.name = must_strdup(request->name),
		.call_id = json_incref(call->id),
		.changes_files = request->changes_files,
		.has_input = request->has_input || request->has_terminal,
		.has_terminal = request->has_terminal,
		.process = pid,
		.events.fd = fd_take(&channels->ours[EVENTS_FD]),
		.input.fd = fd_take(&channels->ours[STDIN_FILENO]),
		.outputs = { fd_take(&channels->ours[STDOUT_FILENO]),
			     fd_take(&channels->ours[STDERR_FILENO]) },
	};
	server->workers = worker;
	server->worker_count++;
}

int worker_start(struct call *call, const struct worker_request *request, json_t *order)
{
	json_auto_t *owned = order;
	if (!owned)
		return error_fail(&call->err, "the request cannot be put as JSON");
	if (call->server->worker_count >= WORKERS_MAX)
		return error_fail(&call->err, "%d commands are running; wait for one to end",
				  WORKERS_MAX);
	if (request->name && strlen(request->name) > SERVER_MAX_ID_BYTES)
		return error_fail(&call->err, "a processId can have %d bytes at most",
				  SERVER_MAX_ID_BYTES);
	if (request->name && worker_find(call->server, request->name))
		return error_fail(&call->err, "process %s already exists", request->name);

	__attribute__((cleanup(channels_close))) struct channels channels;
	pid_t pid = spawn_worker(call->server, request, order, &channels);
	if (pid < 0) {
		call->code = RPC_INTERNAL_ERROR;
		return error_set(&call->err, pid, "cannot start a process");
	}
	add_worker(call, request, pid, &channels);
	return 0;
}

static void flush_input(struct worker *worker)
{
	line_writer_flush(&worker->input);
	if (worker->input.broken || (worker->input_ends && !line_writer_unsent(&worker->input)))
		fd_close(&worker->input.fd);
}

int worker_write(struct worker *worker, const char *base64, struct error *err)
{
	if (line_writer_unsent(&worker->input) > WORKER_MAX_UNREAD_BYTES)
		return error_fail(err, "the command has left %d MiB of its input unread; try later",
				  WORKER_MAX_UNREAD_BYTES >> 20);
	int r = base64_decode(base64, &worker->input.queue, err);
	flush_input(worker);
	return r;
}

void worker_end_input(struct worker *worker)
{
	if (worker->has_terminal && worker_takes_input(worker))
		buffer_add(&worker->input.queue, (char[]){ CEOF, '\0' });
	worker->input_ends = true;
	flush_input(worker);
}

int worker_resize(struct worker *worker, struct terminal_size size, struct error *err)
{
	if (!worker->has_terminal)
		return error_fail(err, "the command has no terminal; start it with `tty`");
	int r = worker->outputs[WORKER_STDOUT] < 0
			? 0
			: spawn_set_size(worker->outputs[WORKER_STDOUT], size);
	return r < 0 ? error_set(err, r, "cannot resize the terminal") : 0;
}

void worker_interrupt(struct worker *worker)
{
	if (worker->process)
		kill((pid_t)worker->process, SIGINT);
}

void worker_kill(struct worker *worker)
{
	if (worker->process && !worker->outcome)
		kill((pid_t)worker->process, spawn_end_signal(worker->changes_files));
}

void workers_reap(struct server *server, int bell)
{
	struct signalfd_siginfo info;
	if (read(bell, &info, sizeof(info)) < 0)
		return;
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		standby_on_exit(pid);
		for (struct worker *worker = server->workers; worker; worker = worker->next) {
			if (worker->process != pid)
				continue;
			worker->process = 0;
			worker->status = child_exit_status(status);
		}
	}
}

bool worker_fill_polls(const struct worker *worker, struct pollfd *polls)
{
	bool has_room = !line_writer_is_full(&worker->server->out);
	bool has_unsent = line_writer_unsent(&worker->input);
	polls[POLL_EVENTS] = (struct pollfd){ has_room ? worker->events.fd : -1, POLLIN, 0 };
	polls[POLL_INPUT] = (struct pollfd){ has_unsent ? worker->input.fd : -1, POLLOUT, 0 };
	for (int i = 0; i < WORKER_STREAMS; i++)
		polls[POLL_OUTPUTS + i] =
			(struct pollfd){ has_room ? worker->outputs[i] : -1, POLLIN, 0 };
	return has_room && worker->outcome;
}

static void read_events(struct worker *worker)
{
	line_reader_fill(&worker->events);
	struct line line;
	struct error err;
	while (line_reader_next(&worker->events, &line) == LINE_READY) {
		json_auto_t *event = line_parse(line, &err);
		worker->heard = true;
		if (member_is(event, "event", "end") && !worker->outcome)
			worker->outcome = TAKE(event);
		else if (event && worker->hooks->on_event)
			worker->hooks->on_event(worker, event);
	}
	if (worker->events.ended)
		fd_close(&worker->events.fd);
}

/* Only for a command that fills its pipe: the kernel limits the sum of a user's. */
static void widen_pipes(struct worker *worker, int output)
{
	worker->widened = true;
	(void)fcntl(output, F_SETPIPE_SZ, WIDE_PIPE_BYTES);
	(void)fcntl(worker->server->out.fd, F_SETPIPE_SZ, LINES_BACKLOG_BYTES);
}

static void read_output(struct worker *worker, enum worker_stream stream)
{
	static char chunk[CHUNK_BYTES];
	int *fd = &worker->outputs[stream];
	ssize_t count = read(*fd, chunk, sizeof(chunk));
	/* A terminal's end is an error too. */
	bool failed = count < 0 && errno != EAGAIN && !worker->has_terminal;
	if (failed)
		count = snprintf(chunk, sizeof(chunk),
				 "ultari: the rest of the output is lost: %m\n");
	/* After the outcome nothing of the command is left, so all that it wrote was there. */
	if (failed || count == 0 || (count < 0 && (errno != EAGAIN || worker->outcome)))
		fd_close(fd);
	if (count >= PIPE_BYTES && !worker->widened)
		widen_pipes(worker, *fd);
	if (count > 0 && worker->hooks->on_output)
		worker->hooks->on_output(worker, stream, chunk, (size_t)count);
}

static void finish(struct worker *worker)
{
	struct worker **link = &worker->server->workers;
	while (*link != worker)
		link = &(*link)->next;
	*link = worker->next;
	worker->server->worker_count--;
	standby_on_worker_end();

	if (!worker->outcome)
		worker->outcome = json_pack("{si}", "status", worker->status);
	worker->hooks->on_end(worker, worker->outcome);
	fd_close(&worker->events.fd);
	fd_close(&worker->input.fd);
	line_reader_free(&worker->events);
	line_writer_free(&worker->input);
	json_decref(worker->outcome);
	json_decref(worker->call_id);
	free(worker->name);
	free(worker);
}

void worker_serve(struct worker *worker, const struct pollfd *polls)
{
	const struct pollfd *outputs = polls + POLL_OUTPUTS;
	bool has_output = outputs[WORKER_STDOUT].revents || outputs[WORKER_STDERR].revents;
	if (worker->events.fd >= 0 &&
	    (polls[POLL_EVENTS].revents || (has_output && !worker->heard)))
		read_events(worker);
	/* A full terminal whose command has gone never says that writing failed. */
	worker->input.broken |= polls[POLL_INPUT].revents & POLLHUP;
	if (polls[POLL_INPUT].revents && worker->input.fd >= 0)
		flush_input(worker);
	for (enum worker_stream i = 0; i < WORKER_STREAMS; i++)
		if (worker->outputs[i] >= 0 && (outputs[i].revents || worker->outcome) &&
		    !line_writer_is_full(&worker->server->out))
			read_output(worker, i);

	bool is_over = worker->outcome || (!worker->process && worker->events.fd < 0);
	if (is_over && worker->outputs[WORKER_STDOUT] < 0 && worker->outputs[WORKER_STDERR] < 0)
		finish(worker);
}
