/* edges.h: every use of an edge by a triangle, grouped by edge. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/error.h"

struct edge_use {
    uint32_t lower, upper; /* The edge's vertices, by number. */
    uint32_t third;        /* The triangle's other vertex. */
    uint32_t triangle : 31;
    uint32_t upwards : 1; /* The triangle runs from `lower` to `upper`. */
};

/* Sorted by lower, upper, third and triangle. */
struct edges {
    struct edge_use *uses;
    size_t count;
};

/* Each triangle has three different vertices. The caller frees `uses`. False means out of memory. */
[[nodiscard]] bool edges_init(struct edges *edges, const uint32_t (*triangles)[3], uint32_t triangle_count,
                              uint32_t vertex_count);

/* Where the uses of the edge that starts at `first` end. */
static inline size_t edges_group_end(const struct edges *edges, size_t first) {
    size_t end = first + 1;
    while (end < edges->count && edges->uses[end].upper == edges->uses[first].upper &&
           edges->uses[end].lower == edges->uses[first].lower)
        end++;
    return end;
}

/* Disjoint sets of numbers, each named by its least member. The caller frees the array. nullptr without
 * memory.
 */
uint32_t *sets_create(uint32_t count);

static inline uint32_t sets_find(uint32_t *sets, uint32_t member) {
    while (sets[member] != member) member = sets[member] = sets[sets[member]];
    return member;
}

static inline void sets_join(uint32_t *sets, uint32_t a, uint32_t b) {
    a = sets_find(sets, a);
    b = sets_find(sets, b);
    sets[a > b ? a : b] = a > b ? b : a;
}
