#include "sandbox/linux/discard.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"

static struct {
	bool expected;
	pid_t keeper;
	int fds[DISCARD_MAX_FDS];
	size_t count;
} last;

/*
 * They are mailed to a socket together with that socket itself. Once it is closed no one can
 * fetch them, and the kernel's collector of such cycles releases them. If any step fails, they
 * are merely released here.
 */
void discard_files(const int *fds, size_t count)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) < 0)
		return;
	/* Closing a socket is what starts the collector, so this one goes last. */
	AUTO_CLOSE int sender = ends[0];
	AUTO_CLOSE int bin = ends[1];

	int mail[MAIL_MAX_FDS] = { bin };
	size_t used = 1;
	for (size_t i = 0; i < count && used < COUNT_OF(mail); i++)
		if (fds[i] >= 0)
			mail[used++] = fds[i];
	(void)mail_send(sender, (struct mail){ .fds = mail, .fd_count = used });

	/* Another thread may still name one, and must not reach some later file by it. */
	AUTO_CLOSE int dead_end = open("/dev/null", O_PATH | O_CLOEXEC);
	for (size_t i = 1; i < used; i++)
		(void)dup3(dead_end, mail[i], O_CLOEXEC);
}

static void discard_last(void)
{
	if (last.keeper)
		(void)waitpid(last.keeper, NULL, 0);
	if (last.count)
		discard_files(last.fds, last.count);
}

void discard_expect_exit(void)
{
	last.expected = atexit(discard_last) == 0;
}

bool discard_at_exit(pid_t keeper, const int *fds, size_t count)
{
	if (!last.expected)
		return false;
	last.keeper = keeper;
	last.count = count;
	memcpy(last.fds, fds, count * sizeof(*fds));
	return true;
}
