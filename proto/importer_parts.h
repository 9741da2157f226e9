/* importer_parts.h: what the files of the importer's runner share. */
#pragma once

#include <msgpack.h>

#include "proto/importer.h"
#include "proto/name.h"

/* One load under way. */
struct importer {
    const struct importer_job *job;
    const struct importer_link *link;
    msgpack_unpacked result; /* Of the last call. */
    double started, shown;   /* In seconds. `shown` is 0 while no progress is on the terminal. */
    char *origin, *source;
    msgpack_sbuffer stream; /* The child's output. */
    char *summary;
};

/* A request of the stream, from which both are borrowed. */
struct importer_request {
    struct name method, subject;
};

/* importer_log.c */
double importer_now();
[[gnu::format(printf, 2, 3)]] void importer_log(struct importer *importer, const char *format, ...);
/* Shown only on a terminal, and only once the load has taken a while. nullptr erases it. */
void importer_progress(struct importer *importer, const char *text);
void importer_log_meshes(struct importer *importer, const struct importer_request *requests,
                         msgpack_object results);

/* importer_call.c. A field that is missing, or of another type, is nil or empty. */
msgpack_object importer_field(msgpack_object map, const char *key);
struct name importer_text(msgpack_object value);
msgpack_object_array importer_list(msgpack_object value);
[[nodiscard]] enum status importer_call(struct importer *importer, const char *method,
                                        struct importer_bytes arguments, struct error *err);
/* Calls a method with the job's world and, unless it is empty, `after`. */
[[nodiscard]] enum status importer_call_world(struct importer *importer, const char *method,
                                              struct name after, struct error *err);

/* importer_source.c. Sets `origin` and `source`. */
[[nodiscard]] enum status importer_name_source(struct importer *importer, bool world_exists,
                                               struct error *err);

/* importer_child.c. Sets `stream` and `summary`. Its message names the file. */
[[nodiscard]] enum status importer_run_child(struct importer *importer, bool z_up, struct error *err);
