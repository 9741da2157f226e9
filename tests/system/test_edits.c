/* Placing, batches and sources. */
#include "tests/support/daemon_fixture.h"

#define CLAIM(id, x)                                                                                         \
    "['zone.put', {'id': '" id "', 'builders': [], 'exclusive': true, 'rings': [[[" x                        \
    ", 0], [9, 0], [9, 9]]]}]"

static void racing_clients_get_one_winner_a_spot(void **) {
    enum { RIVALS = 4, SPOTS = 300 };
    struct peer *rivals[RIVALS];
    for (int r = 0; r < RIVALS; r++) rivals[r] = peer_open(&server);
    for (int spot = 0; spot < SPOTS; spot++)
        for (int r = 0; r < RIVALS; r++)
            peer_send(rivals[(r + spot) % RIVALS], "place",
                      "{'id': '%d-%d', 'box': [2, 2, 2], 'position': [%d, 0, 0.%d]}", spot, r, 5 * spot, r);
    for (int spot = 0; spot < SPOTS; spot++) {
        int winners = 0;
        for (int r = 0; r < RIVALS; r++)
            winners += json_object_get(peer_result(rivals[r]), "ok") == json_true();
        assert_int_equal(winners, 1);
        expect(peer, "{'ok': false}", "check", "{'sphere': 0.1, 'position': [%d, 0, 0]}", 5 * spot);
    }
    expect(peer, "{'counts': {'objects': 300}}", "info", "{}");
    for (int r = 0; r < RIVALS; r++) peer_close(rivals[r]);
}

static void a_retry_is_ok_and_anything_else_needs_replace(void **) {
    expect(peer, "{'ok': true}", "place", "{'id': 1, 'box': [2, 2, 2], 'rotation': [0, 1, 0, 3]}");
    call(peer, "object.put", "{'id': 'intruder', 'sphere': 0.5}");
    expect(peer, "{'ok': true}", "place",
           "{'id': 1, 'box': [2, 2, 2], 'rotation': [0, 0.1, 0, 0.3], 'scale': 1}");
    expect(peer, "{'worlds': [{'revision': 2}]}", "world.list", "{}");
    expect_error(peer, "exists", "'1'", "place",
                 "{'id': 1, 'box': [2, 2, 2], 'rotation': [0, 1, 0, 3], 'layer': 1}");
    expect_error(peer, "exists", "'1'", "place", "{'id': 1, 'box': [2, 2, 2]}");
    expect(peer, "{'object': 'intruder'}", "place", "{'id': 1, 'box': [2, 2, 2], 'replace': true}");
    expect(peer, "{'ok': true}", "place",
           "{'id': 1, 'box': [2, 2, 2], 'position': [1.6, 0, 0], 'replace': true}");
    expect(peer, "{'results': [null, '1']}", "contains", "{'points': [[-0.8, 0, 0], [2, 0, 0]]}");
}

#define PIECE(id, x) "{'id': '" id "', 'box': [2, 2, 2], 'position': [" x ", 0, 0]}"

static void a_blueprint_is_placed_and_retried_as_one(void **) {
    expect(peer, "{'ok': false, 'reason': 'overlap'}", "place",
           "{'pieces': [" PIECE("a", "0") "," PIECE("b", "1") "]}");
    for (int i = 0; i < 2; i++)
        expect(peer, "{'ok': true}", "place",
               "{'layer': 3, 'pieces': [" PIECE("a", "0") "," PIECE("b", "2") "]}");
    expect_error(peer, "exists", "'b'", "place",
                 "{'layer': 3, 'pieces': [" PIECE("b", "2") "," PIECE("c", "4") "]}");
    expect(peer, "{'ok': true}", "place",
           "{'replace': true, 'pieces': [" PIECE("a", "2") "," PIECE("b", "0") "]}");
    expect(peer, "{'piece': 1, 'object': 'a'}", "place",
           "{'pieces': [" PIECE("c", "9") "," PIECE("d", "3") "]}");
    expect(peer, "{'items': [{'id': 'a', 'layer': 0}, {'id': 'b'}]}", "object.list", "{}");
}

