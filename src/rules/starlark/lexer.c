#include "rules/starlark/lexer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

static void add_keywords(struct machine *vm, const char *words, int token, int step)
{
	for (size_t length; (length = strcspn(words, " ")); words += length + 1, token += step)
		machine_symbol(vm, words, length)->token = token;
}

static bool is_plain_ascii(const char *eight)
{
	const uint64_t ones = 0x0101010101010101;
	uint64_t bytes;
	memcpy(&bytes, eight, sizeof(bytes));
	return !((bytes | (bytes - ones)) & ones << 7);
}

/* After this, a NUL is the end of the text. */
static void check_encoding(struct machine *vm, const char *text, size_t length)
{
	for (size_t at = 0, size; at < length; at += size) {
		uint32_t character = 1;
		size = length - at >= 8 && is_plain_ascii(text + at)
			       ? 8
			       : utf8_decode(text + at, &character);
		if (size && character)
			continue;
		while (at--)
			vm->line += text[at] == '\n';
		machine_fail(vm, "this is not UTF-8 text; save the file as UTF-8");
	}
}

void lexer_start(struct lexer *lexer, const char *text, size_t length)
{
	struct machine *vm = lexer->vm;
	vm->line = lexer->line = 1;
	check_encoding(vm, text, length);
	add_keywords(vm, "and break continue def elif else for if in lambda not or pass return ",
		     TOKEN_AND, 1);
	add_keywords(vm,
		     "as class del except finally from global import is load nonlocal raise try "
		     "while with yield ",
		     TOKEN_RESERVED, 0);
	size_t mark = byte_order_mark_length(text, length);
	if (mark && !lexer->lenient)
		machine_fail(vm, "Codex refuses a byte-order mark; save the file without one");
	lexer->at = lexer->indentation = text + mark;
	lexer->token = TOKEN_NEWLINE;
}

static void check_tab(struct lexer *lexer)
{
	lexer->vm->line = lexer->line;
	if (!lexer->lenient)
		machine_fail(lexer->vm, "Codex refuses a tab here; use spaces");
}

/* Moves to the first token of the next line that has one, and returns where that line starts. */
static const char *skip_blank_lines(struct lexer *lexer)
{
	for (;; lexer->at++, lexer->line++) {
		const char *line = lexer->at;
		while (*lexer->at == ' ' || *lexer->at == '\t' || *lexer->at == '\r')
			lexer->at++;
		if (*lexer->at == '#')
			lexer->at += strcspn(lexer->at, "\n");
		if (*lexer->at != '\n')
			return *lexer->at ? line : lexer->at;
	}
}

/* Returns whether a block opens. */
static bool read_indentation(struct lexer *lexer)
{
	const char *line = skip_blank_lines(lexer);
	size_t width = (size_t)(lexer->at - line);
	size_t open = lexer->widths[lexer->blocks];
	if (width && memchr(line, '\t', width))
		check_tab(lexer);
	bool agrees = memcmp(line, lexer->indentation, width < open ? width : open) == 0;
	lexer->indentation = line;
	if (agrees && width > open && lexer->blocks < RULES_MAX_DEPTH) {
		lexer->widths[++lexer->blocks] = width;
		return true;
	}
	for (; width < lexer->widths[lexer->blocks]; lexer->blocks--)
		lexer->dedents_due++;
	lexer->vm->line = lexer->line;
	if (!agrees || width != lexer->widths[lexer->blocks])
		machine_fail(lexer->vm, "this indentation matches no block above; line it up");
	return false;
}

static void skip_space(struct lexer *lexer)
{
	for (const char *at = lexer->at;; at++) {
		while (*at == ' ' || *at == '\r')
			at++;
		if (*at == '#') {
			at += strcspn(at, "\n") - 1;
		} else if (*at == '\t') {
			check_tab(lexer);
		} else if (*at == '\n' && lexer->brackets) {
			lexer->line++;
		} else if (*at == '\\' && at[1 + (at[1] == '\r')] == '\n') {
			at += 1 + (at[1] == '\r');
			lexer->line++;
		} else {
			lexer->at = at;
			return;
		}
	}
}

