#include "server/shape/edges.h"

#include <stdlib.h>

static int compare_uses(const void *left, const void *right) {
    const struct edge_use *a = left, *b = right;
    if (a->upper != b->upper) return a->upper < b->upper ? -1 : 1;
    if (a->third != b->third) return a->third < b->third ? -1 : 1;
    return (a->triangle > b->triangle) - (a->triangle < b->triangle);
}

/* Most vertices have about six uses, which insertion sorts several times as fast as qsort. */
static void sort_uses(struct edge_use *uses, size_t count) {
    if (count > 24) {
        qsort(uses, count, sizeof *uses, compare_uses);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        struct edge_use use = uses[i];
        size_t place = i;
        for (; place && compare_uses(&uses[place - 1], &use) > 0; place--) uses[place] = uses[place - 1];
        uses[place] = use;
    }
}

static struct edge_use use_of(const uint32_t corners[3], uint32_t triangle, int edge) {
    uint32_t from = corners[edge], to = corners[(edge + 1) % 3];
    return (struct edge_use){from < to ? from : to, from < to ? to : from, corners[(edge + 2) % 3], triangle,
                             from < to};
}

bool edges_init(struct edges *edges, const uint32_t (*triangles)[3], uint32_t triangle_count,
                uint32_t vertex_count) {
    edges->count = 3 * (size_t)triangle_count;
    edges->uses = calloc(edges->count, sizeof *edges->uses);
    uint32_t *ends = calloc(vertex_count + 1, sizeof *ends);
    bool done = edges->uses && ends;
    if (done) {
        for (uint32_t i = 0; i < triangle_count; i++)
            for (int edge = 0; edge < 3; edge++) ends[use_of(triangles[i], i, edge).lower + 1]++;
        for (uint32_t vertex = 0; vertex < vertex_count; vertex++) ends[vertex + 1] += ends[vertex];
        for (uint32_t i = 0; i < triangle_count; i++) {
            for (int edge = 0; edge < 3; edge++) {
                struct edge_use use = use_of(triangles[i], i, edge);
                edges->uses[ends[use.lower]++] = use;
            }
        }
        for (uint32_t vertex = 0, first = 0; vertex < vertex_count; first = ends[vertex++])
            sort_uses(edges->uses + first, ends[vertex] - first);
    }
    free(ends);
    return done;
}

uint32_t *sets_create(uint32_t count) {
    uint32_t *sets = malloc(count * sizeof *sets);
    for (uint32_t i = 0; sets && i < count; i++) sets[i] = i;
    return sets;
}
