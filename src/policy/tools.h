/* Which MCP tools may be called, and which ask first: [mcp_servers] and [apps]. No I/O. */
#pragma once

#include <stdbool.h>

#include "policy/approval.h"

/* One key of [mcp_servers.SERVER] or [apps.SERVER], or of its [tools.TOOL]. */
struct tool_setting {
	bool of_app;
	const char *server;
	const char *tool; /* or NULL */
	const char *key;  /* "" stands for the table itself */
	const char *text;
	string_list items;
	struct origin origin;
};

/* A later setting replaces an earlier one. */
typedef LIST_OF(struct tool_setting) tool_settings;

struct listed_server {
	const char *name;
	const char *command; /* NULL if it is identified in some other way */
};

/* An administrator's [mcp_servers]: no other server may be used. */
struct server_list {
	LIST_OF(struct listed_server) servers;
	struct origin origin;
};

/* Zero is the default policy. */
struct tool_policy {
	tool_settings own;
	LIST_OF(tool_settings) bounds; /* a project's or an administrator's, which only tighten */
	LIST_OF(struct server_list) lists;
};

/* A server's own claims about a tool. Zero is a tool of which nothing is known. */
struct tool_hints {
	bool read_only;                    /* readOnlyHint is true */
	bool destructive, not_destructive; /* destructiveHint is true, or false */
	bool closed_world;                 /* openWorldHint is false */
};

struct tool_call {
	const char *server, *tool;
	struct tool_hints hints;
};

struct tool_decision {
	enum verdict verdict;
	bool disabled;    /* a DENY that holds under every approval policy */
	const char *rule; /* with its origin. Not escaped */
};

struct policy;

struct tool_decision tools_decide(const struct policy *policy, const struct tool_call *call,
				  struct arena *arena);

/* The rule that bars the whole server, or NULL. `command` is NULL where it is not known. */
const char *tools_server_bar(const struct tool_policy *tools, const char *server,
			     const char *command, struct arena *arena);

/* An app's own `approvals_reviewer`, or NULL. */
const char *tools_reviewer(const struct tool_policy *tools, const char *server);
