/* daemon.h: a real canplaced for tests, and terse calls to it. Anything unexpected fails the test.
 *
 *     struct daemon daemon;
 *     daemon_start(&daemon, "--memory", nullptr);
 *     struct peer *peer = peer_open(&daemon);
 *     call(peer, "object.put", "{'id': %d, 'sphere': 1}", 7);
 *     expect(peer, "{'ok': false, 'object': '7'}", "check", "{'box': [1, 1, 1]}");
 *     peer_close(peer);
 *     daemon_stop(&daemon);
 *
 * Arguments are printf formats of JSON in which ' stands for ". A string "0x..." is sent as those raw bytes
 * of MessagePack. A bin in a reply arrives as a string of its bytes. */
#pragma once

#include <jansson.h>
#include <msgpack.h>
#include <sys/types.h>

#include "tests/support/unit.h"

#define PRINTF_LIKE(format_index) [[gnu::format(printf, format_index, (format_index) + 1)]]

struct daemon {
    pid_t pid;
    int port;
    char address[32];  /* HOST:PORT */
    char log[1 << 16]; /* Its standard error, as far as that has been read. */
    size_t log_size, log_awaited;
    int log_fd;
};

/* Runs $CANPLACE_BUILD/canplaced (default: build/) with these flags, which end with nullptr, on a free
 * loopback port. It dies with the calling thread. daemon_start also waits until it serves. */
[[gnu::sentinel]] void daemon_spawn(struct daemon *daemon, ...);
[[gnu::sentinel]] void daemon_start(struct daemon *daemon, ...);

/* Waits for a whole line with `text` after the last one awaited, and returns where the text is. */
const char *daemon_await(struct daemon *daemon, const char *text);

/* Sends `signal` unless it is 0, and waits. Returns the exit status, or 128 plus the fatal signal. */
int daemon_end(struct daemon *daemon, int signal);
void daemon_stop(struct daemon *daemon); /* SIGTERM, and the status must be 0. */

/* A new empty folder under $TMPDIR, and its removal with all in it, which frees `path`. */
char *folder_create();
void folder_remove(char *path);

struct peer;

struct peer *peer_open(const struct daemon *daemon);
struct peer *peer_adopt(int socket);
void peer_close(struct peer *peer);
int peer_socket(const struct peer *peer);

/* Appends a request to `out`. */
PRINTF_LIKE(4)
void pack_request(msgpack_sbuffer *out, uint32_t id, const char *method, const char *format, ...);

PRINTF_LIKE(3) void peer_send(struct peer *peer, const char *method, const char *format, ...);
void peer_send_bytes(struct peer *peer, const void *bytes, size_t size);

/* The next whole reply, [1, id, error, result], or nullptr once the daemon has closed the connection. Like
 * every result here it belongs to the peer, and lasts until the next is received. */
json_t *peer_receive(struct peer *peer);
json_t *peer_result(struct peer *peer); /* The next reply's result. */

PRINTF_LIKE(3) json_t *call(struct peer *peer, const char *method, const char *format, ...);

/* The result must match `wanted`: a map may have more keys, and numbers may differ by a millionth. */
PRINTF_LIKE(4)
json_t *expect(struct peer *peer, const char *wanted, const char *method, const char *format, ...);
PRINTF_LIKE(2) void assert_matches(const json_t *value, const char *format, ...);

/* The call must fail with `code`, and a message that has `words` in it. */
PRINTF_LIKE(5)
void expect_error(struct peer *peer, const char *code, const char *words, const char *method,
                  const char *format, ...);

/* The arguments of `mesh.put` for a pyramid of this height on a square of side 1, less its name. */
#define PYRAMID(height)                                                                                      \
    "'vertices': [[-0.5, 0, -0.5], [0.5, 0, -0.5], [0.5, 0, 0.5], [-0.5, 0, 0.5], [0, " height ", 0]],"      \
    "'triangles': [[0, 1, 2], [0, 2, 3], [1, 0, 4], [2, 1, 4], [3, 2, 4], [0, 3, 4]]"

/* Uploads flat terrain as a bin, and returns the result. */
json_t *put_flat_terrain(struct peer *peer, const char *world, const char *name, int side, float height);

/* Runs a shell command. Returns its exit status. */
PRINTF_LIKE(1) int exit_status_of(const char *format, ...);
