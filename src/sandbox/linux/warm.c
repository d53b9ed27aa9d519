#include "sandbox/linux/warm.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "sandbox/linux/basis.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/launch.h"

/* Memory that the waiting process shares with us, at the same address. */
struct errand {
	char *argv[WARM_MAX_WORDS + 1];
	char *envp[WARM_MAX_VARIABLES + 1];
	char text[WARM_MAX_TEXT_BYTES];
};

static struct warm {
	struct errand *errand; /* NULL if there is no warm sandbox */
	pid_t keeper;
	int channel;
	int mount_table, mount_bell; /* polling the table clears its news, so each has its own */
	int bell;
	struct buffer basis;
} warm;

static void forget(void)
{
	munmap(warm.errand, sizeof(*warm.errand));
	fd_close(&warm.channel);
	fd_close(&warm.mount_table);
	fd_close(&warm.mount_bell);
	fd_close(&warm.bell);
	buffer_free(&warm.basis);
	warm = (struct warm){ 0 };
}

void warm_discard(void)
{
	/* PID 1 takes the waiting process with it. */
	if (warm.keeper && kill(warm.keeper, SIGKILL) == 0)
		(void)waitpid(warm.keeper, NULL, 0);
	warm.keeper = 0;
	if (warm.errand)
		forget();
}

void warm_reap_later(pid_t keeper)
{
	warm.keeper = keeper;
}

static bool watch_mounts(void)
{
	warm.mount_table = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
	warm.mount_bell = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
	warm.bell = epoll_create1(EPOLL_CLOEXEC);
	struct epoll_event change = { .events = EPOLLPRI };
	return warm.mount_table >= 0 &&
	       epoll_ctl(warm.bell, EPOLL_CTL_ADD, warm.mount_bell, &change) == 0;
}

static bool start_keeper(struct plan *plan)
{
	struct launch launch = { .plan = plan,
				 .argv = warm.errand->argv,
				 .envp = warm.errand->envp,
				 .terminal.fd = -1,
				 .ruleset = -1,
				 .proc = -1 };
	if (signals_hold(&launch.signals) < 0)
		return false;
	struct error ignored;
	int r = launch_begin(plan, &launch, &warm.keeper, &warm.channel, &ignored);
	fd_close(&launch.ruleset);
	signals_release(&launch.signals);

	/* The listener is the last thing that it sends. It stays in the mail for the supervisor. */
	struct message first;
	return r == 0 && recv(warm.channel, &first, sizeof(first), MSG_PEEK) == sizeof(first) &&
	       first.kind == MESSAGE_LISTENER;
}

static bool still_fits(const struct plan *plan)
{
	char root[64];
	(void)snprintf(root, sizeof(root), "/proc/%d/root", warm.keeper);
	AUTO_CLOSE int view = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_BUFFER struct buffer basis = { 0 };
	buffer_reserve(&basis, warm.basis.length);
	struct pollfd news[] = { { warm.mount_table, POLLPRI, 0 }, { warm.channel, 0, 0 } };
	return view >= 0 && basis_describe(plan, view, &basis) &&
	       basis.length == warm.basis.length &&
	       memcmp(basis.data, warm.basis.data, basis.length) == 0 &&
	       poll(news, COUNT_OF(news), 0) == 0;
}

waitable warm_build(struct plan *plan)
{
	warm_discard();
	/* Without namespaces there is little to gain, and without a broker mounts are walls. */
	if (!plan->namespaces || !plan_has(plan, DUTY_BROKER))
		return WAITABLE_NONE;
	struct errand *errand = mmap(NULL, sizeof(*errand), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (errand == MAP_FAILED)
		return WAITABLE_NONE;
	warm = (struct warm){ .errand = errand, .channel = -1 };
	/* We look before and after, so that a change made while we build is noticed. */
	bool watching = watch_mounts();
	basis_describe(plan, -1, &warm.basis);
	/* A second name of a file in a carved folder changes the plan. */
	if (watching && start_keeper(plan) && !plan->host.uncarvable_file && still_fits(plan))
		return warm.bell;
	warm_discard();
	return WAITABLE_NONE;
}

/* `copies` starts as all NULL. */
static bool copy_texts(char *const *texts, char **copies, size_t room, size_t *used)
{
	for (; *texts; texts++) {
		size_t size = strlen(*texts) + 1;
		if (!room-- || size > WARM_MAX_TEXT_BYTES - *used)
			return false;
		*copies++ = memcpy(warm.errand->text + *used, *texts, size);
		*used += size;
	}
	return true;
}

bool warm_take(const struct launch *launch, pid_t *ret_keeper, int *ret_channel)
{
	size_t used = 0;
	if (!warm.errand || !launch->argv || launch->terminal.fd >= 0 ||
	    !still_fits(launch->plan) ||
	    !copy_texts(launch->argv, warm.errand->argv, WARM_MAX_WORDS, &used) ||
	    !copy_texts(launch->envp, warm.errand->envp, WARM_MAX_VARIABLES, &used)) {
		warm_discard();
		return false;
	}
	*ret_keeper = warm.keeper;
	*ret_channel = fd_take(&warm.channel);
	forget();
	return true;
}
