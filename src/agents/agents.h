/* What we know of each coding agent: plain data, and where its files are. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/realpath.h"

enum agent_id { AGENT_CODEX, AGENT_CLAUDE, AGENT_GEMINI, AGENT_OPENCODE, AGENT_COUNT };

/* Its lists are written "a|b|c". */
struct agent {
	enum agent_id id;
	const char *name; /* of its program, and on our command line */
	const char *title;
	const char *route; /* the file in its folder that `install` changes */
	/* Through these it runs programs: the first in its folder, the second in a project or above
	 * it. */
	const char *settings, *project_settings;
	const char *temp_glob;    /* what it later reads or runs in the temp folder; or NULL */
	const char *off_switches; /* its options that would take the route away */
	const char *logins;       /* in its folder */
	const char *hosts;        /* of its models and its login */
	const char *variables;    /* patterns of those that hold its keys and base URLs */
};

extern const struct agent agents[AGENT_COUNT];

/* An agent on this machine. The paths are absolute, and links in them are not followed. */
struct site {
	const struct agent *agent;
	char *const *environment;
	struct arena *arena;
	const char *home;
	const char *folder;  /* the agent's settings */
	const char *ours;    /* our files for it, which no sandboxed command can write */
	const char *program; /* ultari */
};

/* `name` may be NULL, which is an error like any other unknown name. */
int site_find(const char *name, char *const *environment, struct arena *arena, struct site *ret,
	      struct error *err);

/* What `variable` names, if that is absolute; else `usual` in the home folder. */
const char *site_place(const struct site *site, const char *variable, const char *usual);

/* Adds each of `names` to `list`, after `prefix`. */
void site_add_each(const struct site *site, const char *prefix, const char *names,
		   string_list *list);

/* Stands for wherever a link in /proc leads. */
#define AGENTS_OWN_PROC "/proc/self"

/*
 * As resolve(), for a path that the agent will open. A link in /proc may lead the agent elsewhere
 * than us, so a path through one gives AGENTS_OWN_PROC, as present.
 */
struct resolved resolve_for_agent(struct resolver *resolver, const char *base, const char *path);

/* The folder in which the agent makes its temporary files. */
const char *site_temp_folder(const struct site *site);

/* Adds the files through which a command could undo the route, or have the agent run a program.
 * `workspace` is as typed, or NULL. */
void site_add_protected(const struct site *site, const char *workspace, string_list *paths);
