#include "server/uri.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

int uri_to_path(const char *uri, struct arena *arena, const char **ret, struct error *err)
{
	if (!text_starts_with(uri, URI_SCHEME "/") || strpbrk(uri, "?#"))
		return error_fail(err, "invalid URI \"%.400s\": write " URI_SCHEME "/PATH", uri);
	char *path = arena_alloc(arena, strlen(uri));
	char *out = path;
	for (const char *at = uri + strlen(URI_SCHEME); *at; at++) {
		bool is_escape = *at == '%' && isxdigit((unsigned char)at[1]) &&
				 isxdigit((unsigned char)at[2]);
		*out = *at;
		if (is_escape) {
			*out = (char)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16);
			at += 2;
		}
		if (!*out++)
			return error_fail(err, "invalid URI \"%.400s\": a path cannot hold %%00",
					  uri);
	}
	*ret = path;
	return 0;
}

json_t *uri_from_path(const char *path)
{
	AUTO_BUFFER struct buffer uri = { 0 };
	buffer_add(&uri, URI_SCHEME);
	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		if (isalnum(*at) || strchr("/-._~", *at))
			buffer_add_bytes(&uri, at, 1);
		else
			buffer_printf(&uri, "%%%02X", *at);
	return json_string(buffer_text(&uri));
}
