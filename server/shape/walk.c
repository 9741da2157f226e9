#include "server/shape/walk.h"

/* How far one can go from `point` before leaving the triangle. Running along an edge is not leaving. */
static double room_in(const struct triangle *triangle, struct vec3 normal, struct vec3 point,
                      struct vec3 direction) {
    double room = INFINITY;
    for (int i = 0; i < 3; i++) {
        struct vec3 inwards = vec3_cross(normal, vec3_sub(triangle->at[(i + 1) % 3], triangle->at[i]));
        double closing = -vec3_dot(inwards, direction);
        if (closing > 0 && closing * closing > 1e-12 * vec3_square(inwards))
            room = least(room, vec3_dot(inwards, vec3_sub(point, triangle->at[i])) / closing);
    }
    return greatest(room, 0);
}

struct fork {
    const struct walker *from;
    struct vec3 facing;
    double best_progress;
    struct surface_point next;
    struct vec3 direction;
};

/* Of the triangles at the walker's feet, keeps the one that takes it furthest. */
static bool consider(void *context, const struct triangle *triangle) {
    struct fork *fork = context;
    const struct walker *walker = fork->from;
    if (vec3_square(vec3_sub(triangle_centre(triangle), triangle_centre(&walker->here.triangle))) == 0)
        return false;
    struct vec3 point = triangle_nearest_point(triangle, walker->here.point),
                step = vec3_sub(point, walker->here.point);
    if (vec3_length(step) > walker->crack_width) return false;
    struct vec3 normal = triangle_unit_normal(triangle), direction = vec3_cross(normal, walker->section);
    /* Where two parts of a solid meet along an edge, their faces line up but are not one surface. */
    if (vec3_square(direction) < 1e-6 || (walker->solid->closed && vec3_dot(normal, fork->facing) < -0.5))
        return false;
    direction = vec3_unit(direction);
    for (int side = 0; side < 2; side++, direction = vec3_scale(direction, -1)) {
        if (vec3_dot(direction, walker->direction) < walker->straightness) continue;
        double progress = room_in(triangle, normal, point, direction) + vec3_dot(step, direction);
        if (progress <= fork->best_progress) continue;
        fork->best_progress = progress;
        fork->next = (struct surface_point){point, *triangle};
        fork->direction = direction;
    }
    return false;
}

bool walker_stride(struct walker *walker, double length) {
    struct vec3 normal = triangle_unit_normal(&walker->here.triangle);
    double room = room_in(&walker->here.triangle, normal, walker->here.point, walker->direction);
    walker->here.point = vec3_step(walker->here.point, walker->direction, least(room, length));
    if (room >= length) return true;
    double least_progress = walker->crack_width / 64;
    struct fork fork = {.from = walker, .facing = normal, .best_progress = least_progress};
    /* The neighbour across the edge is nearly always there, and a narrow search finds little else. */
    for (int wide = 0; wide < 2 && fork.best_progress == least_progress; wide++)
        solid_visit_flat(walker->solid, &walker->here.point, 1, vec3_splat(0),
                         wide ? walker->crack_width : least_progress, nullptr, consider, &fork);
    if (fork.best_progress == least_progress) return false;
    walker->here = fork.next;
    walker->direction = fork.direction;
    return true;
}
