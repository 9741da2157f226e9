/* The pipeline and its rules, on worlds with y and with z up. Positions here are written with y up. */
#include <stdlib.h>

#include "server/shape/overlap.h"
#include "tests/support/scene.h"
#include "tests/support/unit.h"
#include "tests/support/zoo.h"

static enum axis up;
static struct world *world;
static struct arena scratch;
static struct error error;

static int set_up(void **) {
    world = world_create(name_of("test"), up, WORLD_TOLERANCE_DEFAULT);
    return !world;
}

static int tear_down(void **) {
    world_release(world);
    arena_deinit(&scratch);
    return 0;
}

static struct vec3 at(double x, double height, double across) {
    return up == AXIS_Y ? vec3(x, height, across) : vec3(x, across, height);
}

static struct shape box(double x, double height, double across) {
    struct vec3 size = at(x, height, across);
    return (struct shape){.kind = SHAPE_BOX, .size = {size.x, size.y, size.z}};
}

static struct shape ball(double radius) { return (struct shape){.kind = SHAPE_SPHERE, .size = {radius}}; }
static struct shape pill(double radius, double height) {
    return (struct shape){.kind = SHAPE_CAPSULE, .size = {radius, height}};
}

static struct piece piece(struct shape shape, struct vec3 position) {
    struct piece out = {.layer = 0};
    must(body_init(&out.body, &shape, &(struct pose){.given = POSE_POSITION, .position = position}, up,
                   &error),
         &error);
    return out;
}

static void put(const char *id, struct shape shape, struct vec3 position, uint8_t layer) {
    struct object_spec spec = {.id = name_of(id),
                               .shape = shape,
                               .pose = {.given = POSE_POSITION, .position = position},
                               .layer = layer};
    if (shape.kind == SHAPE_TERRAIN) spec.model = world_find_model(world, name_of(id));
    must(world_put_object(world, &spec, &error), &error);
}

static void put_terrain(const char *id, const float *heights, uint32_t side, double spacing,
                        struct terrain_cells holes) {
    struct terrain *terrain;
    must(terrain_create(&(struct terrain_layout){side, side, {spacing, spacing}, false}, heights, holes,
                        &terrain, &error),
         &error);
    struct asset *asset;
    must(asset_of_terrain(terrain, 0, &asset, &error), &error);
    must(world_put_model(world, name_of(id), asset, 0, &error), &error);
    asset_release(asset);
    struct shape shape = {};
    model_shape(world_find_model(world, name_of(id)), &shape);
    put(id, shape, vec3_splat(0), 0);
}

static void put_zone(const char *id, const struct vec2 *corners, uint32_t count, double min, double max) {
    struct zone *zone;
    struct zone_source source = {
        .id = name_of(id), .rings = {corners, &count, 1}, .min = min, .max = max, .has_builders = true};
    must(zone_create(&source, &zone, &error), &error);
    must(world_put_zone(world, zone, 0, &error), &error);
    zone_destroy(zone);
}

static struct verdict run(struct check check, const struct piece *pieces, size_t count) {
    check.pieces = pieces, check.piece_count = count;
    check.tolerance = world->tolerance;
    if (!check.filter.mask) check.filter.mask = MASK_ALL;
    if (!check.plane_mask) check.plane_mask = MASK_ALL;
    struct verdict verdict;
    must(check_run(world, &check, &scratch, &verdict, &error), &error);
    return verdict;
}

static enum reason reason(struct check check, struct shape shape, struct vec3 position) {
    struct piece one = piece(shape, position);
    return run(check, &one, 1).reason;
}

static const struct check plain = {};

static struct check dipping(double height) {
    return (struct check){.has_plane = true, .plane = {at(0, 3, 0), -3 * height}};
}

static struct check supported(double max_slope) {
    return (struct check){.support = {true, MASK_ALL, 0.01, max_slope}};
}

