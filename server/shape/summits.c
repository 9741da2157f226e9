/* A plane can cut one shell into many parts. Each part has a highest vertex, which is higher than its
 * neighbours; these lists find all such vertices without looking at the rest.
 *
 * Directions fall into buckets, the squares of a grid on each face of a cube. A vertex is left out of a
 * bucket if one of its edges climbs in all of the bucket's directions. */
#include <stdlib.h>
#include <string.h>

#include "server/bvh/lanes.h"
#include "server/shape/mesh_parts.h"

enum {
    FACE_COUNT = 6,
    FACE_SIDE = 8, /* So a face's buckets are the bits of one word. */
    FACE_BUCKETS = FACE_SIDE * FACE_SIDE,
    BUCKET_COUNT = FACE_COUNT * FACE_BUCKETS,
    TRIANGLES_MIN = 16,
};

/* The buckets of a face in all of whose directions (u, v, 1) the edge climbs. Directions are scaled by
 * eight, so that column c spans u from 2c - 8 to 2c - 6, and rows likewise. */
static uint64_t climbing_buckets(int along_u, int along_v, int along_face) {
    const shorts columns = {-7, -5, -3, -1, 1, 3, 5, 7};
    /* The least that it climbs in each bucket, less the most that rounding the edge can add. */
    shorts lowest = columns * (int16_t)along_u +
                    (int16_t)(8 * along_face - 7 * along_v - abs(along_u) - abs(along_v) - 3 * FACE_SIDE);
    uint64_t buckets = 0;
#pragma GCC unroll 4
    for (int row = 0; row < FACE_SIDE; row += 2, lowest += (int16_t)(4 * along_v))
        buckets |= (uint64_t)shorts_positive_bits(lowest, lowest + (int16_t)(2 * along_v)) << row * FACE_SIDE;
    return buckets;
}

static uint64_t reversed_bits(uint64_t bits) {
    bits = __builtin_bswap64(bits);
    bits = (bits & 0xf0f0f0f0f0f0f0f0) >> 4 | (bits & 0x0f0f0f0f0f0f0f0f) << 4;
    bits = (bits & 0xcccccccccccccccc) >> 2 | (bits & 0x3333333333333333) << 2;
    return (bits & 0xaaaaaaaaaaaaaaaa) >> 1 | (bits & 0x5555555555555555) << 1;
}

/* What climbs from one end in some direction climbs from the other end in the opposite one. */
static void rule_out(const struct mesh *mesh, uint64_t (*possible)[FACE_COUNT], uint32_t from, uint32_t to) {
    struct vec3 edge = vec3_sub(mesh_vertex(mesh, to), mesh_vertex(mesh, from));
    edge = vec3_scale(edge, 1000 / vec3_largest(vec3_abs(edge)));
    const int steps[3] = {(int)edge.x, (int)edge.y, (int)edge.z};
#pragma GCC unroll 6
    for (int face = 0; face < FACE_COUNT; face++) {
        int axis = face / 2;
        uint64_t buckets = climbing_buckets(steps[(axis + 1) % 3], steps[(axis + 2) % 3],
                                            face % 2 ? -steps[axis] : steps[axis]);
        possible[from][face] &= ~buckets;
        possible[to][face ^ 1] &= ~reversed_bits(buckets);
    }
}

/* Counts each bucket's vertices into cursors[bucket], storing them too once there is room. */
static void deal(struct mesh *mesh, uint64_t (*possible)[FACE_COUNT], uint32_t *cursors) {
    for (uint32_t vertex = 0; vertex < mesh->source.vertex_count; vertex++) {
        for (int face = 0; face < FACE_COUNT; face++) {
            for (uint64_t rest = possible[vertex][face]; rest; rest &= rest - 1) {
                uint32_t place = cursors[face * FACE_BUCKETS + __builtin_ctzll(rest)]++;
                if (mesh->summits.vertices) mesh->summits.vertices[place] = vertex;
            }
        }
    }
}

static bool list_summits(struct mesh *mesh, uint64_t (*possible)[FACE_COUNT]) {
    for (uint32_t i = 0; i < mesh->blocking_count; i++)
        for (int corner = 0; corner < 3; corner++)
            memset(possible[mesh->triangles[i][corner]], 0xff, sizeof *possible);
    for (uint32_t i = 0; i < mesh->blocking_count; i++) {
        for (int corner = 0; corner < 3; corner++) {
            uint32_t from = mesh->triangles[i][corner], to = mesh->triangles[i][(corner + 1) % 3];
            if (from < to || !mesh->closed) rule_out(mesh, possible, from, to);
        }
    }
    uint32_t cursors[BUCKET_COUNT] = {}, *starts = mesh->summits.starts;
    deal(mesh, possible, cursors);
    starts[0] = 0;
    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++)
        starts[bucket + 1] = starts[bucket] + cursors[bucket];
    mesh->summits.vertices = malloc(starts[BUCKET_COUNT] * sizeof *mesh->summits.vertices);
    if (!mesh->summits.vertices) return false;
    memcpy(cursors, starts, sizeof cursors);
    deal(mesh, possible, cursors);
    return true;
}

bool summits_build(struct mesh *mesh) {
    if (mesh->blocking_count < TRIANGLES_MIN || mesh->source.vertex_count > UINT16_MAX) return true;
    uint64_t (*possible)[FACE_COUNT] = calloc(mesh->source.vertex_count, sizeof *possible);
    mesh->summits.starts = malloc((BUCKET_COUNT + 1) * sizeof *mesh->summits.starts);
    bool done = possible && mesh->summits.starts && list_summits(mesh, possible);
    free(possible);
    return done;
}

uint32_t summits_towards(const struct summits *summits, struct vec3 direction, const uint16_t **vertices) {
    struct vec3 size = vec3_abs(direction);
    int axis = vec3_largest_axis(size);
    int bucket = 2 * axis + (direction.at[axis] < 0);
    for (int step = 2; step > 0; step--)
        bucket = bucket * FACE_SIDE +
                 (int)clamp((direction.at[(axis + step) % 3] / size.at[axis] + 1) * FACE_SIDE / 2, 0,
                            FACE_SIDE - 1);
    *vertices = summits->vertices + summits->starts[bucket];
    return summits->starts[bucket + 1] - summits->starts[bucket];
}
