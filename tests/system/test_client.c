/* libcanplace's typed calls, against a real daemon. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/lib/canplace.h"
#include "proto/methods.h"
#include "tests/support/daemon.h"

#define V(...) ((const double[]){__VA_ARGS__})
#define CALL(name, type, out, ...) canplace_##name(client, &(struct canplace_##type){__VA_ARGS__}, out)
#define OK(call)                                                                                             \
    if ((call) != CANPLACE_OK) fail_msg("%s", canplace_message(client))

static struct daemon served;
static struct canplace_client *client;
static struct canplace_verdict verdict;

static int start(void **) {
    daemon_start(&served, "--memory", nullptr);
    OK(canplace_connect(&(struct canplace_options){.address = served.address}, &client));
    OK(CALL(object_put, object, nullptr,
            .piece = {.id = "floor", .box = V(20, 2, 20), .position = V(0, -1, 0), .layer = 3}));
    return 0;
}

static int stop(void **) {
    canplace_close(client);
    daemon_stop(&served);
    return 0;
}

static void every_method_has_a_typed_call(void **) {
#define NAME(call, method, arguments, result) " " method " "
    for (int m = 0; m < METHOD_COUNT; m++) {
        char word[64];
        snprintf(word, sizeof word, " %s ", method_table[m].name.text);
        if (!strstr(CANPLACE_CALLS(NAME), word)) fail_msg("no call for%s", word);
    }
    struct canplace_info info;
    OK(CALL(auth, auth_args, nullptr, .token = "any"));
    OK(canplace_get_info(client, nullptr, &info));
    assert_string_equal(info.version, CANPLACE_VERSION);
}

static void every_rule_reaches_the_daemon(void **) {
    struct canplace_check_args sunk = {.piece = {.box = V(1, 1, 1), .position = V(0, 0.25, 0)}}, args = sunk;
    OK(canplace_check(client, &args, &verdict));
    assert_false(verdict.ok);
    assert_string_equal(verdict.object, "floor");
    assert_true(verdict.point && fabs(verdict.point[1]) < 0.3);
    args.filter.mask = &(uint64_t){}; /* No layers, which is not the default. */
    OK(canplace_check(client, &args, &verdict));
    assert_true(verdict.ok);

    sunk.plane = V(0, 1, 0, 0);
    struct {
        struct canplace_check_args args;
        const char *reason;
    } cases[] = {{sunk, "overlap"},
                 {sunk, "overlap"},
                 {sunk, "too_close"},
                 {sunk, "unsupported"},
                 {sunk, "out_of_reach"}};
    cases[0].args.plane_mask = &(uint64_t){1};
    cases[1].args.extra.at = &(struct canplace_piece){.id = "player", .capsule = V(0.4, 1.8)};
    cases[1].args.extra.count = 1;
    cases[2].args.piece.position = V(0, 1, 0);
    cases[2].args.clearance = &(struct canplace_clearance){.distance = 1};
    cases[3].args.support = &(struct canplace_support){.mask = &(uint64_t){1}, .max_slope = V(30)};
    cases[4].args.reach = &(struct canplace_reach){.from = {9, 1, 0}, .distance = 2};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        OK(canplace_check(client, &cases[i].args, &verdict));
        assert_false(verdict.ok);
        assert_string_equal(verdict.reason, cases[i].reason);
    }
    sunk.support = &(struct canplace_support){};
    OK(canplace_check(client, &sunk, &verdict));
    assert_true(verdict.ok && verdict.supports.count == 1);
    assert_string_equal(verdict.supports.at[0], "floor");
}

