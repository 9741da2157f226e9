/* Random edits and queries against a simple serial model, across restarts, kills and restores. */
#include <signal.h>

#include "server/base/random.h"
#include "tests/support/database.h"

enum { WORLDS = 5, MESHES = 3, OBJECTS = 12, SPOTS = 16, ZONES = 4, SIDE = 66 };

/* An object is a pyramid on one of a row of spots. */
struct model {
    bool exists;
    int mesh_heights[MESHES]; /* 0 for none. */
    struct model_object {
        bool exists, loaded;
        int mesh, spot;
    } objects[OBJECTS];
    struct {
        bool exists, loaded;
    } zones[ZONES];
    bool has_terrain;
    float heights[SIDE][SIDE];
    bool holes[SIDE - 1][SIDE - 1];
};

static const char *const names[WORLDS] = {"default", "a", "b", "y", "z"};

static struct model models[WORLDS];
static struct random dice;
static struct daemon server;
static struct peer *peer;

static int pick(int end) { return (int)random_below(&dice, end); }

/* The next reply must have this error code, or none for nullptr. */
static json_t *expect_code(const char *code) {
    if (!code) return peer_result(peer);
    assert_matches(json_array_get(json_array_get(peer_receive(peer), 2), 0), "'%s'", code);
    return nullptr;
}

static void edit_mesh(struct model *model, const char *world) {
    int mesh = pick(MESHES);
    if (pick(3)) {
        model->mesh_heights[mesh] = 1 + pick(3);
        call(peer, "mesh.put", "{'world': '%s', 'name': %d, " PYRAMID("%d") "}", world, mesh,
             model->mesh_heights[mesh]);
        return;
    }
    bool used = false;
    for (int i = 0; i < OBJECTS; i++) used |= model->objects[i].exists && model->objects[i].mesh == mesh;
    peer_send(peer, "mesh.delete", "{'world': '%s', 'name': %d}", world, mesh);
    if (expect_code(used ? "in_use" : model->mesh_heights[mesh] ? nullptr : "not_found"))
        model->mesh_heights[mesh] = 0;
}

static void edit_object(struct model *model, const char *world) {
    int id = pick(OBJECTS), way = pick(3);
    struct model_object new = {.exists = true, .mesh = pick(MESHES)}, *old = &model->objects[id];
    new.spot = pick(SPOTS);
    if (way == 0) {
        peer_send(peer, "object.delete", "{'world': '%s', 'id': %d}", world, id);
        expect_code(old->exists ? nullptr : "not_found");
        old->exists = false;
        return;
    }
    bool placing = way == 1,
         retry = placing && old->exists && !old->loaded && old->mesh == new.mesh && old->spot == new.spot,
         taken = false;
    for (int i = 0; i < OBJECTS; i++)
        taken |= i != id && model->objects[i].exists && model->objects[i].spot == new.spot;
    peer_send(peer, placing ? "place" : "object.put",
              "{'world': '%s', 'id': %d, 'mesh': %d, 'position': [%d, 0, 0]%s}", world, id, new.mesh,
              2 * new.spot, placing ? ", 'replace': true" : "");
    json_t *result = expect_code(model->mesh_heights[new.mesh] ? nullptr : "not_found");
    if (result && placing) assert_matches(result, "{'ok': %s}", retry || !taken ? "true" : "false");
    if (result && !retry && !(placing && taken)) *old = new;
}

#define ZONE "'id': %d, 'rings': [[[%d, 0], [%d.5, 0], [%d, 1]]], 'builders': ['ann'], 'min': 50"

static void edit_zone(struct model *model, const char *world) {
    int id = pick(ZONES);
    bool put = !model->zones[id].exists || pick(2);
    if (put) call(peer, "zone.put", "{'world': '%s', " ZONE "}", world, id, id, id, id);
    else call(peer, "zone.delete", "{'world': '%s', 'id': %d}", world, id);
    model->zones[id].exists = put;
    model->zones[id].loaded = false;
}

