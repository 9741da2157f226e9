/* clock.h: time that only goes forward, from an arbitrary start. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_ms() {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
