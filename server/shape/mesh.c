#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "server/base/random.h"
#include "server/shape/edges.h"
#include "server/shape/mesh_parts.h"

/* Up to this many shells are quicker to try one by one than through a tree. */
enum { LISTED_SHELLS_MAX = 16 };

static enum status take_triangles(struct mesh *mesh, struct error *err) {
    if (mesh->source.hull) return hull_build(mesh, err);
    size_t size = mesh->source.triangle_count * sizeof *mesh->triangles;
    mesh->triangles = malloc(size);
    if (!mesh->triangles) return error_no_memory(err);
    memcpy(mesh->triangles, mesh->source.triangles, size);
    mesh->triangle_count = mesh->source.triangle_count;
    return STATUS_OK;
}

static uint64_t vertex_hash(const float at[3]) {
    uint32_t bits[3];
    memcpy(bits, at, sizeof bits);
    return scramble(scramble((uint64_t)bits[0] << 32 | bits[1]) + bits[2]);
}

static void measure(struct mesh *mesh) {
    struct box box = box_empty();
    for (uint32_t i = 0; i < mesh->blocking_count; i++) {
        uint64_t sum = 0;
        for (int corner = 0; corner < 3; corner++) {
            box = box_with(box, mesh_vertex(mesh, mesh->triangles[i][corner]));
            sum += vertex_hash(mesh->source.vertices[mesh->triangles[i][corner]]);
        }
        mesh->outline += scramble(sum);
    }
    mesh->centre = box_centre(box);
    mesh->half = vec3_scale(box_size(box), 0.5);
    struct vec3 extent = vec3_max(vec3_abs(box.lo), vec3_abs(box.hi));
    mesh->rounding = vec3_max(vec3_scale(extent, 2.5e-7), vec3_splat(1e-8 * vec3_largest(extent)));
    mesh->report.bounds =
        (struct box){vec3_add(box.lo, mesh->source.origin), vec3_add(box.hi, mesh->source.origin)};
}

/* Then it has no inside, and no query need look for one. */
static bool is_flat(const struct mesh *mesh) {
    struct vec3 normal = vec3_splat(0), corner = mesh_vertex(mesh, mesh->triangles[0][0]);
    for (uint32_t i = 0; i < mesh->blocking_count; i++) {
        struct triangle triangle = mesh_triangle(mesh, mesh->triangles[i]);
        struct vec3 own = triangle_normal(&triangle);
        normal = vec3_step(normal, own, vec3_dot(own, normal) < 0 ? -1 : 1);
    }
    double thickness = 1e-6 * vec3_length(normal) * vec3_largest(mesh->half);
    for (uint32_t i = 0; i < 3 * mesh->blocking_count; i++)
        if (fabs(vec3_dot(normal, vec3_sub(mesh_vertex(mesh, mesh->triangles[i / 3][i % 3]), corner))) >
            thickness)
            return false;
    return true;
}

/* Counts the connected parts, and stores a triangle of each once there is room. */
static void list_shells(struct mesh *mesh, uint32_t *sets, uint8_t *seen) {
    memset(seen, 0, mesh->source.vertex_count);
    mesh->shell_count = 0;
    for (uint32_t i = 0; i < mesh->blocking_count; i++) {
        uint32_t shell = sets_find(sets, mesh->triangles[i][0]);
        if (seen[shell]) continue;
        seen[shell] = true;
        if (mesh->shell_triangles)
            memcpy(mesh->shell_triangles[mesh->shell_count], mesh->triangles[i], sizeof *mesh->triangles);
        mesh->shell_count++;
    }
}

