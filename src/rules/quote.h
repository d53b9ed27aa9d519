/* Words written so that a shell reads them back unchanged, and a terminal only shows them. */
#pragma once

#include "base/buffer.h"

void quote_word(const char *word, struct buffer *out);

/* Undoes quote_word() for a word in quotes, which may be cut short. Returns its end, or NULL. */
const char *unquote_word(const char *text, struct buffer *out);

/* For any shell, but not for a terminal: control characters stay as they are. */
void quote_single(const char *word, struct buffer *out);

/* `argv` is NULL-terminated. */
void quote_command(char *const *argv, struct buffer *out);

/* What follows `cmd /c`, to judge or to run. Of several words, one with a space gets quotes. */
void quote_cmd_script(char *const *words, struct buffer *out);
