/* Picks the points at which a mesh is sampled: most just under its surface and well spread, some deep. */
#include "server/base/random.h"
#include "server/shape/mesh_parts.h"

enum {
    DEEP_COUNT = TREE_WIDTH,
    SHALLOW_COUNT = (PROBE_BLOCK_COUNT - 1) * TREE_WIDTH,
    CANDIDATE_COUNT = 3 * SHALLOW_COUNT,
};

constexpr double SHALLOW_DEPTH = 0.012; /* Of the mesh's size. */

struct probe {
    struct vec3 point;
    double depth;
};

static bool lower_depth(void *context, const struct triangle *triangle) {
    struct probe *probe = context;
    probe->depth =
        least(probe->depth, vec3_distance(triangle_nearest_point(triangle, probe->point), probe->point));
    return false;
}

/* The probe at `point`, with a depth of at most `limit`, or of zero where it is not surely inside. */
static struct probe probe_at(const struct mesh *mesh, struct vec3 point, double limit) {
    struct probe probe = {vec3((float)point.x, (float)point.y, (float)point.z), limit};
    if (!mesh_holds(mesh, probe.point)) return (struct probe){point, 0};
    kernel->visit_near(&mesh->tree, probe.point, &probe.depth, lower_depth, &probe);
    for (int side = 0; !mesh->closed && side < 6; side++)
        if (!mesh_holds(mesh,
                        vec3_step(probe.point, vec3_axis(side / 2), (side % 2 ? 0.9 : -0.9) * probe.depth)))
            return (struct probe){point, 0};
    return probe;
}

/* Tries `depth` under the surface, then less, as a thin part needs. */
static struct probe probe_under(const struct mesh *mesh, struct vec3 point, struct vec3 normal,
                                double depth) {
    for (int attempt = 0; attempt < 3; attempt++, depth /= 3) {
        struct probe probe = probe_at(mesh, vec3_step(point, normal, -depth), depth);
        if (probe.depth > depth / 2) return probe;
    }
    return (struct probe){point, 0};
}

static double triangle_weight(const struct mesh *mesh, uint32_t number) {
    struct triangle triangle = mesh_triangle(mesh, mesh->triangles[number]);
    return vec3_length(triangle_normal(&triangle));
}

/* Spreads `count` tries evenly over the surface's area. Returns how many succeeded. */
static int scatter(const struct mesh *mesh, double total_weight, double depth, struct probe *probes,
                   int count) {
    struct random random = {1};
    int found = 0;
    uint32_t number = 0;
    double passed = triangle_weight(mesh, 0);
    for (int i = 0; i < count; i++) {
        while (passed < total_weight * (i + 0.5) / count && number + 1 < mesh->blocking_count)
            passed += triangle_weight(mesh, ++number);
        struct triangle triangle = mesh_triangle(mesh, mesh->triangles[number]);
        struct vec3 on_edge = vec3_mix(triangle.at[1], triangle.at[2], random_between(&random, 0, 1));
        struct vec3 point = vec3_mix(triangle.at[0], on_edge, sqrt(random_between(&random, 0, 1)));
        probes[found] = probe_under(mesh, point, triangle_unit_normal(&triangle), depth);
        found += probes[found].depth > 0;
    }
    return found;
}

/* Stores up to `wanted` probes from slot `first` on, each the furthest from those before it. */
static void store_spread(struct mesh *mesh, const struct probe *probes, int count, int first, int wanted) {
    double gaps[CANDIDATE_COUNT];
    for (int i = 0; i < count; i++)
        gaps[i] = vec3_square(mesh->half) * 4 + vec3_square(vec3_sub(probes[i].point, mesh->centre));
    for (int slot = first; slot < first + wanted && slot - first < count; slot++) {
        int best = 0;
        for (int i = 1; i < count; i++) best = gaps[i] > gaps[best] ? i : best;
        struct probe_block *block = &mesh->probes[slot / TREE_WIDTH];
        for (int axis = 0; axis < 3; axis++)
            block->point[axis][slot % TREE_WIDTH] = (float)probes[best].point.at[axis];
        block->depth[slot % TREE_WIDTH] = (float)probes[best].depth;
        for (int i = 0; i < count; i++)
            gaps[i] = least(gaps[i], vec3_square(vec3_sub(probes[i].point, probes[best].point)));
    }
}

void probes_build(struct mesh *mesh) {
    if (!mesh->solid) return;
    double total_weight = 0, size = 2 * vec3_largest(mesh->half);
    for (uint32_t i = 0; i < mesh->blocking_count; i++) total_weight += triangle_weight(mesh, i);
    struct probe probes[CANDIDATE_COUNT];
    int count = scatter(mesh, total_weight, SHALLOW_DEPTH * size, probes, CANDIDATE_COUNT);
    store_spread(mesh, probes, count, 0, SHALLOW_COUNT);
    double thickness = 2 * least(least(mesh->half.x, mesh->half.y), mesh->half.z);
    count = scatter(mesh, total_weight, thickness / 3, probes, 3 * DEEP_COUNT);
    store_spread(mesh, probes, count, SHALLOW_COUNT, DEEP_COUNT);
}
