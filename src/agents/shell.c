/* What an agent starts in place of its shell. */
#include <stdio.h>
#include <string.h>

#include "agents/envelope.h"
#include "agents/hook.h"
#include "agents/notes.h"
#include "agents/system.h"
#include "base/environment.h"
#include "base/host.h"
#include "base/path.h"
#include "base/realpath.h"
#include "base/words.h"
#include "exec/exec.h"
#include "exec/plea.h"
#include "rules/shell.h"
#include "store/desk.h"

const char *hook_shell_name(const struct site *site)
{
	/* Claude Code's script is for the shell that it names here. */
	const char *shell = environment_get(site->environment, "SHELL");
	bool follows = site->agent->id == AGENT_CLAUDE && shell && shell[0] == '/';
	return follows && text_is_among(path_last_name(shell), "bash|zsh") ? shell : "bash";
}

/*
 * The agent's prompt shows a grant as it was typed, so that must be the file which it opens.
 * Returns it as a question spells it, or NULL.
 */
static const char *plain_grant(const struct site *site, const char *text)
{
	struct grant grant;
	struct error err;
	if (grant_parse(site->arena, text, &grant, &err) < 0)
		return NULL;
	if (grant_has_path(&grant)) {
		struct resolver resolver = { .arena = site->arena };
		const char *in_home = path_after(grant.target, "~");
		struct resolved file = resolve(&resolver, resolve(&resolver, "/", site->home).path,
					       in_home ? in_home : grant.target);
		if ((!in_home && grant.target[0] != '/') || strstr(grant.target, "..") ||
		    file.links.count)
			return NULL;
		grant.target = file.path;
	}
	return grant_spell(&grant, site->arena);
}

bool hook_read_request(const struct site *site, const char *command, string_list *ret_grants,
		       const char **ret_reason)
{
	if (!strstr(command, " request "))
		return false;
	struct shell_split split =
		shell_split((char *[]){ "sh", "-c", (char *)command, NULL }, site->arena);
	if (split.doubt || split.writes || split.commands.count != 2)
		return false;
	char *const *word = split.commands.items[1].argv;
	if ((strcmp(word[0], "ultari") != 0 && strcmp(word[0], site->program) != 0) || !word[1] ||
	    strcmp(word[1], "request") != 0)
		return false;
	*ret_reason = NULL;
	for (word += 2; *word; word++) {
		const char *grant = plain_grant(site, *word);
		if (strcmp(*word, "--reason") == 0 && word[1])
			*ret_reason = *++word;
		else if (!grant)
			return false;
		else
			LIST_PUSH(site->arena, ret_grants, grant);
	}
	return *ret_reason && ret_grants->count;
}

struct shown {
	struct job *job;
	string_list grants;
};

/* Only to what the prompt showed: a running command may have put a link in its place since. */
static void say_yes(void *context, const struct question *question)
{
	const struct shown *shown = context;
	struct job *job = shown->job;
	struct error err;
	struct answer answer = { true, LIFETIME_SESSION, shown->grants, .by = "client" };
	if (desk_answer(&job->store, question->id, &answer, &err) == 0)
		return;
	error_print(&err);
	(void)desk_answer(&job->store, question->id, &(struct answer){ .by = "client" }, &err);
}

/* The user has said yes at the agent's prompt. Nothing runs, so nothing else can ask in its name.
 */
static int grant_request(struct job *job, struct claim claim, string_list grants)
{
	struct shown shown = { job, grants };
	job->audience = (struct audience){ .on_posted = say_yes, .context = &shown };
	struct plea_outcome outcome = plea_put(job, &claim, grants, NULL);
	AUTO_BUFFER struct buffer lines = { 0 };
	plea_describe(job, &outcome, NULL, &lines);
	fputs(buffer_text(&lines), stdout);
	return !outcome.answer.allowed;
}

static int run(const struct site *site, const struct exec_request *request, struct error *err)
{
	AUTO_EXEC_RESULT struct exec_result result = { 0 };
	int r = exec_run(request, &result, err);
	if (r < 0)
		return r;
	AUTO_BUFFER struct buffer lines = { 0 };
	exec_describe(request, &result, &lines);
	const struct ruling *last = NULL;
	FOR_EACH(denial, &result.denials.list)
		if (!denial->quiet && denial->ruling.verdict == VERDICT_ASK)
			last = &denial->ruling;
	if (last && result.run.status != 0)
		hook_advise(site, request->job, last, &lines);
	fputs(buffer_text(&lines), stderr);
	return result.run.status;
}

static int run_for_claude(const struct site *site, struct job *job, const char *script,
			  struct error *err)
{
	char *shell = (char *)hook_shell_name(site);
	struct envelope envelope;
	bool opened = envelope_open(script, site->arena, &envelope);
	const char *command = opened ? envelope.command : script;
	bool approved = notes_take_asked(site, job, command);

	struct claim claim = { .command = command };
	string_list grants = { 0 };
	if (approved && !job->is_nested && hook_read_request(site, command, &grants, &claim.reason))
		return grant_request(job, claim, grants);
	if (opened && system_create_as_input(envelope.cwd_file) >= 0)
		script = envelope.script;
	struct exec_request request = {
		.job = job,
		.argv = (char *[]){ shell, "-c", (char *)command, NULL },
		.envelope = (char *[]){ shell, "-c", (char *)script, NULL },
		.start_approved = approved,
	};
	return run(site, &request, err);
}

int hook_run_shell(const struct site *site, struct job_request request, char *const *words,
		   struct error *err)
{
	request.workdir = host_current_folder(site->arena);
	if (!request.workdir)
		return error_fail(err, "cannot find the current folder");
	job_expect_run(request.options, request.session);
	AUTO_JOB struct job job = { 0 };
	int r = hook_open_job(site, request, &job, err);
	if (r < 0)
		return r;
	if (site->agent->id == AGENT_CLAUDE)
		return words[0] && !words[1] ? run_for_claude(site, &job, words[0], err)
					     : error_fail(err, "give one word: the script to run");

	LIST_OF(char *) argv = { 0 };
	LIST_PUSH(site->arena, &argv, (char *)hook_shell_name(site));
	do
		LIST_PUSH(site->arena, &argv, *words);
	while (*words++);
	return run(site, &(struct exec_request){ .job = &job, .argv = argv.items }, err);
}
