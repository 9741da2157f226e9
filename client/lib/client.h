/* client.h: the inside of a client. client.c queues requests and hands out replies; transfer.c moves bytes.
 */
#pragma once

#include "client/lib/codec.h"
#include "client/lib/dialer.h"

enum { RESULT_BYTES_MAX = 512 };

struct pending {
    uint64_t tag;
    uint64_t end;            /* Where it ends among all the bytes ever queued. */
    const struct call *call; /* nullptr for a packed request. */
    struct edited *world;    /* Of an edit in a world. */
    size_t reply_size;
    enum canplace_status loss; /* Unless CANPLACE_OK, there is no reply. */
    uint32_t id;
    bool is_edit, is_batch; /* A part of a batch with `more` is no edit. */
    bool deletes_world;
};

struct canplace_client {
    struct dialer dialer;
    struct buffer output;
    uint64_t written;     /* Of all the bytes ever queued. */
    uint64_t settled;     /* Where the last request that has a reply or a loss ends. */
    struct buffer queue;  /* Of struct pending, oldest first. */
    size_t settled_count; /* So many at the queue's head have a reply or a loss. */
    struct buffer input;  /* Their replies, then part of the next. */
    size_t whole_input;   /* The size of those replies. */
    struct frame frame;   /* The scan of that part. */
    int64_t deadline_ns;  /* For the oldest request that waits; 0 until it is first waited for. */
    int64_t last_reply_ns;
    uint32_t last_id;
    bool daemon_holds_parts; /* The last batch answered had `more`. */
    bool batch_open;         /* The last batch queued had `more`. */
    bool batch_lost;         /* Its connection is gone, so the remaining parts must not be applied alone. */
    msgpack_zone zone;
    alignas(8) char result[RESULT_BYTES_MAX];
    char message[1024], loss_message[960];
};

static inline struct pending *client_pending(const struct canplace_client *client, size_t index) {
    return (struct pending *)(client->queue.data + client->queue.start) + index;
}

enum canplace_status client_call(struct canplace_client *client, const struct call *call, const void *args,
                                 void *out);
enum canplace_status client_send(struct canplace_client *client, const struct call *call, const void *args,
                                 uint64_t tag);

/* Blocks until there is a connection, or the dialer says why not. */
bool transfer_connect(struct canplace_client *client);
/* Moves bytes until `count` requests are settled or `wait_ms` (-1: no limit) has passed. */
void transfer_until(struct canplace_client *client, size_t count, int wait_ms);
void transfer_restart_scan(struct canplace_client *client);
