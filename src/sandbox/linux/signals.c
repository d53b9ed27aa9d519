#include "sandbox/linux/signals.h"

#include "base/cleanup.h"

sigset_t signals_passed(void)
{
	static const int passed[] = { SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM, SIGUSR1,
				      SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGCONT };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(passed); i++)
		sigaddset(&set, passed[i]);
	return set;
}

int signals_hold(struct inherited_signals *ret)
{
	sigset_t held = signals_passed();
	sigaddset(&held, SIGCHLD);
	sigaddset(&held, SIGTTOU);
	sigaddset(&held, SIGTTIN);
	/* If our caller ignores SIGCHLD, waitpid() would report nothing. */
	if (sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &ret->on_child) < 0)
		return -errno;
	return or_errno(sigprocmask(SIG_BLOCK, &held, &ret->mask));
}

void signals_release(const struct inherited_signals *inherited)
{
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
	sigaction(SIGCHLD, &inherited->on_child, NULL);
}
