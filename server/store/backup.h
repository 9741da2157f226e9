/* backup.h: all worlds as one run of bytes, whatever store they came from. docs/storage.md has the format. */
#pragma once

#include "server/base/buffer.h"
#include "server/world/world.h"

/* Only reads `worlds`, so any thread may call it on a snapshot. `out` starts empty, and stays so on failure.
 */
[[nodiscard]] enum status backup_write(const struct catalog *worlds, struct buffer *out, struct error *err);

/* The same, a world at a time. One that has been added may be released, unless a copy of it is to come. */
struct backup_writer {
    struct buffer *out;
    struct catalog assets;   /* Those written so far. */
    struct catalog families; /* The world of each that was written last. */
};

struct backup_writer backup_start(struct buffer *out);
[[nodiscard]] enum status backup_add(struct backup_writer *writer, const struct world *world,
                                     struct error *err);
/* Takes the status so far, and gives the last. */
[[nodiscard]] enum status backup_finish(struct backup_writer *writer, enum status status, struct error *err);

/* Fills an empty catalog with worlds that share nothing but assets with any others. A backup that is cut,
 * damaged or of a newer version is a bad request, and leaves it empty. */
[[nodiscard]] enum status backup_read(const char *bytes, size_t size, struct catalog *worlds,
                                      struct error *err);
