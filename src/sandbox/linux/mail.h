/* Packets between our own processes, which may carry descriptors. Failures are negative errnos. */
#pragma once

#include <sys/uio.h>

enum { MAIL_MAX_FDS = 4 };

struct mail {
	struct iovec parts[2];
	int *fds;
	size_t fd_count; /* at most MAIL_MAX_FDS */
};

/* Makes two connected sockets. */
int mail_pair(int *ret_ours, int *ret_theirs);

/* -EPIPE once the other side is gone. */
int mail_send(int socket, struct mail mail);

/*
 * Returns the packet's length, or -EPIPE at the end. `fd_count` is the room in `fds`, and then how
 * many came. A packet that does not come whole is a failure.
 */
int mail_receive(int socket, struct mail *mail);
