/*
 * Makes ultari-failing of ultari: the linker sends every allocation here, those of the static
 * libraries too. It is also built as a library to preload, which defines malloc() itself.
 * FAILING_ALLOCATIONS names a file that holds a `struct plan`.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Allocations are counted from 1, over all forks. Those from `first` to `last` fail. */
static struct plan {
	_Atomic uint64_t count;
	uint64_t first, last;
} * plan;

__attribute__((constructor)) static void map_plan(void)
{
	const char *path = getenv("FAILING_ALLOCATIONS");
	if (!path)
		return;
	int fd = open(path, O_RDWR | O_CLOEXEC);
	plan = mmap(NULL, sizeof(*plan), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (plan == MAP_FAILED)
		abort();
	close(fd);
}

static bool fails(void)
{
	if (!plan)
		return false;
	uint64_t number = ++plan->count;
	if (number < plan->first || number > plan->last)
		return false;
	errno = ENOMEM;
	return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
typeof(malloc) __real_malloc, __wrap_malloc;
typeof(calloc) __real_calloc, __wrap_calloc;
typeof(realloc) __real_realloc, __wrap_realloc;

void *__wrap_malloc(size_t size)
{
	return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : __real_calloc(nmemb, size);
}

void *__wrap_realloc(void *ptr, size_t size)
{
	return fails() ? NULL : __real_realloc(ptr, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
