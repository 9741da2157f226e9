/* tree.h: an eight-wide bounding volume hierarchy over triangles, laid out for the kernels. */
#pragma once

#include <stdint.h>

#include "proto/error.h"
#include "server/geometry/triangle.h"

enum {
    TREE_WIDTH = 8,
    TREE_DEPTH_MAX = 40,
    TREE_STACK_SIZE = TREE_DEPTH_MAX * (TREE_WIDTH - 1) + 1,
};

/* A child is a node's number, or TREE_LEAF | the count of its triangles that block | a leaf's number. */
constexpr uint32_t TREE_LEAF = 0x80000000u;
enum { TREE_NUMBER_BITS = 27 };

static inline uint32_t child_number(uint32_t child) { return child & ((1u << TREE_NUMBER_BITS) - 1); }
static inline unsigned child_blocking_lanes(uint32_t child) {
    return (1u << (child >> TREE_NUMBER_BITS & 15)) - 1;
}

struct tree_node {
    alignas(64) float centre[3][TREE_WIDTH];
    float half[3][TREE_WIDTH];
    uint32_t child[TREE_WIDTH];
    uint32_t used; /* One bit for each child. */
};

/* Triangles that block come first, then those without area, which only keep the surface closed. Spare
 * lanes hold a single point. */
struct tree_leaf {
    alignas(32) float corner[3][3][TREE_WIDTH]; /* corner, axis, lane */
};

struct tree {
    struct tree_node *nodes; /* Node 0 holds only the root, with its box. A child follows its parent. */
    struct tree_leaf *leaves;
    uint32_t root;
    float extent[3]; /* The largest coordinate on each axis, either sign. */
    float largest_extent;
    uint32_t node_count, leaf_count;
};

struct tree_input {
    const float (*vertices)[3];
    const uint32_t (*triangles)[3];
    uint32_t triangle_count; /* At least one. */
    uint32_t blocking_count; /* The triangles after these have no area. */
};

/* False means out of memory. Either way, call tree_deinit. */
[[nodiscard]] bool tree_init(struct tree *tree, const struct tree_input *input);
void tree_deinit(struct tree *tree); /* Accepts a zeroed tree. */

static inline struct triangle leaf_triangle(const struct tree_leaf *leaf, int lane) {
    const float (*at)[3][TREE_WIDTH] = leaf->corner;
    return (struct triangle){{vec3(at[0][0][lane], at[0][1][lane], at[0][2][lane]),
                              vec3(at[1][0][lane], at[1][1][lane], at[1][2][lane]),
                              vec3(at[2][0][lane], at[2][1][lane], at[2][2][lane])}};
}

static inline struct box node_box(const struct tree_node *node, int lane) {
    return box_around(vec3(node->centre[0][lane], node->centre[1][lane], node->centre[2][lane]),
                      vec3(node->half[0][lane], node->half[1][lane], node->half[2][lane]));
}
