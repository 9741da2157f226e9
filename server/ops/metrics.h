/* metrics.h: the daemon's state in Prometheus's text format. No client's text gets into it. */
#pragma once

#include <stdio.h>

#include "server/net/server.h"

/* `server` may be nullptr. For one thread at a time. */
void metrics_write(struct server *server, bool ready, FILE *out);
