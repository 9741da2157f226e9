/* writer.h: the one thread that edits worlds.
 *
 * It applies a group of edits to a draft, stores the draft in one transaction, publishes it, and only then
 * gives the jobs back. Edits that arrive during one sync form the next group. */
#pragma once

#include "server/rpc/request.h"

/* Runs the edits on `draft`, which starts as a copy of `published` and is spoilt if this fails. A new world's
 * revision is at least `first_revision`. */
[[nodiscard]] enum status writer_apply(const struct service *service, struct jobs group,
                                       const struct catalog *published, uint64_t first_revision,
                                       struct catalog *draft, struct error *err);

/* One cycle, on the calling thread. Every job of `group` ends with its reply. */
void writer_cycle(const struct service *service, struct jobs group);

/* Called with finished jobs, in the order in which they were submitted. */
typedef void jobs_handler(struct jobs jobs);

/* Starts the thread. nullptr if that fails. */
struct writer *writer_create(const struct service *service, jobs_handler *finished);
/* Finishes the jobs that it has, then stops. Accepts nullptr. */
void writer_destroy(struct writer *writer);

/* To the writer, or to the fleet that stands in for it. Any thread may call it. Each connection bounds its
 * own jobs, and so the queue. */
void writer_submit(const struct service *service, struct jobs jobs);
