#include "base/host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <termios.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

int host_mounts(struct arena *arena, mount_list *ret, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int r = file_read(AT_FDCWD, "/proc/self/mountinfo", MOUNT_TABLE_MAX_BYTES, &text);
	if (r < 0)
		return error_set(err, r, "cannot read /proc/self/mountinfo (is /proc mounted?)");
	*ret = mounts_parse(arena, arena_strdup(arena, buffer_text(&text)));
	return 0;
}

const char *host_program(struct arena *arena)
{
	char path[PATH_MAX];
	ssize_t length = readlink("/proc/self/exe", path, sizeof(path));
	return length > 0 && path[0] == '/' ? arena_strndup(arena, path, (size_t)length) : NULL;
}

const char *host_current_folder(struct arena *arena)
{
	char path[PATH_MAX];
	return getcwd(path, sizeof(path)) ? arena_strdup(arena, path) : NULL;
}

const char *host_settings_folder(struct arena *arena)
{
	(void)arena;
	return "/etc";
}

int host_check_folder(const char *path)
{
	struct stat st;
	if (stat(path, &st) < 0)
		return -errno;
	return S_ISDIR(st.st_mode) ? 0 : -ENOTDIR;
}

/* One readlink() tells all three: absent, present, or a link and where to. */
int host_look_up(struct arena *arena, const char *path, struct host_name *ret)
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof(target));
	if (length < 0)
		return errno == EINVAL ? 0 : -errno;
	ret->target = arena_strndup(arena, target, (size_t)length);
	return 0;
}

string_list host_own_program_places(struct arena *arena, const char *name)
{
	string_list places = { 0 };
	const char *running = host_program(arena);
	if (!running)
		return places;
	char *folder = path_parent(arena, running);
	LIST_PUSH(arena, &places, path_join(arena, folder, name));
	if (text_ends_with(folder, "/" ULTARI_BIN)) {
		folder[strlen(folder) - strlen(ULTARI_BIN)] = '\0';
		const char *libexec =
			path_fold(arena, "/", path_join(arena, folder, ULTARI_LIBEXEC));
		LIST_PUSH(arena, &places, path_join(arena, libexec, name));
	}
	return places;
}

/* A static program cannot ask the name service, so only the file is read. */
const char *host_account_home(struct arena *arena)
{
	FILE *accounts = fopen("/etc/passwd", "re");
	if (!accounts && errno == ENOMEM)
		memory_exhausted(); /* or that home's secrets would not be hidden */
	if (!accounts)
		return NULL;
	const char *home = NULL;
	for (const struct passwd *account; !home && (account = fgetpwent(accounts));)
		if (account->pw_uid == getuid() && account->pw_dir && account->pw_dir[0] == '/')
			home = arena_strdup(arena, account->pw_dir);
	if (!home && errno == ENOMEM)
		memory_exhausted();
	(void)fclose(accounts);
	return home;
}

const char *host_own_closed_folder(struct arena *arena, const char *path)
{
	struct stat folder;
	do {
		if (!path[1])
			return NULL;
		path = path_parent(arena, path);
	} while (stat(path, &folder) < 0);
	/* A read-only mount is how an outer sandbox hides a folder. */
	struct statvfs mount;
	bool fixed = statvfs(path, &mount) == 0 && mount.f_flag & ST_RDONLY;
	return folder.st_uid == geteuid() && !fixed ? path : NULL;
}

const char *host_name(struct arena *arena)
{
	struct utsname names;
	return uname(&names) < 0 ? "" : arena_strdup(arena, names.nodename);
}

/* Not opendir(), whose large buffer makes the heap grow and shrink on every command. */
static int add_names(struct arena *arena, const char *directory,
		     bool (*wanted)(const struct dirent64 *), string_list *names)
{
	AUTO_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_Alignas(struct dirent64) char entries[4096];
	ssize_t length = -1;
	while (fd >= 0 && (length = getdents64(fd, entries, sizeof(entries))) > 0) {
		for (ssize_t at = 0; at < length;) {
			const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
			if (wanted(entry))
				LIST_PUSH(arena, names, arena_strdup(arena, entry->d_name));
			at += entry->d_reclen;
		}
	}
	return or_errno(length);
}

static string_list list_names(struct arena *arena, const char *directory,
			      bool (*wanted)(const struct dirent64 *))
{
	string_list names = { 0 };
	(void)add_names(arena, directory, wanted, &names);
	return names;
}

static bool may_be_link(const struct dirent64 *entry)
{
	return entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;
}

static bool is_device(const struct dirent64 *entry)
{
	return entry->d_type == DT_CHR;
}

static bool is_name(const struct dirent64 *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

string_list host_links_in(struct arena *arena, const char *directory)
{
	return list_names(arena, directory, may_be_link);
}

string_list host_devices_in(struct arena *arena, const char *directory)
{
	return list_names(arena, directory, is_device);
}

string_list host_names_in(struct arena *arena, const char *directory)
{
	return list_names(arena, directory, is_name);
}

int host_list(struct arena *arena, const char *directory, string_list *ret)
{
	return add_names(arena, directory, is_name, ret);
}

void host_drop_typed_input(void)
{
	tcflush(STDIN_FILENO, TCIFLUSH);
}

int host_fill_streams(struct error *err)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return error_set(err, errno, "cannot open /dev/null as stream %d", fd);
	return 0;
}
