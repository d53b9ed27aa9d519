#include "sandbox/linux/supervisor.h"

#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "base/linux/child.h"
#include "base/linux/pty_relay.h"
#include "sandbox/linux/broker/tracer.h"
#include "sandbox/linux/broker/turns.h"
#include "sandbox/linux/broker/waits.h"
#include "sandbox/linux/discard.h"
#include "sandbox/linux/identity.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/launch.h"
#include "sandbox/linux/nested/door.h"
#include "sandbox/linux/network/gateway.h"
#include "sandbox/linux/network/variables.h"
#include "sandbox/linux/warm.h"

enum source {
	FROM_KEEPER,
	FROM_CALLS,
	FROM_SIGNALS,
	FROM_TIMER,
	FROM_TRACER,
	FROM_WAITS,
	FROM_GATEWAY,
	FROM_RELAY,
	SOURCE_COUNT = FROM_RELAY + PTY_RELAY_SOURCES
};

struct supervisor {
	struct plan *plan;
	struct broker *broker;
	struct launch launch;
	struct pollfd sources[SOURCE_COUNT];
	int channel;
	pid_t keeper; /* 0 once it has been reaped */
	int mounts;   /* the keeper's namespace, or -1 */
	bool waiting; /* calls are blocked in the broker */
	bool warm;
	bool exited;
	int end_signal; /* that ended the command, or 0 */
	int outcome;
	struct sandbox_result result;
	struct error *err;
};

/* The keeper ends everything when its input ends. */
static void end_command(struct supervisor *supervisor)
{
	if (shutdown(supervisor->channel, SHUT_WR) < 0 && supervisor->keeper)
		kill(supervisor->keeper, SIGTERM);
}

static void fail(struct supervisor *supervisor, int outcome)
{
	if (!supervisor->outcome)
		supervisor->outcome = outcome;
	end_command(supervisor);
}

/* For when we can no longer serve the sandbox: nothing in it may be left waiting for us. */
static void abandon(struct supervisor *supervisor, int errnum, const char *action)
{
	/* A failure says that nothing ran. Only a broker that never started makes that certain. */
	bool awaits_broker = plan_has(supervisor->plan, DUTY_BROKER) && !supervisor->broker->keeper;
	if (!supervisor->outcome && (awaits_broker || !supervisor->launch.argv))
		supervisor->outcome =
			error_set(supervisor->err, errnum, "cannot %s the sandbox", action);
	end_command(supervisor);
	/* This also closes a listener that is still in the mail. */
	fd_close(&supervisor->channel);
	if (supervisor->sources[FROM_CALLS].fd >= 0)
		broker_abort(supervisor->broker);
}

static void start_broker(struct supervisor *supervisor, const struct message *message)
{
	if (supervisor->outcome) {
		for (size_t i = 0; i < message->fd_count; i++)
			close(message->fds[i]);
		return;
	}
	struct broker *broker = supervisor->broker;
	broker->keeper = supervisor->keeper;
	broker->shared_memory = supervisor->launch.shared_memory;
	int proc = message->fd_count > 1 ? message->fds[1] : -1;
	int r = broker_start(broker, message->fds[0], proc, supervisor->err);
	if (r < 0) {
		close(message->fds[0]); /* which fails the call that the child is waiting in */
		fail(supervisor, r);
		return;
	}
	supervisor->sources[FROM_CALLS].fd = broker->listener;
	supervisor->sources[FROM_GATEWAY].events = POLLIN;
}

static void on_call(struct supervisor *supervisor)
{
	struct pollfd *source = &supervisor->sources[FROM_CALLS];
	if (!(source->revents & POLLIN) || !broker_serve(supervisor->broker))
		source->fd = -1;
}

