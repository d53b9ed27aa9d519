#include "cli/status.h"
#include "rules/rules.h"

static json_t *list_json(const setting_list *list, const char *value_key)
{
	json_t *array = json_array();
	FOR_EACH(setting, list) {
		json_t *item = json_pack("{so ss}", "name", json_from_text(setting->name),
					 value_key, setting->value);
		json_array_append_new(array, with_origin_json(item, setting->origin));
	}
	return array;
}

static json_t *rules_json(const path_rule_list *rules)
{
	static const char *const kinds[] = {
		[RULE_PROFILE] = "profile",     [RULE_GRANT] = "grant",
		[RULE_PROTECTED] = "protected", [RULE_SECRET] = "secret",
		[RULE_SYSTEM] = "system",       [RULE_OWN] = "own",
		[RULE_REQUIRED] = "required",   [RULE_CACHE] = "cache",
	};
	json_t *array = json_array();
	FOR_EACH(rule, rules) {
		json_t *item = json_pack("{so ss ss so}", "path", path_json(rule->path), "access",
					 access_name(rule->access), "kind", kinds[rule->kind],
					 "key", path_json(rule->key));
		json_array_append_new(array, with_origin_json(item, rule->origin));
	}
	return array;
}

static json_t *roots_json(const struct policy *policy)
{
	json_t *array = json_array();
	FOR_EACH(root, &policy->workspace_roots) {
		json_t *item = json_pack("{so}", "path", path_json(root->path));
		json_array_append_new(array, with_origin_json(item, root->origin));
	}
	return array;
}

static json_t *rules_files_json(const struct rule_set *rules)
{
	json_t *array = json_array();
	for (size_t i = 0; rules && i < rules->files.count; i++) {
		const struct rules_file *file = &rules->files.items[i];
		json_array_append_new(
			array, json_pack("{so sI sI sI}", "path", path_json(file->path),
					 "prefix_rules", (json_int_t)file->prefix_rules,
					 "host_executables", (json_int_t)file->host_executables,
					 "network_rules", (json_int_t)file->network_rules));
	}
	return array;
}

void status_print_json(const struct status *status)
{
	const struct policy *policy = status->policy;
	json_t *root = json_object();
	FOR_EACH(setting, &status->settings) {
		json_t *item = json_pack("{so}", "value", json_from_text(setting->value));
		if (setting->note)
			json_object_set_new(item, "note", json_from_text(setting->note));
		json_object_set_new(root, setting->name, with_origin_json(item, setting->origin));
	}
	json_object_set_new(root, "sandboxed", json_boolean(policy->sandboxed));
	json_object_set_new(root, "sees_reads", json_boolean(status->survey.seen == WATCH_ALL));
	json_object_set_new(root, "watched", json_string(watch_name(status->survey.seen)));
	json_object_set_new(root, "shortfalls", json_from_texts(status->survey.shortfalls));
	json_object_set_new(root, "backend", json_from_text(status->survey.backend));
	json_object_set_new(root, "problem", json_from_text(status->survey.problem));
	json_object_set_new(root, "cwd", path_json(policy->cwd));
	json_object_set_new(root, "project", path_json(policy->project_root));
	json_object_set_new(root, "workspace_roots", roots_json(policy));
	json_object_set_new(root, "grants", json_from_texts(status->grants));
	json_object_set_new(root, "paths", rules_json(&policy->paths.rules));
	json_object_set_new(root, "deny_globs", rules_json(&policy->paths.globs));
	json_object_set_new(root, "domains", list_json(&status->domains, "access"));
	json_object_set_new(root, "unix_sockets", list_json(&status->sockets, "access"));
	json_object_set_new(root, "env_rules", list_json(&status->variables, "action"));
	json_object_set_new(root, "env_removed", list_json(&status->removed, "reason"));
	json_object_set_new(root, "rules_files", rules_files_json(policy->rules));
	json_object_set_new(root, "files", paths_json(&policy->files));
	json_object_set_new(root, "notices", notices_json(policy));
	print_json(root);
}
