#include "sandbox/linux/broker/threads.h"

#include <poll.h>
#include <stdio.h>

#include "sandbox/linux/kernel.h"
#include "sandbox/linux/process.h"

enum { THREAD_SLOTS = 16, UNKNOWN = -1 };

struct thread {
	pid_t tid;
	int handle; /* a pidfd, which tells it from a later thread of that number; or an errno */
	int umask;
};

/* A thread's folder in /proc. It is empty once the thread has ended. */
struct entry {
	pid_t tid;
	int folder;
};

static struct {
	struct thread slots[THREAD_SLOTS];
	struct entry entries[THREAD_SLOTS];
	int first_umask; /* which all have until one of them sets its own */
} threads;

void threads_start(mode_t first_umask)
{
	threads.first_umask = (int)first_umask;
}

static struct thread *meet(pid_t tid)
{
	struct thread *thread = &threads.slots[tid % THREAD_SLOTS];
	if (thread->tid)
		fd_close(&thread->handle);
	*thread = (struct thread){ tid, or_errno(syscall(SYS_pidfd_open, tid, PIDFD_OF_THREAD)),
				   UNKNOWN };
	/* Before Linux 6.9, only a main thread can have one. */
	if (thread->handle == -EINVAL)
		thread->handle = or_errno(syscall(SYS_pidfd_open, tid, 0));
	return thread;
}

static struct thread *find(pid_t tid)
{
	struct thread *thread = &threads.slots[tid % THREAD_SLOTS];
	return thread->tid == tid ? thread : meet(tid);
}

static int copy_descriptor(const struct thread *thread, int fd)
{
	return thread->handle < 0 ? -ENOSYS
				  : or_errno(syscall(SYS_pidfd_getfd, thread->handle, fd, 0));
}

int threads_copy_descriptor(pid_t tid, int fd)
{
	int r = copy_descriptor(find(tid), fd);
	return r == -ESRCH ? copy_descriptor(meet(tid), fd) : r;
}

int threads_open_working_folder(pid_t tid)
{
	struct entry *entry = &threads.entries[tid % THREAD_SLOTS];
	int fd = entry->tid == tid ? openat(entry->folder, "cwd", O_PATH | O_CLOEXEC) : -1;
	if (fd >= 0)
		return fd;
	char path[32];
	(void)snprintf(path, sizeof(path), "/proc/%d", tid);
	if (entry->tid)
		fd_close(&entry->folder);
	*entry = (struct entry){ tid, or_errno(open(path, O_PATH | O_CLOEXEC)) };
	return entry->folder < 0 ? entry->folder
				 : or_errno(openat(entry->folder, "cwd", O_PATH | O_CLOEXEC));
}

static bool has_ended(const struct thread *thread)
{
	return thread->handle < 0 || poll(&(struct pollfd){ thread->handle, POLLIN, 0 }, 1, 0) != 0;
}

int threads_umask(pid_t tid)
{
	if (threads.first_umask != UNKNOWN)
		return threads.first_umask;
	struct thread *thread = find(tid);
	if (thread->umask != UNKNOWN && has_ended(thread))
		thread = meet(tid);
	if (thread->umask != UNKNOWN)
		return thread->umask;

	struct process_status status;
	(void)process_status_read(tid, &status);
	int mask = (int)process_status_number(&status, "Umask", 8);
	if (mask < 0)
		return -EACCES;
	/* Beside other threads, a umask() that we let continue may not have taken effect yet. */
	if (process_status_number(&status, "Threads", 10) == 1)
		thread->umask = mask;
	return mask;
}

void threads_forget_umasks(void)
{
	threads.first_umask = UNKNOWN;
	for (size_t i = 0; i < THREAD_SLOTS; i++)
		threads.slots[i].umask = UNKNOWN;
}
