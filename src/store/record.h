/* A record is a JSON object on one line, with its format's version as "v". No I/O. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/json.h"
#include "store/store.h"

enum { RECORD_IS_NEWER = -ENOTSUP };

json_t *record_new(void);

/* Adds the line. It is ASCII alone, so that a terminal only shows it. */
void record_format(const json_t *record, struct buffer *out);

/* Fails with RECORD_IS_NEWER, or with -EINVAL for damage. */
int record_parse(const char *text, size_t length, json_t **ret, struct error *err);

bool record_line_is_blank(const char *line, size_t length);

/* Text that is not UTF-8 is set in a readable form, and its exact bytes under KEY_hex. */
void record_set_text(json_t *record, const char *key, const char *text);
void record_set_list(json_t *record, const char *key, const string_list *list);

/* Sets only what is not NULL. */
void record_set_owner(json_t *record, const struct owner *owner);

/* Takes fields out of a record, and remembers the first that is wrong. */
struct record_reader {
	const json_t *record;
	struct arena *arena;
	const char *wrong;
};

void record_require(struct record_reader *reader, const char *key, bool holds);

/* An absent field reads as NULL, empty, false or 0. */
const char *record_text(struct record_reader *reader, const char *key);
string_list record_list(struct record_reader *reader, const char *key);
bool record_flag(struct record_reader *reader, const char *key);
int64_t record_number(struct record_reader *reader, const char *key);

const char *record_required_text(struct record_reader *reader, const char *key);
struct owner record_owner(struct record_reader *reader);

/* Fixed-size rows, because a table of pointers costs a relocation each at every start. */
typedef char record_name[12];

/* The index of `name`, or -1. */
int record_find_name(const char *name, const record_name *names, size_t count);
int record_choice(struct record_reader *reader, const char *key, const record_name *names,
		  size_t count);

int record_verdict(const struct record_reader *reader, struct error *err);
