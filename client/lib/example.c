/* cc example.c $(pkg-config --cflags --libs canplace) && ./a.out [HOST:PORT]
 *
 * Asks where along a line a crate fits: once blocking, then pipelined, as a game loop would. */
#include <canplace.h>
#include <stdio.h>

static void report(unsigned x, const struct canplace_verdict *verdict) {
    if (verdict->ok) printf("x = %u: ok\n", x);
    else printf("x = %u: %s %s\n", x, verdict->reason, verdict->object ? verdict->object : "");
}

int main(int argc, char **argv) {
    struct canplace_client *client;
    struct canplace_options options = {.address = argc > 1 ? argv[1] : NULL};
    enum canplace_status status = canplace_connect(&options, &client);

    double size[] = {1, 1, 1}, position[] = {0, 0, 0};
    struct canplace_check_args crate = {.piece = {.box = size, .position = position}};
    struct canplace_verdict verdict;
    if (status == CANPLACE_OK) status = canplace_check(client, &crate, &verdict);
    if (status == CANPLACE_OK) report(0, &verdict);

    for (unsigned x = 4; status == CANPLACE_OK && x <= 12; x += 4) {
        position[0] = x;
        status = canplace_send_check(client, &crate, x);
    }
    /* A game would call this once a frame with a wait of 0, which never blocks. */
    struct canplace_reply reply;
    while (status == CANPLACE_OK && canplace_poll(client, -1, &reply))
        if ((status = reply.status) == CANPLACE_OK) report((unsigned)reply.tag, reply.result);

    if (status != CANPLACE_OK)
        fprintf(stderr, "%s: %s\n", canplace_status_name(status), canplace_message(client));
    canplace_close(client);
    return status != CANPLACE_OK;
}
