/* Touching pairs, distances, rays and round shapes, each against a loop over all triangles. */
#include "server/shape/nearness.h"
#include "server/shape/overlap.h"
#include "tests/support/scene.h"
#include "tests/support/unit.h"
#include "tests/support/zoo.h"

constexpr double TOLERANCE = 0.002;

static const struct specimen *pose_specimen(struct posed *posed, struct random *random, int kinds,
                                            double reach) {
    const struct specimen *specimen = zoo_specimen((int)random_below(random, kinds));
    struct pose pose = random_pose(random, reach);
    posed_init(posed, &specimen->soup, specimen->mesh, &pose);
    return specimen;
}

/* The closed ones, less the one that lies far from its origin. */
enum { NEAR_CLOSED_COUNT = ZOO_CLOSED_COUNT - 1 };

static void nearest_points_of_triangles_cannot_be_bettered(void **) {
    struct random random = {1};
    for (int round = 0; round < 2000; round++) {
        struct triangle t[2];
        for (int i = 0; i < 18; i++) {
            double value = random_between(&random, -2, 2);
            t[i / 9].at[i / 3 % 3].at[i % 3] = round % 2 ? rint(value) : value;
        }
        if (vec3_square(triangle_normal(&t[0])) == 0 || vec3_square(triangle_normal(&t[1])) == 0) continue;
        struct nearest nearest = triangles_nearest(&t[0], &t[1], 0);
        /* Two points of convex sets are nearest exactly if the plane between them separates the sets. */
        struct vec3 way = vec3_sub(nearest.second, nearest.first);
        for (int i = 0; i < 3; i++) {
            assert_true(vec3_dot(vec3_sub(t[0].at[i], nearest.first), way) < 1e-9);
            assert_true(vec3_dot(vec3_sub(t[1].at[i], nearest.second), way) > -1e-9);
        }
        assert_true(vec3_distance(triangle_nearest_point(&t[0], nearest.first), nearest.first) < 1e-9);
        assert_true(vec3_distance(triangle_nearest_point(&t[1], nearest.second), nearest.second) < 1e-9);
    }
}

static bool count_meeting(void *context, const struct triangle *first, const struct triangle *second) {
    struct segment common;
    *(int *)context += triangles_meet(first, second, 1e-9, &common) == MEETING_CROSSING;
    return false;
}

static void two_trees_yield_every_crossing(void **) {
    struct random random = {2};
    int total = 0;
    for (int round = 0; round < 150; round++) {
        struct posed posed[2];
        struct solid solids[2];
        struct pose pose = random_pose(&random, 1000);
        for (int i = 0; i < 2; i++) {
            const struct specimen *specimen = zoo_specimen((int)random_below(&random, NEAR_CLOSED_COUNT));
            posed_init(&posed[i], &specimen->soup, specimen->mesh, &pose);
            solid_init(&solids[i], &posed[i].body, nullptr);
            /* Half of the pairs are parallel, where the edges' cross products are rounding noise. */
            struct vec3 position = vec3_add(pose.position, random_vec3(&random, 0.6));
            if (round % 2) pose = random_pose(&random, 0);
            pose.position = position;
        }
        int found = 0, expected = 0;
        int64_t steps_left = INT32_MAX;
        solid_visit_pairs(&solids[0], &solids[1], 1e-9, nullptr, &steps_left, count_meeting, &found);
        for (size_t i = 0; i < posed[0].world.count; i++)
            for (size_t k = 0; k < posed[1].world.count; k++) {
                const struct triangle *a = &posed[0].world.triangles[i], *b = &posed[1].world.triangles[k];
                if (box_touches(triangle_bounds(a), triangle_bounds(b)) &&
                    vec3_square(triangle_normal(a)) > 0 && vec3_square(triangle_normal(b)) > 0)
                    count_meeting(&expected, a, b);
            }
        assert_int_equal(found, expected);
        total += found;
        posed_deinit(&posed[0]);
        posed_deinit(&posed[1]);
    }
    assert_true(total > 1000);
}

static bool has_corner_in(const struct soup *soup, const struct soup *solid) {
    for (size_t i = 0; i < soup->count; i++)
        if (oracle_winding(solid, soup->triangles[i].at[0]) > 0.5) return true;
    return false;
}

