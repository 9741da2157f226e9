#include "server/shape/nearness.h"

struct search {
    struct nearness_test *test;
    const struct solid *object;
    const struct solid *holder;
    bool found;
};

static bool satisfied(const struct search *search) {
    return *search->test->steps_left < 0 ||
           (search->found && search->test->flatness >= search->test->flatness_wanted);
}

static bool record(struct search *search, struct vec3 point, double flatness) {
    struct nearness_test *test = search->test;
    if (!search->found || flatness > test->flatness) test->flatness = flatness, test->point = point;
    search->found = true;
    return satisfied(search);
}

/* A surface with no inside behind it may be wound either way. */
static double flatness_of(const struct search *search, const struct triangle *triangle) {
    double flatness = triangle_unit_normal(triangle).at[search->test->up];
    return search->object->closed && search->object->has_inside ? flatness : fabs(flatness);
}

static bool would_improve(const struct search *search, const struct triangle *triangle) {
    return !search->found || flatness_of(search, triangle) > search->test->flatness + 1e-9;
}

static bool try_pair(void *context, const struct triangle *first, const struct triangle *second) {
    struct search *search = context;
    struct vec3 point;
    *search->test->steps_left -= 2;
    return would_improve(search, second) && triangles_within(first, second, search->test->distance, &point) &&
           record(search, point, flatness_of(search, second));
}

static bool try_triangle_in_piece(void *context, const struct triangle *triangle) {
    struct search *search = context;
    if (--*search->test->steps_left < 0) return true;
    return would_improve(search, triangle) && solid_holds(search->test->piece, triangle->at[0]) &&
           record(search, triangle->at[0], flatness_of(search, triangle));
}

static bool is_held(void *context, struct vec3 point) {
    struct search *search = context;
    search->test->point = point;
    return solid_holds(search->holder, point);
}

static bool has_shell_in(struct search *search, const struct solid *surface, const struct solid *holder) {
    search->holder = holder;
    return holder->has_inside && solid_visit_parts(surface, holder, NULL, INFINITY, is_held, search);
}

static void search_meshes(struct search *search) {
    struct nearness_test *test = search->test;
    const struct solid *piece = test->piece, *object = search->object;
    if (solid_visit_pairs(piece, object, test->distance, NULL, test->steps_left, try_pair, search)) return;
    if (piece->has_inside && (search->found || has_shell_in(search, object, piece)))
        solid_visit_box(object, piece, piece->box, 0, NULL, try_triangle_in_piece, search);
    if (!search->found && has_shell_in(search, piece, object)) record(search, test->point, 1);
}

static bool try_triangle_by_round_piece(void *context, const struct triangle *triangle) {
    struct search *search = context;
    const struct solid *piece = search->test->piece;
    if ((*search->test->steps_left -= 2) < 0) return true;
    if (!would_improve(search, triangle)) return false;
    struct nearest nearest = segment_triangle_nearest(piece->core, triangle);
    return sqrt(nearest.square) <= piece->radius + search->test->distance &&
           record(search, nearest.second, flatness_of(search, triangle));
}

/* On a round object, the slope is taken where the piece comes nearest. */
static bool try_point_by_round_object(struct search *search, struct nearest nearest, double piece_radius) {
    double radius = search->object->radius;
    if (sqrt(nearest.square) > radius + piece_radius + search->test->distance) return false;
    struct vec3 normal =
        nearest.square > 0 ? vec3_unit(vec3_sub(nearest.second, nearest.first)) : vec3_axis(search->test->up);
    return record(search, vec3_step(nearest.first, normal, radius), normal.at[search->test->up]);
}

static bool try_triangle_by_round_object(void *context, const struct triangle *triangle) {
    struct search *search = context;
    return (*search->test->steps_left -= 2) < 0 ||
           try_point_by_round_object(search, segment_triangle_nearest(search->object->core, triangle), 0);
}

static void search_round(struct search *search, const struct solid *round, const struct solid *other,
                         triangle_visitor *try_triangle) {
    solid_visit_around(other, round, round->radius + search->test->distance, NULL, try_triangle, search);
    if (!search->found && other->has_inside && solid_holds(other, round->core.from))
        record(search, round->core.from, 1);
}

bool nearness_find(struct nearness_test *test, const struct body *object) {
    const struct solid *piece = test->piece;
    struct box focus = box_grown(solid_bounds(piece), test->distance);
    if (!box_touches(focus, body_bounds(object))) return false;
    struct solid solid;
    solid_init(&solid, object, &focus);
    struct search search = {.test = test, .object = &solid};
    if (piece->kind == SOLID_ROUND && solid.kind == SOLID_ROUND)
        try_point_by_round_object(&search, segments_nearest(solid.core, piece->core), piece->radius);
    else if (piece->kind == SOLID_ROUND) search_round(&search, piece, &solid, try_triangle_by_round_piece);
    else if (solid.kind == SOLID_ROUND) search_round(&search, &solid, piece, try_triangle_by_round_object);
    else search_meshes(&search);
    return search.found;
}

struct vec3 solid_nearest_point(const struct solid *solid, struct vec3 from) {
    if (solid_holds(solid, from)) return from;
    if (solid->kind == SOLID_ROUND) {
        struct vec3 centre = segment_nearest_point(solid->core, from);
        return vec3_step(centre, vec3_unit(vec3_sub(from, centre)), solid->radius);
    }
    struct box bounds = box_with(solid_bounds(solid), from);
    struct surface_point nearest = {.point = from};
    solid_surface_near(solid, from, 2 * vec3_length(box_size(bounds)), &nearest);
    return nearest.point;
}
