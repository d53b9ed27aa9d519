/*
 * A library to preload, under which time passes only as a test says. HELD_CLOCK names a file that
 * holds the milliseconds so far.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const _Atomic int64_t *elapsed_ms;

__attribute__((constructor)) static void map_clock(void)
{
	const char *path = getenv("HELD_CLOCK");
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	elapsed_ms = mmap(NULL, sizeof(*elapsed_ms), PROT_READ, MAP_SHARED, fd, 0);
	if (elapsed_ms == MAP_FAILED)
		abort();
	close(fd);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *ret)
{
	if (!elapsed_ms || (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE))
		return (int)syscall(SYS_clock_gettime, clock, ret);
	int64_t ms = *elapsed_ms;
	*ret = (struct timespec){ ms / 1000, ms % 1000 * 1000000 };
	return 0;
}
