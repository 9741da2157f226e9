/* What mesh_create makes of untidy meshes, and containment against the winding number by brute force. */
#include <stdlib.h>

#include "server/shape/mesh_parts.h"
#include "tests/support/scene.h"
#include "tests/support/unit.h"
#include "tests/support/zoo.h"

static struct vec3 point_on(const struct soup *soup, struct random *random) {
    const struct vec3 *at = soup->triangles[random_below(random, soup->count)].at;
    /* Often on an edge or at a corner. */
    return vec3_mix(at[0], vec3_mix(at[1], at[2], clamp(random_between(random, -0.3, 1.3), 0, 1)),
                    clamp(random_between(random, -0.2, 1.3), 0, 1));
}

/* Anywhere in the box, near the surface, or in line with the corners of the mesh. */
static struct vec3 test_point(const struct posed *posed, struct random *random) {
    struct box box = body_bounds(&posed->body);
    struct vec3 point = point_on(&posed->world, random);
    int kind = (int)random_below(random, 3);
    if (kind == 0) return vec3_add(box_centre(box), vec3_mul(box_size(box), random_vec3(random, 0.55)));
    if (kind == 1) return vec3_add(point, random_vec3(random, pow(10, random_between(random, -5, -1))));
    int axis = (int)random_below(random, 3);
    point.at[axis] = random_between(random, box.lo.at[axis], box.hi.at[axis]);
    return point;
}

static void expect_contains_agrees(const char *name, const struct soup *soup, const struct mesh *mesh,
                                   int pose_count, int point_count) {
    struct random random = {1};
    for (int round = 0; round < pose_count; round++) {
        struct pose pose = round ? random_pose(&random, 1000) : (struct pose){};
        struct posed posed;
        posed_init(&posed, soup, mesh, &pose);
        struct affine to_world;
        struct error error;
        must(pose_to_affine(&pose, &to_world, &error), &error);
        struct mat3 to_local = mat3_inverse(&to_world.linear);
        double rounding = 1e-6 * vec3_length(box_size(body_bounds(&posed.body)));
        for (int i = 0; i < point_count; i++) {
            if (!body_contains(&posed.body, point_on(&posed.world, &random)))
                fail_msg("%s, round %d: its surface is outside", name, round);
            struct vec3 point = test_point(&posed, &random),
                        local = mat3_apply(&to_local, vec3_sub(point, to_world.shift));
            double winding = box_holds(mesh_report(mesh)->bounds, local) ? oracle_winding(soup, local) : 0;
            bool inside = body_contains(&posed.body, point);
            if ((inside ? winding < 0.5 : winding > 0.75) && oracle_distance(&posed.world, point) > rounding)
                fail_msg("%s, round %d, point %d: winding %g, answer %d", name, round, i, winding, inside);
        }
        posed_deinit(&posed);
    }
}

static void contains_agrees_with_the_winding_number(void **) {
    for (int number = 0; number < ZOO_COUNT; number++) {
        const struct specimen *specimen = zoo_specimen(number);
        expect_contains_agrees(specimen->name, &specimen->soup, specimen->mesh, 5, 200);
    }
}

static void so_does_the_estimate_for_a_mesh_full_of_cracks(void **) {
    struct random random = {2};
    struct soup soup = {};
    soup_blob(&soup, vec3(1, 2, 1), 0.7, 10, &random);
    soup.count -= 150;
    for (size_t i = 0; i < soup.count; i += 2)
        soup.triangles[i].at[0].x = (float)(soup.triangles[i].at[0].x + 1e-3);
    struct mesh *mesh = soup_mesh(&soup);
    assert_non_null(mesh->dipoles);
    expect_contains_agrees("cracked", &soup, mesh, 2, 300);
    for (int i = 0; i < 300; i++) {
        struct vec3 point = random_vec3(&random, 2);
        assert_float_equal(mesh_winding(mesh, point), oracle_winding(&soup, point), 0.03);
    }
    mesh_destroy(mesh);
    soup_free(&soup);
}

static struct mesh *build(struct soup *soup) {
    struct mesh *mesh = soup_mesh(soup);
    soup_free(soup);
    return mesh;
}

static size_t add_cube(struct soup *soup, double x, double half, bool inverted) {
    size_t first = soup->count;
    soup_box(soup, vec3(x - half, -half, -half), vec3(x + half, half, half), 1);
    if (inverted) soup_flip(soup, first);
    return first;
}

static bool holds(const struct mesh *mesh, double x) {
    return mesh_contains(mesh, vec3_sub(vec3(x, 0.01, 0.02), mesh->source.origin));
}

