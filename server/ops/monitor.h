/* monitor.h: tells supervisors how the daemon is: over HTTP, on a thread of its own, and systemd. */
#pragma once

#include "server/net/server.h"

struct monitor;

/* Serves on `address`, unless that is nullptr. The caller owns *out, which is nullptr on failure. */
[[nodiscard]] enum status monitor_create(const char *address, struct monitor **out, struct error *err);
void monitor_destroy(struct monitor *monitor); /* Accepts nullptr. */

/* Lends it the server, until the next call. */
void monitor_watch(struct monitor *monitor, struct server *server);

/* True when the daemon starts to answer, false when it starts to stop. */
void monitor_set_ready(struct monitor *monitor, bool ready);
