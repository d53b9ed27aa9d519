/* Supervises the command, under what both its own policy and the outer one allow. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/status.h"
#include "config/letter_case.h"
#include "policy/intersect.h"
#include "rules/quote.h"
#include "sandbox/linux/identity.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/nested/hotline.h"
#include "sandbox/linux/nested/sibling.h"
#include "sandbox/linux/supervisor.h"
#include "store/store.h"

static const struct job *current;

/* The C library's own calls would refuse the two signals that it keeps for itself. */
static int hand_over_signals(const struct order *order)
{
	for (int signal = 1; signal < NSIG; signal++) {
		const struct {
			sighandler_t handler;
			uint64_t rest[3];
		} action = { .handler = order->ignored >> (signal - 1) & 1 ? SIG_IGN : SIG_DFL };
		(void)syscall(SYS_rt_sigaction, signal, &action, NULL, sizeof(uint64_t));
	}
	return or_errno(
		syscall(SYS_rt_sigprocmask, SIG_SETMASK, &order->blocked, NULL, sizeof(uint64_t)));
}

int worker_hand_over(void)
{
	if (!current)
		return 0;
	if (chdir(current->order.policy.cwd) < 0)
		return -errno;
	umask(current->order.umask);
	/* It fails only if we are nicer already. */
	(void)setpriority(PRIO_PROCESS, 0, current->caller.nice);
	for (int i = 0; i < RLIM_NLIMITS; i++)
		if (setrlimit((enum __rlimit_resource)i, &current->caller.limits[i]) < 0)
			return -errno;
	return hand_over_signals(&current->order);
}

/*
 * The keeper binds each rule's path with capabilities that the caller lacks. Below a mask, such a
 * bind would lead past a folder that the caller may not search.
 */
static int close_unreachable(struct path_policy *paths, const struct path_policy *outer)
{
	int r = capabilities_use(false);
	FOR_EACH(rule, &paths->rules) {
		if (rule->access == ACCESS_DENY || paths_rule_at(outer, rule->path))
			continue;
		AUTO_CLOSE int fd = open_direct(AT_FDCWD, rule->path, O_PATH | O_NOFOLLOW, 0);
		if (fd == -EACCES)
			rule->access = ACCESS_DENY;
	}
	return r < 0 ? r : capabilities_use(true);
}

static void send_edge(void *context, const struct edge *edge)
{
	hotline_report(context, edge);
	if (current->order.policy.watch != WATCH_NONE)
		(void)link_reply(SIBLING_LINK, (struct reply){ .kind = REPLY_EDGE, .edge = *edge },
				 -1);
}

/* With other walls than the outer sandbox has, a stream from there could give more here. */
static int plan_like_outer(const struct nest *nest, const struct policy *policy, struct plan *ret,
			   struct error *err)
{
	struct host host;
	int r = host_probe(&host, err);
	if (!nest->namespaces)
		host.no_namespaces = "the outer sandbox has none";
	return r < 0 ? r : plan_make(policy, &host, ret, err);
}

static const char *cut(const char *text, size_t most, struct arena *arena)
{
	return arena_strndup(arena, text, strnlen(text, most));
}

/* So that the outermost ultari can log the command. It all has to fit one packet. */
static int supervise_and_tell(struct plan *plan, const struct sandbox_request *request,
			      struct sandbox_result *ret, struct error *err)
{
	if (!request->argv)
		return supervise(plan, request, ret, err);
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer line = { 0 };
	if (current->order.command)
		buffer_add(&line, current->order.command);
	else
		quote_command(request->argv, &line);
	struct inner_run run = {
		.id = store_new_id(&arena),
		.command = cut(buffer_text(&line), LINK_PACKET_BYTES / 2, &arena),
		.cwd = cut(current->order.policy.cwd, LINK_PACKET_BYTES / 4, &arena),
	};
	hotline_tell_run(request->context, &run);
	int64_t start = time_steady_ms();
	int r = supervise(plan, request, ret, err);
	run = (struct inner_run){ run.id, .status = r == 0 ? ret->status : STATUS_FAILED,
				  .ms = time_steady_ms() - start };
	hotline_tell_run(request->context, &run);
	return r;
}

static int run(struct job *job, struct sandbox_result *ret, struct error *err)
{
	/* Both outlive this call, as the broker's threads do. */
	static struct policy policy;
	static struct plan plan;
	policy = job->order.policy;
	int r = policy_intersect(&policy, &job->nest.policy, err);
	if (r == 0)
		r = letter_case_cover(&policy, err);
	if (r < 0)
		return r;
	policy.cwd = "/";
	policy.grants = job->nest.policy.grants; /* so that only later ones are new to it */
	policy.watch = policy.watch == WATCH_ALL ? WATCH_ALL : WATCH_WRITES;
	r = close_unreachable(&policy.paths, &job->nest.policy.paths);
	if (r < 0)
		return error_set(err, r, "cannot put our capabilities aside");

	struct sandbox_request request = {
		.policy = &policy,
		.argv = job->order.argv,
		.envp = job->order.envp,
		.timeout_ms = job->order.timeout_ms,
		.on_edge = send_edge,
		.on_hold = job->nest.holds_calls ? hotline_hold : NULL,
		.on_plea = hotline_plead,
		.on_inner_run = hotline_tell_run,
		.context = &job->hotline,
	};
	r = plan_like_outer(&job->nest, &policy, &plan, err);
	plan.is_sibling = true;
	if (r == 0 && request.on_hold)
		plan_hold_calls(&plan);
	if (r == 0)
		r = supervise_and_tell(&plan, &request, ret, err);
	if (r == SUPERVISE_REPLAN)
		return error_fail(err, "cannot make one more sandbox like the outer one: %s",
				  plan.host.no_broker ? plan.host.no_broker
						      : plan.host.no_namespaces);
	return r;
}

void worker_main(struct job *job)
{
	current = job;
	door_set_depth(job->nest.depth);
	/* The outer supervisor may ignore these, and we must stop or end as the command does. */
	(void)signal(SIGINT, SIG_DFL);
	(void)signal(SIGTSTP, SIG_DFL);
	struct error err;
	struct reply reply = { .problem = err.message };
	reply.kind = run(job, &reply.result, &err) < 0 ? REPLY_FAILED : REPLY_RESULT;
	(void)link_reply(SIBLING_LINK, reply, -1);
	exit(0); /* which terminal_finish() may have turned into a SIGINT */
}
