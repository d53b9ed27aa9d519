/*
 * Finds the simple commands of a script. Which branch runs does not matter, so compound commands
 * need no tree: their keywords are passed over, and only the words that are not commands
 * (patterns, loop lists, here-documents) need care.
 */
#include <ctype.h>
#include <string.h>

#include "base/words.h"
#include "rules/shell_parts.h"

/* What the next word is. */
enum place {
	AT_START,
	IN_PREFIX, /* after an assignment or redirection, where keywords are plain words */
	IN_ARGUMENTS,
	AT_FUNCTION_NAME,
	AT_LOOP_NAME,
	AFTER_LOOP_NAME,
	IN_LOOP_LIST,
	AT_CASE_SUBJECT,
	AFTER_CASE_SUBJECT,
	AT_PATTERN,
	IN_PATTERN, /* or in an array's values: both end at ")" */
	IN_CONDITION,
};

struct here_document {
	struct word delimiter;
	bool strips_tabs;
	size_t feed;
};

struct parser {
	struct scanner *scanner;
	struct splitter *splitter;
	enum place place;
	size_t open_subshells;
	word_list words;
	LIST_OF(struct here_document) documents; /* their text follows the next newline */

	/* Text may flow anywhere within a pipeline, compound commands included. */
	struct feed_mark command, pipeline; /* where the current ones began */
	size_t open_compounds;
	bool has_own_input; /* the command has a here-document or here-string */
	bool after_pipe;
	bool flows_on; /* a function or `exec <<END` joins all that follows into one pipeline */
};

static void doubt_syntax(struct parser *parser)
{
	split_doubt(parser->splitter, "syntax that shells read differently, or not at all");
}

static void note_bash_syntax(struct parser *parser)
{
	if (parser->scanner->dialect != DIALECT_BASH)
		doubt_syntax(parser);
}

static bool is_keyword(const struct word *word, const char *choices)
{
	return !word->quoted && text_is_among(word->text, choices);
}

static void end_command(struct parser *parser)
{
	struct splitter *splitter = parser->splitter;
	if (parser->words.count) {
		parser->flows_on |= parser->words.count == 1 &&
				    strcmp(parser->words.items[0], "exec") == 0 &&
				    splitter->feeds.count > parser->command.feeds;
		LIST_PUSH(splitter->arena, &parser->words, NULL);
		split_command(splitter, parser->words.items);
		parser->after_pipe = false;
	}
	/* Then it reads nothing else, and is no reader to the commands around it. */
	if (parser->has_own_input) {
		feed_connect(splitter, parser->command);
		splitter->readers = parser->command.readers;
	}
	parser->words = (word_list){ 0 };
	parser->has_own_input = false;
	parser->command = feed_mark(splitter);
	parser->place = AT_START;
}

static void end_pipeline(struct parser *parser)
{
	if (parser->after_pipe || parser->open_compounds || parser->open_subshells ||
	    parser->flows_on)
		return;
	feed_connect(parser->splitter, parser->pipeline);
	parser->pipeline = feed_mark(parser->splitter);
}

static void note_function(struct parser *parser)
{
	split_doubt(parser->splitter, "a function");
	parser->flows_on = true;
}

/* Moves past the delimiter's line, and returns where the text ends. */
static const char *pass_document(struct parser *parser, const struct here_document *document)
{
	struct scanner *scanner = parser->scanner;
	size_t wanted = strlen(document->delimiter.text);
	while (scanner->at < scanner->end) {
		const char *line = scanner->at;
		const char *newline = memchr(line, '\n', (size_t)(scanner->end - line));
		const char *end = newline ? newline : scanner->end;
		scanner->at = newline ? newline + 1 : end;
		const char *text = line;
		while (document->strips_tabs && text < end && *text == '\t')
			text++;
		if ((size_t)(end - text) == wanted &&
		    memcmp(text, document->delimiter.text, wanted) == 0)
			return line;
		if (!document->delimiter.quoted && end > line && end[-1] == '\\')
			doubt_syntax(parser);
	}
	doubt_syntax(parser);
	return scanner->end;
}

