/* tally.h: what a run of the harness measured, and its report. */
#pragma once

#include "client/bench/histogram.h"
#include "client/cli/json.h"
#include "client/cli/memory.h"

struct counter {
    char *name;
    size_t name_size;
    uint64_t count;
};

struct counters {
    struct counter *at;
    size_t count;
};

struct tally {
    struct histogram all, methods[METHOD_COUNT]; /* `all` also has the requests that were never sent. */
    struct counters verdicts, errors;
    uint64_t answered, failed, unsent, skipped;
    char first_error[1024];
    double seconds, cpu_seconds;
    msgpack_zone zone;
};

struct tally *tally_create();
void tally_destroy(struct tally *tally);
void tally_answer(struct tally *tally, enum method_id method, struct canplace_packed result,
                  uint64_t latency_ns);
void tally_failure(struct tally *tally, enum canplace_status status, const char *message);
void tally_print(const struct tally *tally, const struct cli *cli);
/* Draws latency against percentile as a PNG. False after saying what failed. */
bool tally_plot(const struct tally *tally, const char *path);
