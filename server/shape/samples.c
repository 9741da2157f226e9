#include "server/shape/samples.h"

#include "server/shape/mesh_parts.h"

enum { PROBE_COUNT = PROBE_BLOCK_COUNT * TREE_WIDTH, ROUND_SAMPLE_COUNT = 7 };

/* A hull may be uploaded as bare points; then its own triangles serve. */
static uint32_t triangle_count(const struct mesh *mesh) {
    return mesh->source.triangle_count ? mesh->source.triangle_count : mesh->blocking_count;
}

struct samples samples_by_stride(const struct solid *solid, uint32_t stride) {
    return (struct samples){solid, (triangle_count(solid->mesh) - 1) / stride + 1, stride};
}

struct samples samples_of_screen(const struct solid *solid) {
    if (solid->kind == SOLID_ROUND) return (struct samples){solid, ROUND_SAMPLE_COUNT, 0};
    uint32_t count = 0;
    struct vec3 point;
    for (int i = 0; i < PROBE_COUNT; i++) count += mesh_probe(solid->mesh, i, &point);
    return count ? (struct samples){solid, count, 0}
                 : samples_by_stride(solid, triangle_count(solid->mesh) / PROBE_COUNT + 1);
}

static struct vec3 local_sample(const struct samples *samples, uint32_t number) {
    const struct solid *solid = samples->solid;
    struct vec3 point = vec3_splat(0);
    if (solid->kind == SOLID_ROUND) {
        int axis = (int)number / 2;
        if (axis < 3) point.at[axis] = (number % 2 ? 1 : -1) * (solid->box.hi.at[axis] - solid->radius / 20);
        return point;
    }
    const struct mesh *mesh = solid->mesh;
    if (samples->stride) {
        struct triangle triangle =
            mesh_triangle(mesh, (mesh->source.triangle_count ? mesh->source.triangles
                                                             : mesh->triangles)[number * samples->stride]);
        return triangle_centre(&triangle);
    }
    for (int i = 0; i < PROBE_COUNT; i++)
        if (mesh_probe(mesh, i, &point) && number-- == 0) break;
    return point;
}

struct vec3 samples_at(const struct samples *samples, uint32_t number) {
    return affine_apply(&samples->solid->to_world, local_sample(samples, number));
}