static void read_documents(struct parser *parser)
{
	FOR_EACH(document, &parser->documents) {
		struct scanner text = *parser->scanner;
		text.end = pass_document(parser, document);
		size_t length = (size_t)(text.end - text.at);
		AUTO_BUFFER struct buffer body = { 0 };
		if (document->delimiter.quoted) {
			buffer_add_bytes(&body, text.at, length);
		} else if (split_enter(parser->splitter, length)) {
			scan_here_document(&text, &body);
			split_leave(parser->splitter);
		}
		parser->splitter->feeds.items[document->feed].text =
			arena_strdup(parser->splitter->arena, buffer_text(&body));
	}
	parser->documents.count = 0;
}

static struct word read_target(struct parser *parser)
{
	while (scan_take(parser->scanner, ' ') || scan_take(parser->scanner, '\t'))
		continue;
	if (!scan_at_word(parser->scanner) || scan_peek(parser->scanner) == '#')
		doubt_syntax(parser);
	return scan_word(parser->scanner);
}

/* After "<<". */
static void read_here_operator(struct parser *parser)
{
	if (scan_take(parser->scanner, '<')) {
		note_bash_syntax(parser);
		feed_add(parser->splitter, read_target(parser).text);
		return;
	}
	struct here_document document = { .strips_tabs = scan_take(parser->scanner, '-') };
	document.delimiter = read_target(parser);
	document.feed = feed_add(parser->splitter, NULL);
	if (!*document.delimiter.text || strpbrk(document.delimiter.text, "\t\n"))
		doubt_syntax(parser);
	LIST_PUSH(parser->splitter->arena, &parser->documents, document);
}

static void read_redirection(struct parser *parser, bool numbered)
{
	struct scanner *scanner = parser->scanner;
	if (parser->place == AT_START)
		parser->place = IN_PREFIX;
	bool writes = *scanner->at++ == '>';
	if (!writes && scan_take(scanner, '<')) {
		parser->has_own_input |= !numbered;
		read_here_operator(parser);
		return;
	}
	bool copies = scan_take(scanner, '&');
	if (!copies && (scan_take(scanner, '>') || (writes && scan_take(scanner, '|'))))
		writes = true;
	/* bash takes the "-" of ">&-WORD" alone. */
	if (copies && scan_take(scanner, '-')) {
		if (scan_at_word(scanner))
			doubt_syntax(parser);
		return;
	}
	const char *target = read_target(parser).text;
	if (copies && isdigit((unsigned char)target[0]) && !target[1])
		return;
	/* bash expands the file name of ">&" a second time. */
	if (copies)
		doubt_syntax(parser);
	if (word_is_among(target, strnlen(target, strlen("/dev/tcp/")), "/dev/tcp/|/dev/udp/"))
		split_doubt(parser->splitter, "a redirection to the network");
	parser->splitter->result.writes |= writes && strcmp(target, "/dev/null") != 0;
}

static bool is_assignment(const struct word *word)
{
	size_t length = 0;
	while (isalnum((unsigned char)word->text[length]) || word->text[length] == '_')
		length++;
	if (!length || length >= word->bare_length || isdigit((unsigned char)word->text[0]))
		return false;
	const char *rest = word->text + length;
	return *rest == '=' || strncmp(rest, "+=", 2) == 0 || (*rest == '[' && strstr(rest, "]="));
}

/* Returns whether `word` is a keyword, and then sets the place that follows it. */
static bool take_keyword(struct parser *parser, const struct word *word)
{
	if (is_keyword(word, "for|select"))
		parser->place = AT_LOOP_NAME;
	else if (is_keyword(word, "case"))
		parser->place = AT_CASE_SUBJECT;
	else if (is_keyword(word, "function"))
		parser->place = AT_FUNCTION_NAME;
	else if (is_keyword(word, "[[") && parser->scanner->dialect == DIALECT_BASH)
		parser->place = IN_CONDITION;
	else if (is_keyword(word, "if|then|elif|else|fi|while|until|do|done|esac|{|}|!"))
		parser->place = AT_START;
	else
		return false;
	if (is_keyword(word, "for|select|case|if|while|until|{"))
		parser->open_compounds++;
	else if (parser->open_compounds && is_keyword(word, "done|esac|fi|}"))
		parser->open_compounds--;
	return true;
}

