/* Judges one call of a tool, and words the answer. */
#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "agents/hook.h"
#include "agents/instructions.h"
#include "agents/notes.h"
#include "agents/rewrite.h"
#include "agents/route.h"
#include "agents/search.h"
#include "agents/skills.h"
#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/native_path.h"
#include "base/words.h"
#include "exec/access.h"
#include "exec/audit.h"
#include "exec/consent.h"
#include "exec/gate.h"
#include "rules/quote.h"

struct hearing {
	const struct site *site;
	struct tool_use *call;
	struct job *job;
	struct claim claim;
	enum verdict verdict; /* ASK is for the agent's own prompt */
	struct buffer lines;  /* escaped */
};

/* The first refusal ends the hearing. */
static void weigh(struct hearing *hearing, const struct ruling *ruling)
{
	if (ruling->verdict == VERDICT_ALLOW)
		return;
	bool asks = ruling->verdict == VERDICT_ASK && hearing->claim.unasked;
	struct buffer *out = &hearing->lines;
	hearing->verdict = asks ? VERDICT_ASK : VERDICT_DENY;
	if (!asks)
		buffer_free(out);
	buffer_printf(out, "ultari: %s %s ", asks ? "a yes is needed to" : "blocked", ruling->op);
	buffer_add_escaped(out, ruling->target);
	buffer_add(out, ": ");
	buffer_add_escaped(out, ruling->rule);
	buffer_add(out, "\n");
	consent_describe(hearing->job, out);
	/* With no one at its prompt, Claude Code takes a question for a no, and tells the model. */
	const char *attended =
		environment_get(hearing->site->environment, "CLAUDE_CODE_SESSION_ATTENDED");
	if (asks && attended && strcmp(attended, "0") != 0)
		return;
	if (asks)
		audit_denial(hearing->job, ruling, false);
	hook_advise(hearing->site, hearing->job, ruling, out);
}

static void refuse(struct hearing *hearing, const char *op, const char *target, const char *why)
{
	struct ruling ruling = { VERDICT_DENY, op, target, .rule = why };
	audit_denial(hearing->job, &ruling, false);
	weigh(hearing, &ruling);
}

static void check_search(struct hearing *hearing, const char *folder)
{
	struct arena *arena = hearing->site->arena;
	struct error err;
	const char *hidden;
	int r = search_find_hidden(&hearing->job->policy, folder, arena, &hidden, &err);
	if (r != 0)
		refuse(hearing, "search", folder,
		       arena_printf(arena,
				    "%s; search a smaller folder, or use grep or find in the "
				    "shell, which see only what they may",
				    r < 0 ? err.message : "it leads to files that are hidden"));
}

static void check_skills(struct hearing *hearing, const struct want *want,
			 const struct ruling *ruling)
{
	struct arena *arena = hearing->site->arena;
	const struct policy *policy = &hearing->job->policy;
	const char *written = want->kind == WANT_READ ? NULL : ruling->target;
	const char *folder =
		skills_find_unsafe(policy, path_fold(arena, "/", want->target), written, arena);
	if (!folder && strcmp(want->target, ruling->target) != 0)
		folder = skills_find_unsafe(policy, ruling->target, written, arena);
	if (folder)
		refuse(hearing, ruling->op, ruling->target,
		       arena_printf(arena,
				    "Claude Code would load skills from %s, which commands can "
				    "write, and act on their hooks, @ mentions or inline commands "
				    "unjudged; use the shell, or have the user set that folder to "
				    "\"read\" in the profile",
				    folder));
}

static void check_instructions(struct hearing *hearing, const struct want *want,
			       const struct ruling *ruling)
{
	struct arena *arena = hearing->site->arena;
	const struct policy *policy = &hearing->job->policy;
	/* Gemini CLI reads them right after a write, but imports only from the project. */
	bool early = hearing->site->agent->id == AGENT_GEMINI && want->kind == WANT_WRITE &&
		     paths_hole_below(&policy->paths, policy->project_root, ACCESS_READ);
	const char *written = early ? ruling->target : NULL;
	struct error err;
	int r = instructions_check(policy, path_fold(arena, "/", want->target), written, &err);
	if (r == 0 && strcmp(want->target, ruling->target) != 0)
		r = instructions_check(policy, ruling->target, written, &err);
	if (r < 0)
		refuse(hearing, ruling->op, ruling->target,
		       arena_printf(arena, "%s; use the shell", err.message));
}

