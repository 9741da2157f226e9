/* backup.h: all worlds as one run of bytes, whatever store they came from. docs/storage.md has the format. */
#pragma once

#include "server/base/buffer.h"
#include "server/world/catalog.h"

/* Only reads `worlds`, so any thread may call it on a snapshot. `out` starts empty, and stays so on failure.
 */
MUST_USE enum status backup_write(const struct catalog *worlds, struct buffer *out, struct error *err);

/* Fills an empty catalog with worlds that share nothing but assets with any others. A backup that is cut,
 * damaged or of a newer version is a bad request, and leaves it empty. */
MUST_USE enum status backup_read(const char *bytes, size_t size, struct catalog *worlds, struct error *err);
