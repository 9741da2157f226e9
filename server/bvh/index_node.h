/* index_node.h: the layout that the index's edits and queries share.
 *
 * Space is cut into cubic cells, each with 4 x 4 x 4 children. An item is "small" in a cell if it is no
 * larger than a child. A cell lists every item that touches it, until more than SPLIT_COUNT of them are
 * small; then it lists only the large ones and passes the small ones to the children that they touch. */
#pragma once

#include "server/bvh/index.h"

enum {
    TICKS_PER_UNIT = 1 << 20,
    ROOT_SHIFT = 52, /* A cell at `shift` is 2^shift ticks wide. */
    LEVEL_SHIFT = 2,
    STEP_SHIFT = 8, /* Boxes are stored in 2^8 steps of their cell. */
    LEVEL_COUNT = (ROOT_SHIFT - STEP_SHIFT) / LEVEL_SHIFT + 1,
    CHILD_COUNT = 64,
    SPLIT_COUNT = 96,
};

struct index_node {
    uint32_t references;
    uint32_t small_count; /* Here or in the children. */
    uint32_t count, capacity;
    uint64_t listing_mask, split_mask; /* The children that list items, and those that are split. */
    uint32_t child_room;               /* CHILD_COUNT if the cell is split, or else 0. */
    /* Followed by six rows of `capacity` bytes (lo x, y, z, hi x, y, z), then the items in their order. */
    struct index_node *children[];
};

static inline uint64_t node_child_mask(const struct index_node *node) {
    return node->listing_mask | node->split_mask;
}

static inline uint8_t *node_steps(const struct index_node *node) {
    return (uint8_t *)(node->children + node->child_room);
}

/* The capacity is a multiple of four, which aligns the items and lets a 32-byte load run past a row. */
static inline const void **node_items(const struct index_node *node) {
    return (const void **)(node_steps(node) + 6 * (size_t)node->capacity);
}

struct tick_box {
    int64_t lo[3], hi[3];
};

struct cell {
    int64_t corner[3];
    int shift;
};

/* Zero lies a third of the way along the root, and so near no border of any large cell. */
constexpr double TICK_ORIGIN = 0x1p32 / 3;

/* From 2^32 to 2^33, the mantissa of a double counts ticks. */
static inline int64_t ticks_of(double coordinate) {
    union {
        double number;
        int64_t bits;
    } shifted = {clamp(coordinate + (TICK_ORIGIN + 0x1p32), 0x1p32, 0x1p33 - 1)};
    return shifted.bits & (((int64_t)1 << ROOT_SHIFT) - 1);
}

static inline struct tick_box tick_box_of(struct box box) {
    return (struct tick_box){{ticks_of(box.lo.x), ticks_of(box.lo.y), ticks_of(box.lo.z)},
                             {ticks_of(box.hi.x), ticks_of(box.hi.y), ticks_of(box.hi.z)}};
}

/* A box within a cell. Step 0 is kept for "starts before this cell", so that a query can report an item
 * from just one of the cells that they share; what lies in the first step counts as in the second. */
struct step_box {
    int32_t lo[3], hi[3];
};

static inline struct step_box step_box_of(const struct tick_box *box, const struct cell *cell) {
    struct step_box steps;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        int64_t lo = (box->lo[axis] - cell->corner[axis]) >> (cell->shift - STEP_SHIFT);
        int64_t hi = (box->hi[axis] - cell->corner[axis]) >> (cell->shift - STEP_SHIFT);
        /* As a branch would often be mispredicted, the clamps are made of sign bits. */
        steps.lo[axis] = (uint8_t)((lo + (lo == 0)) & ~(lo >> 63));
        steps.hi[axis] = (uint8_t)((hi + (hi == 0)) | (UINT8_MAX - hi) >> 63);
    }
    return steps;
}

/* Child x + 4y + 16z has bit number x + 4y + 16z. */
static inline uint64_t children_touched(struct step_box box) {
    static const uint64_t from[3][5] = {
        {UINT64_MAX, 0xeeeeeeeeeeeeeeee, 0xcccccccccccccccc, 0x8888888888888888, 0},
        {UINT64_MAX, 0xfff0fff0fff0fff0, 0xff00ff00ff00ff00, 0xf000f000f000f000, 0},
        {UINT64_MAX, 0xffffffffffff0000, 0xffffffff00000000, 0xffff000000000000, 0},
    };
    enum { STEPS_TO_CHILD = STEP_SHIFT - LEVEL_SHIFT };
    uint64_t mask = UINT64_MAX;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++)
        mask &=
            from[axis][box.lo[axis] >> STEPS_TO_CHILD] & ~from[axis][(box.hi[axis] >> STEPS_TO_CHILD) + 1];
    return mask;
}

static inline struct cell cell_child(const struct cell *cell, int child) {
    int shift = cell->shift - LEVEL_SHIFT;
    return (struct cell){{cell->corner[0] + ((int64_t)(child & 3) << shift),
                          cell->corner[1] + ((int64_t)(child >> 2 & 3) << shift),
                          cell->corner[2] + ((int64_t)(child >> 4) << shift)},
                         shift};
}
