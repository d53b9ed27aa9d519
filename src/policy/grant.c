#include "policy/grant.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/native_path.h"
#include "policy/hosts.h"

static const struct {
	const char *word;
	const char *argument; /* NULL if it takes none */
} kinds[] = {
	[GRANT_READ] = { "read", "PATH" },
	[GRANT_WRITE] = { "write", "PATH" },
	[GRANT_HOST] = { "host", "NAME[:PORT]" },
	[GRANT_PORT] = { "port", "N" },
	[GRANT_SOCKET] = { "socket", "PATH" },
	[GRANT_ENV] = { "env", "NAME" },
	[GRANT_NETWORK] = { "network", NULL },
	[GRANT_GPU] = { "gpu", NULL },
	[GRANT_GIT] = { "git", NULL },
};

void grant_list_spellings(struct buffer *out)
{
	const char *separator = "";
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		buffer_printf(out, "%s%s", separator, kinds[i].word);
		if (kinds[i].argument)
			buffer_printf(out, ":%s", kinds[i].argument);
		separator = ", ";
	}
}

static int argument_parse(struct arena *arena, const char *text, struct grant *grant,
			  struct error *err)
{
	if (grant->kind == GRANT_HOST)
		return host_port_parse(arena, text, &grant->target, &grant->port, err);
	if (grant->kind == GRANT_PORT)
		return port_parse(text, &grant->port, err);
	if (grant->kind == GRANT_ENV && strpbrk(text, "=*?"))
		return error_fail(err,
				  "env: takes one variable's name, without a value or wildcard");
	grant->target = arena_strdup(arena, text);
	return 0;
}

int grant_parse(struct arena *arena, const char *text, struct grant *ret, struct error *err)
{
	if (strlen(text) > GRANT_MAX_LENGTH)
		return error_fail(err, "a grant is longer than %d bytes", GRANT_MAX_LENGTH);

	size_t length = strcspn(text, ":");
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (strlen(kinds[i].word) != length || memcmp(text, kinds[i].word, length) != 0)
			continue;
		if (!kinds[i].argument && text[length])
			return error_fail(err, "the grant %s takes no argument", kinds[i].word);
		if (kinds[i].argument && (!text[length] || !text[length + 1]))
			return error_fail(err, "the grant is incomplete; write %s:%s",
					  kinds[i].word, kinds[i].argument);
		struct grant grant = { .kind = (enum grant_kind)i };
		int r = text[length] ? argument_parse(arena, text + length + 1, &grant, err) : 0;
		if (r == 0)
			*ret = grant;
		return r;
	}
	AUTO_BUFFER struct buffer spellings = { 0 };
	grant_list_spellings(&spellings);
	return error_fail(err, "unknown grant \"%s\"; write one of %s", text,
			  buffer_text(&spellings));
}

void grant_format(const struct grant *grant, struct buffer *out)
{
	AUTO_ARENA struct arena arena = { 0 };
	buffer_add(out, kinds[grant->kind].word);
	if (grant->kind == GRANT_HOST && strchr(grant->target, ':'))
		buffer_printf(out, ":[%s]", grant->target);
	else if (grant->target)
		buffer_printf(out, ":%s", path_shown(&arena, grant->target));
	if (grant->port)
		buffer_printf(out, ":%u", grant->port);
}

const char *grant_spell(const struct grant *grant, struct arena *arena)
{
	AUTO_BUFFER struct buffer text = { 0 };
	grant_format(grant, &text);
	return arena_strdup(arena, buffer_text(&text));
}
