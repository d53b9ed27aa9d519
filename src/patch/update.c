#include "base/utf8.h"
#include "patch/locate.h"
#include "patch/patch.h"

struct update {
	struct arena *arena;
	struct lines *old;
	struct span ending; /* for new lines: that of the file's first */
	size_t cursor;      /* searches start at this line */
	size_t done;        /* the lines before this one are kept or dropped */
	span_list content;
	span_list tail; /* what is added after the last line, in the order of the patch */
};

static void emit(struct update *update, struct span piece)
{
	span_list *content = &update->content;
	struct span *last = content->count ? &content->items[content->count - 1] : NULL;
	if (last && last->data + last->length == piece.data)
		last->length += piece.length;
	else if (piece.length)
		LIST_PUSH(update->arena, content, piece);
}

static void keep_until(struct update *update, size_t line)
{
	if (line == update->done)
		return;
	emit(update, lines_between(update->old, update->done, line));
	if (!lines_ending(update->old, line - 1).length)
		emit(update, update->ending);
	update->done = line;
}

static void add_line(struct update *update, span_list *list, struct span text)
{
	LIST_PUSH(update->arena, list, text);
	LIST_PUSH(update->arena, list, update->ending);
}

/* Context is taken from the file, since the patch may have quoted it loosely. */
static void replace(struct update *update, size_t at, const patch_line_list *lines)
{
	keep_until(update, at);
	bool past_end = at == update->old->count;
	FOR_EACH(line, lines) {
		if (line->in_old && line->in_new) {
			keep_until(update, update->done + 1);
			past_end = update->done == update->old->count;
		} else if (line->in_old) {
			update->done++;
		} else if (line->in_new) {
			add_line(update, past_end ? &update->tail : &update->content, line->text);
		}
	}
	update->cursor = update->done;
}

/* A chunk with no old line has nothing to be placed by, and goes to the end. */
static bool try_appending(struct update *update, const struct patch_chunk *chunk)
{
	FOR_EACH(line, &chunk->lines)
		if (line->in_old)
			return false;
	FOR_EACH(line, &chunk->lines)
		add_line(update, &update->tail, line->text);
	return true;
}

static bool try_chunk(struct update *update, const patch_line_list *lines, bool at_end)
{
	span_list block = { 0 };
	FOR_EACH(line, lines)
		if (line->in_old)
			LIST_PUSH(update->arena, &block, line->text);
	size_t at = lines_find(update->old, &block, update->cursor, at_end);
	if (at != NOT_FOUND)
		replace(update, at, lines);
	return at != NOT_FOUND;
}

/* An empty line that ends a chunk is often just a gap before the next. */
static bool try_without_gap(struct update *update, const struct patch_chunk *chunk)
{
	patch_line_list lines = { 0 };
	FOR_EACH(line, &chunk->lines)
		LIST_PUSH(update->arena, &lines, *line);
	struct patch_line *last_old = NULL;
	struct patch_line *last_new = NULL;
	FOR_EACH(line, &lines) {
		last_old = line->in_old ? line : last_old;
		last_new = line->in_new ? line : last_new;
	}
	if (!last_old || last_old->text.length)
		return false;
	last_old->in_old = false;
	if (last_new && !last_new->text.length)
		last_new->in_new = false;
	return try_chunk(update, &lines, chunk->at_end);
}

static bool pass_anchor(struct update *update, struct span anchor)
{
	size_t at = lines_find(update->old, &(span_list){ &anchor, 1 }, update->cursor, false);
	if (at != NOT_FOUND)
		update->cursor = at + 1;
	return at != NOT_FOUND;
}

static int apply_chunk(struct update *update, const struct patch_chunk *chunk, const char *name,
		       struct patch_outcome *ret, struct error *err)
{
	bool anchored = !chunk->anchor.data || pass_anchor(update, chunk->anchor);
	bool placed = anchored && (try_appending(update, chunk) ||
				   try_chunk(update, &chunk->lines, chunk->at_end) ||
				   try_without_gap(update, chunk));
	if (update->old->compared > PATCH_MAX_SEARCH_BYTES)
		return error_fail(
			err,
			"Failed to update %s: too many of its lines are alike; quote them "
			"exactly, with a line of context that stands out",
			name);
	if (placed)
		return 0;
	if (!anchored)
		return error_fail(err, "Failed to find context '%.*s' in %s",
				  SPAN_ARGS(chunk->anchor), name);
	ret->missing = chunk;
	return error_fail(err, "Failed to find expected lines in %s:", name);
}

/* A patch that quotes the byte-order mark takes it for a part of the first line. */
static bool quotes_mark(const struct patch_operation *operation)
{
	FOR_EACH(chunk, &operation->chunks) {
		struct span text = chunk->anchor;
		for (size_t i = 0; !text.data && i < chunk->lines.count; i++)
			if (chunk->lines.items[i].in_old)
				text = chunk->lines.items[i].text;
		if (text.data)
			return span_skip(&text, BYTE_ORDER_MARK);
	}
	return false;
}

int patch_update(struct arena *arena, const struct patch_operation *operation, struct span old,
		 const char *name, struct patch_outcome *ret, struct error *err)
{
	*ret = (struct patch_outcome){ 0 };
	if (span_skip(&old, "\xff\xfe") || span_skip(&old, "\xfe\xff"))
		return error_fail(err, "Failed to update %s: it is UTF-16; convert it to UTF-8",
				  name);
	bool has_mark = !quotes_mark(operation) && span_skip(&old, BYTE_ORDER_MARK);
	AUTO_LINES struct lines lines = lines_split(old);
	struct update update = { .arena = arena, .old = &lines, .ending = SPAN("\n") };
	if (lines.count && lines_ending(&lines, 0).length)
		update.ending = lines_ending(&lines, 0);
	if (has_mark)
		emit(&update, SPAN(BYTE_ORDER_MARK));

	FOR_EACH(chunk, &operation->chunks) {
		int r = apply_chunk(&update, chunk, name, ret, err);
		if (r < 0)
			return r;
	}
	keep_until(&update, lines.count);
	FOR_EACH(piece, &update.tail)
		emit(&update, *piece);
	ret->content = update.content;
	return 0;
}
