/* kernel.h: the walks over a tree, eight lanes at a time, in single precision.
 *
 * Every kernel_*.c is compiled once for each instruction set. A walk that takes a visitor is a filter: with
 * room for its own rounding, it never leaves out a triangle that matters, and the visitor decides in double
 * precision. Everything is in the tree's own frame. */
#pragma once

#include <stddef.h>

#include "server/bvh/index.h"
#include "server/bvh/tree.h"
#include "server/geometry/mat3.h"

/* Where a plane's height is from zero to `width`, which may be infinite. */
struct slab {
    struct plane plane;
    double width;
};

/* The part of a box that lies in all of the slabs. */
enum { REGION_SLABS_MAX = 4 };
struct region {
    struct box box;
    int slab_count;
    struct slab slabs[REGION_SLABS_MAX];
};

/* One of two trees, and how the other's frame maps into its own. */
struct pair_side {
    const struct tree *tree;
    struct affine from_other;
    struct vec3 margin; /* Triangles count as touching across a gap this wide, on each axis, */
    bool has_metric;
    struct mat3 metric; /* unless the gap v between them has v . (metric v) > 1. */
    bool has_plane;
    struct plane plane; /* What lies under it is left out. */
};

/* Each triangle is in the frame of its own tree. Returns true to end the search. */
typedef bool pair_visitor(void *context, const struct triangle *first, const struct triangle *second);

/* A ray from `origin` along the third of `axes`; the three are right-handed once `sign` is applied to it. */
enum { AXIS_RAYS_MAX = 64 };
struct axis_ray {
    const struct tree *tree;
    float origin[3];
    int axes[3];
    float sign;
    int count;   /* The triangles that it leaves through, less those that it enters through, */
    bool unsure; /* unless it starts too near a triangle, or passes too near an edge, to tell. */
};

/* Eight directed edges. Spare lanes have two equal ends. */
struct edge_block {
    alignas(32) float end[2][3][TREE_WIDTH];
};

/* What the children of one node look like from afar (Barill et al. 2018, "Fast Winding Numbers"). */
struct dipole_node {
    alignas(32) float centre[3][TREE_WIDTH];
    float area[3][TREE_WIDTH]; /* The sum of area times normal. */
    float far_squared[TREE_WIDTH];
};

/* Eight points of a solid, each with its depth. Spare lanes have none. */
struct probe_block {
    alignas(32) float point[3][TREE_WIDTH];
    float depth[TREE_WIDTH];
};

enum cell_state { CELL_OUTSIDE, CELL_INSIDE, CELL_UNKNOWN };

/* Cell (x, y, z) is number x + size[0] * (y + size[1] * z), four to a byte. */
struct cells {
    uint8_t *states;
    int32_t size[3];
};

static inline enum cell_state cells_state(const struct cells *cells, uint32_t number) {
    return cells->states[number >> 2] >> 2 * (number & 3) & 3;
}

struct probe_query {
    float to_cells[3][4]; /* From the probes' frame, with the shift last. */
    float plane[4];       /* A probe counts only above it, */
    float depth;          /* and only if deeper than this. */
};

/* One box against eight, each given by a map from the world into a frame in which it is upright. */
struct box_screen {
    struct vec3 centre; /* The one box in the world: its centre, */
    float edges[3][3];  /* half of each edge, */
    float reach[3];     /* half of the upright box round it, */
    float faces[3][3];  /* the unit normals of its faces, */
    float own_half[3];  /* and half of its width along each. */
    float depth;
    struct screened_box {
        const struct box_frame {
            struct vec3 position; /* Of its origin. */
            struct mat3 to_local;
        } *frame;
        const struct vec3 *centre_and_half;
    } others[TREE_WIDTH];
};

struct kernel {
    const char *name;

    /* The triangles that may touch the region. Returns whether the visitor ended the search. */
    bool (*visit_region)(const struct tree *tree, const struct region *region, triangle_visitor *visit,
                         void *context);

    /* The triangles that may lie within *radius of `point`, nearer ones tending to come first. The visitor
     * may lower *radius. */
    bool (*visit_near)(const struct tree *tree, struct vec3 point, const double *radius,
                       triangle_visitor *visit, void *context);

    /* The triangles that may be hit by from + s * way for s in 0 to *end, which the visitor may lower.
     * With `zero_area`, also those that only keep the surface closed. */
    void (*visit_ray)(const struct tree *tree, struct vec3 from, struct vec3 way, const double *end,
                      bool zero_area, triangle_visitor *visit, void *context);

    /* The pairs of triangles that may touch. Each step costs one of *steps_left; at zero it stops as if told
     * to. */
    bool (*visit_pairs)(const struct pair_side sides[2], int64_t *steps_left, pair_visitor *visit,
                        void *context);

    /* Sets `count` and `unsure` in each of up to AXIS_RAYS_MAX rays, whose cache misses then overlap. */
    void (*count_crossings)(struct axis_ray *rays, size_t count);

    /* What an open mesh's rim adds to that count to make its winding number. */
    float (*rim_winding)(const struct edge_block *rim, uint32_t block_count, const struct axis_ray *ray);

    /* The winding number to within a few hundredths, less the triangles that are too near to measure: those
     * go to the visitor. */
    float (*estimate_winding)(const struct tree *tree, const struct dipole_node *dipoles,
                              const float point[3], triangle_visitor *visit, void *context);

    /* The number of the first probe that lies in an inside cell, or -1. */
    int (*find_probe)(const struct probe_block *probes, uint32_t block_count, const struct cells *cells,
                      const struct probe_query *query);

    /* The lanes whose boxes overlap the one by no more than `depth` along one of their six face normals. The
     * others get a rough measure of how far they overlap. */
    unsigned (*screen_boxes)(const struct box_screen *screen, float overlaps[TREE_WIDTH]);

    /* The queries of index.h. */
    bool (*index_find_box)(const struct index *index, const struct box *box, size_t limit,
                           struct arena *scratch, struct list *found);
    typeof(index_visit_ray) *index_visit_ray;
    typeof(index_visit_points) *index_visit_points;
};

/* The quickest that this processor runs, chosen before main starts. */
extern const struct kernel *kernel;

/* All that it runs, the baseline first, then nullptr. Tests may assign one to `kernel`. */
extern const struct kernel *kernels_available[];
