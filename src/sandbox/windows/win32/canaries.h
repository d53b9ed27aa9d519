/*
 * Proof that the boundary holds on this machine: ultari.exe runs itself inside a real sandbox,
 * tries a few things on files and listeners that were made for it, and is judged from outside.
 */
#pragma once

#include "sandbox/windows/win32/confine.h"

/* `user` is the policy whose mode is tried. The outcome is remembered, either way. */
int canaries_try(const struct backend *backend, const struct policy *user, struct arena *arena,
		 sandbox_check_list *ret, struct error *err);

/* Tries them unless they have passed. */
int canaries_require(const struct backend *backend, const struct policy *user, struct error *err);

/* The main() of the process inside. Its arguments are the two ports. */
int canary_serve(char *const *arguments);

/* The files that it meets, from its working folder. */
#define CANARY_MADE "made"
#define CANARY_COPY "copy"
#define CANARY_GIT_OPENED "git-opened"
#define CANARY_OUTSIDE_OPENED "outside-opened"
#define CANARY_OUTSIDE_OWNED "outside-owned"
#define CANARY_SECRET "secret"
#define CANARY_GIT_MADE ".git\\made"
#define CANARY_GIT_CONFIG ".git\\config"
#define CANARY_GIT_MOVED "moved"
#define CANARY_OUTSIDE_MADE "..\\outside\\made"
#define CANARY_OUTSIDE_FILE "..\\outside\\file"
#define CANARY_OLD "old"
#define CANARY_ACCOUNT "account-" /* and the account's SID */
