/* One word of a script: its quotes are removed, and each expansion in it is a doubt. */
#include <ctype.h>
#include <string.h>

#include "rules/shell_parts.h"

static void scan_expansion(struct scanner *scanner, bool in_quotes, struct buffer *out);

static bool is_one_of(char character, const char *set)
{
	return character && strchr(set, character);
}

static void copy_character(struct scanner *scanner, struct buffer *out)
{
	buffer_add_bytes(out, scanner->at++, 1);
}

static void expect(struct scanner *scanner, char closer)
{
	if (!scan_take(scanner, closer))
		split_doubt(scanner->splitter, "a quote or bracket that is not closed");
}

/* At a backslash, which stays unless one of `escapable` follows. NULL stands for all. */
static void scan_escape(struct scanner *scanner, const char *escapable, struct buffer *out)
{
	if (scanner->at + 1 == scanner->end)
		split_doubt(scanner->splitter, "a backslash at the end");
	else if (!escapable || is_one_of(scanner->at[1], escapable))
		scanner->at++;
	copy_character(scanner, out);
}

static void scan_single_quotes(struct scanner *scanner, struct buffer *out)
{
	while (scanner->at < scanner->end && *scanner->at != '\'')
		copy_character(scanner, out);
	expect(scanner, '\'');
}

/* Text in which only expansions and some backslashes are special, up to `closer`. */
static void scan_expanding(struct scanner *scanner, char closer, struct buffer *out)
{
	for (char next; (next = scan_peek(scanner)) && next != closer;) {
		if (next == '\\')
			scan_escape(scanner, closer ? "$`\"\\" : "$`\\", out);
		else if (next == '$' || next == '`')
			scan_expansion(scanner, true, out);
		else
			copy_character(scanner, out);
	}
}

/* Returns false at a character that begins no quote or expansion. */
static bool scan_special(struct scanner *scanner, struct buffer *out)
{
	char next = scan_peek(scanner);
	if (next == '\\') {
		scan_escape(scanner, NULL, out);
	} else if (scan_take(scanner, '\'')) {
		scan_single_quotes(scanner, out);
	} else if (scan_take(scanner, '"')) {
		scan_expanding(scanner, '"', out);
		expect(scanner, '"');
	} else if (next == '$' || next == '`') {
		scan_expansion(scanner, false, out);
	} else {
		return false;
	}
	return true;
}

static char scan_number(struct scanner *scanner, unsigned base, unsigned max_digits)
{
	static const char digits[] = "0123456789abcdef";
	unsigned value = 0;
	for (; max_digits && scanner->at < scanner->end; max_digits--, scanner->at++) {
		const char *digit = memchr(digits, tolower((unsigned char)*scanner->at), base);
		if (!digit)
			break;
		value = value * base + (unsigned)(digit - digits);
	}
	return (char)value;
}

/* After a backslash in $'...'. Enough to spell any name in ASCII. */
static char scan_c_escape(struct scanner *scanner)
{
	static const char letters[] = "abefnrtv";
	if (is_one_of(*scanner->at, "01234567"))
		return scan_number(scanner, 8, 3);
	char letter = *scanner->at++;
	if (is_one_of(letter, "xuU"))
		return scan_number(scanner, 16, letter == 'x' ? 2 : letter == 'u' ? 4 : 8);
	const char *named = strchr(letters, letter);
	return (char)(named ? "\a\b\033\f\n\r\t\v"[named - letters] : letter);
}

static void scan_c_quotes(struct scanner *scanner, struct buffer *out)
{
	while (scanner->at < scanner->end && *scanner->at != '\'') {
		char character = *scanner->at++;
		if (character == '\\' && scanner->at < scanner->end)
			character = scan_c_escape(scanner);
		buffer_add_bytes(out, &character, character != 0);
	}
	expect(scanner, '\'');
}

static void scan_backquotes(struct scanner *scanner, bool in_quotes)
{
	AUTO_BUFFER struct buffer script = { 0 };
	for (char next; (next = scan_peek(scanner)) && next != '`';) {
		if (next == '\\')
			scan_escape(scanner, in_quotes ? "$`\\\"" : "$`\\", &script);
		else
			copy_character(scanner, &script);
	}
	expect(scanner, '`');
	split_script(scanner->splitter, scanner->dialect, buffer_text(&script), script.length);
}

