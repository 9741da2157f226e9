/* writer.h: the one thread that edits worlds.
 *
 * It applies a group of edits to a draft, stores the draft in one transaction, publishes it, and only then
 * gives the jobs back. Edits that arrive during one sync form the next group. */
#pragma once

#include "server/rpc/request.h"

/* One cycle, on the calling thread. Every job of `group` ends with its reply. */
void writer_cycle(const struct service *service, struct jobs group);

/* Called on the writer's thread with finished jobs, in the order in which they were submitted. */
typedef void jobs_handler(struct jobs jobs);

/* Starts the thread. NULL if that fails. */
struct writer *writer_create(const struct service *service, jobs_handler *finished);
/* Finishes the jobs that it has, then stops. Accepts NULL. */
void writer_destroy(struct writer *writer);

/* Any thread may call it. Each connection bounds its own jobs, and so the queue. */
void writer_submit(struct writer *writer, struct jobs jobs);
