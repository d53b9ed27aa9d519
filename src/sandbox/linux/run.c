/* Tries the strongest plan, and then what is left after each thing that the host refuses. */
#include "sandbox/linux/run.h"

#include <sys/stat.h>

#include "base/status.h"
#include "sandbox/linux/discard.h"
#include "sandbox/linux/early.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/nested/client.h"
#include "sandbox/linux/network/program.h"
#include "sandbox/linux/supervisor.h"
#include "sandbox/linux/warm.h"

int run_check_stream(int fd, struct error *err)
{
	struct stat st;
	int flags = fcntl(fd, F_GETFL);
	if (flags < 0 || fstat(fd, &st) < 0)
		return error_set(err, errno, "cannot use standard stream %d", fd);
	if (S_ISDIR(st.st_mode) || (flags & O_PATH) || (flags & O_ACCMODE) == O_ACCMODE)
		return error_fail(err,
				  "standard stream %d is a directory, or is open for neither "
				  "reading nor writing; give it a file or a pipe",
				  fd);
	return 0;
}

static int plan_for(const struct sandbox_request *request, const struct host *host,
		    struct plan *plan, struct error *err)
{
	int r = plan_make(request->policy, host, plan, err);
	if (r == 0 && request->on_hold)
		plan_hold_calls(plan);
	if (r == 0 && request->meeting_place)
		plan_share_loopback(plan, request->meeting_place);
	return r;
}

int run_planned(const struct sandbox_request *request, struct plan *plan,
		struct sandbox_result *ret, struct error *err)
{
	*plan = (struct plan){ 0 };
	int r = host_probe(&plan->host, err);
	for (int fd = 0; r == 0 && request->policy->sandboxed && fd <= STDERR_FILENO; fd++)
		r = run_check_stream(fd, err);
	if (r == 0 && request->argv)
		r = program_make_authority(&request->policy->network, err);
	if (r < 0)
		return r;
	do {
		struct host host = plan->host;
		plan_free(plan);
		r = plan_for(request, &host, plan, err);
		if (r == 0)
			r = supervise(plan, request, ret, err);
	} while (r == SUPERVISE_REPLAN);
	return r;
}

int sandbox_run(const struct sandbox_request *request, struct sandbox_result *ret,
		struct error *err)
{
	memory_set_failure_status(STATUS_SIGNAL_BASE + SIGKILL);
	if (nested_is_inside())
		return nested_run(request, ret, err);
	struct plan plan;
	int r = run_planned(request, &plan, ret, err);
	plan_free(&plan);
	return r;
}

void sandbox_expect_run(const char *meeting_place)
{
	if (nested_is_inside())
		return;
	discard_expect_exit();
	early_start(meeting_place);
}

waitable sandbox_build_ahead(const struct sandbox_request *request)
{
	struct host host;
	struct plan plan = { 0 };
	struct error ignored;
	bool planned = !nested_is_inside() && host_probe(&host, &ignored) == 0 &&
		       plan_for(request, &host, &plan, &ignored) == 0;
	waitable outdated = planned ? warm_build(&plan) : WAITABLE_NONE;
	plan_free(&plan);
	return outdated;
}

void sandbox_discard_ahead(void)
{
	warm_discard();
}
