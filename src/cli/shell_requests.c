/* /permissions history. */
#include "cli/shell.h"

#include <string.h>

#include "base/json.h"
#include "cli/output.h"
#include "store/log.h"

struct requests {
	json_t *open; /* questions by id */
	size_t count;
};

static const char *text_of(const json_t *record, const char *key)
{
	const char *text = member_text(record, key);
	return text ? text : "";
}

static void print_request(const json_t *question, const char *outcome)
{
	const char *target = text_of(question, "target");
	print_line("%s  %s %s: %s", text_of(question, "time"), text_of(question, "op"),
		   target[0] ? target : text_of(question, "reason"), outcome);
}

static bool note_request(void *context, const json_t *record)
{
	struct requests *requests = context;
	const char *id = text_of(record, "id");
	const json_t *question = json_object_get(requests->open, id);
	if (strcmp(text_of(record, "event"), "question") == 0) {
		json_object_set_new(requests->open, id, json_deep_copy(record));
		requests->count++;
	} else if (question && strcmp(text_of(record, "event"), "answer") == 0) {
		AUTO_BUFFER struct buffer outcome = { 0 };
		if (member_flag(record, "allowed"))
			buffer_printf(&outcome, "allowed (%s)", text_of(record, "scope"));
		else
			buffer_add(&outcome, "denied");
		buffer_printf(&outcome, " by %s", text_of(record, "by"));
		print_request(question, buffer_text(&outcome));
		json_object_del(requests->open, id);
	}
	return true;
}

int shell_show_requests(struct job *job, struct error *err)
{
	struct requests requests = { json_object(), 0 };
	struct log_filter filter = { .session = job->owner.session };
	int r = log_search(&job->store, &filter, note_request, &requests, err);
	const char *id;
	json_t *question;
	json_object_foreach(requests.open, id, question)
		print_request(question, "not answered");
	if (r == 0 && !requests.count)
		print_line("Nothing was asked in this session.");
	json_decref(requests.open);
	return r;
}