static void a_plane_in_the_ground_excuses_exactly_the_ground(void **) {
    put("ground", box(500, 10, 500), at(0, -5, 0), 0);
    const struct shape shapes[] = {box(2, 2, 2), ball(1), pill(0.5, 2), pill(0.001, 2)};
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(reason(dipping(0), shapes[i], at(0, 0, 0)), REASON_NONE);
        assert_int_equal(reason(dipping(-0.0015), shapes[i], at(0, 0, 0)), REASON_NONE);
        assert_int_equal(reason(dipping(-0.011), shapes[i], at(0, 0, 0)), REASON_OVERLAP);
        assert_int_equal(reason(dipping(0), shapes[i], at(0, -1, 0)), REASON_BURIED);
        assert_int_equal(reason(dipping(-3), shapes[i], at(0, -3.999, 0)),
                         REASON_OVERLAP); /* Barely above it, in rock. */
    }
}

static void a_boulder_that_rises_through_the_cut_blocks(void **) {
    put("boulder", box(0.1, 0.1, 0.1), at(0.3, 0, 0.2), 0);
    put("stone", ball(0.05), at(20.3, 0, 0.2), 0);
    for (int x = 0; x <= 20; x += 20) {
        assert_int_equal(reason(dipping(0.03), box(4, 4, 4), at(x, 0, 0)), REASON_OVERLAP);
        assert_int_equal(reason(dipping(0.05), box(4, 4, 4), at(x, 0, 0)), REASON_NONE);
    }
}

static void a_zone_refuses_what_enters_its_prism(void **) {
    const struct vec2 notched[] = {{0, 0}, {10, 0}, {10, 10}, {6, 10}, {6, 4}, {4, 4}, {4, 10}, {0, 10}};
    put_zone("claim", notched, 8, 0, 5);
    const struct shape shapes[] = {box(2, 2, 2), ball(1), pill(1, 2.000001)};
    const struct vec3 flush[][2] = {{at(5, 2, 7), at(1, 0, 0)},
                                    {at(2, 6, 2), at(0, -1, 0)},
                                    {at(2, -1, 2), at(0, 1, 0)},
                                    {at(11, 2, 5), at(-1, 0, 0)}};
    for (size_t i = 0; i < 12; i++) {
        assert_int_equal(reason(plain, shapes[i / 4], vec3_step(flush[i % 4][0], flush[i % 4][1], 0.0015)),
                         REASON_NONE);
        assert_int_equal(reason(plain, shapes[i / 4], vec3_step(flush[i % 4][0], flush[i % 4][1], 0.011)),
                         REASON_ZONE);
    }
    assert_int_equal(reason(plain, box(100, 100, 100), at(0, 0, 0)), REASON_ZONE);
    assert_int_equal(reason(plain, ball(100), at(0, 0, 0)), REASON_ZONE);
    assert_int_equal(reason(plain, ball(0.001), at(2, 2, 2)), REASON_ZONE);
    assert_int_equal(reason(dipping(50), box(1, 1, 1), at(2, 2, 2)), REASON_ZONE);

    const struct vec2 square[] = {{20, 0}, {22, 0}, {22, 2}, {20, 2}};
    put_zone("cell", square, 4, 0, 2);
    assert_int_equal(reason(plain, box(2, 2, 2), at(21, 1, 1)), REASON_ZONE);
    put_zone("cell", square, 4, 1, 1);
    assert_int_equal(reason(plain, box(1, 2, 1), at(21, 1, 1)), REASON_ZONE);
    assert_int_equal(reason(plain, box(1, 2, 1), at(21, 2, 1)), REASON_NONE);
}

static void a_narrow_zone_blocks_and_one_with_no_width_does_not(void **) {
    const struct vec2 spiked[] = {{0, 0}, {1, 0}, {1, 1}, {9, 1}, {1, 1}, {0, 1}},
                      strip[] = {{20, -5}, {20.001, -5}, {20.001, 5}, {20, 5}};
    put_zone("spiked", spiked, 6, -INFINITY, INFINITY);
    put_zone("strip", strip, 4, -INFINITY, INFINITY);
    assert_int_equal(reason(plain, box(2, 2, 2), at(5, 0, 1)), REASON_NONE);
    assert_int_equal(reason(plain, box(2, 2, 2), at(20, 0, 1)), REASON_ZONE);
    assert_int_equal(reason(plain, box(2, 0.001, 2), at(20, 0, 1)), REASON_ZONE);
    assert_int_equal(reason(plain, box(2, 0.001, 2), at(19, 0, 1)), REASON_NONE);
}

