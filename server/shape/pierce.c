/* Finds surfaces that pass through each other where neither has a depth: sheets, thin panels, wires.
 *
 * From a crossing it walks along one surface until it is clear of the other on both sides. If that path still
 * meets the other surface however it is shifted by a tolerance or two, the surfaces pierce. Walking, unlike a
 * test of two triangles, does not depend on how finely they are cut.
 *
 * Two sheets can also change sides by running together for a while, as two hollow boxes do when one is slid
 * into the other. A winding path, round folds and of any length, finds those. It may be wedged on its way, so
 * it must cross an odd number of times. */
#include <stdlib.h>

#include "server/shape/overlap_parts.h"
#include "server/shape/walk.h"

/* In tolerances. */
constexpr double CLEARANCE = 2.6;  /* More than the longest shift. */
constexpr double DEPTH_MAX = 13.0; /* Anything thicker than this, less the clearance, has a depth. */
constexpr double CRACK_WIDTH = 0.05;
constexpr double NARROW_WIDTH = 5.0;

constexpr double SLANT_MIN = 0.01; /* A sine. */

enum {
    HALF_PATH_MAX = 128,
    STRIDES_MAX = 1024,
    FIRST_TRIES = 6,
    REMEMBERED_COUNT = 32,
    WINDING_PATHS_MAX = 48
};

struct piercing {
    struct overlap_test *test;
    const struct solid *obstacle;
    struct vec3 tried[REMEMBERED_COUNT]; /* The latest crossings. */
    unsigned tried_count, winding_count;
};

struct path {
    const struct overlap_test *test;
    const struct solid *walked, *other;
    struct surface_point start;
    struct vec3 normals[2]; /* Of the two triangles that cross there, the walked one first, */
    struct vec3 line;       /* and the way their crossing runs. */
    bool winding;
    bool fell_off; /* The last walk came to an edge or a fold. */
    int first, last;
    struct vec3 at[2 * HALF_PATH_MAX + 1];
};

/* Extends the path at one end, by `step` of 1 or -1, until it is clear of the other surface. */
static bool walk(struct path *path, struct vec3 direction, int step) {
    double tolerance = path->test->tolerance, rise = vec3_dot(direction, path->normals[1]), travelled = 0,
           since_turn = 0;
    struct walker walker = {path->walked,
                            vec3_cross(direction, path->normals[0]),
                            CRACK_WIDTH * tolerance,
                            path->winding ? -0.9 : 0.2,
                            path->start,
                            direction};
    int *end = step > 0 ? &path->last : &path->first;
    for (int strides = 0;
         strides < STRIDES_MAX && abs(*end - HALF_PATH_MAX) < HALF_PATH_MAX && spend(path->test, 6);
         strides++) {
        struct vec3 heading = walker.direction;
        double stride = 1.1 * CLEARANCE * tolerance;
        path->fell_off =
            !walker_stride(&walker, path->winding ? greatest(stride, since_turn) : stride / fabs(rise));
        if (path->fell_off || height_above(path->test, walker.here.point) < CLEARANCE * tolerance)
            return false;
        double length = vec3_distance(walker.here.point, path->at[*end]);
        bool turned = vec3_dot(heading, walker.direction) < 0.9;
        if (length < (turned ? CRACK_WIDTH : 0.5) * tolerance) continue;
        /* A straight run needs only its ends. */
        if (!path->winding || since_turn == 0 ||
            vec3_dot(vec3_unit(vec3_sub(path->at[*end], path->at[*end - step])), heading) < 1 - 1e-9)
            *end += step;
        path->at[*end] = walker.here.point;
        since_turn = turned ? 0 : since_turn + length;
        /* A path between flush faces gets clear too, by running off their end, but it does not stick out. */
        if (!solid_surface_near(path->other, walker.here.point, CLEARANCE * tolerance, nullptr))
            return path->winding ||
                   copysign(1, rise) *
                           vec3_dot(vec3_sub(walker.here.point, path->start.point), path->normals[1]) >
                       WITNESS_DEPTH * tolerance;
        if (!path->winding && (travelled += length) * fabs(rise) > DEPTH_MAX * tolerance) return false;
    }
    return false;
}

struct leg {
    struct vec3 ends[2];
    int count;
    bool counts_all;
};

static bool count_meeting(void *context, const struct triangle *triangle) {
    struct leg *leg = context;
    double share;
    if (!triangle_meets_line(triangle, leg->ends[0], vec3_sub(leg->ends[1], leg->ends[0]), &share) ||
        share < 0 || share > 1)
        return false;
    leg->count++;
    return !leg->counts_all;
}

static bool shifted_path_crosses(const struct path *path, struct vec3 shift) {
    struct leg leg = {.counts_all = path->winding};
    /* Outwards from the crossing, where a meeting is likeliest. */
    for (int turn = 0; HALF_PATH_MAX + turn / 2 < path->last || HALF_PATH_MAX - turn / 2 > path->first;
         turn++) {
        int i = turn % 2 ? HALF_PATH_MAX - turn / 2 - 1 : HALF_PATH_MAX + turn / 2;
        if (i < path->first || i >= path->last || !spend(path->test, 3)) continue;
        leg.ends[0] = vec3_add(path->at[i], shift), leg.ends[1] = vec3_add(path->at[i + 1], shift);
        if (solid_visit_flat(path->other, leg.ends, 2, vec3_splat(0), touch_slack(path->test), nullptr,
                             count_meeting, &leg))
            return true;
    }
    return leg.count % 2;
}

