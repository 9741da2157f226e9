/* memory.h: allocation in a command, which ends with a message when memory runs out. */
#pragma once

#include "client/cli/cli.h"

#include <stdlib.h>

static inline void *must(void *allocated) {
    if (!allocated) exit(cli_fail("out of memory"));
    return allocated;
}

#define LIST(type)                                                                                           \
    struct {                                                                                                 \
        type *at; /* NOLINT(bugprone-macro-parentheses) */                                                   \
        size_t count;                                                                                        \
    }

/* A list's room is the power of two that holds it. */
static inline void *list_make_room(void *items, size_t count, size_t item_size) {
    return count & (count - 1) ? items : must(reallocarray(items, count ? 2 * count : 1, item_size));
}

/* Yields a new, unset item at the end. */
#define LIST_ADD(list)                                                                                       \
    ((list).at = list_make_room((list).at, (list).count, sizeof *(list).at), &(list).at[(list).count++])
