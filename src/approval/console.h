/* The terminal of the person who started us. Each system has its own file behind this header. */
#pragma once

#include "base/screen.h"
#include "base/wait.h"

/* Whether a standard stream is a terminal, and it is ours to read just now. */
bool console_is_ours(void);

/*
 * Whether a person could be asked there: it is ours, and no command of ours can reach it. During a
 * relay that holds in the background too, where a question waits.
 */
bool console_is_private(void);

struct console;

/*
 * Takes the terminal, with keys coming one by one, unechoed, and output going out as it is. Until
 * console_close(), a command that we relay gets no input and its output waits. One at a time.
 */
int console_open(struct console **ret, struct error *err);

/* Takes NULL too. A signal that would have ended us meanwhile does so now. */
void console_close(struct console **console);
#define AUTO_CONSOLE __attribute__((cleanup(console_close)))

struct console_traits {
	size_t columns, rows;
	bool escapes, colour, unicode;
};

struct console_traits console_traits(const struct console *console);

/* What the relayed command has done to the terminal. */
const struct screen *console_screen(const struct console *console);

/* Whether we still have it as we set it up: after a stop, the user's shell has had it. */
bool console_is_kept(const struct console *console);

int console_write(struct console *console, const struct buffer *text);

enum { CONSOLE_MAX_OTHERS = WAIT_MAX_THINGS - 2 };

/*
 * Returns how many bytes came; 0 at the end of input, or on a signal that should end us;
 * -ETIMEDOUT; or -ECANCELED once one of `others` is ready.
 */
int console_read(struct console *console, char *bytes, size_t size, const waitable *others,
		 size_t other_count, int64_t timeout_ms);
