#include "sandbox/linux/early.h"

#include <linux/sockios.h>
#include <sched.h>
#include <stdalign.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "sandbox/linux/command.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/launch.h"
#include "sandbox/linux/mail.h"
#include "sandbox/linux/network/meeting.h"

enum { NETWORK_STACK_BYTES = 16 << 10 };

/* Memory that the keeper shares with us, at the same address. */
struct parcel {
	struct launch launch;
	struct plan plan;
	struct policy policy;
	struct meeting_ticket ticket;
	size_t used; /* more than there is room for, if something did not fit */
	alignas(max_align_t) char bytes[EARLY_MAX_PLAN_BYTES];
};

static struct {
	struct parcel *parcel; /* NULL if there is no such keeper */
	pid_t keeper;
	int channel;
} early;

/* Our standard input may have been replaced since the keeper was started. */
static int send_plan(const struct parcel *parcel)
{
	struct message message = { .kind = MESSAGE_PLAN, .fds = { STDIN_FILENO }, .fd_count = 1 };
	if (parcel->launch.ruleset >= 0)
		message.fds[message.fd_count++] = parcel->launch.ruleset;
	if (parcel->ticket.fd >= 0)
		message.fds[message.fd_count++] = parcel->ticket.fd;
	return channel_send(early.channel, &message, NULL);
}

static void receive_files(const struct parcel *parcel, const int *fds, struct launch *launch)
{
	AUTO_CLOSE int input = *fds++;
	launch_must(launch, STAGE_OTHER, or_errno(dup2(input, STDIN_FILENO)),
		    "take the standard input");
	if (launch->ruleset >= 0)
		launch->ruleset = *fds++;
	if (parcel->ticket.fd >= 0)
		meeting_use_ticket((struct meeting_ticket){ *fds, parcel->ticket.door });
}

static int network_main(void *result)
{
	AUTO_CLOSE int inside = keeper_make_network();
	*(int *)result = inside < 0 ? inside : or_errno(ioctl(inside, SIOCGSKNS));
	return 0;
}

/*
 * Returns a new namespace. A child makes it, since the plan may yet ask for the host's network, and
 * there is no way back. That costs less than a thread.
 */
static int make_network(void)
{
	alignas(max_align_t) char stack[NETWORK_STACK_BYTES];
	int network = -EAGAIN;
	pid_t child = clone(network_main, stack + sizeof(stack),
			    CLONE_VM | CLONE_VFORK | CLONE_FILES, &network);
	if (child > 0)
		(void)waitpid(child, NULL, __WALL);
	return network;
}

static _Noreturn void early_main(const struct parcel *parcel, int channel)
{
	int ipc = or_errno(unshare(CLONE_NEWIPC));
	int network = make_network();

	struct message message;
	if (channel_receive(channel, &message, NULL) < 0 || message.kind != MESSAGE_PLAN)
		_exit(0);
	struct launch launch = parcel->launch;
	launch.channel = channel;
	receive_files(parcel, message.fds, &launch);
	launch_must(&launch, STAGE_NAMESPACES, ipc, "make an IPC namespace");
	launch_must(&launch, STAGE_NAMESPACES, or_errno(unshare(CLONE_NEWNS)),
		    "make a mount namespace");
	/* Otherwise the keeper tries by itself, and says what is wrong. */
	launch.has_network = network >= 0 && !plan_has(launch.plan, DUTY_SHARED_NETWORK) &&
			     setns(network, CLONE_NEWNET) == 0;
	fd_close(&network);
	keeper_main(&launch);
}

static void forget(void)
{
	munmap(early.parcel, sizeof(*early.parcel));
	early.parcel = NULL;
	fd_close(&early.channel);
}

/* At the end of its input, it exits. */
static void dismiss(void)
{
	if (early.parcel)
		forget();
}

static void discard(void)
{
	dismiss();
	if (early.keeper > 0)
		(void)waitpid(early.keeper, NULL, 0);
}

