#include "unit.h"

#include "base/buffer.h"
#include "base/utf8.h"
#include "patch/locate.h"
#include "patch/patch.h"

#define PATCH(body) "*** Begin Patch\n" body "*** End Patch\n"
#define BOM BYTE_ORDER_MARK

/* The new file, or the message. */
static const char *updated(struct arena *arena, const char *old, const char *chunks)
{
	const char *text = arena_printf(arena, PATCH("*** Update File: f\n%s"), chunks);
	struct patch patch;
	struct patch_outcome outcome;
	struct error err;
	if (patch_parse(arena, SPAN(text), &patch, &err) < 0 ||
	    patch_update(arena, patch.operations.items, SPAN(old), "f", &outcome, &err) < 0)
		return arena_strdup(arena, err.message);
	AUTO_BUFFER struct buffer out = { 0 };
	FOR_EACH(piece, &outcome.content)
		buffer_add_bytes(&out, piece->data, piece->length);
	return arena_strdup(arena, buffer_text(&out));
}

TEST(updates)
{
	static const struct {
		const char *old, *chunks, *expected;
	} rows[] = {
		{ "a\nb\nc\n", " a\n-b\n+x\n", "a\nx\nc\n" },
		{ "a\na\n", "-a\n+x\n", "x\na\n" },
		{ "a\nb\na\n", "@@ b\n-a\n+x\n", "a\nb\nx\n" },
		{ "a\nb\na\n", "-a\n+x\n*** End of File\n", "a\nb\nx\n" },
		{ "a\nb\n", "@@ a\n+x\n@@\n-b\n", "a\nx\n" },
		{ "a\nb\nc\n", "-a\n\n@@\n-c\n", "b\n" },
		{ "", "+x\n", "x\n" },
		{ "a\n", "+x\n@@\n a\n+y\n", "a\nx\ny\n" },
		{ "a\n", "-a\n", "" },
		/* A stricter pass wins, however late its hit. */
		{ "a \na\n", "-a\n", "a \n" },
		{ " a\na \n", "-a\n", " a\n" },
		{ "a\u2014b\n a-b\n", "-a-b\n", "a\u2014b\n" },
		{ "\u3000\u201cq\u2019\u00a0z\n", " \"q' z\n+x\n",
		  "\u3000\u201cq\u2019\u00a0z\nx\n" },
		{ "a\r\nb", " b\n+x\n", "a\r\nb\r\nx\r\n" },
		{ "a\rb\r", "-a\r\n+x\r\n", "x\rb\r" },
		{ "a\nb\r\nc", "-a\n+x\n", "x\nb\r\nc\n" },
		{ BOM "a\n", "-a\n+x\n", BOM "x\n" },
		{ BOM "a\n", "-" BOM "a\n+x\n", "x\n" },
		{ "\xe9\nb\n", "-b\n", "\xe9\n" },
		{ "\xff\xfe", "+x\n", "Failed to update f: it is UTF-16; convert it to UTF-8" },
		{ "a\nb\n", "-b\n@@\n-a\n", "Failed to find expected lines in f:" },
		{ "a\nb\n", "-a\n*** End of File\n", "Failed to find expected lines in f:" },
		{ "a\n", "-a\n@@\n-a\n*** End of File\n", "Failed to find expected lines in f:" },
		{ "a\n", "@@ -1,1 +1,1 @@\n-a\n", "Failed to find context '-1,1 +1,1 @@' in f" },
	};
	AUTO_ARENA struct arena arena = { 0 };
	FOR_EACH(row, ROWS(rows))
		assert_string_equal(updated(&arena, row->old, row->chunks), row->expected);
}

TEST(parses_every_operation)
{
	const char *text = BOM "\n<<'EOF'\n *** Begin Patch \r\n*** Environment ID: e\n"
			       " *** Add File: a b \n+x\n*** Delete File: /d\n*** Update File: u\n"
			       "*** Move to: m\n *** Add File: context\n*** End Patch\nEOF\n\n";
	AUTO_ARENA struct arena arena = { 0 };
	struct patch patch;
	struct error err;
	assert_int_equal(patch_parse(&arena, SPAN(text), &patch, &err), 0);
	assert_int_equal(patch.operations.count, 3);
	assert_string_equal(patch.operations.items[0].path, "a b");
	assert_int_equal(patch.operations.items[1].kind, PATCH_DELETE);
	assert_string_equal(patch.operations.items[2].move_to, "m");
}

static void assert_refused(struct span text, const char *words)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct patch patch;
	struct error err;
	assert_true(patch_parse(&arena, text, &patch, &err) < 0);
	if (!strstr(err.message, words))
		fail_msg("%s lacks %s", err.message, words);
}

