/* A path from the command, resolved in its view to descriptors and the real path that they have. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "sandbox/linux/broker/call.h"

/* The longest real path that the broker can judge. What lies deeper gives ENAMETOOLONG. */
enum { PLACE_PATH_MAX = 4 * PATH_MAX };

struct place {
	/* Either `name` in directory `parent`, or the very file that `file` holds. */
	int parent, file;
	char name[NAME_MAX + 1];
	bool exists;
	struct stat st;    /* if it exists; a link that was not followed is described itself */
	bool wants_folder; /* the path ended in a slash */
	bool unlinked;     /* `file` no longer has the name in `path` */
	bool anonymous;    /* a pipe, socket or memfd: no path, and so no rule */
	char path[PLACE_PATH_MAX]; /* after EACCES, the path that could not be entered */
};

void place_init(struct place *place);
void place_close(struct place *place);
/* A macro, because an initialiser would clear the whole path buffer on every call. */
#define AUTO_PLACE(variable)                                                                       \
	__attribute__((cleanup(place_close))) struct place variable;                               \
	place_init(&(variable))

enum resolve {
	FOLLOW_LAST = 1 << 0,
	ALLOW_EMPTY = 1 << 1, /* an empty or null path means `dir_fd` itself */
	NAME_ONLY = 1 << 2,   /* the last name is to be made or removed: a slash follows no link */
	TO_CHANGE = 1 << 3,   /* it takes the turns of steady.h, and may give their results */
};

/* `dir_fd` is the caller's. That the last name is absent is no error. */
int place_resolve(const struct call *call, int dir_fd, const char *path, unsigned how,
		  struct place *ret);

/* The same, for the call's arguments number `dir_arg` and the next. */
int place_resolve_args(const struct call *call, int dir_arg, unsigned how, struct place *ret);

/*
 * Makes sure that `file` holds the existing file, and that `st` describes it. One of another type
 * than was seen before gives ENOENT, since a verdict may rest on that.
 */
int place_pin(struct place *place);

/* A path by which we reach our own descriptor `fd`. */
struct fd_link {
	char path[32];
};
struct fd_link fd_link(int fd);
