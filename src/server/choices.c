#include "server/choices.h"

#include "base/cleanup.h"
#include "base/path.h"

#define ONLINE_PROFILE "read-only-with-network"

static const struct field *const choice_fields =
	FIELDS(MAY("cwd", TEXT), MAY("sandbox", TEXT), MAY("permissions", TEXT),
	       MAY("sandboxPolicy", OBJECT), MAY("runtimeWorkspaceRoots", TEXTS),
	       MAY("approvalPolicy", ANY), MAY("approvalsReviewer", TEXT), MAY("config", OBJECT));

static const char *const sandbox_choices[] = { "sandbox", "permissions", "sandboxPolicy" };

int choices_take(json_t *choices, const json_t *params, const char *base, struct error *err)
{
	int r = fields_check(params, choice_fields, err);
	if (r < 0)
		return r;
	size_t count = 0;
	for (size_t i = 0; i < COUNT_OF(sandbox_choices); i++)
		count += member(params, sandbox_choices[i]) != NULL;
	if (count > 1)
		return error_fail(err, "a sandbox and a permission profile exclude each other; "
				       "give one of them");
	for (size_t i = 0; count && i < COUNT_OF(sandbox_choices); i++)
		json_object_del(choices, sandbox_choices[i]);
	for (const struct field *field = choice_fields; field->name; field++)
		if (member(params, field->name))
			json_object_set(choices, field->name, member(params, field->name));

	AUTO_ARENA struct arena arena = { 0 };
	const char *cwd = member_text(params, "cwd");
	if (cwd && base)
		json_object_set_new(choices, "cwd", json_from_text(path_join(&arena, base, cwd)));
	return 0;
}

const char *choices_find_unbounded(const json_t *choices)
{
	static const char *const names[] = { "approvalPolicy", "approvalsReviewer", "config",
					     "runtimeWorkspaceRoots" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (member(choices, names[i]))
			return names[i];
	return NULL;
}

/* The list may be shared with the options that these were copied from. */
static void push(struct arena *arena, string_list *list, const char *text)
{
	string_list longer = { 0 };
	FOR_EACH(old, list)
		LIST_PUSH(arena, &longer, *old);
	LIST_PUSH(arena, &longer, text);
	*list = longer;
}

static void override(struct arena *arena, struct config_options *options, const char *key,
		     const json_t *value)
{
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "%s=", key);
	json_add_as_toml(&text, value);
	push(arena, &options->overrides, arena_strdup(arena, buffer_text(&text)));
}

static void select_sandbox(struct config_options *options, const char *mode, const char *profile)
{
	options->sandbox = mode;
	options->permission_profile = profile;
}

static int apply_workspace_write(const json_t *policy, struct arena *arena,
				 struct config_options *options, struct error *err)
{
	int r = fields_check_all(
		policy,
		FIELDS(MUST("type", TEXT), MAY("writableRoots", TEXTS), MAY("networkAccess", FLAG),
		       MAY("excludeTmpdirEnvVar", FLAG), MAY("excludeSlashTmp", FLAG)),
		err);
	json_auto_t *table =
		json_pack("{so sb sb sb}", "writable_roots",
			  json_from_texts(member_texts(policy, "writableRoots", arena)),
			  "network_access", member_flag(policy, "networkAccess"),
			  "exclude_tmpdir_env_var", member_flag(policy, "excludeTmpdirEnvVar"),
			  "exclude_slash_tmp", member_flag(policy, "excludeSlashTmp"));
	override(arena, options, "sandbox_workspace_write", table);
	select_sandbox(options, "workspace-write", NULL);
	return r;
}

static int apply_read_only(const json_t *policy, struct arena *arena,
			   struct config_options *options, struct error *err)
{
	select_sandbox(options, "read-only", NULL);
	if (member_flag(policy, "networkAccess")) {
		push(arena, &options->overrides,
		     "permissions." ONLINE_PROFILE
		     "={extends=':read-only',network={enabled=true}}");
		select_sandbox(options, NULL, ONLINE_PROFILE);
	}
	return fields_check_all(policy, FIELDS(MUST("type", TEXT), MAY("networkAccess", FLAG)),
				err);
}

