#include "approval/review.h"

#include <string.h>

#include "approval/review_circuit.h"
#include "approval/review_program.h"
#include "approval/review_text.h"
#include "base/cleanup.h"
#include "base/environment.h"
#include "base/json.h"
#include "base/utf8.h"
#include "base/words.h"
#include "store/log.h"

static const char *value_of(char *const *environment, const char *variable)
{
	return variable ? environment_get(environment, variable) : NULL;
}

void review_hide_key(const struct reviewer_policy *reviewer, char *const *environment,
		     struct store *store)
{
	if (value_of(environment, reviewer->env_key))
		log_hide_secret(store, value_of(environment, reviewer->env_key));
	FOR_EACH(header, &reviewer->headers)
		if (value_of(environment, header->variable))
			log_hide_secret(store, value_of(environment, header->variable));
}

static json_t *list_headers(const struct asking *asking, struct arena *arena)
{
	const struct reviewer_policy *reviewer = &asking->policy->reviewer;
	json_t *headers = json_array();
	const char *key = value_of(asking->environment, reviewer->env_key);
	if (key)
		json_array_append_new(
			headers, json_string(arena_printf(arena, "Authorization: Bearer %s", key)));
	FOR_EACH(header, &reviewer->headers) {
		const char *value = header->value ? header->value
						  : value_of(asking->environment, header->variable);
		if (value)
			json_array_append_new(
				headers,
				json_string(arena_printf(arena, "%s: %s", header->name, value)));
	}
	return headers;
}

static json_t *list_variables(char *const *environment)
{
	json_t *variables = json_array();
	for (char *const *at = environment; at && *at; at++)
		if (word_is_among(*at, strcspn(*at, "="), REVIEW_VARIABLES))
			json_array_append_new(variables, json_string(*at));
	return variables;
}

static int consult(const struct asking *asking, const char *evidence, struct arena *arena,
		   struct buffer *reply, struct error *err)
{
	const struct reviewer_policy *reviewer = &asking->policy->reviewer;
	json_int_t ms = (json_int_t)reviewer->seconds * 1000;
	json_t *query = json_array();
	FOR_EACH(item, &reviewer->query)
		json_array_append_new(query, json_string(*item));
	json_auto_t *request = json_pack(
		"{ss ss so so ss ss ss sI so}", "api", reviewer->api, "base_url",
		reviewer->base_url, "query", query, "headers", list_headers(asking, arena), "model",
		reviewer->model, "instructions", review_instructions(reviewer, arena), "evidence",
		evidence, "ms", ms, "variables", list_variables(asking->environment));
	AUTO_FREE char *text = json_dumps(request, JSON_COMPACT);
	if (!text)
		return error_fail(err, "the reviewer's settings are not valid text");
	int r = review_program_ask(arena_printf(arena, "%s\n", text), ms, asking->abandoned, reply,
				   err);
	if (r == -ETIMEDOUT)
		error_fail(err, "the model gave no verdict within %u s", reviewer->seconds);
	if (r == -ECANCELED)
		error_fail(err, "the answer is no longer needed");
	return r;
}

/* Whatever the model says. Returns what stands in the way of a yes, or NULL. */
static const char *threshold_passed(const struct review *review)
{
	if (strcmp(review->risk, "critical") == 0)
		return "critical risk is never allowed";
	if (strcmp(review->risk, "high") == 0 &&
	    !text_is_among(review->authorization, "medium|high"))
		return "high risk is allowed only where the user's instructions call for it";
	return NULL;
}

static int read_reply(const struct buffer *text, struct arena *arena, struct review *ret,
		      struct error *err)
{
	json_auto_t *reply = json_loadb(text->data, text->length, JSON_REJECT_DUPLICATES, NULL);
	const char *failure = member_text(reply, "failure");
	if (failure)
		return error_fail(err, "%s", failure);
	int allow = 0;
	struct review said = { 0 };
	if (json_unpack(reply, "{sb ss ss ss}", "allow", &allow, "risk", &said.risk,
			"authorization", &said.authorization, "rationale", &said.rationale) < 0 ||
	    !text_is_among(said.risk, REVIEW_RISKS) ||
	    !text_is_among(said.authorization, REVIEW_AUTHORIZATIONS))
		return error_fail(err, REVIEW_PROGRAM " sent a reply that is not valid");

