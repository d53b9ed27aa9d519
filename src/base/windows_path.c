#include "base/windows_path.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/path.h"
#include "base/utf8.h"
#include "base/words.h"

enum { DRIVE_LENGTH = sizeof("/C:") - 1, SHARES_LENGTH = sizeof(WINDOWS_SHARES) - 1 };

static bool starts_with_drive(const char *text)
{
	return (text[0] | 0x20) >= 'a' && (text[0] | 0x20) <= 'z' && text[1] == ':';
}

static bool is_on_drive(const char *path)
{
	return path[0] == '/' && starts_with_drive(path + 1) &&
	       (!path[DRIVE_LENGTH] || path[DRIVE_LENGTH] == '/');
}

static bool is_on_server(const char *path)
{
	return strncmp(path, WINDOWS_SHARES "/", SHARES_LENGTH + 1) == 0;
}

size_t windows_path_volume_length(const char *path)
{
	if (!is_on_server(path))
		return is_on_drive(path) ? DRIVE_LENGTH : 0;
	const char *server = path + SHARES_LENGTH + 1;
	const char *slash = strchr(server, '/');
	size_t share = slash && slash > server ? strcspn(slash + 1, "/") : 0;
	return share ? (size_t)(slash + 1 + share - path) : 0;
}

/* "nul.txt" and "COM1 .c" are devices too, in every folder. */
static bool is_device(const char *name)
{
	char stem[sizeof("conout$")];
	size_t length = strcspn(name, "./");
	while (length && name[length - 1] == ' ')
		length--;
	if (length >= sizeof(stem))
		return false;
	for (size_t i = 0; i < length; i++)
		stem[i] = (char)tolower((unsigned char)name[i]);
	stem[length] = '\0';
	if (length > 3 && word_is_among(stem, 3, "com|lpt"))
		return text_is_among(stem + 3, "0|1|2|3|4|5|6|7|8|9|\u00b9|\u00b2|\u00b3");
	return text_is_among(stem, "con|prn|aux|nul|conin$|conout$");
}

/* What is wrong with the name that runs up to the next slash, or NULL. */
static const char *name_fault(const char *name)
{
	const char *at = name;
	for (size_t length; *at && *at != '/'; at += length) {
		uint32_t character;
		length = utf8_decode(at, &character);
		if (!length)
			return "it is not UTF-8";
		if (character == ':')
			return "a colon in a name opens a stream of another file";
		if (character < ' ' || strchr("<>\"|?*\\", *at))
			return "a name cannot hold a control character or any of <>\"|?*";
	}
	if (at > name && (at[-1] == '.' || at[-1] == ' '))
		return "Windows drops a dot or space from the end of a name";
	return is_device(name) ? "it names a device, such as NUL, CON or COM1" : NULL;
}

/* Through these, any file of a machine has a second name that no rule knows. */
static bool shares_the_system(const char *path, size_t volume)
{
	const char *share = strchr(path + SHARES_LENGTH + 1, '/') + 1;
	size_t length = (size_t)(path + volume - share);
	static const char *const names[] = { "admin$", "ipc$", "pipe", "mailslot", NULL };
	for (const char *const *name = names; *name; name++)
		if (length == strlen(*name) && strncasecmp(share, *name, length) == 0)
			return true;
	return length == 2 && share[1] == '$';
}

static const char *path_fault(const char *path)
{
	size_t volume = windows_path_volume_length(path);
	if (!volume)
		return "it needs a drive, or a server and a share, as in C:\\dir or "
		       "\\\\server\\share";
	if (is_on_server(path) && shares_the_system(path, volume))
		return "it leads through a share of the system itself; name the drive instead";
	const char *fault = NULL;
	for (const char *at = strchr(path + 1, '/'); at && !fault; at = strchr(at + 1, '/'))
		fault = name_fault(at + 1);
	return fault;
}

/* ".." stops at the top of a volume. */
static char *fold_in_volume(struct arena *arena, const char *path)
{
	size_t volume = windows_path_volume_length(path);
	if (!volume)
		return arena_strdup(arena, path);
	const char *rest = path_fold(arena, "/", path + volume);
	char *folded = arena_printf(arena, "%.*s%s", (int)volume, path, rest[1] ? rest : "");
	folded[1] = (char)toupper((unsigned char)folded[1]);
	return folded;
}

char *windows_path_slashed(struct arena *arena, const char *text)
{
	char *slashed = arena_strdup(arena, text);
	for (char *at = slashed; (at = strchr(at, '\\')); at++)
		*at = '/';
	return slashed;
}

bool windows_path_is_remote_from(const char *path, const char *base)
{
	size_t volume = windows_path_volume_length(path);
	return is_on_server(path) &&
	       (volume != windows_path_volume_length(base) || strncasecmp(path, base, volume) != 0);
}

