/* Random pairs, slid to the very limit between free and blocked, against brute force. */
#include <stdlib.h>

#include "server/bvh/kernel.h"
#include "server/shape/overlap.h"
#include "tests/support/unit.h"
#include "tests/support/zoo.h"

struct trial {
    unsigned seed;
    struct random random;
    double tolerance;
    const struct specimen *specimens[2];
    struct pose poses[2];
    struct posed piece, obstacle;
    bool has_plane;
    struct plane plane;
};

static unsigned rounds(unsigned usual) {
    const char *times = getenv("CANPLACE_ROUNDS_TIMES");
    return usual * (times ? strtoul(times, nullptr, 10) : 1);
}

static void centre_on(struct pose *pose, const struct specimen *specimen, struct vec3 place) {
    struct posed posed;
    pose->position = vec3_splat(0);
    posed_init(&posed, &(struct soup){}, specimen->mesh, pose);
    pose->position = vec3_sub(place, box_centre(body_bounds(&posed.body)));
}

static void trial_init(struct trial *trial, unsigned seed, bool has_plane) {
    static const double tolerances[] = {0.002, 0.002, 0.02, 0.1}, reaches[] = {0, 2000, 1e6};
    *trial = (struct trial){
        .seed = seed, .random = {seed}, .tolerance = tolerances[seed % 4], .has_plane = has_plane};
    struct vec3 place = random_vec3(&trial->random, reaches[seed % 3]);
    for (int i = 0; i < 2; i++) {
        trial->specimens[i] = zoo_specimen((int)random_below(&trial->random, ZOO_COUNT));
        trial->poses[i] = random_pose(&trial->random, 0);
        centre_on(&trial->poses[i], trial->specimens[i], vec3_add(place, random_vec3(&trial->random, 0.4)));
    }
    trial->plane =
        plane_through(vec3_add(place, random_vec3(&trial->random, 0.5)), random_direction(&trial->random));
    posed_init(&trial->piece, &trial->specimens[0]->soup, trial->specimens[0]->mesh, &trial->poses[0]);
    posed_init(&trial->obstacle, &trial->specimens[1]->soup, trial->specimens[1]->mesh, &trial->poses[1]);
}

static void trial_deinit(struct trial *trial) {
    posed_deinit(&trial->piece);
    posed_deinit(&trial->obstacle);
}

static bool blocked_at(const struct trial *trial, struct vec3 shift, struct vec3 *point) {
    struct body piece = trial->piece.body;
    piece.position = vec3_add(piece.position, shift);
    struct solid solid;
    solid_init(&solid, &piece, nullptr);
    if (trial->has_plane && !solid_rises_above(&solid, trial->plane)) return false;
    return bodies_overlap(&piece, &trial->obstacle.body, trial->tolerance,
                          trial->has_plane ? &trial->plane : nullptr, point);
}

static void move_piece(struct trial *trial, struct vec3 shift) {
    posed_deinit(&trial->piece);
    trial->poses[0].position = vec3_add(trial->poses[0].position, shift);
    posed_init(&trial->piece, &trial->specimens[0]->soup, trial->specimens[0]->mesh, &trial->poses[0]);
}

static void report(const struct trial *trial, const char *fault, double value) {
    fail_msg("seed %u, %s against %s: %s (%g tolerances)", trial->seed, trial->specimens[0]->name,
             trial->specimens[1]->name, fault, value / trial->tolerance);
}

static bool is_closed(const struct trial *trial, int which) {
    return mesh_report(trial->specimens[which]->mesh)->closed;
}

static void expect_nothing_deep(struct trial *trial) {
    struct plane raised = plane_raised(trial->plane, 2 * trial->tolerance);
    double depth = 0;
    if (is_closed(trial, 1))
        depth = oracle_depth(&trial->piece.world, &trial->obstacle.world,
                             trial->has_plane ? &trial->plane : nullptr, &trial->random);
    if (is_closed(trial, 0))
        depth = greatest(depth, oracle_depth(&trial->obstacle.world, &trial->piece.world,
                                             trial->has_plane ? &raised : nullptr, &trial->random));
    if (depth > 5 * trial->tolerance) report(trial, "a deep overlap is allowed", depth);
}

