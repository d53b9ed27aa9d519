/*
 * What is dear to look up under /proc, remembered for the threads that called last. Use these
 * under the broker's lock, and check afterwards that the call stands.
 */
#pragma once

#include <sys/types.h>

/* `first_umask` is the one that the command starts with. */
void threads_start(mode_t first_umask);

/* A copy of the thread's `fd`. EBADF if it has none; other errors mean that the host gives none. */
int threads_copy_descriptor(pid_t tid, int fd);

/* Opens its working folder as O_PATH. */
int threads_open_working_folder(pid_t tid);

/* Returns its umask, or a negative errno. */
int threads_umask(pid_t tid);

/* Some thread is about to set its umask. */
void threads_forget_umasks(void);
