/* Finds surfaces that pass through each other where neither has a depth: sheets, thin panels, wires.
 *
 * From a crossing it walks along one surface, square to the crossing line, until it is clear of the other on
 * both sides. If that path still meets the other surface however it is shifted by a tolerance or two, the
 * surfaces pierce. Walking, unlike a test of two triangles, does not depend on how finely they are cut. */
#include <stdlib.h>

#include "server/shape/overlap_parts.h"

/* In tolerances. */
#define CLEARANCE 2.6  /* More than the longest shift. */
#define DEPTH_MAX 13.0 /* Anything thicker than this, less the clearance, has a depth. */

#define CRACK_WIDTH 0.05

enum { WALK_STEPS_MAX = 256, STRIDES_MAX = 1024, REMEMBERED_COUNT = 32 };

struct piercing {
    struct overlap_test *test;
    const struct solid *obstacle;
    struct vec3 tried[REMEMBERED_COUNT]; /* The latest crossings. */
    unsigned tried_count;
};

struct path {
    const struct solid *walked, *other;
    struct plane crossed; /* Of the other's triangle, */
    double rate;          /* and how fast the path leaves it. */
    int first, last;
    struct vec3 at[2 * WALK_STEPS_MAX + 1];
};

/* How far one can go from `point` before leaving the triangle. */
static double room_in(const struct triangle *triangle, struct vec3 point, struct vec3 direction) {
    struct vec3 normal = triangle_unit_normal(triangle);
    if (fabs(vec3_dot(normal, direction)) > 1e-3) return 0;
    double room = INFINITY;
    for (int i = 0; i < 3; i++) {
        struct vec3 inwards = vec3_cross(normal, vec3_sub(triangle->at[(i + 1) % 3], triangle->at[i]));
        double closing = -vec3_dot(inwards, direction);
        if (closing > 0) room = least(room, vec3_dot(inwards, vec3_sub(point, triangle->at[i])) / closing);
    }
    return room;
}

/* Crosses the rest of one triangle, and a hair of the next, so that it never jumps more than a crack. */
static bool stride(const struct overlap_test *test, const struct path *path, struct surface_point *here,
                   struct vec3 *direction) {
    double hair = CRACK_WIDTH * test->tolerance;
    double length = clamp(room_in(&here->triangle, here->point, *direction) + hair, hair,
                          1.1 * CLEARANCE * test->tolerance / path->rate);
    struct vec3 facing = triangle_unit_normal(&here->triangle), from = here->point,
                target = vec3_step(from, *direction, length);
    if (!spend(test, 4) || !solid_surface_near(path->walked, target, 1.01 * hair, here) ||
        vec3_distance(here->point, target) > 0.98 * hair)
        return false;
    struct vec3 normal = triangle_unit_normal(&here->triangle);
    /* Where two parts of a solid meet along an edge, their faces line up but are not one surface. */
    if (path->walked->closed && vec3_dot(normal, facing) < -0.5) return false;
    *direction = vec3_unit(vec3_step(*direction, normal, -vec3_dot(*direction, normal)));
    return vec3_distance(here->point, from) > hair / 8 &&
           height_above(test, here->point) > CLEARANCE * test->tolerance;
}

/* Extends the path at one end, by `step` of 1 or -1, until it sticks out behind the other surface, or in
 * front. */
static bool walk(const struct overlap_test *test, struct path *path, struct surface_point here,
                 struct vec3 direction, int step) {
    double tolerance = test->tolerance, travelled = 0;
    int *end = step > 0 ? &path->last : &path->first;
    for (int strides = 0; strides < STRIDES_MAX && abs(*end - WALK_STEPS_MAX) < WALK_STEPS_MAX; strides++) {
        if (!stride(test, path, &here, &direction)) return false;
        double length = vec3_distance(here.point, path->at[*end]);
        if (length < tolerance / 2) continue;
        path->at[ *end += step] = here.point;
        /* A path between flush faces gets clear too, by running off their end. */
        if (!solid_surface_near(path->other, here.point, CLEARANCE * tolerance, NULL))
            return -step * plane_height(path->crossed, here.point) > WITNESS_DEPTH * tolerance;
        if ((travelled += length) * path->rate > DEPTH_MAX * tolerance) return false;
    }
    return false;
}

