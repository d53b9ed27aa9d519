#include "approval/box.h"

#include <string.h>

#include "approval/columns.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "base/utf8.h"
#include "rules/quote.h"

enum { LABEL_COLUMNS = 9, EDGE_COLUMNS = 2 };

static const char BOLD[] = "1", FAINT[] = "2", RED[] = "31", GREEN[] = "32", FRAME[] = "33";

struct layout {
	const struct box_style *style;
	struct arena *arena;
	size_t room; /* right of the edge */
	string_list *lines;
	bool shortened;
};

/* A run of lines. Outside text never starts at the edge, where it could pass for a label. */
struct field {
	const char *label;
	size_t indent;
	const char *mark; /* before the text of each line */
	size_t limit, count;
};

static const struct choice {
	char key;
	const char *name;
} choices[] = { { 'y', "Allow" }, { 's', "Allow for session" }, { 'p', "Always in this project" } };

bool box_key_allows(const struct question *question, char key, enum lifetime *ret)
{
	static const struct {
		char key;
		enum lifetime lifetime;
	} meanings[] = {
		{ 'y', LIFETIME_COMMAND }, { 'y', LIFETIME_ONCE },    { 'y', LIFETIME_TURN },
		{ 's', LIFETIME_SESSION }, { 'p', LIFETIME_PROJECT },
	};
	for (size_t i = 0; i < COUNT_OF(meanings); i++) {
		if (meanings[i].key == key && question->lifetimes & 1U << meanings[i].lifetime) {
			*ret = meanings[i].lifetime;
			return true;
		}
	}
	return false;
}

static bool is_invisible(uint32_t c)
{
	return c == 0xad || c == 0x34f || c == 0x61c || c == 0x180e || c == 0x3164 || c == 0xfeff ||
	       (c >= 0x200b && c <= 0x200f) || (c >= 0x2060 && c <= 0x206f) ||
	       (c >= 0xe0000 && c <= 0xe0fff);
}

/* Two names that differ only by what takes no room must not look the same. */
static void add_visibly(const char *text, struct buffer *out)
{
	AUTO_BUFFER struct buffer escaped = { 0 };
	buffer_add_escaped(&escaped, text);
	for (const char *at = buffer_text(&escaped); *at;) {
		uint32_t character;
		size_t length = utf8_decode(at, &character);
		if (is_invisible(character))
			buffer_printf(out, "\\u{%x}", character);
		else
			buffer_add_bytes(out, at, length);
		at += length;
	}
}

static const char *paint(const struct layout *layout, const char *colour, const char *text)
{
	if (!colour || !layout->style->colour)
		return text;
	return arena_printf(layout->arena, "\033[%sm%s\033[m", colour, text);
}

static void add_line(struct layout *layout, const struct field *field, const char *colour,
		     const char *text)
{
	const char *label = arena_printf(layout->arena, "%-*s", (int)field->indent,
					 field->count ? "" : field->label);
	LIST_PUSH(layout->arena, layout->lines,
		  arena_printf(layout->arena, "%s %s%s%s",
			       paint(layout, FRAME, layout->style->unicode ? "│" : "|"),
			       paint(layout, FAINT, label), field->mark,
			       paint(layout, colour, text)));
}

/* Breaks after a space or a slash, if one is near the end. */
static size_t line_length(const char *text, size_t columns)
{
	size_t length = columns_fit(text, columns);
	for (size_t at = length; text[length] && at > length / 2; at--)
		if (text[at - 1] == ' ' || text[at - 1] == '/')
			return at;
	return length;
}

static void add_wrapped(struct layout *layout, struct field *field, const char *colour,
			const char *text)
{
	AUTO_BUFFER struct buffer visible = { 0 };
	add_visibly(text, &visible);
	const char *rest = buffer_text(&visible);
	do {
		size_t length =
			line_length(rest, layout->room - field->indent - strlen(field->mark));
		if (layout->style->whole || field->count < field->limit)
			add_line(layout, field, colour, arena_strndup(layout->arena, rest, length));
		field->count++;
		rest += length;
	} while (*rest);
}

static void end_field(struct layout *layout, const struct field *field)
{
	if (layout->style->whole || field->count <= field->limit)
		return;
	layout->shortened = true;
	size_t hidden = field->count - field->limit;
	add_wrapped(layout, &(struct field){ "", 0, "", SIZE_MAX, 0 }, BOLD,
		    arena_printf(layout->arena, "(%zu more line%s: press %c)", hidden,
				 hidden == 1 ? "" : "s", BOX_KEY_VIEW));
}

static void add_marked(struct layout *layout, const char *label, const char *mark,
		       const char *colour, const char *text)
{
	if (!text || !*text)
		return;
	struct field field = { label, LABEL_COLUMNS, mark, BOX_FIELD_LINES, 0 };
	add_wrapped(layout, &field, colour, text);
	end_field(layout, &field);
}

static void add_field(struct layout *layout, const char *label, const char *text)
{
	add_marked(layout, label, "", NULL, text);
}

static void add_rule(struct layout *layout, const char *corner, const char *title)
{
	AUTO_BUFFER struct buffer line = { 0 };
	bool unicode = layout->style->unicode;
	size_t columns = layout->room + EDGE_COLUMNS;
	size_t length = strnlen(title, columns - 2);
	buffer_printf(&line, "%s%.*s", unicode ? corner : "+-", (int)length, title);
	for (size_t used = 2 + length; used < columns; used++)
		buffer_add(&line, unicode ? "─" : "-");
	LIST_PUSH(layout->arena, layout->lines,
		  paint(layout, FRAME, arena_strdup(layout->arena, buffer_text(&line))));
}

