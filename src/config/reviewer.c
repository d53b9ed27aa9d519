/* [ultari.reviewer] over Codex's model settings. No project's file is read here. */
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "config/settings.h"

/* A shorter key is a local server's placeholder, and may be part of any other value by chance. */
enum { SHORTEST_REAL_KEY = 16 };

struct provider {
	const char *name, *base_url, *env_key;
};

static const struct provider anthropic = { "", "https://api.anthropic.com", "ANTHROPIC_API_KEY" };
static const struct provider built_in[] = {
	{ "openai", "https://api.openai.com/v1", "OPENAI_API_KEY" },
	{ "ollama", "http://localhost:11434/v1", NULL },
	{ "lmstudio", "http://localhost:1234/v1", NULL },
};

static const char *text_or(value_list tables, const char *key, const char *otherwise)
{
	const struct value *value = stack_get(tables, key);
	return value && value->type == VALUE_STRING && *value->text ? value->text : otherwise;
}

static value_list items_of(struct arena *arena, value_list tables, const char *key)
{
	return stack_items(arena, stack_descend(arena, tables, key));
}

static void read_provider_table(struct arena *arena, struct reviewer_policy *reviewer,
				value_list tables)
{
	reviewer->base_url = text_or(tables, "base_url", reviewer->base_url);
	reviewer->env_key = text_or(tables, "env_key", NULL);
	if (value_is(stack_get(tables, "wire_api"), "chat"))
		reviewer->api = "chat";

	value_list items = items_of(arena, tables, "query_params");
	FOR_EACH(item, &items)
		LIST_PUSH(arena, &reviewer->query,
			  arena_printf(arena, "%s=%s", (*item)->key, (*item)->text));
	items = items_of(arena, tables, "http_headers");
	FOR_EACH(item, &items)
		LIST_PUSH(arena, &reviewer->headers,
			  (struct reviewer_header){ (*item)->key, .value = (*item)->text });
	items = items_of(arena, tables, "env_http_headers");
	FOR_EACH(item, &items)
		LIST_PUSH(arena, &reviewer->headers,
			  (struct reviewer_header){ (*item)->key, .variable = (*item)->text });
}

static void use_codex_provider(struct loader *loader, struct reviewer_policy *reviewer)
{
	value_list layers = loader->user_layers;
	const char *name = text_or(layers, "model_provider", "openai");
	for (size_t i = 0; i < COUNT_OF(built_in); i++) {
		if (strcmp(name, built_in[i].name) == 0) {
			reviewer->base_url = built_in[i].base_url;
			reviewer->env_key = built_in[i].env_key;
		}
	}
	if (strcmp(name, "openai") == 0)
		reviewer->base_url = text_or(layers, "openai_base_url", reviewer->base_url);
	value_list tables = stack_descend(
		loader->arena, stack_descend(loader->arena, layers, "model_providers"), name);
	if (tables.count)
		read_provider_table(loader->arena, reviewer, tables);
}

/* A provider's key goes only to that provider: with a `base_url` of our own, none is inherited. */
static void find_model(struct loader *loader, struct reviewer_policy *reviewer, value_list own)
{
	bool messages = value_is(stack_get(own, "api"), "messages");
	reviewer->api = "responses";
	reviewer->base_url = text_or(own, "base_url", NULL);
	if (!reviewer->base_url && messages) {
		reviewer->base_url = anthropic.base_url;
		reviewer->env_key = anthropic.env_key;
	} else if (!reviewer->base_url) {
		use_codex_provider(loader, reviewer);
	}
	reviewer->api = text_or(own, "api", reviewer->api);
	reviewer->env_key = text_or(own, "env_key", reviewer->env_key);
	reviewer->model = text_or(own, "model",
				  messages ? NULL : text_or(loader->user_layers, "model", NULL));

	if (!reviewer->base_url)
		reviewer->unusable = "the model provider has no address; set base_url in "
				     "[ultari.reviewer]";
	else if (!reviewer->model)
		reviewer->unusable = "no model is named; set model in [ultari.reviewer]";
	else if (reviewer->env_key && !loader_variable(loader, reviewer->env_key))
		reviewer->unusable =
			arena_printf(loader->arena,
				     "%s is not set; put the model's key there, or name "
				     "another env_key in [ultari.reviewer]",
				     reviewer->env_key);
}

