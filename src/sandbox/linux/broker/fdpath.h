/* The real path of one of our descriptors, as the sandbox sees it. */
#pragma once

#include "sandbox/linux/broker/broker.h"

/*
 * Also works for a directory that lies deeper than PATH_MAX. Returns 0 or a negative errno, which
 * is ESTALE for what has moved to another mount since it was opened.
 */
int fdpath_read(const struct broker *broker, int fd, char *ret, size_t size);
int fdpath_read_folder(const struct broker *broker, int folder, char *ret, size_t size);

/* Speeds up fdpath_read_folder() on this thread, which from then on keeps the last folder busy. */
void fdpath_prepare_for_many(void);