/* Each load differs from the last, by its object's height above the ground. */
static void load(struct model *model, const char *world) {
    static int loads;
    int id = pick(OBJECTS), zone = pick(ZONES);
    struct model_object new = {.exists = true, .loaded = true, .mesh = pick(MESHES)};
    new.spot = pick(SPOTS);
    peer_send(peer, "batch",
              "{'world': '%s', 'source': 'file', 'requests': [['zone.put', {" ZONE "}],"
              "['object.put', {'id': %d, 'mesh': %d, 'position': [%d, %de-9, 0]}]]}",
              world, zone, zone, zone, zone, id, new.mesh, 2 * new.spot, ++loads);
    if (!expect_code(model->mesh_heights[new.mesh] ? nullptr : "not_found")) return;
    for (int i = 0; i < OBJECTS; i++) model->objects[i].exists &= !model->objects[i].loaded;
    for (int i = 0; i < ZONES; i++) model->zones[i].exists &= !model->zones[i].loaded;
    model->objects[id] = new;
    model->zones[zone].exists = model->zones[zone].loaded = true;
}

static void edit_terrain(struct model *model, const char *world) {
    if (!model->has_terrain || pick(12) == 0) {
        float height = (float)pick(2);
        put_flat_terrain(peer, world, "land", SIDE, height);
        model->has_terrain = true;
        for (int i = 0; i < SIDE * SIDE; i++) model->heights[i / SIDE][i % SIDE] = height;
        memset(model->holes, 0, sizeof model->holes);
    } else if (pick(20) == 0) {
        call(peer, "mesh.delete", "{'world': '%s', 'name': 'land'}", world);
        model->has_terrain = false;
    } else {
        static const int places[] = {0, 15, 16, 40, 63, 64};
        int column = places[pick(6)], row = places[pick(6)], height = pick(100);
        bool hole = model->holes[row][column] ^= true;
        call(peer, "terrain.patch",
             "{'world': '%s', 'name': 'land', 'column': %d, 'row': %d, 'heights': [[%d, %d], [%d, %d]], "
             "'%s': [[%d, %d]]}",
             world, column, row, height, height, height, height, hole ? "holes" : "filled", column, row);
        for (int i = 0; i < 4; i++) model->heights[row + i / 2][column + i % 2] = (float)height;
    }
}

static void edit_world(int index) {
    int origin = pick(WORLDS);
    if (models[index].exists && index > 0) {
        call(peer, "world.delete", "{'world': '%s'}", names[index]);
        models[index].exists = false;
    } else if (index > 0 && models[origin].exists) {
        call(peer, "world.create", "{'world': '%s', 'from': '%s'}", names[index], names[origin]);
        models[index] = models[origin];
    } else if (index > 0 && pick(4) == 0) {
        call(peer, "world.create", "{'world': '%s'}", names[index]);
        models[index] = (struct model){.exists = true};
    }
}

static void compare_objects(const struct model *model, const char *world) {
    for (int id = 0; id < OBJECTS; id++) {
        const struct model_object *object = &model->objects[id];
        peer_send(peer, "object.get", "{'world': '%s', 'id': %d}", world, id);
        json_t *got = expect_code(object->exists ? nullptr : "not_found");
        if (got)
            assert_matches(got, "{'mesh': '%d', 'position': [%d, 0, 0]}", object->mesh, 2 * object->spot);
    }
    for (int spot = 0; spot < SPOTS; spot++) {
        int level = pick(3);
        bool held = false;
        for (const struct model_object *object = model->objects; object < model->objects + OBJECTS; object++)
            held |= object->exists && object->spot == spot && model->mesh_heights[object->mesh] > level;
        json_t *got =
            call(peer, "contains", "{'world': '%s', 'points': [[%d, %d.5, 0]]}", world, 2 * spot, level);
        assert_int_equal(json_is_string(json_array_get(json_object_get(got, "results"), 0)), held);
    }
}

static void compare_terrain(const struct model *model, const char *world) {
    peer_send(peer, "mesh.get", "{'world': '%s', 'name': 'land'}", world);
    json_t *got = expect_code(model->has_terrain ? nullptr : "not_found");
    if (!got) return;
    assert_memory_equal(json_string_value(json_object_get(got, "heights")), model->heights,
                        sizeof model->heights);
    json_t *holes = json_object_get(got, "holes");
    size_t count = 0;
    for (int row = 0; row < SIDE - 1; row++)
        for (int column = 0; column < SIDE - 1; column++)
            if (model->holes[row][column])
                assert_matches(json_array_get(holes, count++), "[%d, %d]", column, row);
    assert_int_equal(json_array_size(holes), count);
}

