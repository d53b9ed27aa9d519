/* One JSON value to a line, over a stream that never makes us wait. */
#pragma once

#include <stdbool.h>

#include "base/json.h"

enum {
	LINE_MAX_BYTES = 96 << 20,
	/* With this much unsent, read nothing that would add to it. */
	LINES_BACKLOG_BYTES = 1 << 20,
};

/* Zero, with an `fd`, is a new one. The descriptor stays the caller's. */
struct line_reader {
	int fd;
	struct buffer held;
	size_t start;  /* of the next line */
	size_t looked; /* no newline lies between `start` and here */
	bool skipping; /* the rest of a line that was too long */
	bool ended;
	int fault; /* the errno that ended it, unless the writer just left */
};

/* Reads once, which may move earlier lines. The stream's end, or a failure, sets `ended`. */
void line_reader_fill(struct line_reader *reader);

enum line_status {
	LINE_NONE, /* until more is read */
	LINE_READY,
	LINE_TOO_LONG, /* said once for a line, as soon as it is known */
};

struct line {
	const char *text; /* without its line end or a byte-order mark, and not NUL-terminated */
	size_t length;
};

/* Passes over blank lines. A last line needs no newline. */
enum line_status line_reader_next(struct line_reader *reader, struct line *ret);

void line_reader_free(struct line_reader *reader);

/* The object on `line`; or NULL. Duplicate keys and \u0000 are refused. */
json_t *line_parse(struct line line, struct error *err);

/* Zero, with an `fd`, is a new one. Whole lines may also be added to `queue` directly. */
struct line_writer {
	int fd;
	struct buffer queue;
	size_t sent;
	bool broken; /* no one reads any more, and what is added is dropped */
	int fault;   /* the errno that broke it, unless the reader just left */
};

void line_writer_add(struct line_writer *writer, struct line line);

/* Releases `value`. */
void line_writer_add_json(struct line_writer *writer, json_t *value);

/* Writes what the stream takes now. SIGPIPE must be ignored or blocked. */
void line_writer_flush(struct line_writer *writer);

/* For a descriptor that does wait. Releases `value`. */
void line_send_json(int fd, json_t *value);

static inline size_t line_writer_unsent(const struct line_writer *writer)
{
	return writer->queue.length - writer->sent;
}

static inline bool line_writer_is_full(const struct line_writer *writer)
{
	return line_writer_unsent(writer) >= LINES_BACKLOG_BYTES;
}

void line_writer_free(struct line_writer *writer);

/* Fails if `peer` was lost through a fault in one of its streams. */
int lines_check(const struct line_reader *in, const struct line_writer *out, const char *peer,
		struct error *err);