static bool has_escape(const char *path)
{
	for (; (path = strchr(path, '%')); path++)
		if (isxdigit((unsigned char)path[1]) && isxdigit((unsigned char)path[2]))
			return true;
	return false;
}

/* False if the agent will find no such file, or after refusing a path whose file we cannot tell. */
static bool needs_judging(struct hearing *hearing, const struct want *want)
{
	struct resolver resolver = { .arena = hearing->site->arena };
	struct resolved file = resolve_for_agent(&resolver, "/", want->target);
	if (!hearing->job->policy.sandboxed || strcmp(file.path, AGENTS_OWN_PROC) != 0)
		return want->kind != WANT_ATTACH || file.presence == PRESENT;
	refuse(hearing, want->kind == WANT_WRITE || want->kind == WANT_REPLACE ? "write" : "read",
	       want->target,
	       "it leads through a link in /proc, which differs for each process; use the shell");
	return false;
}

static void hear_want(struct hearing *hearing, const struct want *want)
{
	static const enum path_op ops[] = { PATH_READ, PATH_WRITE, PATH_REPLACE, PATH_READ,
					    PATH_READ };
	struct job *job = hearing->job;
	bool is_host = want->kind == WANT_HOST;
	if (!is_host && !needs_judging(hearing, want))
		return;
	struct ruling ruling =
		is_host ? access_host(job, &hearing->claim, want->target, want->protocol)
			: access_path(job, &hearing->claim, ops[want->kind], want->target);
	weigh(hearing, &ruling);
	if (is_host || hearing->verdict == VERDICT_DENY)
		return;
	if (hearing->site->agent->id == AGENT_GEMINI &&
	    (has_escape(want->target) || has_escape(ruling.target)))
		refuse(hearing, ruling.op, ruling.target,
		       "Gemini CLI would decode the % in it, and reach another file; use the "
		       "shell");
	else if (want->kind == WANT_SEARCH)
		check_search(hearing, ruling.target);
	else if (hearing->site->agent->id == AGENT_CLAUDE)
		check_skills(hearing, want, &ruling);
	if (hearing->verdict != VERDICT_DENY)
		check_instructions(hearing, want, &ruling);
}

static void hear_server_tool(struct hearing *hearing)
{
	struct arena *arena = hearing->site->arena;
	const struct tool_use *call = hearing->call;
	struct tool_call tool = { .server = call->server, .tool = call->server_tool };
	struct tool_decision decision = tools_decide(&hearing->job->policy, &tool, arena);
	const char *name = arena_printf(arena, "%s/%s", tool.server, tool.tool);
	if (decision.verdict == VERDICT_ALLOW)
		return;
	AUTO_FREE char *arguments = json_dumps(call->input, JSON_INDENT(2));
	struct claim claim = hearing->claim;
	claim.detail = arguments;
	struct ruling ruling = access_tool(hearing->job, &claim, name, decision);
	weigh(hearing, &ruling);
}

/* The shell judges the start again, and puts the questions that the agent's prompt does not. */
static int offer_start(struct hearing *hearing, struct error *err)
{
	struct job *job = hearing->job;
	struct arena *arena = hearing->site->arena;
	const char *command = hearing->call->command;
	char *argv[] = { (char *)hook_shell_name(hearing->site), "-c", (char *)command, NULL };
	struct ruling ruling = { .verdict = VERDICT_ALLOW };
	if (!gate_allows(job, argv))
		ruling = gate_examine(job, argv, false, arena).ruling;

	string_list grants = { 0 };
	const char *reason;
	if (ruling.verdict != VERDICT_DENY && !job->is_nested &&
	    job->policy.approval.asks & ASK_REQUEST_PERMISSIONS &&
	    hook_read_request(hearing->site, command, &grants, &reason))
		ruling = (struct ruling){ VERDICT_ASK, "run", command,
					  .rule = "it gives those grants for this session" };
	if (ruling.verdict != VERDICT_ASK)
		return 0;
	weigh(hearing, &ruling);
	return notes_keep_asked(hearing->site, job, command, err);
}

