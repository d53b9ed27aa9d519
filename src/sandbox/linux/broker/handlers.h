/*
 * The broker's handlers, named after the call whose arguments they take. Each returns the call's
 * result, a negative errno, CALL_CONTINUE or CALL_ANSWERED.
 */
#pragma once

struct call;

/* open.c */
long on_openat(struct call *call);
long on_try_lock(struct call *call);
long on_umask(struct call *call);

/* names.c */
long on_mkdirat(struct call *call);
long on_mknodat(struct call *call);
long on_unlinkat(struct call *call);
long on_symlinkat(struct call *call);
long on_linkat(struct call *call);
long on_renameat2(struct call *call);

/* metadata.c. All but on_truncate() take a directory, a path and AT_ flags, and then the rest. */
long on_truncate(struct call *call);
long on_chmod(struct call *call);
long on_chown(struct call *call);
long on_utime(struct call *call);
long on_utimes(struct call *call);
long on_utimensat(struct call *call);
long on_setxattr(struct call *call);
long on_removexattr(struct call *call);
long on_access(struct call *call);

/* sockets.c */
long on_socket(struct call *call);
long on_socketpair(struct call *call);

/* addresses.c */
long on_bind(struct call *call);
long on_connect(struct call *call);
long on_listen(struct call *call);

/* datagrams.c */
long on_sendto(struct call *call);
long on_sendmsg(struct call *call);
long on_sendmmsg(struct call *call);

/* processes.c. on_process() and on_set_owner() take the process that is aimed at. */
long on_kill(struct call *call);
long on_process(struct call *call);
long on_set_owner(struct call *call);

/* ipc.c. These take the kind; then the key, size and flags, or the id and command. */
enum ipc_kind { IPC_MEMORY, IPC_SEMAPHORES, IPC_QUEUE };
long on_ipc_get(struct call *call);
long on_ipc_use(struct call *call);

/* tracer.c */
long on_sigaction(struct call *call);
long on_ptrace(struct call *call);

/* nested/door.c */
long on_door(struct call *call);
