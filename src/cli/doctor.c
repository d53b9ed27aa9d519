#include <stdio.h>

#include "agents/install.h"
#include "cli/commands.h"
#include "cli/output.h"

struct diagnosis {
	const struct policy *policy;
	const char *config_error; /* or NULL */
	struct sandbox_survey survey;
	sandbox_check_list routes; /* of the agents for which one was installed */
	bool ok;
};

static json_t *checks_json(const sandbox_check_list *list)
{
	json_t *checks = json_array();
	FOR_EACH(check, list)
		json_array_append_new(checks,
				      json_pack("{ss sb so so}", "name", check->name, "ok",
						check->ok, "detail", json_from_text(check->detail),
						"remedy", json_from_text(check->remedy)));
	return checks;
}

static void print_as_json(const struct diagnosis *diagnosis)
{
	const struct sandbox_survey *survey = &diagnosis->survey;
	json_t *root = json_pack("{sb}", "ok", diagnosis->ok);
	json_object_set_new(root, "checks", checks_json(&survey->checks));
	json_object_set_new(root, "surroundings", checks_json(&survey->notes));
	json_object_set_new(root, "routes", checks_json(&diagnosis->routes));
	json_object_set_new(root, "backend", json_from_text(survey->backend));
	json_object_set_new(root, "watched", json_string(watch_name(survey->seen)));
	json_object_set_new(root, "shortfalls", json_from_texts(survey->shortfalls));
	json_object_set_new(root, "problem", json_from_text(survey->problem));
	json_object_set_new(root, "config_error", json_from_text(diagnosis->config_error));
	json_object_set_new(root, "files", paths_json(&diagnosis->policy->files));
	json_object_set_new(root, "notices", notices_json(diagnosis->policy));
	print_json(root);
}

static void print_checks(const sandbox_check_list *list, const char *not_ok)
{
	FOR_EACH(check, list) {
		print_line("  %-8s %s%s%s", check->ok ? "ok" : not_ok, check->name,
			   check->detail ? ": " : "", check->detail ? check->detail : "");
		if (check->remedy)
			print_line("  %-8s %s", "", check->remedy);
	}
}

static void print_as_text(const struct diagnosis *diagnosis, struct arena *arena)
{
	const struct sandbox_survey *survey = &diagnosis->survey;
	puts("This machine");
	print_checks(&survey->checks, "missing");
	print_checks(&survey->notes, "warning");

	if (survey->shortfalls.count)
		puts("\nWith this backend");
	FOR_EACH(shortfall, &survey->shortfalls)
		print_line("  %-8s %s", "note", *shortfall);

	puts("\nConfiguration");
	if (diagnosis->config_error)
		print_line("  %-8s %s", "error", diagnosis->config_error);
	else if (diagnosis->policy->files.count == 0)
		print_line("  %-8s no files; the defaults apply", "ok");
	FOR_EACH(file, &diagnosis->policy->files)
		print_line("  %-8s %s", "ok", path_shown(arena, *file));
	FOR_EACH(notice, &diagnosis->policy->notices)
		print_line("  %-8s %s", "warning", notice_text(notice, arena));

	if (diagnosis->routes.count)
		puts("\nAgents");
	print_checks(&diagnosis->routes, "broken");

	puts("");
	if (!survey->backend)
		print_line("No command can run: %s", survey->problem);
	else if (diagnosis->config_error)
		puts("No command can run until the configuration is mended.");
	else
		print_line("Commands can run. Backend: %s", survey->backend);
}

static int start(const struct options *options, struct error *err)
{
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_ARENA struct arena arena = { 0 };
	const struct policy empty = { 0 };
	bool loaded = config_load(&options->config, &policy, err) == 0;
	struct diagnosis diagnosis = { .policy = loaded ? &policy : &empty,
				       .config_error = loaded ? NULL : err->message };
	/* With a broken configuration the machine is still worth a look. */
	sandbox_examine(loaded ? &policy : NULL, &arena, &diagnosis.survey);
	diagnosis.ok = loaded && diagnosis.survey.backend;
	if (!ON_WINDOWS)
		diagnosis.routes = installations_check(options->config.environment,
						       diagnosis.policy->cwd, &arena);
	FOR_EACH(route, &diagnosis.routes)
		diagnosis.ok &= route->ok;

	if (options->json)
		print_as_json(&diagnosis);
	else
		print_as_text(&diagnosis, &arena);
	return diagnosis.ok ? 0 : 1;
}

static const char help[] =
	"Usage: ultari doctor [OPTIONS]\n"
	"\n"
	"Tries each kernel feature that the sandbox uses, checks the configuration and\n"
	"each agent's route, and gives a remedy for what is missing. The exit status is 1\n"
	"if no command could run, or a route is broken.\n";

const struct command doctor_command = { "doctor", FOR_DOCTOR, 0, help, start };