static void shells_are_a_union_whichever_way_they_face(void **) {
    for (int inverted = 0; inverted < 2; inverted++) {
        struct soup soup = {};
        add_cube(&soup, 0, 4, inverted);
        add_cube(&soup, 4, 1, !inverted);  /* Sticks out, so it is no cavity. */
        add_cube(&soup, -1, 2, !inverted); /* A cavity, */
        add_cube(&soup, -1, 1, inverted);  /* with an island in it. */
        add_cube(&soup, 20, 3, !inverted); /* Another hollow box, wound the other way. */
        add_cube(&soup, 20, 1, inverted);
        struct mesh *mesh = build(&soup);
        assert_true(holds(mesh, 3.5) && holds(mesh, 4.5) && holds(mesh, -1) && holds(mesh, 22));
        assert_false(holds(mesh, -2.5) || holds(mesh, 20) || holds(mesh, 10));
        assert_int_equal(mesh->report.cavities, 2);
        assert_int_equal(mesh->report.inverted_shells, 3);
        assert_int_equal(mesh->report.shells, 6);
        mesh_destroy(mesh);
    }
}

static void cavities_may_overlap_and_shells_may_share_edges(void **) {
    for (int inverted = 0; inverted < 2; inverted++) {
        struct soup soup = {};
        add_cube(&soup, 0, 9, inverted);
        for (int x = -3; x <= 3; x += 3) add_cube(&soup, x, 3.5 - x / 3.0, !inverted);
        struct mesh *mesh = build(&soup);
        assert_false(holds(mesh, -6) || holds(mesh, -2) || holds(mesh, 1) || holds(mesh, 5));
        assert_true(holds(mesh, 7));
        mesh_destroy(mesh);

        soup_box(&soup, vec3(-2, -2, -2), vec3(6, 1, 2), 1); /* One edge in common with the cube. */
        if (!inverted) soup_flip(&soup, 0);
        add_cube(&soup, 0, 2, inverted);
        add_cube(&soup, 10, 1, inverted); /* Mirrored halves, with a face in common. */
        add_cube(&soup, 12, 1, !inverted);
        mesh = build(&soup);
        assert_true(holds(mesh, 0) && holds(mesh, 4) && holds(mesh, 10) && holds(mesh, 12));
        mesh_destroy(mesh);
    }
}

static void a_doubled_part_is_solid_and_a_doubled_leaf_opens_nothing(void **) {
    struct soup soup = {};
    add_cube(&soup, 0, 1, false);
    soup_double(&soup, add_cube(&soup, 5, 1, true));
    size_t leaf = soup.count;
    soup_sheet(&soup, vec3(0.1, -3, -3), vec3(0, 6, 0), vec3(0, 0, 6), 1);
    soup_double(&soup, leaf);
    struct mesh *mesh = build(&soup);
    assert_true(mesh->report.closed && holds(mesh, 0.09) && holds(mesh, 0.11) && holds(mesh, 5));
    assert_int_equal(mesh->report.doubled_triangles, 12);
    mesh_destroy(mesh);
}

static void a_triangle_without_area_closes_but_does_not_block(void **) {
    struct soup soup = {};
    add_cube(&soup, 0, 1, false);
    struct triangle split = soup.triangles[--soup.count];
    struct vec3 middle = vec3_mix(split.at[0], split.at[1], 0.3);
    soup_triangle(&soup, split.at[0], middle, split.at[2]);
    soup_triangle(&soup, middle, split.at[1], split.at[2]);
    soup_triangle(&soup, split.at[0], split.at[1], middle);
    struct mesh *mesh = soup_mesh(&soup);
    assert_true(mesh->report.closed);
    assert_int_equal(mesh->report.zero_area_triangles, 1);
    mesh_destroy(mesh);

    soup_triangle(&soup, vec3(5.1, 0.1, 0.1), vec3(5.2, 0.3, 0.4), vec3(5.4, 0.7, 1.0));
    mesh = build(&soup);
    assert_int_equal(mesh->report.zero_area_triangles, 2);
    assert_true(mesh->report.bounds.hi.x == 1 && holds(mesh, 0));
    mesh_destroy(mesh);
}

static enum status make_hull(const struct vec3 *points, size_t count, struct mesh **mesh) {
    struct mesh_source source;
    struct error error;
    must(mesh_source_init(
             &source,
             &(struct mesh_upload){.vertices = points, .vertex_count = count, .hull = true, .solid = true},
             &error),
         &error);
    return mesh_create(&source, mesh, &error);
}

