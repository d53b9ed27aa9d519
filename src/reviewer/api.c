/* Requests use only what every server of a kind takes: no schema, tools or sampling settings. */
#include "reviewer/api.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/json.h"
#include "base/words.h"
#include "reviewer/verdict.h"

/* The Messages API requires a limit, and thinking counts against it. */
enum { MAX_OUTPUT_TOKENS = 4096 };

static const char *text_of(const json_t *object, const char *key)
{
	const char *text = member_text(object, key);
	return text ? text : "";
}

static void add_parts(const json_t *parts, const char *type, struct buffer *text)
{
	for (size_t i = 0; i < json_array_size(parts); i++)
		if (member_is(json_array_get(parts, i), "type", type))
			buffer_add(text, text_of(json_array_get(parts, i), "text"));
}

static json_t *responses_body(const char *model, const char *instructions, const char *evidence)
{
	return json_pack("{ss ss s[{ss ss s[{ss ss}]}] sb}", "model", model, "instructions",
			 instructions, "input", "type", "message", "role", "user", "content",
			 "type", "input_text", "text", evidence, "store", false);
}

static bool responses_text(const json_t *response, struct buffer *text)
{
	const json_t *output = json_object_get(response, "output");
	for (size_t i = 0; i < json_array_size(output); i++) {
		const json_t *item = json_array_get(output, i);
		if (member_is(item, "type", "message") && !member_is(item, "phase", "commentary"))
			add_parts(json_object_get(item, "content"), "output_text", text);
	}
	return text_is_among(text_of(response, "status"), "|completed");
}

static json_t *chat_body(const char *model, const char *instructions, const char *evidence)
{
	return json_pack("{ss s[{ss ss} {ss ss}] sb}", "model", model, "messages", "role", "system",
			 "content", instructions, "role", "user", "content", evidence, "stream",
			 false);
}

static bool chat_text(const json_t *response, struct buffer *text)
{
	const json_t *choice = json_array_get(json_object_get(response, "choices"), 0);
	const json_t *message = json_object_get(choice, "message");
	buffer_add(text, text_of(message, "content"));
	add_parts(json_object_get(message, "content"), "text", text);
	return !text_is_among(text_of(choice, "finish_reason"),
			      "length|content_filter|tool_calls|function_call");
}

static json_t *messages_body(const char *model, const char *instructions, const char *evidence)
{
	return json_pack("{ss si ss s[{ss ss}]}", "model", model, "max_tokens", MAX_OUTPUT_TOKENS,
			 "system", instructions, "messages", "role", "user", "content", evidence);
}

static bool messages_text(const json_t *response, struct buffer *text)
{
	add_parts(json_object_get(response, "content"), "text", text);
	return member_is(response, "stop_reason", "end_turn");
}

const struct api *api_find(const char *name)
{
	static const struct api apis[] = {
		{ "responses", NULL, "/responses", NULL, responses_body, responses_text },
		{ "chat", NULL, "/chat/completions", NULL, chat_body, chat_text },
		{ "messages", "/v1", "/messages", "anthropic-version: 2026-10-21", messages_body,
		  messages_text },
	};
	for (size_t i = 0; i < COUNT_OF(apis); i++)
		if (strcmp(apis[i].name, name) == 0)
			return &apis[i];
	return NULL;
}

json_t *api_read_verdict(const struct api *api, const char *body, size_t length)
{
	json_auto_t *response = json_loadb(body, length, JSON_REJECT_DUPLICATES, NULL);
	AUTO_BUFFER struct buffer text = { 0 };
	return api->find_text(response, &text) ? verdict_find(buffer_text(&text)) : NULL;
}

void api_describe_error(const char *body, size_t length, struct buffer *out)
{
	json_auto_t *response = json_loadb(body, length, 0, NULL);
	buffer_add(out, text_of(response, "error"));
	buffer_add(out, text_of(json_object_get(response, "error"), "message"));
}
