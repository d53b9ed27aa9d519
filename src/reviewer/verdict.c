#include "reviewer/verdict.h"

#include <string.h>

#include "approval/review_program.h"
#include "base/json.h"
#include "base/text.h"
#include "base/words.h"

/* NULL if it is there and none of `choices`. */
static const char *choice_of(const json_t *object, const char *key, const char *choices,
			     const char *absent)
{
	const json_t *value = member(object, key);
	if (!value)
		return absent;
	const char *text = json_string_value(value);
	return text && text_is_among(text, choices) ? text : NULL;
}

/* An allow must name its risk, or the thresholds would have nothing to check. */
static json_t *verdict_read(const json_t *object)
{
	const char *outcome = choice_of(object, "outcome", "allow|deny", NULL);
	bool allow = texts_are_equal(outcome, "allow");
	const char *risk = choice_of(object, "risk_level", REVIEW_RISKS, allow ? NULL : "high");
	const char *authorization =
		choice_of(object, "user_authorization", REVIEW_AUTHORIZATIONS, "unknown");
	const char *rationale = member_text(object, "rationale");
	if (!outcome || !risk || !authorization)
		return NULL;
	return json_pack("{sb ss ss ss}", "allow", allow, "risk", risk, "authorization",
			 authorization, "rationale", rationale ? rationale : "");
}

/* Local models put their thinking first, drafts of the verdict included. */
static const char *after_thinking(const char *text)
{
	text += strspn(text, " \t\r\n");
	if (!text_starts_with(text, "<think>"))
		return text;
	const char *end = strstr(text, "</think>");
	return end ? end : "";
}

static bool mentions_outcome(const char *start, const char *end)
{
	return memmem(start, (size_t)(end - start), "\"outcome\"", strlen("\"outcome\""));
}

json_t *verdict_find(const char *text)
{
	text = after_thinking(text);
	const char *end = text + strlen(text);
	const char *at = strchr(text, '{');
	for (int starts = 0; at && starts < VERDICT_MAX_STARTS;
	     starts++, at = strchr(at + 1, '{')) {
		json_error_t place;
		json_auto_t *object =
			json_loadb(at, (size_t)(end - at),
				   JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &place);
		if (!json_object_get(object, "outcome"))
			continue;
		/* By its text, so that a second verdict counts even if it is malformed. */
		bool alone =
			!mentions_outcome(text, at) && !mentions_outcome(at + place.position, end);
		return alone ? verdict_read(object) : NULL;
	}
	return NULL;
}
