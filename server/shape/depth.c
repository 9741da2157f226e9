/* Searches one surface for a point that is deep in the other solid.
 *
 * From each triangle it cuts away the padding round the solid's triangles. What is left touches none of them,
 * so it is wholly outside, or wholly inside and deep. No point deeper than 2.7 tolerances is cut away.
 *
 * Solids whose surfaces coincide have no such point, so a copy of each triangle, sunk into its own solid, is
 * searched too. */
#include "server/geometry/convex.h"
#include "server/shape/mesh_parts.h"
#include "server/shape/overlap_parts.h"

/* In tolerances. */
constexpr double PADDING = 1.5;
constexpr double SINKING = 4.0;
constexpr double SPECK_WIDTH = 1.5;

enum {
    CORNERS_BEFORE_CUTS = CONVEX_CORNERS_MAX - 10,
    HALVING_PERIOD = 4, /* Halving a polygon this often bounds the recursion, */
    LEVEL_MAX = 500,    /* unless the tolerance is below its coordinates' precision. */
};

struct search {
    struct overlap_test *test;
    const struct solid *surface, *solid;
    struct box solid_bounds;
    const struct plane *above;
    bool sunk;
    struct vec3 normal; /* Of the triangle being searched. */
};

struct cutter_search {
    const struct convex *polygon;
    double slack;
    struct triangle found;
    int looked_at;
};

static bool take_if_touching(void *context, const struct triangle *triangle) {
    struct cutter_search *search = context;
    struct padding padding;
    struct convex common;
    search->looked_at++;
    padding_init(&padding, triangle, search->slack);
    convex_copy(&common, search->polygon);
    for (int i = 0; i < padding.count; i++)
        if (!convex_cut(&common, padding.planes[i], nullptr)) return false;
    search->found = *triangle;
    return true;
}

static bool find_touching(const struct search *search, const struct convex *polygon, struct triangle *found) {
    struct cutter_search cutter = {.polygon = polygon, .slack = 0.05 * search->test->tolerance};
    bool any = solid_visit_flat(search->solid, polygon->at, polygon->count, search->normal, cutter.slack,
                                nullptr, take_if_touching, &cutter);
    spend(search->test, cutter.looked_at);
    *found = cutter.found;
    return any;
}

/* For a point with no triangle of the solid near it. */
static bool confirm(const struct search *search, struct vec3 point) {
    struct overlap_test *test = search->test;
    return solid_holds(search->solid, point) && (!search->sunk || solid_holds(search->surface, point)) &&
           clear_of_openings(search->solid, point, WITNESS_DEPTH * test->tolerance) &&
           witness_at(test, point);
}

/* An open mesh's inside may end within a polygon that touches none of its triangles. */
static bool confirm_near_corners(const struct search *search, const struct convex *polygon,
                                 struct vec3 centre) {
    for (int i = 0; i < polygon->count; i++) {
        struct vec3 point = vec3_mix(polygon->at[i], centre, 0.1);
        if (!solid_surface_near(search->solid, point, WITNESS_DEPTH * search->test->tolerance, nullptr) &&
            confirm(search, point))
            return true;
    }
    return false;
}

static bool search_polygon(const struct search *search, struct convex *polygon, int level);

static bool search_halves(const struct search *search, struct convex *polygon, struct box bounds, int level) {
    struct convex other;
    if (polygon->count > CORNERS_BEFORE_CUTS) {
        int middle = polygon->count / 2;
        other.count = 0;
        for (int i = middle; i <= polygon->count; i++)
            other.at[other.count++] = polygon->at[i % polygon->count];
        polygon->count = middle + 1;
    } else {
        int axis = vec3_largest_axis(box_size(bounds));
        convex_cut(polygon, plane_through(box_centre(bounds), vec3_axis(axis)), &other);
    }
    return search_polygon(search, polygon, level + 1) || search_polygon(search, &other, level + 1);
}

