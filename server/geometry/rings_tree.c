/* A tree of tilted boxes over runs of edges, after Ballard's strip trees (1981). Its size is in proportion
 * to the edges whatever their shape, and long parallel edges, which defeat a grid, fit it tightly. */
#include <stdlib.h>
#include <string.h>

#include "server/geometry/rings_layout.h"

enum { LEAF_EDGES = 12 };

/* Part of one ring, or one or more whole rings. Its first child follows it. */
struct rings_node {
    struct vec2 axis; /* A unit along its longest edge. */
    struct box2 box;  /* Along and across the axis. */
    uint32_t first, last;
    uint32_t second_child; /* Zero in a leaf. */
    bool whole_rings;
};

static struct vec2 in_frame(struct vec2 axis, struct vec2 point) {
    return vec2(axis.x * point.x + axis.y * point.y, axis.x * point.y - axis.y * point.x);
}

struct ring_place {
    struct vec2 centre;
    uint32_t start, size;
};

static int compare_x(const void *a, const void *b) {
    double left = ((const struct ring_place *)a)->centre.x, right = ((const struct ring_place *)b)->centre.x;
    return (left > right) - (left < right);
}

static int compare_y(const void *a, const void *b) {
    double left = ((const struct ring_place *)a)->centre.y, right = ((const struct ring_place *)b)->centre.y;
    return (left > right) - (left < right);
}

/* Puts neighbours in the same half, and so on within each half. */
static void sort_by_place(struct ring_place *places, uint32_t count) {
    if (count <= 2) return;
    struct box2 box = box2_empty();
    for (uint32_t i = 0; i < count; i++) box = box2_with(box, places[i].centre);
    qsort(places, count, sizeof *places, box.hi.x - box.lo.x > box.hi.y - box.lo.y ? compare_x : compare_y);
    sort_by_place(places, count / 2);
    sort_by_place(places + count / 2, count - count / 2);
}

static struct ring_place place_of(const struct rings *rings, uint32_t ring) {
    uint32_t start = rings_start(rings, ring), end = rings_ends(rings)[ring];
    struct box2 box = box2_empty();
    for (uint32_t i = start; i < end; i++) box = box2_with(box, rings->corners[i]);
    return (struct ring_place){{(box.lo.x + box.hi.x) / 2, (box.lo.y + box.hi.y) / 2}, start, end - start};
}

static bool reorder_rings(struct rings *rings) {
    if (rings->ring_count <= 2) return true;
    struct ring_place *places = malloc(rings->ring_count * sizeof *places);
    struct vec2 *before = malloc(rings->corner_count * sizeof *before);
    bool allocated = places && before;
    if (allocated) {
        memcpy(before, rings->corners, rings->corner_count * sizeof *before);
        for (uint32_t ring = 0; ring < rings->ring_count; ring++) places[ring] = place_of(rings, ring);
        sort_by_place(places, rings->ring_count);
        for (uint32_t ring = 0, end = 0; ring < rings->ring_count; ring++) {
            memcpy(rings->corners + end, before + places[ring].start, places[ring].size * sizeof *before);
            rings_ends(rings)[ring] = end += places[ring].size;
        }
    }
    free(places);
    free(before);
    return allocated;
}

struct builder {
    struct rings *rings;
    uint32_t node_count;
    double margin;
};

static double square(struct vec2 a) { return a.x * a.x + a.y * a.y; }
static struct vec2 longer(struct vec2 a, struct vec2 b) { return square(a) > square(b) ? a : b; }

static void fit_box(const struct builder *builder, struct rings_node *node, struct vec2 longest) {
    double length = sqrt(square(longest));
    struct vec2 axis = length > builder->margin ? vec2(longest.x / length, longest.y / length) : vec2(1, 0);
    struct box2 box = box2_empty();
    for (uint32_t i = node->first; i <= node->last; i++)
        box = box2_with(box, in_frame(axis, builder->rings->corners[i]));
    node->axis = axis;
    node->box = box2_grown(box, builder->margin);
}

/* Both add a subtree and return its longest edge. */
static struct vec2 add_run(struct builder *builder, uint32_t first, uint32_t last, bool whole_ring) {
    struct rings_node *node = &builder->rings->tree[builder->node_count++];
    *node = (struct rings_node){.first = first, .last = last, .whole_rings = whole_ring};
    const struct vec2 *corners = builder->rings->corners;
    struct vec2 longest = {0, 0};
    if (last - first <= LEAF_EDGES) {
        for (uint32_t i = first; i < last; i++)
            longest = longer(longest, vec2(corners[i + 1].x - corners[i].x, corners[i + 1].y - corners[i].y));
    } else {
        uint32_t middle = first + (last - first) / 2;
        longest = add_run(builder, first, middle, false);
        node->second_child = builder->node_count;
        longest = longer(longest, add_run(builder, middle, last, false));
    }
    fit_box(builder, node, longest);
    return longest;
}

static struct vec2 add_rings(struct builder *builder, uint32_t first_ring, uint32_t count) {
    uint32_t first = rings_start(builder->rings, first_ring),
             last = rings_ends(builder->rings)[first_ring + count - 1] - 1;
    if (count == 1) return add_run(builder, first, last, true);
    struct rings_node *node = &builder->rings->tree[builder->node_count++];
    *node = (struct rings_node){.first = first, .last = last, .whole_rings = true};
    struct vec2 longest = add_rings(builder, first_ring, count / 2);
    node->second_child = builder->node_count;
    longest = longer(longest, add_rings(builder, first_ring + count / 2, count - count / 2));
    fit_box(builder, node, longest);
    return longest;
}

