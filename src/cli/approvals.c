#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "approval/console.h"
#include "approval/prompt.h"
#include "base/text.h"
#include "base/words.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/records.h"
#include "rules/quote.h"
#include "store/desk.h"

static json_t *open_to_json(const struct open_question *open)
{
	json_t *object = question_to_json(&open->question);
	json_object_set_new(object, "waiting", json_boolean(open->waiting));
	return object;
}

static void add_part(struct buffer *line, const char *label, const char *text)
{
	if (text)
		buffer_printf(line, "; %s %s", label, text);
}

static void print_question(const struct open_question *open, struct arena *arena)
{
	const struct question *question = &open->question;
	AUTO_BUFFER struct buffer line = { 0 };
	buffer_printf(&line, "%s %4s  %s", question->id, age_text(question->asked_ms, arena),
		      question->op ? question->op : question_kind_name(question->kind));
	if (question->target)
		buffer_printf(&line, " %s", question->target);
	FOR_EACH(grant, &question->grants)
		buffer_printf(&line, grant == question->grants.items ? "; grant %s" : " %s",
			      *grant);
	FOR_EACH(word, &question->prefix) {
		if (word == question->prefix.items)
			buffer_printf(&line, "; if saved, covers %s",
				      question->exact ? "exactly" : "all that starts with");
		buffer_add(&line, " ");
		quote_word(*word, &line);
	}
	if (!texts_are_equal(question->command, question->target))
		add_part(&line, "command", question->command);
	add_part(&line, "in", question->cwd);
	add_part(&line, "session", question->owner.session);
	add_part(&line, "skill", question->skill);
	add_part(&line, "rule", question->rule);
	add_part(&line, "note", question->note);
	add_part(&line, "reviewer", question->advice);
	add_part(&line, "its reason", question->reason);
	print_line("%s%s", line.data, open->waiting ? "" : " (no longer waiting)");
}

static int list(struct records *records, bool json, struct error *err)
{
	open_question_list all;
	int r = desk_list(&records->store, &records->arena, &all, err);
	if (r < 0)
		return r;
	if (json) {
		json_t *array = json_array();
		FOR_EACH(open, &all)
			json_array_append_new(array, open_to_json(open));
		print_json(array);
		return 0;
	}
	FOR_EACH(open, &all)
		print_question(open, &records->arena);
	if (all.count == 0)
		puts("No question is open.");
	return 0;
}

static int give(struct store *store, const struct open_question *open, struct answer answer,
		struct error *err)
{
	const struct question *question = &open->question;
	answer.by = "approvals";
	int r = desk_answer(store, question->id, &answer, err);
	if (r < 0)
		return r;
	if (!answer.allowed)
		print_line("Denied %s.", question->id);
	else if (open->waiting || lifetime_is_saved(answer.lifetime, &question->owner))
		print_line("Allowed %s, with scope %s.", question->id,
			   lifetime_name(answer.lifetime));
	else
		print_line("Closed %s. Its command has ended, and scope %s saves nothing for the "
			   "next.",
			   question->id, lifetime_name(answer.lifetime));
	return 0;
}

static int answer_one(struct records *records, const struct options *options, struct error *err)
{
	struct answer answer = { .allowed = strcmp(options->operands[0], "allow") == 0 };
	int r = options->lifetime ? lifetime_parse(options->lifetime, &answer.lifetime, err) : 0;
	struct open_question open;
	if (r < 0 ||
	    (r = desk_find(&records->store, options->operands[1], &records->arena, &open, err)) < 0)
		return r;
	/* Where no protocol marks turns, a turn is a command. */
	bool means_command = !options->lifetime ||
			     (answer.lifetime == LIFETIME_TURN && !open.question.owner.turn);
	if (means_command)
		answer.lifetime = open.question.lifetimes & 1U << LIFETIME_COMMAND
					  ? LIFETIME_COMMAND
					  : LIFETIME_ONCE;
	return give(&records->store, &open, answer, err);
}