static pid_t fork_keeper(int channel)
{
	struct inherited_signals signals;
	if (signals_hold(&signals) < 0)
		return -1;
	pid_t keeper = or_errno(
		syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | SIGCHLD, NULL, NULL, NULL, NULL));
	if (keeper == 0) {
		close(early.channel);
		early_main(early.parcel, channel);
	}
	signals_release(&signals);
	return keeper;
}

void early_start(const char *meeting_place)
{
	if (meeting_place && meeting_seems_attended(meeting_place))
		return;
	AUTO_CLOSE int ours = -1;
	AUTO_CLOSE int theirs = -1;
	if (host_refuses_namespaces() || terminal_find().fd >= 0 || atexit(discard) != 0 ||
	    mail_pair(&ours, &theirs) < 0)
		return;
	struct parcel *parcel = mmap(NULL, sizeof(*parcel), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (parcel == MAP_FAILED)
		return;
	early.parcel = parcel;
	early.channel = fd_take(&ours);
	early.keeper = fork_keeper(theirs);
	if (early.keeper < 0 || launch_move_to_another_core(early.keeper) < 0)
		dismiss();
}

static void *pack(struct parcel *parcel, const void *bytes, size_t size)
{
	size_t at = parcel->used;
	parcel->used += (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
	if (!size || parcel->used > sizeof(parcel->bytes))
		return NULL;
	return memcpy(parcel->bytes + at, bytes, size);
}

static char *pack_text(struct parcel *parcel, const char *text)
{
	return pack(parcel, text, strlen(text) + 1);
}

static char **pack_words(struct parcel *parcel, char *const *words)
{
	size_t count = 0;
	while (words[count])
		count++;
	char **copies = pack(parcel, words, (count + 1) * sizeof(*words));
	for (size_t i = 0; copies && i < count; i++)
		copies[i] = pack_text(parcel, words[i]);
	return copies;
}

/* Of the lists and texts, these are all that a keeper with a broker reads. */
static bool pack_launch(struct parcel *parcel, const struct launch *launch)
{
	struct plan *plan = &parcel->plan;
	parcel->ticket = meeting_ticket();
	parcel->launch = *launch;
	parcel->launch.plan = plan;
	parcel->launch.argv = pack_words(parcel, launch->argv);
	parcel->launch.envp = pack_words(parcel, launch->envp);

	*plan = *launch->plan;
	parcel->policy = *plan->policy;
	parcel->policy.cwd = pack_text(parcel, plan->policy->cwd);
	plan->policy = &parcel->policy;
	plan->mounts.items =
		pack(parcel, plan->mounts.items, plan->mounts.count * sizeof(struct mount_step));
	FOR_EACH(step, &plan->mounts)
		step->path = pack_text(parcel, step->path);
	plan->walls.items =
		pack(parcel, plan->walls.items, plan->walls.count * sizeof(struct wall_rule));
	FOR_EACH(wall, &plan->walls)
		wall->path = pack_text(parcel, wall->path);
	return parcel->used <= sizeof(parcel->bytes);
}

static bool can_serve(const struct launch *launch)
{
	const struct plan *plan = launch->plan;
	return plan->namespaces && plan_has(plan, DUTY_BROKER) && launch->argv &&
	       launch->terminal.fd < 0;
}

/* A command that joins another needs a keeper in that one's namespaces. */
static bool has_company(const struct plan *plan)
{
	if (!plan_has(plan, DUTY_SESSION))
		return false;
	meeting_open(plan->meeting_place);
	AUTO_CLOSE int host = meeting_find();
	return host >= 0;
}

bool early_take(const struct launch *launch, pid_t *ret_keeper, int *ret_channel)
{
	if (!early.parcel)
		return false;
	bool sent = can_serve(launch) && !has_company(launch->plan) &&
		    pack_launch(early.parcel, launch) && send_plan(early.parcel) == 0;
	meeting_close();
	if (!sent) {
		dismiss();
		return false;
	}
	*ret_keeper = early.keeper;
	early.keeper = 0;
	*ret_channel = fd_take(&early.channel);
	forget();
	return true;
}
