#include "sandbox/windows/journal.h"

#include <string.h>

#include "base/json.h"
#include "base/utf8.h"

static bool parse_kind(const char *name, enum mark_kind *ret)
{
	for (*ret = 0; *ret < MARK_KINDS; ++*ret)
		if (strcmp(name, mark_name(*ret)) == 0)
			return true;
	return false;
}

static bool parse_entry(struct arena *arena, json_t *object, struct journal_entry *ret)
{
	const char *kind, *path, *sid = NULL;
	int complete;
	json_t *runs;
	if (json_unpack(object, "{ss ss s?s sb so}", "mark", &kind, "path", &path, "sid", &sid,
			"complete", &complete, "runs", &runs) < 0 ||
	    !parse_kind(kind, &ret->mark.kind) || path[0] != '/' || !json_is_array(runs))
		return false;
	if (mark_is_folder(ret->mark.kind) ? sid != NULL : !sid || !sid_is_valid(sid))
		return false;
	ret->mark.path = arena_strdup(arena, path);
	ret->sid = sid ? arena_strdup(arena, sid) : NULL;
	ret->complete = complete;
	for (size_t i = 0; i < json_array_size(runs); i++) {
		const char *run = json_string_value(json_array_get(runs, i));
		if (!run)
			return false;
		LIST_PUSH(arena, &ret->runs, arena_strdup(arena, run));
	}
	return true;
}

static int parse_root(struct arena *arena, json_t *root, journal_entry_list *ret, struct error *err)
{
	json_int_t version = member_count(root, "version");
	json_t *marks = json_object_get(root, "marks");
	if (version > JOURNAL_VERSION)
		return error_fail(err, "it was written by a later release; use that one");
	if (version != JOURNAL_VERSION || !json_is_array(marks))
		return error_fail(err, "it has no version or no marks");
	journal_entry_list entries = { 0 };
	for (size_t i = 0; i < json_array_size(marks); i++) {
		struct journal_entry entry = { 0 };
		if (!parse_entry(arena, json_array_get(marks, i), &entry))
			return error_fail(err, "mark %zu is damaged; take it out", i + 1);
		LIST_PUSH(arena, &entries, entry);
	}
	*ret = entries;
	return 0;
}

int journal_parse(struct arena *arena, const char *text, size_t length, journal_entry_list *ret,
		  struct error *err)
{
	if (!length) {
		*ret = (journal_entry_list){ 0 };
		return 0;
	}
	size_t mark = byte_order_mark_length(text, length);
	json_error_t problem;
	json_t *root = json_loadb(text + mark, length - mark, JSON_REJECT_DUPLICATES, &problem);
	if (!root)
		return error_fail(err, "line %d: %s", problem.line, problem.text);
	int r = parse_root(arena, root, ret, err);
	json_decref(root);
	return r;
}

void journal_format(const journal_entry_list *entries, struct buffer *out)
{
	json_t *marks = json_array();
	FOR_EACH(entry, entries) {
		json_t *runs = json_from_texts(entry->runs);
		json_array_append_new(
			marks, json_pack("{ss so ss* sb so}", "mark", mark_name(entry->mark.kind),
					 "path", json_from_text(entry->mark.path), "sid",
					 entry->sid, "complete", entry->complete, "runs", runs));
	}
	json_format(json_pack("{si so}", "version", JOURNAL_VERSION, "marks", marks), out);
}
