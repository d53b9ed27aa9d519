/* ultari-reviewer. approval/review_program.h says how it is started. */
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "approval/review_program.h"
#include "base/cleanup.h"
#include "base/status.h"
#include "proxy/confine.h"
#include "reviewer/api.h"
#include "reviewer/http.h"

enum { VERDICT_ATTEMPTS = 3 };

#define REMINDER "\n\nAnswer with exactly one JSON object, in the form that you were given."

struct order {
	const struct api *api;
	const char *model, *instructions, *evidence;
	struct post post;
};

static string_list list_strings(struct arena *arena, const json_t *array)
{
	string_list list = { 0 };
	for (size_t i = 0; i < json_array_size(array); i++)
		if (json_is_string(json_array_get(array, i)))
			LIST_PUSH(arena, &list, json_string_value(json_array_get(array, i)));
	return list;
}

/* The result points into `request`. */
static int read_order(json_t *request, struct arena *arena, struct order *order, struct error *err)
{
	const char *api = "";
	json_int_t ms = 0;
	struct post *post = &order->post;
	if (json_unpack(request, "{ss ss ss ss ss sI}", "api", &api, "base_url", &post->base_url,
			"model", &order->model, "instructions", &order->instructions, "evidence",
			&order->evidence, "ms", &ms) < 0 ||
	    !(order->api = api_find(api)))
		return error_fail(err, REVIEW_PROGRAM " got a request that is not valid");
	post->deadline = time_steady_ms() + ms;
	post->version = order->api->version;
	post->path = order->api->path;
	post->query = list_strings(arena, json_object_get(request, "query"));
	post->headers = list_strings(arena, json_object_get(request, "headers"));
	LIST_PUSH(arena, &post->headers, "Content-Type: application/json");
	if (order->api->header)
		LIST_PUSH(arena, &post->headers, order->api->header);

	string_list variables = list_strings(arena, json_object_get(request, "variables"));
	FOR_EACH(variable, &variables)
		putenv(arena_strdup(arena, *variable));
	return 0;
}

static int consult(struct order *order, struct arena *arena, json_t **ret, struct error *err)
{
	for (int attempt = 0; attempt < VERDICT_ATTEMPTS; attempt++) {
		const char *evidence =
			arena_printf(arena, "%s%s", order->evidence, attempt ? REMINDER : "");
		json_auto_t *body =
			order->api->make_body(order->model, order->instructions, evidence);
		AUTO_FREE char *text = json_dumps(body, JSON_COMPACT);
		AUTO_BUFFER struct buffer response = { 0 };
		struct post post = order->post;
		post.body = text;
		int r = text ? http_post(&post, &response, err)
			     : error_set(err, ENOMEM, "cannot ask");
		if (r < 0)
			return r;
		*ret = api_read_verdict(order->api, buffer_text(&response), response.length);
		if (*ret)
			return 0;
	}
	return error_fail(err, "the model gave no readable verdict in %d attempts",
			  VERDICT_ATTEMPTS);
}

static int review(const char *version, struct arena *arena, json_t **ret, struct error *err)
{
	/* First, because the request holds the key. */
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return error_set(err, errno, "cannot keep other processes out");
	if (strcmp(version, ULTARI_VERSION) != 0)
		return error_fail(err, REVIEW_PROGRAM
				  " is of another release than ultari; install both again");
	(void)signal(SIGPIPE, SIG_IGN);

	AUTO_FREE char *line = NULL;
	errno = 0;
	if (getline(&line, &(size_t){ 0 }, stdin) < 0 || ferror(stdin))
		return error_set(err, errno ? errno : EPIPE, "cannot read the request");
	json_auto_t *request = json_loads(line, 0, NULL);
	struct order order = { 0 };
	int r = read_order(request, arena, &order, err);
	if (r == 0)
		r = http_start(err);
	/* Before the first byte of the server's is read. */
	if (r == 0)
		r = confine(err);
	return r < 0 ? r : consult(&order, arena, ret, err);
}

int main(int argc, char **argv)
{
	struct error err;
	if (argc != 2 || argv[1][0] == '-') {
		error_fail(&err, REVIEW_PROGRAM " is started by ultari, not by hand");
		error_print(&err);
		return STATUS_FAILED;
	}
	struct arena arena = { 0 };
	json_t *reply = NULL;
	if (review(argv[1], &arena, &reply, &err) < 0)
		reply = json_pack("{so}", "failure", json_from_text(err.message));
	bool sent = dprintf(STDIN_FILENO, "%s\n", json_dumps(reply, JSON_COMPACT)) > 0;
	/* The libraries' clean-up could wait for a lookup. */
	_exit(sent ? 0 : STATUS_FAILED);
}
