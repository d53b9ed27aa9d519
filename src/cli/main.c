#include <stdio.h>
#include <string.h>

#include "agents/hook.h"
#include "base/cleanup.h"
#include "base/host.h"
#include "base/status.h"
#include "base/words.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "config/spelling.h"
#include "sandbox/sandbox.h"

static const struct command *const commands[] = {
	&run_command,      &status_command,  &explain_command,     &doctor_command,
	&trust_command,    &cache_command,   &apply_patch_command, &execpolicy_command,
	&shell_command,    &request_command, &approvals_command,   &grants_command,
	&sessions_command, &log_command,     &serve_command,       &exec_server_command,
	&mcp_command,      &hook_command,    &install_command,     &uninstall_command,
	&agent_command,    &windows_command,
};

static const struct command *find_command(const char *name, struct error *err)
{
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (strcmp(name, commands[i]->name) == 0)
			return commands[i];

	struct spelling spelling = { .word = name };
	spelling_offer(&spelling, "--help|--version");
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		spelling_offer(&spelling, commands[i]->name);
	if (spelling.distance <= 2 && spelling.distance < strlen(name))
		error_fail(err, "unknown command \"%s\"; did you mean %.*s?", name, spelling.length,
			   spelling.nearest);
	else if (name[0] == '-')
		error_fail(err, "options follow the command, as in ultari run [OPTIONS] -- CMD");
	else
		error_fail(err,
			   "unknown command \"%s\"; to run a program, write ultari run -- CMD, "
			   "or see ultari --help",
			   name);
	return NULL;
}

static int start_command(const struct command *command, char **words, char **environment,
			 struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct options options = { .config.environment = environment };
	if (!command->scope)
		return command->start(&options, err);
	int r = options_parse(command->scope, words, &arena, &options, err);
	if (r < 0) {
		if (command->scope & (FOR_RUN | FOR_PATCH))
			command_run_report_failure(&options, err);
		return r;
	}
	if (options.help) {
		help_print_command(command);
		return 0;
	}
	if (options.operand_count > command->max_operands)
		return error_fail(err, "unexpected \"%s\"; see ultari %s --help",
				  options.operands[command->max_operands], command->name);
	return command->start(&options, err);
}

static int dispatch(char **words, char **environment, struct error *err)
{
	if (!words[0])
		return error_fail(err, "no command; try ultari run -- CMD, or see ultari --help");
	if (text_is_among(words[0], "--version|-V")) {
		puts("ultari " ULTARI_VERSION);
		return 0;
	}
	bool help = text_is_among(words[0], "help|--help|-h");
	if (help && !words[1]) {
		help_print_overview();
		return 0;
	}
	const struct command *command = find_command(words[help], err);
	if (!command)
		return -EINVAL;
	if (help) {
		help_print_command(command);
		return 0;
	}
	int r = start_command(command, words + 1, environment, err);
	if (r >= 0 || command->scope != FOR_EXECPOLICY)
		return r;
	error_print(err);
	return EXECPOLICY_BAD_USAGE;
}

int main(int argc, char **argv, char **environment)
{
	sandbox_serve_if_sibling(argv);
	/* An agent goes on with its call after any other status. */
	bool hook = argc > 1 && strcmp(argv[1], hook_command.name) == 0;
	int failed = hook ? HOOK_STATUS_BLOCK : STATUS_FAILED;
	memory_set_failure_status(failed);

	struct error err;
	int status = host_fill_streams(&err);
	if (status == 0)
		status = dispatch(argv + (argc > 0), environment, &err);
	if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		status = error_set(&err, errno, "cannot write the output");
	if (status >= 0)
		return status;
	error_print(&err);
	return failed;
}
