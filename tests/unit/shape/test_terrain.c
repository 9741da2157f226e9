/* The oracle is a plain array of heights and a plain list of every face. */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "server/base/random.h"
#include "server/shape/terrain.h"
#include "tests/support/unit.h"

enum { SIDE_MAX = 90, FACES_MAX = 10 * SIDE_MAX * SIDE_MAX, FLOOR = -100 };

static struct model {
    struct terrain_layout layout;
    float heights[SIDE_MAX * SIDE_MAX];
    bool holes[SIDE_MAX][SIDE_MAX];
} model;

static struct triangle faces[FACES_MAX];
static size_t face_count;

static struct vec3 sample(int column, int row) {
    return vec3(column, model.heights[row * model.layout.columns + column], row);
}

static bool is_solid(int column, int row) {
    return column >= 0 && row >= 0 && column + 1 < (int)model.layout.columns &&
           row + 1 < (int)model.layout.rows && !model.holes[row][column];
}

static void add_face(struct vec3 a, struct vec3 b, struct vec3 c, struct vec3 outwards) {
    struct triangle face = {{a, b, c}};
    faces[face_count++] =
        vec3_dot(triangle_normal(&face), outwards) > 0 ? face : (struct triangle){{a, c, b}};
}

static void add_wall(struct vec3 a, struct vec3 b, struct vec3 outwards) {
    add_face(a, b, vec3(a.x, FLOOR, a.z), outwards);
    add_face(b, vec3(a.x, FLOOR, a.z), vec3(b.x, FLOOR, b.z), outwards);
}

static void list_faces() {
    const struct vec3 up = vec3(0, 1, 0);
    face_count = 0;
    for (int r = 0; r < SIDE_MAX; r++)
        for (int c = 0; c < SIDE_MAX; c++) {
            if (!is_solid(c, r)) continue;
            struct vec3 p00 = sample(c, r), p10 = sample(c + 1, r), p01 = sample(c, r + 1),
                        p11 = sample(c + 1, r + 1);
            add_face(p00, p10, model.layout.anti_diagonal ? p01 : p11, up);
            add_face(p01, p11, model.layout.anti_diagonal ? p10 : p00, up);
            if (!is_solid(c - 1, r)) add_wall(p00, p01, vec3(-1, 0, 0));
            if (!is_solid(c, r + 1)) add_wall(p01, p11, vec3(0, 0, 1));
            if (!is_solid(c + 1, r)) add_wall(p11, p10, vec3(1, 0, 0));
            if (!is_solid(c, r - 1)) add_wall(p10, p00, vec3(0, 0, -1));
        }
}

/* In quarters, so that the oracles round nothing. */
static double quarters(struct random *random, double lo, double hi) {
    return round(4 * random_between(random, lo, hi)) / 4;
}

static float random_height(struct random *random, uint32_t column, uint32_t row) {
    return (float)(round(8 * sin(column / 9.0) * cos(row / 7.0)) + quarters(random, 0, 1));
}

static struct terrain_cells random_cells(struct random *random, struct terrain_cell *cells, bool hole) {
    size_t count = random_below(random, 2) ? random_below(random, 60) : 0;
    for (size_t i = 0; i < count; i++) {
        cells[i] = (struct terrain_cell){random_below(random, model.layout.columns - 1),
                                         random_below(random, model.layout.rows - 1)};
        model.holes[cells[i].row][cells[i].column] = hole;
    }
    return (struct terrain_cells){cells, count};
}

static struct terrain_rect random_rect(struct random *random) {
    uint32_t column = random_below(random, model.layout.columns),
             row = random_below(random, model.layout.rows);
    return (struct terrain_rect){column, row, random_below(random, model.layout.columns - column + 1),
                                 random_below(random, model.layout.rows - row + 1)};
}

