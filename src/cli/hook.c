#include "agents/hook.h"

#include <stdio.h>
#include <string.h>

#include "agents/envelope.h"
#include "agents/notes.h"
#include "agents/route.h"
#include "agents/system.h"
#include "base/cleanup.h"
#include "base/environment.h"
#include "base/status.h"
#include "cli/commands.h"
#include "rules/shell.h"

/* Reads what options_spell() wrote. */
static int read_options(const struct site *site, const char *words, struct options *ret,
			struct error *err)
{
	char *line = arena_printf(site->arena, "hook %s", words);
	struct shell_split split = shell_split((char *[]){ "bash", "-c", line, NULL }, site->arena);
	if (split.doubt || split.commands.count != 2)
		return error_fail(err, "the options that were kept for this session are damaged");
	*ret = (struct options){ .config.environment = site->environment };
	return options_parse(FOR_HOOK, split.commands.items[1].argv + 1, site->arena, ret, err);
}

static const char *fence_options(const struct site *site)
{
	return environment_get(site->environment, FENCE_OPTIONS_VARIABLE);
}

static int read_input(struct buffer *ret, struct error *err)
{
	char chunk[4096];
	for (size_t length; (length = fread(chunk, 1, sizeof(chunk), stdin));) {
		if (ret->length + length > CALL_MAX_BYTES)
			return error_fail(err, "the hook's input is larger than %d MiB",
					  CALL_MAX_BYTES >> 20);
		buffer_add_bytes(ret, chunk, length);
	}
	return ferror(stdin) ? error_set(err, errno, "cannot read the hook's input") : 0;
}

static int answer(const struct site *site, struct options options, struct error *err)
{
	system_set_deadline(HOOK_DEADLINE_SECONDS, "ultari: blocked: no answer came in time\n",
			    HOOK_STATUS_BLOCK);
	AUTO_BUFFER struct buffer input = { 0 };
	AUTO_TOOL_USE struct tool_use call = { 0 };
	int r = read_input(&input, err);
	if (r == 0)
		r = tool_use_read(site, buffer_text(&input), input.length, &call, err);
	if (r == 0 && fence_options(site))
		r = read_options(site, fence_options(site), &options, err);
	if (r < 0)
		return r;
	if (!options.config.directory)
		options.config.directory = hook_workspace(site, &call);

	AUTO_BUFFER struct buffer words = { 0 };
	options_spell(FOR_HOOK, &options, &words);
	json_t *reply = NULL;
	r = hook_answer(site, command_job_request(&options), buffer_text(&words), &call, &reply,
			err);
	if (r < 0)
		return r;
	AUTO_BUFFER struct buffer text = { 0 };
	json_format(reply, &text);
	return fputs(buffer_text(&text), stdout) < 0 ? error_set(err, errno, "cannot answer") : 0;
}

/* Claude Code starts every hook through its shell prefix, and so also ours. */
static bool is_own_hook(const struct site *site, const char *script)
{
	return site->agent->id == AGENT_CLAUDE && script &&
	       strcmp(script, route_hook_line(site)) == 0;
}

static int be_shell(const struct site *site, const struct options *typed, struct error *err)
{
	const char *script = typed->operands[1];
	bool claude = site->agent->id == AGENT_CLAUDE;
	/* Claude Code starts the user's hooks and MCP servers this way too. */
	if (claude && script && envelope_is_absent(script, site->environment))
		return error_set(err, system_become_shell(script, site->environment),
				 "cannot start a shell");

	const char *session = typed->session;
	if (!session)
		session = environment_get(site->environment,
					  claude ? "CLAUDE_CODE_SESSION_ID" : "ULTARI_SESSION");
	struct options options;
	const char *words = fence_options(site);
	int r = words ? 0 : notes_read_options(site, session, &words, err);
	if (r == 0)
		r = read_options(site, words, &options, err);
	if (r < 0)
		return r;
	options.session = session;
	return hook_run_shell(site, command_job_request(&options), typed->operands + 1, err);
}

static int start(const struct options *options, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct site site;
	int r = site_find(options->operands[0], options->config.environment, &arena, &site, err);
	if (r < 0)
		return r;
	if (!options->as_shell && options->operand_count > 1)
		return error_fail(err, "unexpected \"%s\"; see ultari hook --help",
				  options->operands[1]);
	AUTO_BUFFER struct buffer more = { 0 };
	struct options rest = *options;
	rest.as_shell = false;
	rest.session = NULL;
	options_spell(FOR_HOOK, &rest, &more);
	if (options->as_shell ? more.length > 0 : options->session != NULL)
		return error_fail(err,
				  "--session goes with --shell, and all other options without it");
	if (!options->as_shell)
		return answer(&site, *options, err);
	if (is_own_hook(&site, options->operands[1]))
		return answer(&site, (struct options){ .config = options->config }, err);
	/* The agent takes this status for the command's, so it is that of ultari run. */
	r = be_shell(&site, options, err);
	if (r >= 0)
		return r;
	error_print(err);
	return STATUS_FAILED;
}

static const char help[] =
	"Usage: ultari hook [OPTIONS] codex|claude|gemini|opencode\n"
	"\n"
	"Judges the tool call that the agent describes on stdin, and answers in the agent's\n"
	"own form. ultari install sets this up. If it fails, the status is 2, which blocks\n"
	"the call. The commands that it lets through get the same OPTIONS.\n";

const struct command hook_command = { "hook", FOR_HOOK, SIZE_MAX, help, start };
