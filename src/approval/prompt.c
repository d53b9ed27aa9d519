#include "approval/prompt.h"

#include <stdio.h>

#include "approval/box.h"
#include "approval/console.h"
#include "approval/prompt_keys.h"
#include "base/cleanup.h"

/* How often we look whether the terminal has changed its size or its owner. */
enum { LOOK_MS = 200 };

enum outcome { OUTCOME_ELSEWHERE, OUTCOME_ANSWERED, OUTCOME_NONE_YET, OUTCOME_LOST_TERMINAL };

/* Shown only while a key would count. */
static const char INVITATION[] = "Your answer: ";

struct prompt {
	const struct question *question;
	struct console *console;
	struct console_traits traits;
	struct keys keys;
	struct buffer out;
	bool whole;
	size_t first, next; /* lines of the body; `next` is 0 on the last page */
	bool shown, shortened, inviting;
	bool informed; /* all that a yes means has been on the screen */
};

static int flush(struct prompt *prompt)
{
	int r = console_write(prompt->console, &prompt->out);
	buffer_free(&prompt->out);
	return r;
}

/* Restoring the cursor brings back the command's attributes and character sets too. */
static void take_down(struct prompt *prompt)
{
	if (prompt->shown)
		buffer_add(&prompt->out,
			   prompt->traits.escapes ? "\0338\033[m\033D\r\033[J\0338" : "\r\n");
	prompt->shown = prompt->inviting = false;
}

/* The screen scrolls before the cursor is saved, so that the saved place stays true. */
static void make_room(struct prompt *prompt, size_t lines)
{
	for (size_t i = 0; i < lines; i++)
		buffer_add(&prompt->out, "\033D");
	buffer_printf(&prompt->out, "\033[%zuA\0337\033[m\033(B\017\r\n\033[J", lines);
}

/* As much of the box as the screen holds, with the choices always in sight. */
static string_list lay_out_page(struct prompt *prompt, struct arena *arena)
{
	const struct console_traits *traits = &prompt->traits;
	struct box_style style = { traits->columns, traits->colour, traits->unicode,
				   prompt->whole };
	struct box box = box_lay_out(prompt->question, &style, arena);
	prompt->shortened = box.shortened;

	/* The line that the command was on, one that tells of more, and the invitation. */
	size_t taken = box.choices.count + 3;
	size_t room = traits->rows > taken ? traits->rows - taken : 1;
	size_t end = prompt->first + room;
	prompt->next = end < box.body.count ? end : 0;
	prompt->informed |= end >= box.essential;

	string_list page = { 0 };
	for (size_t i = prompt->first; i < end && i < box.body.count; i++)
		LIST_PUSH(arena, &page, box.body.items[i]);
	if (prompt->next)
		LIST_PUSH(arena, &page,
			  arena_printf(arena, "(%zu more below: press %c)", box.body.count - end,
				       BOX_KEY_VIEW));
	FOR_EACH(line, &box.choices)
		LIST_PUSH(arena, &page, *line);
	return page;
}

static void draw(struct prompt *prompt)
{
	AUTO_ARENA struct arena arena = { 0 };
	string_list page = lay_out_page(prompt, &arena);
	take_down(prompt);
	if (prompt->traits.escapes)
		make_room(prompt, page.count + 1);
	else
		buffer_add(&prompt->out, "\r\n");
	FOR_EACH(line, &page)
		buffer_printf(&prompt->out, "%s\r\n", *line);
	prompt->shown = true;
}

static void view_more(struct prompt *prompt)
{
	if (prompt->shortened) {
		prompt->whole = true;
		prompt->first = 0;
	} else {
		prompt->first = prompt->next;
	}
	draw(prompt);
}

static void follow_size(struct prompt *prompt)
{
	struct console_traits traits = console_traits(prompt->console);
	if (traits.columns == prompt->traits.columns && traits.rows == prompt->traits.rows)
		return;
	prompt->traits = traits;
	prompt->first = 0;
	draw(prompt);
}

static void invite(struct prompt *prompt, bool inviting)
{
	if (inviting && !prompt->inviting)
		buffer_add(&prompt->out, INVITATION);
	else if (!inviting && prompt->inviting)
		buffer_printf(&prompt->out, "\r%*s\r", (int)sizeof(INVITATION) - 1, "");
	prompt->inviting = inviting;
}

