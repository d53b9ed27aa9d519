#include "agents/tools.h"

#include "base/cleanup.h"
#include "base/words.h"

static const struct tool tools[] = {
	{ AGENT_CODEX, TOOL_SHELL, "Bash", "command", NULL },
	{ AGENT_CODEX, TOOL_PATCH, "apply_patch", "command", NULL },
	{ AGENT_CODEX, TOOL_READ, "view_image", "path", NULL },

	{ AGENT_CLAUDE, TOOL_SHELL, "Bash|Monitor", "command", NULL },
	{ AGENT_CLAUDE, TOOL_READ, "Read", "file_path", NULL },
	{ AGENT_CLAUDE, TOOL_WRITE, "Write|Edit|MultiEdit", "file_path", NULL },
	{ AGENT_CLAUDE, TOOL_WRITE, "NotebookEdit", "notebook_path", NULL },
	{ AGENT_CLAUDE, TOOL_SEARCH, "Grep", "path", "glob" },
	{ AGENT_CLAUDE, TOOL_SEARCH, "Glob", "path", "pattern" },
	{ AGENT_CLAUDE, TOOL_FETCH, "WebFetch", "url", NULL },
	{ AGENT_CLAUDE, TOOL_INERT,
	  "Agent|Task|Skill|ToolSearch|TodoWrite|AskUserQuestion|ExitPlanMode|ReportFindings|"
	  "WebSearch|ScheduleWakeup|CronCreate",
	  NULL, NULL },

	{ AGENT_GEMINI, TOOL_SHELL, "run_shell_command", "command", NULL },
	{ AGENT_GEMINI, TOOL_READ, "read_file", "file_path", NULL },
	{ AGENT_GEMINI, TOOL_READ, "list_directory", "dir_path", NULL },
	{ AGENT_GEMINI, TOOL_WRITE, "write_file|replace", "file_path", NULL },
	{ AGENT_GEMINI, TOOL_SEARCH, "grep_search|search_file_content", "dir_path",
	  "include_pattern" },
	{ AGENT_GEMINI, TOOL_SEARCH, "glob", "dir_path", "pattern" },
	{ AGENT_GEMINI, TOOL_SEARCH, "read_many_files", "dir_path", "include" },
	{ AGENT_GEMINI, TOOL_FETCH, "web_fetch", "prompt", NULL },
	{ AGENT_GEMINI, TOOL_INERT,
	  "update_topic|write_todos|google_web_search|invoke_agent|activate_skill|ask_user|"
	  "exit_plan_mode",
	  NULL, NULL },

	{ AGENT_OPENCODE, TOOL_SHELL, "bash", "command", NULL },
	{ AGENT_OPENCODE, TOOL_READ, "read|lsp", "filePath", NULL },
	{ AGENT_OPENCODE, TOOL_WRITE, "write|edit", "filePath", NULL },
	{ AGENT_OPENCODE, TOOL_SEARCH, "grep", "path", "include" },
	{ AGENT_OPENCODE, TOOL_SEARCH, "glob", "path", "pattern" },
	{ AGENT_OPENCODE, TOOL_PATCH, "apply_patch", "patchText", NULL },
	{ AGENT_OPENCODE, TOOL_FETCH, "webfetch", "url", NULL },
	{ AGENT_OPENCODE, TOOL_TASK, "task", "prompt", NULL },
	{ AGENT_OPENCODE, TOOL_INERT, "skill|todowrite|question|websearch", NULL, NULL },
};

const struct tool *tool_find(enum agent_id agent, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(tools); i++)
		if (tools[i].agent == agent && text_is_among(name, tools[i].names))
			return &tools[i];
	return NULL;
}