	const char *bar = allow ? threshold_passed(&said) : NULL;
	const char *rationale = *said.rationale ? said.rationale : "the model gave no reason";
	*ret = (struct review){
		.outcome = allow && !bar ? REVIEW_APPROVED : REVIEW_DENIED,
		.risk = arena_strdup(arena, said.risk),
		.authorization = arena_strdup(arena, said.authorization),
		.rationale =
			bar ? arena_printf(arena, "%s, though the model would have allowed it: %s",
					   bar, rationale)
			    : arena_strdup(arena, rationale),
	};
	return 0;
}

static int ask_model(const struct asking *asking, const struct question *question,
		     struct arena *arena, struct review *review, struct error *err)
{
	const struct reviewer_policy *reviewer = &asking->policy->reviewer;
	if (reviewer->unusable || !reviewer->api)
		return error_fail(err, "%s", reviewer->api ? reviewer->unusable : "none is set up");
	AUTO_ARENA struct arena scratch = { 0 };
	AUTO_BUFFER struct buffer reply = { 0 };
	const char *evidence = "";
	int r = review_evidence(asking, question, &scratch, &evidence, err);
	if (r == 0)
		r = consult(asking, evidence, &scratch, &reply, err);
	return r < 0 ? r : read_reply(&reply, arena, review, err);
}

static int ask_within_circuit(const struct asking *asking, const struct question *question,
			      struct arena *arena, struct review *review, struct error *err)
{
	int r = circuit_is_broken(asking->store, &question->owner, err);
	if (r > 0) {
		review->broke_circuit = true;
		return error_fail(err, "the reviewer has denied too much to be asked again; stop, "
				       "and tell the user");
	}
	if (r == 0)
		r = ask_model(asking, question, arena, review, err);
	if (r == 0)
		r = circuit_count(asking->store, &question->owner, review->outcome == REVIEW_DENIED,
				  err);
	review->broke_circuit = r > 0;
	return r;
}

static const char *shorten(const char *text, struct arena *arena)
{
	size_t length = utf8_fit(text, REVIEW_MAX_RATIONALE);
	return text[length] ? arena_printf(arena, "%.*s...", (int)length, text) : text;
}

static int log_review(const struct asking *asking, const struct question *question,
		      const struct review *review, int64_t ms, struct error *err)
{
	static const char *const outcomes[] = { "failed", "timed_out", "denied", "approved" };
	json_t *fields =
		json_pack("{ss? ss ss? ss? so ss? sb sI}", "id", question->id, "outcome",
			  outcomes[review->outcome], "risk", review->risk, "authorization",
			  review->authorization, "rationale", json_from_text(review->rationale),
			  "model", asking->policy->reviewer.model, "broke_circuit",
			  review->broke_circuit, "ms", (json_int_t)ms);
	return log_add(asking->store, &question->owner, "review", fields, err);
}

struct review review_question(const struct asking *asking, const struct question *question,
			      struct arena *arena)
{
	int64_t start = time_steady_ms();
	struct review review = { 0 };
	struct error err;
	/* Advice decides nothing, so there is nothing to gain by trying it again and again. */
	int r = asking->policy->approval.reviewer == REVIEWER_ADVISE
			? ask_model(asking, question, arena, &review, &err)
			: ask_within_circuit(asking, question, arena, &review, &err);
	if (r < 0)
		review = (struct review){ .outcome = r == -ETIMEDOUT ? REVIEW_TIMED_OUT
								     : REVIEW_FAILED,
					  .rationale = arena_strdup(arena, err.message),
					  .broke_circuit = review.broke_circuit };
	/* A server that turns a key down tends to repeat it. */
	review.rationale = shorten(log_mask(asking->store, review.rationale, arena), arena);

	r = log_review(asking, question, &review, time_steady_ms() - start, &err);
	if (r < 0 && review.outcome == REVIEW_APPROVED)
		return (struct review){ .rationale = arena_strdup(arena, err.message) };
	return review;
}
