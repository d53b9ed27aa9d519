/*
 * Handing in a descriptor wakes the caller and then the broker, and the kernel puts each on an
 * idle core if there is one. Waking a core costs several times what the call does.
 *
 * But the kernel counts a core as idle if only a SCHED_IDLE thread runs on it. So while file after
 * file is opened and a core is to spare, such a thread of ours keeps to one core and takes the
 * calls, and the callers stay with it. Nothing about the command is changed. A SCHED_IDLE thread
 * starves under load, cannot become ordinary again and passes its policy on, so it gives way at
 * anything unusual.
 */
#pragma once

#include <stdint.h>

#include "sandbox/linux/broker/call.h"

/* What the receiver has seen of late. Starts as zeros. */
struct pace {
	int64_t first_ns, last_ns; /* of the calls that have come in quick succession */
	unsigned calls, opens;
	unsigned setbacks; /* sprints in a row that did not pay */
};

/* Notes a call, and whether it was answered with a file. Returns whether to sprint. */
bool sprint_is_due(struct pace *pace, bool opened);

/*
 * Has another thread receive for as long as that pays. Returns whether it left a call in `ret`,
 * received but not answered.
 */
bool sprint_run(struct broker *broker, struct pace *pace, struct seccomp_notif *ret);
