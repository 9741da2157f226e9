/* Builds a tree top down by the binned surface area heuristic (Wald 2007), counting whole leaves. */
#include "server/bvh/tree.h"

#include <assert.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "server/bvh/lanes.h"

enum {
    BIN_COUNT = 16,
    /* Deeper than this, ranges are simply halved, which bounds the depth on any input. */
    HEURISTIC_DEPTH_MAX = TREE_DEPTH_MAX - 12,
};

struct bounds {
    quad lo, hi;
};

struct item {
    struct bounds bounds; /* The last lane of `lo` holds the triangle's number, as bits. */
};

struct range {
    struct bounds bounds;
    uint32_t first, count;
};

struct builder {
    const struct tree_input *input;
    struct tree *tree;
    struct item *items;
    struct range *leaf_ranges;
    uint32_t node_capacity, leaf_capacity;
};

static const struct bounds no_bounds = {{FLT_MAX, FLT_MAX, FLT_MAX, 0}, {-FLT_MAX, -FLT_MAX, -FLT_MAX, 0}};

static struct bounds bounds_union(struct bounds a, struct bounds b) {
    return (struct bounds){quad_min(a.lo, b.lo), quad_max(a.hi, b.hi)};
}

static float bounds_area(struct bounds bounds) {
    quad size = bounds.hi - bounds.lo;
    return size[0] * size[1] + size[1] * size[2] + size[2] * size[0];
}

static struct bounds item_bounds(const struct item *item) {
    return (struct bounds){(quad)((int_quad)item->bounds.lo & (int_quad){-1, -1, -1, 0}), item->bounds.hi};
}

static uint32_t item_triangle(const struct item *item) { return ((int_quad)item->bounds.lo)[3]; }

static struct range range_of(const struct builder *builder, uint32_t first, uint32_t count) {
    struct range range = {no_bounds, first, count};
    for (uint32_t i = first; i < first + count; i++)
        range.bounds = bounds_union(range.bounds, item_bounds(&builder->items[i]));
    return range;
}

static uint32_t leaves_for(uint32_t count) { return (count + TREE_WIDTH - 1) / TREE_WIDTH; }

/* Maps twice an item's centre to its bin on each axis. */
struct binning {
    quad start, scale;
    int count;
};

static struct binning binning_for(const struct item *items, uint32_t count) {
    struct bounds centres = no_bounds;
    for (uint32_t i = 0; i < count; i++) {
        struct bounds bounds = item_bounds(&items[i]);
        centres = bounds_union(centres, (struct bounds){bounds.lo + bounds.hi, bounds.lo + bounds.hi});
    }
    struct binning binning = {centres.lo, {}, count < 64 ? BIN_COUNT / 2 : BIN_COUNT};
    for (int axis = 0; axis < 3; axis++) {
        float size = centres.hi[axis] - centres.lo[axis];
        if (size > 1e-30f) binning.scale[axis] = (float)binning.count * 0.999f / size;
    }
    return binning;
}

static int_quad bins_of(const struct binning *binning, struct bounds bounds) {
    return __builtin_convertvector((bounds.lo + bounds.hi - binning->start) * binning->scale, int_quad);
}

struct cut {
    float cost;
    int axis, bin; /* Bins before `bin` go left. */
    struct range left, right;
};

static void improve_cut(struct cut *best, const struct range *bins, int bin_count, int axis) {
    assert(bin_count > 1 && bin_count <= BIN_COUNT);
    struct range after[BIN_COUNT], sum = {no_bounds, 0, 0};
    for (int bin = bin_count - 1; bin > 0; bin--)
        after[bin] = sum =
            (struct range){bounds_union(sum.bounds, bins[bin].bounds), 0, sum.count + bins[bin].count};
    sum = (struct range){no_bounds, 0, 0};
    for (int bin = 1; bin < bin_count; bin++) {
        sum = (struct range){bounds_union(sum.bounds, bins[bin - 1].bounds), 0,
                             sum.count + bins[bin - 1].count};
        if (!sum.count || !after[bin].count) continue;
        float cost = bounds_area(sum.bounds) * (float)leaves_for(sum.count) +
                     bounds_area(after[bin].bounds) * (float)leaves_for(after[bin].count);
        if (cost < best->cost) *best = (struct cut){cost, axis, bin, sum, after[bin]};
    }
}

