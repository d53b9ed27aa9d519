#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/records.h"
#include "rules/quote.h"
#include "store/saved.h"

static const char *describe(const struct saved *saved, struct arena *arena)
{
	AUTO_BUFFER struct buffer text = { 0 };
	if (saved->name)
		buffer_printf(&text, saved->kind == SAVED_TOOL ? "call %s" : "%s", saved->name);
	else
		buffer_add(&text,
			   saved->kind == SAVED_COMMAND ? "run" : "run outside the sandbox:");
	FOR_EACH(word, &saved->prefix) {
		buffer_add(&text, " ");
		quote_word(*word, &text);
	}
	if (saved->prefix.count && !saved->exact)
		buffer_add(&text, " ...");
	if (saved->script)
		buffer_printf(&text, " (only for %s)", saved->script);
	if (saved->owner.read_only)
		buffer_add(&text, " (also under :read-only)");
	if (saved->lifetime != LIFETIME_PROJECT && saved->owner.session)
		buffer_printf(&text, " (session %s)", saved->owner.session);
	return arena_strdup(arena, text.data);
}

static void show(struct records *records, const saved_list *all, bool json)
{
	if (json) {
		json_t *array = json_array();
		FOR_EACH(saved, all)
			json_array_append_new(array, saved_to_json(saved));
		print_json(array);
		return;
	}
	FOR_EACH(saved, all)
		print_line("%s %4s  %-7s  %s%s%s", saved->id,
			   age_text(saved->given_ms, &records->arena),
			   lifetime_name(saved->lifetime), describe(saved, &records->arena),
			   records->project ? "" : " in ",
			   records->project ? "" : saved->owner.project);
	if (all->count == 0)
		print_line("Nothing is saved for %s.",
			   records->project ? records->project : "any project");
}

static saved_list of_session(const saved_list *all, const char *session, struct arena *arena)
{
	saved_list chosen = { 0 };
	FOR_EACH(saved, all)
		if (saved->lifetime != LIFETIME_PROJECT &&
		    texts_are_equal(saved->owner.session, session))
			LIST_PUSH(arena, &chosen, *saved);
	return chosen;
}

/* An id that is mistyped does not keep the others in force. */
static int choose_by_id(saved_list *all, char *const *ids, struct arena *arena, struct error *err)
{
	saved_list chosen = { 0 };
	int r = 0;
	for (; *ids; ids++) {
		size_t before = chosen.count;
		FOR_EACH(saved, all)
			if (strcmp(saved->id, *ids) == 0)
				LIST_PUSH(arena, &chosen, *saved);
		if (chosen.count == before)
			r = error_fail(err,
				       "nothing is saved as \"%s\"; ultari grants --all lists ids",
				       *ids);
	}
	*all = chosen;
	return r;
}

static int revoke_all(struct records *records, const saved_list *chosen, struct error *err)
{
	int r = saved_revoke_all(&records->store, chosen, err);
	if (r < 0)
		return r;
	FOR_EACH(saved, chosen)
		print_line("Revoked %s: %s", saved->id, describe(saved, &records->arena));
	return 0;
}

static int start(const struct options *options, struct error *err)
{
	const char *action = options->operands[0];
	bool revokes = texts_are_equal(action, "revoke"), clears = texts_are_equal(action, "clear");
	if (revokes ? options->operand_count < 2 : options->operand_count != clears)
		return error_fail(err, "write ultari grants [revoke ID... | clear]");
	if (action && options->json)
		return error_fail(err, "grants %s prints no JSON; leave out --json", action);

	AUTO_RECORDS struct records records = { 0 };
	saved_list all;
	int r = records_open(options, !options->all && !revokes, &records, err);
	if (r < 0 ||
	    (r = saved_load_all(&records.store, records.project, &records.arena, &all, err)) < 0)
		return r;
	if (options->session)
		all = of_session(&all, options->session, &records.arena);
	if (!action || (clears && all.count == 0)) {
		show(&records, &all, options->json);
		return 0;
	}
	int unknown = revokes ? choose_by_id(&all, options->operands + 1, &records.arena, err) : 0;
	r = revoke_all(&records, &all, err);
	return r < 0 ? r : unknown;
}

static const char help[] =
	"Usage: ultari grants [OPTIONS]\n"
	"       ultari grants revoke ID...\n"
	"       ultari grants clear [OPTIONS]\n"
	"\n"
	"Lists the approvals that are saved for this project and its sessions, or with --session,\n"
	"for that session alone. clear revokes all that would be listed.\n"
	"A command that is already running keeps what it has.\n";

const struct command grants_command = { "grants", FOR_GRANTS, SIZE_MAX, help, start };
