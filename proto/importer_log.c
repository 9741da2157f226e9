#include <stdarg.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "proto/importer_parts.h"

enum { MESHES_SHOWN = 5 };

static const double QUIET_SECONDS = 0.7, REDRAW_SECONDS = 0.1;

double importer_now() {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static char *make_printable(char *text) {
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 127) *c = '?';
    return text;
}

void importer_progress(struct importer *importer, const char *text) {
    if (!text) {
        if (importer->shown) fputs("\r\033[K", stderr);
        importer->shown = 0;
        return;
    }
    double now = importer_now();
    struct winsize window;
    if (now < importer->started + QUIET_SECONDS || now < importer->shown + REDRAW_SECONDS ||
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0)
        return;
    char line[256];
    size_t width = window.ws_col && window.ws_col < sizeof line ? window.ws_col : 80;
    snprintf(line, width, "%.0f s: %s", now - importer->started, text);
    fprintf(stderr, "\r%s\033[K", make_printable(line));
    importer->shown = now;
}

void importer_log(struct importer *importer, const char *format, ...) {
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    importer_progress(importer, nullptr);
    fprintf(importer->job->log, "%s%s\n", importer->job->log_prefix, make_printable(line));
    fflush(importer->job->log);
}

/* What was wrong with a mesh, as ", 3 open edges" and the like, or nothing. */
static void describe(msgpack_object report, char *text, size_t size) {
    static const char *const faults[][2] = {{"open_edges", "open edge"},
                                            {"inverted_shells", "inside-out shell"},
                                            {"doubled_triangles", "doubled triangle"},
                                            {"zero_area_triangles", "zero-area triangle"}};
    *text = '\0';
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        msgpack_object count = importer_field(report, faults[i][0]);
        if (count.type != MSGPACK_OBJECT_POSITIVE_INTEGER || !count.via.u64) continue;
        size_t used = strlen(text);
        snprintf(text + used, size - used, ", %llu %s%s", (unsigned long long)count.via.u64, faults[i][1],
                 count.via.u64 == 1 ? "" : "s");
    }
}

void importer_log_meshes(struct importer *importer, const struct importer_request *requests,
                         msgpack_object results) {
    size_t counts[2] = {}; /* Repaired, open. */
    msgpack_object_array list = importer_list(results);
    for (uint32_t i = 0; i < list.size; i++) {
        char faults[256];
        describe(list.ptr[i], faults, sizeof faults);
        if (!*faults) continue;
        msgpack_object closed = importer_field(list.ptr[i], "closed");
        bool open = closed.type == MSGPACK_OBJECT_BOOLEAN && !closed.via.boolean;
        counts[open]++;
        if (importer->job->every_mesh || counts[0] + counts[1] <= MESHES_SHOWN)
            importer_log(importer, "  mesh '%.*s' %s:%s", NAME_ARGS(requests[i].subject),
                         open ? "is open" : "was repaired", faults + 1);
    }
    if (counts[0] + counts[1] > MESHES_SHOWN)
        importer_log(importer, "  in all, %zu meshes are open and %zu others were repaired%s", counts[1],
                     counts[0], importer->job->every_mesh ? "" : "; `canplace inspect` lists them");
}
