/* `ultari request`: from inside a sandbox, asks for more. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/environment.h"
#include "base/host.h"
#include "base/native_path.h"
#include "cli/commands.h"
#include "sandbox/sandbox.h"

enum { REQUEST_REFUSED = 1 };

/* Whoever answers is elsewhere, and has another folder and perhaps another home. */
static int make_absolute(const struct options *options, struct arena *arena, struct grant *grant,
			 struct error *err)
{
	const char *path = grant->target;
	if (path[0] == '~' && (!path[1] || path[1] == '/')) {
		const char *home = environment_get(options->config.environment, "HOME");
		if (!home)
			return error_fail(err, "%s needs HOME; write the whole path", path);
		path = arena_printf(arena, "%s%s", home, path + 1);
	}
	const char *folder = native_path_is_absolute(path) ? "/" : host_current_folder(arena);
	if (!folder)
		return error_set(err, errno, "cannot find the current folder");
	return path_from_native(arena, folder, path, &grant->target, err);
}

static int add_grant(const struct options *options, const char *typed, struct arena *arena,
		     struct plea *plea, struct error *err)
{
	struct grant grant;
	int r = grant_parse(arena, typed, &grant, err);
	if (r == 0 && grant_has_path(&grant))
		r = make_absolute(options, arena, &grant, err);
	if (r < 0)
		return r;
	LIST_PUSH(arena, &plea->grants, grant_spell(&grant, arena));
	return 0;
}

static int start(const struct options *options, struct error *err)
{
	if (!options->operand_count)
		return error_fail(err, "name a grant to request, such as write:PATH or host:NAME");
	if (!options->reason || !options->reason[0])
		return error_fail(err, "say why with --reason TEXT; whoever answers will read it");
	AUTO_ARENA struct arena arena = { 0 };
	struct plea plea = { .reason = options->reason };
	int r = 0;
	for (size_t i = 0; r == 0 && i < options->operand_count; i++)
		r = add_grant(options, options->operands[i], &arena, &plea, err);

	AUTO_BUFFER struct buffer reply = { 0 };
	bool granted = false;
	if (r == 0)
		r = sandbox_plead(&plea, &granted, &reply, err);
	if (r < 0)
		return r;
	(void)fputs(buffer_text(&reply), stdout);
	return granted ? 0 : REQUEST_REFUSED;
}

static const char help[] =
	"Usage: ultari request GRANT... --reason TEXT\n"
	"\n"
	"From inside a sandbox, asks for more, and waits for the answer. After a yes the\n"
	"status is 0 and the running command has the grants, except those that the reply\n"
	"says start with the next command. After a no it is 1.\n";

const struct command request_command = { "request", FOR_REQUEST, SIZE_MAX, help, start };
