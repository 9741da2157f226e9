/* The contract's hard corners. Each is tried with either mesh as the piece, turned and far out, with the
 * poses rounded as a game would round them. */
#include "tests/support/scene.h"
#include "tests/support/unit.h"
#include "tests/support/zoo.h"

enum answer { FREE, BLOCKED };

static struct soup soups[2];
static double tolerance;

static struct soup *first() {
    soups[0].count = 0;
    return &soups[0];
}

static struct soup *second() {
    soups[1].count = 0;
    return &soups[1];
}

static struct soup *box(struct soup *soup, double x0, double y0, double z0, double x1, double y1, double z1) {
    soup_box(soup, vec3(x0, y0, z0), vec3(x1, y1, z1), 1);
    return soup;
}

#define expect(answer) expect_at(answer, __LINE__)

static void expect_at(enum answer answer, int line) {
    struct mesh *meshes[2] = {soup_mesh(&soups[0]), soup_mesh(&soups[1])};
    struct random random = {line};
    for (int round = 0; round < 8; round++) {
        struct pose pose = {.given = round ? POSE_POSITION | POSE_ROTATION | POSE_SCALE : 0,
                            .scale = vec3(round % 3 ? 1 : -1, 1, 1)};
        pose.position = random_vec3(&random, round < 6 ? 2000 : 1e6);
        random_rotation(&random, pose.rotation);
        struct posed posed[2];
        for (int i = 0; i < 2; i++) {
            posed_init(&posed[i], &(struct soup){}, meshes[i], &pose);
            pose.position = vec3_add(pose.position, random_vec3(&random, round % 2 ? 1.2e-4 : 0));
        }
        for (int piece = 0; piece < 2; piece++)
            if (bodies_overlap(&posed[piece].body, &posed[!piece].body, tolerance, nullptr, nullptr) !=
                (answer == BLOCKED))
                fail_msg("line %d, round %d, piece %d: not %s", line, round, piece,
                         answer == BLOCKED ? "blocked" : "free");
    }
    mesh_destroy(meshes[0]);
    mesh_destroy(meshes[1]);
}

static int usual_tolerance(void **) {
    tolerance = 0.002;
    return 0;
}

static void frame(struct soup *soup, double depth) {
    box(box(box(box(soup, 0, 0, 0, 1, 3, depth), 2, 0, 0, 3, 3, depth), 1, 2, 0, 2, 3, depth), 0, -1, 0, 3, 0,
        depth);
}

static void doors_fit_their_frames(void **) {
    for (int coarse = 0; coarse < 2; coarse++) {
        tolerance = coarse ? 0.2 : 0.002;
        for (int tight = 0; tight < 2; tight++) {
            double more = tight * 0.0012;
            frame(first(), tight ? 1 : 0.2);
            box(second(), 1 - more, -more, 0, 2 + more, 2 + more, 0.2);
            expect(FREE);
            box(second(), 1 - more, -more, 0.1, 2 + more, 2 + more, 0.102);
            expect(FREE);
            soup_sheet(second(), vec3(1 - more, -more, 0.1), vec3(1 + 2 * more, 0, 0),
                       vec3(0, 2 + 2 * more, 0), 3);
            expect(FREE);
        }
    }
    tolerance = 0.002;
    box(second(), 1, 0, 0, 2.011, 2, 0.2);
    expect(BLOCKED);
    soup_sheet(second(), vec3(1, 0, 0.1), vec3(1.011, 0, 0), vec3(0, 2, 0), 1);
    expect(BLOCKED);
}

static void a_thin_panel_slides_through_its_slot(void **) {
    box(box(first(), 0, 0, 0, 1, 1, 0.3), 1.002, 0, 0, 2, 1, 0.3);
    box(second(), 1, 0.2, -1, 1.002, 0.8, 1);
    expect(FREE);
}

/* Moves equal corners alike, by up to 0.01 mm. */
static void roughen(struct soup *soup, uint64_t seed) {
    for (size_t i = 0; i < 3 * soup->count; i++) {
        struct vec3 *corner = &soup->triangles[i / 3].at[i % 3];
        struct random random = {seed + (uint64_t)(1000 * (corner->x + 17 * corner->y + 289 * corner->z))};
        *corner = vec3_add(*corner, random_vec3(&random, 1e-5));
    }
}

static void interlocking_blocks_fit_despite_noise(void **) {
    struct random random = {1};
    for (int round = 0; round < 4; round++) {
        struct soup *parts[] = {first(), second()};
        for (int cell = 0; cell < 18; cell++) {
            int x = cell % 3, y = cell / 3 % 3, z = cell / 9;
            box(parts[round % 2  ? (x + y + z) % 2
                      : cell < 2 ? cell
                                 : (int)random_below(&random, 2)],
                x, y, z, x + 1, y + 1, z + 1);
        }
        roughen(parts[0], random_bits(&random));
        roughen(parts[1], random_bits(&random));
        expect(FREE);
    }
}

