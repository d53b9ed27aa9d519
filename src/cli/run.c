#include <errno.h>
#include <stdio.h>

#include "cli/commands.h"
#include "exec/exec.h"
#include "exec/report.h"

static int start(const struct options *options, struct error *err)
{
	if (options->operand_count == 0) {
		error_fail(err, "no command to run; write ultari run [OPTIONS] -- COMMAND");
		command_run_report_failure(options, err);
		return -EINVAL;
	}
	if (!options->escalation)
		job_expect_run(&options->config, options->session);
	AUTO_JOB struct job job = { 0 };
	AUTO_REPORT struct report report = { .fd = -1 };
	int r = command_run_prepare(options, &job, &report, err);
	if (r < 0)
		return r;

	struct exec_request request = {
		.job = &job,
		.argv = options->operands,
		.timeout_ms = options->timeout_ms,
		.escalation = options->escalation,
		.reports = options->report != NULL,
	};
	AUTO_EXEC_RESULT struct exec_result result = { 0 };
	r = exec_run(&request, &result, err);

	/* The report first: writing to a stderr that no one reads any more would end us. */
	struct error unwritten;
	if (report_write(&report, result.run.status, &result.denials, r < 0 ? err->message : NULL,
			 &unwritten) < 0)
		error_print(&unwritten);
	if (r < 0)
		return r;
	AUTO_BUFFER struct buffer lines = { 0 };
	exec_describe(&request, &result, &lines);
	fputs(buffer_text(&lines), stderr);
	return result.run.status;
}

static const char help[] =
	"Usage: ultari run [OPTIONS] -- COMMAND [ARGUMENT...]\n"
	"\n"
	"Runs COMMAND in the sandbox, without a shell: for a pipeline, use sh -c 'LINE'.\n"
	"Nothing of it outlives the run. At the edge of the policy the command waits while\n"
	"you are asked, on this terminal or in ultari approvals. With no one to ask, the\n"
	"answer is no; if the command then fails, the last lines say what was blocked.\n"
	"\n"
	"Exit status: the command's own, or 128+N after signal N; 124 timed out; 125 ultari\n"
	"failed and nothing ran; 126 refused or not executable; 127 not found.\n";

const struct command run_command = { "run", FOR_RUN, SIZE_MAX, help, start };