static void a_hull_is_closed_convex_and_holds_its_points(void **) {
    enum { COUNT = 300 };
    struct random random = {3};
    struct vec3 points[COUNT];
    struct mesh *mesh;
    for (int round = 0; round < 12; round++) {
        /* In a ball, on a lattice full of coplanar points, or flat. */
        for (int i = 0; i < COUNT; i++) {
            points[i] = vec3_scale(random_direction(&random), random_between(&random, 2, 3));
            if (round % 3)
                points[i] = vec3(rint(points[i].x), round % 3 == 2 ? rint(points[i].x) : rint(points[i].y),
                                 rint(points[i].z));
        }
        assert_int_equal(make_hull(points, COUNT, &mesh), STATUS_OK);
        assert_int_equal(mesh->report.closed, round % 3 != 2);
        assert_int_equal(mesh->report.inverted_shells, 0);
        for (int i = 0; i < COUNT; i++)
            assert_true(mesh_contains(mesh, vec3_mix(points[i], points[(i + 1) % COUNT], 0.25)));
        assert_false(mesh_contains(mesh, vec3(2.9, -2.9, 2.9)));
        mesh_destroy(mesh);
    }
    for (int i = 0; i < 5; i++) points[i] = vec3(i, 2 * i, 0);
    assert_int_equal(make_hull(points, 5, &mesh), STATUS_BAD_REQUEST);
}

/* Each vertex that no neighbour overtops must be listed. */
static void summit_lists_miss_no_local_top(void **) {
    struct random random = {4};
    for (int number = 0; number < ZOO_COUNT; number++) {
        const struct mesh *mesh = zoo_specimen(number)->mesh;
        for (int round = 0; mesh->summits.starts && round < 200; round++) {
            struct vec3 up = random_direction(&random);
            if (round % 2)
                up = vec3(rint(4 * up.x), rint(4 * up.y), rint(4 * up.z)); /* On the buckets' borders. */
            bool *excused = calloc(mesh->source.vertex_count, sizeof *excused);
            for (uint32_t i = 0; i < 9 * mesh->blocking_count; i++) {
                uint32_t from = mesh->triangles[i / 9][i % 3], to = mesh->triangles[i / 9][i / 3 % 3];
                excused[from] |= vec3_dot(vec3_sub(mesh_vertex(mesh, to), mesh_vertex(mesh, from)), up) > 0;
            }
            const uint16_t *listed;
            for (uint32_t count = summits_towards(&mesh->summits, up, &listed); count--;)
                excused[listed[count]] = true;
            for (uint32_t i = 0; i < 3 * mesh->blocking_count; i++)
                assert_true(excused[mesh->triangles[i / 3][i % 3]]);
            free(excused);
        }
    }
}

static void equal_triangles_give_equal_sources(void **) {
    const struct vec3 welded[] = {vec3(9, 9, 9), vec3(0, 1, 0), vec3(0, 0, 0), vec3(1, 0, 0), vec3(1, 1, 0)};
    const struct vec3 loose[] = {vec3(-0.0, 0, 0), vec3(1, 0, 0), vec3(0, 1, 0),
                                 vec3(0, 1, 0),    vec3(1, 0, 0), vec3(1, 1, 0)};
    const uint32_t indices[2][2][3] = {{{2, 3, 1}, {1, 3, 4}}, {{0, 1, 2}, {3, 4, 5}}};
    struct mesh_source a, b;
    struct error error;
    must(mesh_source_init(&a, &(struct mesh_upload){welded, 5, indices[0], 2, false, true}, &error), &error);
    must(mesh_source_init(&b, &(struct mesh_upload){loose, 6, indices[1], 2, false, true}, &error), &error);
    assert_true(mesh_source_equal(&a, &b));
    assert_memory_equal(mesh_source_digest(&a).bytes, mesh_source_digest(&b).bytes,
                        sizeof(struct mesh_digest));
    b.solid = false;
    assert_memory_not_equal(mesh_source_digest(&a).bytes, mesh_source_digest(&b).bytes,
                            sizeof(struct mesh_digest));
    mesh_source_deinit(&a);
    mesh_source_deinit(&b);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(contains_agrees_with_the_winding_number),
        cmocka_unit_test(so_does_the_estimate_for_a_mesh_full_of_cracks),
        cmocka_unit_test(shells_are_a_union_whichever_way_they_face),
        cmocka_unit_test(cavities_may_overlap_and_shells_may_share_edges),
        cmocka_unit_test(a_doubled_part_is_solid_and_a_doubled_leaf_opens_nothing),
        cmocka_unit_test(a_triangle_without_area_closes_but_does_not_block),
        cmocka_unit_test(a_hull_is_closed_convex_and_holds_its_points),
        cmocka_unit_test(summit_lists_miss_no_local_top),
        cmocka_unit_test(equal_triangles_give_equal_sources),
    };
    return run_on_each_kernel(tests, sizeof tests / sizeof *tests);
}
