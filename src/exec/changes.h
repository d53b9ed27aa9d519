/*
 * Changes to several files, made all or not at all. Each system has its own file behind this
 * header. No link is ever followed, so what is opened is what has the real path that the caller
 * judged; from then on only descriptors are used. Functions return 0 or a negative errno.
 */
#pragma once

#include <errno.h>

#include "patch/patch.h"

#define CHANGE_TEMPORARY_PREFIX ".ultari-patch-"

/* Results that have a meaning of their own here. change_strerror() puts them into words. */
enum {
	CHANGE_NOT_PLAIN = -EBADFD,
	CHANGE_OVERTAKEN = -ESTALE,
	CHANGE_LINKED = -EMLINK,
};

enum change_kind {
	CHANGE_NONE, /* the file is only read */
	CHANGE_WRITE,
	CHANGE_REMOVE,
};

struct change {
	enum change_kind kind;
	const char *path;   /* a real path */
	bool in_place;      /* no temporary file may stand beside it */
	size_t new_folders; /* how many of the folders above it may be made */
	span_list content;
	const struct change *moved_from; /* whose permissions it takes, or NULL */
	struct change_state *state;      /* set by change_open() */
};

typedef LIST_OF(struct change *) change_list;

struct changes;

/* `confined` gives up, for the whole process, each privilege that a sandboxed command lacks. */
int changes_begin(struct arena *arena, bool confined, struct changes **ret);

/* Opens what there is of the file and its folders. With `ret_old`, it must exist and is read. */
int change_open(struct changes *changes, struct change *change, struct span *ret_old);

/*
 * Makes the opened changes. On failure `ret_failed` is the one at fault and all is as it was, but
 * for the real paths in `ret_unrestored`.
 */
int changes_commit(struct changes *changes, const struct change **ret_failed,
		   string_list *ret_unrestored);

const char *change_strerror(int result);

/* For each system's commit: a stage is done for all changes before the next. NULL ends them. */
typedef int change_stage(struct changes *changes, const struct change *change);
int changes_run_stages(struct changes *changes, const change_list *list,
		       change_stage *const *stages, const struct change **ret_failed);

void changes_end(struct changes **changes);
#define AUTO_CHANGES __attribute__((cleanup(changes_end)))
