/* A bell is an empty file, and an event named after it, which lasts as long as its holder. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/private_file.h"
#include "base/windows/win32.h"
#include "store/disk.h"

enum { NAME_SIZE = 64, WATCH_PAUSE_MS = 50 };

struct event_name {
	char text[NAME_SIZE];
};

/* Global, since the answer may come from another sign-in of the same account. */
static int name_event(const char *path, DWORD disposition, struct event_name *ret)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_WIN32_CLOSE HANDLE file = NULL;
	int r = win32_open(path,
			   (struct win32_opening){ .disposition = disposition, .owner_only = true },
			   &file);
	const char *real = r < 0 ? NULL : win32_real_path(&arena, file);
	if (!real)
		return r < 0 ? r : -EIO;
	(void)snprintf(ret->text, sizeof(ret->text), "Global\\ultari-bell-%016" PRIx64,
		       text_hash(real));
	return 0;
}

int bell_hold(const char *path, waitable *ret)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct event_name name;
	int r = private_folder_make(path_parent(&arena, path));
	if (r < 0 || (r = name_event(path, CREATE_NEW, &name)) < 0)
		return r;
	AUTO_WIN32_CLOSE HANDLE event = CreateEventA(win32_owner_only(), TRUE, FALSE, name.text);
	if (!event || GetLastError() == ERROR_ALREADY_EXISTS)
		return win32_errno();
	*ret = (waitable)TAKE(event);
	return 0;
}

void bell_hush(waitable bell)
{
	ResetEvent((HANDLE)bell);
}

int bell_ring(const char *path)
{
	struct event_name name;
	AUTO_WIN32_CLOSE HANDLE event = name_event(path, OPEN_EXISTING, &name) < 0
						? NULL
						: OpenEventA(EVENT_MODIFY_STATE, FALSE, name.text);
	return !event || SetEvent(event) ? 0 : -EIO;
}

static bool event_exists(const struct event_name *name)
{
	AUTO_WIN32_CLOSE HANDLE event = OpenEventA(SYNCHRONIZE, FALSE, name->text);
	return event != NULL;
}

bool bell_is_held(const char *path)
{
	struct event_name name;
	return name_event(path, OPEN_EXISTING, &name) == 0 && event_exists(&name);
}

struct watch {
	struct event_name name;
	HANDLE over; /* the watcher's own handle; bell_close() sets it too */
};

/* A handle that we kept would keep the event, so there is none to wait on. */
static DWORD WINAPI keep_watch(void *argument)
{
	struct watch *watch = argument;
	while (WaitForSingleObject(watch->over, WATCH_PAUSE_MS) == WAIT_TIMEOUT &&
	       event_exists(&watch->name))
		continue;
	SetEvent(watch->over);
	CloseHandle(watch->over);
	free(watch);
	return 0;
}

waitable bell_watch(const char *path)
{
	struct event_name name;
	if (name_event(path, OPEN_EXISTING, &name) < 0 || !event_exists(&name))
		return WAITABLE_NONE;
	HANDLE over = CreateEventA(NULL, TRUE, FALSE, NULL);
	if (!over)
		return WAITABLE_NONE;
	struct watch *watch = must_realloc(NULL, 1, sizeof(*watch));
	*watch = (struct watch){ name, NULL };
	HANDLE self = GetCurrentProcess();
	AUTO_WIN32_CLOSE HANDLE thread = NULL;
	if (DuplicateHandle(self, over, self, &watch->over, 0, FALSE, DUPLICATE_SAME_ACCESS))
		thread = CreateThread(NULL, 0, keep_watch, watch, 0, NULL);
	if (thread)
		return (waitable)over;
	win32_close(&watch->over);
	free(watch);
	CloseHandle(over);
	return WAITABLE_NONE;
}

void bell_close(waitable *bell)
{
	if (*bell != WAITABLE_NONE)
		SetEvent((HANDLE)*bell);
	disk_close(bell);
}
