/* importer.h: loads a file into a daemon, for `canplaced --load` and `canplace load` alike.
 *
 * The file is read by canplace-import, a child process, so that a damaged one can do no harm here. What the
 * child writes is then sent as one batch. Everything blocks, and any thread may call it. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "proto/error.h"

struct importer_bytes {
    const char *at;
    size_t size;
};

/* A connection to a daemon. `arguments` is one packed map, and so is *result, which lasts until the next
 * call. A failure's message is the daemon's own. */
struct importer_link {
    enum status (*call)(void *context, const char *method, struct importer_bytes arguments,
                        struct importer_bytes *result, struct error *err);
    void *context;
};

struct importer_job {
    const char *path;
    const char *world;          /* Created if it is missing. */
    const char *source;         /* nullptr to go by the file's name. */
    const char *const *options; /* For canplace-import. Ends with nullptr, or is nullptr. */
    const char *const
        *peers; /* The files of the same command, each a source of its own. Ends with nullptr. */
    FILE *log;  /* For what the load took in. Progress goes to standard error, if a terminal. */
    const char *log_prefix;
    bool every_mesh; /* Log each open or repaired mesh, not only the first few. */
    int cancel;      /* The child is stopped once this descriptor is readable; -1 for none. */
};

/* A failed load changes nothing, and its message names the file. */
[[nodiscard]] enum status importer_load(const struct importer_job *job, const struct importer_link *link,
                                        struct error *err);

/* The path of one of our programs, which are installed side by side. The caller frees it. nullptr on failure.
 */
char *importer_program_path(const char *name);
