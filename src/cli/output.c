#include "cli/output.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/memory.h"

void print_line(const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		memory_exhausted();

	AUTO_BUFFER struct buffer line = { 0 };
	buffer_add_escaped(&line, text);
	puts(buffer_text(&line));
}

void print_json(json_t *value)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_format(value, &text);
	fputs(buffer_text(&text), stdout);
}

json_t *with_origin_json(json_t *object, struct origin origin)
{
	json_object_set_new(object, "source", path_json(origin.source));
	json_object_set_new(object, "line", origin.line ? json_integer(origin.line) : json_null());
	return object;
}

json_t *path_json(const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	return json_from_text(path_shown(&arena, path));
}

json_t *paths_json(const string_list *paths)
{
	json_t *array = json_array();
	FOR_EACH(path, paths)
		json_array_append_new(array, path_json(*path));
	return array;
}

const char *notice_text(const struct notice *notice, struct arena *arena)
{
	if (!notice->origin.source)
		return notice->text;
	return arena_printf(arena, "%s: %s", origin_name(arena, notice->origin), notice->text);
}

json_t *notices_json(const struct policy *policy)
{
	json_t *array = json_array();
	FOR_EACH(notice, &policy->notices) {
		json_t *item = json_pack("{so}", "text", json_from_text(notice->text));
		json_array_append_new(array, with_origin_json(item, notice->origin));
	}
	return array;
}
