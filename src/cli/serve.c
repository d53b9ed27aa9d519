/* serve and exec-server */

#include <errno.h>

#include "agents/agents.h"
#include "base/host.h"
#include "base/native_path.h"
#include "cli/commands.h"
#include "server/server.h"

static int print_status(const struct server *server, const char *session, struct error *err)
{
	struct options options = { .config.environment = server->options->environment,
				   .session = session,
				   .json = true };
	return status_command.start(&options, err);
}

static int serve_protocol(const struct protocol *protocol, const struct options *options,
			  struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct server server = { .protocol = protocol,
				 .options = &options->config,
				 .session = options->session,
				 .wait_ms = options->wait_ms,
				 .directory = host_current_folder(&arena),
				 .print_status = print_status };
	if (!server.directory)
		return error_set(err, errno, "cannot find the current folder");
	const char *chosen = options->config.directory;
	int r = chosen ? path_from_native(&arena, server.directory, chosen, &server.directory, err)
		       : 0;
	return r < 0 ? r : server_listen(&server, options->listen, err);
}

static int start(const struct options *options, struct error *err)
{
	return serve_protocol(&app_protocol, options, err);
}

static const char help[] =
	"Usage: ultari serve [OPTIONS]\n"
	"\n"
	"Speaks the permission side of Codex's app-server protocol, one JSON object to a line:\n"
	"a client runs commands and patches in the sandbox, and is sent the questions.\n"
	"The options are the defaults for its threads and commands.\n";

const struct command serve_command = { "serve", FOR_SERVE, 0, help, start };

static int start_exec_server(const struct options *options, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct site site;
	struct options own = *options;
	int r = site_find("codex", own.config.environment, &arena, &site, err);
	if (r < 0)
		return r;
	site_add_protected(&site, own.config.directory, &own.config.protected_paths);
	return serve_protocol(&exec_protocol, &own, err);
}

static const char exec_server_help[] =
	"Usage: ultari exec-server [OPTIONS]\n"
	"\n"
	"Runs Codex's commands and file operations for it, under the stricter of its sandbox\n"
	"and ours. Codex starts it, after ultari install codex. A question waits only while\n"
	"ultari approvals is running, or for --wait-for-approval.\n";

const struct command exec_server_command = { "exec-server", FOR_EXEC_SERVER, 0, exec_server_help,
					     start_exec_server };
