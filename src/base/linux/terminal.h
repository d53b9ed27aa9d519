/*
 * The command is a process group of its own, so that it can signal no group of the host's. This
 * lends that group the terminal, as a shell does for a job: ours, or through a relay its own.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>
#include <termios.h>

#include "base/linux/pty.h"

struct terminal {
	int fd;    /* a standard stream that is our controlling terminal, or -1 */
	bool lent; /* the command has the foreground, or is about to take it */
	/* In a pipeline the others may need the terminal, so the command gets it only on demand. */
	bool wanted;
	/* Keys that reached us, and that we passed on. */
	bool interrupt_typed, stop_typed;
	struct termios modes; /* as the command found them, if it was `lent` from the start */
	bool has_modes;
	const struct pty *pty; /* the command's own, or NULL */
};

struct terminal terminal_find(void);

/* Before the command starts. If there is a terminal, it gets that itself, or a relay to it. */
int terminal_offer(struct terminal *terminal, bool relayed, struct error *err);

/* Whether a command got the terminal itself, and so could draw over a question. Any thread. */
bool terminal_is_shared(void);

/* Makes `group` the foreground of the command's terminal. SIGTTOU must be blocked. */
void terminal_give(const struct terminal *terminal, pid_t group);

/* The value with which a key's signal is queued for a sibling, whose terminal it was not. */
enum { TERMINAL_TYPED = 0x6b6579 };

static inline bool terminal_was_typed(const struct signalfd_siginfo *info)
{
	return info->ssi_code == SI_KERNEL ||
	       (info->ssi_code == SI_QUEUE && info->ssi_int == TERMINAL_TYPED);
}

/* To be called for each signal that is passed to the command. */
void terminal_note_signal(struct terminal *terminal, const struct signalfd_siginfo *info);

/* Whether a stop of the command concerns a job of the user's shell. */
static inline bool terminal_follows_stops(const struct terminal *terminal)
{
	return terminal->fd >= 0 || terminal->stop_typed;
}

/* Stops our whole job with a blocked `signal`, for the user's shell to see, until it goes on. */
void terminal_stop_job(int signal, bool typed);

/* The command was stopped by `signal`. Returns when it should go on, with `lent` set. */
void terminal_follow_stop(struct terminal *terminal, int signal);

/*
 * Nothing of the command is left; `signal` ended it, or is 0. Takes the terminal back, and does
 * what the user's shell would have done on seeing that end. SIGINT must be blocked.
 */
void terminal_finish(struct terminal *terminal, int signal);
