#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "store/cache_parts.h"

static int compare_entries(const void *a, const void *b)
{
	const char *first = ((const struct cache_entry *)a)->workspace;
	const char *second = ((const struct cache_entry *)b)->workspace;
	return strcmp(first ? first : "", second ? second : "");
}

cache_list cache_list_all(struct arena *arena, const char *store)
{
	cache_list caches = { 0 };
	string_list names = host_names_in(arena, store);
	FOR_EACH(name, &names) {
		if ((*name)[strspn(*name, "0123456789abcdef")])
			continue;
		struct cache_entry entry = { .folder = path_join(arena, store, *name) };
		const char *label = cache_read_label(arena, cache_label_path(arena, entry.folder));
		if (label && text_starts_with(label, LABEL_PREFIX))
			entry.workspace = label + strlen(LABEL_PREFIX);
		LIST_PUSH(arena, &caches, entry);
	}
	if (caches.count)
		qsort(caches.items, caches.count, sizeof(*caches.items), compare_entries);
	return caches;
}
