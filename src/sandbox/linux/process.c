#include "sandbox/linux/process.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/host.h"

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum { STAT_PARENT = 1, STAT_TERMINAL = 4 };

/* Room for the kernel's 65,536 groups. */
enum { STATUS_MAX_BYTES = 1024 * 1024 };

static int read_entry(pid_t pid, const char *name, char *text, size_t size)
{
	char path[64];
	(void)snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	int length = fd < 0 ? -errno : or_errno(read(fd, text, size - 1));
	text[length < 0 ? 0 : length] = '\0';
	return length < 0 ? length : 0;
}

/* The list of groups can be far longer than all the rest, and nothing here needs it. */
static int read_without_groups(pid_t tid, struct process_status *ret)
{
	AUTO_FREE char *whole = must_realloc(NULL, STATUS_MAX_BYTES, 1);
	int r = read_entry(tid, "status", whole, STATUS_MAX_BYTES);
	const char *groups = strstr(whole, "\nGroups:");
	if (groups)
		(void)snprintf(ret->text, sizeof(ret->text), "%.*s%s", (int)(groups - whole), whole,
			       strchrnul(groups + 1, '\n'));
	return r;
}

int process_status_read(pid_t tid, struct process_status *ret)
{
	int r = read_entry(tid, "status", ret->text, sizeof(ret->text));
	return strlen(ret->text) == sizeof(ret->text) - 1 ? read_without_groups(tid, ret) : r;
}

/* The process chooses its name, but the kernel escapes a newline in it. */
static const char *status_line(const struct process_status *status, const char *key)
{
	size_t length = strlen(key);
	for (const char *line = status->text; (line = strchr(line, '\n'));)
		if (strncmp(++line, key, length) == 0 && line[length] == ':')
			return line + length + 1;
	return NULL;
}

int64_t process_status_number(const struct process_status *status, const char *key, int base)
{
	const char *line = status_line(status, key);
	return line ? strtoll(line, NULL, base) : -1;
}

pid_t process_status_inner(const struct process_status *status, const char *key)
{
	const char *line = status_line(status, key);
	const char *last = line ? memrchr(line, '\t', strcspn(line, "\n")) : NULL;
	return last ? (pid_t)strtol(last, NULL, 10) : -1;
}

uint64_t process_status_signals(const struct process_status *status, const char *key)
{
	const char *line = status_line(status, key);
	return line ? strtoull(line, NULL, 16) : 0;
}

static long stat_field(pid_t pid, int index)
{
	char text[512];
	if (read_entry(pid, "stat", text, sizeof(text)) < 0)
		return 0;
	const char *field = strrchr(text, ')');
	for (int i = 0; field && i <= index; i++)
		field = strchr(field + 1, ' ');
	return field ? strtol(field, NULL, 10) : 0;
}

dev_t process_terminal(pid_t pid)
{
	return (unsigned)stat_field(pid, STAT_TERMINAL);
}

long process_count_runnable(void)
{
	char text[128] = "";
	AUTO_CLOSE int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	const char *field = read(fd, text, sizeof(text) - 1) > 0 ? strchr(text, '/') : NULL;
	while (field && field > text && field[-1] != ' ')
		field--;
	return field ? strtol(field, NULL, 10) : LONG_MAX;
}

bool process_is_below(pid_t pid, pid_t ancestor)
{
	while (pid > 1) {
		pid = (pid_t)stat_field(pid, STAT_PARENT);
		if (pid == ancestor)
			return true;
	}
	return false;
}

void process_list_numbers(const char *path, struct arena *arena, pid_list *ret)
{
	string_list names = host_names_in(arena, path);
	FOR_EACH(name, &names)
		if (isdigit((unsigned char)**name))
			LIST_PUSH(arena, ret, (pid_t)strtol(*name, NULL, 10));
}

void process_list_threads(pid_t pid, struct arena *arena, pid_list *ret)
{
	process_list_numbers(arena_printf(arena, "/proc/%d/task", pid), arena, ret);
}

void process_list_below(pid_t ancestor, struct arena *arena, pid_list *ret)
{
	pid_list all = { 0 };
	process_list_numbers("/proc", arena, &all);
	FOR_EACH(pid, &all)
		if (process_is_below(*pid, ancestor))
			LIST_PUSH(arena, ret, *pid);
}