static bool is_deep_in(const struct trial *trial, const struct soup *solid, const struct soup *other,
                       struct vec3 point) {
    return oracle_winding(solid, point) > 0.5 && oracle_distance(solid, point) > trial->tolerance &&
           (oracle_winding(other, point) > 0.5 || oracle_distance(other, point) < 1e-3 * trial->tolerance);
}

/* The reported point is deep in one and common to both, or else lies on both surfaces, which no nudge parts.
 */
static void expect_a_reason(struct trial *trial, struct vec3 point, struct vec3 way_out) {
    const struct soup *piece = &trial->piece.world, *obstacle = &trial->obstacle.world;
    if (trial->has_plane && plane_height(trial->plane, point) < 0)
        report(trial, "the point is under the plane", plane_height(trial->plane, point));
    if (is_deep_in(trial, piece, obstacle, point) || is_deep_in(trial, obstacle, piece, point)) return;
    double off = greatest(oracle_distance(piece, point), oracle_distance(obstacle, point));
    if (off > 0.01 * trial->tolerance) report(trial, "the point is neither deep nor at a crossing", off);
    for (int i = 0; i < 6; i++) {
        struct vec3 nudge =
            vec3_scale(i ? random_direction(&trial->random) : way_out, 0.99 * trial->tolerance);
        if (oracle_gap(piece, nudge, obstacle, 1e-6) > 1e-6)
            report(trial, "a nudge parts the surfaces", 0.99 * trial->tolerance);
    }
}

static void slide_to_the_limit(unsigned count, bool has_plane) {
    unsigned limits = 0;
    for (unsigned seed = 1; seed <= count; seed++) {
        struct trial trial;
        trial_init(&trial, seed, has_plane);
        struct vec3 way = seed % 5 ? random_direction(&trial.random) : vec3_axis((int)seed % 3), point;
        double blocked = 0, free = 25;
        if (blocked_at(&trial, vec3_splat(0), &point)) {
            assert_false(blocked_at(&trial, vec3_scale(way, free), &point));
            while (free - blocked > trial.tolerance / 100) {
                double middle = (blocked + free) / 2;
                *(blocked_at(&trial, vec3_scale(way, middle), &point) ? &blocked : &free) = middle;
            }
            assert_true(blocked_at(&trial, vec3_scale(way, blocked), &point));
            move_piece(&trial, vec3_scale(way, blocked));
            expect_a_reason(&trial, point, way);
            move_piece(&trial, vec3_scale(way, free - blocked));
            limits++;
        }
        expect_nothing_deep(&trial);
        trial_deinit(&trial);
    }
    assert_true(limits > count / 3);
}

static void the_limit_lies_between_one_and_five_tolerances(void **) {
    slide_to_the_limit(rounds(250), false);
}

static void so_it_does_above_a_plane(void **) { slide_to_the_limit(rounds(250), true); }

/* Even between one and five tolerances, where either answer would be right. */
static void every_kernel_gives_the_same_reply(void **) {
    const struct kernel *own = kernel;
    for (unsigned seed = 1; seed <= rounds(100); seed++) {
        struct trial trial;
        trial_init(&trial, seed, seed % 2);
        struct vec3 way = random_direction(&trial.random), points[2];
        for (double blocked = 0, free = 25; free - blocked > 1e-7;) {
            double middle = (blocked + free) / 2;
            kernel = kernels_available[0];
            bool answer = blocked_at(&trial, vec3_scale(way, middle), &points[0]);
            kernel = own;
            assert_int_equal(blocked_at(&trial, vec3_scale(way, middle), &points[1]), answer);
            if (answer) assert_memory_equal(&points[0], &points[1], sizeof *points);
            *(answer ? &blocked : &free) = middle;
        }
        trial_deinit(&trial);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limit_lies_between_one_and_five_tolerances),
        cmocka_unit_test(so_it_does_above_a_plane),
        cmocka_unit_test(every_kernel_gives_the_same_reply),
    };
    return run_on_each_kernel(tests, sizeof tests / sizeof *tests);
}
