/* fleet.h: stands in for the writer when daemons share their worlds through PostgreSQL.
 *
 * Its snapshots hold only the worlds that are loaded. It takes edits, and the queries that a snapshot could
 * not answer. docs/fleet.md has the design. */
#pragma once

#include "server/rpc/writer.h"

/* Makes sure of the database, and starts the threads. `service` has its snapshots, which start empty.
 * `finished` is called on any of them, with each connection's jobs in order. *out is nullptr on failure. */
[[nodiscard]] enum status fleet_create(const struct service *service, const char *url, jobs_handler *finished,
                                       struct fleet **out, struct error *err);
/* Finishes the jobs that it has, then stops. Accepts nullptr. */
void fleet_destroy(struct fleet *fleet);

/* Any thread may call these. */
void fleet_submit(struct fleet *fleet, struct jobs jobs);
bool fleet_is_up(const struct fleet *fleet); /* Whether the database answers. */
/* How long ago the stalest loaded world was last known to be up to date. */
double fleet_lag_seconds(const struct fleet *fleet);
