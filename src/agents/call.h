/* Reads what an agent sends to its hook, and lists what the call would touch. No I/O. */
#pragma once

#include "agents/tools.h"
#include "base/json.h"

enum { CALL_MAX_BYTES = 64 << 20, CALL_MAX_WANTS = 10000, CALL_MAX_PATH = 4096 };

/* WANT_ATTACH is a read that happens only if there is such a file. */
enum want_kind { WANT_READ, WANT_WRITE, WANT_REPLACE, WANT_SEARCH, WANT_ATTACH, WANT_HOST };

struct want {
	enum want_kind kind;
	const char *target;   /* an absolute path, or HOST:PORT */
	const char *protocol; /* for a host */
};

enum call_event { EVENT_OTHER, EVENT_START, EVENT_PROMPT, EVENT_TOOL };

struct tool_use {
	enum call_event event;
	json_t *message;
	const char *session; /* or NULL */
	const char *cwd;     /* a clean path */

	const char *name;
	const struct tool *tool;          /* or NULL */
	const char *server, *server_tool; /* of an MCP tool; else NULL */
	json_t *input;
	/* `input` now has a full path, since an agent may read a short one otherwise than we do. */
	bool input_changed;
	const char *command; /* of a shell tool */
	LIST_OF(struct want) wants;
};

/* `ret` starts as zero. Fails for a call of which we cannot tell what it would touch. */
int tool_use_read(const struct site *site, const char *text, size_t length, struct tool_use *ret,
		  struct error *err);

static inline void tool_use_free(struct tool_use *call)
{
	json_decref(call->message);
}
#define AUTO_TOOL_USE __attribute__((cleanup(tool_use_free)))

/* The HOST:PORT of an http or WebSocket URL. Fails unless every reader would find that host. */
int url_find_host(const char *url, struct arena *arena, struct want *ret, struct error *err);

/* The last step of tool_use_read(). */
int tool_use_list_wants(const struct site *site, struct tool_use *call, struct error *err);

/* NULL unless the value is a string, and has no NUL in it. */
const char *whole_text(const json_t *value);
const char *text_member(const json_t *object, const char *key);
