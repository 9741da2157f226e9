#include "server/shape/nearness.h"

enum { CLIMBS_MAX = 60, SETTLING_TURNS_MAX = 40 };

struct search {
    struct nearness_test *test;
    const struct solid *object;
    const struct solid *holder;
    const struct triangle *triangle;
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

/* A face with nothing solid behind it may be wound either way. */
static double flatness_of(const struct search *search, const struct triangle *triangle) {
    const struct solid *object = search->object;
    struct vec3 normal = triangle_unit_normal(triangle);
    double flatness = normal.at[search->test->up];
    if (flatness >= 0 || !object->has_inside) return fabs(flatness);
    return object->closed ||
                   solid_holds(object, vec3_step(triangle_centre(triangle), normal, -1e-5 * object->size))
               ? flatness
               : -flatness;
}

static bool would_improve(const struct search *search, const struct triangle *triangle) {
    return !search->found || flatness_of(search, triangle) > search->test->flatness + 1e-9;
}

static bool take_pair(void *context, const struct triangle *first, const struct triangle *second) {
    struct search *search = context;
    struct vec3 point;
    *search->test->steps_left -= 2;
    if (!triangles_within(first, second, search->test->distance, &point)) return false;
    record(search, point, flatness_of(search, second));
    return true;
}

static bool take_first_of_pair(void *context, const struct triangle *first) {
    const struct search *search = context;
    return take_pair(context, first, search->triangle);
}

/* For a triangle of the object, which may lie inside the piece. Its centre usually tells. */
static bool try_flatter_triangle(void *context, const struct triangle *triangle) {
    struct search *search = context;
    const struct nearness_test *test = search->test;
    if (--*test->steps_left < 0) return true;
    if (!would_improve(search, triangle)) return false;
    *test->steps_left -= 10;
    struct vec3 centre = triangle_centre(triangle);
    if (solid_holds(test->piece, centre) || solid_surface_near(test->piece, centre, test->distance, nullptr))
        return record(search, centre, flatness_of(search, triangle));
    if (!solid_surface_near(test->piece, centre,
                            test->distance + vec3_length(box_size(triangle_bounds(triangle))), nullptr))
        return false;
    search->triangle = triangle;
    solid_visit_flat(test->piece, triangle->at, 3, triangle_unit_normal(triangle), test->distance, nullptr,
                     take_first_of_pair, search);
    return satisfied(search);
}

static bool is_held(void *context, struct vec3 point) {
    struct search *search = context;
    search->test->point = point;
    return solid_holds(search->holder, point);
}

static bool has_shell_in(struct search *search, const struct solid *surface, const struct solid *holder) {
    search->holder = holder;
    return holder->has_inside && solid_visit_parts(surface, holder, nullptr, INFINITY, is_held, search);
}

static void search_meshes(struct search *search) {
    struct nearness_test *test = search->test;
    const struct solid *piece = test->piece, *object = search->object;
    solid_visit_pairs(piece, object, test->distance, nullptr, test->steps_left, take_pair, search);
    if (satisfied(search)) return;
    if (search->found || has_shell_in(search, object, piece))
        solid_visit_box(object, piece, piece->box, test->distance, nullptr, try_flatter_triangle, search);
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

static bool try_point_by_round_object(struct search *search, struct nearest nearest, double piece_radius) {
    double radius = search->object->radius;
    if (sqrt(nearest.square) > radius + piece_radius + search->test->distance) return false;
    struct vec3 normal =
        nearest.square > 0 ? vec3_unit(vec3_sub(nearest.second, nearest.first)) : vec3_axis(search->test->up);
    record(search, vec3_step(nearest.first, normal, radius), normal.at[search->test->up]);
    return true;
}

/* Goes back and forth between the piece and a round object's surface, for a point of that which is in range.
 */
static bool settle_on_round_object(const struct search *search, struct vec3 *point, double *flatness) {
    const struct nearness_test *test = search->test;
    for (int turn = 0; turn < SETTLING_TURNS_MAX && (*test->steps_left -= 10) >= 0; turn++) {
        struct vec3 on_core = segment_nearest_point(search->object->core, *point),
                    normal = vec3_unit(vec3_sub(*point, on_core));
        if (vec3_square(normal) == 0) normal = vec3_axis(test->up);
        struct vec3 on_surface = vec3_step(on_core, normal, search->object->radius);
        *flatness = normal.at[test->up];
        *point = solid_nearest_point(test->piece, on_surface);
        if (vec3_distance(*point, on_surface) > test->distance) continue;
        *point = on_surface;
        return true;
    }
    return false;
}

/* The slope is that of the highest point in range. With none, the piece is embedded. */
static void climb_round_object(struct search *search) {
    struct nearness_test *test = search->test;
    const struct solid *object = search->object;
    if (test->flatness_wanted == FLATNESS_ANY) return;
    bool on_surface = vec3_distance(solid_nearest_point(test->piece, test->point), test->point) <=
                      test->distance * (1 + 1e-9);
    if (!on_surface) test->flatness = FLATNESS_ANY;
    double stride = 2 * object->radius, flatness;
    for (int tries = 0; tries < CLIMBS_MAX && !satisfied(search) && stride > 1e-5 * object->radius; tries++) {
        struct vec3 point = vec3_step(test->point, vec3_axis(test->up), stride);
        if (settle_on_round_object(search, &point, &flatness) && flatness > test->flatness + 1e-5)
            record(search, point, flatness);
        else stride /= 2;
    }
    if (test->flatness == FLATNESS_ANY) test->flatness = 1;
}

static bool try_triangle_by_round_object(void *context, const struct triangle *triangle) {
    struct search *search = context;
    return (*search->test->steps_left -= 2) < 0 ||
           try_point_by_round_object(search, segment_triangle_nearest(search->object->core, triangle), 0);
}

static void search_round(struct search *search, const struct solid *round, const struct solid *other,
                         triangle_visitor *try_triangle) {
    solid_visit_around(other, round, round->radius + search->test->distance, nullptr, try_triangle, search);
    if (!search->found && other->has_inside && solid_holds(other, round->core.from))
        record(search, round->core.from, 1);
}

bool nearness_find(struct nearness_test *test, const struct body *object) {
    const struct solid *piece = test->piece;
    struct box focus = box_grown(solid_bounds(piece), test->distance);
    if (!box_touches(focus, body_bounds(object))) return false;
    *test->steps_left -= 16;
    struct solid solid;
    solid_init(&solid, object, &focus);
    struct search search = {.test = test, .object = &solid};
    if (piece->kind == SOLID_ROUND && solid.kind == SOLID_ROUND)
        try_point_by_round_object(&search, segments_nearest(solid.core, piece->core), piece->radius);
    else if (piece->kind == SOLID_ROUND) search_round(&search, piece, &solid, try_triangle_by_round_piece);
    else if (solid.kind == SOLID_ROUND) search_round(&search, &solid, piece, try_triangle_by_round_object);
    else search_meshes(&search);
    if (search.found && solid.kind == SOLID_ROUND) climb_round_object(&search);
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
