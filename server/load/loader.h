/* loader.h: the daemon's --load files. Each comes in as a batch over a connection of the daemon's own, as a
 * client's would, so queries are answered meanwhile. What was loaded is logged to standard error. */
#pragma once

#include <stddef.h>

#include "proto/error.h"

struct loader;

/* Returns a blocking socket whose other end the daemon serves with full rights, or -1. Called on the thread
 * of loader_load, and on the loader's own. */
typedef int loader_connect(void *context);

/* Borrows the paths. The caller owns *out, which is nullptr on failure. */
[[nodiscard]] enum status loader_create(const char *const *paths, size_t count, loader_connect *connect,
                                        void *context, struct loader **out, struct error *err);

/* Loads each file, blocking, and stops at the first failure, whose message names the file. */
[[nodiscard]] enum status loader_load(struct loader *loader, struct error *err);

/* Has each file loaded again, after any load that is under way, and returns at once. A failure is logged,
 * and leaves that file's last state in place. Safe on any thread, and in a signal handler. */
void loader_reload(struct loader *loader);

/* Makes the load that is under way, and every later one, fail soon. Safe where loader_reload is. */
void loader_stop(struct loader *loader);

/* Stops it and waits for its thread. Accepts nullptr. */
void loader_destroy(struct loader *loader);
