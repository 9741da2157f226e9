/* report.h: how the importer speaks and fails.
 *
 * The importer reads one input and ends, so a fault ends the process and memory is left to the exit. Each
 * line on standard error starts with its kind: "progress: ", "note: ", "summary: " or "error: ". */
#pragma once

#include <stddef.h>

#define PRINTF(index) [[gnu::format(printf, index, (index) + 1)]]

/* Notes and errors start with the places that have been entered: "world.json: levels[2]: town.glb: ". */
PRINTF(1) void report_enter(const char *format, ...);
void report_leave();

PRINTF(1) void report_progress(const char *format, ...);
PRINTF(1) void report_note(const char *format, ...);
PRINTF(1) void report_summary(const char *format, ...);
PRINTF(1) [[noreturn]] void fail(const char *format, ...);

/* These fail when memory runs out. `allocate` zeroes. */
[[gnu::returns_nonnull]] void *allocate(size_t count, size_t size);
[[gnu::returns_nonnull]] PRINTF(1) char *text_format(const char *format, ...);

/* A growing array. It starts zeroed. */
#define ARRAY(type)                                                                                          \
    struct {                                                                                                 \
        type *at;                                                                                            \
        size_t count, capacity;                                                                              \
    }

/* Adds an item that the caller must fill, and yields its address. */
#define ARRAY_ADD(array)                                                                                     \
    ((array).at = array_grow((array).at, (array).count, &(array).capacity, sizeof *(array).at),              \
     &(array).at[(array).count++])

[[gnu::returns_nonnull]] void *array_grow(void *items, size_t count, size_t *capacity, size_t size);