static struct terrain *random_patch(struct random *random, const struct terrain *terrain) {
    static float heights[SIDE_MAX * SIDE_MAX];
    struct terrain_cell holes[60], filled[60];
    struct terrain_patch patch = {.rect = random_rect(random), .heights = heights};
    float lift = (float)quarters(random, -10, 10);
    for (uint32_t i = 0; i < patch.rect.columns * patch.rect.rows; i++) {
        uint32_t column = patch.rect.column + i % patch.rect.columns,
                 row = patch.rect.row + i / patch.rect.columns;
        heights[i] = model.heights[row * model.layout.columns + column] =
            random_height(random, column, row) + lift;
    }
    patch.filled = random_cells(random, filled, false);
    patch.holes = random_cells(random, holes, true);
    struct terrain *patched;
    struct error err;
    assert_int_equal(terrain_patch(terrain, &patch, &patched, &err), STATUS_OK);
    return patched;
}

/* Sets up the model and its faces too. Two in three have been patched. */
static struct terrain *random_terrain(struct random *random) {
    static const uint32_t sides[] = {2, 3, 6, 16, 17, 18, 33, 40, 65, 66, SIDE_MAX};
    model = (struct model){.layout = {sides[random_below(random, 11)],
                                      sides[random_below(random, 11)],
                                      {1, 1},
                                      random_below(random, 2)}};
    for (uint32_t i = 0; i < model.layout.columns * model.layout.rows; i++)
        model.heights[i] = random_height(random, i % model.layout.columns, i / model.layout.columns);
    struct terrain_cell holes[60];
    struct terrain *terrain;
    struct error err;
    assert_int_equal(
        terrain_create(&model.layout, model.heights, random_cells(random, holes, true), &terrain, &err),
        STATUS_OK);
    for (uint32_t patches = random_below(random, 3); patches--;) {
        struct terrain *patched = random_patch(random, terrain);
        terrain_destroy(terrain);
        terrain = patched;
    }
    list_faces();
    return terrain;
}

static struct vec3 random_point(struct random *random) {
    struct vec3 point = vec3(quarters(random, -2, model.layout.columns + 1), quarters(random, -25, 25),
                             quarters(random, -2, model.layout.rows + 1));
    return random_below(random, 2) ? point : vec3(round(point.x), point.y, round(point.z));
}

static void expect_reads_back(struct random *random, const struct terrain *terrain,
                              const struct model *wanted) {
    static float heights[SIDE_MAX * SIDE_MAX];
    static struct terrain_cell holes[SIDE_MAX * SIDE_MAX];
    struct terrain_rect whole = {0, 0, wanted->layout.columns, wanted->layout.rows};
    assert_int_equal(terrain_hole_count(terrain), terrain_read_holes(terrain, whole, nullptr));
    for (int pass = 0; pass < 2; pass++) {
        struct terrain_rect rect = pass ? random_rect(random) : whole;
        terrain_read_heights(terrain, rect, heights);
        size_t hole_count = terrain_read_holes(terrain, rect, holes), next = 0;
        float lo = INFINITY, hi = -INFINITY;
        for (uint32_t i = 0; i < rect.columns * rect.rows; i++) {
            uint32_t column = rect.column + i % rect.columns, row = rect.row + i / rect.columns;
            assert_true(heights[i] == wanted->heights[row * whole.columns + column]);
            lo = fminf(lo, heights[i]), hi = fmaxf(hi, heights[i]);
            if (!wanted->holes[row][column]) continue;
            assert_true(holes[next].column == column && holes[next].row == row);
            next++;
        }
        assert_int_equal(hole_count, next);
        assert_true(pass || (terrain_bounds(terrain).lo.y == lo && terrain_bounds(terrain).hi.y == hi));
    }
}

static void copy_change(void *context, struct terrain_rect rect) {
    struct model *copy = context;
    assert_true(rect.column + rect.columns <= model.layout.columns &&
                rect.row + rect.rows <= model.layout.rows);
    for (uint32_t row = rect.row; row < rect.row + rect.rows; row++)
        for (uint32_t column = rect.column; column < rect.column + rect.columns; column++) {
            copy->heights[row * model.layout.columns + column] =
                model.heights[row * model.layout.columns + column];
            copy->holes[row][column] = model.holes[row][column];
        }
}

