#include "tests/support/oracle.h"

#include "server/bvh/kernel.h"
#include "tests/support/scene.h"
#include "tests/support/unit.h"

void posed_init(struct posed *posed, const struct soup *soup, const struct mesh *mesh,
                const struct pose *pose) {
    struct affine map;
    struct error error;
    must(body_init(&posed->body, &(struct shape){.kind = SHAPE_MESH, .mesh = mesh}, pose, AXIS_Y, &error),
         &error);
    must(pose_to_affine(pose, &map, &error), &error);
    posed->world = (struct soup){};
    for (size_t i = 0; i < soup->count; i++) {
        const struct vec3 *at = soup->triangles[i].at;
        soup_triangle(&posed->world, at[0], at[1], at[2]);
        for (int corner = 0; corner < 3; corner++)
            posed->world.triangles[i].at[corner] = affine_apply(&map, at[corner]);
    }
    if (mat3_determinant(&map.linear) < 0) soup_flip(&posed->world, 0);
}

void posed_deinit(struct posed *posed) { soup_free(&posed->world); }

double oracle_winding(const struct soup *soup, struct vec3 point) {
    double sum = 0;
    for (size_t i = 0; i < soup->count; i++) {
        const struct vec3 *at = soup->triangles[i].at;
        struct vec3 a = vec3_unit(vec3_sub(at[0], point)), b = vec3_unit(vec3_sub(at[1], point)),
                    c = vec3_unit(vec3_sub(at[2], point));
        sum += atan2(vec3_dot(a, vec3_cross(b, c)), 1 + vec3_dot(a, b) + vec3_dot(b, c) + vec3_dot(c, a));
    }
    return sum / (2 * M_PI);
}

double oracle_distance(const struct soup *soup, struct vec3 point) {
    double best = INFINITY;
    for (size_t i = 0; i < soup->count; i++)
        if (box_holds(box_grown(triangle_bounds(&soup->triangles[i]), best), point))
            best = least(best, vec3_distance(triangle_nearest_point(&soup->triangles[i], point), point));
    return best;
}

static double triangle_gap(const struct triangle *triangle, const struct soup *soup, double limit) {
    double best = INFINITY;
    struct box box = box_grown(triangle_bounds(triangle), limit);
    for (size_t i = 0; i < soup->count && best > 0; i++)
        if (box_touches(box, triangle_bounds(&soup->triangles[i])))
            best = least(best, sqrt(triangles_nearest(triangle, &soup->triangles[i], 0).square));
    return best <= limit ? best : INFINITY;
}

double oracle_gap(const struct soup *first, struct vec3 shift, const struct soup *second, double limit) {
    double best = INFINITY;
    for (size_t i = 0; i < first->count && best > 1e-9; i++) {
        struct triangle moved = first->triangles[i];
        for (int corner = 0; corner < 3; corner++) moved.at[corner] = vec3_add(moved.at[corner], shift);
        best = least(best, triangle_gap(&moved, second, least(best, limit)));
    }
    return best;
}

static struct box soup_bounds(const struct soup *soup) {
    struct box box = box_empty();
    for (size_t i = 0; i < 3 * soup->count; i++) box = box_with(box, soup->triangles[i / 3].at[i % 3]);
    return box;
}

/* Negative outside, so that a search can climb in from there. */
static double signed_depth(const struct soup *solid, struct vec3 point) {
    double distance = oracle_distance(solid, point);
    return oracle_winding(solid, point) > 0.75 ? distance : -distance;
}

double oracle_depth(const struct soup *surface, const struct soup *solid, const struct plane *above,
                    struct random *random) {
    struct box bounds = soup_bounds(solid);
    double deepest = 0;
    for (const struct triangle *t = surface->triangles; t < surface->triangles + surface->count; t++) {
        if (!box_touches(bounds, triangle_bounds(t))) continue;
        int steps = triangle_gap(t, solid, 1e-9) < INFINITY  ? 60
                    : oracle_winding(solid, t->at[0]) > 0.75 ? 4
                                                             : 0;
        struct vec3 best = t->at[0];
        double best_depth = -INFINITY, size = vec3_length(box_size(triangle_bounds(t)));
        for (int step = 0; step < steps; step++) {
            struct vec3 point =
                step < 3
                    ? t->at[step]
                    : triangle_nearest_point(t, vec3_add(best, random_vec3(random, size * pow(0.9, step))));
            if (above && plane_height(*above, point) <= 0) continue;
            double depth = signed_depth(solid, point);
            if (depth > best_depth) best = point, best_depth = depth;
        }
        deepest = greatest(deepest, best_depth);
    }
    return deepest;
}

int run_on_each_kernel(const struct CMUnitTest *tests, size_t count) {
    int failures = 0;
    for (size_t i = 0; kernels_available[i]; i++) {
        kernel = kernels_available[i];
        print_message("kernel: %s\n", kernel->name);
        failures += _cmocka_run_group_tests(kernel->name, tests, count, nullptr, nullptr);
    }
    return failures;
}