static const char *title_of(enum question_kind kind)
{
	static const char *const titles[] = {
		[QUESTION_FILE] = " ultari: allow this file access? ",
		[QUESTION_PROTECTED] = " ultari: change a protected path? ",
		[QUESTION_HOST] = " ultari: allow this connection? ",
		[QUESTION_SKILL] = " ultari: allow this for a skill? ",
		[QUESTION_REQUEST] = " ultari: give more access? ",
		[QUESTION_PATCH] = " ultari: apply this patch? ",
		[QUESTION_COMMAND] = " ultari: run this command? ",
		[QUESTION_ESCALATION] = " ultari: run OUTSIDE the sandbox? ",
		[QUESTION_TOOL] = " ultari: call this tool? ",
	};
	return titles[kind];
}

static void add_what(struct layout *layout, const struct question *question)
{
	if (!question->target)
		return;
	bool runs = question->kind == QUESTION_COMMAND || question->kind == QUESTION_ESCALATION;
	AUTO_BUFFER struct buffer what = { 0 };
	if (question->op && !runs)
		buffer_printf(&what, "%s ", question->op);
	buffer_add(&what, question->target);
	if (question->protocol)
		buffer_printf(&what, " (%s)", question->protocol);
	/* Whole, or the end of a command could hide behind blank space. */
	struct field field = { runs ? "Run" : "What", LABEL_COLUMNS, "", SIZE_MAX, 0 };
	add_wrapped(layout, &field, BOLD, buffer_text(&what));
}

static void add_who(struct layout *layout, const struct question *question)
{
	if (!texts_are_equal(question->command, question->target))
		add_field(layout, "Command", question->command);
	add_field(layout, "Program", question->program);
	add_field(layout, "Folder", question->cwd);
	add_field(layout, "Skill", question->skill);
	add_field(layout, "Script", question->script);
	add_field(layout, "Session", question->owner.session);
	add_field(layout, "Parent", question->owner.parent);
}

/* All of the grants always show: they are what a yes means. */
static void add_gains(struct layout *layout, const struct question *question)
{
	struct field field = { "Gives", LABEL_COLUMNS, "", SIZE_MAX, 0 };
	FOR_EACH(grant, &question->grants)
		add_wrapped(layout, &field, BOLD, *grant);

	unsigned saved = 1U << LIFETIME_SESSION | 1U << LIFETIME_PROJECT;
	if (!question->prefix.count || !(question->lifetimes & saved))
		return;
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_add(&text, question->exact ? "covers exactly:" : "covers all that starts with:");
	FOR_EACH(word, &question->prefix) {
		buffer_add(&text, " ");
		quote_word(*word, &text);
	}
	add_field(layout, "If saved", buffer_text(&text));
}

static void add_detail(struct layout *layout, const struct question *question)
{
	struct field field = { "", 0, ": ", BOX_DETAIL_LINES, 0 };
	for (const char *rest = question->detail; rest && *rest; rest += *rest == '\n') {
		AUTO_BUFFER struct buffer line = { 0 };
		const char *colour = *rest == '+' ? GREEN : *rest == '-' ? RED : NULL;
		for (; *rest && *rest != '\n'; rest++)
			buffer_add_bytes(&line, *rest == '\t' ? "    " : rest,
					 *rest == '\t' ? 4 : 1);
		add_wrapped(layout, &field, question->kind == QUESTION_PATCH ? colour : NULL,
			    buffer_text(&line));
	}
	end_field(layout, &field);
}

static void add_choices(struct layout *layout, const struct question *question)
{
	string_list offers = { 0 };
	enum lifetime lifetime;
	for (size_t i = 0; i < COUNT_OF(choices); i++)
		if (box_key_allows(question, choices[i].key, &lifetime))
			LIST_PUSH(layout->arena, &offers,
				  arena_printf(layout->arena, "[%c] %s", choices[i].key,
					       choices[i].name));
	LIST_PUSH(layout->arena, &offers, arena_printf(layout->arena, "[%c] Deny", BOX_KEY_DENY));

	add_rule(layout, "├─", "");
	struct field field = { "", 0, "", SIZE_MAX, 0 };
	const char *line = offers.items[0];
	for (size_t i = 1; i < offers.count; i++) {
		const char *longer = arena_printf(layout->arena, "%s  %s", line, offers.items[i]);
		if (strlen(longer) > layout->room)
			add_wrapped(layout, &field, BOLD, line);
		line = strlen(longer) > layout->room ? offers.items[i] : longer;
	}
	add_wrapped(layout, &field, BOLD, line);
	add_rule(layout, "╰─", "");
}

struct box box_lay_out(const struct question *question, const struct box_style *style,
		       struct arena *arena)
{
	size_t columns = style->columns < BOX_MIN_COLUMNS   ? BOX_MIN_COLUMNS
			 : style->columns > BOX_MAX_COLUMNS ? BOX_MAX_COLUMNS
							    : style->columns;
	struct box box = { 0 };
	struct layout layout = { style, arena, columns - 1 - EDGE_COLUMNS, &box.body, false };
	add_rule(&layout, "╭─", title_of(question->kind));
	add_what(&layout, question);
	add_gains(&layout, question);
	box.essential = box.body.count;
	add_field(&layout, "Why", question->rule);
	add_field(&layout, "Note", question->note);
	add_who(&layout, question);
	add_marked(&layout, "It says", "> ", NULL, question->reason);
	add_field(&layout, "Reviewer", question->advice);
	add_detail(&layout, question);
	box.shortened = layout.shortened;

	layout.lines = &box.choices;
	add_choices(&layout, question);
	return box;
}
