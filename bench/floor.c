/*
 * floor writes|reads|datagrams COMMAND...
 *
 * Traps the calls that ultari traps, and lets each continue unread. It confines nothing: no broker
 * that sees those calls can be faster than this.
 */
#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/status.h"
#include "sandbox/linux/filter.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/plan.h"

static int listener;
static sem_t listening;

static void *continue_all(void *unused)
{
	sem_wait(&listening);
	(void)ioctl(listener, NOTIF_SET_FLAGS, NOTIF_SYNC_WAKE_UP);
	for (;;) {
		struct seccomp_notif notice = { 0 };
		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0)
			continue;
		struct seccomp_notif_resp answer = { .id = notice.id,
						     .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
		(void)ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	}
	return unused;
}

static unsigned duties_for(const char *watched)
{
	struct host host = { 0 };
	struct error error;
	if (host_probe(&host, &error) < 0)
		errx(STATUS_FAILED, "cannot probe this host");
	return DUTY_BROKER | (host.restarts_trapped_calls ? 0 : DUTY_RESTART) |
	       (strcmp(watched, "reads") == 0 ? DUTY_READS : 0) |
	       (strcmp(watched, "datagrams") == 0 ? DUTY_DATAGRAMS : 0);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(STATUS_FAILED, "usage: floor writes|reads|datagrams COMMAND...");
	/* The thread comes first, so that the filter does not bind it. */
	pthread_t thread;
	if (sem_init(&listening, 0, 0) < 0 || pthread_create(&thread, NULL, continue_all, NULL) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    (listener = filter_install(duties_for(argv[1]))) < 0)
		errx(STATUS_FAILED, "cannot trap system calls");
	sem_post(&listening);

	pid_t command = fork();
	if (command == 0) {
		execvp(argv[2], argv + 2);
		err(STATUS_FAILED, "%s", argv[2]);
	}
	int status;
	if (command < 0 || waitpid(command, &status, 0) < 0)
		err(STATUS_FAILED, "%s", argv[2]);
	return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status);
}
