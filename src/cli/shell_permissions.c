/* /permissions and /read. */
#include "cli/shell.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "cli/output.h"

static const struct preset {
	const char *word, *title, *profile, *meaning;
} presets[] = {
	{ "read-only", "Read Only", ":read-only", "reads; asks before any write or connection" },
	{ "auto", "Auto", ":workspace", "also writes in the workspace" },
	{ "full-access", "Full Access", ":danger-full-access", "no sandbox and no questions" },
};

/* The top of the workspace is there even if the present folder is gone. */
static int open_job(const struct options *options, struct job *job, struct error *err)
{
	struct job_request request = command_job_request(options);
	request.workdir = NULL;
	return job_open(&request, job, err);
}

static void show_menu(const struct policy *policy)
{
	shell_print_mode(policy);
	for (size_t i = 0; i < COUNT_OF(presets); i++)
		print_line("%c %-14s%s: %s",
			   strcmp(policy->profile, presets[i].profile) ? ' ' : '*', presets[i].word,
			   presets[i].title, presets[i].meaning);
	FOR_EACH(name, &policy->profile_names)
		print_line("%c profile %s", strcmp(policy->profile, *name) ? ' ' : '*', *name);
	print_line("  grants        what you have allowed");
	print_line("  revoke ID     take one of those back");
	print_line("  history       this session's requests and answers");
}

static int confirm_full_access(struct shell *shell, struct error *err)
{
	print_line("Commands will run with no sandbox: they can read, change and send all that you "
		   "can.");
	AUTO_BUFFER struct buffer reply = { 0 };
	int r = shell_input_read(&shell->input, "Type yes to go on: ", &reply, err);
	if (r < 0)
		return r;
	return strcmp(buffer_text(&reply), "yes") == 0
		       ? 0
		       : error_fail(err, "not confirmed with yes, so nothing has changed");
}

/* The configuration falls back to what the administrator allows. Here that is no answer. */
static int check_allowed(const struct policy *policy, const char *wanted, struct error *err)
{
	if (strcmp(policy->profile, wanted) == 0)
		return 0;
	AUTO_ARENA struct arena arena = { 0 };
	return error_fail(err, "%s: the administrator does not allow %s, so nothing has changed",
			  origin_name(&arena, policy->profile_origin), wanted);
}

/* Named profiles have no order, so any move to or from one counts. */
static bool may_lower(const struct policy *from, const char *to)
{
	bool from_bottom = strcmp(from->profile, presets[0].profile) == 0;
	return strcmp(to, presets[2].profile) != 0 &&
	       !(from_bottom && strcmp(to, presets[1].profile) == 0);
}

static int revoke_session(struct job *job, struct error *err)
{
	saved_list all = { 0 };
	int r = saved_load(&job->store, &job->owner, &job->arena, &all, err);
	saved_list own = { 0 };
	FOR_EACH(saved, &all)
		if (saved->lifetime != LIFETIME_PROJECT)
			LIST_PUSH(&job->arena, &own, *saved);
	if (r == 0 && own.count && (r = saved_revoke_all(&job->store, &own, err)) == 0)
		print_line("Revoked what was allowed for this session (%zu).", own.count);
	return r;
}

static struct options with_profile(const struct shell *shell, const char *profile, bool lowers)
{
	struct options options = shell->options;
	struct config_options *config = &options.config;
	config->yolo = strcmp(profile, presets[2].profile) == 0;
	config->permission_profile = config->yolo ? NULL : profile;
	config->sandbox = NULL;
	config->approval = config->yolo ? NULL : shell->given->config.approval;
	config->approve_for_me = !config->yolo && shell->given->config.approve_for_me;
	if (lowers)
		config->grants = config->add_dirs = (string_list){ 0 };
	return options;
}

static int choose_profile(struct shell *shell, const struct policy *present, const char *profile,
			  struct error *err)
{
	bool lowers = may_lower(present, profile);
	struct options options = with_profile(shell, arena_strdup(&shell->arena, profile), lowers);
	AUTO_JOB struct job job = { 0 };
	int r = open_job(&options, &job, err);
	if (r == 0)
		r = check_allowed(&job.policy, profile, err);
	if (r == 0 && !job.policy.sandboxed)
		r = confirm_full_access(shell, err);
	/* A log that cannot be written keeps no one from going down. */
	if (r == 0 && lowers && job.policy.sandboxed)
		shell->options = options;
	if (r == 0 && lowers)
		r = revoke_session(&job, err);
	if (r == 0)
		r = job_log_mode(&job, err);
	if (r < 0)
		return r;
	shell->options = options;
	shell_print_mode(&job.policy);
	return 0;
}

/* `ultari grants [revoke ID]`, in our session. */
static int start_grants(struct shell *shell, char *revoked, struct error *err)
{
	struct options options = shell->options;
	options.operands = revoked ? (char *[]){ "revoke", revoked, NULL } : (char *[]){ NULL };
	options.operand_count = revoked ? 2 : 0;
	return grants_command.start(&options, err);
}

static const char *after_word(const char *text, const char *word)
{
	size_t length = strlen(word);
	if (strncmp(text, word, length) != 0 || text[length] != ' ')
		return NULL;
	return text + length + strspn(text + length, " ");
}

int shell_permissions(struct shell *shell, const char *argument, struct error *err)
{
	AUTO_JOB struct job job = { 0 };
	AUTO_BUFFER struct buffer reply = { 0 };
	int r = open_job(&shell->options, &job, err);
	if (r == 0 && !argument[0]) {
		show_menu(&job.policy);
		if (shell->input.interactive)
			r = shell_input_read(&shell->input, "Choose, or press Enter: ", &reply,
					     err);
		argument = buffer_text(&reply);
	}
	if (r < 0 || !argument[0])
		return r < 0 ? r : 0;

	for (size_t i = 0; i < COUNT_OF(presets); i++)
		if (strcmp(argument, presets[i].word) == 0)
			return choose_profile(shell, &job.policy, presets[i].profile, err);
	const char *name = after_word(argument, "profile");
	char *id = (char *)after_word(argument, "revoke");
	if (name)
		return choose_profile(shell, &job.policy, name, err);
	if (id)
		return start_grants(shell, id, err);
	if (strcmp(argument, "grants") == 0)
		return start_grants(shell, NULL, err);
	if (strcmp(argument, "history") == 0)
		return shell_show_requests(&job, err);
	return error_fail(err, "/permissions takes read-only, auto, full-access, profile NAME, "
			       "grants, revoke ID or history");
}

int shell_read(struct shell *shell, const char *argument, struct error *err)
{
	AUTO_JOB struct job job = { 0 };
	const char *folder;
	int r = open_job(&shell->options, &job, err);
	if (r == 0)
		r = shell_find_folder(shell, &job.policy, argument, &folder, err);
	if (r != 0)
		return error_prefix(err, r, "/read");
	struct saved saved = { .by = "terminal",
			       .lifetime = LIFETIME_SESSION,
			       .owner = job.owner,
			       .kind = SAVED_GRANT,
			       .name = arena_printf(&job.arena, "read:%s",
						    path_shown(&job.arena, folder)) };
	if (!job_admits(&job, saved.name, err))
		return -EPERM;
	r = saved_add(&job.store, &saved, &job.arena, err);
	if (r < 0)
		return r;
	print_line("Allowed %s for this session.", saved.name);
	return 0;
}
