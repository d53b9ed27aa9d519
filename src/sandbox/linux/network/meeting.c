#include "sandbox/linux/network/meeting.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/wait.h"
#include "sandbox/linux/kernel.h"

#define MEETING_FILE "loopback.1"

/* Below this byte lie the circles, each a door and then a seat. From it on, sockets by cookie. */
#define SOCKETS_START ((off_t)1 << 62)

enum { RETRY_MICROSECONDS = 200 };

static struct {
	int fd;
	off_t door, seat;
	size_t socket_count;
} meeting = { .fd = -1 };

static int open_file(const char *folder, int flags)
{
	AUTO_ARENA struct arena arena = { 0 };
	return open(path_join(&arena, folder, MEETING_FILE),
		    O_RDWR | O_NOFOLLOW | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);
}

void meeting_open(const char *folder)
{
	meeting_close();
	meeting.fd = open_file(folder, O_CREAT);
}

void meeting_close(void)
{
	fd_close(&meeting.fd);
}

static int set_lock(int command, short type, off_t byte)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };
	return or_errno(fcntl(meeting.fd, command, &lock));
}

/* Another process that has locked `byte`, or 0. One that we cannot see does not count. */
static pid_t holder_of(off_t byte)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };
	bool held = fcntl(meeting.fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
	return held && lock.l_pid > 0 ? lock.l_pid : 0;
}

/* Those who can name each other's processes, and would map the same ids, form a circle. */
static void choose_circle(void)
{
	struct stat processes = { 0 };
	struct stat users = { 0 };
	(void)stat("/proc/self/ns/pid", &processes);
	(void)stat("/proc/self/ns/user", &users);
	char name[80];
	(void)snprintf(name, sizeof(name), "%ju %ju %u %u", (uintmax_t)processes.st_ino,
		       (uintmax_t)users.st_ino, geteuid(), getegid());
	meeting.door = 2 * (off_t)(text_hash(name) % (SOCKETS_START / 2));
	meeting.seat = meeting.door + 1;
}

/* The second look shows that the number had not passed to another process when we opened it. */
static int open_seated(void)
{
	for (pid_t keeper; (keeper = holder_of(meeting.seat));) {
		AUTO_CLOSE int pidfd = or_errno(syscall(SYS_pidfd_open, keeper, 0));
		if (holder_of(meeting.seat) == keeper)
			return pidfd < 0 ? -1 : fd_take(&pidfd);
	}
	return -1;
}

/* Its lock belongs to the open file, so it passes to our child. */
static int set_door(short type)
{
	return set_lock(F_OFD_SETLK, type, meeting.door);
}

/* Any number may be joining at once, but one who starts afresh has the door to itself. */
int meeting_find(void)
{
	if (meeting.fd < 0)
		return -1;
	choose_circle();
	for (int64_t end = time_steady_ms() + MEETING_PATIENCE_MS;;) {
		int alone = set_door(F_WRLCK);
		int entered = alone == -EAGAIN ? set_door(F_RDLCK) : alone;
		if (entered < 0 && entered != -EAGAIN)
			break;
		int pidfd = entered == 0 ? open_seated() : -1;
		if (pidfd >= 0 && alone == 0)
			(void)set_door(F_RDLCK);
		if (pidfd >= 0 || alone == 0)
			return pidfd;
		(void)set_door(F_UNLCK);
		if (time_steady_ms() > end)
			break;
		nanosleep(&(struct timespec){ .tv_nsec = RETRY_MICROSECONDS * 1000L }, NULL);
	}
	meeting_close();
	return -1;
}

bool meeting_seems_attended(const char *folder)
{
	AUTO_CLOSE int fd = open_file(folder, 0);
	struct flock any = { .l_type = F_WRLCK, .l_len = SOCKETS_START };
	return fd >= 0 && fcntl(fd, F_GETLK, &any) == 0 && any.l_type != F_UNLCK;
}

struct meeting_ticket meeting_ticket(void)
{
	return (struct meeting_ticket){ meeting.fd, meeting.door };
}

void meeting_use_ticket(struct meeting_ticket ticket)
{
	meeting.fd = ticket.fd;
	meeting.door = ticket.door;
	meeting.seat = ticket.door + 1;
}

void meeting_attend(void)
{
	if (meeting.fd < 0)
		return;
	(void)set_lock(F_SETLK, F_RDLCK, meeting.seat);
	(void)set_door(F_UNLCK);
}

static bool can_share(uint64_t cookie)
{
	return meeting.fd >= 0 && cookie && cookie < SOCKETS_START;
}

void meeting_share_socket(uint64_t cookie)
{
	if (can_share(cookie) && meeting.socket_count++ < MEETING_SOCKETS_MAX)
		(void)set_lock(F_SETLK, F_RDLCK, SOCKETS_START + (off_t)cookie);
}

bool meeting_has_socket(uint64_t cookie)
{
	return can_share(cookie) && holder_of(SOCKETS_START + (off_t)cookie);
}
