/* The ledger of this user, on the real disk, under the lock that all their runs share. */
#pragma once

#include "sandbox/windows/ledger.h"
#include "sandbox/windows/win32/os.h"

struct books {
	struct ledger ledger;
	struct disk disk;
	const char *folder;
	HANDLE lock;
};

/* Our folder within the state folder. It need not exist. */
int books_find_folder(struct arena *arena, const char **ret, struct error *err);

/* Waits for the lock. `books` starts as zero. */
int books_open(struct books *books, struct arena *arena, const char *group_sid, struct error *err);

void books_close(struct books *books);
#define AUTO_BOOKS __attribute__((cleanup(books_close)))

/* While `ret` is open, other processes take `run` for running. */
int books_announce(const struct books *books, const char *run, HANDLE *ret, struct error *err);
