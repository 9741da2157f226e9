/* rig.h: a daemon with a store in $TMPDIR, and traffic for it, for the benchmarks that go over TCP. */
#pragma once

#include <time.h>

#include "proto/frame.h"
#include "server/base/random.h"
#include "server/rpc/reply.h"
#include "tests/support/daemon.h"

enum { KIT_SIZE = 16 };

extern struct random dice;
extern bool missed; /* Whether `report` has seen a target missed. */

double seconds_on(clockid_t clock);
double now_s();
void note(const char *what, double value, const char *unit);
/* `sign` is '<' or '>'. */
void report(const char *what, double value, const char *unit, char sign, double target);

struct rig {
    struct daemon daemon;
    struct peer *peer;
    char *folder;
    const char *threads; /* Or nullptr for the default. */
};

void rig_start(struct rig *rig);
void rig_end(struct rig *rig);
double daemon_cpu_s(const struct rig *rig);
double peak_mb(const struct rig *rig);

struct reply_map start_request(struct buffer *out, const char *method);
void put_numbered(struct buffer *out, const char *format, unsigned long long number);
void pack_mesh(struct buffer *out, unsigned number, int cuts);
/* A piece of the kit, anywhere on a square of this side. Ids are in no order, the store's worst case. */
void pack_piece(struct buffer *out, const char *method, uint64_t id, double side);

/* Counts the replies that arrive on a socket, and those of them that say ok. */
struct tally {
    int socket;
    struct buffer input;
    struct frame frame;
    size_t replies, oks;
};

void tally_receive(struct tally *tally);
/* Sends `count` requests as fast as they are taken. Returns how many were ok. */
size_t pipeline(struct peer *peer, const struct buffer *requests, size_t count);
struct buffer pack_pieces(const char *method, uint64_t first_id, size_t count, double side);
void put_objects(struct rig *rig, size_t count, double side);
void put_kit(struct rig *rig, int cuts);
struct world;
void put_world(struct rig *rig, const struct world *world);        /* As the daemon's `default`. */
double percentile(double *values, size_t count, unsigned percent); /* Sorts them. */
