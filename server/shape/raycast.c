#include "server/shape/body.h"
#include "server/shape/mesh_parts.h"

struct ray {
    struct vec3 from, way;
    double *end;
    struct vec3 normal;
    bool hit;
};

static void offer(struct ray *ray, double share, struct vec3 normal) {
    if (!(share >= 0 && share <= *ray->end)) return;
    *ray->end = share;
    ray->normal = normal;
    ray->hit = true;
}

static bool offer_triangle(void *context, const struct triangle *triangle) {
    struct ray *ray = context;
    double share;
    if (triangle_meets_line(triangle, ray->from, ray->way, &share))
        offer(ray, share, triangle_normal(triangle));
    return false;
}

/* Where from + s * way is `radius` from the origin. False if nowhere. */
static bool sphere_roots(struct vec3 from, struct vec3 way, double radius, double roots[2]) {
    double square = vec3_square(way);
    if (square == 0) return false;
    double middle = -vec3_dot(from, way) / square,
           spare = radius * radius - vec3_square(vec3_step(from, way, middle));
    if (spare < 0) return false;
    roots[0] = middle - sqrt(spare / square);
    roots[1] = middle + sqrt(spare / square);
    return true;
}

/* A capsule is convex, so the line enters it at the first root of its three parts and leaves at the last. */
static void cast_round(const struct body *body, struct ray *ray) {
    struct segment core = {vec3_scale(body->half_axis, -1), body->half_axis};
    struct vec3 axis = vec3_unit(body->half_axis);
    double along = vec3_dot(ray->from, axis), rate = vec3_dot(ray->way, axis), enter = INFINITY,
           leave = -INFINITY, roots[2];
    for (int part = 0; part < 3; part++) {
        bool side = part == 2;
        struct vec3 from =
            side ? vec3_step(ray->from, axis, -along) : vec3_sub(ray->from, part ? core.to : core.from);
        if (!sphere_roots(from, side ? vec3_step(ray->way, axis, -rate) : ray->way, body->radius, roots))
            continue;
        for (int i = 0; i < 2; i++) {
            if (side && fabs(along + roots[i] * rate) > vec3_length(body->half_axis)) continue;
            enter = least(enter, roots[i]);
            leave = greatest(leave, roots[i]);
        }
    }
    double share = enter >= 0 ? enter : leave;
    if (!isfinite(share)) return;
    struct vec3 point = vec3_step(ray->from, ray->way, share);
    offer(ray, share, vec3_sub(point, segment_nearest_point(core, point)));
}

static bool meets_box(const struct mesh *mesh, const struct ray *ray) {
    struct vec3 way = vec3_scale(ray->way, *ray->end / 2),
                middle = vec3_sub(vec3_add(ray->from, way), mesh->centre);
    struct vec3 half = vec3_add(mesh->half, vec3_splat(vec3_largest(mesh->rounding) +
                                                       1e-12 * vec3_largest(vec3_abs(way)))),
                size = vec3_abs(way);
    struct vec3 across = vec3(half.y * size.z + half.z * size.y, half.z * size.x + half.x * size.z,
                              half.x * size.y + half.y * size.x);
    return greatest(vec3_largest(vec3_sub(vec3_abs(middle), vec3_add(half, size))),
                    vec3_largest(vec3_sub(vec3_abs(vec3_cross(middle, way)), across))) <= 0;
}

static void cast_terrain(const struct terrain *terrain, struct ray *ray) {
    double share;
    struct vec3 normal;
    if (terrain_raycast(terrain, ray->from, vec3_step(ray->from, ray->way, *ray->end), &share, &normal))
        offer(ray, share * *ray->end, normal);
}

bool body_raycast(const struct body *body, struct vec3 from, struct vec3 way, double *end,
                  struct vec3 *normal) {
    struct ray ray = {.from = vec3_sub(from, body->position), .way = way, .end = end};
    if (body->kind == BODY_ROUND) {
        cast_round(body, &ray);
    } else {
        ray.from = mat3_apply(&body->to_local, ray.from);
        ray.way = mat3_apply(&body->to_local, way);
        if (body->kind == BODY_TERRAIN) cast_terrain(body->terrain, &ray);
        else if (meets_box(body->mesh, &ray))
            kernel->visit_ray(&body->mesh->tree, ray.from, ray.way, end, body->mesh->closed, offer_triangle,
                              &ray);
        ray.normal = mat3_apply_transposed(&body->to_local, ray.normal);
    }
    if (ray.hit) *normal = ray.normal;
    return ray.hit;
}