static void on_stop(struct supervisor *supervisor, int signal)
{
	struct terminal *terminal = &supervisor->launch.terminal;
	if (!terminal_follows_stops(terminal))
		return;
	turns_pause(true);
	terminal_follow_stop(terminal, signal);
	turns_pause(false);
	channel_say(supervisor->channel, MESSAGE_RESUME, terminal->lent);
}

static void on_exit_message(struct supervisor *supervisor, const struct message *message)
{
	int status = message->value;
	supervisor->exited = true;
	supervisor->end_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	supervisor->result.status = child_exit_status(status);
	supervisor->result.ended_background_jobs = message->detail;
}

static void on_message(struct supervisor *supervisor)
{
	struct message message;
	struct error text;
	int r = channel_receive(supervisor->channel, &message, &text);
	if (r < 0) {
		supervisor->sources[FROM_KEEPER].fd = -1;
		if (r != -EPIPE)
			abandon(supervisor, r, "hear");
	} else if (message.kind == MESSAGE_FAILED && !supervisor->outcome) {
		*supervisor->err = text;
		fail(supervisor, launch_failed(supervisor->plan, (enum stage)message.value,
					       message.detail, &text));
	} else if (message.kind == MESSAGE_LISTENER) {
		start_broker(supervisor, &message);
	} else if (message.kind == MESSAGE_NETWORK) {
		gateway_adopt((enum proxy_listener)message.value, message.fds[0]);
	} else if (message.kind == MESSAGE_NETWORK_STANDS) {
		supervisor->sources[FROM_GATEWAY].events = POLLIN;
	} else if (message.kind == MESSAGE_NO_EXEC) {
		supervisor->result.exec_errno = message.value;
	} else if (message.kind == MESSAGE_STOPPED) {
		on_stop(supervisor, message.value);
	} else if (message.kind == MESSAGE_UNCOVERED) {
		supervisor->result.interruption = INTERRUPTION_UNCOVERED;
	} else if (message.kind == MESSAGE_EXITED) {
		on_exit_message(supervisor, &message);
	}
}

static void reap(struct supervisor *supervisor, int flags)
{
	int status;
	for (pid_t pid; supervisor->keeper && (pid = waitpid(-1, &status, flags | __WALL)) > 0;) {
		if (pid == supervisor->keeper)
			supervisor->keeper = 0;
		else if (!gateway_on_exit(pid, status))
			tracer_on_event(supervisor->broker, pid, status);
	}
}

static void on_signal(struct supervisor *supervisor)
{
	struct signalfd_siginfo info;
	if (read(supervisor->sources[FROM_SIGNALS].fd, &info, sizeof(info)) != sizeof(info))
		return;
	terminal_note_signal(&supervisor->launch.terminal, &info);
	if (info.ssi_signo == SIGCHLD)
		reap(supervisor, WNOHANG);
	else if (!pty_relay_signal((int)info.ssi_signo, info.ssi_code == SI_KERNEL))
		channel_say(supervisor->channel, MESSAGE_SIGNAL, (int)info.ssi_signo);
}

static void on_timer(struct supervisor *supervisor)
{
	fd_close(&supervisor->sources[FROM_TIMER].fd);
	supervisor->result.timed_out = !supervisor->exited;
	end_command(supervisor);
}

/* Runs until the keeper has said its last. */
static void serve(struct supervisor *supervisor)
{
	struct pollfd *sources = supervisor->sources;
	while (sources[FROM_KEEPER].fd >= 0 && !supervisor->exited) {
		int timeout_ms = pty_relay_watch(sources + FROM_RELAY);
		if (supervisor->waiting && (timeout_ms < 0 || timeout_ms > WAITS_CHECK_MS))
			timeout_ms = WAITS_CHECK_MS;
		int ready = poll(sources, SOURCE_COUNT, timeout_ms);
		if (ready < 0 && errno != EINTR) {
			abandon(supervisor, errno, "watch");
			return;
		}
		if (ready < 0)
			continue;
		pty_relay_move(sources + FROM_RELAY);
		if (sources[FROM_KEEPER].revents)
			on_message(supervisor);
		if (sources[FROM_CALLS].revents)
			on_call(supervisor);
		if (sources[FROM_SIGNALS].revents)
			on_signal(supervisor);
		if (sources[FROM_TIMER].revents)
			on_timer(supervisor);
		if (sources[FROM_TRACER].revents)
			tracer_serve();
		if (sources[FROM_GATEWAY].revents)
			gateway_serve();
		if (supervisor->waiting || sources[FROM_WAITS].revents)
			supervisor->waiting = waits_check();
	}
}