/* Returns 1 if there may be more to do before the bell rings. */
static int prompt_next(struct store *store, const open_question_list *all, waitable bell,
		       struct arena *arena, struct error *err)
{
	if (all->count == 0)
		return 0;
	/* The oldest of those that hold a command up. */
	struct open_question *next = all->items;
	FOR_EACH(open, all)
		if (open->waiting && !next->waiting)
			next = open;
	struct question shown = next->question;
	if (!next->waiting)
		shown.note =
			arena_printf(arena,
				     "Its command has ended: only an answer that is saved has an "
				     "effect. %s",
				     shown.note ? shown.note : "");
	struct answer answer;
	int r = prompt_ask(&shown, &bell, 1, &answer, err);
	if (r == 1 && (r = give(store, next, answer, err)) == -ENOENT) {
		print_line("%s was no longer open.", shown.id);
		r = 0;
	}
	return r < 0 ? r : 1;
}

/* `printed` becomes the set of the ids in `all`. */
static void print_new(const open_question_list *all, bool json, json_t **printed,
		      struct arena *arena)
{
	json_auto_t *before = *printed;
	*printed = json_object();
	FOR_EACH(open, all) {
		json_object_set_new(*printed, open->question.id, json_true());
		if (json_object_get(before, open->question.id))
			continue;
		json_auto_t *object = open_to_json(open);
		if (json)
			print_json_line(object);
		else
			print_question(open, arena);
	}
}

static int attend(struct records *records, bool json, struct error *err)
{
	AUTO_APPROVER struct approver *approver = NULL;
	int r = desk_attach(&records->store, &approver, err);
	if (r < 0)
		return r;
	bool prompts = !json && console_is_private();
	fputs("Waiting for questions; Ctrl-C ends this.\n", stderr);
	waitable bell = approver_bell(approver);
	for (json_auto_t *printed = NULL; r >= 0;) {
		AUTO_ARENA struct arena arena = { 0 };
		open_question_list all;
		approver_hush(approver);
		if ((r = desk_list(&records->store, &arena, &all, err)) < 0)
			break;
		records_report_damage(records);
		if (prompts)
			r = prompt_next(&records->store, &all, bell, &arena, err);
		else
			print_new(&all, json, &printed, &arena);
		/* Nobody who cannot see the questions may keep them waiting. */
		if (fflush(stdout) != 0)
			return error_set(err, errno, "cannot write the output");
		if (r == 0 && (r = wait_for_any(&bell, 1, WAIT_FOREVER)) < 0)
			error_set(err, r, "cannot wait for questions");
	}
	return r;
}

static int check_usage(const struct options *options, struct error *err)
{
	const char *action = options->operands[0] ? options->operands[0] : "";
	bool answers = text_is_among(action, "allow|deny");
	if (answers ? options->operand_count != 2
		    : options->operand_count != (strcmp(action, "list") == 0))
		return error_fail(err, "write ultari approvals [list | allow ID | deny ID]");
	if (options->lifetime && !answers)
		return error_fail(err, "--scope goes with ultari approvals allow ID");
	if (options->json && answers)
		return error_fail(err, "approvals %s prints no JSON; leave out --json", action);
	return 0;
}

static int start(const struct options *options, struct error *err)
{
	AUTO_RECORDS struct records records = { 0 };
	int r = check_usage(options, err);
	if (r < 0 || (r = records_open(options, false, &records, err)) < 0)
		return r;
	if (options->operand_count == 0)
		return attend(&records, options->json, err);
	if (options->operand_count == 1)
		return list(&records, options->json, err);
	return answer_one(&records, options, err);
}

static const char help[] =
	"Usage: ultari approvals [--json]\n"
	"       ultari approvals list [--json]\n"
	"       ultari approvals allow|deny ID [--scope SCOPE]\n"
	"\n"
	"Answers the questions of commands in any project, from another terminal or a script.\n"
	"Alone, it stays attached and shows each question as it comes, and questions wait for it.\n"
	"Without a terminal, or with --json, it prints a line for each instead of asking.\n"
	"A yes holds until the command ends, unless --scope says otherwise. A no is never saved.\n";

const struct command approvals_command = { "approvals", FOR_APPROVALS, 2, help, start };
