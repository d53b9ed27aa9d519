#include "sandbox/windows/win32/os.h"

#include <bcrypt.h>
#include <sddl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/status.h"
#include "sandbox/windows/advice.h"
#include "sandbox/windows/marks.h"

enum { JOIN_RETRY_MS = 5, CONNECT_TIMEOUT_SECONDS = 5 };

int os_fail_with(struct error *err, DWORD code, const char *format, ...)
{
	AUTO_ARENA struct arena arena = { 0 };
	char what[sizeof(err->message)];
	va_list args;
	va_start(args, format);
	(void)vsnprintf(what, sizeof(what), format, args);
	va_end(args);

	wchar_t reason[256];
	DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS,
				      NULL, code, 0, reason, COUNT_OF(reason), NULL);
	while (length && wcschr(L".\r\n ", reason[length - 1]))
		length--;
	reason[length] = L'\0';
	const char *fix = advice_for_error(code);
	error_fail(err, code > 0xffff ? "%s: %s (error %#lx)%s%s" : "%s: %s (error %lu)%s%s", what,
		   length ? win32_text(&arena, reason) : "it failed", code, fix ? "; " : "",
		   fix ? fix : "");
	return win32_errno_of(code);
}

void os_random(void *bytes, size_t length)
{
	if (BCryptGenRandom(NULL, bytes, (ULONG)length, BCRYPT_USE_SYSTEM_PREFERRED_RNG) != 0) {
		(void)fputs("ultari: Windows gives no random numbers\n", stderr);
		exit(STATUS_FAILED);
	}
}

const char *os_random_name(struct arena *arena)
{
	unsigned long long random;
	os_random(&random, sizeof(random));
	return arena_printf(arena, "%016llx", random);
}

const char *os_new_capability(struct arena *arena)
{
	uint32_t random[4];
	os_random(random, sizeof(random));
	return capability_format(arena, random);
}

void *os_token_information(struct arena *arena, HANDLE token, TOKEN_INFORMATION_CLASS what)
{
	DWORD size = 0;
	GetTokenInformation(token, what, NULL, 0, &size);
	void *information = arena_alloc(arena, size);
	return size && GetTokenInformation(token, what, information, size, &size) ? information
										  : NULL;
}

PSID os_sid(struct arena *arena, const char *text)
{
	PSID made;
	if (!ConvertStringSidToSidA(text, &made))
		return NULL;
	DWORD size = GetLengthSid(made);
	PSID sid = memcpy(arena_alloc(arena, size), made, size);
	LocalFree(made);
	return sid;
}

const char *os_sid_text(struct arena *arena, PSID sid)
{
	char *made;
	if (!ConvertSidToStringSidA(sid, &made))
		return NULL;
	const char *text = arena_strdup(arena, made);
	LocalFree(made);
	return text;
}

const char *os_user_sid(struct arena *arena)
{
	PSID user = win32_own_sid(arena);
	return user ? os_sid_text(arena, user) : NULL;
}

const char *os_logon_sid(struct arena *arena)
{
	AUTO_WIN32_CLOSE HANDLE token = NULL;
	if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
		return NULL;
	const TOKEN_GROUPS *groups = os_token_information(arena, token, TokenGroups);
	if (!groups)
		return NULL;
	const SID_AND_ATTRIBUTES *first = groups->Groups;
	for (const SID_AND_ATTRIBUTES *group = first; group < first + groups->GroupCount; group++)
		if ((group->Attributes & SE_GROUP_LOGON_ID) == SE_GROUP_LOGON_ID)
			return os_sid_text(arena, group->Sid);
	SetLastError(ERROR_NO_SUCH_LOGON_SESSION);
	return NULL;
}

SECURITY_ATTRIBUTES *os_security(struct arena *arena, const char *sddl)
{
	PSECURITY_DESCRIPTOR made;
	if (!ConvertStringSecurityDescriptorToSecurityDescriptorA(sddl, SDDL_REVISION_1, &made,
								  NULL))
		return NULL;
	/* It is self-relative, so it can be moved. */
	DWORD size = GetSecurityDescriptorLength(made);
	SECURITY_ATTRIBUTES *security = arena_alloc(arena, sizeof(*security));
	security->nLength = sizeof(*security);
	security->lpSecurityDescriptor = memcpy(arena_alloc(arena, size), made, size);
	LocalFree(made);
	return security;
}

