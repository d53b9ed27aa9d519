/* What is known of a command that no rule matches. `argv` is NULL-terminated and not empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* It only looks, and so starts unasked under approval_policy = "untrusted". */
bool command_is_known_safe(char *const *argv);

/* It is a forced `rm`. */
bool command_is_dangerous(char *const *argv);

/* A bare name, or one in /bin or /usr/bin. */
bool program_is_the_systems(const char *program);

/* Whether `word` is one of "a|b|c" or the start of one, as programs take their long options. */
bool word_abbreviates(const char *word, size_t length, const char *choices);
