#include "sandbox/linux/nested/door.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "sandbox/linux/broker/call.h"
#include "sandbox/linux/broker/handlers.h"
#include "sandbox/linux/broker/holding.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/mail.h"
#include "sandbox/linux/nested/hotline.h"
#include "sandbox/linux/nested/link.h"

static struct {
	unsigned depth;
	struct sibling {
		pid_t pid;
		int lifeline;
	} siblings[NESTED_MAX_SIBLINGS];
	size_t count;
} door;

void door_set_depth(unsigned depth)
{
	door.depth = depth;
}

/* A new file each time, so that what a command does to its copy reaches no sibling. */
int door_describe(const struct plan *plan, const struct policy *policy)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct nest nest = { *policy, door.depth + 1, plan->namespaces, plan->holds_calls };
	nest.policy.grants = (grant_list){ 0 };
	FOR_EACH(grant, &policy->grants)
		if (grant->approved)
			LIST_PUSH(&arena, &nest.policy.grants, *grant);
	AUTO_WIRE struct wire wire = { 0 };
	if (!wire_nest(&wire, &nest))
		return -E2BIG;
	AUTO_CLOSE int fd = memfd_create("policy", MFD_CLOEXEC);
	ssize_t written = fd < 0 ? -1 : write(fd, wire.out.data, wire.out.length);
	if (written < 0)
		return -errno;
	return (size_t)written == wire.out.length ? fd_take(&fd) : -EFBIG;
}

/* The supervisor's own loop reaps them. */
static void forget_ended(void)
{
	for (size_t i = door.count; i-- > 0;) {
		struct sibling *sibling = &door.siblings[i];
		if (poll(&(struct pollfd){ .fd = sibling->lifeline }, 1, 0) <= 0)
			continue;
		close(sibling->lifeline);
		*sibling = door.siblings[--door.count];
	}
}

/* Asked of the kernel, because the caller would lie to be rid of a hard limit. */
static int send_limits(const struct call *call, int lifeline, int hotline)
{
	struct caller_limits caller = { 0 };
	for (int i = 0; i < RLIM_NLIMITS; i++)
		if (prlimit(call->tid, (enum __rlimit_resource)i, NULL, &caller.limits[i]) < 0)
			return -errno;
	caller.nice = getpriority(PRIO_PROCESS, (id_t)call->tid);
	return call_stands(call) ? link_send(lifeline, &caller, sizeof(caller), &hotline, 1)
				 : -ESRCH;
}

/* A fresh program, because a copy of this one would have lost its other threads. */
static int spawn(const int fds[static 3], pid_t *ret)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	int r = 0;
	/* By way of the standard streams, where none of `fds` can be. */
	for (int i = 0; i < 3 && r == 0; i++)
		r = posix_spawn_file_actions_adddup2(&actions, fds[i], i);
	for (int i = 0; i < 3 && r == 0; i++)
		r = posix_spawn_file_actions_adddup2(&actions, i, SIBLING_LINK + i);
	if (r == 0)
		r = posix_spawn_file_actions_addclosefrom_np(&actions, SIBLING_FD_END);
	/* It inherits this thread's mask, in which every signal is blocked. */
	if (r == 0)
		r = posix_spawn(ret, "/proc/self/exe", &actions, NULL,
				(char *[]){ SIBLING_NAME, NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	return -r;
}

static int start_sibling(const struct call *call)
{
	forget_ended();
	if (door.depth >= NESTED_MAX_DEPTH)
		return -DOOR_TOO_DEEP;
	if (door.count == NESTED_MAX_SIBLINGS)
		return -DOOR_TOO_MANY;

	AUTO_CLOSE int link = -1;
	AUTO_CLOSE int far_link = -1;
	AUTO_CLOSE int lifeline = -1;
	AUTO_CLOSE int far_lifeline = -1;
	AUTO_CLOSE int hotline = -1;
	AUTO_CLOSE int far_hotline = -1;
	AUTO_CLOSE int nest = door_describe(call_plan(call), call->policy);
	pid_t pid = 0;
	int r = nest < 0 ? nest : mail_pair(&link, &far_link);
	if (r == 0)
		r = mail_pair(&lifeline, &far_lifeline);
	if (r == 0)
		r = mail_pair(&hotline, &far_hotline);
	if (r == 0)
		r = hotline_serve(call->broker, fd_take(&hotline));
	if (r == 0)
		r = send_limits(call, lifeline, far_hotline);
	if (r == 0)
		r = spawn((int[]){ far_link, far_lifeline, nest }, &pid);
	if (r < 0)
		return r;
	door.siblings[door.count++] = (struct sibling){ pid, fd_take(&lifeline) };
	return fd_take(&link);
}

size_t plea_copy_reply(const struct buffer *reply, char ret[static PLEA_MAX_REPLY_BYTES])
{
	const char *text = buffer_text(reply);
	size_t length = reply->length;
	if (length >= PLEA_MAX_REPLY_BYTES) {
		const char *end = memrchr(text, '\n', PLEA_MAX_REPLY_BYTES - 1);
		length = end ? (size_t)(end + 1 - text) : 0;
	}
	*(char *)mempcpy(ret, text, length) = '\0';
	return length;
}

static long hear_plea(struct call *call)
{
	char bytes[PLEA_MAX_BYTES];
	size_t size = call->args[3];
	int r = size > sizeof(bytes) ? -E2BIG : call_read(call, call->args[2], bytes, size);
	if (r < 0)
		return r;
	AUTO_ARENA struct arena arena = { 0 };
	struct wire wire = wire_reader(&arena, bytes, size);
	struct plea plea = { 0 };
	if (!wire_plea(&wire, &plea) || !plea.grants.count)
		return -EBADMSG;
	if (!call->broker->request->on_plea)
		return -DOOR_NOBODY_TO_ASK;

	AUTO_BUFFER struct buffer reply = { 0 };
	struct outcome outcome;
	r = holding_wait(call, (struct matter){ .plea = &plea }, &outcome, &reply);
	char text[PLEA_MAX_REPLY_BYTES];
	if (r == 0)
		r = call_write(call, call->args[4], text, plea_copy_reply(&reply, text) + 1);
	return r < 0 ? r : outcome.policy != NULL;
}

long on_door(struct call *call)
{
	if (call->args[1] == DOOR_PLEA)
		return hear_plea(call);
	AUTO_CLOSE int fd = -EOPNOTSUPP;
	if (call->args[1] == DOOR_DESCRIBE)
		fd = door_describe(call_plan(call), call->policy);
	else if (call->args[1] == DOOR_SIBLING)
		fd = start_sibling(call);
	return fd < 0 ? fd : call_answer_with(call, fd, true);
}

void door_close(void)
{
	for (size_t i = 0; i < door.count; i++)
		close(door.siblings[i].lifeline);
	while (door.count > 0)
		(void)TEMP_FAILURE_RETRY(waitpid(door.siblings[--door.count].pid, NULL, 0));
	hotline_finish();
}