static void a_blueprint_is_placed_and_listed(void **) {
    struct canplace_piece pieces[] = {
        {.id = "a", .sphere = 1, .position = V(0, 5, 0), .scale = V(2, 2, 2), .layer = 7},
        {.id = "b", .box = V(1, 2, 3), .matrix = V(1, 0, 0, 8, 0, 1, 0, 5, 0, 0, 1, 0, 0, 0, 0, 1)}};
    OK(CALL(place, check_args, &verdict, .pieces = {pieces, 2}));
    assert_true(verdict.ok);
    struct canplace_object object;
    OK(CALL(object_get, id_args, &object, .id = "b"));
    assert_memory_equal(object.piece.matrix, pieces[1].matrix, sizeof(double[16]));
    struct canplace_objects page = {};
    char seen[64] = "";
    do {
        OK(CALL(object_list, list_args, &page, .after = page.next, .limit = 1));
        struct canplace_piece piece = page.items.at[0].piece;
        snprintf(seen + strlen(seen), 16, "%s%d,%g ", piece.id, (int)piece.layer,
                 piece.scale ? piece.scale[2] : 1);
    } while (page.next);
    assert_string_equal(seen, "a7,2 b0,1 floor3,1 ");
    OK(CALL(object_delete, id_args, nullptr, .id = "a"));
    assert_int_equal(CALL(object_get, id_args, &object, .id = "a"), CANPLACE_NOT_FOUND);
    assert_non_null(strstr(canplace_message(client), "'a'"));
}

static void meshes_and_terrain_go_both_ways(void **) {
    static const float corners[] = {0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1}, heights[] = {0, 1, 2, 3, 4, 5};
    static const uint32_t triangles[] = {0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3};
    struct canplace_mesh mesh;
    OK(CALL(mesh_put, mesh_args, &mesh, .name = "room", .vertices = {.floats = corners, .count = 4},
            .triangles = {triangles, 12}, .surface_only = true));
    assert_true(mesh.closed && !mesh.solid && mesh.triangles == 4 && mesh.bounds[1][2] == 1);
    OK(CALL(mesh_get, mesh_args, &mesh, .name = "room"));
    assert_true(mesh.vertices.count == 12 && mesh.indices.count == 12);
    OK(CALL(check, check_args, &verdict, .piece = {.mesh = "room", .position = V(0, -1.5, 0)}, .stride = 1,
            .explain = true));
    assert_true(verdict.samples.count == 4 && verdict.blockers.count == 1 &&
                verdict.samples.at[0].point[1] < -1);
    assert_string_equal(verdict.samples.at[0].state, "inside");

    OK(CALL(mesh_put, mesh_args, nullptr, .name = "hill", .heights = {heights, 6}, .columns = 3,
            .spacing = V(2, 5)));
    OK(CALL(terrain_patch, mesh_args, nullptr, .name = "hill", .holes = {&(struct canplace_cell){1, 0}, 1}));
    OK(CALL(mesh_get, mesh_args, &mesh, .name = "hill"));
    assert_memory_equal(mesh.heights.at, heights, sizeof heights);
    assert_true(mesh.rows == 2 && mesh.spacing[1] == 5 && mesh.holes.count == 1 &&
                mesh.holes.at[0].column == 1);
    OK(CALL(mesh_delete, mesh_args, nullptr, .name = "hill"));
    struct canplace_meshes page;
    OK(canplace_mesh_list(client, nullptr, &page));
    assert_int_equal(page.items.count, 1);
    assert_string_equal(page.items.at[0].name, "room");
}

static void queries_are_decoded(void **) {
    struct canplace_found found;
    OK(CALL(contains, contains_args, &found, .points = {.doubles = V(0, 9, 0, 0, -1, 0), .count = 2}));
    assert_true(found.results.count == 2 && !found.results.at[0]);
    assert_string_equal(found.results.at[1], "floor");
    OK(CALL(overlap, overlap_args, &found, .piece.sphere = 1));
    assert_int_equal(found.objects.count, 1);
    struct canplace_hit hit;
    OK(CALL(raycast, raycast_args, &hit, .from = {0, 4, 0}, .to = {0, -4, 0}));
    assert_true(hit.object && fabs(hit.distance - 4) < 1e-5 && hit.normal[1] > 0.99);
    OK(CALL(raycast, raycast_args, &hit, .from = {0, 4, 0}, .filter.ignore = {&hit.object, 1}));
    assert_null(hit.object);
    struct canplace_sides sides;
    struct canplace_points ring = {.floats = (float[]){0, 9, 0, 4, 9, 0, 0, 9, 4}, .count = 3};
    OK(CALL(in_polygon, in_polygon_args, &sides, .rings = {&ring, 1}, .axes = "xz",
            .points = {.doubles = V(1, 1, 2, 2, 3, 3), .count = 3, .flat = true}));
    assert_memory_equal(sides.results.at, ((uint64_t[]){1, 2, 0}), sizeof(uint64_t[3]));
}