static bool find_shells(struct mesh *mesh) {
    uint32_t *sets = sets_create(mesh->source.vertex_count);
    uint8_t *seen = malloc(mesh->source.vertex_count);
    if (sets && seen) {
        for (uint32_t i = 0; i < mesh->blocking_count; i++)
            for (int corner = 1; corner < 3; corner++)
                sets_join(sets, mesh->triangles[i][0], mesh->triangles[i][corner]);
        list_shells(mesh, sets, seen);
        mesh->shell_triangles = malloc(mesh->shell_count * sizeof *mesh->shell_triangles + 1);
        list_shells(mesh, sets, seen);
    }
    free(sets);
    free(seen);
    mesh->report.shells = mesh->shell_count;
    struct tree_input input = {(const float (*)[3])mesh->source.vertices,
                               (const uint32_t (*)[3])mesh->shell_triangles, mesh->shell_count,
                               mesh->shell_count};
    return mesh->shell_triangles &&
           (mesh->shell_count <= LISTED_SHELLS_MAX || tree_init(&mesh->shell_tree, &input));
}

static enum status build(struct mesh *mesh, struct error *err) {
    enum status status = take_triangles(mesh, err);
    mesh->report.triangles = mesh->triangle_count;
    mesh->report.vertices = mesh->source.vertex_count;
    if (status == STATUS_OK) status = repair_build(mesh, err);
    if (status != STATUS_OK) return status;
    measure(mesh);
    mesh->solid = mesh->source.solid && (mesh->closed || !is_flat(mesh));
    if (!find_shells(mesh) || !dipoles_build(mesh) || !grid_build(mesh) || !summits_build(mesh))
        return error_no_memory(err);
    probes_build(mesh);
    return STATUS_OK;
}

enum status mesh_create(struct mesh_source *source, struct mesh **out, struct error *err) {
    *out = nullptr;
    struct mesh *mesh = aligned_alloc(alignof(struct mesh), sizeof *mesh);
    if (!mesh) {
        mesh_source_deinit(source);
        return error_no_memory(err);
    }
    *mesh = (struct mesh){.source = *source};
    *source = (struct mesh_source){};
    enum status status = build(mesh, err);
    if (status == STATUS_OK) *out = mesh;
    else mesh_destroy(mesh);
    return status;
}

void mesh_destroy(struct mesh *mesh) {
    if (!mesh) return;
    tree_deinit(&mesh->tree);
    tree_deinit(&mesh->shell_tree);
    mesh_source_deinit(&mesh->source);
    free(mesh->grid.cells.states);
    free(mesh->triangles);
    free(mesh->shell_triangles);
    free(mesh->rim);
    free(mesh->dipoles);
    free(mesh->summits.starts);
    free(mesh->summits.vertices);
    free(mesh);
}

const struct mesh_source *mesh_source(const struct mesh *mesh) { return &mesh->source; }
const struct mesh_report *mesh_report(const struct mesh *mesh) { return &mesh->report; }

struct mesh_surface mesh_surface(const struct mesh *mesh) {
    return (struct mesh_surface){mesh->source.origin, (const float (*)[3])mesh->source.vertices,
                                 (const uint32_t (*)[3])mesh->triangles, mesh->source.vertex_count,
                                 mesh->blocking_count};
}

static struct mesh *create_unit_cube() {
    static const uint32_t faces[12][3] = {{0, 4, 6}, {0, 6, 2}, {1, 3, 7}, {1, 7, 5}, {0, 1, 5}, {0, 5, 4},
                                          {2, 6, 7}, {2, 7, 3}, {0, 2, 3}, {0, 3, 1}, {4, 5, 7}, {4, 7, 6}};
    struct vec3 corners[8];
    for (int i = 0; i < 8; i++) corners[i] = vec3((i & 1) - 0.5, (i >> 1 & 1) - 0.5, (i >> 2) - 0.5);
    struct mesh_source source;
    struct mesh *cube = nullptr;
    struct error err;
    if (mesh_source_init(&source, &(struct mesh_upload){corners, 8, faces, 12, false, true}, &err) !=
        STATUS_OK)
        return nullptr;
    return mesh_create(&source, &cube, &err) == STATUS_OK ? cube : nullptr;
}

const struct mesh *mesh_unit_cube() {
    static _Atomic(struct mesh *) shared;
    struct mesh *cube = atomic_load_explicit(&shared, memory_order_acquire), *winner = nullptr;
    if (cube) return cube;
    cube = create_unit_cube();
    if (atomic_compare_exchange_strong(&shared, &winner, cube)) return cube;
    mesh_destroy(cube);
    return winner;
}