/* To bash these are keywords, after which a whole command begins. */
static bool follows_time(const word_list *words)
{
	if (!words->count || words->count > SHELL_MAX_DEPTH || words->items[0][0] == '-')
		return false;
	FOR_EACH(word, words)
		if (!text_is_among(*word, "time|coproc|-p|--"))
			return false;
	return true;
}

/* In `coproc NAME { ...; }` the name is no command. */
static bool follows_coprocess_name(const word_list *words)
{
	return words->count >= 2 && strcmp(words->items[words->count - 2], "coproc") == 0 &&
	       follows_time(&(word_list){ words->items, words->count - 1 });
}

static void take_command_word(struct parser *parser, const struct word *word)
{
	if (follows_coprocess_name(&parser->words) &&
	    is_keyword(word, "for|select|case|if|while|until|{|[["))
		parser->words.count--;
	if (follows_time(&parser->words) && (is_assignment(word) || take_keyword(parser, word))) {
		doubt_syntax(parser);
		parser->words.count = 0;
		if (!is_assignment(word))
			return;
		parser->place = AT_START;
	}
	if (parser->place == AT_START && take_keyword(parser, word))
		return;
	if (parser->place != IN_ARGUMENTS && is_assignment(word)) {
		split_assignment(parser->splitter, word->text);
		parser->place = scan_take(parser->scanner, '(') ? IN_PATTERN : IN_PREFIX;
		if (parser->place == IN_PATTERN)
			doubt_syntax(parser);
		return;
	}
	LIST_PUSH(parser->splitter->arena, &parser->words, word->text);
	parser->place = IN_ARGUMENTS;
}

/* The 2 of "2>FILE", or the {NAME} that bash takes there. */
static bool names_descriptor(struct parser *parser, const struct word *word)
{
	char next = scan_peek(parser->scanner);
	if (next != '<' && next != '>')
		return false;
	bool number = !word->quoted && !word->text[strspn(word->text, "0123456789")];
	bool name = !word->quoted && word->text[0] == '{' &&
		    (isalpha((unsigned char)word->text[1]) || word->text[1] == '_') &&
		    strchr(word->text, '}');
	if (name || (number && word->text[1]))
		doubt_syntax(parser);
	return number || name;
}

static void read_word(struct parser *parser)
{
	struct word word = scan_word(parser->scanner);
	if (names_descriptor(parser, &word)) {
		if (parser->place != IN_CONDITION && !scan_at_word(parser->scanner))
			read_redirection(parser, true);
		return;
	}
	switch (parser->place) {
	case AT_FUNCTION_NAME:
		note_function(parser);
		parser->place = AT_START;
		break;
	case AT_LOOP_NAME:
		split_doubt(parser->splitter, "a loop's variable");
		parser->place = AFTER_LOOP_NAME;
		break;
	case AFTER_LOOP_NAME:
		parser->place = is_keyword(&word, "in") ? IN_LOOP_LIST : AT_START;
		break;
	case AT_CASE_SUBJECT:
		parser->place = AFTER_CASE_SUBJECT;
		break;
	case AFTER_CASE_SUBJECT:
		parser->place = AT_PATTERN;
		break;
	case AT_PATTERN:
		if (!is_keyword(&word, "esac") || !take_keyword(parser, &word))
			parser->place = IN_PATTERN;
		break;
	case IN_CONDITION:
		parser->place = is_keyword(&word, "]]") ? AT_START : IN_CONDITION;
		break;
	case IN_LOOP_LIST:
	case IN_PATTERN:
		break;
	default:
		take_command_word(parser, &word);
	}
}

