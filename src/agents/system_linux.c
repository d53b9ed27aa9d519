#include "agents/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/private_file.h"

static int take_over_identity(int fd, const char *path, bool executable)
{
	mode_t added = executable ? S_IXUSR : 0;
	struct stat old;
	if (stat(path, &old) < 0)
		return errno == ENOENT ? or_errno(fchmod(fd, S_IRUSR | S_IWUSR | added)) : -errno;
	if (access(path, W_OK) < 0 || fchown(fd, old.st_uid, old.st_gid) < 0)
		return -errno;
	return or_errno(fchmod(fd, (old.st_mode & ALLPERMS) | added));
}

int system_replace_file(const char *path, const char *text, bool executable)
{
	AUTO_ARENA struct arena arena = { 0 };
	int r = private_folder_make(path_parent(&arena, path));
	if (r < 0)
		return r;
	char *draft = arena_printf(&arena, "%s.XXXXXX", path);
	AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	r = take_over_identity(fd, path, executable);
	if (r == 0 && (dprintf(fd, "%s", text) < 0 || fsync(fd) < 0 || rename(draft, path) < 0))
		r = -errno;
	if (r < 0)
		unlink(draft);
	return r;
}

int system_remove(const char *path)
{
	return or_errno(remove(path));
}

int system_make_link(const char *path, const char *target)
{
	return or_errno(symlink(target, path));
}

bool system_can_execute(const char *path)
{
	return access(path, X_OK) == 0;
}

static enum entry_kind kind_of(DIR *folder, const struct dirent *entry)
{
	unsigned type = entry->d_type;
	struct stat st;
	if (type == DT_UNKNOWN &&
	    fstatat(dirfd(folder), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0)
		type = IFTODT(st.st_mode);
	if (type == DT_DIR)
		return ENTRY_FOLDER;
	return type == DT_LNK ? ENTRY_LINK : ENTRY_OTHER;
}

int system_list_folder(const char *path, struct arena *arena, folder_entry_list *ret)
{
	DIR *folder = opendir(path);
	if (!folder)
		return -errno;
	for (const struct dirent *entry; errno = 0, (entry = readdir(folder));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			LIST_PUSH(arena, ret,
				  (struct folder_entry){ arena_strdup(arena, entry->d_name),
							 kind_of(folder, entry) });
	int r = -errno;
	closedir(folder);
	return r;
}

static struct {
	const char *message;
	int status;
} deadline;

static void on_deadline(int signal)
{
	(void)signal;
	(void)!write(STDERR_FILENO, deadline.message, strlen(deadline.message));
	_exit(deadline.status);
}

void system_set_deadline(unsigned seconds, const char *message, int status)
{
	deadline.message = message;
	deadline.status = status;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_deadline }, NULL);
	sigset_t alarm_only;
	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
	alarm(seconds);
}

int system_create_as_input(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	return fd < 0 ? -errno : or_errno(dup2(fd, STDIN_FILENO));
}

int system_become_shell(const char *line, char *const *environment)
{
	return or_errno(execle("/bin/sh", "sh", "-c", line, NULL, environment));
}
