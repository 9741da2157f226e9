/* daemon_fixture.h: a daemon in memory and one connection to it, new for each test. */
#pragma once

#include "tests/support/daemon.h"

static struct daemon server;
static struct peer *peer;

static int start_server(void **) {
    daemon_start(&server, "--memory", "--threads", "2", nullptr);
    peer = peer_open(&server);
    return 0;
}

static int stop_server(void **) {
    peer_close(peer);
    daemon_stop(&server);
    return 0;
}

#define SERVED_TEST(name) cmocka_unit_test_setup_teardown(name, start_server, stop_server)
