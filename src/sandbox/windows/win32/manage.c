#include "sandbox/windows/manage.h"

#include "base/host.h"
#include "base/realpath.h"
#include "sandbox/windows/win32/administrator.h"
#include "sandbox/windows/win32/books.h"
#include "sandbox/windows/win32/launch.h"

int windows_setup(struct error *err)
{
	int r = launch_try_token(err);
	return r < 0 ? r : administrator_ask(ERRAND_SETUP, err);
}

int windows_list(struct arena *arena, journal_entry_list *ret, struct error *err)
{
	AUTO_BOOKS struct books books = { 0 };
	int r = books_open(&books, arena, NULL, err);
	*ret = books.ledger.entries;
	return r;
}

int windows_clean(const char *folder, size_t *ret_count, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BOOKS struct books books = { 0 };
	const char *top = "/", *here = host_current_folder(&arena);
	int r = folder ? path_from_native(&arena, here ? here : "/", folder, &top, err) : 0;
	if (r < 0 || (r = books_open(&books, &arena, NULL, err)) < 0)
		return r;
	struct resolver resolver = { .arena = &arena };
	return ledger_clean(&books.ledger, resolve(&resolver, "/", top).path, ret_count, err);
}

int windows_uninstall(struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BOOKS struct books books = { 0 };
	size_t count;
	/* The lock is held throughout, so that no command starts meanwhile. */
	int r = books_open(&books, &arena, NULL, err);
	if (r == 0)
		r = ledger_clean(&books.ledger, "/", &count, err);
	FOR_EACH(entry, &books.ledger.entries)
		if (r == 0)
			r = error_fail(err, "cannot remove %s; close what uses it",
				       entry->mark.path);
	if (r < 0 || (machine_has_traces() && (r = administrator_ask(ERRAND_UNINSTALL, err)) < 0))
		return r;
	books_close(&books);
	r = win32_remove_tree(books.folder);
	return r < 0 ? error_set(err, r, "cannot remove %s", books.folder) : 0;
}
