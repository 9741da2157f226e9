/* race.h: three daemons race for every spot of one world, while they and their database are killed. */
#pragma once

#include "tests/support/database.h"

struct race {
    int rounds;
    int kill_every, crash_every; /* Rounds between the kills of a daemon, and of the database. */
    uint64_t seed;
    /* The outcome. */
    int won[3], refused, unavailable, unanswered;
};

/* Fails the test unless every spot has one winner at most, every `ok` stands, every other answer left
 * nothing behind, and all the daemons end with the same world. */
void race_run(struct race *race, struct database *database);

/* Waits until the daemon has its database again. */
void await_database(struct peer *peer);
