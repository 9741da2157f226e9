/* load [TRIANGLES]: how long `canplaced --load` takes to serve a GLB of one closed mesh, a bumpy torus. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tests/support/studio.h"

enum { JSON_SIZE = 1024, RUNS = 5 };

/* Returns the number of triangles. */
static size_t write_torus(const char *path, uint32_t side) {
    uint32_t count = side * side, vertices_size = count * 12, size = count * 36;
    FILE *out = fopen(path, "w");
    assert_non_null(out);
    fwrite((uint32_t[]){0x46546c67, 2, 28 + JSON_SIZE + size, JSON_SIZE, 0x4e4f534a}, 4, 5, out);
    int used = fprintf(
        out,
        "{\"asset\": {\"version\": \"2.0\"}, \"scenes\": [{\"nodes\": [0]}], \"nodes\": [{\"mesh\": 0}],"
        "\"meshes\": [{\"primitives\": [{\"attributes\": {\"POSITION\": 0}, \"indices\": 1}]}],"
        "\"buffers\": [{\"byteLength\": %u}], \"bufferViews\": [{\"buffer\": 0, \"byteLength\": %u}], "
        "\"accessors\": ["
        "{\"bufferView\": 0, \"componentType\": 5126, \"count\": %u, \"type\": \"VEC3\"},"
        "{\"bufferView\": 0, \"byteOffset\": %u, \"componentType\": 5125, \"count\": %u, \"type\": "
        "\"SCALAR\"}]}",
        size, size, count, vertices_size, 6 * count);
    fprintf(out, "%*s", JSON_SIZE - used, "");
    fwrite((uint32_t[]){size, 0x4e4942}, 4, 2, out);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = i / side;
        double a = 2 * M_PI * row / side, b = 2 * M_PI * (i % side) / side;
        double radius = 20 + (6 + 0.3 * sin(9 * a) * cos(7 * b)) * cos(b);
        fwrite((float[]){radius * cos(a), 6 * sin(b), radius * sin(a)}, 4, 3, out);
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t along = i - i % side + (i + 1) % side, across = (i + side) % count,
                 both = (along + side) % count;
        fwrite((uint32_t[]){i, along, both, i, both, across}, 4, 6, out);
    }
    assert_int_equal(fclose(out), 0);
    return 2 * (size_t)count;
}

static double now() {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
    double wanted = argc > 1 ? strtod(argv[1], nullptr) : 1e6;
    if (!(wanted >= 18 && wanted <= 1e7) || studio_open_folder(nullptr) != 0) {
        fputs("usage: load [TRIANGLES], from 18 to 10 million, in the folder that holds build/\n", stderr);
        return 2;
    }
    size_t triangles = write_torus("torus.glb", (uint32_t)ceil(sqrt(wanted / 2)));
    double best = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        double start = now();
        daemon_start(&studio.daemon, "--memory", "--load", "torus.glb", nullptr);
        struct peer *peer = peer_open(&studio.daemon);
        expect(peer, "{'ok': false}", "check", "{'sphere': 1, 'position': [20, 0, 0]}");
        best = fmin(best, now() - start);
        peer_close(peer);
        daemon_stop(&studio.daemon);
    }
    printf("%zu triangles: first answer after %.2f s (best of %d)\n", triangles, best, RUNS);
    return studio_close(nullptr);
}
