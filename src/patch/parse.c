#include "patch/patch.h"

#include "base/cleanup.h"
#include "base/utf8.h"

#define BEGIN "*** Begin Patch"
#define END "*** End Patch"
#define BAD_PATCH "Invalid patch: "
#define BAD_HUNK "Invalid patch hunk on line %zu: "
#define BAD_END BAD_PATCH "The last line of the patch must be '" END "'"

struct parser {
	struct arena *arena;
	struct error *err;
	struct patch patch;
	struct span rest; /* after this line */
	size_t line, update_lines;
	char *added; /* room for all that is still to come of new files */
	bool has_environment;
};

#define LAST(list) ((list).count ? &(list).items[(list).count - 1] : NULL)

static struct span take_first_line(struct span *text)
{
	const char *end = memchr(text->data, '\n', text->length);
	struct span line = { text->data, end ? (size_t)(end - text->data) : text->length };
	size_t taken = line.length + (end != NULL);
	*text = (struct span){ text->data + taken, text->length - taken };
	line.length -= line.length && line.data[line.length - 1] == '\r';
	return line;
}

static struct span take_last_line(struct span *text)
{
	size_t start = text->length;
	while (start && text->data[start - 1] != '\n')
		start--;
	struct span line = { text->data + start, text->length - start };
	text->length = start;
	return line;
}

/* Models sometimes send the shell's here-document along with the patch. */
static struct span unwrap(struct span text)
{
	struct span inside = text;
	struct span first = take_first_line(&inside);
	bool opens = span_equals(first, SPAN("<<EOF")) || span_equals(first, SPAN("<<'EOF'")) ||
		     span_equals(first, SPAN("<<\"EOF\""));
	bool closes = span_equals(span_trim(take_last_line(&inside)), SPAN("EOF"));
	return opens && closes ? span_trim(inside) : text;
}

static int copy_path(struct parser *parser, struct span path, const char **ret)
{
	size_t names = 1;
	for (size_t i = 1; i < path.length; i++)
		names += path.data[i] == '/';
	if (path.length > PATCH_MAX_PATH_BYTES || names > PATCH_MAX_PATH_NAMES)
		return error_fail(parser->err,
				  BAD_HUNK "the path has more than %d bytes or %d names",
				  parser->line, PATCH_MAX_PATH_BYTES, PATCH_MAX_PATH_NAMES);
	*ret = arena_strndup(parser->arena, path.data, path.length);
	const char *slash = strrchr(*ret, '/');
	if (slash && (!slash[1] || strcmp(slash, "/.") == 0))
		return error_fail(parser->err, BAD_HUNK "'%s' names a folder; name a file",
				  parser->line, *ret);
	return 0;
}

static int fail_empty_chunk(const struct parser *parser)
{
	return error_fail(parser->err, BAD_HUNK "Update hunk does not contain any lines",
			  parser->line);
}

static int fail_in_update(const struct parser *parser, const struct patch_chunk *chunk,
			  struct span line)
{
	if (chunk && chunk->lines.count)
		return error_fail(parser->err,
				  BAD_HUNK
				  "Expected update hunk to start with a @@ context marker, "
				  "got: '%.*s'",
				  parser->line, SPAN_ARGS(line));
	return error_fail(parser->err,
			  BAD_HUNK
			  "Unexpected line found in update hunk: '%.*s'. Every line should "
			  "start with ' ' (context line), '+' (added line), or '-' "
			  "(removed line)",
			  parser->line, SPAN_ARGS(line));
}

/* `next` is the header that follows it, or NULL at the end. */
static int finish_operation(const struct parser *parser, const struct span *next)
{
	const struct patch_operation *operation = LAST(parser->patch.operations);
	if (!operation || operation->kind != PATCH_UPDATE)
		return 0;
	const struct patch_chunk *chunk = LAST(operation->chunks);
	if (!chunk)
		return error_fail(parser->err, BAD_HUNK "Update file hunk for path '%s' is empty",
				  operation->line, operation->path);
	if (chunk->lines.count)
		return 0;
	return next ? fail_in_update(parser, chunk, *next) : fail_empty_chunk(parser);
}

static int start_operation(struct parser *parser, struct span header, enum patch_kind kind,
			   struct span path)
{
	if (parser->patch.operations.count == PATCH_MAX_OPERATIONS)
		return error_fail(parser->err, BAD_PATCH "it names more than %d files; split it",
				  PATCH_MAX_OPERATIONS);
	struct patch_operation operation = { .kind = kind, .line = parser->line };
	int r = finish_operation(parser, &header);
	if (r == 0)
		r = copy_path(parser, path, &operation.path);
	if (r == 0)
		LIST_PUSH(parser->arena, &parser->patch.operations, operation);
	return r;
}

/* It chooses among the machines of a Codex session. Here there is only one. */
static int take_environment(struct parser *parser, struct span name)
{
	if (parser->has_environment || !name.length)
		return error_fail(parser->err, BAD_PATCH "apply_patch environment_id cannot be %s",
				  parser->has_environment ? "specified more than once" : "empty");
	parser->has_environment = true;
	return 0;
}

static int take_chunk_line(struct parser *parser, struct patch_operation *operation,
			   struct span line)
{
	struct patch_chunk *chunk = LAST(operation->chunks);
	if (chunk && chunk->at_end)
		return span_trim(line).length ? fail_in_update(parser, chunk, line) : 0;