static void a_patch_changes_the_copy_alone(void **) {
    static struct model before;
    for (unsigned seed = 1; seed <= 150; seed++) {
        struct random random = {seed};
        struct terrain *terrain = random_terrain(&random);
        before = model;
        struct terrain *patched = random_patch(&random, terrain);
        expect_reads_back(&random, terrain, &before);
        terrain_visit_changes(terrain, patched, copy_change, &before);
        terrain_destroy(terrain);
        expect_reads_back(&random, patched, &model);
        expect_reads_back(&random, patched, &before);
        terrain_destroy(patched);
    }
}

/* The share of the way at which a segment meets a face, edges included, or infinity. */
static double oracle_meeting(const struct triangle *face, struct vec3 from, struct vec3 to) {
    struct vec3 way = vec3_sub(to, from), normal = triangle_normal(face);
    double speed = vec3_dot(normal, way),
           share = speed ? vec3_dot(normal, vec3_sub(face->at[0], from)) / speed : -1;
    if (share < 0 || share > 1) return INFINITY;
    for (int i = 0; i < 3; i++)
        if (speed * vec3_dot(way,
                             vec3_cross(vec3_sub(face->at[i], from), vec3_sub(face->at[(i + 1) % 3], from))) <
            0)
            return INFINITY;
    return share;
}

static const struct triangle *oracle_raycast(struct vec3 from, struct vec3 to, double *share) {
    const struct triangle *nearest = nullptr;
    struct box box = box_with((struct box){from, from}, to);
    *share = INFINITY;
    for (const struct triangle *face = faces; face < faces + face_count; face++) {
        double meeting = box_touches(box, triangle_bounds(face)) ? oracle_meeting(face, from, to) : INFINITY;
        if (meeting < *share) *share = meeting, nearest = face;
    }
    return nearest;
}

static void points_are_held_if_a_face_is_above_them(void **) {
    for (unsigned seed = 1; seed <= 60; seed++) {
        struct random random = {seed};
        struct terrain *terrain = random_terrain(&random);
        for (int i = 0; i < 150; i++) {
            struct vec3 point = random_point(&random);
            double share;
            bool covered = oracle_raycast(vec3(point.x, -64, point.z), vec3(point.x, 64, point.z), &share);
            double surface = covered ? 128 * share - 64 : -INFINITY;
            assert_int_equal(terrain_holds(terrain, point), point.y <= surface);
            if (!covered) continue;
            assert_true(terrain_holds(terrain, vec3(point.x, surface, point.z)));
            assert_false(terrain_holds(terrain, vec3(point.x, surface + 1e-9, point.z)));
        }
        terrain_destroy(terrain);
    }
}

/* Sums the faces that matter, in a way that tells their windings apart. */
struct census {
    struct box region;
    const struct plane *above;
    uint64_t sum;
};

static uint64_t key_of(struct vec3 point) {
    return (uint64_t)(int64_t)((point.x * 1024 + point.z) * 4096 + point.y * 4);
}

static bool count_face(void *context, const struct triangle *face) {
    struct census *census = context;
    bool risen = !census->above;
    for (int i = 0; i < 3 && !risen; i++) risen = plane_height(*census->above, face->at[i]) >= 0;
    if (!risen || !box_touches(census->region, triangle_bounds(face))) return false;
    for (int i = 0; i < 3; i++)
        census->sum += scramble(scramble(key_of(face->at[i])) + key_of(face->at[(i + 1) % 3]));
    return false;
}

static bool stop(void *context, const struct triangle *face) {
    const struct census *census = context;
    struct box bounds = triangle_bounds(face);
    assert_true(bounds.lo.y <= census->region.hi.y && bounds.hi.y >= census->region.lo.y);
    return true;
}