/* A zone or a terrain must block just as the closed mesh of the same solid does, up to the tolerance. */
static void expect_like_mesh(const struct soup *soup, struct vec3 centre, double reach, enum reason refusal) {
    struct mesh *mesh = soup_mesh(soup);
    struct piece twin = piece((struct shape){.mesh = mesh}, vec3_splat(0));
    struct random random = {1};
    int limits = 0;
    for (int round = 0; round < 150; round++) {
        struct pose pose = random_pose(&random, reach);
        struct shape shape = {.mesh = zoo_specimen((int)random_below(&random, ZOO_CLOSED_COUNT - 1))->mesh};
        if (round % 4 == 0)
            shape = pill(0.3, random_between(&random, 0.6, 3)), pose.given = POSE_POSITION | POSE_ROTATION,
            random_rotation(&random, pose.rotation);
        struct piece moving = {.layer = 0};
        must(body_init(&moving.body, &shape, &pose, up, &error), &error);
        struct vec3 start = vec3_add(moving.body.position, centre), way = random_direction(&random);
        way.at[up] = fabs(way.at[up]);
        for (double near = 0, far = 40; far - near > 1e-3;) {
            moving.body.position = vec3_step(start, way, (near + far) / 2);
            bool refused = run(plain, &moving, 1).reason == refusal;
            if (refused)
                assert_true(bodies_overlap(&moving.body, &twin.body, world->tolerance / 5, nullptr, nullptr));
            else
                assert_false(
                    bodies_overlap(&moving.body, &twin.body, world->tolerance * 5, nullptr, nullptr));
            *(refused ? &near : &far) = (near + far) / 2;
            limits += refused;
        }
        arena_reset(&scratch);
    }
    assert_true(limits > 200);
    mesh_destroy(mesh);
}

static void add_wall(struct soup *soup, struct vec3 a, struct vec3 b, double floor) {
    struct vec3 under_a = a, under_b = b;
    under_a.at[up] = under_b.at[up] = floor;
    soup_triangle(soup, b, a, under_a);
    soup_triangle(soup, b, under_a, under_b);
}

static void add_roof_and_floor(struct soup *soup, struct vec3 a, struct vec3 b, struct vec3 c, double floor) {
    soup_triangle(soup, a, b, c);
    a.at[up] = b.at[up] = c.at[up] = floor;
    soup_triangle(soup, c, b, a);
}

static void a_zone_blocks_like_its_mesh(void **) {
    enum { COUNT = 24 };
    struct vec2 star[COUNT];
    struct soup soup = {};
    for (int i = 0; i < COUNT; i++)
        star[i] = vec2((float)((2 + i % 2 * 3) * cos(2 * M_PI * i / COUNT)),
                       (float)((2 + i % 2 * 3) * sin(2 * M_PI * i / COUNT)));
    for (int i = 0; i < COUNT; i++) {
        struct vec3 a = at(star[i].x, 3, star[i].y),
                    b = at(star[(i + 1) % COUNT].x, 3, star[(i + 1) % COUNT].y);
        add_roof_and_floor(&soup, at(0, 3, 0), a, b, -1);
        add_wall(&soup, a, b, -1);
    }
    put_zone("star", star, COUNT, -1, 3);
    expect_like_mesh(&soup, vec3_splat(0), 3, REASON_ZONE);
    soup_free(&soup);
}

