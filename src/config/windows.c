/* The table [windows]. */
#include "config/settings.h"

/* The administrator's list that leaves `sandbox` out, or NULL. */
static const struct value *bar_on(const struct requirements *requirements,
				  enum windows_sandbox sandbox)
{
	FOR_EACH(file, &requirements->files) {
		const struct value *list =
			value_get(value_get(*file, "windows"), "allowed_sandbox_implementations");
		if (list && !value_holds(list, windows_sandbox_name(sandbox)))
			return list;
	}
	return NULL;
}

/* Only ever towards the stronger one, and never in silence. */
static int constrain(struct loader *loader, const struct requirements *requirements)
{
	struct windows_policy *windows = &loader->policy->windows;
	const struct value *bar = bar_on(requirements, windows->sandbox);
	if (!bar)
		return 0;
	const char *barred = arena_printf(
		loader->arena, "the administrator does not allow the Windows sandbox \"%s\" (%s)",
		windows_sandbox_name(windows->sandbox),
		origin_name(loader->arena, windows->origin));
	if (bar_on(requirements, WINDOWS_ELEVATED))
		return origin_fail(loader->err, bar->origin,
				   "%s; set [windows] sandbox to one that is listed here", barred);
	loader_notice(loader, windows->origin.source ? FOR_RUN : FOR_STATUS, bar->origin,
		      arena_printf(loader->arena, "%s; using \"elevated\"", barred));
	windows->sandbox = WINDOWS_ELEVATED;
	windows->origin = bar->origin;
	return 0;
}

int windows_load(struct loader *loader, const struct requirements *requirements)
{
	value_list tables = stack_descend(loader->arena, loader->layers, "windows");
	const struct value *sandbox = stack_get(tables, "sandbox");
	const struct value *desktop = stack_get(tables, "sandbox_private_desktop");
	struct windows_policy *windows = &loader->policy->windows;
	for (enum windows_sandbox each = WINDOWS_UNELEVATED; each <= WINDOWS_MXC; each++)
		if (value_is(sandbox, windows_sandbox_name(each)))
			windows->sandbox = each;
	windows->origin = value_origin(sandbox);
	windows->shared_desktop = value_is(desktop, "false");
	windows->desktop_origin = value_origin(desktop);
	const struct value *accepted = stack_get(
		stack_descend(loader->arena, loader->layers, "ultari"), "unelevated_accepts");
	windows->accepts_secrets = accepted && value_holds(accepted, "secrets");
	windows->accepts_deletion = accepted && value_holds(accepted, "deletion");
	return constrain(loader, requirements);
}
