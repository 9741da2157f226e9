/* Each method's arguments and results. */
#include "proto/methods.h"
#include "tests/support/daemon_fixture.h"

#define SQUARE "'rings': [[[0, 0], [4, 0], [4, 4], [0, 4]]]"
#define NOT_A_NUMBER "'0xcb7ff8000000000000'"

static void mistakes_name_the_argument(void **) {
    static const char *const cases[][4] = {
        {"check", "{'sphere': 1, 'postion': [0, 0, 0]}", "bad_request", "unknown argument 'postion'"},
        {"check", "{'sphere': 1, '0xa2fffe': 1}", "bad_request",
         "unknown argument '?"
         "?'"},
        {"check", "{'sphere': 1, '0xa6737068657265': 2}", "bad_request", "sphere: given twice"},
        {"check", "{'sphere': 1, 'position': [1, 2]}", "bad_request", "position: expected 3 numbers, got 2"},
        {"check", "{'sphere': 1, 'position': [1, " NOT_A_NUMBER ", 2]}", "bad_request",
         "position: expected finite numbers, got NaN"},
        {"check", "{'sphere': '0xca7f800000'}", "bad_request",
         "sphere: expected a finite number, got infinity"},
        {"check", "{'sphere': 1, 'box': [1, 1, 1]}", "bad_request", "only one of"},
        {"check", "{}", "bad_request", "give one of"},
        {"check", "{'sphere': 1, 'tolerance': 0}", "bad_request", "tolerance: 0 is not positive"},
        {"check", "{'sphere': 1, 'plane': [0, 0, 0, 1]}", "bad_request", "plane: the normal is zero"},
        {"check", "{'sphere': 1, 'mode': 'fast'}", "bad_request", "mode: expected \"exact\" or \"sampled\""},
        {"check", "{'sphere': 1, 'mask': 1.5}", "bad_request", "mask: expected an integer"},
        {"check", "{'sphere': 1, 'layer': 64}", "bad_request", "layer: 64 is not from 0 to 63"},
        {"check", "{'sphere': 1, 'scale': 1, 'matrix': [[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]]}",
         "bad_request", "matrix: cannot go"},
        {"check", "{'sphere': 1, 'matrix': [[1,0,0,0],[0,1,0,0],[0,0,1,0],[5,0,0,1]]}", "bad_request",
         "transposed"},
        {"check", "{'sphere': 1, 'reach': {'distance': 1}}", "bad_request", "reach: from: missing"},
        {"check", "{'sphere': 1, 'support': true}", "bad_request", "support: expected a map"},
        {"check", "{'pieces': []}", "bad_request", "pieces: there are none"},
        {"check", "{'pieces': [{'sphere': 1}], 'position': [1, 0, 0]}", "bad_request",
         "position: belongs in each"},
        {"check", "{'pieces': [{'sphere': 1}, {'mesh': 'wal'}]}", "not_found",
         "pieces[1]: no mesh 'wal' in world 'default'"},
        {"check", "{'sphere': 1, 'world': 'mars'}", "not_found", "no world 'mars'"},
        {"place", "{'sphere': 1}", "bad_request", "id: missing"},
        {"place", "{'pieces': [{'id': 1, 'sphere': 1}, {'id': '1', 'sphere': 2}]}", "bad_request",
         "two have the id '1'"},
        {"object.put", "{'id': '', 'sphere': 1}", "bad_request", "id: a name cannot be empty"},
        {"object.put", "{'id': -1, 'sphere': 1}", "bad_request",
         "id: expected a string or an unsigned integer"},
        {"object.put", "{'id': '0xc402c328', 'sphere': 1}", "bad_request", "id: a name must be UTF-8"},
        {"object.delete", "{'id': 1}", "not_found", "no object '1'"},
        {"contains", "{'points': [[0, 0, 0], [1, 2]]}", "bad_request", "points[1]: expected 3 numbers"},
        {"contains", "{'points': '0xc40100'}", "bad_request", "points: a bin of 1 bytes"},
        {"mesh.put", "{'name': 'm', 'vertices': [[0, 0, 0]], 'triangles': [[0, 0, -1]]}", "bad_request",
         "triangles[0]: -1 is not an index"},
        {"mesh.put", "{'name': 'm', 'heights': [[0, 0], [0]]}", "bad_request", "heights[1]: ragged"},
        {"mesh.put", "{'name': 'm', 'heights': '0xc40400000000'}", "bad_request", "columns: missing"},
        {"mesh.put", "{'name': 'm', 'spacing': 1, " PYRAMID("1") "}", "bad_request",
         "spacing: only for terrain"},
        {"zone.put", "{'id': 'z', 'rings': [[[0, 0], [1, 0], [1, 1, 1]]]}", "bad_request",
         "rings[0][2]: expected 2 numbers"},
        {"zone.put", "{'id': 'z', 'min': 2, 'max': 1, " SQUARE "}", "bad_request", "min"},
        {"batch", "{'requests': [['check', {'sphere': 1}]]}", "bad_request",
         "requests[0]: check cannot stand in a batch"},
        {"batch", "{'requests': [['object.put', {'world': 'w', 'id': 1, 'sphere': 1}]]}", "bad_request",
         "requests[0]: world"},
        {"world.create", "{'world': 'default'}", "exists", "default"},
        {"world.create", "{'world': 'w', 'from': 'default', 'up': 'z'}", "bad_request", "up: a copy keeps"},
        {"world.delete", "{}", "bad_request", "world: missing"},
        {"world.delete", "{'world': 'default'}", "bad_request", "cannot be deleted"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_error(peer, cases[i][2], cases[i][3], cases[i][0], "%s", cases[i][1]);
    expect_error(peer, "too_large", "id: 1025 bytes", "object.get", "{'id': '%01025d'}", 1);
    expect(peer, "{'worlds': [{'revision': 0}]}", "world.list", "{}");
}

static void a_message_that_is_cut_inside_a_character_stays_utf8(void **) {
    char name[1001] = "";
    for (size_t i = 0; i < 1000; i++) name[i] = "\xc3\xa9"[i % 2];
    expect_error(peer, "not_found", "no object", "object.get", "{'id': '%s'}", name);
    expect_error(peer, "not_found", "no object", "object.get", "{'id': 'x%s'}", name);
}

static void values_may_come_as_any_encoder_writes_them(void **) {
    call(peer, "object.put", "{'id': 4294967297.0, 'sphere': '0xca40000000', 'layer': 63.0, 'scale': null}");
    expect(peer, "{'id': '4294967297', 'sphere': 2}", "object.get",
           "{'0xc4026964': '0xc40a34323934393637323937'}");
    expect(peer, "{'ok': false}", "check", "{'sphere': 1, 'mask': '0xcf8000000000000000'}");
    expect(peer, "{'ok': false}", "check", "{'sphere': 1, 'mask': -2}");
    expect(peer, "{'ok': true}", "check", "{'sphere': 1, 'mask': 9223372036854775807}");
    expect(peer, "{'reason': 'unsupported'}", "check", "{'sphere': 1, 'position': [9, 0, 0], 'support': []}");
    expect(peer, "{'results': ['4294967297']}", "contains", "{'points': '0xac0000803f0000000000000000'}");
}

static void objects_come_back_as_they_were_put(void **) {
    call(peer, "mesh.put", "{'name': 'm', " PYRAMID("1") "}");
    static const char *const cases[] = {
        "'mesh': 'm', 'layer': 0, 'trigger': false",
        "'mesh': 'm', 'position': [0.1, 2.0, 900000.01], 'rotation': [0.0, 2.0, 0.0, 0.0], 'scale': [1.0, "
        "-2.0, 3.0], 'layer': 5, 'trigger': true",
        "'box': [1.0, 2.0, 0.1], 'scale': 2.0, 'layer': 0, 'trigger': false",
        "'capsule': [0.5, 2.0], 'position': [1.0, 2.0, 3.0], 'layer': 63, 'trigger': false",
        "'box': [1.0, 1.0, 1.0], 'matrix': "
        "[[0.0,0.0,1.0,5.0],[0.0,1.1,0.0,6.0],[-1.0,0.0,0.0,7.0],[0.0,0.0,0.0,1.0]], 'layer': 0, 'trigger': "
        "false"};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[512];
        snprintf(text, sizeof text, "{'id': 'a', %s}", cases[i]);
        call(peer, "object.put", "%s", text);
        for (char *quote = text; (quote = strchr(quote, '\''));) *quote = '"';
        json_t *wanted = json_loads(text, 0, nullptr);
        assert_true(json_equal(call(peer, "object.get", "{'id': 'a'}"), wanted));
        json_decref(wanted);
    }
}

static void lists_come_in_pages(void **) {
    for (int i = 8; i <= 11; i++) {
        call(peer, "object.put", "{'id': %d, 'sphere': 1}", i);
        call(peer, "zone.put", "{'id': %d, " SQUARE "}", i);
        call(peer, "mesh.put", "{'name': %d, " PYRAMID("1") "}", i);
    }
    expect(peer, "{'items': [{'id': '10'}, {'id': '11'}, {'id': '8'}], 'next': '8'}", "object.list",
           "{'limit': 3}");
    expect(peer, "{'items': [{'name': '8', 'triangles': 6}], 'next': '8'}", "mesh.list",
           "{'limit': 1, 'after': 5}");
    json_t *last =
        expect(peer, "{'items': [{'id': '9', " SQUARE "}]}", "zone.list", "{'limit': 1, 'after': '8'}");
    assert_null(json_object_get(last, "next"));
    json_t *info =
        expect(peer, "{'counts': {'worlds': 1, 'objects': 4, 'zones': 4, 'meshes': 4}}", "info", "{}");
    assert_int_equal(json_array_size(json_object_get(info, "methods")), METHOD_COUNT);
}

static void every_rule_reaches_the_engine(void **) {
    call(peer, "object.put", "{'id': 'soil', 'box': [40, 2, 40], 'position': [0, -1, 0], 'layer': 1}");
    call(peer, "zone.put", "{'id': 'claim', 'builders': ['ann'], " SQUARE "}");
    static const char *const cases[][2] = {
        {"'position': [2, 1, 2], 'owner': 'bob'", "{'reason': 'zone', 'zone': 'claim'}"},
        {"'position': [2, 1, 2], 'owner': 'ann', 'support': {}", "{'ok': true, 'supports': ['soil']}"},
        {"'position': [9, 1.5, 9], 'support': {'distance': 0.6, 'mask': 2}", "{'ok': true}"},
        {"'position': [9, 1.5, 9], 'support': {'distance': 0.6, 'mask': 1}", "{'reason': 'unsupported'}"},
        {"'position': [9, 0, 9], 'plane': [0, 1, 0, -0.1]", "{'ok': true}"},
        {"'position': [9, 0, 9], 'plane': [0, 1, 0, -0.1], 'plane_mask': 1", "{'object': 'soil'}"},
        {"'position': [9, 0, 9], 'ignore': ['z', 'soil', 'a']", "{'ok': true}"},
        {"'position': [9, 0.9, 9], 'tolerance': 0.2", "{'ok': true}"},
        {"'position': [9, 2, 9], 'clearance': {'distance': 1.5}",
         "{'reason': 'too_close', 'object': 'soil'}"},
        {"'position': [9, 2, 9], 'reach': {'from': [9, 7, 9], 'distance': 3}",
         "{'reason': 'out_of_reach', 'distance': 4}"},
        {"'position': [9, 2, 9], 'reach': {'from': [9, -5, 9], 'distance': 9, 'mask': 2}",
         "{'reason': 'no_line_of_sight'}"},
        {"'position': [9, 2, 9], 'extra': [{'id': 'bob', 'sphere': 1, 'position': [9, 3, 9]}]",
         "{'object': 'bob'}"},
        {"'position': [9, 0, 9], 'explain': true",
         "{'bounds': [[8, -1, 8], [10, 1, 10]], 'blockers': ['soil']}"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect(peer, cases[i][1], "check", "{'box': [2, 2, 2], %s}", cases[i][0]);
    expect(peer, "{'object': 'soil', 'distance': 5, 'normal': [0, 1, 0]}", "raycast",
           "{'from': [0, 5, 0], 'to': [0, -5, 0]}");
    expect(peer, "{'object': null}", "raycast", "{'from': [0, 5, 0], 'to': [0, -5, 0], 'mask': 1}");
    expect(peer, "{'objects': ['soil']}", "overlap", "{'sphere': 1}");
}

static void zones_and_terrain_follow_the_up_axis(void **) {
    call(peer, "world.create", "{'world': 'z', 'up': 'z'}");
    call(peer, "zone.put", "{'world': 'z', 'id': 'a', 'min': 5, 'max': 6, " SQUARE "}");
    call(peer, "zone.put", "{'id': 'a', 'min': 5, 'max': 6, " SQUARE "}");
    expect(peer, "{'results': [['a'], [], ['a']]}", "locate",
           "{'world': 'z', 'points': [[1, 1, 5], [1, 5, 1], [1, 1]]}");
    expect(peer, "{'results': [[], ['a'], ['a']]}", "locate", "{'points': [[1, 1, 5], [1, 5, 1], [1, 1]]}");
    expect(peer, "{'bounds': [[0, 0, 1], [4, 3, 6]], 'triangles': 2}", "mesh.put",
           "{'world': 'z', 'name': 't', 'heights': [[1, 2, 3], [4, 5, 6]], 'spacing': [2, 3], 'holes': [[1, "
           "0]]}");
    expect(peer, "{'results': [1, 0, 2]}", "in_polygon",
           "{'rings': [[[7, 0, 0], [7, 4, 0], [7, 0, 4]]], 'axes': 'yz', 'points': [[0, 1, 1], [1, 1, 9], "
           "[0, 1]]}");
}

static void terrain_is_patched_and_read_by_rectangle(void **) {
    put_flat_terrain(peer, "default", "t", 100, 0);
    call(peer, "object.put", "{'id': 'ground', 'mesh': 't'}");
    call(peer, "terrain.patch",
         "{'name': 't', 'column': 50, 'row': 20, 'heights': [[-2, -2], [-2, -2]], 'holes': [[51, 21]]}");
    expect(peer, "{'results': [null, 'ground', null]}", "contains",
           "{'points': [[50.5, -1, 20.5], [50.5, -3, 20.5], [51.5, -9, 21.5]]}");
    json_t *part = expect(peer, "{'columns': 2, 'rows': 1, 'holes': [[51, 21]]}", "mesh.get",
                          "{'name': 't', 'column': 51, 'row': 21, 'columns': 2, 'rows': 1}");
    assert_memory_equal(json_string_value(json_object_get(part, "heights")), ((float[]){-2, 0}),
                        sizeof(float[2]));
    expect_error(peer, "bad_request", "", "terrain.patch",
                 "{'name': 't', 'column': 99, 'heights': [[1, 1]]}");
    expect_error(peer, "bad_request", "", "mesh.get", "{'name': 't', 'row': 100}");
}

int main() {
    const struct CMUnitTest tests[] = {
        SERVED_TEST(mistakes_name_the_argument),
        SERVED_TEST(a_message_that_is_cut_inside_a_character_stays_utf8),
        SERVED_TEST(values_may_come_as_any_encoder_writes_them),
        SERVED_TEST(objects_come_back_as_they_were_put),
        SERVED_TEST(lists_come_in_pages),
        SERVED_TEST(every_rule_reaches_the_engine),
        SERVED_TEST(zones_and_terrain_follow_the_up_axis),
        SERVED_TEST(terrain_is_patched_and_read_by_rectangle),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