static void terrain_blocks_like_its_mesh(void **) {
    enum { SIDE = 9, HOLE = 3 };
    float heights[SIDE][SIDE];
    struct random random = {2};
    for (int i = 0; i < SIDE * SIDE; i++)
        heights[i / SIDE][i % SIDE] = (float)random_below(&random, 128) / 64;
    put_terrain("hills", heights[0], SIDE, 1.5,
                (struct terrain_cells){&(struct terrain_cell){HOLE, HOLE}, 1});
    struct soup soup = {};
    static const int steps[5][2] = {{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0, 0}};
    for (int cell = 0; cell < (SIDE - 1) * (SIDE - 1); cell++) {
        int column = cell % (SIDE - 1), row = cell / (SIDE - 1);
        if (column == HOLE && row == HOLE) continue;
        struct vec3 corners[5];
        for (int i = 0; i < 5; i++)
            corners[i] = at(1.5 * (column + steps[i][0]), heights[row + steps[i][1]][column + steps[i][0]],
                            1.5 * (row + steps[i][1]));
        add_roof_and_floor(&soup, corners[0], corners[1], corners[2], -50);
        add_roof_and_floor(&soup, corners[0], corners[2], corners[3], -50);
        const int beyond[4][2] = {{column, row - 1}, {column + 1, row}, {column, row + 1}, {column - 1, row}};
        for (int i = 0; i < 4; i++) {
            int c = beyond[i][0], r = beyond[i][1];
            if (c < 0 || r < 0 || c == SIDE - 1 || r == SIDE - 1 || (c == HOLE && r == HOLE))
                add_wall(&soup, corners[i], corners[i + 1], -50);
        }
    }
    expect_like_mesh(&soup, at(6, -3, 6), 5, REASON_OVERLAP);
    soup_free(&soup);
}

static void slope_is_that_of_the_gentlest_surface_in_reach(void **) {
    const float heights[3][3] = {{0, 10, 10}, {0, 10, 10}, {0, 10, 10}};
    put_terrain("ridge", heights[0], 3, 10, (struct terrain_cells){});
    struct check rule = supported(30);
    rule.has_plane = true, rule.plane = dipping(10.1).plane;
    struct piece post = piece(box(1, 12, 1), at(5, 10, 5));
    struct verdict verdict = run(rule, &post, 1);
    assert_int_equal(verdict.reason, REASON_TOO_STEEP);
    assert_float_equal(verdict.slope_degrees, 45, 1e-4);
    assert_true(name_equal(verdict.object, name_of("ridge")));
    assert_int_equal(reason(rule, box(1, 12, 1), at(9.6, 10, 5)), REASON_NONE);
    assert_int_equal(reason(rule, pill(0.5, 12), at(5, 10, 5)), REASON_TOO_STEEP);
    rule.support.max_slope_degrees = 45;
    assert_int_equal(reason(rule, box(1, 12, 1), at(5, 10, 5)), REASON_NONE);

    put("dome", ball(5), at(50, 0, 0), 0);
    assert_int_equal(reason(supported(30), box(1, 1, 1), at(50, 5.5, 0)), REASON_NONE);
    assert_int_equal(reason(supported(30), ball(1), at(56, 0, 0)), REASON_TOO_STEEP);
    assert_int_equal(reason(supported(180), box(1, 1, 1), at(50, -5.505, 0)), REASON_NONE);
    assert_int_equal(reason(supported(180), box(1, 1, 1), at(50, -5.52, 0)), REASON_UNSUPPORTED);
}

static void a_post_sunk_in_a_dome_has_the_slope_where_it_enters(void **) {
    put("dome", ball(10), at(0, 0, 0), 0);
    struct check rule = supported(0);
    rule.filter.mask = 1 << 5;
    const struct shape posts[] = {box(0.2, 8, 0.2), pill(0.1, 8)};
    for (int i = 0; i < 4; i++) {
        rule.support.max_slope_degrees = i % 2 ? 30.2 : 29.8;
        assert_int_equal(reason(rule, posts[i / 2], at(5.1, 8, 0)), i % 2 ? REASON_NONE : REASON_TOO_STEEP);
    }
}

static void an_extra_blocks_under_the_plane_unless_it_is_ignored(void **) {
    struct piece player = piece(pill(0.4, 1.8), at(0, -1, 0));
    player.id = name_of("player");
    struct check check = dipping(0.5);
    check.extra = &player, check.extra_count = 1;
    assert_int_equal(reason(check, box(2, 2, 2), at(0, 0, 0)), REASON_OVERLAP);
    check.filter = (struct filter){.ignore = &player.id, .ignore_count = 1};
    assert_int_equal(reason(check, box(2, 2, 2), at(0, 0, 0)), REASON_NONE);
}

