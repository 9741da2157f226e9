/* database.h: a PostgreSQL server of a test's own, on a free loopback port and in a temporary folder.
 * Anything unexpected fails the test. It dies with the thread that started it. */
#pragma once

#include <postgresql/libpq-fe.h>

#include "tests/support/daemon.h"

#define DATABASE_PASSWORD "hunter2"

struct database {
    bool synced; /* Set before database_create, to pay for durability as a real server does. */
    char *folder;
    char url[128];
    int port;
    pid_t pid;
    PGconn *connection;
};

void database_create(struct database *database); /* And starts it. */
void database_destroy(struct database *database);

void database_start(struct database *database);
void database_crash(struct database *database); /* Stops it with no checkpoint and no farewell. */
void database_clear(struct database *database);

/* Runs SQL, and returns the first number that its last statement yields, or 0. */
int64_t database_query(struct database *database, const char *text);
void database_await(struct database *database, const char *text); /* Until that is not 0. */
