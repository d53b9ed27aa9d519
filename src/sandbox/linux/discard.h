/*
 * Whoever drops the last reference to a mount waits while the kernel takes it down, which costs as
 * much as making it did. This leaves that to a thread of the kernel's, and no process behind.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "sandbox/linux/mail.h"

enum { DISCARD_MAX_FDS = MAIL_MAX_FDS - 1 };

/* Lets go of the files behind `fds`; a negative one is skipped. The numbers stay taken. */
void discard_files(const int *fds, size_t count);

/* Says that this process runs one command, and will end through exit(). */
void discard_expect_exit(void);

/*
 * There, it waits for `keeper`, which is on its way out, and then discards the files. So our last
 * work runs beside the keeper's. Returns false, with nothing done, if no exit is expected.
 */
bool discard_at_exit(pid_t keeper, const int *fds, size_t count);
