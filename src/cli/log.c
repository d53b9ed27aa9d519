#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/words.h"
#include "cli/commands.h"
#include "cli/records.h"
#include "cli/suggest.h"

#define EVENTS "run|exit|denial|question|answer|review|grant|revoke|mode"
#define DIGITS "0123456789"

enum { NUMBER_MAX_DIGITS = 9 };

/* The start of a time as the log writes it, from the whole date on. */
static bool is_date(const char *text)
{
	static const char lowest[] = "0000-00-00T00:00:00.000Z",
			  highest[] = "9999-19-39T29:59:59.999Z";
	size_t length = strlen(text);
	if (length < strlen("0000-00-00") || length > strlen(lowest))
		return false;
	for (size_t i = 0; i < length; i++)
		if (text[i] < lowest[i] || text[i] > highest[i])
			return false;
	return strncmp(text + 5, "12", 2) <= 0 && strncmp(text + 8, "31", 2) <= 0;
}

static int parse_since(const char *text, struct arena *arena, const char **ret, struct error *err)
{
	static const char units[] = "smhdw";
	static const int64_t seconds[] = { 1, 60, 3600, 86400, 604800 };
	size_t digits = strspn(text, DIGITS);
	const char *unit = strlen(text) == digits + 1 ? strchr(units, text[digits]) : NULL;
	if (unit && digits > 0 && digits <= NUMBER_MAX_DIGITS) {
		char *time = arena_alloc(arena, LOG_TIME_SIZE);
		log_format_time(time_now_ms() -
					strtol(text, NULL, 10) * seconds[unit - units] * 1000,
				time);
		*ret = time;
		return 0;
	}
	size_t length = strlen(text);
	char *date = arena_strndup(arena, text, length - (length > 0 && text[length - 1] == 'Z'));
	char *space = strchr(date, ' ');
	if (space)
		*space = 'T';
	if (!is_date(date))
		return error_fail(
			err,
			"--since: \"%s\" is not an age, such as 30m, 2h or 7d, or a time in UTC, "
			"such as 2030-01-31 or 2030-01-31T09:00",
			text);
	*ret = date;
	return 0;
}

static int make_filter(const struct options *options, struct arena *arena,
		       struct log_filter *filter, struct error *err)
{
	FOR_EACH(event, &options->events)
		if (!text_is_among(*event, EVENTS))
			return error_fail(err, "--event: \"%s\" is not one of " EVENTS, *event);
	filter->events = options->events;
	filter->session = options->session;
	const char *last = options->last;
	if (last && !last[strspn(last, DIGITS)] && strlen(last) <= NUMBER_MAX_DIGITS)
		filter->last = strtoul(last, NULL, 10);
	if (last && filter->last == 0)
		return error_fail(err, "-n: \"%s\" is not a count from 1 to 999999999", last);
	return options->since ? parse_since(options->since, arena, &filter->since, err) : 0;
}

/* Text with a space is quoted, so that no part of it can pass for another field. */
static void add_value(struct buffer *line, const json_t *value)
{
	const char *text = json_string_value(value);
	if (text && *text && !strpbrk(text, " \"")) {
		buffer_add_escaped(line, text);
		return;
	}
	char *json = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
	buffer_add_escaped(line, json ? json : "");
	free(json);
}

static bool says_nothing(const char *key, const json_t *value)
{
	return json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0) ||
	       (json_is_false(value) && strcmp(key, "allowed") != 0) ||
	       text_is_among(key, "v|time|event|project|run|scopes") || strstr(key, "_hex");
}

static void add_field(struct buffer *line, const char *key, const json_t *value)
{
	buffer_add(line, " ");
	buffer_add_escaped(line, key);
	buffer_add(line, "=");
	add_value(line, value);
}

static bool print_text(void *context, const json_t *record)
{
	const struct log_filter *filter = context;
	const char *run = member_text(record, "run");
	AUTO_BUFFER struct buffer start = { 0 };
	buffer_printf(&start, "%.19sZ %-10s %-8s", member_text(record, "time"), run ? run : "-",
		      member_text(record, "event"));
	AUTO_BUFFER struct buffer line = { 0 };
	buffer_add_escaped(&line, start.data);
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)record, key, value) {
		if (!says_nothing(key, value))
			add_field(&line, key, value);
	}
	if (!filter->project && (value = json_object_get(record, "project")))
		add_field(&line, "project", value);
	return puts(line.data) >= 0;
}

static bool print_record(void *context, const json_t *record)
{
	(void)context;
	print_json_line(record);
	return !ferror(stdout);
}

static int start(const struct options *options, struct error *err)
{
	if (options->suggest && (options->json || options->all))
		return error_fail(err, "--suggest prints TOML for one project; leave out %s",
				  options->json ? "--json" : "--all");
	AUTO_RECORDS struct records records = { 0 };
	struct log_filter filter = { 0 };
	int r = make_filter(options, &records.arena, &filter, err);
	if (r < 0 || (r = records_open(options, !options->all, &records, err)) < 0)
		return r;
	filter.project = records.project;
	if (options->suggest)
		return suggest_profile(&records.store, &filter, &options->config, err);
	return log_search(&records.store, &filter, options->json ? print_record : print_text,
			  &filter, err);
}

static const char help[] =
	"Usage: ultari log [OPTIONS]\n"
	"\n"
	"Shows this project's audit log, the oldest record first, with times in UTC.\n"
	"The kinds are run, exit, denial, question, answer, review, grant, revoke and mode.\n"
	"--json prints one object to a line. --suggest prints the smallest profile that allows\n"
	"what those records show as blocked or granted: read it before you use it.\n";

const struct command log_command = { "log", FOR_LOG, 0, help, start };