static size_t leaf_count(uint32_t edges) {
    return edges <= LEAF_EDGES ? 1 : leaf_count(edges / 2) + leaf_count(edges - edges / 2);
}

bool rings_build_tree(struct rings *rings) {
    if (!reorder_rings(rings)) return false;
    size_t leaves = 0;
    for (uint32_t ring = 0; ring < rings->ring_count; ring++)
        leaves += leaf_count(rings_ends(rings)[ring] - rings_start(rings, ring) - 1);
    rings->tree = malloc((2 * leaves - 1) * sizeof *rings->tree);
    if (!rings->tree) return false;
    struct builder builder = {rings, 0, rings_margin(box2_magnitude(rings->bounds))};
    add_rings(&builder, 0, rings->ring_count);
    return true;
}

/* From outside its box, a run is crossed as often as the chord between its ends, give or take pairs. */
static tally tally_node(const struct rings *rings, const struct rings_node *node, struct vec2 point,
                        size_t *work) {
    *work += node->second_child ? 1 : 1 + (node->last - node->first) / 4;
    if (!box2_holds(node->box, in_frame(node->axis, point)))
        return node->whole_rings ? 0
                                 : tally_edge(rings->corners[node->first], rings->corners[node->last], point);
    if (!node->second_child) return tally_run(rings, node->first, node->last, point);
    return tally_node(rings, node + 1, point, work) +
           tally_node(rings, rings->tree + node->second_child, point, work);
}

tally tally_tree(const struct rings *rings, struct vec2 point, size_t *work) {
    return tally_node(rings, rings->tree, point, work);
}

/* A box, or one of its diagonals. */
struct search {
    const struct rings *rings;
    struct box2 box;
    const struct segment2 *segment;
    double margin;
    edge_visitor *visit;
    void *context;
    size_t work;
};

static bool misses_segment(const struct rings_node *node, struct segment2 segment, double margin) {
    struct vec2 a = in_frame(node->axis, segment.from), b = in_frame(node->axis, segment.to);
    struct box2 box = box2_grown(node->box, margin);
    if (!box2_touches(box, box2_between(a, b))) return true;
    struct vec2 way = {b.x - a.x, b.y - a.y};
    double offset = way.x * (box.lo.y + box.hi.y - 2 * a.y) - way.y * (box.lo.x + box.hi.x - 2 * a.x);
    double width = fabs(way.x) * (box.hi.y - box.lo.y) + fabs(way.y) * (box.hi.x - box.lo.x);
    return fabs(offset) > width + AREA_ABSOLUTE_ERROR;
}

static bool misses_box(const struct rings_node *node, struct box2 box) {
    struct box2 framed = box2_between(in_frame(node->axis, box.lo), in_frame(node->axis, box.hi));
    framed = box2_with(framed, in_frame(node->axis, vec2(box.lo.x, box.hi.y)));
    framed = box2_with(framed, in_frame(node->axis, vec2(box.hi.x, box.lo.y)));
    return !box2_touches(node->box, framed);
}

static bool search_run(struct search *search, uint32_t first, uint32_t last) {
    const struct vec2 *corners = search->rings->corners;
    search->work += last - first;
    for (uint32_t i = first; i < last; i++)
        if (box2_touches(search->box, box2_between(corners[i], corners[i + 1])) &&
            search->visit(search->context, corners[i], corners[i + 1]))
            return true;
    return false;
}

static bool search_node(struct search *search, const struct rings_node *node) {
    search->work++;
    if (search->segment ? misses_segment(node, *search->segment, search->margin)
                        : misses_box(node, search->box))
        return false;
    if (!node->second_child) return search_run(search, node->first, node->last);
    return search_node(search, node + 1) || search_node(search, search->rings->tree + node->second_child);
}

static bool search_rings(struct search *search) {
    const struct rings *rings = search->rings;
    if (!box2_touches(search->box, rings->bounds)) return false;
    /* The nodes' margins allow only for coordinates within the bounds. */
    search->box = box2_common(search->box, rings->bounds);
    if (rings->tree) return search_node(search, rings->tree);
    for (uint32_t ring = 0; ring < rings->ring_count; ring++)
        if (search_run(search, rings_start(rings, ring), rings_ends(rings)[ring] - 1)) return true;
    return false;
}

bool rings_visit(const struct rings *rings, struct box2 box, edge_visitor *visit, void *context) {
    struct search search = {rings, box, nullptr, 0, visit, context, 0};
    return search_rings(&search);
}

bool rings_visit_segment(const struct rings *rings, struct segment2 segment, edge_visitor *visit,
                         void *context, size_t *work) {
    struct box2 box = box2_between(segment.from, segment.to);
    double magnitude = box2_magnitude(box);
    struct search search = {rings,
                            box,
                            magnitude <= INDEXED_COORDINATE_MAX ? &segment : nullptr,
                            rings_margin(magnitude),
                            visit,
                            context,
                            0};
    bool ended = search_rings(&search);
    *work += search.work;
    return ended;
}
