/* Pieces of a patch or file, and how alike two lines are. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

/* Not NUL-terminated itself, but always a part of something that is. */
struct span {
	const char *data;
	size_t length;
};

typedef LIST_OF(struct span) span_list;

#define SPAN(text) ((struct span){ text, strlen(text) })
/* For "%.*s". */
#define SPAN_ARGS(span) (int)(span).length, (span).data

static inline bool span_equals(struct span a, struct span b)
{
	return a.length == b.length && memcmp(a.data, b.data, a.length) == 0;
}

/* If `span` starts with `prefix`, moves it past that. */
bool span_skip(struct span *span, const char *prefix);

/* These remove all that Unicode calls white space. */
struct span span_trim_end(struct span span);
struct span span_trim(struct span span);

/* The four passes of a search, strictest first. Lines alike at one are alike at each later one. */
enum likeness { LIKE_EXACTLY, LIKE_BUT_END, LIKE_BUT_ENDS, LIKE_FOLDED, UNLIKE };

enum likeness line_likeness(struct span a, struct span b);

/* The same for any two lines that are not UNLIKE. */
uint32_t line_hash(struct span line);