static void a_mesh_that_its_objects_cannot_follow_is_refused(void **) {
    call(peer, "mesh.put", "{'name': 'm', " PYRAMID("1") "}");
    call(peer, "object.put", "{'id': 'a', 'mesh': 'm'}");
    call(peer, "object.put",
         "{'id': 'tilted', 'mesh': 'm', 'rotation': [1, 0, 0, 2], 'position': [9, 0, 0]}");
    expect_error(peer, "bad_request", "object 'tilted' uses this mesh", "mesh.put",
                 "{'name': 'm', 'heights': [[0, 0], [0, 0]]}");
    expect(peer, "{'results': ['a', null]}", "contains", "{'points': [[0, 0.5, 0], [0.5, -9, 0.5]]}");
    expect_error(peer, "in_use", "'a'", "mesh.delete", "{'name': 'm'}");
    call(peer, "object.delete", "{'id': 'tilted'}");
    call(peer, "mesh.put", "{'name': 'm', 'heights': [[0, 0], [0, 0]]}");
    expect(peer, "{'results': [null, 'a']}", "contains", "{'points': [[0, 0.5, 0], [0.5, -9, 0.5]]}");
}

static void a_batch_fails_at_its_first_fault_and_changes_nothing(void **) {
    expect_error(peer, "not_found", "requests[1]: no object", "batch",
                 "{'requests': [['object.put', {'id': 1, 'sphere': 1}], ['object.delete', {'id': 2}], "
                 "['mesh.put', {}]]}");
    expect_error(peer, "bad_request", "requests[1]: name: missing", "batch",
                 "{'requests': [['object.put', {'id': 1, 'sphere': 1}], ['mesh.put', {}]]}");
    expect_error(peer, "exists", "requests[1]: exclusive zone 'b' overlaps zone 'a'", "batch",
                 "{'requests': [" CLAIM("a", "0") "," CLAIM("b", "1") "]}");
    expect(peer, "{'worlds': [{'revision': 0, 'objects': 0, 'zones': 0}]}", "world.list", "{}");
    expect(peer, "{'results': []}", "batch", "{'requests': []}");
}

static void parts_are_held_until_the_last(void **) {
    expect(peer, "{'held': 1}", "batch",
           "{'more': true, 'requests': [['mesh.put', {'name': 'm', " PYRAMID("1") "}]]}");
    expect(peer, "{'items': []}", "mesh.list", "{}");
    expect(peer, "{'results': [{'triangles': 6}, {}]}", "batch",
           "{'requests': [['object.put', {'id': 1, 'mesh': 'm'}]]}");
    struct peer *quitter = peer_open(&server);
    call(quitter, "batch", "{'more': true, 'requests': [['object.delete', {'id': 1}], " CLAIM("a", "0") "]}");
    peer_close(quitter);
    call(peer, "object.get", "{'id': 1}");
}

static void the_rest_of_a_failed_batch_never_applies_alone(void **) {
    static const char *const faults[] = {"'requests': [['object.put', {}]]", "'typo': 1, 'requests': []"};
    for (int i = 0; i < 2; i++) {
        expect_error(peer, "bad_request", "", "batch", "{%s, 'more': true}", faults[i]);
        expect_error(peer, "bad_request", "earlier part", "batch", "{'more': true, 'requests': []}");
        expect_error(peer, "bad_request", "earlier part", "batch",
                     "{'requests': [['object.put', {'id': 1, 'sphere': 1}]]}");
        expect(peer, "{'results': []}", "batch", "{'requests': []}");
    }
    expect(peer, "{'items': []}", "object.list", "{}");
}

static void what_two_sources_put_outlives_either(void **) {
    for (int source = 0; source < 2; source++)
        call(peer, "batch",
             "{'source': %d, 'requests': [['mesh.put', {'name': 'kit', %s}], ['object.put', {'id': 'gate', "
             "'sphere': 1}], %s]}",
             source, PYRAMID("1"), CLAIM("town", "0"));
    call(peer, "batch", "{'source': 1, 'requests': []}");
    expect(peer, "{'items': [{'id': 'gate'}]}", "object.list", "{}");
    expect(peer, "{'items': [{'name': 'kit'}]}", "mesh.list", "{}");
    expect(peer, "{'items': [{'id': 'town'}]}", "zone.list", "{}");
}

static void a_granted_claim_can_be_loaded_again(void **) {
    call(peer, "batch", "{'source': 'level', 'requests': [%s]}", CLAIM("town", "0"));
    call(peer, "zone.put", "{'id': 'plot', 'builders': ['ann'], 'rings': [[[7, 1], [8, 1], [8, 2]]]}");
    expect(peer, "{'changed': true}", "batch",
           "{'source': 'level', 'requests': [%s, ['object.put', {'id': 1, 'sphere': 1}]]}",
           CLAIM("town", "0"));
    expect_error(peer, "exists", "plot", "batch", "{'source': 'level', 'requests': [%s]}",
                 CLAIM("town", "1"));
}

