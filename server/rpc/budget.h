/* budget.h: the limits on all connections together, and how much of each is used. For any thread. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "proto/error.h"

struct budget {
    atomic_size_t connections_max, memory_max; /* Set before the first connection. */
    atomic_size_t connections;
    atomic_size_t surplus;     /* Connections past the limit, which are open only to be told so. */
    atomic_size_t turned_away; /* All that were ever past it. */
    atomic_size_t buffered;    /* Bytes of unfinished requests and unsent replies. */
    atomic_size_t resident;    /* Bytes of memory, when last measured. */
    atomic_size_t promised;    /* What the pool's jobs may add to that. */
    unsigned measurements;
};

static inline size_t budget_buffered_max(const struct budget *budget) { return budget->memory_max / 4; }

static inline bool budget_is_tight(const struct budget *budget) {
    return budget->buffered > budget_buffered_max(budget);
}

/* Fails if the memory in use, with what is promised, is past the limit. */
[[nodiscard]] enum status budget_check_memory(const struct budget *budget, struct error *err);
/* Fails if it is tight. */
[[nodiscard]] enum status budget_check_buffers(const struct budget *budget, struct error *err);

/* Updates `resident`. For one thread, which it holds for some microseconds, and longer near the limit. */
void budget_measure(struct budget *budget);
