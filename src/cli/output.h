/* What the commands print in common. */
#pragma once

#include "base/json.h"
#include "base/native_path.h"
#include "exec/ruling.h"

/* Prints a line, escaped whole so that no argument can bring a control character. */
void print_line(const char *format, ...) PRINTF_LIKE(1);

/* Prints `value` and releases it. */
void print_json(json_t *value);

/* Adds "source" and "line" to `object`, and returns it. */
json_t *with_origin_json(json_t *object, struct origin origin);

/* As path_shown() spells them. */
json_t *path_json(const char *path);
json_t *paths_json(const string_list *paths);

/* "FILE:LINE: TEXT" */
const char *notice_text(const struct notice *notice, struct arena *arena);
json_t *notices_json(const struct policy *policy);
