/*
 * At each page fault the kernel maps 64 KB of the program, and at the exit it unmaps them again. So
 * the code that every `run` goes through is kept together, away from the files named here. This
 * changes only the order: a name that is missing, or matches nothing, merely costs time.
 */
SECTIONS {
	.text.start : {
		EXCLUDE_FILE(
			*src_patch_* *src_server_* *src_wire_*
			*src_agents_fence* *src_agents_install* *src_agents_jsonc* *src_agents_route*
			*src_approval_box* *src_approval_review_*
			*src_cli_approvals* *src_cli_shell* *src_cli_status* *src_cli_suggest*
			*src_config_project_* *src_policy_git_settings* *src_policy_intersect*
			*src_exec_changes* *src_exec_files* *src_exec_patch*
			*src_rules_language* *src_rules_shell_* *src_rules_starlark_*
			*broker_addresses* *broker_git_vet* *broker_internet* *broker_sockets*
			*holds_widen* *nested_wire* *network_answers* *network_clients* *network_servers*

			*-sse2*.o *-ssse3*.o *-sse4_2.o *-rtm.o
			*libc.a:*gconv* *libc.a:*locale.o *libc.a:*msgcat* *libc.a:plural*
			*libc.a:*scanf* *libc.a:*wprintf* *libc.a:w*ops.o *libc.a:printf_*
			*libc.a:strto[df]* *libc.a:strtold* *libc.a:ft[sw].o
			*libc.a:res_* *libc.a:resolv_conf.o *libc.a:ifaddrs.o
			*libc.a:dl-close.o *libc.a:dl-deps.o *libc.a:dl-open.o
			*libgcc*.a:* *cp-demangle.o *floating_from_chars.o
		) *(.text .text.*)
	}
} INSERT BEFORE .text;