static void compare_all() {
    for (int index = 0; index < WORLDS; index++) {
        const struct model *model = &models[index];
        peer_send(peer, "locate", "{'world': '%s', 'points': [[0, 0], [1, 0], [2, 0], [3, 0]]}",
                  names[index]);
        json_t *got = expect_code(model->exists ? nullptr : "not_found");
        if (!got) continue;
        for (int id = 0; id < ZONES; id++)
            assert_int_equal(json_array_size(json_array_get(json_object_get(got, "results"), id)),
                             model->zones[id].exists);
        compare_objects(model, names[index]);
        compare_terrain(model, names[index]);
    }
}

static struct database database; /* If it has a URL, that is the store. */

static void start(const char *folder) {
    char data[4096];
    snprintf(data, sizeof data, "%s/data", folder);
    daemon_start(&server, "--data", *database.url ? database.url : data, "--threads", "2", nullptr);
    peer = peer_open(&server);
}

static void restart(const char *folder) {
    json_t *before = json_incref(call(peer, "world.list", "{}"));
    peer_close(peer);
    if (pick(2)) daemon_stop(&server);
    else daemon_end(&server, SIGKILL);
    start(folder);
    assert_true(json_equal(before, call(peer, "world.list", "{}")));
    json_decref(before);
}

/* Another daemon has had the worlds all along, and catches up with whatever has happened to them. */
static void compare_follower(struct peer *follower) {
    struct peer *leader = peer;
    peer = follower;
    for (int index = 0; index < WORLDS; index++) {
        peer_send(peer, "object.list", "{'world': '%s', 'min_revision': 1e15}", names[index]);
        expect_code(models[index].exists ? "unavailable" : "not_found");
    }
    compare_all();
    peer = leader;
}

#define CLI "\"${CANPLACE_BUILD:-build}/canplace\" %s --address %s '%s/backup' >/dev/null"

static void run_model(int rounds, struct peer *follower) {
    static void (*const edits[])(struct model *, const char *) = {
        edit_mesh, edit_object, edit_object, edit_object, edit_zone, load, edit_terrain};
    static struct model saved[WORLDS];
    const char *seed = getenv("SEED");
    dice.state = seed ? strtoull(seed, nullptr, 10) : 1;
    memset(models, 0, sizeof models);
    models[0].exists = true;
    char *folder = folder_create();
    start(folder);
    for (int round = 0; round < rounds; round++) {
        for (int step = 0; step < 100; step++) {
            int index = pick(WORLDS);
            if (!models[index].exists || pick(20) == 0) edit_world(index);
            else edits[pick(sizeof edits / sizeof *edits)](&models[index], names[index]);
        }
        compare_all();
        if (round % 6 == 2) {
            assert_int_equal(exit_status_of(CLI, "backup", server.address, folder), 0);
            memcpy(saved, models, sizeof models);
        } else if (round % 6 == 3) {
            assert_int_equal(exit_status_of(CLI, "restore --replace", server.address, folder), 0);
            for (int index = 0; index < WORLDS; index++)
                if (saved[index].exists) models[index] = saved[index];
        }
        if (follower) compare_follower(follower);
        restart(folder);
        compare_all();
    }
    peer_close(peer);
    daemon_stop(&server);
    folder_remove(folder);
}

static void the_daemon_agrees_with_a_serial_model(void **) { run_model(12, nullptr); }

static void so_does_a_fleet(void **) {
    static struct daemon second;
    database_create(&database);
    daemon_start(&second, "--data", database.url, "--threads", "1", nullptr);
    struct peer *follower = peer_open(&second);
    run_model(getenv("SEED") ? 24 : 5, follower);
    peer_close(follower);
    daemon_stop(&second);
    database_destroy(&database);
}

int main() {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_daemon_agrees_with_a_serial_model),
                                       cmocka_unit_test(so_does_a_fleet)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
