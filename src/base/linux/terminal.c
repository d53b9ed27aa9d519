#include "base/linux/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/linux/pty_relay.h"

static bool in_foreground(const struct terminal *terminal)
{
	return terminal->fd >= 0 && tcgetpgrp(terminal->fd) == getpgrp();
}

/* A shell without job control marks `CMD &` only by this, and goes on using the terminal itself. */
static bool ignores_interrupts(void)
{
	struct sigaction action;
	return sigaction(SIGINT, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct terminal terminal_find(void)
{
	struct terminal terminal = { .fd = -1 };
	for (int fd = 0; fd <= STDERR_FILENO && terminal.fd < 0; fd++)
		if (tcgetpgrp(fd) >= 0)
			terminal.fd = fd;
	terminal.wanted =
		terminal.fd == STDIN_FILENO && isatty(STDOUT_FILENO) && !ignores_interrupts();
	terminal.lent = terminal.wanted && in_foreground(&terminal);
	terminal.has_modes = terminal.lent && tcgetattr(terminal.fd, &terminal.modes) == 0;
	return terminal;
}

static atomic_bool shared;

bool terminal_is_shared(void)
{
	return shared;
}

int terminal_offer(struct terminal *terminal, bool relayed, struct error *err)
{
	shared = terminal->fd >= 0 && !relayed;
	if (terminal->fd < 0 || !relayed)
		return 0;
	int r = pty_relay_open(err);
	if (r < 0)
		return r;
	terminal->pty = pty_relay_pty();
	terminal->fd = terminal->pty->real;
	pty_relay_lend(terminal->lent);
	return 0;
}

void terminal_give(const struct terminal *terminal, pid_t group)
{
	(void)tcsetpgrp(terminal->pty ? terminal->pty->slave : terminal->fd, group);
}

static void take_back(struct terminal *terminal)
{
	if (terminal->pty)
		pty_relay_lend(false);
	else if (terminal->lent)
		terminal_give(terminal, getpgrp());
	terminal->lent = false;
}

void terminal_note_signal(struct terminal *terminal, const struct signalfd_siginfo *info)
{
	bool typed = terminal_was_typed(info);
	terminal->interrupt_typed |= typed && info->ssi_signo == SIGINT;
	terminal->stop_typed |= typed && info->ssi_signo == SIGTSTP;
}

/* Lets a blocked signal that is pending have its effect. */
static void admit(int signal)
{
	sigset_t one;
	sigemptyset(&one);
	sigaddset(&one, signal);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
	sigprocmask(SIG_BLOCK, &one, NULL);
}

void terminal_stop_job(int signal, bool typed)
{
	/* The terminal has told the others. A second signal could stop one of them again. */
	kill(typed ? getpid() : 0, signal);
	admit(signal);
}

void terminal_follow_stop(struct terminal *terminal, int signal)
{
	bool asks_for_terminal = signal == SIGTTIN || signal == SIGTTOU;
	take_back(terminal);
	terminal->wanted |= asks_for_terminal;
	bool typed = terminal->stop_typed;
	terminal->stop_typed = false;
	if (!asks_for_terminal || !in_foreground(terminal))
		terminal_stop_job(asks_for_terminal ? signal : SIGTSTP, typed);
	terminal->lent = terminal->wanted && in_foreground(terminal);
	if (terminal->pty)
		pty_relay_lend(terminal->lent);
}

static void die_of_interrupt(void)
{
	(void)raise(SIGINT);
	admit(SIGINT);
}

/* If our caller was stopped or has ended, the user's shell has the terminal by now. */
static bool was_taken(const struct terminal *terminal)
{
	pid_t group = tcgetpgrp(terminal->fd);
	return group > 1 && group != getpgrp() && (kill(-group, 0) == 0 || errno != ESRCH);
}

void terminal_finish(struct terminal *terminal, int signal)
{
	bool lent = terminal->lent = terminal->lent && !was_taken(terminal);
	take_back(terminal);
	if (terminal->pty)
		pty_relay_close();
	else if (lent && signal && terminal->has_modes)
		(void)tcsetattr(terminal->fd, TCSANOW, &terminal->modes);
	if (signal != SIGINT || !(lent || terminal->interrupt_typed))
		return;
	/* Ctrl-C was meant for the script that called us as well. */
	if (lent && !terminal->interrupt_typed)
		kill(0, SIGINT);
	/* A shell leaves a loop only if its child died of the signal. Our report comes first. */
	(void)atexit(die_of_interrupt);
}