static string_list find_rules(struct loader *loader, value_list required, const char *required_key,
			      const char *user_key)
{
	string_list rules = { 0 };
	FOR_EACH(file, &required) {
		const char *text = text_or((value_list){ file, 1 }, required_key, NULL);
		if (text)
			LIST_PUSH(loader->arena, &rules, text);
	}
	const char *text = text_or(stack_descend(loader->arena, loader->user_layers, "auto_review"),
				   user_key, NULL);
	if (text && !rules.count)
		LIST_PUSH(loader->arena, &rules, text);
	return rules;
}

/* An excluded name passes neither by a grant nor by `include_only`. Copies of the key go too. */
static void withhold(struct loader *loader, const char *variable, struct origin origin)
{
	env_entry_list *excluded = &loader->policy->env.exclude;
	if (!variable)
		return;
	LIST_PUSH(loader->arena, excluded, (struct env_entry){ variable, .origin = origin });
	const char *key = loader_variable(loader, variable);
	if (!key || strlen(key) < SHORTEST_REAL_KEY)
		return;
	for (char *const *at = loader->options->environment; *at; at++) {
		size_t length = strcspn(*at, "=");
		const char *name = strstr(*at + length, key)
					   ? arena_strndup(loader->arena, *at, length)
					   : variable;
		if (strcmp(name, variable) != 0)
			LIST_PUSH(loader->arena, excluded,
				  (struct env_entry){ name, .origin = origin });
	}
}

static int check_own_settings(struct loader *loader, value_list own, unsigned *ret_seconds)
{
	const struct value *url = stack_get(own, "base_url");
	if (url && !text_starts_with(url->text, "https://") &&
	    !text_starts_with(url->text, "http://"))
		return origin_fail(loader->err, url->origin,
				   "the reviewer's base_url must start with https:// or http://");
	const struct value *name = stack_get(own, "env_key");
	if (name && strpbrk(name->text, "-= *?"))
		return origin_fail(loader->err, name->origin,
				   "env_key takes the name of a variable, not the key itself");
	const struct value *limit = stack_get(own, "timeout_sec");
	long long seconds = limit ? strtoll(limit->text, NULL, 10) : REVIEW_DEFAULT_SECONDS;
	if (seconds < 1 || seconds > REVIEW_MAX_SECONDS)
		return origin_fail(loader->err, value_origin(limit),
				   "the reviewer's timeout_sec must be from 1 to %d",
				   REVIEW_MAX_SECONDS);
	*ret_seconds = (unsigned)seconds;
	return 0;
}

int reviewer_load(struct loader *loader, const struct requirements *requirements)
{
	struct policy *policy = loader->policy;
	struct reviewer_policy *reviewer = &policy->reviewer;
	value_list own = stack_descend(loader->arena,
				       stack_descend(loader->arena, loader->user_layers, "ultari"),
				       "reviewer");
	int r = check_own_settings(loader, own, &reviewer->seconds);
	if (r < 0)
		return r;
	const struct value *own_key = stack_get(own, "env_key");
	/* Also while it is off, since the next command may have --approve-for-me. */
	reviewer->env_key = text_or(own, "env_key", NULL);
	withhold(loader, reviewer->env_key, value_origin(own_key));
	if (policy->approval.reviewer == REVIEWER_USER)
		return 0;

	struct origin origin = policy->approval.reviewer_origin;
	find_model(loader, reviewer, own);
	reviewer->rules =
		find_rules(loader, requirements->files, "guardian_policy_config", "policy");
	reviewer->extra_rules =
		find_rules(loader, requirements->files, "guardian_extra_policy", "extra_policy");
	if (!text_or(own, "env_key", NULL))
		withhold(loader, reviewer->env_key, origin);
	FOR_EACH(header, &reviewer->headers)
		withhold(loader, header->variable, origin);
	if (reviewer->unusable)
		loader_notice(loader, FOR_STATUS, origin,
			      arena_printf(loader->arena, "the reviewer cannot be asked: %s",
					   reviewer->unusable));
	return 0;
}
