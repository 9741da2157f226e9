/* The generalised winding number (Jacobson et al. 2013): the crossings of one ray, plus a term for the rim of
 * an open mesh. Where the rim is long, an estimate from the tree is quicker. */
#include <stdlib.h>
#include <string.h>

#include "server/shape/mesh_parts.h"

enum { EXACT_RIM_MAX = 1024 };

/* A cluster is replaced by its dipole beyond this many of its radii. */
constexpr double FAR_RADII = 3.0;

struct cluster {
    struct vec3 area, moment; /* Sums of area times normal, and of area times centre. */
    double weight;
};

static void cluster_add(struct cluster *sum, struct cluster part) {
    *sum = (struct cluster){vec3_add(sum->area, part.area), vec3_add(sum->moment, part.moment),
                            sum->weight + part.weight};
}

static struct cluster summarise(struct mesh *mesh, uint32_t child) {
    struct cluster sum = {};
    for (int lane = 0; lane < TREE_WIDTH; lane++) {
        if (child & TREE_LEAF) {
            struct triangle triangle = leaf_triangle(&mesh->tree.leaves[child_number(child)], lane);
            struct vec3 area = vec3_scale(triangle_normal(&triangle), 0.5);
            cluster_add(&sum,
                        (struct cluster){area, vec3_scale(triangle_centre(&triangle), vec3_length(area)),
                                         vec3_length(area)});
            continue;
        }
        const struct tree_node *node = &mesh->tree.nodes[child];
        if (!(node->used >> lane & 1)) continue;
        struct cluster part = summarise(mesh, node->child[lane]);
        struct box box = node_box(node, lane);
        struct vec3 centre = part.weight > 0 ? vec3_scale(part.moment, 1 / part.weight) : box_centre(box);
        struct dipole_node *dipole = &mesh->dipoles[child];
        for (int axis = 0; axis < 3; axis++) {
            dipole->centre[axis][lane] = (float)centre.at[axis];
            dipole->area[axis][lane] = (float)part.area.at[axis];
        }
        dipole->far_squared[lane] =
            (float)(FAR_RADII * FAR_RADII *
                    vec3_square(vec3_max(vec3_sub(box.hi, centre), vec3_sub(centre, box.lo))));
        cluster_add(&sum, part);
    }
    return sum;
}

bool dipoles_build(struct mesh *mesh) {
    if (mesh->rim_count <= EXACT_RIM_MAX) return true;
    size_t size = mesh->tree.node_count * sizeof *mesh->dipoles;
    mesh->dipoles = aligned_alloc(alignof(struct dipole_node), size);
    if (!mesh->dipoles) return false;
    memset(mesh->dipoles, 0, size);
    for (uint32_t node = 0; node < mesh->tree.node_count; node++)
        for (int lane = 0; lane < TREE_WIDTH; lane++) mesh->dipoles[node].far_squared[lane] = INFINITY;
    summarise(mesh, mesh->tree.root);
    return true;
}

struct careful_ray {
    struct vec3 from, way;
    int count;
};

static bool count_crossing(void *context, const struct triangle *triangle) {
    struct careful_ray *ray = context;
    double share;
    if (triangle_meets_line(triangle, ray->from, ray->way, &share) && share > 0)
        ray->count += vec3_dot(triangle_normal(triangle), ray->way) > 0 ? 1 : -1;
    return false;
}

/* In double precision, along a direction in which no drawn edge or face lies. */
static double careful_winding(const struct mesh *mesh, struct vec3 point) {
    struct careful_ray ray = {point, vec3_unit(vec3(M_1_PI, M_SQRT2, M_LN2)), 0};
    double end = 2 * (vec3_length(point) + vec3_length(vec3_of_floats(mesh->tree.extent)));
    kernel->visit_ray(&mesh->tree, point, ray.way, &end, true, count_crossing, &ray);
    double skirt = 0;
    for (uint32_t i = 0; i < mesh->rim_count; i++) {
        struct segment edge = rim_edge(mesh, i);
        struct vec3 a = vec3_unit(vec3_sub(edge.from, point)), b = vec3_unit(vec3_sub(edge.to, point));
        a = vec3_sub(a, ray.way), b = vec3_sub(b, ray.way);
        skirt += atan2(vec3_dot(vec3_cross(a, b), ray.way), vec3_dot(a, b));
    }
    return ray.count - skirt / (2 * M_PI);
}

/* Heads for the nearest face of the mesh's box. */
void mesh_aim_ray(const struct mesh *mesh, struct vec3 point, struct axis_ray *ray) {
    static const int frames[3][2][3] = {
        {{1, 2, 0}, {2, 1, 0}}, {{2, 0, 1}, {0, 2, 1}}, {{0, 1, 2}, {1, 0, 2}}};
    struct vec3 offset = vec3_sub(point, mesh->centre);
    int axis = vec3_largest_axis(vec3_sub(vec3_abs(offset), mesh->half));
    bool backwards = offset.at[axis] < 0;
    const int *axes = frames[axis][backwards];
    *ray = (struct axis_ray){.tree = &mesh->tree,
                             .origin = {(float)point.x, (float)point.y, (float)point.z},
                             .axes = {axes[0], axes[1], axes[2]},
                             .sign = 1 - 2 * (float)backwards};
}

float mesh_ray_winding(const struct mesh *mesh, const struct axis_ray *ray) {
    return (float)ray->count +
           (mesh->closed ? 0 : kernel->rim_winding(mesh->rim, rim_block_count(mesh), ray));
}

struct near_triangles {
    struct vec3 point;
    double winding;
    bool any;
};

static bool add_near_triangle(void *context, const struct triangle *triangle) {
    struct near_triangles *near = context;
    struct vec3 a = vec3_unit(vec3_sub(triangle->at[0], near->point)),
                b = vec3_unit(vec3_sub(triangle->at[1], near->point)),
                c = vec3_unit(vec3_sub(triangle->at[2], near->point));
    near->winding +=
        atan2(vec3_dot(a, vec3_cross(b, c)), 1 + vec3_dot(a, b) + vec3_dot(b, c) + vec3_dot(c, a)) /
        (2 * M_PI);
    near->any = true;
    return false;
}

double mesh_winding_near(const struct mesh *mesh, struct vec3 point, bool *near_surface) {
    struct axis_ray ray;
    mesh_aim_ray(mesh, point, &ray);
    if (mesh->dipoles) {
        struct near_triangles near = {.point = point};
        double far =
            kernel->estimate_winding(&mesh->tree, mesh->dipoles, ray.origin, add_near_triangle, &near);
        *near_surface = near.any;
        return far + near.winding;
    }
    kernel->count_crossings(&ray, 1);
    *near_surface = ray.unsure;
    return ray.unsure ? careful_winding(mesh, point) : mesh_ray_winding(mesh, &ray);
}

double mesh_winding(const struct mesh *mesh, struct vec3 point) {
    return mesh_winding_near(mesh, point, &(bool){false});
}