TEST(refuses_malformed_patches)
{
	static const struct {
		const char *text, *words;
	} rows[] = {
		{ "", "first line" },
		{ "*** Begin Patch\n*** Add File: a\n+x\n", "last line" },
		{ PATCH("*** Add File: a\n*** End Patch\n+x\n"), "last line" },
		{ PATCH(""), "No files" },
		{ PATCH("*** Add File: a\nx\n"), "line 3: 'x' is not a valid hunk header" },
		{ PATCH("*** Update File: a\n*** Move to: b\n"), "line 2: Update file hunk" },
		{ PATCH("*** Update File: a\n@@\n@@\n-a\n"), "line 4: Unexpected line" },
		{ PATCH("*** Update File: a\n@@\n"), "line 4: Update hunk does not" },
		{ PATCH("*** Update File: a\n-a\nx\n"), "line 4: Expected update hunk" },
		{ PATCH("*** Environment ID:\n"), "cannot be empty" },
	};
	FOR_EACH(row, ROWS(rows))
		assert_refused(SPAN(row->text), row->words);
	assert_refused((struct span){ "a\0b", 3 }, "NUL");
}

TEST(names_its_limits)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	for (int i = 0; i <= PATCH_MAX_OPERATIONS; i++)
		buffer_add(&text, "*** Add File: a\n");
	assert_refused(SPAN(arena_printf(&arena, PATCH("%s"), text.data)), "10000 files");
	assert_refused(SPAN(arena_printf(&arena, PATCH("*** Add File: %04096d\n"), 0)), "4095");
	char deep[2 * PATCH_MAX_PATH_NAMES + 1] = "";
	for (size_t i = 0; i < sizeof(deep) - 1; i++)
		deep[i] = i % 2 ? '/' : 'a';
	assert_refused(SPAN(arena_printf(&arena, PATCH("*** Add File: %sa\n"), deep)), "100 names");

	AUTO_BUFFER struct buffer old = { 0 };
	buffer_free(&text);
	for (int i = 0; i < 4000; i++) {
		buffer_printf(&old, "%01000d \n", 0);
		if (i < 2000)
			buffer_printf(&text, "-%01000d\n", 0);
	}
	assert_non_null(strstr(updated(&arena, old.data, text.data), "lines are alike"));
}

static size_t next_random(uint32_t *seed, size_t below)
{
	*seed = *seed * 1664525 + 1013904223;
	return (*seed >> 16) % below;
}

static size_t find_plainly(const span_list *file, const span_list *block, size_t from)
{
	for (enum likeness pass = LIKE_EXACTLY; pass < UNLIKE; pass++)
		for (size_t at = from; at + block->count <= file->count; at++) {
			size_t i = 0;
			while (i < block->count &&
			       line_likeness(file->items[at + i], block->items[i]) <= pass)
				i++;
			if (i == block->count)
				return at;
		}
	return NOT_FOUND;
}

TEST(the_index_finds_what_four_sweeps_would)
{
	static const char *const words[] = { "a-", "a- ", " a-", "a\u2212", "b", "\tb", "", " " };
	uint32_t seed = 1;
	for (int round = 0; round < 500; round++) {
		AUTO_ARENA struct arena arena = { 0 };
		AUTO_BUFFER struct buffer text = { 0 };
		span_list file = { 0 };
		for (size_t left = next_random(&seed, 40); left > 0; left--) {
			const char *word = words[next_random(&seed, COUNT_OF(words))];
			LIST_PUSH(&arena, &file, SPAN(word));
			buffer_printf(&text, "%s\n", word);
		}
		AUTO_LINES struct lines lines = lines_split(SPAN(buffer_text(&text)));
		for (int search = 0; search < 10; search++) {
			span_list block = { 0 };
			for (size_t left = 1 + next_random(&seed, 3); left > 0; left--) {
				const char *word = words[next_random(&seed, COUNT_OF(words))];
				LIST_PUSH(&arena, &block, SPAN(word));
			}
			size_t from = next_random(&seed, file.count + 1);
			assert_int_equal(lines_find(&lines, &block, from, false),
					 find_plainly(&file, &block, from));
		}
	}
}

TEST(loose_chunks_cost_no_sweep_each)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	for (int i = 0; i < 10000; i++)
		buffer_printf(&text, "}\n  line %d\n", i);
	AUTO_LINES struct lines lines = lines_split(SPAN(text.data));
	for (size_t i = 0; i < 10000; i += 10) {
		const char *line = arena_printf(&arena, "line %zu", i);
		struct span block[] = { SPAN("}"), SPAN(line) };
		assert_int_equal(lines_find(&lines, &(span_list){ block, 2 }, 0, false), 2 * i);
	}
	assert_true(lines.compared < 2 * text.length);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(updates),
		cmocka_unit_test(parses_every_operation),
		cmocka_unit_test(refuses_malformed_patches),
		cmocka_unit_test(names_its_limits),
		cmocka_unit_test(the_index_finds_what_four_sweeps_would),
		cmocka_unit_test(loose_chunks_cost_no_sweep_each),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
