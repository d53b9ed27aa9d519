/* The agents' built-in tools, and which of their arguments say what they touch. */
#pragma once

#include "agents/agents.h"

enum tool_kind {
	TOOL_INERT, /* it touches nothing itself, though it may start tools that we then see */
	TOOL_SHELL,
	TOOL_READ,
	TOOL_WRITE,
	TOOL_SEARCH, /* it reads all that lies below a folder */
	TOOL_PATCH,
	TOOL_FETCH, /* each URL in the argument */
	TOOL_TASK,  /* it attaches the file of each @name in the argument */
};

struct tool {
	enum agent_id agent;
	enum tool_kind kind;
	const char *names;    /* "a|b|c" */
	const char *argument; /* the command, path, patch, URL or prompt */
	const char *pattern;  /* of a search: the argument that chooses files; or NULL */
};

/* NULL for a tool that we do not know. */
const struct tool *tool_find(enum agent_id agent, const char *name);