static void read_newline(struct parser *parser)
{
	if (parser->place <= IN_ARGUMENTS || parser->place == IN_LOOP_LIST)
		end_command(parser);
	read_documents(parser);
	end_pipeline(parser);
}

static void read_opening(struct parser *parser)
{
	if (parser->place == AT_PATTERN) {
		parser->place = IN_PATTERN;
		return;
	}
	if (parser->place != AT_START)
		note_function(parser);
	if (parser->words.count == 1)
		parser->words.count = 0;
	end_command(parser);
	if (scan_peek(parser->scanner) == '(')
		note_bash_syntax(parser);
	if (parser->scanner->dialect != DIALECT_BASH || !scan_arithmetic(parser->scanner))
		parser->open_subshells++;
}

/* Returns false if this ")" closes nothing that the parser opened. */
static bool read_closing(struct parser *parser)
{
	bool ends_pattern = parser->place == IN_PATTERN;
	end_command(parser);
	if (ends_pattern)
		return true;
	if (!parser->open_subshells)
		return false;
	parser->open_subshells--;
	return true;
}

static void read_separator(struct parser *parser, char sign)
{
	struct scanner *scanner = parser->scanner;
	if (sign == '|' && parser->place == IN_PATTERN)
		return;
	if (sign == '&' && scan_peek(scanner) == '>') {
		note_bash_syntax(parser);
		if (scanner->dialect == DIALECT_BASH)
			return;
	}
	end_command(parser);
	bool doubled = scan_take(scanner, sign);
	parser->after_pipe = sign == '|' && !doubled;
	end_pipeline(parser);
	if (sign == ';' && (scan_take(scanner, '&') || doubled))
		parser->place = AT_PATTERN;
	else if (sign == '|' && !doubled && scan_take(scanner, '&'))
		note_bash_syntax(parser);
}

/* Returns true after a ")" that closes nothing, and false at the end. */
static bool read_commands(struct parser *parser)
{
	struct scanner *scanner = parser->scanner;
	for (char next; (next = scan_peek(scanner));) {
		if (next == '#') {
			while (scanner->at < scanner->end && *scanner->at != '\n')
				scanner->at++;
		} else if (scan_at_word(scanner)) {
			read_word(parser);
		} else if (scan_take(scanner, '\n')) {
			read_newline(parser);
		} else if (next == ' ' || next == '\t' || parser->place == IN_CONDITION) {
			scanner->at++;
		} else if (next == '<' || next == '>') {
			read_redirection(parser, false);
		} else if (scan_take(scanner, '(')) {
			read_opening(parser);
		} else if (!scan_take(scanner, ')')) {
			read_separator(parser, *scanner->at++);
		} else if (!read_closing(parser)) {
			return true;
		}
	}
	if (parser->place > IN_ARGUMENTS || parser->open_subshells || parser->documents.count)
		doubt_syntax(parser);
	end_command(parser);
	return false;
}

static struct parser parser_for(struct scanner *scanner)
{
	struct feed_mark start = feed_mark(scanner->splitter);
	return (struct parser){ scanner, scanner->splitter, .command = start, .pipeline = start };
}

void split_substitution(struct scanner *scanner)
{
	struct parser parser = parser_for(scanner);
	read_commands(&parser);
	feed_connect(parser.splitter, parser.pipeline);
}

void split_script(struct splitter *splitter, enum dialect dialect, const char *text, size_t length)
{
	if (!split_enter(splitter, length))
		return;
	struct scanner scanner = { splitter, dialect, text, text + length };
	struct parser parser = parser_for(&scanner);
	struct feed_mark start = parser.pipeline;
	/* bash marks quoted text with these two bytes. */
	if (memchr(text, '\001', length) || memchr(text, '\177', length))
		doubt_syntax(&parser);
	while (read_commands(&parser))
		doubt_syntax(&parser);
	feed_connect(splitter, parser.pipeline);
	feed_split_scripts(splitter, start);
	split_leave(splitter);
}