static bool search_around(const struct search *search, struct convex *polygon, const struct triangle *cutter,
                          int level) {
    struct padding padding;
    padding_init(&padding, cutter, PADDING * search->test->tolerance);
    for (int i = 0; i < padding.count && polygon->count; i++) {
        struct convex outside;
        convex_cut(polygon, padding.planes[i], &outside);
        if (search_polygon(search, &outside, level + 1)) return true;
    }
    return false;
}

static bool search_polygon(const struct search *search, struct convex *polygon, int level) {
    if (polygon->count == 0) return false;
    if (level > LEVEL_MAX) *search->test->steps_left = -1;
    if (!spend(search->test, 6 + 2 * point_steps(search->solid))) return true;
    double tolerance = search->test->tolerance;
    struct box bounds = convex_bounds(polygon);
    if (polygon->count > CORNERS_BEFORE_CUTS) return search_halves(search, polygon, bounds, level - 1);
    struct vec3 centre = convex_centre(polygon);
    double width = vec3_length(box_size(bounds));
    struct surface_point cutter;
    bool small = width < PADDING * tolerance + touch_slack(search->test);
    if (!solid_surface_near(search->solid, centre, WITNESS_DEPTH * tolerance, small ? nullptr : &cutter)) {
        if (confirm(search, centre)) return true;
        if (small) return false;
        if (!find_touching(search, polygon, &cutter.triangle))
            return !search->solid->closed && confirm_near_corners(search, polygon, centre);
    }
    if (small) return false;
    if (level % HALVING_PERIOD == HALVING_PERIOD - 1 ||
        width > 6 * (vec3_length(box_size(triangle_bounds(&cutter.triangle))) + tolerance))
        return search_halves(search, polygon, bounds, level);
    return search_around(search, polygon, &cutter.triangle, level);
}

/* A deep point is as deep in the solid's box. */
static bool cut_to_box(const struct search *search, struct convex *polygon) {
    const struct solid *solid = search->solid;
    for (int axis = 0; axis < 3; axis++) {
        struct plane plane = {solid->to_local.linear.row[axis], solid->to_local.shift.at[axis]};
        double depth = WITNESS_DEPTH * search->test->tolerance * solid->per_unit.at[axis];
        if (!convex_cut(polygon, plane_raised(plane, solid->box.lo.at[axis] + depth), nullptr) ||
            !convex_cut(polygon, plane_flipped(plane_raised(plane, solid->box.hi.at[axis] - depth)), nullptr))
            return false;
    }
    return !search->above || convex_cut(polygon, *search->above, nullptr);
}

static bool search_triangle(void *context, const struct triangle *triangle) {
    struct search *search = context;
    /* A prism's walls face either way, and one with the zone on neither side is no wall. */
    bool prism = search->surface->kind == SOLID_PRISM;
    const double sinkings[] = {prism ? -0.01 : 0, -SINKING, 0.01, SINKING};
    int copies = prism ? 4 : search->surface->has_inside ? 2 : 1;
    search->normal = triangle_unit_normal(triangle);
    for (int copy = 0; copy < copies; copy++) {
        struct convex polygon;
        convex_init(&polygon, triangle);
        for (int i = 0; i < 3; i++)
            polygon.at[i] =
                vec3_step(polygon.at[i], search->normal, sinkings[copy] * search->test->tolerance);
        search->sunk = sinkings[copy] != 0;
        if (cut_to_box(search, &polygon) && search_polygon(search, &polygon, 0)) return true;
    }
    return !spend(search->test, 2);
}

static bool search_leaf(struct search *search, uint32_t child) {
    const struct tree_leaf *leaf = &search->surface->mesh->tree.leaves[child_number(child)];
    for (int lane = 0; child_blocking_lanes(child) >> lane; lane++) {
        struct triangle local = leaf_triangle(leaf, lane), triangle = solid_triangle(search->surface, &local);
        if (search_triangle(search, &triangle)) return true;
    }
    return false;
}