static void a_visit_shows_every_face_near_the_region(void **) {
    int empty = 0;
    for (unsigned seed = 1; seed <= 60; seed++) {
        struct random random = {seed};
        struct terrain *terrain = random_terrain(&random);
        for (int i = 0; i < 100; i++) {
            struct vec3 half = vec3_splat(quarters(&random, 0, i % 10 ? 3 : 40)),
                        centre = random_point(&random);
            struct plane plane = plane_through(
                centre, vec3(quarters(&random, -1, 1), quarters(&random, -1, 2), quarters(&random, -1, 1)));
            struct census wanted = {box_around(centre, half), i % 2 ? &plane : nullptr, 0}, found = wanted;
            for (size_t k = 0; k < face_count; k++) count_face(&wanted, &faces[k]);
            assert_false(terrain_visit(terrain, found.region, found.above, FLOOR, count_face, &found));
            assert_int_equal(found.sum, wanted.sum);
            if (wanted.sum)
                assert_true(terrain_visit(terrain, found.region, found.above, FLOOR, stop, &found));
            empty += wanted.sum == 0;
        }
        terrain_destroy(terrain);
    }
    assert_in_range(empty, 1000, 5000);
}

/* Half run along grid lines or diagonals. Those ways shear without rounding, so even a graze must agree. */
static void random_ray(struct random *random, struct vec3 *from, struct vec3 *to) {
    *from = random_point(random);
    if (random_below(random, 2)) {
        *to = vec3_step(*from,
                        vec3(32.0 * random_below(random, 3) - 32, 8.0 * random_below(random, 9) - 32,
                             32.0 * random_below(random, 3) - 32),
                        1);
        if (to->x == from->x && to->z == from->z) to->y = -from->y;
        return;
    }
    *to = random_point(random);
    for (int axis = 0; axis < 3; axis++) {
        from->at[axis] += random_between(random, -0.1, 0.1);
        to->at[axis] += random_between(random, -0.1, 0.1);
    }
}

static void rays_agree_with_brute_force(void **) {
    for (unsigned seed = 1; seed <= 80; seed++) {
        struct random random = {seed};
        struct terrain *terrain = random_terrain(&random);
        for (int i = 0; i < 100; i++) {
            struct vec3 from, to, normal;
            double wanted, share;
            random_ray(&random, &from, &to);
            const struct triangle *face = oracle_raycast(from, to, &wanted);
            bool hit = terrain_raycast(terrain, from, to, &share, &normal);
            if (hit != (face != nullptr) || (hit && fabs(share - wanted) > 1e-9))
                fail_msg("seed %u, ray %d: wanted %g", seed, i, wanted);
            if (face && from.x != round(4 * from.x) / 4)
                assert_true(vec3_distance(vec3_unit(normal), vec3_unit(triangle_normal(face))) < 1e-9);
        }
        terrain_destroy(terrain);
    }
}

static void no_ray_slips_through_an_edge_or_a_corner(void **) {
    for (unsigned seed = 1; seed <= 40; seed++) {
        struct random random = {seed};
        struct terrain *terrain = random_terrain(&random);
        for (int i = 0; face_count && i < 2000; i++) {
            const struct triangle *face = &faces[random_below(&random, face_count)];
            struct vec3 target =
                vec3_mix(face->at[i % 3], face->at[(i + 1) % 3], i % 2 ? random_between(&random, 0, 1) : 0);
            struct vec3 way = vec3(random_between(&random, -1, 1), random_between(&random, -3, 3),
                                   random_between(&random, -1, 1));
            struct vec3 from = vec3_step(target, way, i % 5 ? -7 : -1e6), to = vec3_step(target, way, 0.3),
                        normal;
            double share;
            if (terrain_holds(terrain, from) != terrain_holds(terrain, to))
                assert_true(terrain_raycast(terrain, from, to, &share, &normal));
        }
        terrain_destroy(terrain);
    }
}

static void *dig(void *terrain) {
    for (uint32_t i = 0; terrain && i < 2000; i++) {
        struct terrain *dug;
        struct error err;
        enum status status = terrain_patch(
            terrain, &(struct terrain_patch){.rect = {i % 64, i / 64, 1, 1}, .heights = &(float){-1}}, &dug,
            &err);
        terrain_destroy(terrain);
        terrain = status == STATUS_OK ? dug : nullptr;
    }
    return terrain;
}

