#include "base/path.h"
#include "base/words.h"
#include "server/shapes.h"

static json_t *shape_approval(const struct approval_policy *approval)
{
	if (approval->mode != APPROVAL_GRANULAR)
		return json_string(approval_mode_name(approval->mode));
	json_t *kinds = json_object();
	for (unsigned kind = 1; kind & ASK_EVERYTHING; kind <<= 1)
		json_object_set_new(kinds, approval_kind_name(kind),
				    json_boolean(approval->asks & kind));
	return json_pack("{so}", "granular", kinds);
}

static json_t *shape_sandbox(const struct policy *policy)
{
	if (!policy->sandboxed)
		return json_pack("{ss}", "type", "dangerFullAccess");
	bool online = policy->network.reach != NETWORK_OFF;
	bool writes = false, has_tmpdir = false, has_slash_tmp = false;
	json_auto_t *roots = json_array();
	FOR_EACH(rule, &policy->paths.rules) {
		if (rule->access != ACCESS_WRITE ||
		    (rule->kind != RULE_PROFILE && rule->kind != RULE_GRANT))
			continue;
		writes = true;
		if (strcmp(rule->key, ":tmpdir") == 0)
			has_tmpdir = true;
		else if (strcmp(rule->key, ":slash_tmp") == 0)
			has_slash_tmp = true;
		else if (strcmp(rule->path, policy->cwd) != 0)
			json_array_append_new(roots, json_from_text(rule->path));
	}
	if (!writes || paths_access(&policy->paths, policy_workspace(policy)) != ACCESS_WRITE)
		return json_pack("{ss sb}", "type", "readOnly", "networkAccess", online);
	return json_pack("{ss sO sb sb sb}", "type", "workspaceWrite", "writableRoots", roots,
			 "networkAccess", online, "excludeTmpdirEnvVar", !has_tmpdir,
			 "excludeSlashTmp", !has_slash_tmp);
}

json_t *shape_policy(const struct policy *policy)
{
	json_t *roots = json_array();
	FOR_EACH(root, &policy->workspace_roots)
		json_array_append_new(roots, json_from_text(root->path));
	return json_pack("{so so ss so s{so} so}", "cwd", json_from_text(policy->cwd),
			 "approvalPolicy", shape_approval(&policy->approval), "approvalsReviewer",
			 policy->approval.reviewer == REVIEWER_AUTO ? "auto_review" : "user",
			 "sandbox", shape_sandbox(policy), "activePermissionProfile", "id",
			 json_from_text(policy->profile), "runtimeWorkspaceRoots", roots);
}

static const char *const accesses[] = { "read", "write", NULL };

json_t *shape_permissions(string_list grants)
{
	json_t *permissions = json_object();
	json_auto_t *files = json_object();
	FOR_EACH(grant, &grants) {
		if (strcmp(*grant, "network") == 0)
			json_object_set_new(permissions, "network",
					    json_pack("{sb}", "enabled", 1));
		size_t length = strcspn(*grant, ":");
		for (const char *const *access = accesses; *access; access++) {
			if (!word_is_among(*grant, length, *access) || !(*grant)[length])
				continue;
			if (!member(files, *access))
				json_object_set_new(files, *access, json_array());
			json_array_append_new(member(files, *access),
					      json_from_text(*grant + length + 1));
		}
	}
	if (json_object_size(files))
		json_object_set(permissions, "fileSystem", files);
	return permissions;
}

string_list shape_read_grants(const json_t *message, struct arena *arena)
{
	string_list grants = member_texts(message, "grants", arena);
	const json_t *permissions = member(message, "permissions");
	if (member_flag(member(permissions, "network"), "enabled"))
		LIST_PUSH(arena, &grants, "network");

	const json_t *files = member(permissions, "fileSystem");
	const json_t *entries = member(files, "entries");
	for (const char *const *access = accesses; *access; access++) {
		string_list paths = member_texts(files, *access, arena);
		for (size_t i = 0; i < json_array_size(entries); i++) {
			const json_t *entry = json_array_get(entries, i);
			const char *path = member_text(member(entry, "path"), "path");
			if (path && member_is(entry, "access", *access))
				LIST_PUSH(arena, &paths, path);
		}
		FOR_EACH(path, &paths)
			LIST_PUSH(arena, &grants, arena_printf(arena, "%s:%s", *access, *path));
	}
	return grants;
}

static void add_chunk(const struct patch_chunk *chunk, struct buffer *out)
{
	buffer_add(out, chunk->anchor.data ? "@@ " : "@@");
	if (chunk->anchor.data)
		buffer_add_bytes(out, chunk->anchor.data, chunk->anchor.length);
	buffer_add(out, "\n");
	FOR_EACH(line, &chunk->lines) {
		buffer_add_bytes(out, &"-+ "[line->in_new + (line->in_new && line->in_old)], 1);
		buffer_add_bytes(out, line->text.data, line->text.length);
		buffer_add(out, "\n");
	}
}

json_t *shape_changes(const struct patch *patch, const char *cwd)
{
	static const char *const kinds[] = { "add", "update", "delete" };
	json_t *changes = json_array();
	FOR_EACH(operation, &patch->operations) {
		AUTO_ARENA struct arena arena = { 0 };
		AUTO_BUFFER struct buffer diff = { 0 };
		FOR_EACH(piece, &operation->content)
			buffer_add_bytes(&diff, piece->data, piece->length);
		FOR_EACH(chunk, &operation->chunks)
			add_chunk(chunk, &diff);
		json_t *kind = json_pack("{ss}", "type", kinds[operation->kind]);
		if (operation->move_to)
			json_object_set_new(
				kind, "move_path",
				json_from_text(path_join(&arena, cwd, operation->move_to)));
		json_array_append_new(
			changes,
			json_pack("{so so so}", "path",
				  json_from_text(path_join(&arena, cwd, operation->path)), "kind",
				  kind, "diff", json_from_text(buffer_text(&diff))));
	}
	return changes;
}
