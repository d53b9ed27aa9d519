/* For a process that holds many descriptors at once. */
#pragma once

#include <sys/resource.h>

/*
 * Raises the limit as far as it goes, unless it is `enough` already. Returns it as it was, which is
 * how a command must get it.
 */
static inline struct rlimit descriptor_limit_raise(rlim_t enough)
{
	struct rlimit before = { 0 };
	if (getrlimit(RLIMIT_NOFILE, &before) == 0 && before.rlim_cur < enough)
		(void)setrlimit(RLIMIT_NOFILE,
				&(struct rlimit){ before.rlim_max, before.rlim_max });
	return before;
}
