/* terrain_node.h: the layout that the files of the terrain module share.
 *
 * A terrain is a tree of square nodes, each cut into 4 x 4 parts whose lowest and highest samples it knows.
 * The parts of a branch are nodes; those of a tile, the leaf, are blocks of 4 x 4 cells. A tile repeats what
 * it needs of its neighbours, so a query never looks sideways. */
#pragma once

#include <stdatomic.h>

#include "server/shape/terrain.h"

enum {
    PART_SHIFT = 2,
    PARTS_ACROSS = 1 << PART_SHIFT,
    PART_COUNT = PARTS_ACROSS * PARTS_ACROSS,
    TILE_SHIFT = 2 * PART_SHIFT,
    TILE_CELLS = 1 << TILE_SHIFT,
};

/* Part i lies in column i % 4 and row i / 4, and has bit i of the masks. */
struct terrain_node {
    atomic_uint owners;
    uint16_t solid;  /* Parts with a cell that is no hole. */
    uint16_t walled; /* Parts with a wall, which reaches under `lo`. */
    float lo[PART_COUNT], hi[PART_COUNT];
};

struct terrain_branch {
    struct terrain_node node;
    struct terrain_node *parts[PART_COUNT]; /* nullptr off the grid. */
};

struct terrain_tile {
    struct terrain_node node;
    uint32_t solid_rows[TILE_CELLS + 2];           /* Read them with tile_is_solid. */
    float heights[TILE_CELLS + 1][TILE_CELLS + 1]; /* By row. */
};

struct terrain {
    struct terrain_node *root;
    int shift; /* The root is 2^shift cells wide. */
    float lo, hi;
    struct terrain_layout layout;
    size_t hole_count;
    atomic_size_t owners;
};

/* Where a node or a part is, in cells. */
struct square {
    int column, row, shift;
};

static inline struct square square_part(struct square square, int part) {
    int shift = square.shift - PART_SHIFT;
    return (struct square){square.column + (part % PARTS_ACROSS << shift),
                           square.row + (part / PARTS_ACROSS << shift), shift};
}

/* The part that has this cell, of the node at `shift` that has it. */
static inline int part_at(int shift, int column, int row) {
    shift -= PART_SHIFT;
    return (column >> shift & (PARTS_ACROSS - 1)) + PARTS_ACROSS * (row >> shift & (PARTS_ACROSS - 1));
}

/* Counted within the tile, from -1 to TILE_CELLS. A cell off the grid is not solid. */
static inline bool tile_is_solid(const struct terrain_tile *tile, int column, int row) {
    return tile->solid_rows[row + 1] >> (column + 1) & 1;
}

/* Takes a branch. */
static inline struct terrain_node *node_part(const struct terrain_node *node, int part) {
    return ((const struct terrain_branch *)node)->parts[part];
}

/* Takes a cell of the grid. */
static inline const struct terrain_tile *terrain_tile_at(const struct terrain *terrain, int column, int row) {
    const struct terrain_node *node = terrain->root;
    for (int shift = terrain->shift; shift > TILE_SHIFT; shift -= PART_SHIFT)
        node = node_part(node, part_at(shift, column, row));
    return (const struct terrain_tile *)node;
}

static inline int lesser(int a, int b) { return a < b ? a : b; }
static inline int greater(int a, int b) { return a > b ? a : b; }
