/* random.h: a seeded stream of numbers (SplitMix64), the same on every machine. Not for secrets. */
#pragma once

#include <stdint.h>

struct random {
    uint64_t state;
};

/* Spreads every bit of `value` over the whole result. */
static inline uint64_t scramble(uint64_t value) {
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

static inline uint64_t random_bits(struct random *random) {
    return scramble(random->state += 0x9e3779b97f4a7c15);
}

static inline uint32_t random_below(struct random *random, uint32_t end) { return random_bits(random) % end; }

static inline double random_between(struct random *random, double lo, double hi) {
    return lo + (hi - lo) * (double)(random_bits(random) >> 11) * 0x1p-53;
}
