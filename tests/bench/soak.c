/* soak [SECONDS [CONNECTIONS]]: a mixed load on loopback from clients that come and go, some of them rudely.
 * It stops by itself, after ten minutes unless told otherwise. Any error ends it, and the exit status is 1 if
 * the daemon's memory still grew in the last two thirds. */
#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/rig.h"

enum { OBJECTS = 5000, SIDE = 400, AT_ONCE = 50, ROUNDS_PER_S = 40 };

static void send_one(struct peer *peer) {
    unsigned id = random_below(&dice, OBJECTS), x = random_below(&dice, SIDE), z = random_below(&dice, SIDE);
    switch (random_below(&dice, 16)) {
    case 0:
        peer_send(peer, "place", "{'id': %u, 'mesh': 'rock-1', 'position': [%u, 9, %u], 'replace': true}", id,
                  x, z);
        break;
    case 1:
        peer_send(peer, "object.put", "{'id': %u, 'sphere': 1, 'position': [%u, 2, %u]}", id, x, z);
        break;
    case 2: peer_send(peer, "object.delete", "{'id': %u}", id); break;
    case 3: peer_send(peer, "zone.put", "{'id': %u, 'rings': [[[0, 0], [%u, 9], [0, 9]]]}", x, z + 1); break;
    case 4: peer_send(peer, "mesh.put", "{'name': 'm%u', " PYRAMID("%u") "}", x % 8, id + 1); break;
    case 5: peer_send(peer, "mesh.get", "{'name': 'rock-%u'}", id % KIT_SIZE); break;
    case 6: peer_send(peer, "object.list", "{'after': '%u', 'limit': 5}", id); break;
    case 7: peer_send(peer, "contains", "{'points': [[%u, 2, %u], [1, 2, 3]]}", x, z); break;
    case 8: peer_send(peer, "locate", "{'points': [[%u, 5]]}", x); break;
    case 9: peer_send(peer, "raycast", "{'from': [0, 2, 0], 'to': [%u, 2, %u]}", x + 1, z); break;
    default: peer_send(peer, "check", "{'mesh': 'rock-%u', 'position': [%u, 2, %u]}", id % KIT_SIZE, x, z);
    }
}

/* Leaves politely, in mid-message, or without its reply. */
static void leave(struct peer *peer) {
    unsigned manner = random_below(&dice, 3);
    if (manner == 1) peer_send_bytes(peer, "\x94\x00\x01\xa7ray", 7);
    if (manner == 2) send_one(peer);
    peer_close(peer);
}

static void take_reply(struct peer *peer) {
    json_t *reply = peer_receive(peer), *error = json_array_get(reply, 2);
    assert_non_null(reply);
    /* Deleting what is not there is the one error that the mix asks for. */
    if (json_is_null(error)) return;
    assert_matches(json_array_get(error, 0), "'not_found'");
    assert_non_null(strstr(json_string_value(json_array_get(error, 1)), "no object"));
}

int main(int argc, char **argv) {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    long seconds = argc > 1 ? strtol(argv[1], nullptr, 10) : 600;
    long count = argc > 2 ? strtol(argv[2], nullptr, 10) : 5000;
    assert_true(seconds >= 10 && count >= AT_ONCE);
    struct rlimit files;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    struct rig rig = {};
    rig_start(&rig);
    put_kit(&rig, 6);
    put_objects(&rig, OBJECTS, SIDE);
    struct peer **peers = calloc(count, sizeof(struct peer *));
    assert_non_null(peers);
    for (long i = 0; i < count; i++) peers[i] = peer_open(&rig.daemon);
    double start = now_s(), settled_mb = 0;
    long rounds = seconds * ROUNDS_PER_S, comings = count;
    for (long round = 1; round <= rounds; round++) {
        struct peer **some = peers + random_below(&dice, count - AT_ONCE + 1);
        for (int i = 0; i < AT_ONCE; i += 10, comings++) {
            leave(some[i]);
            some[i] = peer_open(&rig.daemon);
        }
        for (int i = 0; i < AT_ONCE; i++) send_one(some[i]);
        for (int i = 0; i < AT_ONCE; i++) take_reply(some[i]);
        double early_s = start + (double)round / ROUNDS_PER_S - now_s();
        if (early_s > 0) usleep((useconds_t)(early_s * 1e6));
        if (round == rounds / 3) settled_mb = peak_mb(&rig);
        if (round % (rounds / 10) == 0) note("peak memory so far", peak_mb(&rig), "MB");
    }
    note("requests, none of which failed", (double)rounds * AT_ONCE, "");
    note("connections opened", (double)comings, "");
    report("growth of the peak in the last two thirds", 100 * (peak_mb(&rig) / settled_mb - 1), "%", '<', 5);
    for (long i = 0; i < count; i++) peer_close(peers[i]);
    free(peers);
    rig_end(&rig);
    return missed;
}