static bool is_near(const struct body *piece, const struct body *object, double distance) {
    struct solid solid;
    solid_init(&solid, piece, nullptr);
    int64_t steps_left = INT32_MAX;
    struct nearness_test test = {.piece = &solid,
                                 .distance = distance,
                                 .up = AXIS_Y,
                                 .flatness_wanted = FLATNESS_ANY,
                                 .steps_left = &steps_left};
    return nearness_find(&test, object);
}

static void expect_distance(const struct body *a, const struct body *b, double distance) {
    assert_true(is_near(a, b, distance + 1e-6) && is_near(b, a, distance + 1e-6));
    if (distance > 1e-5) assert_false(is_near(a, b, distance - 1e-6) || is_near(b, a, distance - 1e-6));
}

static void distances_between_meshes_are_exact(void **) {
    struct random random = {3};
    for (int round = 0; round < 100; round++) {
        struct posed a, b;
        pose_specimen(&a, &random, NEAR_CLOSED_COUNT, round % 3 * 2);
        pose_specimen(&b, &random, NEAR_CLOSED_COUNT, round % 3 * 2);
        double gap = oracle_gap(&a.world, vec3_splat(0), &b.world, 100);
        expect_distance(
            &a.body, &b.body,
            gap > 1e-9 && (has_corner_in(&a.world, &b.world) || has_corner_in(&b.world, &a.world)) ? 0 : gap);

        struct solid solid;
        struct vec3 from = random_vec3(&random, 4);
        solid_init(&solid, &a.body, nullptr);
        assert_float_equal(vec3_distance(solid_nearest_point(&solid, from), from),
                           oracle_winding(&a.world, from) > 0.5 ? 0 : oracle_distance(&a.world, from), 1e-6);
        posed_deinit(&a);
        posed_deinit(&b);
    }
}

static struct body random_round(struct random *random, double reach) {
    double radius = pow(10, random_between(random, -1.7, 0));
    struct shape shape = {.kind = random_below(random, 2) ? SHAPE_SPHERE : SHAPE_CAPSULE,
                          .size = {radius, 2 * radius + random_between(random, 0, 2)}};
    struct pose pose = {.given = POSE_POSITION | POSE_ROTATION, .position = random_vec3(random, reach)};
    random_rotation(random, pose.rotation);
    struct body body;
    struct error error;
    must(body_init(&body, &shape, &pose, AXIS_Y, &error), &error);
    return body;
}

static struct segment core_of(const struct body *round) {
    return (struct segment){vec3_sub(round->position, round->half_axis),
                            vec3_add(round->position, round->half_axis)};
}

static void round_shapes_are_round(void **) {
    struct random random = {4};
    for (int round = 0; round < 300; round++) {
        struct posed mesh;
        pose_specimen(&mesh, &random, NEAR_CLOSED_COUNT, 0);
        struct body ball = random_round(&random, 2), other = random_round(&random, 2);
        double gap = INFINITY;
        for (size_t i = 0; i < mesh.world.count; i++)
            gap = least(gap, sqrt(segment_triangle_nearest(core_of(&ball), &mesh.world.triangles[i]).square));
        if (oracle_winding(&mesh.world, ball.position) > 0.5) gap = 0;
        const struct body *obstacles[] = {&mesh.body, &other};
        const double gaps[] = {gap,
                               sqrt(segments_nearest(core_of(&ball), core_of(&other)).square) - other.radius};
        for (int i = 0; i < 2; i++) {
            expect_distance(&ball, obstacles[i], greatest(gaps[i] - ball.radius, 0));
            struct body grown = ball;
            for (int deep = 0; deep < 2 && gaps[i] > 0; deep++) {
                grown.radius = gaps[i] + (deep ? 5 : 0.99) * TOLERANCE;
                assert_int_equal(bodies_overlap(&grown, obstacles[i], TOLERANCE, nullptr, nullptr), deep);
                assert_int_equal(bodies_overlap(obstacles[i], &grown, TOLERANCE, nullptr, nullptr), deep);
            }
        }
        posed_deinit(&mesh);
    }
}

static double depth_in_round(const struct body *round, struct vec3 point) {
    return round->radius - vec3_distance(segment_nearest_point(core_of(round), point), point);
}