/* Without the prefix, our yes would start the command with no sandbox. */
static int check_prefix(const struct site *site, struct error *err)
{
	const char *prefix = environment_get(site->environment, CLAUDE_PREFIX_VARIABLE);
	AUTO_BUFFER struct buffer text = { 0 };
	if (prefix && file_read(AT_FDCWD, prefix, NOTE_MAX_BYTES, &text) == 0 &&
	    strcmp(buffer_text(&text), route_shell_text(site)) == 0)
		return 0;
	return error_fail(err, "blocked the command: " CLAUDE_PREFIX_VARIABLE " does not lead to "
			       "ultari; the user can find out why with `ultari doctor`");
}

static int hear_command(struct hearing *hearing, struct error *err)
{
	const struct site *site = hearing->site;
	struct tool_use *call = hearing->call;
	if (site->agent->id == AGENT_CLAUDE) {
		int r = check_prefix(site, err);
		/* A note that is still there is of a question to which the answer was no. */
		(void)notes_take_asked(site, hearing->job, call->command);
		return r == 0 && hearing->claim.unasked ? offer_start(hearing, err) : r;
	}
	if (site->agent->id == AGENT_OPENCODE)
		return 0;
	AUTO_BUFFER struct buffer line = { 0 };
	rewrite_command(site, call->session, call->command, &line);
	call->input_changed = true;
	json_object_set_new(call->input, call->tool->argument, json_from_text(buffer_text(&line)));
	return 0;
}

static bool in_mode(const struct tool_use *call, const char *modes)
{
	const char *mode = text_member(call->message, "permission_mode");
	return mode && text_is_among(mode, modes);
}

/*
 * Only Claude Code has a prompt that a hook can use: Codex ignores "ask", and Gemini CLI hangs on
 * it when no one is there. In its other modes a model may answer. An approver comes first.
 */
static bool uses_own_prompt(const struct hearing *hearing)
{
	return hearing->site->agent->id == AGENT_CLAUDE &&
	       in_mode(hearing->call, "default|acceptEdits|plan") &&
	       !consent_is_possible(hearing->job);
}

static json_t *format_answer(const struct hearing *hearing)
{
	static const char *const decisions[] = { "deny", "ask", "allow" };
	const struct tool_use *call = hearing->call;
	const char *decision = decisions[hearing->verdict];
	const char *reason = hearing->lines.length ? buffer_text(&hearing->lines) : NULL;
	json_t *input =
		call->input_changed && hearing->verdict != VERDICT_DENY ? call->input : NULL;
	if (hearing->site->agent->id == AGENT_GEMINI)
		return json_pack("{ss ss* s{sO*}}", "decision", decision, "reason", reason,
				 "hookSpecificOutput", "tool_input", input);
	/* A yes spares the agent's own question, so we give it only for what we have judged whole.
	 */
	bool judged = call->tool && call->tool->kind != TOOL_INERT;
	/* Codex takes a yes only with new input. */
	bool wanted =
		hearing->site->agent->id == AGENT_CODEX ? input != NULL : !in_mode(call, "plan");
	if (hearing->verdict == VERDICT_ALLOW && !(judged && wanted))
		decision = NULL;
	return json_pack("{s{ss ss* ss* sO*}}", "hookSpecificOutput", "hookEventName", "PreToolUse",
			 "permissionDecision", decision, "permissionDecisionReason", reason,
			 "updatedInput", input);
}

int hook_hear(const struct site *site, struct tool_use *call, struct job *job, json_t **ret,
	      struct error *err)
{
	struct hearing hearing = { site, call, job, .verdict = VERDICT_ALLOW };
	hearing.claim =
		(struct claim){ .command = call->name, .unasked = uses_own_prompt(&hearing) };
	FOR_EACH(want, &call->wants)
		if (hearing.verdict != VERDICT_DENY)
			hear_want(&hearing, want);
	if (call->server && hearing.verdict != VERDICT_DENY)
		hear_server_tool(&hearing);
	int r = call->command ? hear_command(&hearing, err) : 0;
	if (r == 0)
		*ret = format_answer(&hearing);
	buffer_free(&hearing.lines);
	return r;
}
