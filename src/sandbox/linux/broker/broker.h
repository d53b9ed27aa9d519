/*
 * The broker answers the calls that the filter traps: it explains what the policy refuses, and
 * does on the command's behalf what the policy allows and the walls cannot express.
 *
 * The command can change a call's arguments after we have read them. So a handler lets a call
 * continue only if the walls judge every outcome rightly. Otherwise it copies the arguments once,
 * resolves them to descriptors, decides on what it opened, and acts on that.
 *
 * Handlers run one at a time, under `lock`. One that must block steps aside first (waits.h).
 */
#pragma once

#include <linux/seccomp.h>
#include <pthread.h>
#include <stdbool.h>

#include "sandbox/linux/plan.h"
#include "sandbox/sandbox.h"

enum { BROKER_STACK_BYTES = 512 * 1024 };

struct broker {
	const struct plan *plan;
	const struct sandbox_request *request;
	pid_t keeper;
	int listener;
	int root;                  /* the sandbox's root directory */
	int proc;                  /* its /proc, writable */
	int own_fds;               /* our /proc/self/fd */
	const char *shared_memory; /* without namespaces, the folder that stands in for /dev/shm */

	pthread_mutex_t lock;
	bool has_answered, aborted, stopped;
};

/* Takes `listener`, and `proc`, which is -1 without namespaces. */
int broker_start(struct broker *broker, int listener, int proc, struct error *err);

/*
 * For the main thread, when the listener is readable. It answers the start-up check itself, and
 * leaves the rest to a thread that short commands never need. Returns whether to keep polling.
 */
bool broker_serve(struct broker *broker);

/* Starts another thread to receive calls. */
int broker_add_receiver(struct broker *broker);

/*
 * For sprint.h. Returns false, having changed nothing, for a call that would have to wait.
 * With `fetches`, the caller goes on on this core.
 */
bool broker_answer_at_once(struct broker *broker, const struct seccomp_notif *notice, bool fetches);

/* For a broker that cannot go on: fails every trapped call, and ends the command. */
void broker_abort(struct broker *broker);

/* After this no handler runs. Threads may linger, so `broker` itself must stay valid. */
void broker_stop(struct broker *broker);