static bool has_literal_prefix(const char *text)
{
	return strnlen(text, 4) == 4 && word_is_among(text, 4, "//?/|//./|/?\?/");
}

/* `text` has forward slashes. Returns it below its volume, or "" if it has none. */
static const char *place(struct arena *arena, const char *base, const char *text)
{
	if (has_literal_prefix(text)) {
		text += 4;
		if (strncasecmp(text, "UNC/", 4) == 0)
			return arena_printf(arena, WINDOWS_SHARES "/%s", text + 4);
		return starts_with_drive(text) && text[2] == '/' ? arena_printf(arena, "/%s", text)
								 : "";
	}
	if (text[0] == '/' && text[1] == '/')
		return arena_printf(arena, WINDOWS_SHARES "%s", text + 1);
	if (is_on_drive(text) || is_on_server(text))
		return text;
	if (starts_with_drive(text) && text[2] == '/')
		return arena_printf(arena, "/%s", text);

	size_t volume = windows_path_volume_length(base);
	if (starts_with_drive(text)) {
		/* Each drive has a current folder, and we know only the one of `base`. */
		if (volume != DRIVE_LENGTH || (base[1] | 0x20) != (text[0] | 0x20))
			return "";
		text += 2;
	}
	if (!volume)
		return "";
	return text[0] == '/' ? arena_printf(arena, "%.*s%s", (int)volume, base, text)
			      : path_join(arena, base, text);
}

int windows_path_parse(struct arena *arena, const char *base, const char *text, const char **ret,
		       struct error *err)
{
	if (strcmp(text, "/") == 0) {
		*ret = "/";
		return 0;
	}
	const char *slashed = windows_path_slashed(arena, text);
	const char *path = fold_in_volume(arena, place(arena, base, slashed));
	const char *fault = path_fault(path);
	if (fault)
		return error_fail(err, "cannot use the path \"%.400s\": %s", text, fault);
	*ret = path;
	return 0;
}

bool windows_path_is_absolute(const char *text)
{
	if (starts_with_drive(text))
		return strspn(text + 2, "/\\") > 0;
	return strspn(text, "/\\") >= 2 || strncmp(text, "\\?\?\\", 4) == 0 || is_on_drive(text) ||
	       is_on_server(text);
}

/* Rewrites the `length` bytes at `path` to `out`, which is no later. Returns its end. */
static char *write_native(char *out, const char *path, size_t length)
{
	bool on_server = is_on_server(path);
	size_t skipped = on_server ? SHARES_LENGTH : 1;
	if (on_server)
		*out++ = '\\';
	for (size_t i = skipped; i < length; i++)
		*out++ = (char)(path[i] == '/' ? '\\' : path[i]);
	if (length == DRIVE_LENGTH)
		*out++ = '\\';
	return out;
}

const char *windows_path_native(struct arena *arena, const char *path)
{
	if (!is_on_drive(path) && !is_on_server(path))
		return path;
	char *native = arena_alloc(arena, strlen(path) + 1);
	write_native(native, path, strlen(path));
	return native;
}

/* The length of the path that starts a part of a sentence, or 0. */
static size_t length_in_sentence(const char *text)
{
	bool on_drive = text[0] == '/' && starts_with_drive(text + 1);
	if (on_drive && text[DRIVE_LENGTH] != '/')
		return strchr(" \"':;,)", text[DRIVE_LENGTH]) ? DRIVE_LENGTH : 0;
	if (!on_drive && !is_on_server(text))
		return 0;
	const char *end = strchr(text, ':') + 1;
	while (!strchr("\":\n", *end) && strncmp(end, " /", 2) != 0 && strncmp(end, "; ", 2) != 0 &&
	       strncmp(end, "(/", 2) != 0)
		end++;
	return (size_t)(end - text);
}

void windows_path_native_within(char *text)
{
	char *out = text;
	char before = ' ';
	while (*text) {
		size_t length = strchr(" \"'(:=", before) ? length_in_sentence(text) : 0;
		before = text[length ? length - 1 : 0];
		if (length)
			out = write_native(out, text, length);
		else
			*out++ = *text;
		text += length ? length : 1;
	}
	*out = '\0';
}

const char *windows_path_extended(struct arena *arena, const char *path)
{
	path = fold_in_volume(arena, path);
	if (path_fault(path))
		return NULL;
	const char *native = windows_path_native(arena, path);
	if (!is_on_server(path))
		return arena_printf(arena, "\\\\?\\%s", native);
	bool is_top = !path[windows_path_volume_length(path)];
	return arena_printf(arena, "\\\\?\\UNC%s%s", native + 1, is_top ? "\\" : "");
}
