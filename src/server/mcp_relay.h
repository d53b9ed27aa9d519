/* What the parts of `ultari mcp` share. One thread relays, and each question has a process. */
#pragma once

#include "server/mcp.h"
#include "server/mcp_message.h"

enum {
	MCP_MAX_QUESTIONS = 32,        /* that wait at once; a further call is refused */
	MCP_MAX_TOOLS = 10000,         /* whose annotations are kept; the others ask */
	MCP_MAX_LISTINGS = 64,         /* tools/list requests that await their answer */
	MCP_MAX_ARGUMENTS = 256 << 10, /* bytes of a call that is put to someone */
	MCP_SHOWN_ARGUMENTS = 4 << 10, /* of those, in the client's form */
	MCP_GRACE_MS = 5000,           /* for the server to end, before each stronger signal */
};

#define MCP_STATE_KEY "codex/sandbox-state-meta"

struct mcp_peer {
	struct line_reader from;
	struct line_writer to;
	size_t replied; /* bytes of our own replies, since `to` last had room */
};

/* A call that waits for a yes. */
struct mcp_held {
	struct mcp_message call; /* no `json` while the place is free */
	struct line_reader asker;
	json_t *question; /* its id on the desk, while the client has a form for it; or NULL */
	bool cancelled;   /* so it gets no response */
};

struct mcp_relay {
	const struct mcp_request *request;
	struct job_request job_request; /* with a session of our own, if none was named */
	struct mcp_peer client, server;
	const char *id_prefix; /* of our requests to the client; the server cannot guess it */

	bool client_has_forms, server_wants_state, has_asked;
	json_t *initializing; /* the id of that request, or NULL */
	json_t *listings;     /* an array of the ids of tools/list requests */
	json_t *hints;        /* for each tool's name, an array in the order of struct tool_hints */
	struct mcp_held held[MCP_MAX_QUESTIONS];
};

/* mcp_relay.c */
void mcp_from_client(struct mcp_relay *relay, struct line line);
void mcp_from_server(struct mcp_relay *relay, struct line line);
void mcp_pass_on(struct mcp_peer *peer, const struct mcp_message *message);
/* Releases `reply`. */
void mcp_reply(struct mcp_peer *peer, json_t *reply);

/* mcp_calls.c. The first may take the message, and leave it zero. */
void mcp_call_judge(struct mcp_relay *relay, struct mcp_message *call);
void mcp_call_conclude(struct mcp_relay *relay, struct mcp_message *call, const char *refusal);
void mcp_tools_learn(struct mcp_relay *relay, struct mcp_message *listing);

/* mcp_questions.c */
struct mcp_plea {
	const char *tool;
	const char *name; /* SERVER/TOOL */
	struct tool_decision decision;
	const char *reviewer;    /* the app's own, or NULL */
	const json_t *arguments; /* set once the question starts */
};

int mcp_question_start(struct mcp_relay *relay, struct mcp_message *call,
		       const struct mcp_plea *plea, struct error *err);
/* In the asker's process. It writes lines to `fd`, and gives up once that is readable. */
void mcp_question_ask(const struct mcp_relay *relay, const struct mcp_plea *plea, int fd);
void mcp_question_hear_asker(struct mcp_relay *relay, struct mcp_held *held);
void mcp_question_hear_client(struct mcp_relay *relay, const struct mcp_message *response);
/* With no `id`, all of them. */
void mcp_questions_cancel(struct mcp_relay *relay, const json_t *id);

/* mcp_state.c */
json_t *mcp_sandbox_state(const struct policy *policy);

/* Each system's own. Starting returns our end of the asker's stream. */
int mcp_asker_start(const struct mcp_relay *relay, const struct mcp_plea *plea, struct error *err);
void mcp_asker_abandon(int fd);
