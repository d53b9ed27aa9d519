#include "cli/shell_input.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "approval/console.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/private_file.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/shell_system.h"

static const char HISTORY_HEADING[] = "# ultari shell history, version 1\n";

int shell_input_open(struct shell_input *input, struct error *err)
{
	input->interactive = shell_become_interactive();
	int r = shell_read_input_file(SHELL_MAX_FILE, &input->file);
	input->from_file = r > 0;
	return r < 0 ? error_set(err, r, "cannot read the commands") : 0;
}

void shell_input_close(struct shell_input *input)
{
	buffer_free(&input->file);
	arena_free(&input->arena);
}

static void give_up_history(struct shell_input *input, int errnum)
{
	struct error err;
	error_set(&err, errnum, "warning: no history is kept in %s", input->history_path);
	error_print(&err);
	input->history_path = NULL;
}

static int write_history(struct shell_input *input)
{
	string_list *history = &input->history;
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_add(&text, HISTORY_HEADING);
	size_t first = history->count > HISTORY_MAX_LINES ? history->count - HISTORY_MAX_LINES : 0;
	for (size_t i = first; i < history->count; i++)
		buffer_printf(&text, "%s\n", history->items[i]);
	return private_file_replace(input->history_path, buffer_text(&text));
}

static int read_history(struct shell_input *input)
{
	AUTO_BUFFER struct buffer file = { 0 };
	int r = file_read(AT_FDCWD, input->history_path, HISTORY_MAX_BYTES, &file);
	if (r == -ENOENT || (r == 0 && !file.length))
		return write_history(input);
	if (r < 0)
		return r;
	if (!text_starts_with(file.data, HISTORY_HEADING))
		return -ENOTSUP;
	for (const char *rest = file.data + strlen(HISTORY_HEADING); *rest; rest += *rest == '\n') {
		size_t length = strcspn(rest, "\n");
		LIST_PUSH(&input->arena, &input->history,
			  arena_strndup(&input->arena, rest, length));
		rest += length;
	}
	return input->history.count > 2 * (size_t)HISTORY_MAX_LINES ? write_history(input) : 0;
}

void shell_input_load_history(struct shell_input *input, const char *state_folder)
{
	if (!state_folder)
		return;
	input->history_path = path_join(&input->arena, state_folder, "history");
	int r = read_history(input);
	if (r < 0)
		give_up_history(input, r);
}

/* Appending keeps the lines of shells that run side by side. */
static int append_history(struct shell_input *input, const char *line)
{
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "%s\n", line);
	int r = shell_append_to_file(input->history_path, &text);
	return r == -ENOENT ? write_history(input) : r;
}

void shell_input_remember(struct shell_input *input, const char *line)
{
	string_list *history = &input->history;
	if (!input->interactive || !line[0] || line[0] == ' ' ||
	    (history->count && strcmp(line, history->items[history->count - 1]) == 0))
		return;
	LIST_PUSH(&input->arena, history, arena_strdup(&input->arena, line));
	int r = input->history_path ? append_history(input, line) : 0;
	if (r < 0)
		give_up_history(input, r);
}

/* Byte by byte, so that what follows the line is left for the command. */
static int edit(struct console *console, struct editor *editor, const char *prompt)
{
	for (bool idle = true;;) {
		AUTO_BUFFER struct buffer out = { 0 };
		if (idle)
			editor_show(editor, prompt, console_traits(console).columns, &out);
		(void)console_write(console, &out);
		char byte;
		int r = console_read(console, &byte, 1, NULL, 0, idle ? WAIT_FOREVER : 0);
		if (r == 0 || (r < 0 && r != -ETIMEDOUT))
			return r < 0 ? r : EDIT_END_OF_INPUT;
		idle = r < 0;
		enum edit outcome = idle ? EDIT_GOES_ON : editor_take(editor, byte);
		if (outcome != EDIT_GOES_ON || !console_is_kept(console))
			return (int)outcome;
	}
}

/* Leaves the whole line on the screen, however long it is. */
static void end_row(struct console *console, const struct editor *editor, const char *prompt,
		    int outcome)
{
	AUTO_BUFFER struct buffer out = { 0 };
	buffer_printf(&out, "\r\033[K%s", prompt);
	buffer_add_escaped(&out, buffer_text(&editor->line));
	buffer_add(&out, outcome == EDIT_DROPPED        ? "^C\r\n"
			 : outcome == EDIT_CLEAR_SCREEN ? "\033[H\033[2J"
							: "\r\n");
	(void)console_write(console, &out);
}

/* Returns -ENOTSUP on a terminal that cannot move its cursor. */
static int read_edited(struct shell_input *input, const char *prompt, struct buffer *line,
		       struct error *err)
{
	AUTO_EDITOR struct editor editor = { .history = &input->history };
	int r = EDIT_GOES_ON;
	while (r == EDIT_GOES_ON || r == EDIT_CLEAR_SCREEN) {
		AUTO_CONSOLE struct console *console = NULL;
		if ((r = console_open(&console, err)) < 0)
			return r;
		struct console_traits traits = console_traits(console);
		if (!traits.escapes)
			return -ENOTSUP;
		/* This wraps only after output that has no line end, which is thereby kept. */
		AUTO_BUFFER struct buffer spaces = { 0 };
		buffer_printf(&spaces, "%*s", (int)traits.columns, "");
		(void)console_write(console, &spaces);

		const char *shown = strlen(prompt) < traits.columns * 2 / 3 ? prompt : "> ";
		r = edit(console, &editor, shown);
		end_row(console, &editor, shown, r);
	}
	if (r == EDIT_ENTERED)
		buffer_add(line, buffer_text(&editor.line));
	return r < 0 ? error_set(err, r, "cannot read the terminal") : r != EDIT_END_OF_INPUT;
}

static int next_byte(struct shell_input *input)
{
	if (!input->from_file)
		return getchar();
	return input->file_offset < input->file.length
		       ? (unsigned char)input->file.data[input->file_offset++]
		       : EOF;
}

static int read_plain(struct shell_input *input, struct buffer *line, struct error *err)
{
	int byte = 0;
	while (line->length <= SHELL_MAX_LINE && (byte = next_byte(input)) != EOF && byte != '\n') {
		if (!byte)
			return error_fail(err,
					  "line %zu holds a NUL; give the commands as UTF-8 text",
					  input->line_number);
		buffer_add_bytes(line, &(char){ (char)byte }, 1);
		if (input->line_number == 1 && line->length == strlen(BYTE_ORDER_MARK) &&
		    strcmp(line->data, BYTE_ORDER_MARK) == 0)
			buffer_free(line);
	}
	if (byte == EOF && ferror(stdin)) {
		int errnum = errno;
		clearerr(stdin);
		buffer_free(line);
		return errnum == EINTR ? 1 : error_set(err, errnum, "cannot read the commands");
	}
	if (line->length && line->data[line->length - 1] == '\r')
		line->data[--line->length] = '\0';
	return byte != EOF || line->length;
}

int shell_input_read(struct shell_input *input, const char *prompt, struct buffer *line,
		     struct error *err)
{
	input->line_number++;
	(void)fflush(stdout);
	int r = input->interactive ? read_edited(input, prompt, line, err) : -ENOTSUP;
	if (r == -ENOTSUP) {
		(void)fputs(input->interactive ? prompt : "", stderr);
		r = read_plain(input, line, err);
	}
	if (r > 0 && line->length > SHELL_MAX_LINE)
		return error_fail(err, "line %zu is longer than %d bytes; put it in a script",
				  input->line_number, SHELL_MAX_LINE);
	return r;
}
