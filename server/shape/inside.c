/* Is a point in a mesh? The box, then the grid, then the winding number. */
#include <string.h>

#include "server/shape/body.h"
#include "server/shape/mesh_parts.h"

bool mesh_holds(const struct mesh *mesh, struct vec3 point) {
    if (!mesh->solid || !box_holds(mesh_box(mesh), point)) return false;
    enum cell_state state = grid_state(&mesh->grid, grid_cell(&mesh->grid, point));
    return state == CELL_UNKNOWN ? winding_is_solid(mesh, mesh_winding(mesh, point)) : state == CELL_INSIDE;
}

struct surface_search {
    struct vec3 point, per_rounding;
};

static bool within_rounding(void *context, const struct triangle *triangle) {
    const struct surface_search *search = context;
    struct triangle scaled;
    for (int i = 0; i < 3; i++)
        scaled.at[i] = vec3_mul(vec3_sub(triangle->at[i], search->point), search->per_rounding);
    return vec3_square(triangle_nearest_point(&scaled, vec3_splat(0))) <= 1;
}

static bool on_surface(const struct mesh *mesh, struct vec3 point) {
    struct surface_search search = {point,
                                    vec3(1 / mesh->rounding.x, 1 / mesh->rounding.y, 1 / mesh->rounding.z)};
    double radius = vec3_largest(mesh->rounding);
    return kernel->visit_near(&mesh->tree, point, &radius, within_rounding, &search);
}

static bool near_box(const struct mesh *mesh, struct vec3 point) {
    return vec3_largest(
               vec3_sub(vec3_abs(vec3_sub(point, mesh->centre)), vec3_add(mesh->half, mesh->rounding))) <= 0;
}

bool mesh_contains(const struct mesh *mesh, struct vec3 point) {
    if (!near_box(mesh, point)) return false;
    enum cell_state state = grid_state(&mesh->grid, grid_cell(&mesh->grid, point));
    if (state != CELL_UNKNOWN) return state == CELL_INSIDE;
    bool near_surface = true;
    return (mesh->solid && winding_is_solid(mesh, mesh_winding_near(mesh, point, &near_surface))) ||
           (near_surface && on_surface(mesh, point));
}

/* A point that is still undecided, in the frame of its mesh. */
struct pending {
    struct vec3 point;
    const struct mesh *mesh;
    uint32_t cell, number;
};

static void settle_by_rays(const struct pending *const *pending, size_t count, bool *inside) {
    struct axis_ray rays[AXIS_RAYS_MAX];
    for (size_t i = 0; i < count; i++) mesh_aim_ray(pending[i]->mesh, pending[i]->point, &rays[i]);
    kernel->count_crossings(rays, count);
    for (size_t i = 0; i < count; i++) {
        const struct mesh *mesh = pending[i]->mesh;
        inside[pending[i]->number] = rays[i].unsure
                                         ? mesh_contains(mesh, pending[i]->point)
                                         : winding_is_solid(mesh, mesh_ray_winding(mesh, &rays[i]));
    }
}

/* The steps of mesh_contains, each for all the points before the next. */
int64_t bodies_contain(const struct body *const *bodies, const struct vec3 *const *points, size_t count,
                       bool *restrict inside) {
    struct pending pending[BODIES_BATCH], *end = pending;
    int64_t steps = 0;
    memset(inside, false, count);
    for (size_t i = 0; i < count; i++) {
        const struct body *body = bodies[i];
        if (__builtin_expect(body->kind != BODY_MESH || !body->mesh->solid || body->mesh->dipoles, false)) {
            inside[i] = body_contains(body, *points[i]);
            steps += body->kind == BODY_MESH ? mesh_point_steps(body->mesh) : 1;
            continue;
        }
        struct vec3 point = mat3_apply(&body->to_local, vec3_sub(*points[i], body->position));
        end->point = point, end->mesh = body->mesh, end->number = i;
        end += near_box(body->mesh, point);
    }
    for (struct pending *at = pending; at < end; at++) {
        at->cell = grid_cell(&at->mesh->grid, at->point);
        if (at->cell != NO_CELL) __builtin_prefetch(at->mesh->grid.cells.states + at->cell / 4);
    }
    const struct pending *unknown[BODIES_BATCH];
    size_t kept = 0;
    for (const struct pending *at = pending; at < end; at++) {
        enum cell_state state = grid_state(&at->mesh->grid, at->cell);
        inside[at->number] = state == CELL_INSIDE;
        unknown[kept] = at;
        kept += state == CELL_UNKNOWN;
    }
    for (size_t i = 0; i < kept; i++) steps += mesh_point_steps(unknown[i]->mesh);
    for (size_t first = 0; first < kept; first += AXIS_RAYS_MAX)
        settle_by_rays(unknown + first, kept - first < AXIS_RAYS_MAX ? kept - first : AXIS_RAYS_MAX, inside);
    return steps;
}