static void a_source_replaces_only_what_is_still_its_own(void **) {
    static const char first[] =
        "{'source': 'level', 'origin': '/a', 'requests': [['mesh.put', {'name': 'kept', " PYRAMID(
            "1") "}],"
                 "['mesh.put', {'name': 'gone', " PYRAMID(
                     "2") "}], ['object.put', {'id': 'gone', 'mesh': 'gone'}],"
                          "['object.put', {'id': 'moved', 'sphere': 1}], " CLAIM("old", "0") "]}";
    expect(peer, "{'changed': true}", "batch", first);
    call(peer, "batch", "{'source': 'other', 'requests': [['object.put', {'id': 'other', 'sphere': 1}]]}");
    call(peer, "object.put", "{'id': 'moved', 'mesh': 'kept'}");
    expect(peer, "{'changed': false, 'results': [{'triangles': 6}, {}, {}, {}, {'ok': true}]}", "batch",
           first);
    expect(peer, "{'mesh': 'kept'}", "object.get", "{'id': 'moved'}");
    expect(peer, "{'items': [{'name': 'level', 'origin': '/a'}, {'name': 'other'}]}", "source.list", "{}");
    expect(peer, "{'changed': true}", "batch", "{'source': 'level', 'requests': [" CLAIM("new", "1") "]}");
    expect(peer, "{'items': [{'id': 'moved'}, {'id': 'other'}]}", "object.list", "{}");
    expect(peer, "{'items': [{'name': 'kept'}]}", "mesh.list", "{}");
    expect(peer, "{'items': [{'id': 'new'}]}", "zone.list", "{}");
}

static void a_name_means_the_mesh_of_its_own_world_and_time(void **) {
    call(peer, "object.put", "{'id': 'lamp', 'sphere': 0.5, 'position': [0, 3, 0]}");
    call(peer, "mesh.put", "{'name': 'm', " PYRAMID("1") "}");
    call(peer, "world.create", "{'world': 'copy', 'from': 'default'}");
    expect(peer, "{'ok': true}", "check", "{'mesh': 'm'}");
    call(peer, "mesh.put", "{'name': 'm', " PYRAMID("4") "}");
    expect(peer, "{'ok': false}", "check", "{'mesh': 'm'}");
    expect(peer, "{'ok': true}", "check", "{'mesh': 'm', 'world': 'copy'}");
    call(peer, "world.delete", "{'world': 'copy'}");
    expect_error(peer, "not_found", "no world", "check", "{'mesh': 'm', 'world': 'copy'}");
}

static void edits_give_the_revision_that_queries_may_ask_for(void **) {
    expect(peer, "{'revision': 1}", "mesh.put", "{'name': 'm', " PYRAMID("1") "}");
    expect(peer, "{'ok': true, 'revision': 2}", "place", "{'id': 1, 'mesh': 'm'}");
    expect(peer, "{'ok': false, 'revision': 2}", "place", "{'id': 2, 'mesh': 'm'}");
    expect(peer, "{'revision': 3}", "batch", "{'requests': [['object.delete', {'id': 1}]]}");
    expect(peer, "{'ok': true}", "check", "{'mesh': 'm', 'min_revision': 3}");
    expect_error(peer, "unavailable", "revision 3, not 4", "object.list", "{'min_revision': 4}");
}

int main() {
    const struct CMUnitTest tests[] = {
        SERVED_TEST(racing_clients_get_one_winner_a_spot),
        SERVED_TEST(a_retry_is_ok_and_anything_else_needs_replace),
        SERVED_TEST(a_blueprint_is_placed_and_retried_as_one),
        SERVED_TEST(a_mesh_that_its_objects_cannot_follow_is_refused),
        SERVED_TEST(a_batch_fails_at_its_first_fault_and_changes_nothing),
        SERVED_TEST(parts_are_held_until_the_last),
        SERVED_TEST(the_rest_of_a_failed_batch_never_applies_alone),
        SERVED_TEST(what_two_sources_put_outlives_either),
        SERVED_TEST(a_granted_claim_can_be_loaded_again),
        SERVED_TEST(a_source_replaces_only_what_is_still_its_own),
        SERVED_TEST(a_name_means_the_mesh_of_its_own_world_and_time),
        SERVED_TEST(edits_give_the_revision_that_queries_may_ask_for),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
