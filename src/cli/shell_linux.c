#include "cli/shell_system.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/linux/child.h"
#include "base/path.h"
#include "base/status.h"
#include "base/words.h"

const char *shell_interpreter(void)
{
	/* Rules can see only into the lines of these. */
	const char *users = getenv("SHELL");
	bool known = users && users[0] == '/' && text_is_among(path_last_name(users), "bash|zsh");
	return known && access(users, X_OK) == 0 ? users : "/bin/sh";
}

static void do_nothing(int signal)
{
	(void)signal;
}

static void set_interrupts(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler };
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGQUIT, &action, NULL);
}

bool shell_become_interactive(void)
{
	if (tcgetpgrp(STDIN_FILENO) < 0 || !isatty(STDOUT_FILENO))
		return false;
	set_interrupts(do_nothing);
	return true;
}

static int prepare_child(pid_t parent, bool shares_input, struct error *err)
{
	if (!child_ends_with(parent, SIGHUP))
		return error_fail(err, "the shell has ended");
	if (shares_input) {
		set_interrupts(SIG_DFL);
		return 0;
	}
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0)
		return error_set(err, errno, "cannot open /dev/null");
	return 0;
}

int shell_start_apart(const struct command *command, const struct options *options,
		      bool shares_input, struct error *err)
{
	/* If our caller ignores it, waitpid() would report nothing. */
	(void)signal(SIGCHLD, SIG_DFL);
	(void)fflush(stdout);
	pid_t parent = getpid();
	pid_t child = fork();
	if (child < 0)
		return error_set(err, errno, "cannot start a process");
	if (child == 0) {
		int r = prepare_child(parent, shares_input, err);
		if (r == 0)
			r = command->start(options, err);
		if (r < 0)
			error_print(err);
		exit(r < 0 ? STATUS_FAILED : r);
	}
	int status = SIGKILL;
	(void)TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	return child_exit_status(status);
}

int shell_read_input_file(size_t limit, struct buffer *ret)
{
	struct stat st;
	if (fstat(STDIN_FILENO, &st) < 0 || !S_ISREG(st.st_mode))
		return 0;
	char bytes[4096];
	ssize_t length;
	while ((length = read(STDIN_FILENO, bytes, sizeof(bytes))) > 0 && ret->length <= limit)
		buffer_add_bytes(ret, bytes, (size_t)length);
	if (length < 0)
		return -errno;
	return ret->length > limit ? -EFBIG : 1;
}

int shell_append_to_file(const char *path, const struct buffer *text)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 ? -errno : or_errno(write(fd, text->data, text->length));
}