/* False if all the centres coincide. */
static bool split_by_area(struct builder *builder, struct range range, struct range *left,
                          struct range *right) {
    struct item *items = builder->items + range.first;
    struct binning binning = binning_for(items, range.count);
    struct range bins[3][BIN_COUNT];
    for (int axis = 0; axis < 3; axis++)
        for (int bin = 0; bin < binning.count; bin++) bins[axis][bin] = (struct range){no_bounds, 0, 0};
    for (uint32_t i = 0; i < range.count; i++) {
        struct bounds bounds = item_bounds(&items[i]);
        int_quad at = bins_of(&binning, bounds);
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            struct range *bin = &bins[axis][at[axis]];
            bin->bounds = bounds_union(bin->bounds, bounds);
            bin->count++;
        }
    }
    struct cut cut = {.cost = INFINITY};
    for (int axis = 0; axis < 3; axis++) improve_cut(&cut, bins[axis], binning.count, axis);
    if (cut.cost == INFINITY) return false;

    /* Always swapping is quicker than a branch that cannot be predicted. */
    for (uint32_t i = 0, end = 0; i < range.count; i++) {
        struct item item = items[i];
        items[i] = items[end];
        items[end] = item;
        end += bins_of(&binning, item_bounds(&item))[cut.axis] < cut.bin;
    }
    *left = (struct range){cut.left.bounds, range.first, cut.left.count};
    *right = (struct range){cut.right.bounds, range.first + cut.left.count, cut.right.count};
    return true;
}

/* Cuts ranges[0] into up to TREE_WIDTH ranges, the largest first. Returns how many. */
static int divide(struct builder *builder, struct range ranges[TREE_WIDTH], bool by_area) {
    int count = 1;
    for (; count < TREE_WIDTH; count++) {
        int largest = -1;
        float largest_size = -1;
        for (int i = 0; i < count; i++) {
            float size = by_area ? bounds_area(ranges[i].bounds) : (float)ranges[i].count;
            if (ranges[i].count > TREE_WIDTH && size > largest_size) largest = i, largest_size = size;
        }
        if (largest < 0) break;
        struct range whole = ranges[largest];
        if (by_area && split_by_area(builder, whole, &ranges[largest], &ranges[count])) continue;
        ranges[largest] = range_of(builder, whole.first, whole.count / 2);
        ranges[count] = range_of(builder, whole.first + whole.count / 2, whole.count - whole.count / 2);
    }
    return count;
}

static bool resize_nodes(struct builder *builder, uint32_t capacity) {
    struct tree *tree = builder->tree;
    struct tree_node *nodes = aligned_alloc(alignof(struct tree_node), capacity * sizeof *nodes);
    if (!nodes) return false;
    if (tree->nodes) memcpy(nodes, tree->nodes, tree->node_count * sizeof *nodes);
    free(tree->nodes);
    tree->nodes = nodes;
    builder->node_capacity = capacity;
    return true;
}

static bool add_node(struct builder *builder, uint32_t *number) {
    struct tree *tree = builder->tree;
    if (tree->node_count == builder->node_capacity && !resize_nodes(builder, 2 * tree->node_count))
        return false;
    *number = tree->node_count++;
    memset(&tree->nodes[*number], 0, sizeof *tree->nodes);
    return true;
}

static bool add_leaf(struct builder *builder, struct range range, uint32_t *child) {
    struct tree *tree = builder->tree;
    if (!builder->leaf_ranges || tree->leaf_count == builder->leaf_capacity) {
        builder->leaf_capacity = 2 * tree->leaf_count + 16;
        struct range *ranges = realloc(builder->leaf_ranges, builder->leaf_capacity * sizeof *ranges);
        if (!ranges) return false;
        builder->leaf_ranges = ranges;
    }
    struct item *items = builder->items + range.first;
    uint32_t blocking = 0;
    for (uint32_t i = 0; i < range.count; i++) {
        if (item_triangle(&items[i]) >= builder->input->blocking_count) continue;
        struct item item = items[i];
        items[i] = items[blocking];
        items[blocking++] = item;
    }
    builder->leaf_ranges[tree->leaf_count] = range;
    *child = TREE_LEAF | blocking << TREE_NUMBER_BITS | tree->leaf_count++;
    return true;
}

