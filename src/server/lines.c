#include "server/lines.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/json.h"
#include "base/utf8.h"

enum {
	READ_BYTES = 64 << 10,
	LONG_STRING_BYTES = 4 << 10,
	KEPT_BYTES = 4 << 20, /* an empty buffer that is larger goes back to the system */
};

static void drop_front(struct buffer *buffer, size_t count)
{
	if (count == 0)
		return;
	buffer->length -= count;
	memmove(buffer->data, buffer->data + count, buffer->length);
	if (buffer->length == 0 && buffer->capacity > KEPT_BYTES)
		buffer_free(buffer);
}

static bool may_try_again(void)
{
	return errno == EAGAIN || errno == EINTR;
}

/* That the other side has left is none. */
static int fault_in_errno(void)
{
	return errno == EPIPE || errno == ECONNRESET ? 0 : errno;
}

void line_reader_fill(struct line_reader *reader)
{
	struct buffer *held = &reader->held;
	drop_front(held, reader->start);
	reader->looked -= reader->start;
	reader->start = 0;

	buffer_reserve(held, READ_BYTES);
	ssize_t count = read(reader->fd, held->data + held->length, READ_BYTES);
	if (count > 0)
		held->length += (size_t)count;
	else if (count == 0 || !may_try_again())
		reader->ended = true;
	if (count < 0 && reader->ended)
		reader->fault = fault_in_errno();
}

static struct line trim(struct line line)
{
	size_t mark = byte_order_mark_length(line.text, line.length);
	line = (struct line){ line.text + mark, line.length - mark };
	for (; line.length; line.length--) {
		char last = line.text[line.length - 1];
		if (last != '\r' && last != ' ' && last != '\t')
			break;
	}
	return line;
}

enum line_status line_reader_next(struct line_reader *reader, struct line *ret)
{
	const struct buffer *held = &reader->held;
	while (reader->start < held->length) {
		const char *newline =
			memchr(held->data + reader->looked, '\n', held->length - reader->looked);
		size_t end = newline ? (size_t)(newline - held->data) : held->length;
		struct line line = { held->data + reader->start, end - reader->start };
		bool skipped = reader->skipping;
		bool too_long = line.length > LINE_MAX_BYTES;
		reader->looked = end + (newline != NULL);
		if (!newline && !reader->ended && !skipped && !too_long)
			break;

		reader->start = reader->looked;
		reader->skipping = !newline;
		if (skipped)
			continue;
		if (too_long)
			return LINE_TOO_LONG;
		*ret = trim(line);
		if (ret->length)
			return LINE_READY;
	}
	return LINE_NONE;
}

void line_reader_free(struct line_reader *reader)
{
	buffer_free(&reader->held);
	reader->start = reader->looked = 0;
}

static bool stands_for_itself(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* Gives `text` to the member, of `object` or of one within it, whose string is a lone NUL. */
static bool fill_gap(json_t *object, struct line text)
{
	const char *name;
	json_t *value;
	json_object_foreach(object, name, value) {
		if (json_string_length(value) == 1 && !*json_string_value(value))
			return json_string_setn_nocheck(value, text.text, text.length) == 0;
		if (fill_gap(value, text))
			return true;
	}
	return false;
}

/*
 * A long line is mostly one string of base64, which jansson reads slowly. So it reads the line with
 * a NUL in the place of the string at its middle. NULL if that is no member's whole, plain value.
 */
static json_t *parse_around_middle(struct line line)
{
	size_t start = line.length / 2, end = start;
	while (start > 0 && stands_for_itself(line.text[start - 1]))
		start--;
	while (end < line.length && stands_for_itself(line.text[end]))
		end++;
	if (end - start < LONG_STRING_BYTES)
		return NULL;

	static const char gap[] = "\\u0000";
	AUTO_BUFFER struct buffer rest = { 0 };
	buffer_add_bytes(&rest, line.text, start);
	buffer_add(&rest, gap);
	buffer_add_bytes(&rest, line.text + end, line.length - end);
	/* Ours must be the only NUL, spelt or raw. */
	if (strlen(rest.data) != rest.length || strstr(rest.data, gap) != rest.data + start ||
	    strstr(rest.data + start + 1, gap))
		return NULL;
	json_auto_t *value =
		json_loadb(rest.data, rest.length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
	struct line middle = { line.text + start, end - start };
	return fill_gap(value, middle) ? TAKE(value) : NULL;
}

json_t *line_parse(struct line line, struct error *err)
{
	json_error_t problem;
	json_t *value = parse_around_middle(line);
	if (value)
		return value;
	value = json_loadb(line.text, line.length, JSON_REJECT_DUPLICATES, &problem);
	if (json_is_object(value))
		return value;
	if (value)
		error_fail(err, "a message must be a JSON object");
	else
		error_fail(err, "not JSON, at byte %d: %s", problem.position, problem.text);
	json_decref(value);
	return NULL;
}

void line_writer_add(struct line_writer *writer, struct line line)
{
	buffer_add_bytes(&writer->queue, line.text, line.length);
	buffer_add(&writer->queue, "\n");
}

void line_writer_add_json(struct line_writer *writer, json_t *value)
{
	json_add_compact(&writer->queue, value);
	buffer_add(&writer->queue, "\n");
	json_decref(value);
}

void line_writer_flush(struct line_writer *writer)
{
	while (!writer->broken && line_writer_unsent(writer)) {
		size_t unsent = line_writer_unsent(writer);
		unsigned wanted = unsent < INT_MAX ? (unsigned)unsent : INT_MAX;
		ssize_t count = write(writer->fd, writer->queue.data + writer->sent, wanted);
		writer->broken = count < 0 && !may_try_again();
		if (writer->broken)
			writer->fault = fault_in_errno();
		if (count > 0)
			writer->sent += (size_t)count;
		if (count < (ssize_t)wanted)
			break;
	}
	if (writer->broken)
		writer->sent = writer->queue.length;
	/* Moving no more than was sent keeps the cost linear. */
	if (writer->sent >= line_writer_unsent(writer)) {
		drop_front(&writer->queue, writer->sent);
		writer->sent = 0;
	}
}

void line_writer_free(struct line_writer *writer)
{
	buffer_free(&writer->queue);
	writer->sent = 0;
}

void line_send_json(int fd, json_t *value)
{
	struct line_writer writer = { .fd = fd };
	line_writer_add_json(&writer, value);
	while (line_writer_unsent(&writer))
		line_writer_flush(&writer);
	line_writer_free(&writer);
}

int lines_check(const struct line_reader *in, const struct line_writer *out, const char *peer,
		struct error *err)
{
	if (in->fault)
		return error_set(err, in->fault, "cannot read from the %s", peer);
	return out->fault ? error_set(err, out->fault, "cannot write to the %s", peer) : 0;
}
