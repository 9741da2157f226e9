/* client ADDRESS: microseconds for a check, a pipelined check, and contains of 1,000 and 10,000 points,
 * through libcanplace. tests/bench/clients/run starts the daemon. */
#include <err.h>
#include <stdio.h>
#include <uv.h>

#include "client/lib/canplace.h"

enum { PIPELINED = 1000, POINTS_MAX = 10000 };

static struct canplace_client *client;
static const struct canplace_check_args house = {
    .piece = {.mesh = "house", .position = (double[]){0, 20, 0}}};
static double points[POINTS_MAX][3];

static void succeed(enum canplace_status status) {
    if (status != CANPLACE_OK) errx(2, "%s", canplace_message(client));
}

static void check(size_t count) {
    struct canplace_verdict verdict;
    for (size_t i = 0; i < count; i++) succeed(canplace_check(client, &house, &verdict));
}

static void check_pipelined(size_t count) {
    struct canplace_reply reply;
    for (size_t i = 0; i < count; i++) succeed(canplace_send_check(client, &house, i));
    while (canplace_poll(client, -1, &reply)) succeed(reply.status);
}

static void contains(size_t count) {
    struct canplace_found found;
    succeed(canplace_contains(
        client, &(struct canplace_contains_args){.points = {.doubles = points[0], .count = count}}, &found));
}

static double best_us(void (*action)(size_t), size_t count, int times) {
    uint64_t best = UINT64_MAX;
    for (int pass = 0; pass < 3; pass++) {
        uint64_t start = uv_hrtime();
        for (int i = 0; i < times; i++) action(count);
        uint64_t spent = uv_hrtime() - start;
        best = spent < best ? spent : best;
    }
    return (double)best / 1e3 / times;
}

int main(int argc, char **argv) {
    if (argc != 2) errx(2, "usage: client ADDRESS");
    succeed(canplace_connect(&(struct canplace_options){.address = argv[1]}, &client));
    for (int i = 0; i < POINTS_MAX; i++)
        points[i][0] = i % 20 - 10, points[i][1] = i % 7 - 5, points[i][2] = i % 19 - 9;
    printf("%.1f ", best_us(check, 1, 2000));
    printf("%.1f ", best_us(check_pipelined, PIPELINED, 20) / PIPELINED);
    printf("%.1f ", best_us(contains, POINTS_MAX / 10, 100));
    printf("%.1f\n", best_us(contains, POINTS_MAX, 10));
    canplace_close(client);
    return 0;
}