static int read_number(struct lexer *lexer)
{
	const char *start = lexer->at;
	char *end;
	errno = 0;
	long long number = strtoll(start, &end, 0);
	bool octal = start[0] == '0' && is_digit(start[1]);
	if (errno || octal || is_name_character(*end) || *end == '.')
		machine_fail(lexer->vm,
			     "this number is not supported; write a whole one, or quote it");
	lexer->at = end;
	lexer->constant = object_int(lexer->vm, number);
	return TOKEN_CONSTANT;
}

static bool is_quote(char c)
{
	return c == '"' || c == '\'';
}

static int read_word(struct lexer *lexer)
{
	const char *word = lexer->at;
	size_t length = 0;
	while (is_name_character(word[length]))
		length++;
	lexer->at += length;
	bool template = word[0] == 'f' && length;
	bool raw = word[template] == 'r';
	if (is_quote(*lexer->at) && length == (size_t) template + raw) {
		lexer->constant = lexer_read_string(lexer, raw);
		return template ? TOKEN_TEMPLATE : TOKEN_CONSTANT;
	}
	lexer->symbol = machine_symbol(lexer->vm, word, length);
	if (lexer->symbol->token == TOKEN_RESERVED)
		machine_fail(lexer->vm, "a rules file cannot use `%s`; write it without",
			     lexer->symbol->text);
	return lexer->symbol->token;
}

static int read_punctuation(struct lexer *lexer)
{
	int first = (unsigned char)*lexer->at++;
	int second = (unsigned char)*lexer->at;
	if (first == '(' || first == '[' || first == '{') {
		if (!lexer->brackets++)
			lexer->bracket_line = lexer->line;
	} else if (first == ')' || first == ']' || first == '}') {
		lexer->brackets -= lexer->brackets > 0;
	} else if (first >= 0x80) {
		machine_fail(lexer->vm, "only strings and comments can hold this character; use "
					"straight quotes and plain spaces");
	} else if ((second == '=' && strchr("=!<>+-*%|", first)) ||
		   (second == first && (first == '*' || first == '/'))) {
		lexer->at++;
		return PAIR(first, second);
	}
	return first;
}

static int read_end(struct lexer *lexer)
{
	if (lexer->brackets) {
		lexer->vm->line = lexer->bracket_line;
		machine_fail(lexer->vm, "a bracket on this line is never closed; close it");
	}
	bool line_ended = lexer->token >= TOKEN_END && lexer->token <= TOKEN_DEDENT;
	return line_ended ? TOKEN_END : TOKEN_NEWLINE;
}

static int read_token(struct lexer *lexer)
{
	bool indents = lexer->token == TOKEN_NEWLINE && read_indentation(lexer);
	skip_space(lexer);
	lexer->start = lexer->at;
	lexer->vm->line = lexer->token_line = lexer->line;
	if (indents)
		return TOKEN_INDENT;
	if (lexer->dedents_due) {
		lexer->dedents_due--;
		return TOKEN_DEDENT;
	}
	char first = *lexer->at;
	if (!first)
		return read_end(lexer);
	if (first == '\n') {
		lexer->at++;
		lexer->line++;
		return TOKEN_NEWLINE;
	}
	if (is_digit(first))
		return read_number(lexer);
	return is_name_character(first) || is_quote(first) ? read_word(lexer)
							   : read_punctuation(lexer);
}

void lexer_next(struct lexer *lexer)
{
	lexer->token = read_token(lexer);
}

bool lexer_sees_equals(const struct lexer *lexer)
{
	const char *at = lexer->at;
	while (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n')
		at++;
	return at[0] == '=' && at[1] != '=';
}
