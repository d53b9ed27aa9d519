#include <string.h>

#include "base/realpath.h"
#include "base/words.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "exec/consent.h"
#include "exec/gate.h"
#include "policy/hosts.h"
#include "rules/quote.h"

static struct resolved resolve_operand(const struct policy *policy, const char *path,
				       struct arena *arena)
{
	struct resolver resolver = { .arena = arena };
	return resolve(&resolver, policy->cwd, path);
}

static int connection_edge(const struct policy *policy, const char *target, struct arena *arena,
			   struct edge *ret, struct error *err)
{
	if (strstr(target, "://"))
		return error_fail(err, "connect takes HOST[:PORT], not a URL");
	*ret = (struct edge){ .kind = EDGE_SOCKET, .op = "connect", .target = target };
	if (target[0] == '@' || strchr(target, '/')) {
		if (target[0] != '@')
			ret->target = resolve_operand(policy, target, arena).path;
		ret->network = network_decide_socket(&policy->network, ret->target);
		return 0;
	}
	ret->kind = EDGE_HOST;
	int r = host_port_parse(arena, target, &ret->target, &ret->port, err);
	if (r == 0)
		ret->network = network_decide_host(&policy->network, ret->target, ret->port);
	return r;
}

static int edge_of_operands(const struct policy *policy, const struct options *options,
			    struct arena *arena, struct edge *ret, struct error *err)
{
	char *const *words = options->operands;
	const char *op = options->operand_count == 2 && words[1][0] ? words[0] : "";
	const char *path = *op ? words[1] : NULL;
	int r = text_is_among(op, "read|write") ? path_read_given(policy, arena, &path, err) : 0;
	if (r < 0)
		return r;
	if (strcmp(op, "read") == 0)
		*ret = edge_at_path(policy, PATH_READ, path, arena);
	else if (strcmp(op, "write") == 0)
		*ret = edge_at_path(policy, PATH_WRITE, path, arena);
	else if (strcmp(op, "connect") == 0)
		r = connection_edge(policy, words[1], arena, ret, err);
	else
		return error_fail(err,
				  "explain takes read PATH, write PATH, connect HOST[:PORT] or "
				  "run -- COMMAND");
	return r;
}

static const char *verdict_name(enum verdict verdict)
{
	static const char names[][6] = { "deny", "ask", "allow" };
	return names[verdict];
}

static json_t *answer_json(const char *decision, const struct ruling *ruling)
{
	json_t *answer = json_pack("{ss}", "decision", decision);
	json_object_update_new(answer, ruling_to_json(ruling));
	return with_origin_json(answer, ruling->origin);
}

static void print_ruling(const char *decision, const struct ruling *ruling)
{
	print_line("%s: %s %s", decision, ruling->op, ruling->target);
	print_line("  rule: %s", ruling->rule);
	if (ruling->grant) {
		AUTO_BUFFER struct buffer grant = { 0 };
		quote_word(ruling->grant, &grant);
		print_line("  to allow it: --grant %s", buffer_text(&grant));
	} else if (ruling->verdict == VERDICT_DENY) {
		print_line("  no grant allows it");
	}
}

static json_t *commands_json(const struct shell_split *split)
{
	json_t *commands = json_array();
	FOR_EACH(command, &split->commands) {
		json_t *words = json_array();
		for (char *const *word = command->argv; *word; word++)
			json_array_append_new(words, json_from_text(*word));
		json_array_append_new(commands, words);
	}
	return commands;
}

static void explain_run(struct job *job, const struct options *options, struct arena *arena)
{
	struct gate gate =
		gate_examine(job, options->operands + 1, options->escalation != NULL, arena);
	const char *decision = verdict_name(gate.ruling.verdict);
	if (options->json) {
		json_t *answer = answer_json(decision, &gate.ruling);
		json_object_set_new(answer, "remedy", json_from_text(gate.remedy));
		json_object_set_new(answer, "commands", commands_json(&gate.split));
		json_object_set_new(answer, "unknown", json_from_text(gate.split.doubt));
		print_json(answer);
		return;
	}
	print_ruling(decision, &gate.ruling);
	if (gate.remedy)
		print_line("  to let it run: %s", gate.remedy);
	for (size_t i = 1; i < gate.split.commands.count; i++) {
		AUTO_BUFFER struct buffer line = { 0 };
		quote_command(gate.split.commands.items[i].argv, &line);
		print_line("  starts: %s", buffer_text(&line));
	}
	if (gate.split.doubt)
		print_line("  not fully understood: it has %s", gate.split.doubt);
}

static int start(const struct options *options, struct error *err)
{
	AUTO_THREAD_JOB struct thread_job thread = { 0 };
	AUTO_ARENA struct arena arena = { 0 };
	int r = command_look_at_thread(options, &thread, err);
	if (r < 0)
		return r;
	if (options->operand_count >= 2 && strcmp(options->operands[0], "run") == 0) {
		explain_run(&thread.job, options, &arena);
		return 0;
	}
	struct edge edge = { 0 };
	r = edge_of_operands(&thread.job.policy, options, &arena, &edge, err);
	if (r < 0)
		return r;

	struct ruling ruling = ruling_on_edge(&thread.job.policy, &edge, &arena);
	job_confirm_grant(&thread.job, &ruling, &arena);
	bool unasked = ruling.verdict == VERDICT_ASK &&
		       !consent_covers(&thread.job.policy.approval, edge.kind);
	const char *decision = verdict_name(unasked ? VERDICT_DENY : ruling.verdict);
	if (options->json)
		print_json(answer_json(decision, &ruling));
	else
		print_ruling(decision, &ruling);
	return 0;
}

static const char help[] =
	"Usage: ultari explain [OPTIONS] read PATH\n"
	"       ultari explain [OPTIONS] write PATH\n"
	"       ultari explain [OPTIONS] connect HOST[:PORT] | /SOCKET\n"
	"       ultari explain [OPTIONS] run -- COMMAND [ARGUMENT...]\n"
	"\n"
	"Says what ultari run would decide, and by which rule, without doing it: allow;\n"
	"ask, where it takes a grant or an approval; or deny. The exit status is 0 for all.\n";

const struct command explain_command = { "explain", FOR_EXPLAIN, SIZE_MAX, help, start };
