/* The route in the settings.json of Claude Code and Gemini CLI. */
#include <string.h>

#include "agents/jsonc.h"
#include "agents/route.h"
#include "base/json.h"

static const char start_event[] = "SessionStart";

static const char *tool_event(const struct site *site)
{
	return site->agent->id == AGENT_GEMINI ? "BeforeTool" : "PreToolUse";
}

static const char *prompt_event(const struct site *site)
{
	return site->agent->id == AGENT_GEMINI ? "BeforeAgent" : "UserPromptSubmit";
}

static json_t *make_group(const struct site *site, const char *line, const char *event)
{
	bool gemini = site->agent->id == AGENT_GEMINI;
	json_t *hook = json_pack("{ss ss}", "type", "command", "command", line);
	if (event == start_event)
		return json_pack("{s[o]}", "hooks", hook);
	json_object_set_new(hook, "timeout",
			    json_integer((json_int_t)HOOK_TIMEOUT_SECONDS * (gemini ? 1000 : 1)));
	if (!gemini)
		json_object_set_new(hook, "onFailure", json_string("block"));
	const char *matcher = strcmp(event, tool_event(site)) == 0 ? ".*" : NULL;
	return json_pack("{ss* s[o]}", "matcher", matcher, "hooks", hook);
}

/* Wherever the program was when it was installed. */
static bool is_our_hook(const json_t *hook)
{
	const char *line = member_text(hook, "command");
	return line && strstr(line, "' hook ") && strstr(line, "The ultari hook failed.");
}

static bool is_our_prefix(const json_t *prefix)
{
	return json_is_string(prefix) &&
	       strstr(json_string_value(prefix), "/ultari/agents/claude-shell");
}

struct edit {
	struct buffer *text;
	json_t *root;     /* kept in step with the text */
	json_t *original; /* or NULL */
	const char *line; /* to add */
};

/* Removes the value at the trail's end, then each container that this leaves without a purpose. */
static void remove_and_prune(struct edit *edit, json_t *trail)
{
	for (size_t length = json_array_size(trail); length; length--) {
		jsonc_remove(edit->text, trail);
		json_auto_t *step = json_incref(json_array_get(trail, length - 1));
		json_array_remove(trail, length - 1);
		json_t *parent = jsonc_get(edit->root, trail);
		if (json_is_string(step))
			json_object_del(parent, json_string_value(step));
		else
			json_array_remove(parent, (size_t)json_integer_value(step));

		/* The trail is "hooks", EVENT, GROUP, "hooks", INDEX; or "env", NAME. */
		bool is_group = length == 4;
		bool was_there = length <= 3 && jsonc_get(edit->original, trail);
		if (!is_group && (json_object_size(parent) || json_array_size(parent) || was_there))
			return;
	}
}

/* Removes our hooks, but for one group that equals `kept`. Returns whether there was one. */
static bool remove_hooks(struct edit *edit, const char *event, const json_t *kept)
{
	json_auto_t *groups =
		json_incref(json_object_get(json_object_get(edit->root, "hooks"), event));
	bool found = false;
	for (size_t i = json_array_size(groups); i--;) {
		json_auto_t *group = json_incref(json_array_get(groups, i));
		if (!found && json_equal(group, kept)) {
			found = true;
			continue;
		}
		json_auto_t *hooks = json_incref(json_object_get(group, "hooks"));
		for (size_t j = json_array_size(hooks); j--;) {
			json_auto_t *trail = json_pack("[ssIsI]", "hooks", event, (json_int_t)i,
						       "hooks", (json_int_t)j);
			if (is_our_hook(json_array_get(hooks, j)))
				remove_and_prune(edit, trail);
		}
	}
	return found;
}

static int add_hook(const struct site *site, struct edit *edit, const char *event,
		    struct error *err)
{
	json_auto_t *group = make_group(site, edit->line, event);
	json_auto_t *trail = json_pack("[ssi]", "hooks", event, 0);
	return remove_hooks(edit, event, group) ? 0 : jsonc_add(edit->text, trail, group, err);
}

static int add_prefix(const struct site *site, struct edit *edit, struct error *err)
{
	json_auto_t *trail = json_pack("[ss]", "env", CLAUDE_PREFIX_VARIABLE);
	json_auto_t *prefix = json_string(route_shell_path(site));
	const json_t *old = jsonc_get(edit->root, trail);
	if (json_equal(old, prefix))
		return 0;
	if (is_our_prefix(old))
		jsonc_remove(edit->text, trail);
	return jsonc_add(edit->text, trail, prefix, err);
}

int route_add_hooks(const struct site *site, const char *line, const char *name,
		    struct buffer *text, struct error *err)
{
	json_auto_t *root = NULL;
	int r = jsonc_parse(buffer_text(text), name, &root, err);
	if (r < 0)
		return r;
	/* With itself as the original, no container goes that is about to be filled again. */
	struct edit edit = { text, root, root, line };
	r = add_hook(site, &edit, tool_event(site), err);
	if (r == 0)
		r = add_hook(site, &edit, start_event, err);
	if (r == 0)
		r = add_hook(site, &edit, prompt_event(site), err);
	if (r == 0 && site->agent->id == AGENT_CLAUDE)
		r = add_prefix(site, &edit, err);
	return r < 0 ? error_prefix(err, r, "%s", name) : 0;
}

int route_remove_hooks(const struct site *site, const char *name, struct buffer *text,
		       const char *original, struct error *err)
{
	json_auto_t *root = NULL;
	json_auto_t *before = NULL;
	if (original)
		(void)jsonc_parse(original, name, &before, err);
	int r = jsonc_parse(buffer_text(text), name, &root, err);
	if (r < 0)
		return r;
	struct edit edit = { text, root, before, NULL };
	json_auto_t *trail = json_pack("[ss]", "env", CLAUDE_PREFIX_VARIABLE);
	if (is_our_prefix(jsonc_get(root, trail)))
		remove_and_prune(&edit, trail);
	remove_hooks(&edit, prompt_event(site), NULL);
	remove_hooks(&edit, start_event, NULL);
	remove_hooks(&edit, tool_event(site), NULL);
	return 0;
}

const char *route_obstacle(const struct site *site, const char *text)
{
	struct error ignored;
	json_auto_t *root = NULL;
	if (jsonc_parse(text, "", &root, &ignored) < 0)
		return NULL;
	if (member_flag(root, "disableAllHooks"))
		return "disableAllHooks";
	const json_t *switches = json_object_get(root, "hooksConfig");
	if (json_is_false(json_object_get(switches, "enabled")))
		return "hooksConfig.enabled";
	const json_t *disabled = json_object_get(switches, "disabled");
	json_auto_t *line = json_string(route_hook_line(site));
	for (size_t i = 0; i < json_array_size(disabled); i++)
		if (json_equal(json_array_get(disabled, i), line))
			return "hooksConfig.disabled";
	const json_t *prefix =
		json_object_get(json_object_get(root, "env"), CLAUDE_PREFIX_VARIABLE);
	return prefix && !is_our_prefix(prefix) ? CLAUDE_PREFIX_VARIABLE : NULL;
}