static void a_peg_fills_its_cavity(void **) {
    soup_flip(box(first(), 1, 1, 1, 3, 3, 3), 0);
    box(&soups[0], 0, 0, 0, 4, 4, 4);
    soup_box(second(), vec3_splat(0.9995), vec3_splat(3.0005), 3);
    expect(FREE);
    box(second(), 1, 1, 1, 3, 3.011, 3);
    expect(BLOCKED);
}

static void coinciding_solids_block_however_they_are_cut(void **) {
    box(first(), 0, 0, 0, 3, 1, 3);
    box(second(), 2.989, 0, 0, 6, 1, 3);
    expect(BLOCKED);
    /* Only one small shell of each coincides, where no sample point is likely to be. */
    box(box(first(), -30, 0, 0, -1, 30, 30), 0, 0, 0, 0.025, 0.025, 0.025);
    soup_box(box(second(), 1, 0, 0, 30, 30, 30), vec3_splat(0), vec3_splat(0.025), 2);
    expect(BLOCKED);
}

static void sheets_and_panels_lie_stand_and_cross(void **) {
    for (int cuts = 1; cuts <= 25; cuts *= 5) {
        double size = cuts == 25 ? 0.025 : 2; /* The finest has triangles of a millimetre. */
        soup_sheet(first(), vec3(-size / 2, 0, -size / 2), vec3(0, 0, size), vec3(size, 0, 0), cuts);
        box(second(), -3, -1, -3, 3, 0.001, 3);
        expect(FREE);
        soup_sheet(second(), vec3(0, -0.0015, -size / 2), vec3(0, size, 0), vec3(0, 0, size), cuts);
        expect(FREE);
        soup_sheet(second(), vec3(0, -size / 2, -size / 2), vec3(0, size, 0), vec3(0, 0, size), cuts);
        expect(BLOCKED);
        soup_box(second(), vec3(0, -size / 2, -size / 2), vec3(0.002, size / 2, size / 2), cuts);
        expect(BLOCKED);
        soup_box(first(), vec3(-size / 2, 0, -size / 2), vec3(size / 2, 0.002, size / 2), cuts);
        expect(BLOCKED);
        soup_box(second(), vec3(0, 0.001, -size / 2), vec3(0.002, size, size / 2), cuts);
        expect(FREE);
    }
}

static void sheets_cross_at_a_shallow_angle(void **) {
    for (int cuts = 1; cuts <= 36; cuts *= 6) {
        soup_sheet(first(), vec3(-1, 0, -1), vec3(0, 0, 2), vec3(2, 0, 0), cuts);
        soup_sheet(second(), vec3(-1, -0.012, -1), vec3(0, 0, 2), vec3(2, 0.024, 0), cuts);
        expect(BLOCKED);
        soup_sheet(second(), vec3(-1, -0.0015, -1), vec3(0, 0, 2), vec3(2, 0.024, 0), cuts);
        expect(FREE);
    }
}

static void a_wire_pierces_a_sheet_even_at_a_corner(void **) {
    soup_sheet(first(), vec3(-1, 0, -1), vec3(0, 0, 2), vec3(2, 0, 0), 2);
    box(second(), -0.0005, -0.011, -0.0005, 0.0005, 1, 0.0005);
    expect(BLOCKED);
    box(second(), -0.0005, -0.0015, -0.0005, 0.0005, 1, 0.0005);
    expect(FREE);
}

static void a_slanting_ribbon_pierces_too(void **) {
    soup_sheet(first(), vec3(-1, 0, -1), vec3(0, 0, 2), vec3(2, 0, 0), 2);
    soup_sheet(second(), vec3(0, -0.05, -0.51), vec3(0, 0, 0.02), vec3(0, 0.1, 1), 1);
    expect(BLOCKED);
}

static void sheets_change_sides_across_a_shared_face(void **) {
    soup_sheet(first(), vec3(-5, 0, -5), vec3(0, 0, 10), vec3(10, 0, 0), 3);
    for (int through = 0; through < 2; through++) {
        soup_sheet(second(), vec3(0, 0, 0), vec3(0, 0, 1), vec3(0, 1, 0), 1);
        soup_sheet(&soups[1], vec3(0, 0, 0), vec3(1, 0, 0), vec3(0, 0, 1), 1);
        soup_sheet(&soups[1], vec3(1, 0, 0), vec3(0, through ? -1 : 1, 0), vec3(0, 0, 1), 1);
        expect(through ? BLOCKED : FREE);
    }
    /* Rooms with no floor: slid into each other, and one that fills a niche of the other. */
    box(first(), 0, 0, 0, 4, 3, 4)->count -= 2;
    soup_flip(&soups[0], 0);
    for (int inside = 0; inside < 2; inside++) {
        box(second(), 2, 0, 0, inside ? 4 : 6, inside ? 2 : 3, 4)->count -= 2;
        soup_flip(&soups[1], 0);
        expect(inside ? FREE : BLOCKED);
    }
}

static void a_spike_of_half_a_degree_counts_by_its_tip(void **) {
    soup_cylinder(first(), 0.0087, 0, 2, 6);
    box(second(), -1, 1.989, -1, 1, 3, 1);
    expect(BLOCKED);
    soup_cylinder(second(), 1, 1, 1, 7);
    soup_shift(&soups[1], 0, vec3(0, 1.9985, 0));
    soup_box(&soups[1], vec3(2, 0, 0), vec3(3, 1, 1), 1); /* So that the boxes overlap. */
    expect(FREE);
}

