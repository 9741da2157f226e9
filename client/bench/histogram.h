/* histogram.h: durations in buckets that are at most 1/64 of their value wide. */
#pragma once

#include <stdint.h>

enum { HISTOGRAM_STEPS = 64, HISTOGRAM_BUCKETS = 59 * HISTOGRAM_STEPS };

struct histogram {
    uint64_t count, max_ns;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

static inline void histogram_add(struct histogram *histogram, uint64_t ns, uint64_t times) {
    int shift = 57 - __builtin_clzll(ns | HISTOGRAM_STEPS);
    histogram->buckets[(uint64_t)shift * HISTOGRAM_STEPS + (ns >> shift)] += times;
    histogram->count += times;
    if (ns > histogram->max_ns) histogram->max_ns = ns;
}

/* A duration that this share of all did not exceed, in microseconds. */
static inline double histogram_quantile_us(const struct histogram *histogram, double share) {
    uint64_t seen = 0;
    int bucket = 0;
    while ((double)(seen += histogram->buckets[bucket]) < share * (double)histogram->count) bucket++;
    int shift = bucket < HISTOGRAM_STEPS ? 0 : bucket / HISTOGRAM_STEPS - 1;
    uint64_t top = ((uint64_t)(bucket - shift * HISTOGRAM_STEPS + 1) << shift) - 1;
    return (double)(top < histogram->max_ns ? top : histogram->max_ns) / 1000;
}
