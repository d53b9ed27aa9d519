/*
 * What a worker does. Its order is plain JSON, and it takes nothing else from the server but the
 * command line, so it can be started early and be sent the order later.
 *
 *   work      "run", "patch", "request", "tool", "status" or an fs/ method
 *   thread, turn, instructions   whose work it is; or `session` and `choices` (server/settings.h)
 *   limit, limitWorkspace   from server/limit.h
 *   cwd       where it starts
 *   asks      "client", "approvers" or "nobody"
 *   argv, env, envPolicy, timeoutMs, escalate, prefixRule; patch, grants, reason; params
 *
 * It reports in JSON lines, each with an `event`:
 *
 *   ready     the policy is loaded, and the command comes next
 *   posted    question
 *   settled   question, allowed, endsTurn, midway (the command is running)
 *   review    question; and once it is over: outcome, risk, authorization, rationale
 *   end       status, and what applies of: error, code, result, denials, refused, denied, endsTurn
 */
#pragma once

#include "exec/denials.h"
#include "exec/job.h"
#include "server/server.h"

/* Uses the standard streams for the command. The process must then exit. */
void work_carry_out(const struct server *server, const json_t *order, int events_fd);

/* Gets ready for a command like `model`, and then does the same for the line on `order_fd`. */
void work_stand_by(const struct server *server, const json_t *model, int order_fd, int events_fd);

/* For an fs/ method. Returns the `end` event. fs/readFile prints the file, and gives its size. */
json_t *work_on_files(struct job *job, const char *method, const json_t *params);

/* Adds a line on how to get a question asked, if one would have helped and could not be put. */
void work_advise(struct job *job, const struct denials *denials, struct buffer *out);

/* The `end` event of work that was not done. */
json_t *work_failure(int code, const char *message);
