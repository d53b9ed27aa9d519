/*
 * Runs one command inside the boundary that a policy describes. The sandbox reports what it
 * refuses through a callback, and knows nothing of approval.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/wait.h"
#include "policy/policy.h"

enum edge_kind {
	EDGE_PATH,   /* `target` is a real path */
	EDGE_HOST,   /* `target` is a name or an address, with `port` */
	EDGE_SOCKET, /* `target` is a Unix socket of the host: a real path or "@NAME" */
};

/* One operation that the policy does not allow. Its strings last only for the callback. */
struct edge {
	enum edge_kind kind;
	/* "read", "write", "create", "remove", "rename", "link", "metadata" or "connect" */
	const char *op;
	const char *target;
	uint16_t port;
	/* EDGE_HOST: "udp", "dns" or a proxy_protocol_name(). NULL once the host has passed. */
	const char *protocol;
	enum path_op path_op;            /* EDGE_PATH */
	struct path_decision path;       /* EDGE_PATH */
	struct network_decision network; /* EDGE_HOST and EDGE_SOCKET */
};

/* What the sandbox knows when it holds a call or a request. It lasts only for the callback. */
struct hold {
	const struct policy *policy; /* the newest */
	/*
	 * The caller's program, then the script that it runs if it is an interpreter, then the same
	 * for each of its ancestors inside. Real paths. Empty where the caller is not known.
	 */
	string_list callers;
	waitable abandoned;   /* ready once the command has ended */
	unsigned late_grants; /* see hold_defers() */
};

/* Whether a grant of this kind cannot help the running command, but only the next. */
static inline bool hold_defers(const struct hold *hold, enum grant_kind kind)
{
	return hold->late_grants >> kind & 1;
}

/* Zero is a no. */
struct widening {
	/* The newest policy and the grants that were approved. It must outlast sandbox_run(). */
	const struct policy *policy;
	bool once;          /* for the held operation alone */
	const char *script; /* or only for calls that have this among their `callers`; or NULL */
};

enum { PLEA_MAX_GRANTS = 64, PLEA_MAX_BYTES = 16 << 10, PLEA_MAX_REPLY_BYTES = 24 << 10 };

/* From `ultari request`, inside. Nothing here was checked but its size. */
struct plea {
	string_list grants; /* their paths are absolute */
	const char *reason;
};

/* A command that an ultari inside runs in a sibling sandbox, as it starts and as it ends. */
struct inner_run {
	const char *id;
	/* The command is a shell line. Both are cut if very long, and NULL at the end. */
	const char *command, *cwd;
	int status;
	int64_t ms;
};

struct sandbox_request {
	const struct policy *policy;
	char *const *argv; /* argv[0] is looked up in the PATH of `envp`, inside the sandbox */
	char *const *envp;
	const char *command; /* what an outer sandbox is to log in place of `argv`, or NULL */
	uint64_t timeout_ms; /* 0 for none */
	/* Called from another thread, one call at a time, and never after sandbox_run() returns. */
	void (*on_edge)(void *context, const struct edge *edge);
	/*
	 * These may be NULL, and may take as long as a person does: only the caller waits. They too
	 * come one at a time, though beside on_edge(). An edge whose verdict is ASK comes here
	 * first, judged again by the newest policy if it had to queue, and to on_edge() only after
	 * a no.
	 */
	struct widening (*on_hold)(void *context, const struct edge *edge, const struct hold *hold);
	/* `reply` is what `ultari request` prints: escaped lines. It exits with 0 after a yes. */
	struct widening (*on_plea)(void *context, const struct plea *plea, const struct hold *hold,
				   struct buffer *reply);
	/* One call at a time, beside all the others. May be NULL. */
	void (*on_inner_run)(void *context, const struct inner_run *run);
	/* From any thread: an edge that needs no answer, so it must not queue. May be NULL. */
	bool (*skips_hold)(const struct edge *edge);
	void *context;
	bool own_terminal; /* questions use ours, so the command gets another, which we relay */
	/* A private folder where commands that share one loopback find each other, or NULL. */
	const char *meeting_place;
};

/* Why the sandbox ended a command that was running. */
enum interruption {
	INTERRUPTION_NONE,
	INTERRUPTION_UNCOVERED, /* with no broker, the host replaced a protected path */
	INTERRUPTION_BROKEN,    /* the broker or the keeper failed, or was killed */
};

struct sandbox_result {
	int status;     /* the command's own, 128+N after signal N, or one from base/status.h */
	int exec_errno; /* why argv[0] did not start, when `status` is 126 or 127; else 0 */
	bool timed_out;
	enum interruption interruption;
	bool ended_background_jobs; /* processes were still running when the command exited */
};

/*
 * Runs the command on our standard streams, passes signals on, and waits until nothing of it is
 * left. On failure nothing ran. A Linux process calls this once, and has no other children.
 */
int sandbox_run(const struct sandbox_request *request, struct sandbox_result *ret,
		struct error *err);

/*
 * A hint, before the policy is loaded, that a sandbox_run() is to come. The process must keep its
 * stdout and stderr, and end through exit(), which clears away the last of it.
 */
void sandbox_expect_run(const char *meeting_place);

/*
 * Linux only. Builds what it can of the sandbox for `request`, which has no command yet. A later
 * sandbox_run() uses that if it would have built the same. Returns what becomes ready when it is
 * better discarded, as it would keep a file system of the host's mounted; or NONE.
 */
waitable sandbox_build_ahead(const struct sandbox_request *request);

/* Call this before exiting, even if it was used. */
void sandbox_discard_ahead(void);

/* From inside one of our sandboxes, asks its supervisor for more, and waits for the answer. */
int sandbox_plead(const struct plea *plea, bool *ret_granted, struct buffer *reply,
		  struct error *err);

/* Inside one of our sandboxes, narrows `policy` to what a command would really get. */
int sandbox_narrow(struct policy *policy, struct error *err);

/* paths_decide(), and what the sandbox adds after a look at the disk: git's nested repositories. */
struct path_decision sandbox_decide_path(const struct path_policy *paths, enum path_op op,
					 const char *path);

/* Call this first. It does not return in a process that a supervisor started for its own ends. */
void sandbox_serve_if_sibling(char *const *argv);

/* One finding about this host. */
struct sandbox_check {
	const char *name;
	bool ok;
	const char *detail;
	const char *remedy; /* NULL if none is needed */
};

typedef LIST_OF(struct sandbox_check) sandbox_check_list;

struct sandbox_survey {
	const char *backend;    /* how `policy` is enforced here, or NULL if it cannot be */
	const char *problem;    /* then the missing piece and its remedy */
	enum watch seen;        /* which blocked calls really reach the callback */
	string_list shortfalls; /* what this backend cannot do here */
	/* From sandbox_examine(): the pieces, each really tried, and what lies around us. */
	sandbox_check_list checks, notes;
};

void sandbox_survey(const struct policy *policy, struct arena *arena, struct sandbox_survey *ret);

/* A survey, and all that `doctor` adds. With no `policy`, a plain read-only one is tried. */
void sandbox_examine(const struct policy *policy, struct arena *arena, struct sandbox_survey *ret);