static enum outcome on_input(struct prompt *prompt, const char *bytes, size_t length,
			     struct answer *answer)
{
	int64_t now = time_steady_ms();
	char key = keys_pick(&prompt->keys, bytes, length, now);
	if (key == BOX_KEY_DENY || key == KEY_INTERRUPT || key == KEY_END || key == KEY_ESCAPE)
		return OUTCOME_ANSWERED;
	bool allows = box_key_allows(prompt->question, key, &answer->lifetime);
	if (allows && prompt->informed) {
		answer->allowed = true;
		answer->grants = prompt->question->grants;
		return OUTCOME_ANSWERED;
	}
	if (allows || (key == BOX_KEY_VIEW && (prompt->shortened || prompt->next || prompt->first)))
		view_more(prompt);
	else
		keys_pass_over(&prompt->keys, bytes, length, now);
	return OUTCOME_NONE_YET;
}

static int take_turn(struct prompt *prompt, const waitable *others, size_t other_count,
		     struct answer *answer)
{
	follow_size(prompt);
	int64_t left = prompt->keys.counts_from_ms - time_steady_ms();
	if (left > 0)
		invite(prompt, false);
	int r = flush(prompt);
	if (r < 0)
		return r;

	char bytes[4096];
	int64_t timeout_ms = prompt->inviting || left > LOOK_MS ? LOOK_MS : left > 0 ? left : 0;
	r = console_read(prompt->console, bytes, sizeof(bytes), others, other_count, timeout_ms);
	if (r == 0 || r == -ECANCELED)
		return r == 0 ? OUTCOME_ANSWERED : OUTCOME_ELSEWHERE;
	if (!console_is_kept(prompt->console))
		return OUTCOME_LOST_TERMINAL;
	if (r == -ETIMEDOUT && left <= 0)
		invite(prompt, true);
	if (r < 0)
		return r == -ETIMEDOUT ? OUTCOME_NONE_YET : r;
	/* What came while the invitation was not up is no answer, however late we read it. */
	if (!prompt->inviting)
		prompt->keys.counts_from_ms = INT64_MAX;
	return (int)on_input(prompt, bytes, (size_t)r, answer);
}

static int converse(const struct question *question, const waitable *others, size_t other_count,
		    struct answer *answer, struct error *err)
{
	AUTO_CONSOLE struct console *console = NULL;
	int r = console_open(&console, err);
	if (r < 0)
		return r;
	struct prompt prompt = { .question = question,
				 .console = console,
				 .traits = console_traits(console) };
	if (prompt.traits.escapes)
		screen_add_reset(console_screen(console), &prompt.out);
	draw(&prompt);
	r = flush(&prompt);
	prompt.keys.counts_from_ms = time_steady_ms() + KEYS_QUIET_MS;
	while (r >= 0 && (r = take_turn(&prompt, others, other_count, answer)) == OUTCOME_NONE_YET)
		;

	take_down(&prompt);
	if (prompt.traits.escapes)
		screen_add_restore(console_screen(console), &prompt.out);
	if (r != OUTCOME_LOST_TERMINAL)
		(void)flush(&prompt);
	buffer_free(&prompt.out);
	return r < 0 ? error_set(err, r, "cannot ask on the terminal") : r;
}

/* A job in the background goes on waiting, so that an answer from elsewhere still reaches it. */
static int await_foreground(const waitable *others, size_t other_count, struct error *err)
{
	if (!console_is_ours())
		(void)fputs("ultari: a question waits: use `fg`, or `ultari approvals`\n", stderr);
	while (!console_is_ours()) {
		int r = wait_for_any(others, other_count, LOOK_MS);
		if (r != -ETIMEDOUT)
			return r < 0 ? error_set(err, r, "cannot wait for the terminal")
				     : OUTCOME_ELSEWHERE;
	}
	return OUTCOME_NONE_YET;
}

int prompt_ask(const struct question *question, const waitable *others, size_t other_count,
	       struct answer *ret, struct error *err)
{
	struct answer answer = { 0 };
	int r;
	do {
		r = await_foreground(others, other_count, err);
		if (r == OUTCOME_NONE_YET)
			r = converse(question, others, other_count, &answer, err);
	} while (r == OUTCOME_LOST_TERMINAL);
	if (r == OUTCOME_ANSWERED)
		*ret = answer;
	return r;
}