static bool meets_segment(void *context, const struct triangle *triangle) {
    const struct vec3 *ends = context;
    double share;
    return triangle_meets_line(triangle, ends[0], vec3_sub(ends[1], ends[0]), &share) && share >= -1e-9 &&
           share <= 1 + 1e-9;
}

static bool shifted_path_meets(const struct overlap_test *test, const struct path *path, struct vec3 shift) {
    /* Outwards from the crossing, where a meeting is likeliest. */
    for (int away = 0; WALK_STEPS_MAX + away < path->last || WALK_STEPS_MAX - away > path->first; away++) {
        for (int side = 0; side < 2; side++) {
            int i = side ? WALK_STEPS_MAX + away : WALK_STEPS_MAX - away - 1;
            if (i < path->first || i >= path->last || !spend(test, 3)) continue;
            struct vec3 ends[2] = {vec3_add(path->at[i], shift), vec3_add(path->at[i + 1], shift)};
            if (solid_visit_flat(path->other, ends, 2, vec3_splat(0), touch_slack(test), NULL, meets_segment,
                                 ends))
                return true;
        }
    }
    return false;
}

/* Shifts the path in the 26 directions of each triangle's frame. The short shifts find the middle of a slot.
 */
static bool always_meets(const struct overlap_test *test, const struct path *path, struct vec3 line,
                         const struct vec3 normals[2]) {
    static const double lengths[] = {2.4, 1.2, 0.5, 0.1};
    for (int length = 0; length < 4; length++) {
        for (int frame = 0; frame < 2; frame++) {
            struct mat3 axes = {{normals[frame], vec3_cross(normals[frame], line), line}};
            for (int code = 0; code < 27; code++) {
                int tens = code / 3, hundreds = code / 9;
                struct vec3 way = vec3((code + 1) % 3 - 1, (tens + 1) % 3 - 1, (hundreds + 1) % 3 - 1);
                struct vec3 shift = vec3_scale(vec3_unit(mat3_apply_transposed(&axes, way)),
                                               lengths[length] * test->tolerance);
                if (code && !shifted_path_meets(test, path, shift)) return false;
            }
        }
    }
    return true;
}

static bool pierces(const struct overlap_test *test, const struct solid *walked, const struct solid *other,
                    struct surface_point start, const struct triangle *crossed) {
    const struct vec3 normals[2] = {triangle_unit_normal(&start.triangle), triangle_unit_normal(crossed)};
    struct vec3 line = vec3_cross(normals[0], normals[1]);
    struct path path;
    path.walked = walked, path.other = other, path.rate = vec3_length(line);
    path.at[path.first = path.last = WALK_STEPS_MAX] = start.point;
    path.crossed = plane_through(start.point, normals[1]);
    if (path.rate * vec3_length(box_size(solid_bounds(walked))) < CLEARANCE * test->tolerance) return false;
    line = vec3_unit(line);
    /* This way leads behind the other surface, where a walk most often fails. */
    struct vec3 direction = vec3_cross(normals[0], line);
    return walk(test, &path, start, direction, 1) &&
           walk(test, &path, start, vec3_scale(direction, -1), -1) &&
           always_meets(test, &path, line, normals);
}

static bool try_crossing(void *context, const struct triangle *first, const struct triangle *second) {
    struct piercing *piercing = context;
    struct overlap_test *test = piercing->test;
    struct vec3 middle;
    if (meet_above(test, first, second, &middle) != MEETING_CROSSING) return false;
    int neighbours = 0;
    for (unsigned i = 0; i < piercing->tried_count && i < REMEMBERED_COUNT; i++)
        neighbours += vec3_square(vec3_sub(middle, piercing->tried[i])) < test->tolerance * test->tolerance;
    if (neighbours >= (piercing->tried_count < REMEMBERED_COUNT ? 4 : 1)) return false;
    piercing->tried[piercing->tried_count++ % REMEMBERED_COUNT] = middle;
    if (witness_at_crossing(test, piercing->obstacle, first, second, middle)) return true;
    return (pierces(test, test->piece, piercing->obstacle, (struct surface_point){middle, *first}, second) ||
            pierces(test, piercing->obstacle, test->piece, (struct surface_point){middle, *second}, first)) &&
           witness_at(test, middle);
}

bool pierce_search(struct overlap_test *test, const struct solid *obstacle) {
    struct piercing piercing = {.test = test, .obstacle = obstacle};
    return solid_visit_pairs(test->piece, obstacle, touch_slack(test), test->plane, test->steps_left,
                             try_crossing, &piercing);
}
