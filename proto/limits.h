/* limits.h: what one request, and one connection, may hold. `info` and the protocol reference print this
 * list. */
#pragma once

#define LIMIT_LIST(X)                                                                                        \
    X(MESSAGE_BYTES, "message_bytes", 128 << 20, "Bytes in one message.")                                    \
    X(MESSAGE_ITEMS, "message_items", 1 << 25, "MessagePack values in one message.")                         \
    X(MESSAGE_DEPTH, "message_depth", 32, "Arrays and maps inside each other.")                              \
    X(NAME_BYTES, "name_bytes", 1024, "Bytes of UTF-8 in an id or a name.")                                  \
    X(NAMES, "names", 1 << 16, "Ids in `ignore`, or names in `builders`.")                                   \
    X(POINTS, "points", 1 << 20, "Points in one query.")                                                     \
    X(VERTICES, "vertices", 1 << 24, "Vertices in one mesh.")                                                \
    X(TRIANGLES, "triangles", 1 << 24, "Triangles in one mesh.")                                             \
    X(CORNERS, "corners", 1 << 22, "Corners in all the rings of one polygon.")                               \
    X(TERRAIN_SIDE, "terrain_side", 4097, "Samples along one side of a terrain.")                            \
    X(PIECES, "pieces", 4096, "Pieces in a blueprint, or obstacles in `extra`.")                             \
    X(BATCH_REQUESTS, "batch_requests", 1 << 23, "Requests in a batch, all its parts together.")             \
    X(HELD_MEBIBYTES, "held_mebibytes", 4096, "MiB in all the parts of a batch or of a restore.")            \
    X(PAGE_ITEMS, "page_items", 10000, "Items in one page of a list; a larger `limit` is lowered to it.")    \
    X(STEPS, "steps", 50000000, "Work in one query or `place`, in steps of some tens of nanoseconds.")       \
    X(REPLY_BYTES, "reply_bytes", 256 << 20, "Bytes in the reply to `contains` or `locate`.")                \
    X(UNSENT_BYTES, "unsent_bytes", 1 << 20,                                                                 \
      "Replies that a client has not taken, before the daemon stops reading.")                               \
    X(PENDING_EDITS, "pending_edits", 20480,                                                                 \
      "A connection's unanswered edits, before the daemon stops reading.")                                   \
    X(PENDING_BYTES, "pending_bytes", 16 << 20, "The same in bytes.")                                        \
    X(STALL_SECONDS, "stall_seconds", 60, "How long a client may stop in mid-message, or take no replies.")  \
    X(GUEST_BYTES, "guest_bytes", 4096, "Bytes in one message before `auth`, where there are tokens.")       \
    X(GUEST_MESSAGES, "guest_messages", 32, "Messages before `auth`.")                                       \
    X(GUEST_SECONDS, "guest_seconds", 10, "Time before `auth`.")

enum {
#define X(name, key, value, meaning) LIMIT_##name = (value),
    LIMIT_LIST(X)
#undef X
};
