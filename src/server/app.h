/* The permission side of Codex's app-server protocol, and our own methods beside it. */
#pragma once

#include "server/worker.h"
#include "store/question.h"

enum {
	APP_DEFAULT_TIMEOUT_MS = 10000,      /* of command/exec */
	APP_DEFAULT_OUTPUT_BYTES = 1 << 20,  /* of each of its streams, and of an item's output */
	APP_MAX_GATHERED_BYTES = 64 << 20,   /* of a stream that is not streamed */
	APP_MAX_THREADS = 4096,              /* loaded at once */
	APP_MAX_INSTRUCTION_BYTES = 1 << 20, /* kept; more than any review takes */
	APP_DESK_CHECK_MS = 250, /* how soon we learn that another's question was answered */
};

enum thread_state { THREAD_IDLE, THREAD_ACTIVE, THREAD_WAITING };

/* One that this client has started or resumed. Its settings are in the store. */
struct thread {
	struct thread *next;
	struct server *server;
	char *id, *project, *cwd;
	bool ephemeral;
	char *turn;       /* or NULL */
	bool interrupted; /* the turn ends with the last of its items */
	struct buffer instructions;
	struct item *items;       /* that are running */
	struct pending *pendings; /* the questions that the client has been sent */
	enum thread_state told;
};

/* A command, patch or request in a turn. */
struct item {
	struct item *next;
	struct thread *thread;
	struct worker *worker;
	char *id, *turn;
	json_t *shape; /* NULL for a request or a tool call, which we do not carry out */
	int64_t started_ms, review_started_ms;
	bool declined;
	struct buffer output;
	struct buffer unfinished[WORKER_STREAMS]; /* the start of a character */
};

static inline bool item_is_of_turn(const struct item *item)
{
	return item->thread->turn && strcmp(item->turn, item->thread->turn) == 0;
}

extern const struct method command_methods[], thread_methods[], turn_methods[], item_methods[],
	question_methods[];

/* The store of a server. Close it after use. */
struct store app_store(const struct server *server, struct arena *arena);

/* Commands */

/* What command/exec and ultari/command/run share. Returns the order, or NULL. */
json_t *command_prepare(struct call *call, const char *base, struct worker_request *request);

#define COMMAND_FIELDS                                                                             \
	MUST("command", TEXTS), MAY("cwd", TEXT), MAY("env", VARIABLES), MAY("timeoutMs", COUNT),  \
		MAY("processId", TEXT), MAY("tty", FLAG), MAY("size", OBJECT),                     \
		MAY("streamStdin", FLAG)

/* Threads and turns */

extern struct thread *loaded_threads;

/* The one that `threadId` names; or NULL, with the call's error set. */
struct thread *thread_of(struct call *call);

/* Puts the call's choices into the thread's settings. */
int thread_reconfigure(struct call *call, struct thread *thread);

/* Tells the client, if the status has changed. */
void thread_tell_status(struct thread *thread);

/* Adds the thread's id to `params`, and releases them. */
void thread_notify(const struct thread *thread, const char *method, json_t *params);

void threads_on_end(struct server *server);

json_t *turn_shape(const char *id, const char *status);
void turn_interrupt(struct thread *thread);

/* Ends a turn that was interrupted, once nothing of it runs. */
void turn_follow_items(struct thread *thread);

void turn_drop_approvals(const struct thread *thread);

/* Questions */

void questions_on_event(struct item *item, const json_t *event);

/* Answers those of `item` with no. */
void questions_drop(struct item *item);

/* Finds the thread's open questions, whoever asked them; sends them; and withdraws them. */
void questions_load(struct thread *thread);
void questions_resend(struct thread *thread);
void questions_forget(struct thread *thread);

void questions_on_response(struct server *server, const json_t *message);
void questions_on_wake(struct server *server);
