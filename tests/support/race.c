#include "tests/support/race.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "server/base/random.h"

enum { RIVALS = 3, SPOTS_A_ROUND = 12 };
enum answer { UNANSWERED, WON, REFUSED, UNAVAILABLE };

struct rival {
    struct daemon daemon;
    struct peer *peer;
    enum answer *answers; /* For each spot. */
};

void await_database(struct peer *peer) {
    for (int tries = 0; !json_object_get(call(peer, "info", "{}"), "counts"); tries++) {
        assert_true(tries < 6000);
        poll(nullptr, 0, 10);
    }
}

static void start_rival(struct rival *rival, const struct database *database) {
    daemon_start(&rival->daemon, "--data", database->url, "--threads", "1", nullptr);
    rival->peer = peer_open(&rival->daemon);
}

static enum answer take_answer(struct rival *rival) {
    json_t *reply = peer_receive(rival->peer);
    if (!reply) return UNANSWERED;
    if (json_is_null(json_array_get(reply, 2)))
        return json_is_true(json_object_get(json_array_get(reply, 3), "ok")) ? WON : REFUSED;
    assert_string_equal(json_string_value(json_array_get(json_array_get(reply, 2), 0)), "unavailable");
    return UNAVAILABLE;
}

static void run_round(const struct race *race, int round, struct rival *rivals, struct database *database,
                      struct random *dice) {
    int first = round * SPOTS_A_ROUND;
    for (int spot = first; spot < first + SPOTS_A_ROUND; spot++)
        for (int turn = 0, r = (int)random_below(dice, RIVALS); turn < RIVALS; turn++, r = (r + 1) % RIVALS)
            peer_send(rivals[r].peer, "place",
                      "{'id': '%d-%d', 'box': [2, 2, 2], 'position': [%d, 0.%d, %d]}", spot, r,
                      spot % 100 * 5, r, spot / 100 * 5);
    int victim = (round + 1) % race->kill_every == 0 ? (int)random_below(dice, RIVALS) : -1;
    bool crashing = (round + 1) % race->crash_every == 0;
    /* So that the blow falls at any step of a commit. */
    if (victim >= 0 || crashing) nanosleep(&(struct timespec){0, (long)random_below(dice, 3000000)}, nullptr);
    if (victim >= 0) assert_int_equal(daemon_end(&rivals[victim].daemon, SIGKILL), 128 + SIGKILL);
    if (crashing) {
        database_crash(database);
        database_start(database);
    }
    for (int r = 0; r < RIVALS; r++) {
        for (int spot = first; spot < first + SPOTS_A_ROUND; spot++) {
            rivals[r].answers[spot] = take_answer(&rivals[r]);
            assert_true(rivals[r].answers[spot] != UNANSWERED || r == victim);
        }
        if (r == victim) {
            peer_close(rivals[r].peer);
            start_rival(&rivals[r], database);
        }
        if (crashing) await_database(rivals[r].peer);
    }
}

/* Every object of the world as that daemon has it, by id. */
static json_t *list_objects(struct peer *peer, json_int_t revision) {
    json_t *objects = json_object();
    char after[32] = "!";
    for (const char *next = after; next;) {
        json_t *page = call(peer, "object.list", "{'after': '%s', 'min_revision': %lld}", after, revision);
        json_t *items = json_object_get(page, "items");
        for (size_t i = 0; i < json_array_size(items); i++)
            json_object_set(objects, json_string_value(json_object_get(json_array_get(items, i), "id")),
                            json_array_get(items, i));
        next = json_string_value(json_object_get(page, "next"));
        if (next) snprintf(after, sizeof after, "%s", next);
    }
    return objects;
}

static void judge_spot(struct race *race, const struct rival *rivals, const json_t *objects, int spot) {
    int standing = 0, refusals = 0;
    for (int r = 0; r < RIVALS; r++) {
        char id[32];
        snprintf(id, sizeof id, "%d-%d", spot, r);
        bool stands = json_object_get(objects, id) != nullptr;
        enum answer answer = rivals[r].answers[spot];
        if (answer != UNANSWERED && stands != (answer == WON))
            fail_msg("%s got answer %d, and %s", id, answer, stands ? "stands" : "is lost");
        standing += stands;
        refusals += answer == REFUSED;
        race->won[r] += answer == WON;
        race->unavailable += answer == UNAVAILABLE;
        race->unanswered += answer == UNANSWERED;
    }
    race->refused += refusals;
    if (standing > 1 || (refusals && !standing)) fail_msg("spot %d has %d winners", spot, standing);
}

void race_run(struct race *race, struct database *database) {
    static struct rival rivals[RIVALS];
    struct random dice = {race->seed};
    for (int r = 0; r < RIVALS; r++) {
        rivals[r].answers = calloc((size_t)race->rounds * SPOTS_A_ROUND, sizeof(enum answer));
        start_rival(&rivals[r], database);
    }
    for (int round = 0; round < race->rounds; round++) run_round(race, round, rivals, database, &dice);
    json_int_t revision =
        database_query(database, "SELECT revision FROM canplace_worlds WHERE name = 'default'");
    json_t *objects = list_objects(rivals[0].peer, revision);
    for (int spot = 0; spot < race->rounds * SPOTS_A_ROUND; spot++) judge_spot(race, rivals, objects, spot);
    for (int r = 0; r < RIVALS; r++) {
        json_t *own = list_objects(rivals[r].peer, revision);
        assert_true(json_equal(own, objects));
        json_decref(own);
        peer_close(rivals[r].peer);
        daemon_stop(&rivals[r].daemon);
        free(rivals[r].answers);
    }
    json_decref(objects);
}