/* Whether the solid may hold some of a box of the surface's tree. */
static bool may_reach(const struct search *search, struct box box) {
    const struct solid *surface = search->surface, *solid = search->solid;
    double margin = SINKING * search->test->tolerance;
    struct box bounds = affine_bounds(&surface->to_world, box);
    if (search->above && box_lowest(bounds, plane_flipped(*search->above)) > margin) return false;
    if (!box_touches(box_grown(bounds, margin), search->solid_bounds)) return false;
    if (solid_visit_box(solid, surface, box, margin, nullptr, any_triangle, nullptr)) return true;
    /* A prism has no triangles at its top and bottom. */
    struct box local = affine_bounds(&solid->to_local, bounds);
    if (solid->kind == SOLID_PRISM && (local.lo.y < solid->box.lo.y || local.hi.y > solid->box.hi.y))
        return true;
    /* With no triangle near, one point tells, but for the openings of an open mesh. */

    if (solid->closed) return solid_holds(solid, box_centre(bounds));
    return mesh_winding(solid->mesh, vec3_min(vec3_max(box_centre(local), solid->box.lo), solid->box.hi)) >
           0.3;
}

/* Whether the box is so small that any triangle in it stands for the rest. */
static bool is_speck(const struct search *search, struct box box) {
    struct box bounds = affine_bounds(&search->surface->to_world, box);
    return vec3_length(box_size(bounds)) < SPECK_WIDTH * search->test->tolerance &&
           !(search->above && box_lowest(bounds, *search->above) < 0);
}

static bool first_triangle(const struct tree *tree, uint32_t child, struct triangle *triangle) {
    while (!(child & TREE_LEAF)) child = tree->nodes[child].child[0];
    *triangle = leaf_triangle(&tree->leaves[child_number(child)], 0);
    return child_blocking_lanes(child);
}

static bool search_children(struct search *search, const struct tree_node *node) {
    const struct solid *surface = search->surface;
    struct triangle triangle;
    for (int lane = 0; node->used >> lane; lane++) {
        if (!spend(search->test, point_steps(search->solid))) return true;
        if (!may_reach(search, node_box(node, lane))) continue;
        uint32_t child = node->child[lane];
        if (is_speck(search, node_box(node, lane)) &&
            first_triangle(&surface->mesh->tree, child, &triangle)) {
            triangle = solid_triangle(surface, &triangle);
            if (search_triangle(search, &triangle)) return true;
            continue;
        }
        if (child & TREE_LEAF ? search_leaf(search, child)
                              : search_children(search, &surface->mesh->tree.nodes[child]))
            return true;
    }
    return false;
}

bool has_room(const struct overlap_test *test, const struct solid *solid) {
    if (!solid->has_inside || solid->kind != SOLID_MESH) return solid->has_inside;
    double radius = EXCUSED_DEPTH * test->tolerance;
    struct vec3 half = solid->mesh->half;
    double volume =
        8 * half.x * half.y * half.z * solid->mesh->fill * fabs(mat3_determinant(&solid->to_world.linear));
    return vec3_largest(vec3_step(vec3_scale(solid->per_unit, radius), half, -1)) < 0 &&
           volume > 4 * M_PI / 3 * radius * radius * radius;
}

bool depth_search(struct overlap_test *test, const struct solid *surface, const struct solid *solid) {
    if (!has_room(test, solid)) return false;
    struct plane plane;
    struct search search = {.test = test,
                            .surface = surface,
                            .solid = solid,
                            .solid_bounds = solid_bounds(solid),
                            .above = depth_plane(test, solid, &plane)};
    if (surface->kind == SOLID_MESH) return search_children(&search, surface->mesh->tree.nodes);
    return solid_visit_box(surface, solid, solid->box, SINKING * test->tolerance, nullptr, search_triangle,
                           &search);
}
