#include "server/geometry/convex.h"

/* Rounding can make a collapsed polygon cross a plane many times; such corners add nothing. */
static void add_corner(struct convex *polygon, struct vec3 corner) {
    if (polygon->count < CONVEX_CORNERS_MAX) polygon->at[polygon->count++] = corner;
}

bool convex_cut(struct convex *polygon, struct plane plane, struct convex *under) {
    double height[CONVEX_CORNERS_MAX];
    int under_count = 0, count = polygon->count;
    for (int i = 0; i < count; i++) under_count += (height[i] = plane_height(plane, polygon->at[i])) < 0;
    if (under) under->count = 0;
    if (under_count == 0) return count > 0;
    if (under_count == count) {
        if (under) convex_copy(under, polygon);
        polygon->count = 0;
        return false;
    }
    struct convex whole;
    convex_copy(&whole, polygon);
    polygon->count = 0;
    for (int i = 0; i < count; i++) {
        int next = i + 1 < count ? i + 1 : 0;
        if (height[i] >= 0) add_corner(polygon, whole.at[i]);
        else if (under) add_corner(under, whole.at[i]);
        if ((height[i] < 0) == (height[next] < 0)) continue;
        struct vec3 crossing = vec3_mix(whole.at[i], whole.at[next], height[i] / (height[i] - height[next]));
        add_corner(polygon, crossing);
        if (under) add_corner(under, crossing);
    }
    return true;
}

struct vec3 convex_centre(const struct convex *polygon) {
    struct vec3 sum = vec3_splat(0);
    for (int i = 1; i < polygon->count; i++) sum = vec3_add(sum, vec3_sub(polygon->at[i], polygon->at[0]));
    return vec3_step(polygon->at[0], sum, 1.0 / polygon->count);
}

struct box convex_bounds(const struct convex *polygon) {
    struct box box = box_empty();
    for (int i = 0; i < polygon->count; i++) box = box_with(box, polygon->at[i]);
    return box;
}

static void add_face(struct padding *padding, struct vec3 point, struct vec3 inwards, double margin) {
    padding->planes[padding->count++] = plane_raised(plane_through(point, inwards), -margin);
}

void padding_init(struct padding *padding, const struct triangle *triangle, double margin) {
    struct vec3 normal = triangle_unit_normal(triangle), edges[3];
    padding->count = 0;
    add_face(padding, triangle->at[0], normal, margin);
    add_face(padding, triangle->at[0], vec3_scale(normal, -1), margin);
    for (int i = 0; i < 3; i++) {
        edges[i] = vec3_unit(vec3_sub(triangle->at[(i + 1) % 3], triangle->at[i]));
        add_face(padding, triangle->at[i], vec3_cross(normal, edges[i]), margin);
    }
    /* An acute corner is bevelled, or its padding would reach far past it. */
    for (int i = 0; i < 3; i++)
        if (vec3_dot(edges[i], edges[(i + 2) % 3]) < 0)
            add_face(padding, triangle->at[i], vec3_unit(vec3_sub(edges[i], edges[(i + 2) % 3])), margin);
}
