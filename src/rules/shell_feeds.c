/*
 * Text that a script hands to its own commands: here-documents, here-strings, and what `echo` and
 * `printf` print. It is data, unless something in the same pipeline runs its input.
 */
#include <string.h>

#include "base/words.h"
#include "rules/shell_parts.h"

size_t feed_add(struct splitter *splitter, const char *text)
{
	LIST_PUSH(splitter->arena, &splitter->feeds, (struct feed){ .text = text });
	return splitter->feeds.count - 1;
}

/* Any word of printf's may be a line. Both turn \n into one. */
void feed_add_printed(struct splitter *splitter, const char *name, char *const *words)
{
	AUTO_BUFFER struct buffer text = { 0 };
	while (*words && words[0][0] == '-')
		words++;
	for (; *words; words++) {
		for (const char *at = *words; *at; at++) {
			bool breaks = at[0] == '\\' && at[1] == 'n';
			buffer_add_bytes(&text, breaks ? "\n" : at, 1);
			at += breaks;
		}
		buffer_add(&text, strcmp(name, "printf") == 0 ? "\n" : " ");
	}
	feed_add(splitter, arena_strdup(splitter->arena, buffer_text(&text)));
}

void feed_note_reader(struct splitter *splitter)
{
	split_doubt(splitter, DOUBT_INPUT);
	splitter->readers++;
}

/* A substitution, such as <(COMMAND), has become "$()". */
bool feed_is_named_by(const char *file)
{
	size_t folder = strlen(file);
	while (folder && file[folder - 1] != '/')
		folder--;
	return text_is_among(file, "-|/dev/stdin|$()") ||
	       word_is_among(file, folder, "/dev/fd/|/proc/self/fd/|/proc/$$/fd/");
}

struct feed_mark feed_mark(const struct splitter *splitter)
{
	return (struct feed_mark){ splitter->feeds.count, splitter->readers };
}

void feed_connect(struct splitter *splitter, struct feed_mark since)
{
	if (splitter->readers == since.readers)
		return;
	for (size_t i = since.feeds; i < splitter->feeds.count; i++)
		splitter->feeds.items[i].is_script = true;
}

void feed_split_scripts(struct splitter *splitter, struct feed_mark since)
{
	for (size_t i = since.feeds, end = splitter->feeds.count; i < end; i++) {
		struct feed feed = splitter->feeds.items[i];
		if (!feed.is_script || !feed.text)
			continue;
		splitter->feeds.items[i].text = NULL;
		split_script(splitter, DIALECT_BASH, feed.text, strlen(feed.text));
	}
}
