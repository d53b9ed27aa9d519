/* ultari-proxy. wire/proxy_protocol.h says how it is started. */
#include <openssl/crypto.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/status.h"
#include "proxy/authority.h"
#include "proxy/company.h"
#include "proxy/confine.h"
#include "proxy/control.h"
#include "proxy/listeners.h"
#include "proxy/loop.h"
#include "proxy/tls.h"

struct event_base *event_loop;

static void *allocate(size_t size)
{
	return must_realloc(NULL, 1, size);
}

static void *reallocate(void *old, size_t size)
{
	return must_realloc(old, 1, size);
}

static void *tls_allocate(size_t size, UNUSED const char *file, UNUSED int line)
{
	return allocate(size);
}

static void *tls_reallocate(void *old, size_t size, UNUSED const char *file, UNUSED int line)
{
	return reallocate(old, size);
}

static void stay_quiet(UNUSED int severity, UNUSED const char *message)
{
}

static int make_loop(struct error *err)
{
	event_set_mem_functions(allocate, reallocate, free);
	event_set_log_callback(stay_quiet);
	struct event_config *config = event_config_new();
	event_config_require_features(config, EV_FEATURE_ET);
	event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
	event_loop = event_base_new_with_config(config);
	event_config_free(config);
	return event_loop ? 0 : error_set(err, errno, "cannot make an event loop");
}

static int take_setting(const struct proxy_message *message, struct error *err)
{
	if (message->kind == PROXY_LISTENER)
		return listeners_add(message, err);
	AUTO_CLOSE int fd = message->fd;
	if (message->kind == PROXY_CA)
		return tls_take_authority(fd, err);
	char *variable = message->kind == PROXY_VARIABLE ? strdup(message->text) : NULL;
	if (!variable || putenv(variable) != 0)
		return error_fail(err, "the supervisor sent a setting that is not valid");
	return 0;
}

static int read_settings(struct error *err)
{
	for (;;) {
		struct proxy_message message;
		char text[PROXY_TEXT_MAX];
		int r = proxy_receive(PROXY_CONTROL_FD, &message, text);
		if (r == -EPIPE)
			_exit(0);
		if (r < 0)
			return error_set(err, r, "cannot read the settings");
		if (message.kind == PROXY_START && message.value != PROXY_VERSION)
			return error_fail(err, PROXY_PROGRAM " is of another release than ultari; "
							     "install both again");
		if (message.kind == PROXY_START || (r = take_setting(&message, err)) < 0)
			return r;
	}
}

/* Returns only on failure. */
static int serve(struct error *err)
{
	/* First, because the settings hold the CA's key and a login. */
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return error_set(err, errno, "cannot keep other processes out");
	/* Keys at the terminal are for the command, which may live on and need the network. */
	static const int ignored[] = { SIGPIPE, SIGINT, SIGQUIT, SIGHUP };
	for (size_t i = 0; i < COUNT_OF(ignored); i++)
		(void)signal(ignored[i], SIG_IGN);
	listeners_raise_limit();

	int r;
	if ((r = make_loop(err)) < 0 || (r = read_settings(err)) < 0)
		return r;
	company_load();
	control_start(listeners_finish);
	/* Before the first byte of the command's is read. */
	if ((r = confine(err)) < 0)
		return r;
	event_base_dispatch(event_loop);
	return error_set(err, errno, "the event loop failed");
}

int main(int argc, char **argv)
{
	struct error err;
	/* OpenSSL would report a lack of memory as a fault of the peer or of its certificate. */
	CRYPTO_set_mem_functions(tls_allocate, tls_reallocate, NULL);
	const char *mode = argc == 2 ? argv[1] : "";
	if (strcmp(mode, "serve") == 0) {
		serve(&err);
		control_fail(&err);
	}
	if (strcmp(mode, "make-ca") != 0)
		error_fail(&err, PROXY_PROGRAM " is started by `ultari run`, not by hand");
	else if (authority_make(stdout, &err) == 0)
		return 0;
	error_print(&err);
	return STATUS_FAILED;
}
