/*
 * The door through which a command speaks to its supervisor: prctl(DOOR_OPTION, REQUEST), which
 * the filter traps. Outside our sandbox the kernel answers EINVAL.
 */
#pragma once

#include <errno.h>
#include <sys/resource.h>

#include "sandbox/linux/plan.h"
#include "sandbox/sandbox.h"

enum {
	DOOR_OPTION = 0x554c5452, /* "ULTR" */
	DOOR_NO_BROKER = ENOTCONN,
	DOOR_TOO_DEEP = ELOOP,
	DOOR_TOO_MANY = EUSERS,
	DOOR_NOBODY_TO_ASK = ENOLINK,
};

enum door_request {
	DOOR_PROBE,    /* fails with EOPNOTSUPP, as any unknown request does */
	DOOR_DESCRIBE, /* gives a file that holds a struct nest (wire.h) */
	DOOR_SIBLING,  /* gives a link to a new sibling (link.h) */
	/* Takes a struct plea, its size, and room for PLEA_MAX_REPLY_BYTES. Gives 1 or 0. */
	DOOR_PLEA,
};

/* The only word on the command line of a sibling, and the descriptors that it starts with. */
#define SIBLING_NAME "ultari-sibling"
enum { SIBLING_LINK = 3, SIBLING_LIFELINE, SIBLING_NEST, SIBLING_FD_END };

/* The one packet on the lifeline, with the hotline, after which the sibling watches for its end. */
struct caller_limits {
	struct rlimit limits[RLIM_NLIMITS];
	int nice;
};

/* How many sandboxes lie around the one that this process supervises. */
void door_set_depth(unsigned depth);

/* Returns a file that holds the struct nest of this sandbox under `policy`, or a negative errno. */
int door_describe(const struct plan *plan, const struct policy *policy);

/* Copies as many whole lines as fit, with a NUL. Returns their length. */
size_t plea_copy_reply(const struct buffer *reply, char ret[static PLEA_MAX_REPLY_BYTES]);

/* Ends every sibling, and waits until nothing of them is left. The broker must have stopped. */
void door_close(void);