	struct patch_line parsed = { .text = line };
	bool is_context = !line.length || span_skip(&parsed.text, " ");
	parsed.in_old = is_context || span_skip(&parsed.text, "-");
	parsed.in_new = is_context || (!parsed.in_old && span_skip(&parsed.text, "+"));
	if (!parsed.in_old && !parsed.in_new)
		return fail_in_update(parser, chunk, line);
	if (!chunk)
		LIST_PUSH(parser->arena, &operation->chunks, (struct patch_chunk){ 0 });
	LIST_PUSH(parser->arena, &operation->chunks.items[operation->chunks.count - 1].lines,
		  parsed);
	return 0;
}

static int take_update_line(struct parser *parser, struct patch_operation *operation,
			    struct span line)
{
	struct patch_chunk *chunk = LAST(operation->chunks);
	if (++parser->update_lines > PATCH_MAX_UPDATE_LINES)
		return error_fail(parser->err,
				  BAD_PATCH "its updates have more than %d lines; split it",
				  PATCH_MAX_UPDATE_LINES);
	struct span marker = span_trim_end(line);
	if (!chunk && !operation->move_to && span_skip(&marker, "*** Move to: "))
		return copy_path(parser, marker, &operation->move_to);

	bool has_anchor = span_skip(&marker, "@@ ");
	if (has_anchor || span_equals(marker, SPAN("@@"))) {
		if (chunk && !chunk->lines.count)
			return fail_in_update(parser, chunk, line);
		LIST_PUSH(
			parser->arena, &operation->chunks,
			(struct patch_chunk){ .anchor = has_anchor ? marker : (struct span){ 0 } });
		return 0;
	}
	if (!span_equals(marker, SPAN("*** End of File")) || (chunk && chunk->at_end))
		return take_chunk_line(parser, operation, line);
	if (chunk && !chunk->lines.count)
		return fail_empty_chunk(parser);
	if (chunk)
		chunk->at_end = true;
	return 0;
}

/* A copy in one piece is far smaller than a list of short lines. */
static void take_added_line(struct parser *parser, span_list *content, struct span line)
{
	if (!parser->added)
		parser->added = arena_alloc(parser->arena, line.length + parser->rest.length + 2);
	if (!content->count)
		LIST_PUSH(parser->arena, content, (struct span){ parser->added, 0 });
	memcpy(parser->added, line.data, line.length);
	parser->added[line.length] = '\n';
	parser->added += line.length + 1;
	content->items[0].length += line.length + 1;
}

static int take_line(struct parser *parser, struct span line)
{
	static const char headers[][sizeof("*** Update File: ")] = {
		[PATCH_ADD] = "*** Add File: ",
		[PATCH_UPDATE] = "*** Update File: ",
		[PATCH_DELETE] = "*** Delete File: ",
	};
	struct patch_operation *operation = LAST(parser->patch.operations);
	bool in_update = operation && operation->kind == PATCH_UPDATE;
	/* In an update, a marker after a space is a line of context. */
	struct span marker = in_update ? span_trim_end(line) : span_trim(line);
	for (enum patch_kind kind = 0; kind < COUNT_OF(headers); kind++)
		if (span_skip(&marker, headers[kind]))
			return start_operation(parser, span_trim_end(line), kind, marker);
	if (span_equals(marker, SPAN(END)))
		return error_fail(parser->err, BAD_END);
	if (in_update)
		return take_update_line(parser, operation, line);
	if (!operation && span_skip(&marker, "*** Environment ID:"))
		return take_environment(parser, marker);
	if (!operation || operation->kind != PATCH_ADD || !span_skip(&line, "+"))
		return error_fail(parser->err,
				  BAD_HUNK "'%.*s' is not a valid hunk header. Valid hunk headers: "
					   "'*** Add File: {path}', '*** Delete File: {path}', "
					   "'*** Update File: {path}'",
				  parser->line, SPAN_ARGS(marker));
	take_added_line(parser, &operation->content, line);
	return 0;
}

/* Leaves the lines between the two markers. */
static int open_envelope(struct span *text, struct error *err)
{
	if (text->length > PATCH_MAX_BYTES)
		return error_fail(err, BAD_PATCH "it is larger than %d MiB; split it",
				  PATCH_MAX_BYTES >> 20);
	if (memchr(text->data, '\0', text->length))
		return error_fail(err, BAD_PATCH "it holds a NUL byte; save it as UTF-8");
	span_skip(text, BYTE_ORDER_MARK);
	*text = unwrap(span_trim(*text));
	if (!span_equals(span_trim(take_first_line(text)), SPAN(BEGIN)))
		return error_fail(err, BAD_PATCH "The first line of the patch must be '" BEGIN "'");
	if (!span_equals(span_trim(take_last_line(text)), SPAN(END)))
		return error_fail(err, BAD_END);

	/* Codex lets the end be marked twice. */
	struct span rest = span_trim_end(*text);
	if (span_equals(take_last_line(&rest), SPAN(END)))
		*text = rest;
	return 0;
}

int patch_parse(struct arena *arena, struct span text, struct patch *ret, struct error *err)
{
	struct parser parser = { .arena = arena, .err = err, .rest = text, .line = 2 };
	int r = open_envelope(&parser.rest, err);
	for (; r == 0 && parser.rest.length; parser.line++)
		r = take_line(&parser, take_first_line(&parser.rest));
	if (r == 0)
		r = finish_operation(&parser, NULL);
	if (r < 0)
		return r;
	if (!parser.patch.operations.count)
		return error_fail(err, "No files were modified.");
	*ret = parser.patch;
	return 0;
}