static void a_rod_passes_through_an_open_tube(void **) {
    box(first(), -0.1, 0, -0.1, 0.1, 0.05, 0.1)->count -= 4;
    soup_flip(&soups[0], 0);
    box(second(), -0.1, -1, -0.1, 0.1, 1, 0.1);
    expect(FREE);
    box(second(), -0.02, -1, -0.02, 0.3, 0.04, 0.02);
    expect(BLOCKED);
}

static void a_whole_shell_in_an_open_mesh_blocks(void **) {
    box(first(), 0, 0, 0, 4, 12, 4)->count -= 2;
    box(box(second(), 1, 8, 1, 1.05, 8.05, 1.05), 5, 0, 0, 50, 50, 50);
    expect(BLOCKED);
    soup_sheet(second(), vec3(1, 8, 1), vec3(1, 0, 0), vec3(0, 1, 0), 1);
    expect(BLOCKED);
    box(second(), 1, -1, 1, 2, 0, 2);
    expect(FREE);
}

static void round_things_touch_along_a_line(void **) {
    soup_cylinder(first(), 1, 1, 3, 600);
    soup_cylinder(second(), 1, 1, 3, 600);
    soup_shift(&soups[1], 0, vec3(1.9985 * M_SQRT1_2, 0, 1.9985 * M_SQRT1_2));
    expect(FREE);
    soup_shift(&soups[1], 0, vec3(-0.007, 0, -0.007));
    expect(BLOCKED);
}

static void a_duplicate_sheet_blocks_in_any_order(void **) {
    soup_sheet(first(), vec3(0, 0, 0), vec3(2, 1, 0), vec3(0, 1, 2), 2);
    soup_sheet(second(), vec3(0, 0, 0), vec3(0, 1, 2), vec3(2, 1, 0), 2);
    expect(BLOCKED);
}

static void a_crate_rests_on_a_continent(void **) {
    /* A ramp of 400 km, on which single precision is 3 cm. */
    soup_cylinder(first(), 4e5, 0, 4e5, 4);
    struct mesh *continent = soup_mesh(&soups[0]);
    struct triangle face = soups[0].triangles[0];
    struct vec3 normal = triangle_unit_normal(&face), along = vec3_unit(vec3_sub(face.at[1], face.at[0]));
    struct vec3 across = vec3_cross(along, normal);
    struct random random = {1};
    struct error error;
    struct body ground, crate;
    must(body_init(&ground, &(struct shape){.mesh = continent}, &(struct pose){}, AXIS_Y, &error), &error);
    for (int round = 0; round < 200; round++) {
        struct vec3 foot = vec3_mix(vec3_mix(face.at[0], face.at[1], random_between(&random, 0.1, 0.9)),
                                    face.at[2], random_between(&random, 0.1, 0.9));
        struct pose pose = {.given = POSE_MATRIX,
                            .position = vec3_step(foot, normal, round % 2 ? 0.489 : 0.4985)};
        for (int row = 0; row < 3; row++)
            pose.matrix.row[row] = vec3(along.at[row], normal.at[row], across.at[row]);
        struct shape shape = {.kind = round % 4 < 2 ? SHAPE_BOX : SHAPE_SPHERE,
                              .size = {round % 4 < 2 ? 1 : 0.5, 1, 1}};
        must(body_init(&crate, &shape, &pose, AXIS_Y, &error), &error);
        assert_int_equal(bodies_overlap(&crate, &ground, tolerance, nullptr, nullptr), round % 2);
        assert_int_equal(bodies_overlap(&ground, &crate, tolerance, nullptr, nullptr), round % 2);
    }
    mesh_destroy(continent);
}

int main() {
#define CASE(name) cmocka_unit_test_setup(name, usual_tolerance)
    const struct CMUnitTest tests[] = {
        CASE(doors_fit_their_frames),
        CASE(a_thin_panel_slides_through_its_slot),
        CASE(interlocking_blocks_fit_despite_noise),
        CASE(a_peg_fills_its_cavity),
        CASE(coinciding_solids_block_however_they_are_cut),
        CASE(sheets_and_panels_lie_stand_and_cross),
        CASE(sheets_cross_at_a_shallow_angle),
        CASE(a_wire_pierces_a_sheet_even_at_a_corner),
        CASE(a_slanting_ribbon_pierces_too),
        CASE(sheets_change_sides_across_a_shared_face),
        CASE(a_spike_of_half_a_degree_counts_by_its_tip),
        CASE(a_rod_passes_through_an_open_tube),
        CASE(a_whole_shell_in_an_open_mesh_blocks),
        CASE(round_things_touch_along_a_line),
        CASE(a_duplicate_sheet_blocks_in_any_order),
        CASE(a_crate_rests_on_a_continent),
    };
    return run_on_each_kernel(tests, sizeof tests / sizeof *tests);
}
