/* What the parts of splitting share: words, scripts and wrappers. */
#pragma once

#include "base/buffer.h"
#include "rules/shell.h"

#define DOUBT_OPTION "an option that could change what runs"
#define DOUBT_BUILT_IN "a built-in command that could change what runs"
#define DOUBT_INPUT "a script that comes from input"
#define DOUBT_ARGUMENTS "arguments that come from input"

typedef LIST_OF(char *) word_list;

struct feed {
	const char *text; /* NULL before it is read, and after it is split */
	bool is_script;
};

struct splitter {
	struct arena *arena;
	struct shell_split result;
	size_t depth, bytes;
	LIST_OF(struct feed) feeds;
	size_t readers; /* how many commands so far run their input */
	bool changes_folder, has_relative_program;
	bool on_windows, in_tail;
};

/* Plain `sh` may be dash or bash, so there bash's own syntax is a doubt. */
enum dialect { DIALECT_POSIX, DIALECT_BASH };

struct scanner {
	struct splitter *splitter;
	enum dialect dialect;
	const char *at, *end;
};

struct word {
	char *text;
	size_t bare_length; /* how much of `text` precedes the first quote or expansion */
	bool quoted;
};

static inline void split_doubt(struct splitter *splitter, const char *why)
{
	if (!splitter->result.doubt)
		splitter->result.doubt = why;
}

/* Goes one level in, to read `bytes` more. If that is within the limits, split_leave() follows. */
static inline bool split_enter(struct splitter *splitter, size_t bytes)
{
	if (splitter->depth == SHELL_MAX_DEPTH || bytes > SHELL_MAX_BYTES - splitter->bytes) {
		splitter->result.too_large = true;
		split_doubt(splitter, "more text or nesting than ultari reads");
		return false;
	}
	splitter->bytes += bytes;
	splitter->depth++;
	return true;
}

static inline void split_leave(struct splitter *splitter)
{
	splitter->depth--;
}

/* The next character, or 0 at the end. A backslash and newline vanish, even inside an operator. */
static inline char scan_peek(struct scanner *scanner)
{
	while (scanner->end - scanner->at >= 2 && scanner->at[0] == '\\' && scanner->at[1] == '\n')
		scanner->at += 2;
	return (char)(scanner->at < scanner->end ? *scanner->at : 0);
}

static inline bool scan_take(struct scanner *scanner, char wanted)
{
	bool found = scan_peek(scanner) == wanted;
	scanner->at += found;
	return found;
}

/* shell_words.c. Each lists the commands of the substitutions that it passes. */
bool scan_at_word(struct scanner *scanner);
struct word scan_word(struct scanner *scanner);
void scan_here_document(struct scanner *scanner, struct buffer *out);
bool scan_arithmetic(struct scanner *scanner); /* after "("; false if no "(...))" follows */

/* shell_script.c */
void split_script(struct splitter *splitter, enum dialect dialect, const char *text, size_t length);
void split_substitution(struct scanner *scanner); /* after "$(", up to and with its ")" */

/* shell_feeds.c */
struct feed_mark {
	size_t feeds, readers;
};
size_t feed_add(struct splitter *splitter, const char *text); /* returns its index */
void feed_add_printed(struct splitter *splitter, const char *name, char *const *words);
void feed_note_reader(struct splitter *splitter);
bool feed_is_named_by(const char *file);
struct feed_mark feed_mark(const struct splitter *splitter);
/* If a reader has come since the mark, the feeds since then are scripts. */
void feed_connect(struct splitter *splitter, struct feed_mark since);
void feed_split_scripts(struct splitter *splitter, struct feed_mark since);

/* shell_runners.c */
void split_runner(struct splitter *splitter, const char *name, char *const *argv);

/* What was learnt of one command. */
struct opened {
	size_t own_words;
	bool transparent;
};

/* shell_wrappers.c. False if `name` is no wrapper. */
bool split_wrapper(struct splitter *splitter, const char *name, char *const *argv,
		   struct opened *ret);

/* shell_command.c */
void split_command(struct splitter *splitter, char *const *argv);
void split_assignment(struct splitter *splitter, const char *assignment);
/* For a command whose options we do not know: lists what starts at each of its first words. */
void split_any_tail(struct splitter *splitter, char *const *words,
		    void (*list)(struct splitter *, char *const *));

/* shell_cmd.c and shell_powershell.c. They return how many words precede the script, or 0. */
size_t split_cmd(struct splitter *splitter, char *const *argv);
size_t split_powershell(struct splitter *splitter, char *const *argv);
