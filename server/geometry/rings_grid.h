/* rings_grid.h: cells that are known to be inside or outside, or list the few edges that touch them.
 *
 * Besides its own crossing, an edge is counted once for each of its ends that is right of the cell and not
 * above the point. Every corner ends two edges, so the parity of the total stays the same; but an edge that
 * misses the cell now adds the same parity everywhere in it, and one bit can stand for all such edges.
 *
 * Cells list what touches them within a margin, so rounding in the choice of a cell does no harm. */
#pragma once

#include "server/geometry/rings_layout.h"

/* Equal cells over a box, a word each. */
struct rings_grid {
    struct vec2 origin, cell_size, cells_per_unit;
    uint32_t columns, rows;
    uint32_t first_word;
};

struct rings_grids {
    struct rings_grid whole;  /* Covers the bounds. */
    struct rings_grid *finer; /* Each refines one cell of another. */
    uint32_t words[];
};

/* A cell is one word: its kind, the parity of the edges that it does not list, and an index. */
enum cell_kind {
    CELL_KNOWN,
    CELL_LIST, /* The index of a word that holds a count, which the edges follow. */
    CELL_GRID, /* The index of a finer grid. */
    CELL_CROWDED,
};

static inline uint32_t cell_word(enum cell_kind kind, bool odd, size_t index) {
    return (uint32_t)index << 3 | kind << 1 | odd;
}
static inline bool cell_is_odd(uint32_t word) { return word & 1; }
static inline enum cell_kind cell_kind(uint32_t word) { return word >> 1 & 3; }
static inline uint32_t cell_index(uint32_t word) { return word >> 3; }

static inline uint32_t column_of(const struct rings_grid *grid, double x) {
    return (uint32_t)clamp((x - grid->origin.x) * grid->cells_per_unit.x, 0, grid->columns - 1);
}

static inline uint32_t row_of(const struct rings_grid *grid, double y) {
    return (uint32_t)clamp((y - grid->origin.y) * grid->cells_per_unit.y, 0, grid->rows - 1);
}

static inline struct vec2 cell_corner(const struct rings_grid *grid, uint32_t column, uint32_t row) {
    return vec2(grid->origin.x + column * grid->cell_size.x, grid->origin.y + row * grid->cell_size.y);
}

struct edges {
    const uint32_t *at;
    uint32_t count;
};

/* `right` is the cell's right side. */
static inline tally tally_cell_edge(const struct vec2 edge[2], double right, struct vec2 point) {
    struct vec2 a = edge[0], b = edge[1];
    return tally_edge(a, b, point) + ((a.x > right) & (a.y <= point.y)) + ((b.x > right) & (b.y <= point.y));
}

static inline tally tally_cell(const struct rings *rings, struct edges edges, double right,
                               struct vec2 point) {
    tally sum = 0;
    for (uint32_t i = 0; i < edges.count; i++)
        sum += tally_cell_edge(rings->corners + edges.at[i], right, point);
    return sum;
}