static void a_plane_cuts_round_shapes(void **) {
    struct random random = {5};
    int counts[2] = {};
    for (int round = 0; round < 600; round++) {
        struct body piece = random_round(&random, 0.4), obstacle = random_round(&random, 0.4);
        struct plane plane = plane_through(random_vec3(&random, 0.4), random_direction(&random));
        struct posed mesh;
        pose_specimen(&mesh, &random, 3, 1);
        for (int with_mesh = 0; with_mesh < 2; with_mesh++) {
            struct vec3 point;
            bool blocked =
                bodies_overlap(&piece, with_mesh ? &mesh.body : &obstacle, TOLERANCE, &plane, &point);
            counts[blocked]++;
            if (blocked) {
                assert_true(plane_height(plane, point) > -1e-9 && depth_in_round(&piece, point) > -1e-9);
                assert_true(body_contains(with_mesh ? &mesh.body : &obstacle, point));
            }
            for (int i = 0; !blocked && i < 500; i++) {
                point = vec3_add(vec3_step(piece.position, piece.half_axis, random_between(&random, -1, 1)),
                                 random_vec3(&random, piece.radius));
                assert_false(least(plane_height(plane, point), depth_in_round(&piece, point)) >
                                 5 * TOLERANCE &&
                             body_contains(with_mesh ? &mesh.body : &obstacle, point));
            }
        }
        posed_deinit(&mesh);
    }
    assert_true(counts[0] > 100 && counts[1] > 100);
}

static void rays_hit_the_first_triangle_and_never_slip_through(void **) {
    struct random random = {6};
    for (int round = 0; round < 100; round++) {
        struct posed posed;
        const struct specimen *specimen = pose_specimen(&posed, &random, ZOO_COUNT, 1000);
        for (int i = 0; i < 40; i++) {
            const struct triangle *aim = &posed.world.triangles[random_below(&random, posed.world.count)];
            struct vec3 target = vec3_mix(aim->at[0], aim->at[1], random_below(&random, 3) / 3.0), normal;
            struct vec3 way = vec3_scale(random_direction(&random), i % 2 ? 8 : 1e5),
                        from = vec3_step(target, way, -0.5);
            double end = 1, expected = INFINITY, share;
            /* Through an edge or a corner into the solid. */
            if (mesh_report(specimen->mesh)->closed &&
                oracle_winding(&posed.world, vec3_step(target, vec3_unit(way), 1e-4)) > 0.5 &&
                oracle_winding(&posed.world, vec3_step(target, vec3_unit(way), -1e-4)) < 0.5)
                assert_true(body_raycast(&posed.body, from, way, &end, &normal) && end < 0.5 + 1e-7);

            from = vec3_add(from, random_vec3(&random, 0.3));
            for (size_t k = 0; k < posed.world.count; k++)
                if (triangle_meets_line(&posed.world.triangles[k], from, way, &share) && share >= 0 &&
                    share <= 1)
                    expected = least(expected, share);
            end = 1;
            assert_int_equal(body_raycast(&posed.body, from, way, &end, &normal), expected <= 1);
            assert_true(expected > 1 || fabs(end - expected) < 1e-9);
        }
        posed_deinit(&posed);
    }
}

static void rays_stop_on_round_surfaces(void **) {
    struct random random = {7};
    for (int round = 0; round < 1000; round++) {
        struct body body = random_round(&random, 0.3);
        struct vec3 from = random_vec3(&random, 1.5), way = vec3_sub(random_vec3(&random, 0.5), from), normal;
        double end = 1;
        if (body_raycast(&body, from, way, &end, &normal))
            assert_true(fabs(depth_in_round(&body, vec3_step(from, way, end))) < 1e-9);
        for (int i = 0; i < 50; i++)
            assert_true(
                depth_in_round(&body, vec3_step(from, way, end * i / 50)) * depth_in_round(&body, from) > 0);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nearest_points_of_triangles_cannot_be_bettered),
        cmocka_unit_test(two_trees_yield_every_crossing),
        cmocka_unit_test(distances_between_meshes_are_exact),
        cmocka_unit_test(round_shapes_are_round),
        cmocka_unit_test(a_plane_cuts_round_shapes),
        cmocka_unit_test(rays_hit_the_first_triangle_and_never_slip_through),
        cmocka_unit_test(rays_stop_on_round_surfaces),
    };
    return run_on_each_kernel(tests, sizeof tests / sizeof *tests);
}