static struct terrain *flat_terrain(uint32_t side) {
    float *heights = calloc((size_t)side * side, sizeof *heights);
    struct terrain *terrain;
    struct error err;
    assert_int_equal(terrain_create(&(struct terrain_layout){side, side, {1, 1}, false}, heights,
                                    (struct terrain_cells){}, &terrain, &err),
                     STATUS_OK);
    free(heights);
    return terrain;
}

static void threads_patch_and_destroy_relatives_at_once(void **) {
    struct terrain *terrain = flat_terrain(100);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, nullptr, dig, terrain_share(terrain)), 0);
    void *dug[2] = {dig(terrain)};
    pthread_join(thread, &dug[1]);
    for (int i = 0; i < 2; i++) {
        assert_false(terrain_holds(dug[i], vec3(20, -0.5, 20)));
        assert_true(terrain_holds(dug[i], vec3(70, -0.5, 20)));
        terrain_destroy(dug[i]);
    }
}

static void the_largest_terrain_fits_six_bytes_a_sample_and_a_patch_adds_little(void **) {
    size_t before = mallinfo2().uordblks;
    struct terrain *terrain = flat_terrain(TERRAIN_SIDE_MAX);
    size_t loaded = mallinfo2().uordblks;
    assert_true(loaded - before <= (size_t)6 * TERRAIN_SIDE_MAX * TERRAIN_SIDE_MAX);
    struct terrain *dug = dig(terrain_share(terrain));
    assert_true(mallinfo2().uordblks - loaded < 100000);
    assert_true(terrain_holds(dug, vec3(TERRAIN_SIDE_MAX - 1, 0, TERRAIN_SIDE_MAX - 1)));
    terrain_destroy(terrain);
    terrain_destroy(dug);
}

static void expect_refusal(struct terrain_layout layout, float height, struct terrain_cell hole,
                           enum status status, const char *words) {
    struct terrain *terrain;
    struct error err;
    assert_int_equal(
        terrain_create(&layout, (float[]){0, 0, height, 0}, (struct terrain_cells){&hole, 1}, &terrain, &err),
        status);
    assert_null(terrain);
    assert_non_null(strstr(err.message, words));
}

static void bad_terrain_is_refused_with_the_cause(void **) {
    const struct terrain_layout good = {2, 2, {1, 1}, false};
    const struct terrain_cell cell = {0, 0};
    expect_refusal((struct terrain_layout){4, 1, {1, 1}, false}, 0, cell, STATUS_BAD_REQUEST, "2 x 2");
    expect_refusal((struct terrain_layout){4098, 2, {1, 1}, false}, 0, cell, STATUS_TOO_LARGE, "4097");
    expect_refusal((struct terrain_layout){2, 2, {1, 0}, false}, 0, cell, STATUS_BAD_REQUEST, "spacing");
    expect_refusal(good, NAN, cell, STATUS_BAD_REQUEST, "heights[1][0]");
    expect_refusal(good, 0, (struct terrain_cell){1, 0}, STATUS_BAD_REQUEST, "holes[0]");
    struct terrain *terrain = flat_terrain(3), *patched;
    struct error err;
    assert_int_equal(
        terrain_patch(terrain, &(struct terrain_patch){.rect = {UINT32_MAX, 0, 2, 1}}, &patched, &err),
        STATUS_BAD_REQUEST);
    terrain_destroy(terrain);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_patch_changes_the_copy_alone),
        cmocka_unit_test(points_are_held_if_a_face_is_above_them),
        cmocka_unit_test(a_visit_shows_every_face_near_the_region),
        cmocka_unit_test(rays_agree_with_brute_force),
        cmocka_unit_test(no_ray_slips_through_an_edge_or_a_corner),
        cmocka_unit_test(threads_patch_and_destroy_relatives_at_once),
        cmocka_unit_test(the_largest_terrain_fits_six_bytes_a_sample_and_a_patch_adds_little),
        cmocka_unit_test(bad_terrain_is_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
