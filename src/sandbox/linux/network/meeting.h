/*
 * How the commands of a session find each other. All of it is record locks on one empty file. A
 * lock ends with its holder, and the kernel says who that is, so nothing is ever out of date.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
	/* A command waits this long for another to finish starting, and then goes alone. */
	MEETING_PATIENCE_MS = 10000,
	/* Past this many, a command's sockets are its own alone. */
	MEETING_SOCKETS_MAX = 16384,
};

/* If that fails, as on a full disk, the command meets nobody. */
void meeting_open(const char *folder);
void meeting_close(void);

/* With namespaces */

/*
 * Returns a pidfd of the keeper of one of the session's commands, or -1 if there is none. Until a
 * child of ours calls meeting_attend() or ends, no other command is told that there is none.
 */
int meeting_find(void);

/* A guess at whether meeting_find() would find one. The meeting must not be open. */
bool meeting_seems_attended(const char *folder);

/* What a child of ours inherits of the meeting. One that was started too early is sent it. */
struct meeting_ticket {
	int fd; /* or -1 */
	off_t door;
};

struct meeting_ticket meeting_ticket(void);
void meeting_use_ticket(struct meeting_ticket ticket);

/* For a keeper whose namespaces are fit to be joined. They can be for as long as it lives. */
void meeting_attend(void);

/* Without them. Any thread may call these, one at a time. */

void meeting_share_socket(uint64_t cookie);

/* Whether another running command has shared it. */
bool meeting_has_socket(uint64_t cookie);