bool os_set_access(HANDLE object, const char *sddl)
{
	AUTO_ARENA struct arena arena = { 0 };
	const SECURITY_ATTRIBUTES *security = os_security(&arena, sddl);
	return security && SetKernelObjectSecurity(object, DACL_SECURITY_INFORMATION,
						   security->lpSecurityDescriptor);
}

const char *os_windows_folder(struct arena *arena)
{
	wchar_t wide[MAX_PATH] = L"";
	GetSystemWindowsDirectoryW(wide, MAX_PATH);
	return win32_text(arena, wide);
}

const char *os_system_folder(struct arena *arena)
{
	wchar_t wide[MAX_PATH] = L"";
	GetSystemDirectoryW(wide, MAX_PATH);
	return win32_text(arena, wide);
}

int os_start_sockets(struct error *err)
{
	WSADATA unused;
	int code = WSAStartup(MAKEWORD(2, 2), &unused);
	return code ? os_fail_with(err, (DWORD)code, "cannot use sockets") : 0;
}

static SOCKET loopback_socket(uint16_t port, struct sockaddr_in *ret)
{
	*ret = (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	return WSASocketW(AF_INET, SOCK_STREAM, IPPROTO_TCP, NULL, 0,
			  WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
}

SOCKET os_listen(uint16_t *port)
{
	struct sockaddr_in address;
	int size = sizeof(address);
	BOOL on = TRUE;
	SOCKET listener = loopback_socket(*port, &address);
	if (setsockopt(listener, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, (char *)&on, sizeof(on)) != 0 ||
	    bind(listener, (struct sockaddr *)&address, size) != 0 ||
	    listen(listener, SOMAXCONN) != 0 ||
	    getsockname(listener, (struct sockaddr *)&address, &size) != 0)
		os_close_socket(&listener);
	*port = ntohs(address.sin_port);
	return listener;
}

SOCKET os_connect(uint16_t port)
{
	struct sockaddr_in address;
	SOCKET client = loopback_socket(port, &address);
	u_long on = 1, off = 0;
	fd_set done = { 1, { client } }, failed = done;
	/* A firewall may drop the attempt without a word. */
	if (ioctlsocket(client, (long)FIONBIO, &on) != 0 ||
	    (connect(client, (struct sockaddr *)&address, sizeof(address)) != 0 &&
	     WSAGetLastError() != WSAEWOULDBLOCK) ||
	    select(0, NULL, &done, &failed, &(TIMEVAL){ CONNECT_TIMEOUT_SECONDS, 0 }) <= 0 ||
	    !done.fd_count || ioctlsocket(client, (long)FIONBIO, &off) != 0)
		os_close_socket(&client);
	return client;
}

void os_join(HANDLE *thread)
{
	if (!*thread)
		return;
	do
		CancelSynchronousIo(*thread);
	while (WaitForSingleObject(*thread, JOIN_RETRY_MS) == WAIT_TIMEOUT);
	win32_close(thread);
}

int os_send(HANDLE pipe, const struct message *message, struct error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	int r = message_format(message, &bytes, err);
	if (r == 0 && win32_write_all(pipe, bytes.data, bytes.length) < 0)
		return os_fail(err, "cannot send a message");
	return r;
}

static int read_exactly(HANDLE pipe, void *bytes, size_t length, struct error *err)
{
	DWORD got;
	for (char *at = bytes; length; at += got, length -= got)
		if (!ReadFile(pipe, at, (DWORD)length, &got, NULL) || !got)
			return os_fail(err, "no whole message came");
	return 0;
}

int os_receive(HANDLE pipe, struct arena *arena, struct message *ret, struct error *err)
{
	uint8_t header[MESSAGE_HEADER_BYTES];
	size_t length = 0;
	int r = read_exactly(pipe, header, sizeof(header), err);
	if (r == 0)
		r = message_length(header, &length, err);
	if (r < 0)
		return r;
	AUTO_FREE char *body = must_realloc(NULL, length + 1, 1);
	r = read_exactly(pipe, body, length, err);
	return r < 0 ? r : message_parse(arena, body, length, ret, err);
}
