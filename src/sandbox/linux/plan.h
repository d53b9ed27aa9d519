/*
 * A policy and a host, turned into plain data: what each wall does, and what is left to the
 * broker. The code that applies a plan decides nothing.
 */
#pragma once

#include <stdbool.h>

#include "policy/policy.h"
#include "sandbox/linux/host.h"

/* What the system call filter has to do beyond its fixed refusals. */
enum duty {
	DUTY_BROKER = 1 << 0,         /* writes and connections go to the broker */
	DUTY_READS = 1 << 1,          /* so does every open */
	DUTY_SHARED_HOST = 1 << 2,    /* no namespaces: mounts, processes and IPC are the host's */
	DUTY_SHARED_NETWORK = 1 << 3, /* no network namespace */
	DUTY_LOOPBACK = 1 << 4,       /* …and yet the network is closed */
	DUTY_SOCKETS = 1 << 5,        /* the broker sees each socket made */
	DUTY_SIGNALS = 1 << 6,        /* nothing else keeps signals inside */
	DUTY_RESTART = 1 << 7,        /* interrupted trapped calls need the tracer */
	DUTY_UNIX_PAIRS = 1 << 8,     /* nothing can judge a Unix address, so none is usable */
	DUTY_DATAGRAMS = 1 << 9,      /* the broker judges and sends UDP that has an address */
	DUTY_FILE_TIMES = 1 << 10,    /* the broker also sets times by descriptor */
	DUTY_SESSION = 1 << 11,       /* other commands may be in the network namespace */
	DUTY_PIDFDS = 1 << 12, /* …and nothing else keeps their descriptors from this one */
};

enum mount_kind {
	MOUNT_WRITABLE,
	MOUNT_READ_ONLY,
	MOUNT_PIN,           /* a folder on itself, so that it cannot be renamed */
	MOUNT_MASK,          /* an empty, closed stand-in */
	MOUNT_SHARED_MEMORY, /* an empty, writable folder */
	MOUNT_TERMINALS,
	MOUNT_PROC,
};

struct mount_step {
	enum mount_kind kind;
	const char *path;
	size_t outer; /* the step that it lies directly in, counted from 1; or 0 */
};

enum right { RIGHT_READ = 1, RIGHT_LIST = 2, RIGHT_WRITE = 4, RIGHT_CONNECT = 8 };

struct wall_rule {
	const char *path;
	unsigned rights;
	bool inside; /* `path` is one of our own mounts, so the rule is added from there */
};

struct plan {
	struct arena arena;
	const struct policy *policy;
	struct path_policy paths; /* the policy's; with no broker, as plain rules only */
	struct host host;

	bool confined; /* false for full access */
	bool namespaces;
	unsigned duties;
	/* Landlock lets through opens that the policy forbids, so none may be left to it. */
	bool broker_is_wall;
	bool is_sibling;           /* so the questions are those of `policy->outer` */
	bool holds_calls;          /* a refusal may become a question, and the policy wider */
	const char *meeting_place; /* of the commands that share its loopback, or NULL */

	LIST_OF(struct mount_step) mounts; /* parents first */
	LIST_OF(struct wall_rule) walls;
	/* Readable folders with something hidden below: their other entries are granted singly. */
	string_list carved;
	struct path_policy hidden; /* the denies alone, to find one below a folder at once */
	unsigned carved_rights;
	string_list stand_ins; /* paths that must exist in order to be mounted on; parents first */
};

/* Fails, naming the missing piece, if `host` cannot enforce `policy`. */
int plan_make(const struct policy *policy, const struct host *host, struct plan *ret,
	      struct error *err);
void plan_free(struct plan *plan);

/* For when someone can answer questions. It takes a broker that watches. */
void plan_hold_calls(struct plan *plan);

/* What keeps a closed loopback from being shared with a session, or NULL. */
const char *plan_loopback_obstacle(const struct plan *plan);

/* For a command of a session. It changes nothing where the loopback cannot be shared. */
void plan_share_loopback(struct plan *plan, const char *meeting_place);

static inline bool plan_has(const struct plan *plan, enum duty duty)
{
	return plan->duties & duty;
}

/* Whether a host beyond the sandbox is to be had through the proxy, now or after a yes. */
bool plan_reaches_hosts(const struct plan *plan);

/* Whether Landlock itself lets the command write at `path`. */
bool plan_walls_write(const struct plan *plan, const char *path);

bool plan_has_writable_parent(const struct path_policy *paths, const char *path);
