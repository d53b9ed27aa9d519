#include "cli/shell_system.h"

#include <stdio.h>

#include "base/status.h"
#include "base/windows/win32.h"

const char *shell_interpreter(void)
{
	return "cmd.exe";
}

static BOOL WINAPI outlive_interruption(DWORD event)
{
	return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

bool shell_become_interactive(void)
{
	DWORD mode;
	return GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode) &&
	       GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &mode) &&
	       SetConsoleCtrlHandler(outlive_interruption, TRUE);
}

/* Here a sandbox changes nothing in the process that makes it, so no other one is needed. */
int shell_start_apart(const struct command *command, const struct options *options,
		      bool shares_input, struct error *err)
{
	HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
	(void)fflush(stdout);
	SetStdHandle(STD_INPUT_HANDLE, shares_input ? input : NULL);
	int r = command->start(options, err);
	SetStdHandle(STD_INPUT_HANDLE, input);
	if (r < 0)
		error_print(err);
	(void)fflush(NULL);
	return r < 0 ? STATUS_FAILED : r;
}

int shell_read_input_file(size_t limit, struct buffer *ret)
{
	HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
	if (GetFileType(input) != FILE_TYPE_DISK)
		return 0;
	int r = win32_read_all(input, limit, ret);
	return r < 0 ? r : 1;
}

int shell_append_to_file(const char *path, const struct buffer *text)
{
	AUTO_WIN32_CLOSE HANDLE file = NULL;
	int r = win32_open(path, (struct win32_opening){ .access = FILE_APPEND_DATA }, &file);
	return r < 0 ? r : win32_write_all(file, text->data, text->length);
}