static void set_child(struct tree_node *node, int lane, struct bounds bounds, uint32_t child) {
    for (int axis = 0; axis < 3; axis++) {
        float centre = (bounds.lo[axis] + bounds.hi[axis]) / 2;
        float above = bounds.hi[axis] - centre, below = centre - bounds.lo[axis];
        node->centre[axis][lane] = centre;
        node->half[axis][lane] = (above > below ? above : below) * (1 + 2 * FLT_EPSILON);
    }
    node->child[lane] = child;
    node->used |= 1u << lane;
}

/* Builds the subtree over `range` and hangs it in a lane of node `parent`. */
static bool build(struct builder *builder, struct range range, uint32_t parent, int lane, int depth) {
    uint32_t child;
    if (!(range.count <= TREE_WIDTH ? add_leaf(builder, range, &child) : add_node(builder, &child)))
        return false;
    set_child(&builder->tree->nodes[parent], lane, range.bounds, child);
    if (child & TREE_LEAF) return true;
    struct range ranges[TREE_WIDTH] = {range};
    int count = divide(builder, ranges, depth < HEURISTIC_DEPTH_MAX);
    for (int i = 0; i < count; i++)
        if (!build(builder, ranges[i], child, i, depth + 1)) return false;
    return true;
}

static bool fill_leaves(const struct builder *builder) {
    struct tree *tree = builder->tree;
    tree->leaves = aligned_alloc(alignof(struct tree_leaf), tree->leaf_count * sizeof *tree->leaves);
    if (!tree->leaves) return false;
    for (uint32_t number = 0; number < tree->leaf_count; number++) {
        struct range range = builder->leaf_ranges[number];
        for (uint32_t lane = 0; lane < TREE_WIDTH; lane++) {
            bool used = lane < range.count;
            const uint32_t *triangle =
                builder->input->triangles[item_triangle(&builder->items[range.first + (used ? lane : 0)])];
            for (int corner = 0; corner < 3; corner++)
                for (int axis = 0; axis < 3; axis++)
                    tree->leaves[number].corner[corner][axis][lane] =
                        builder->input->vertices[triangle[used ? corner : 0]][axis];
        }
    }
    return true;
}

static struct item item_of(const struct tree_input *input, uint32_t triangle) {
    struct bounds bounds = no_bounds;
    for (int corner = 0; corner < 3; corner++) {
        const float *at = input->vertices[input->triangles[triangle][corner]];
        quad point = {at[0], at[1], at[2], 0};
        bounds = bounds_union(bounds, (struct bounds){point, point});
    }
    int_quad lo = (int_quad)bounds.lo;
    lo[3] = (int32_t)triangle;
    return (struct item){{(quad)lo, bounds.hi}};
}

bool tree_init(struct tree *tree, const struct tree_input *input) {
    *tree = (struct tree){};
    uint32_t count = input->triangle_count, top;
    struct builder builder = {.input = input, .tree = tree, .items = malloc(count * sizeof(struct item))};
    bool done = builder.items && resize_nodes(&builder, count / 20 + 2) && add_node(&builder, &top);
    if (done) {
        for (uint32_t i = 0; i < count; i++) builder.items[i] = item_of(input, i);
        struct range all = range_of(&builder, 0, count);
        for (int axis = 0; axis < 3; axis++)
            tree->extent[axis] = fmaxf(-all.bounds.lo[axis], all.bounds.hi[axis]);
        tree->largest_extent = (float)vec3_largest(vec3_of_floats(tree->extent));
        done = build(&builder, all, top, 0, 0) && resize_nodes(&builder, tree->node_count) &&
               fill_leaves(&builder);
    }
    if (done) tree->root = tree->nodes[0].child[0];
    free(builder.items);
    free(builder.leaf_ranges);
    return done;
}

void tree_deinit(struct tree *tree) {
    free(tree->nodes);
    free(tree->leaves);
    *tree = (struct tree){};
}
