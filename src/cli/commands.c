#include "cli/commands.h"

#include "base/status.h"
#include "cli/output.h"

void command_run_report_failure(const struct options *options, const struct error *failure)
{
	struct error err;
	AUTO_REPORT struct report report = { .fd = -1 };
	if (options->report && (report_open(&report, options->report, NULL, &err) < 0 ||
				report_write(&report, STATUS_FAILED, &(struct denials){ 0 },
					     failure->message, &err) < 0))
		error_print(&err);
}

static void print_warnings(const struct policy *policy)
{
	AUTO_ARENA struct arena arena = { 0 };
	FOR_EACH(notice, &policy->notices) {
		if (!notice->for_run)
			continue;
		struct error warning;
		error_fail(&warning, "warning: %s", notice_text(notice, &arena));
		error_print(&warning);
	}
}

struct job_request command_job_request(const struct options *options)
{
	return (struct job_request){
		.options = &options->config,
		.session = options->session,
		.workdir = options->workdir,
		.audience = { .terminal = !options->no_prompt, .wait_ms = options->wait_ms },
	};
}

int command_look(const struct options *options, struct job *job, struct error *err)
{
	struct job_request request = command_job_request(options);
	request.looks_only = true;
	return job_open(&request, job, err);
}

int command_look_at_thread(const struct options *options, struct thread_job *thread,
			   struct error *err)
{
	struct job_request request = command_job_request(options);
	request.looks_only = true;
	return thread_job_open(&request, thread, err);
}

int command_run_prepare(const struct options *options, struct job *job, struct report *report,
			struct error *err)
{
	struct job_request request = command_job_request(options);
	struct policy *policy = &job->policy;
	int r = job_open(&request, job, err);
	if (r < 0)
		command_run_report_failure(options, err);
	else if (options->report)
		r = report_open(report, options->report, policy, err);
	job->options.report = report->path;
	if (r >= 0)
		print_warnings(policy);
	return r;
}