static void scan_braces(struct scanner *scanner, bool in_quotes, struct buffer *out)
{
	buffer_add(out, "${");
	for (char next; (next = scan_peek(scanner)) && next != '}';)
		if ((in_quotes && next == '\'') || !scan_special(scanner, out))
			copy_character(scanner, out);
	expect(scanner, '}');
	buffer_add(out, "}");
}

void scan_here_document(struct scanner *scanner, struct buffer *out)
{
	scan_expanding(scanner, 0, out);
}

bool scan_arithmetic(struct scanner *scanner)
{
	if (scan_peek(scanner) != '(')
		return false;
	split_doubt(scanner->splitter, "arithmetic");
	const char *after = scanner->at + 1;
	for (size_t open = 1; open && after < scanner->end; after++)
		open = *after == '(' ? open + 1 : open - (*after == ')');
	if (!split_enter(scanner->splitter, (size_t)(after - scanner->at))) {
		scanner->at = scanner->end;
		return true;
	}
	bool found = after < scanner->end && *after == ')';
	if (found) {
		struct scanner inside = *scanner;
		inside.end = after;
		AUTO_BUFFER struct buffer unused = { 0 };
		scan_here_document(&inside, &unused);
		scanner->at = after + 1;
	}
	split_leave(scanner->splitter);
	return found;
}

/* A substitution leaves an empty one, so that its commands are not listed again by `sh -c`. */
static void scan_expansion(struct scanner *scanner, bool in_quotes, struct buffer *out)
{
	if (!split_enter(scanner->splitter, 0)) {
		scanner->at = scanner->end;
		return;
	}
	char sign = *scanner->at++;
	char next = scan_peek(scanner);
	if (sign != '$' || (next && !is_one_of(next, in_quotes ? " \t\n\"" : " \t\n")))
		split_doubt(scanner->splitter, "a variable or substitution");
	if (sign == '`') {
		scan_backquotes(scanner, in_quotes);
		buffer_add(out, "$()");
	} else if (scan_take(scanner, '(')) {
		if (sign != '$' || !scan_arithmetic(scanner))
			split_substitution(scanner);
		buffer_add(out, "$()");
	} else if (scan_take(scanner, '{')) {
		scan_braces(scanner, in_quotes, out);
	} else if (!in_quotes && scan_take(scanner, '\'')) {
		scan_c_quotes(scanner, out);
	} else if (in_quotes || next != '"') {
		buffer_add(out, scan_take(scanner, '$') ? "$$" : "$");
	}
	split_leave(scanner->splitter);
}

static bool at_process_substitution(struct scanner *scanner)
{
	return is_one_of(scan_peek(scanner), "<>") && scanner->at + 1 < scanner->end &&
	       scanner->at[1] == '(';
}

bool scan_at_word(struct scanner *scanner)
{
	char next = scan_peek(scanner);
	return next && (!strchr(" \t\n;&|()<>", next) || at_process_substitution(scanner));
}

/* Whether unquoted `next`, after `before`, lets the shell put other words in this one's place. */
static bool expands(char next, const struct buffer *before, bool in_braces)
{
	char last = (char)(before->length ? before->data[before->length - 1] : 0);
	if (next == '~')
		return !last || last == '=' || last == ':';
	if (in_braces && (next == ',' || (next == '.' && last == '.')))
		return true;
	return next == '*' || next == '?' || (next == '[' && last);
}

struct word scan_word(struct scanner *scanner)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct word word = { 0 };
	bool in_braces = false;
	while (scan_at_word(scanner)) {
		if (at_process_substitution(scanner)) {
			scan_expansion(scanner, false, &text);
		} else if (!scan_special(scanner, &text)) {
			if (expands(*scanner->at, &text, in_braces))
				split_doubt(scanner->splitter, "a wildcard, ~ or list in braces");
			in_braces |= *scanner->at == '{';
			copy_character(scanner, &text);
			word.bare_length += !word.quoted;
			continue;
		}
		word.quoted = true;
	}
	/* A lone [ is the `test` command. zsh expands =NAME. */
	if (word.bare_length && text.length > 1 && is_one_of(*buffer_text(&text), "[=") &&
	    strcmp(buffer_text(&text), "==") != 0)
		split_doubt(scanner->splitter, "a wildcard, ~ or list in braces");
	word.text = arena_strndup(scanner->splitter->arena, buffer_text(&text), text.length);
	return word;
}
