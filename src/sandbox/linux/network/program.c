#include "sandbox/linux/network/program.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/host.h"
#include "base/own_program.h"
#include "base/path.h"
#include "base/private_file.h"
#include "sandbox/linux/mail.h"
#include "wire/proxy_protocol.h"

static int send_variables(int control, const char *const *names)
{
	AUTO_ARENA struct arena arena = { 0 };
	int r = 0;
	for (; r == 0 && *names; names++) {
		if (!getenv(*names))
			continue;
		const char *text = arena_printf(&arena, "%s=%s", *names, getenv(*names));
		r = proxy_send(control,
			       &(struct proxy_message){ .kind = PROXY_VARIABLE, .text = text });
	}
	return r;
}

static int send_settings(int control, const struct network_policy *network)
{
	int r = send_variables(control, (const char *[]){ PROXY_TRUST_VARIABLES, NULL });
	if (r == 0 && !network->no_upstream_proxy.on)
		r = send_variables(control, (const char *[]){ PROXY_UPSTREAM_VARIABLES, NULL });
	if (r < 0 || !network->limited.on || network->reach != NETWORK_LISTED)
		return r;
	if (!network->authority)
		return -ENOKEY;
	AUTO_CLOSE int fd = or_errno(open(network->authority, O_RDONLY | O_CLOEXEC));
	struct proxy_message message = { .kind = PROXY_CA, .fd = fd, .has_fd = true };
	return fd < 0 ? fd : proxy_send(control, &message);
}

int program_start(const struct network_policy *network, pid_t *ret_pid, struct error *err)
{
	AUTO_CLOSE int control = -1;
	int theirs = -1;
	int r = mail_pair(&control, &theirs);
	if (r < 0)
		return error_set(err, r, "cannot make a socket pair");
	pid_t pid = own_program_start(PROXY_PROGRAM, "serve", theirs, PROXY_CONTROL_FD, err);
	close(theirs);
	if (pid < 0)
		return pid;
	*ret_pid = pid;
	/* If it has gone already, its last message or its status says why. */
	r = send_settings(control, network);
	return r < 0 && r != -EPIPE ? error_set(err, r, "cannot give the proxy its settings")
				    : fd_take(&control);
}

/* The first of several runs wins, and a file that a sandbox has mounted is never replaced. */
static int create_once(const char *path, const char *text, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *draft = arena_printf(&arena, "%s.%08x", path, arc4random());
	int r = private_file_replace(draft, text);
	if (r == 0)
		r = or_errno(link(draft, path));
	(void)unlink(draft);
	return r < 0 && r != -EEXIST ? error_set(err, r, "cannot write %s", path) : 0;
}

static const char *certificate_in(const struct buffer *authority)
{
	const char *start = strstr(buffer_text(authority), PROXY_CA_CERTIFICATE_MARK);
	return start && strstr(start, "-----END CERTIFICATE-----") ? start : NULL;
}

static int make_key(const char *path, struct error *err)
{
	AUTO_CLOSE int output = memfd_create("authority", MFD_CLOEXEC);
	if (output < 0)
		return error_set(err, errno, "cannot make a file in memory");
	pid_t pid = own_program_start(PROXY_PROGRAM, "make-ca", output, STDOUT_FILENO, err);
	if (pid < 0)
		return pid;
	(void)waitpid(pid, NULL, 0);

	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	int r = file_read(AT_FDCWD, arena_printf(&arena, "/proc/self/fd/%d", output),
			  AUTHORITY_MAX_BYTES, &text);
	if (r < 0 || !certificate_in(&text))
		return error_fail(err, "`" PROXY_PROGRAM " make-ca` failed; run it to see why");
	return create_once(path, buffer_text(&text), err);
}

static void remove_expired(const char *folder, struct arena *arena)
{
	time_t oldest = time(NULL) - (time_t)PROXY_CA_VALID_DAYS * 24 * 3600;
	string_list names = host_names_in(arena, folder);
	FOR_EACH(name, &names) {
		const char *path = path_join(arena, folder, *name);
		struct stat st;
		if (stat(path, &st) == 0 && st.st_mtime < oldest)
			(void)unlink(path);
	}
}

int program_make_authority(const struct network_policy *network, struct error *err)
{
	if (!network->authority || access(network->certificate, F_OK) == 0)
		return 0;
	if (access(network->authority, F_OK) < 0) {
		AUTO_ARENA struct arena arena = { 0 };
		remove_expired(path_parent(&arena, network->authority), &arena);
		int r = make_key(network->authority, err);
		if (r < 0)
			return r;
	}
	AUTO_BUFFER struct buffer text = { 0 };
	if (file_read(AT_FDCWD, network->authority, AUTHORITY_MAX_BYTES, &text) < 0 ||
	    !certificate_in(&text))
		return error_fail(err, "%s holds no certificate; remove it", network->authority);
	return create_once(network->certificate, certificate_in(&text), err);
}
