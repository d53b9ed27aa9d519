/*
 * Linked into a test build under TSan, which knows that sem_post() comes before sem_wait() returns
 * but not sem_clockwait(). It would take all that such a wait orders for a race.
 */
#include <dlfcn.h>
#include <semaphore.h>
#include <time.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __tsan_acquire(void *address);

int sem_clockwait(sem_t *sem, clockid_t clock, const struct timespec *abstime)
{
	__typeof__(sem_clockwait) *real = dlsym(RTLD_NEXT, "sem_clockwait");
	int r = real(sem, clock, abstime);
	if (r == 0)
		__tsan_acquire(sem);
	return r;
}
