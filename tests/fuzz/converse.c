#include "tests/fuzz/converse.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/frame.h"
#include "server/net/server.h"

static void append_all(struct buffer *out, FILE *file) {
    assert(file);
    char bytes[4096];
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, file)) > 0;) buffer_append(out, bytes, size);
    fclose(file);
}

void append_script(struct buffer *requests, const char *name) { append_all(requests, fopen(name, "rb")); }

struct reply_map append_request(struct buffer *requests, const char *method) {
    reply_array(requests, 4);
    reply_integer(requests, 0);
    reply_integer(requests, 1);
    reply_text(requests, method);
    reply_array(requests, 1);
    return reply_map(requests);
}

static struct server *serve(struct buffer *requests) {
    signal(SIGPIPE, SIG_IGN);
    struct server *server;
    struct error err;
    if (server_create(nullptr, 1, 1, &server, &err) != STATUS_OK) abort();
    int socket = server_connect(server);
    if (write(socket, requests->data, requests->size) != (ssize_t)requests->size) abort();
    shutdown(socket, SHUT_WR);
    struct buffer replies = {};
    append_all(&replies, fdopen(socket, "rb"));
    struct frame frame;
    for (size_t at = 0; at < replies.size; at += frame.size) {
        frame_init(&frame);
        if (frame_scan(&frame, replies.data + at, replies.size - at) != FRAME_WHOLE) abort();
        assert(memcmp(replies.data + at, "\x94\x01", 2) == 0);
    }
    buffer_deinit(&replies);
    buffer_deinit(requests);
    return server;
}

void converse(struct buffer *requests) {
    /* Equal meshes are shared, so a server that keeps the furniture saves building it for each input. */
    static struct server *keeper;
    struct buffer furniture = {};
    if (!keeper) {
        append_script(&furniture, "furniture");
        keeper = serve(&furniture);
    }
    server_destroy(serve(requests));
}