static int open_signals(void)
{
	sigset_t set = signals_passed();
	sigaddset(&set, SIGCHLD);
	return or_errno(signalfd(-1, &set, SFD_CLOEXEC));
}

static int open_timer(uint64_t timeout_ms)
{
	struct itimerspec when = {
		.it_value = { (time_t)(timeout_ms / 1000), (long)(timeout_ms % 1000) * 1000000 },
	};
	AUTO_CLOSE int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	return fd < 0 || timerfd_settime(fd, 0, &when, NULL) < 0 ? -errno : fd_take(&fd);
}

static int open_sources(struct supervisor *supervisor, uint64_t timeout_ms)
{
	struct pollfd *sources = supervisor->sources;
	for (int i = 0; i < SOURCE_COUNT; i++)
		sources[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	/* A client on the host may come before the command's network stands. It must wait. */
	if (supervisor->plan->namespaces && supervisor->plan->policy->network.published.count)
		sources[FROM_GATEWAY].events = 0;
	int r = sources[FROM_SIGNALS].fd = open_signals();
	if (r >= 0 && timeout_ms)
		r = sources[FROM_TIMER].fd = open_timer(timeout_ms);
	if (r >= 0 && plan_has(supervisor->plan, DUTY_RESTART))
		r = sources[FROM_TRACER].fd = tracer_start();
	if (r >= 0 && plan_has(supervisor->plan, DUTY_BROKER))
		r = sources[FROM_WAITS].fd = waits_start();
	return r < 0 ? error_set(supervisor->err, r, "cannot prepare to watch the command") : 0;
}

static int start(struct supervisor *supervisor)
{
	struct launch *launch = &supervisor->launch;
	supervisor->warm = warm_take(launch, &supervisor->keeper, &supervisor->channel);
	int r = supervisor->warm ? 0
				 : launch_begin(supervisor->plan, launch, &supervisor->keeper,
						&supervisor->channel, supervisor->err);
	if (r == 0)
		r = launch_complete(supervisor->plan, supervisor->keeper, supervisor->channel,
				    supervisor->err);
	fd_close(&launch->ruleset);
	return r;
}

/* So that the keeper's end does not wait for its mounts to be taken down. */
static void hold_mounts(struct supervisor *supervisor)
{
	if (!supervisor->plan->namespaces || supervisor->launch.stand_ins.count || supervisor->warm)
		return;
	char path[64];
	(void)snprintf(path, sizeof(path), "/proc/%d/ns/mnt", supervisor->keeper);
	supervisor->mounts = open(path, O_RDONLY | O_CLOEXEC);
}

/* Returns how many of the files in `ret` hold the keeper's mounts. */
static size_t list_mounts(const struct supervisor *supervisor, int ret[DISCARD_MAX_FDS])
{
	const struct broker *broker = supervisor->broker;
	size_t count = 0;
	if (supervisor->mounts >= 0)
		ret[count++] = supervisor->mounts;
	if (count && broker->keeper && !supervisor->outcome) {
		ret[count++] = broker->root;
		ret[count++] = broker->proc;
	}
	return count;
}

static void release_mounts(struct supervisor *supervisor)
{
	int fds[DISCARD_MAX_FDS];
	size_t count = list_mounts(supervisor, fds);
	if (count)
		discard_files(fds, count);
	fd_close(&supervisor->mounts);
}

/* One that is alone, and holds nothing that we are about to give back, is waited for later. */
static void end_keeper(struct supervisor *supervisor)
{
	const struct launch *launch = &supervisor->launch;
	bool can_wait = supervisor->exited && !supervisor->result.ended_background_jobs &&
			!supervisor->outcome && !launch->stand_ins.count && launch->terminal.fd < 0;
	int fds[DISCARD_MAX_FDS];
	if (can_wait && supervisor->warm)
		warm_reap_later(supervisor->keeper);
	else if (can_wait && discard_at_exit(supervisor->keeper, fds, list_mounts(supervisor, fds)))
		supervisor->mounts = -1;
	else
		reap(supervisor, 0);
}

static void finish(struct supervisor *supervisor)
{
	end_keeper(supervisor);
	if (supervisor->broker->keeper)
		broker_stop(supervisor->broker);
	door_close();
	gateway_close();
	release_mounts(supervisor);
	stand_ins_release(&supervisor->launch.stand_ins);
	stand_ins_close(&supervisor->launch.stand_ins);
	terminal_finish(&supervisor->launch.terminal,
			supervisor->exited ? supervisor->end_signal : SIGKILL);
	(void)capabilities_use(true);
	fd_close(&supervisor->channel);
	for (int i = FROM_SIGNALS; i < FROM_RELAY; i++)
		fd_close(&supervisor->sources[i].fd);

	struct sandbox_result *result = &supervisor->result;
	if (result->timed_out)
		result->status = STATUS_TIMED_OUT;
	else if (!supervisor->exited)
		result->status = STATUS_SIGNAL_BASE + SIGKILL;
	if (!result->timed_out && !result->interruption &&
	    (!supervisor->exited || supervisor->broker->aborted))
		result->interruption = INTERRUPTION_BROKEN;
	/* Otherwise they stay blocked: one meant for the command must not cut our report short. */
	if (supervisor->outcome || !supervisor->launch.argv)
		sigprocmask(SIG_SETMASK, &supervisor->launch.signals.mask, NULL);
	sigaction(SIGCHLD, &supervisor->launch.signals.on_child, NULL);
}

int supervise(struct plan *plan, const struct sandbox_request *request, struct sandbox_result *ret,
	      struct error *err)
{
	/* Not on the stack: its threads outlive this call. */
	static struct broker broker;
	broker = (struct broker){ .plan = plan,
				  .request = request,
				  .lock = PTHREAD_MUTEX_INITIALIZER };

	struct supervisor supervisor = {
		.plan = plan,
		.broker = &broker,
		.launch = { .plan = plan,
			    .argv = request->argv,
			    .envp = variables_for_network(plan, request->envp),
			    .ruleset = -1,
			    .proc = -1 },
		.channel = -1,
		.mounts = -1,
		.err = err,
	};
	supervisor.launch.terminal =
		request->argv ? terminal_find() : (struct terminal){ .fd = -1 };
	int r = signals_hold(&supervisor.launch.signals);
	if (r < 0)
		return error_set(err, r, "cannot block signals");

	mode_t mask = umask(0);
	umask(mask);
	r = open_sources(&supervisor, request->timeout_ms);
	if (r == 0)
		r = terminal_offer(&supervisor.launch.terminal, request->own_terminal, err);
	if (r == 0)
		r = gateway_open(plan, request, &supervisor.sources[FROM_GATEWAY].fd, err);
	if (r == 0)
		r = start(&supervisor);
	gateway_set_keeper(supervisor.keeper);
	supervisor.sources[FROM_KEEPER].fd = supervisor.channel;
	if (r != 0)
		fail(&supervisor, r);
	else
		hold_mounts(&supervisor);
	serve(&supervisor);
	finish(&supervisor);
	umask(mask);

	*ret = supervisor.result;
	return supervisor.outcome;
}