static int apply_sandbox_policy(const json_t *policy, struct arena *arena,
				struct config_options *options, struct error *err)
{
	if (member_is(policy, "type", "workspaceWrite"))
		return apply_workspace_write(policy, arena, options, err);
	if (member_is(policy, "type", "readOnly"))
		return apply_read_only(policy, arena, options, err);
	select_sandbox(options, "danger-full-access", NULL);
	if (member_is(policy, "type", "dangerFullAccess"))
		return fields_check_all(policy, FIELDS(MUST("type", TEXT)), err);
	/* Its `networkAccess` tells what the client's own sandbox does. */
	if (member_is(policy, "type", "externalSandbox"))
		return fields_check_all(
			policy, FIELDS(MUST("type", TEXT), MAY("networkAccess", TEXT)), err);
	return error_fail(err, "`type` must be readOnly, workspaceWrite, dangerFullAccess or "
			       "externalSandbox");
}

static void apply_approval(const json_t *choices, struct arena *arena,
			   struct config_options *options)
{
	const json_t *policy = member(choices, "approvalPolicy");
	if (policy)
		options->approval = json_string_value(policy);
	if (policy && !json_is_string(policy))
		override(arena, options, "approval_policy", policy);

	const json_t *reviewer = member(choices, "approvalsReviewer");
	if (!reviewer)
		return;
	override(arena, options, "approvals_reviewer", reviewer);
	if (options->approve_for_me && !options->sandbox && !options->permission_profile)
		options->sandbox = "workspace-write";
	options->approve_for_me = false;
}

static int apply_folders(const json_t *choices, struct arena *arena, struct config_options *options,
			 struct error *err)
{
	string_list roots = member_texts(choices, "runtimeWorkspaceRoots", arena);
	if (member(choices, "runtimeWorkspaceRoots") && !roots.count)
		return error_fail(err, "`runtimeWorkspaceRoots` is empty; name a folder, or choose "
				       "the read-only sandbox");
	if (roots.count || member(choices, "cwd"))
		options->directory = roots.count ? roots.items[0] : member_text(choices, "cwd");
	if (roots.count > CHOICES_MAX_ITEMS)
		return error_fail(err, "`runtimeWorkspaceRoots` can have %d folders at most",
				  CHOICES_MAX_ITEMS);
	for (size_t i = 1; i < roots.count; i++)
		push(arena, &options->add_dirs, roots.items[i]);
	return 0;
}

int choices_apply(const json_t *choices, struct arena *arena, struct config_options *options,
		  struct error *err)
{
	/* That flag takes no other beside it. */
	if (options->yolo && !options->sandbox && !options->permission_profile &&
	    !options->approval) {
		options->sandbox = "danger-full-access";
		options->approval = "never";
		options->yolo = false;
	}
	if (json_object_size(member(choices, "config")) > CHOICES_MAX_ITEMS)
		return error_fail(err, "`config` can have %d keys at most", CHOICES_MAX_ITEMS);
	const char *key;
	json_t *value;
	json_object_foreach(member(choices, "config"), key, value) {
		if (!json_is_null(value))
			override(arena, options, key, value);
	}
	if (member(choices, "sandbox") || member(choices, "permissions"))
		select_sandbox(options, member_text(choices, "sandbox"),
			       member_text(choices, "permissions"));
	const json_t *policy = member(choices, "sandboxPolicy");
	int r = policy ? apply_sandbox_policy(policy, arena, options, err) : 0;
	if (r < 0)
		return error_prefix(err, r, "sandboxPolicy");
	apply_approval(choices, arena, options);
	return apply_folders(choices, arena, options, err);
}