static void zones_batches_and_worlds(void **) {
    struct canplace_points ring = {.doubles = V(0, 0, 4, 0, 0, 4), .count = 3, .flat = true};
    struct canplace_zone zone = {
        .id = "park", .rings = {&ring, 1}, .min = V(0), .builders = {(const char *[]){""}, 0}};
    struct canplace_request request = {"zone.put", &zone};
    struct canplace_done done;
    OK(CALL(batch, batch_args, &done, .requests = {&request, 1}, .source = "plan"));
    assert_true(done.changed);
    struct canplace_world world;
    OK(CALL(world_create, world_args, &world, .world = "copy", .from = "default"));
    assert_true(world.zones == 1 && world.objects == 1);
    OK(CALL(zone_get, id_args, &zone, .world = "copy", .id = "park"));
    assert_true(zone.min && *zone.min == 0 && !zone.max && zone.builders.at && zone.builders.count == 0);
    assert_memory_equal(zone.rings.at[0].doubles, ring.doubles, sizeof(double[6]));
    struct canplace_located located;
    OK(CALL(locate, locate_args, &located, .points = {.doubles = V(1, -1, 1, 1, 1, 1), .count = 2}));
    assert_true(located.results.count == 2 && located.results.at[0].count == 0);
    assert_string_equal(located.results.at[1].at[0], "park");
    OK(CALL(world_delete, world_args, nullptr, .world = "copy"));
    struct canplace_worlds list;
    OK(canplace_world_list(client, nullptr, &list));
    assert_int_equal(list.worlds.count, 1);
    request.method = "zone.paint";
    assert_int_equal(CALL(batch, batch_args, nullptr, .requests = {&request, 1}), CANPLACE_UNKNOWN_METHOD);
    assert_int_equal(canplace_call_packed(client, "info", (struct canplace_packed){"\x81", 1}, nullptr),
                     CANPLACE_BAD_REQUEST);
    OK(canplace_get_info(client, nullptr, nullptr));
}

/* So many that both sides' socket buffers fill before the first reply is taken. */
static void pipelined_replies_keep_their_order_around_blocking_calls(void **) {
    enum { COUNT = 60000 };
    for (int i = 0; i < COUNT; i++) {
        struct canplace_piece piece = {.sphere = i % 3 ? 1 : -1, .position = V(0, i % 2 * 5, 0)};
        OK(CALL(send_check, check_args, i, .piece = piece));
        if (i == 5) OK(canplace_get_info(client, nullptr, nullptr));
    }
    struct canplace_reply reply;
    for (int i = 0; i < COUNT; i++) {
        while (!canplace_poll(client, i % 2 ? 0 : -1, &reply)) continue;
        assert_int_equal(reply.tag, i);
        assert_int_equal(reply.status, i % 3 ? CANPLACE_OK : CANPLACE_BAD_REQUEST);
        assert_int_equal(((const struct canplace_verdict *)reply.result)->ok, i % 3 && i % 2);
    }
    assert_false(canplace_poll(client, -1, &reply));
}

int main() {
#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)
    const struct CMUnitTest tests[] = {
        TEST(every_method_has_a_typed_call),
        TEST(every_rule_reaches_the_daemon),
        TEST(a_blueprint_is_placed_and_listed),
        TEST(meshes_and_terrain_go_both_ways),
        TEST(queries_are_decoded),
        TEST(zones_batches_and_worlds),
        TEST(pipelined_replies_keep_their_order_around_blocking_calls),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
