/* Two regions share an area exactly when, just to the left or right of some edge of either, a stretch lies
 * inside both. So each edge is walked along both of its sides, past the edges that cross there. Doubled
 * edges, collinear overlaps and many edges through one point then need no cases of their own. */
#include <stdlib.h>

#include "server/geometry/rings_layout.h"

/* In steps of a search, each a few nanoseconds. */
enum { WORK_FREE = 1 << 26, WORK_PER_CORNER = 150, WORK_PER_CROSSING = 200 };

/* A state has a bit for each side of the walked edge and each region, set where it is inside. */
enum { LEFT = 1, RIGHT = 2, BOTH_SIDES = LEFT | RIGHT, OTHER_SHIFT = 0, OWN_SHIFT = 2 };

static bool is_inside_both(unsigned state) { return state >> OTHER_SHIFT & state >> OWN_SHIFT & BOTH_SIDES; }

struct crossing {
    struct segment2 line; /* Turned as crossing_order wants it. */
    unsigned flips;
};

struct walk {
    const struct rings *own, *other;
    struct segment2 edge;
    unsigned state; /* Just after the edge's start. */
    int shift;      /* Of the region whose edges are being met. */
    struct crossing *crossings;
    size_t count, capacity;
    size_t work, work_max;
    bool overlap, out_of_memory;
};

/* Whether the direction is more than a half turn anticlockwise from +x, which counts as a full turn. */
static bool is_past_half_turn(struct vec2 from, struct vec2 to) {
    return to.y < from.y || (to.y == from.y && to.x > from.x);
}

/* A tally gives the parity just above +x. Turning from there to the edge passes some of the spokes, the
 * edges that leave its start; returns the sides that lie beyond this one. */
static unsigned sides_beyond_spoke(struct segment2 edge, struct vec2 tip, int tip_side) {
    if (vec2_equal(tip, edge.from)) return 0;
    bool edge_late = is_past_half_turn(edge.from, edge.to), spoke_late = is_past_half_turn(edge.from, tip);
    if (edge_late != spoke_late) return edge_late ? BOTH_SIDES : 0;
    return tip_side < 0 ? BOTH_SIDES : tip_side == 0 ? LEFT : 0;
}

static bool add_crossing(struct walk *walk, struct crossing crossing) {
    if (walk->count == walk->capacity) {
        size_t capacity = 2 * walk->capacity + 16;
        struct crossing *larger = realloc(walk->crossings, capacity * sizeof *larger);
        if (!larger) return false;
        walk->crossings = larger;
        walk->capacity = capacity;
    }
    walk->crossings[walk->count++] = crossing;
    walk->work += WORK_PER_CROSSING;
    return true;
}

static bool meet_edge(void *context, struct vec2 a, struct vec2 b) {
    struct walk *walk = context;
    struct segment2 edge = walk->edge;
    int a_side = orient2d(edge.from, edge.to, a), b_side = orient2d(edge.from, edge.to, b);
    if (a_side * b_side > 0) return false;
    int start_side = orient2d(a, b, edge.from);
    if (start_side == 0 && box2_holds(box2_between(a, b), edge.from))
        walk->state ^= (sides_beyond_spoke(edge, a, a_side) ^ sides_beyond_spoke(edge, b, b_side))
                       << walk->shift;
    if (start_side * orient2d(a, b, edge.to) >= 0) return false;
    unsigned sides = (a_side > 0 || b_side > 0 ? LEFT : 0) | (a_side < 0 || b_side < 0 ? RIGHT : 0);
    struct segment2 line = start_side > 0 ? (struct segment2){a, b} : (struct segment2){b, a};
    walk->out_of_memory = !add_crossing(walk, (struct crossing){line, sides << walk->shift});
    return walk->out_of_memory;
}

static bool meet_region(struct walk *walk, const struct rings *rings, int shift) {
    walk->shift = shift;
    if (tally_is_odd(tally_rings(rings, walk->edge.from))) walk->state ^= BOTH_SIDES << shift;
    return !rings_visit_segment(rings, walk->edge, meet_edge, walk, &walk->work);
}

static int compare_crossings(const void *a, const void *b, void *edge) {
    return crossing_order(*(const struct segment2 *)edge, ((const struct crossing *)a)->line,
                          ((const struct crossing *)b)->line);
}

static bool passes_inside_both(struct walk *walk) {
    unsigned state = walk->state;
    if (is_inside_both(state)) return true;
    struct crossing *crossings = walk->crossings;
    if (walk->count > 1) qsort_r(crossings, walk->count, sizeof *crossings, compare_crossings, &walk->edge);
    for (size_t i = 0; i < walk->count; i++) {
        state ^= crossings[i].flips;
        if (is_inside_both(state) &&
            (i + 1 == walk->count || compare_crossings(&crossings[i], &crossings[i + 1], &walk->edge)))
            return true;
    }
    return false;
}

static bool walk_edge(void *context, struct vec2 from, struct vec2 to) {
    struct walk *walk = context;
    walk->edge = (struct segment2){from, to};
    walk->state = 0;
    walk->count = 0;
    if (!meet_region(walk, walk->other, OTHER_SHIFT)) return true;
    if (walk->state || walk->count) {
        if (!meet_region(walk, walk->own, OWN_SHIFT)) return true;
        walk->overlap = passes_inside_both(walk);
    }
    return walk->overlap || walk->work > walk->work_max;
}

static bool walk_region(struct walk *walk, const struct rings *own, const struct rings *other) {
    walk->own = own;
    walk->other = other;
    return rings_visit(own, other->bounds, walk_edge, walk);
}

enum status rings_overlap(const struct rings *a, const struct rings *b, bool *overlap, struct error *err) {
    struct walk walk = {.work_max =
                            WORK_FREE + (size_t)WORK_PER_CORNER * (a->corner_count + b->corner_count)};
    bool ended = box2_shorter_side(box2_common(a->bounds, b->bounds)) > 0 &&
                 (walk_region(&walk, a, b) || walk_region(&walk, b, a));
    free(walk.crossings);
    *overlap = walk.overlap;
    if (walk.out_of_memory) return error_no_memory(err);
    if (ended && !walk.overlap)
        return error_set(err, STATUS_TOO_LARGE,
                         "rings: too many edges cross or meet to tell whether the zones overlap");
    return STATUS_OK;
}