static void a_pane_hides_what_is_flush_behind_it(void **) {
    put("pane", box(0.004, 9, 9), at(1.998, 0, 0), 0);
    struct check rule = {.reach = {true, MASK_ALL, at(0, 0, 0), 9}};
    assert_int_equal(reason(rule, box(1, 1, 1), at(2.5, 0, 0)), REASON_NO_LINE_OF_SIGHT);
    assert_int_equal(reason(rule, box(0.0001, 1, 1), at(1.997, 0, 0)), REASON_NONE);
}

static void a_long_blueprint_hangs_on_its_one_foot(void **) {
    enum { COUNT = 4096 };
    struct piece *pieces = malloc(COUNT * sizeof *pieces);
    for (int i = 0; i < COUNT; i++) pieces[i] = piece(box(1, 1, 1), at(i % 64, 0.5, (i - i % 64) / 64.0));
    put("pillar", box(0.5, 1, 0.5), at(63, -0.5, 63), 0);
    struct verdict verdict = run(supported(10), pieces, COUNT);
    assert_int_equal(verdict.reason, REASON_NONE);
    assert_int_equal(verdict.supports.count, 1);
    pieces[77].body.position.at[up] += 1.1;
    verdict = run(supported(10), pieces, COUNT);
    assert_true(verdict.reason == REASON_UNSUPPORTED && verdict.piece == 77);
    pieces[3000] = pieces[5];
    verdict = run(supported(10), pieces, COUNT);
    assert_true(verdict.reason == REASON_OVERLAP && verdict.piece == 3000 && verdict.by_piece &&
                verdict.other_piece == 5);
    free(pieces);
}

static void reasons_come_in_their_order(void **) {
    const struct vec2 square[] = {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}};
    put_zone("park", square, 4, -INFINITY, INFINITY);
    put("rock", ball(1), at(0, 0, 0), 0);
    put("bed", box(1, 1, 1), at(0, 0, 3), 1);
    put("screen", box(0.1, 9, 9), at(5, 0, 0), 2);
    struct check check = dipping(5);
    check.reach = (struct reach_rule){true, 1 << 2, at(10, 0, 0), 8};
    check.clearance = (struct clearance_rule){true, 1 << 1, 2};
    check.support = supported(30).support;
    struct piece crate = piece(box(2, 2, 2), at(0, 0, 0));
    for (enum reason expected = REASON_OUT_OF_REACH; expected <= REASON_NONE; expected++) {
        assert_int_equal(run(check, &crate, 1).reason, expected);
        switch (expected) {
        case REASON_OUT_OF_REACH: check.reach.distance = 9; break;
        case REASON_ZONE: must(world_delete_zone(world, name_of("park"), &error), &error); break;
        case REASON_BURIED: check.has_plane = false; break;
        case REASON_OVERLAP: crate.id = name_of("rock"); break;
        case REASON_TOO_CLOSE: check.clearance.distance = 1.5; break;
        case REASON_UNSUPPORTED: put("wall", box(1, 9, 9), at(-1.5, 0, 0), 0); break;
        case REASON_TOO_STEEP: put("floor", box(30, 1, 30), at(0, -1.5, 0), 2); break;
        default: check.reach.from = at(4, 1, 0);
        }
    }
}

int main() {
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        CASE(a_plane_in_the_ground_excuses_exactly_the_ground),
        CASE(a_boulder_that_rises_through_the_cut_blocks),
        CASE(a_zone_refuses_what_enters_its_prism),
        CASE(a_narrow_zone_blocks_and_one_with_no_width_does_not),
        CASE(a_zone_blocks_like_its_mesh),
        CASE(terrain_blocks_like_its_mesh),
        CASE(slope_is_that_of_the_gentlest_surface_in_reach),
        CASE(a_post_sunk_in_a_dome_has_the_slope_where_it_enters),
        CASE(an_extra_blocks_under_the_plane_unless_it_is_ignored),
        CASE(a_pane_hides_what_is_flush_behind_it),
        CASE(a_long_blueprint_hangs_on_its_one_foot),
        CASE(reasons_come_in_their_order),
    };
    up = AXIS_Y;
    int failures = cmocka_run_group_tests_name("y up", tests, nullptr, nullptr);
    up = AXIS_Z;
    return failures + cmocka_run_group_tests_name("z up", tests, nullptr, nullptr);
}
