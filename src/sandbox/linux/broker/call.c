#include "sandbox/linux/broker/call.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "sandbox/linux/broker/threads.h"
#include "sandbox/linux/broker/turns.h"
#include "sandbox/linux/edges.h"
#include "sandbox/linux/holds/holds.h"
#include "sandbox/linux/kernel.h"

/* The smallest page size. A string may end just before a page that is not mapped. */
enum { PAGE_BYTES = 4096 };

/* Most paths are shorter, and every byte that is read costs time. */
enum { FIRST_READ_BYTES = 256 };

static struct iovec remote(uint64_t address, size_t size)
{
	return (struct iovec){ (void *)(uintptr_t)address, size }; /* NOLINT(performance-*) */
}

static int transferred(ssize_t length, size_t size)
{
	if (length < 0 && errno != EFAULT)
		return -EACCES;
	return (size_t)length == size ? 0 : -EFAULT;
}

int call_read(const struct call *call, uint64_t address, void *ret, size_t size)
{
	struct iovec here = { ret, size };
	struct iovec there = remote(address, size);
	return transferred(process_vm_readv(call->tid, &here, 1, &there, 1, 0), size);
}

int call_read_string(const struct call *call, uint64_t address, char *ret, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t part = PAGE_BYTES - (address + done) % PAGE_BYTES;
		part = part < size - done ? part : size - done;
		part = done || part < FIRST_READ_BYTES ? part : FIRST_READ_BYTES;
		int r = call_read(call, address + done, ret + done, part);
		if (r < 0 || memchr(ret + done, '\0', part))
			return r;
		done += part;
	}
	return -ENAMETOOLONG;
}

int call_write(const struct call *call, uint64_t address, const void *data, size_t size)
{
	struct iovec here = { (void *)data, size };
	struct iovec there = remote(address, size);
	if (!call_stands(call))
		return -ESRCH;
	return transferred(process_vm_writev(call->tid, &here, 1, &there, 1, 0), size);
}

bool call_stands(const struct call *call)
{
	return ioctl(call->broker->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) == 0;
}

int call_adopt_umask(const struct call *call)
{
	int mask = threads_umask(call->tid);
	if (mask < 0)
		return mask;
	umask((mode_t)mask);
	return 0;
}

int call_open_descriptor(const struct call *call, int fd)
{
	if (fd == AT_FDCWD)
		return threads_open_working_folder(call->tid);
	if (call_plan(call)->host.copies_descriptors) {
		int copy = threads_copy_descriptor(call->tid, fd);
		if (copy >= 0 || copy == -EBADF)
			return copy;
	}
	char path[64];
	(void)snprintf(path, sizeof(path), "/proc/%d/fd/%d", call->tid, fd);
	int r = or_errno(open(path, O_PATH | O_CLOEXEC));
	return r == -ENOENT ? -EBADF : r;
}

static int add_descriptor(const struct call *call, int fd, bool close_on_exec, uint32_t flags)
{
	struct seccomp_notif_addfd add = {
		.id = call->id,
		.flags = flags,
		.srcfd = (uint32_t)fd,
		.newfd_flags = close_on_exec ? O_CLOEXEC : 0,
	};
	return or_errno(ioctl(call->broker->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &add));
}

int call_give(const struct call *call, int fd, bool close_on_exec)
{
	return add_descriptor(call, fd, close_on_exec, 0);
}

long call_answer_with(const struct call *call, int fd, bool close_on_exec)
{
	int r = add_descriptor(call, fd, close_on_exec, SECCOMP_ADDFD_FLAG_SEND);
	return r < 0 ? r : CALL_ANSWERED;
}

void call_answer(const struct call *call, long result)
{
	if (result == CALL_ANSWERED)
		return;
	struct seccomp_notif_resp answer = { .id = call->id };
	if (result == CALL_CONTINUE)
		answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else if (result < 0)
		answer.error = (int)result;
	else
		answer.val = result;
	int r;
	do
		r = or_errno(ioctl(call->broker->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer));
	while (r == -EINTR);
	/* Unless the caller is gone or answered, it would wait for ever. */
	if (r < 0 && r != -ENOENT && r != -EINPROGRESS)
		broker_abort(call->broker);
}

bool call_refuse(const struct call *call, const struct edge *edge)
{
	struct refusal *refusal = call->refusal;
	if (!refusal || !holds_wanted(edge)) {
		turns_end(); /* an inner ultari may never read the report */
		call_report(call, edge);
		return false;
	}
	if (!refusal->edge)
		refusal->edge = edge_copy(refusal->arena, edge);
	return true;
}

void call_report(const struct call *call, const struct edge *edge)
{
	const struct sandbox_request *request = call->broker->request;
	if (request->policy->watch != WATCH_NONE)
		edge_report(request, edge);
}