/* Shifts the path in the 26 directions of each triangle's frame. The short shifts find the middle of a slot.
 */
static bool always_crosses(const struct path *path) {
    static const double lengths[] = {2.4, 1.2, 0.5, 0.1};
    const struct vec3 askew = vec3(0.00731, 0.00517, 0.00293); /* Off the edges that drawn faces share. */
    for (int length = 0; length < 4; length++) {
        for (int frame = 0; frame < 2; frame++) {
            struct mat3 axes = {
                {path->normals[frame], vec3_cross(path->normals[frame], path->line), path->line}};
            for (int code = 1; code < 27; code++) {
                int threes = code / 3, nines = code / 9;
                struct vec3 way = vec3((code + 1) % 3 - 1, (threes + 1) % 3 - 1, (nines + 1) % 3 - 1);
                if (length > 1 && vec3_square(way) > 1) continue;
                way = vec3_unit(mat3_apply_transposed(&axes, vec3_add(way, askew)));
                if (!shifted_path_crosses(path, vec3_scale(way, lengths[length] * path->test->tolerance)))
                    return false;
            }
        }
    }
    return true;
}

static bool pierces_along(struct path *path, struct vec3 direction) {
    double rise = vec3_dot(direction, path->normals[1]);
    if (fabs(rise) * vec3_length(box_size(solid_bounds(path->walked))) < CLEARANCE * path->test->tolerance)
        return false;
    path->at[path->first = path->last = HALF_PATH_MAX] = path->start.point;
    /* First behind the other surface, where a walk most often fails. */
    direction = vec3_scale(direction, rise > 0 ? -1 : 1);
    return walk(path, direction, 1) && walk(path, vec3_scale(direction, -1), -1) && always_crosses(path);
}

static bool is_sheet_at(const struct path *path, const struct solid *solid, struct vec3 normal) {
    if (!solid->has_inside || solid->closed) return !solid->has_inside;
    return !solid_holds(solid, vec3_step(path->start.point, normal, -path->test->tolerance / 2));
}

static bool pierces(struct piercing *piercing, const struct solid *walked, const struct solid *other,
                    struct surface_point start, const struct triangle *crossed) {
    struct path path;
    path.test = piercing->test, path.walked = walked, path.other = other, path.start = start,
    path.winding = path.fell_off = false;
    path.normals[0] = triangle_unit_normal(&start.triangle), path.normals[1] = triangle_unit_normal(crossed);
    path.line = vec3_unit(vec3_cross(path.normals[0], path.normals[1]));
    struct vec3 steepest = vec3_cross(path.normals[0], path.line);
    if (pierces_along(&path, steepest)) return true;

    /* The steepest way soon leaves a slanting ribbon or wire by its side. */
    double area = vec3_length(triangle_normal(&start.triangle));
    for (int i = 0; path.fell_off && piercing->tried_count <= 2 * FIRST_TRIES && i < 3; i++) {
        struct vec3 edge = vec3_sub(start.triangle.at[(i + 1) % 3], start.triangle.at[i]);
        double length = vec3_length(edge), width = area / length;
        if (width < NARROW_WIDTH * path.test->tolerance &&
            fabs(vec3_dot(edge, path.normals[1])) > SLANT_MIN * length &&
            pierces_along(&path, vec3_scale(edge, 1 / length)))
            return true;
    }

    path.winding = piercing->winding_count < WINDING_PATHS_MAX &&
                   is_sheet_at(&path, walked, path.normals[0]) && is_sheet_at(&path, other, path.normals[1]);
    piercing->winding_count += path.winding;
    return path.winding && pierces_along(&path, steepest);
}

static bool try_crossing(void *context, const struct triangle *first, const struct triangle *second) {
    struct piercing *piercing = context;
    struct overlap_test *test = piercing->test;
    struct vec3 middle;
    if (meet_above(test, first, second, &middle) != MEETING_CROSSING) return false;
    int neighbours = 0;
    for (unsigned i = 0; i < piercing->tried_count && i < REMEMBERED_COUNT; i++)
        neighbours +=
            vec3_square(vec3_sub(middle, piercing->tried[i])) < 4 * test->tolerance * test->tolerance;
    /* Surfaces that pierce do so over several tolerances; but a wire has only the one crossing, with a few
     * faces. */
    if (neighbours && piercing->tried_count >= FIRST_TRIES) return false;
    piercing->tried[piercing->tried_count++ % REMEMBERED_COUNT] = middle;
    if (witness_at_crossing(test, piercing->obstacle, first, second, middle)) return true;
    return (pierces(piercing, test->piece, piercing->obstacle, (struct surface_point){middle, *first},
                    second) ||
            pierces(piercing, piercing->obstacle, test->piece, (struct surface_point){middle, *second},
                    first)) &&
           witness_at(test, middle);
}

bool pierce_search(struct overlap_test *test, const struct solid *obstacle) {
    struct piercing piercing = {.test = test, .obstacle = obstacle};
    return solid_visit_pairs(test->piece, obstacle, touch_slack(test), test->plane, test->steps_left,
                             try_crossing, &piercing);
}
