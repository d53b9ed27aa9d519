/* Layers, profiles, trust and requirements, resolved into a policy. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/memory.h"
#include "policy/policy.h"

/* A grant that someone said yes to. Its path was real then, and must still be. */
struct approved_grant {
	const char *text;
	const char *source; /* such as "approved for this project" */
	bool typed;         /* no approval after all, but a --grant that is being loaded again */
};

typedef LIST_OF(struct approved_grant) approved_grant_list;

/* The command line as it was typed: config_load() checks every value. Zero is no flag at all. */
struct config_options {
	const char *sandbox;            /* -s */
	const char *approval;           /* -a */
	const char *permission_profile; /* -P */
	const char *config_profile;     /* -p */
	const char *directory;          /* -C */
	const char *watch;              /* --watch */
	/* Relative paths in these two start from `directory`. */
	string_list add_dirs;  /* --add-dir */
	string_list grants;    /* --grant */
	string_list published; /* --publish */
	string_list overrides; /* -c, each KEY=VALUE */
	/* Absolute paths that are protected as .claude is, for the agent at hand. */
	string_list protected_paths;
	/* That agent's temp folder, and a glob for its own files there; or NULL. */
	const char *agent_temp, *agent_temp_glob;
	approved_grant_list approved;
	const char *report; /* the real path of an open --report file, which no grant opens */
	/* Sees the policy once it has its project and profile, and may add to `approved`. */
	void (*on_profile)(void *context, const struct policy *policy);
	void *context;
	bool escalated; /* all is open but what the user or the administrator denied */
	bool approve_for_me;
	bool yolo;
	char *const *environment; /* ours, as main() got it */
	const char *system_root;  /* for tests: stands in for "/etc". No flag or variable sets it */
};

/* The policy may point into `options`' strings. Release it with policy_free(). */
int config_load(const struct config_options *options, struct policy *ret, struct error *err);

/* The state folder, whether or not it exists. NULL with no home. */
const char *config_state_folder(char *const *environment, struct arena *arena);

struct cache_places {
	const char *store;     /* the real path of the folder of private caches, or NULL */
	const char *workspace; /* a real path */
};

int config_find_caches(const struct config_options *options, struct arena *arena,
		       struct cache_places *ret, struct error *err);

/* One setting of a project that gives more than :workspace does. */
struct opening {
	const char *setting; /* `KEY = VALUE`; not escaped */
	struct origin origin;
	bool accepted;           /* by an earlier config_trust_accept() */
	bool applies_in_sandbox; /* it waits only under full access and approval `untrusted` */
};

/* What trusting the project around `options->directory` would mean. */
struct trust_review {
	struct arena arena; /* owns everything below */

	const char *project; /* a real path: the repository's root, or else the directory */
	bool version_controlled;
	enum trust trust; /* as it stands */
	struct origin trust_origin;
	string_list files; /* the project's config and rules files */
	/* What those open beyond :workspace. Empty if nothing. */
	LIST_OF(struct opening) openings;
	const char *record_path; /* where the answer is kept */
	const char *record;      /* what accepting writes there */
};

int config_trust_review(const struct config_options *options, struct trust_review *ret,
			struct error *err);

/* Trusts the project and accepts exactly the openings in `review`, not what is on disk now. */
int config_trust_accept(const struct trust_review *review, struct error *err);

/* The project then counts as never trusted, whatever Codex's files say. */
int config_trust_withdraw(const struct config_options *options, const char **ret_project,
			  struct arena *arena, struct error *err);

static inline void trust_review_free(struct trust_review *review)
{
	arena_free(&review->arena);
}
#define AUTO_TRUST_REVIEW __attribute__((cleanup(trust_review_free)))
