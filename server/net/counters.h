/* counters.h: what one loop has done. Only that loop writes them, so counting takes no locked instruction;
 * any thread may read them. */
#pragma once

#include "server/rpc/request.h"

typedef _Atomic uint64_t counter;

enum request_kind { KIND_QUERY, KIND_SLOW_QUERY, KIND_EDIT, KIND_COUNT };

enum drop { DROP_FULL, DROP_UNAUTHORIZED, DROP_TLS, DROP_PROTOCOL, DROP_STALLED, DROP_MEMORY, DROP_COUNT };

static const uint64_t duration_bounds_us[] = {10,    25,    100,    250,    1000,    2500,
                                              10000, 25000, 100000, 250000, 1000000, 10000000};
enum { DURATION_BOUND_COUNT = sizeof duration_bounds_us / sizeof *duration_bounds_us };

/* Nothing but counters, so that it can be summed as an array of them. */
struct counters {
    counter requests[METHOD_COUNT + 1]; /* The last is for unknown methods. */
    counter errors[STATUS_UNAVAILABLE + 1];
    counter verdicts[REASON_NONE + 1];
    counter drops[DROP_COUNT];
    counter durations[KIND_COUNT][DURATION_BOUND_COUNT + 1], durations_ns[KIND_COUNT];
    counter pending_edits;
};

static inline void counter_add(counter *count, uint64_t more) {
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + more,
                          memory_order_relaxed);
}

static inline void count_request(struct counters *counters, const struct method *method,
                                 struct outcome outcome) {
    counter_add(&counters->requests[method ? method - method_table : METHOD_COUNT], 1);
    if (outcome.status != STATUS_OK) counter_add(&counters->errors[outcome.status], 1);
    else if (outcome.has_verdict) counter_add(&counters->verdicts[outcome.reason], 1);
}

static inline void count_duration(struct counters *counters, enum request_kind kind, uint64_t duration_ns,
                                  uint64_t request_count) {
    size_t bucket = 0;
    while (bucket < DURATION_BOUND_COUNT && duration_ns > duration_bounds_us[bucket] * 1000) bucket++;
    counter_add(&counters->durations[kind][bucket], request_count);
    counter_add(&counters->durations_ns[kind], duration_ns * request_count);
}
