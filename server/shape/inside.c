/* Is a point in a mesh? The box, then the grid, then the winding number. */
#include "server/shape/mesh_parts.h"

bool mesh_holds(const struct mesh *mesh, struct vec3 point) {
    if (!mesh->solid || !box_holds(mesh_box(mesh), point)) return false;
    enum cell_state state = grid_state(&mesh->grid, point);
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

bool mesh_contains(const struct mesh *mesh, struct vec3 point) {
    if (!box_holds(box_around(mesh->centre, vec3_add(mesh->half, mesh->rounding)), point)) return false;
    enum cell_state state = grid_state(&mesh->grid, point);
    if (state != CELL_UNKNOWN) return state == CELL_INSIDE;
    float winding;
    if (mesh->solid && mesh_quick_winding(mesh, point, &winding)) return winding_is_solid(mesh, winding);
    return on_surface(mesh, point) || mesh_holds(mesh, point);
}
