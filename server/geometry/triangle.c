#include "server/geometry/triangle.h"

static struct segment edge_of(const struct triangle *triangle, int edge) {
    return (struct segment){triangle->at[edge], triangle->at[(edge + 1) % 3]};
}

static struct nearest nearest_of(struct vec3 first, struct vec3 second) {
    return (struct nearest){first, second, vec3_square(vec3_sub(first, second))};
}

static struct nearest nearer(struct nearest a, struct nearest b) { return b.square < a.square ? b : a; }

struct vec3 segment_nearest_point(struct segment segment, struct vec3 point) {
    struct vec3 way = vec3_sub(segment.to, segment.from);
    double along = vec3_dot(vec3_sub(point, segment.from), way), square = vec3_square(way);
    if (along <= 0) return segment.from;
    return along >= square ? segment.to : vec3_step(segment.from, way, along / square);
}

static bool outside_edge(struct segment edge, struct vec3 normal, struct vec3 point) {
    return vec3_dot(vec3_cross(vec3_sub(edge.to, edge.from), vec3_sub(point, edge.from)), normal) <= 0;
}

struct vec3 triangle_nearest_point(const struct triangle *triangle, struct vec3 point) {
    struct vec3 normal = triangle_normal(triangle);
    struct nearest best = {.square = INFINITY};
    for (int i = 0; i < 3; i++) {
        struct segment edge = edge_of(triangle, i);
        if (outside_edge(edge, normal, point))
            best = nearer(best, nearest_of(segment_nearest_point(edge, point), point));
    }
    if (best.square < INFINITY) return best.first;
    return vec3_step(point, normal, vec3_dot(vec3_sub(triangle->at[0], point), normal) / vec3_square(normal));
}

struct nearest segments_nearest(struct segment first, struct segment second) {
    struct vec3 u = vec3_sub(first.to, first.from), v = vec3_sub(second.to, second.from),
                across = vec3_cross(u, v);
    double square = vec3_square(across);
    double share =
        square > 0 ? vec3_dot(vec3_cross(vec3_sub(second.from, first.from), v), across) / square : 0;
    /* From the lines' nearest point, one step to each segment and back settles every clamped case. */
    struct vec3 on_second = segment_nearest_point(second, vec3_step(first.from, u, clamp(share, 0, 1)));
    return nearest_of(segment_nearest_point(first, on_second), on_second);
}

struct nearest segment_triangle_nearest(struct segment first, const struct triangle *second) {
    struct vec3 way = vec3_sub(first.to, first.from);
    struct nearest best = nearest_of(first.from, triangle_nearest_point(second, first.from));
    if (vec3_square(way) == 0) return best;
    double share;
    if (triangle_meets_line(second, first.from, way, &share) && share >= 0 && share <= 1) {
        /* Measured again, because a line that lies almost in the plane gives a poor share. */
        struct vec3 point = vec3_step(first.from, way, share);
        best = nearer(best, nearest_of(point, triangle_nearest_point(second, point)));
    }
    best = nearer(best, nearest_of(first.to, triangle_nearest_point(second, first.to)));
    for (int i = 0; i < 3; i++) best = nearer(best, segments_nearest(first, edge_of(second, i)));
    return best;
}

/* How far `first` must move to clear `second`, along the axis and against it, in lengths of the axis. */
struct clearing {
    double along, against;
};

static struct clearing clearing_of(const struct triangle *first, const struct triangle *second,
                                   struct vec3 axis) {
    double a[3], b[3];
    for (int i = 0; i < 3; i++) {
        a[i] = vec3_dot(vec3_sub(first->at[i], first->at[0]), axis);
        b[i] = vec3_dot(vec3_sub(second->at[i], first->at[0]), axis);
    }
    return (struct clearing){greatest(greatest(b[0], b[1]), b[2]) - least(least(a[0], a[1]), a[2]),
                             greatest(greatest(a[0], a[1]), a[2]) - least(least(b[0], b[1]), b[2])};
}

static bool further_along(const struct triangle *first, const struct triangle *second, struct vec3 axis,
                          double distance) {
    struct clearing clearing = clearing_of(first, second, axis);
    double gap = -least(clearing.along, clearing.against);
    return gap > 0 && gap * gap > distance * distance * vec3_square(axis);
}

struct nearest triangles_nearest(const struct triangle *first, const struct triangle *second, double enough) {
    struct segment common;
    if (triangles_meet(first, second, 0, &common) == MEETING_CROSSING) {
        struct vec3 point = vec3_mix(common.from, common.to, 0.5);
        return nearest_of(triangle_nearest_point(first, point), triangle_nearest_point(second, point));
    }
    struct nearest best = {.square = INFINITY};
    for (int i = 0; i < 3 && best.square > enough * enough; i++) {
        best = nearer(best, nearest_of(first->at[i], triangle_nearest_point(second, first->at[i])));
        best = nearer(best, nearest_of(triangle_nearest_point(first, second->at[i]), second->at[i]));
    }
    for (int i = 0; i < 9 && best.square > enough * enough; i++)
        best = nearer(best, segments_nearest(edge_of(first, i / 3), edge_of(second, i % 3)));
    return best;
}

bool triangles_within(const struct triangle *first, const struct triangle *second, double distance,
                      struct vec3 *on_second) {
    if (further_along(first, second, vec3_sub(triangle_centre(second), triangle_centre(first)), distance))
        return false;
    /* One step from each triangle to the other gives a direction that nearly always decides. */
    struct vec3 from = triangle_nearest_point(first, triangle_centre(second));
    *on_second = triangle_nearest_point(second, from);
    struct vec3 way = vec3_sub(*on_second, from);
    if (vec3_square(way) <= distance * distance) return true;
    if (further_along(first, second, way, distance)) return false;
    struct nearest nearest = triangles_nearest(first, second, distance);
    *on_second = nearest.second;
    return nearest.square <= distance * distance;
}

bool triangle_meets_line(const struct triangle *triangle, struct vec3 from, struct vec3 way, double *share) {
    int w = vec3_largest_axis(vec3_abs(way)), u = (w + 1) % 3, v = (w + 2) % 3;
    double x[3], y[3], depth[3], weight[3], inverse = 1 / way.at[w];
    for (int i = 0; i < 3; i++) {
        struct vec3 corner = vec3_sub(triangle->at[i], from);
        depth[i] = corner.at[w] * inverse;
        x[i] = corner.at[u] - way.at[u] * depth[i];
        y[i] = corner.at[v] - way.at[v] * depth[i];
    }
    for (int i = 0; i < 3; i++) weight[i] = x[(i + 1) % 3] * y[(i + 2) % 3] - y[(i + 1) % 3] * x[(i + 2) % 3];
    double sum = weight[0] + weight[1] + weight[2];
    if (sum == 0 || (least(least(weight[0], weight[1]), weight[2]) < 0 &&
                     greatest(greatest(weight[0], weight[1]), weight[2]) > 0))
        return false;
    *share = (weight[0] * depth[0] + weight[1] * depth[1] + weight[2] * depth[2]) / sum;
    return true;
}

/* The part of `triangle` that lies in the plane of `other`, running along `line`. */
static enum meeting section(const struct triangle *triangle, const struct triangle *other,
                            struct vec3 other_normal, struct vec3 line, double slack, struct segment *out) {
    double height[3], snap = slack * vec3_length(other_normal);
    for (int i = 0; i < 3; i++) {
        height[i] = vec3_dot(vec3_sub(triangle->at[i], other->at[0]), other_normal);
        if (fabs(height[i]) <= snap) height[i] = 0;
    }
    if (height[0] == 0 && height[1] == 0 && height[2] == 0) return MEETING_COPLANAR;
    struct vec3 points[3];
    int count = 0;
    for (int i = 0; i < 3; i++) {
        double here = height[i], next = height[(i + 1) % 3];
        if (here == 0) points[count++] = triangle->at[i];
        else if (here * next < 0)
            points[count++] = vec3_mix(triangle->at[i], triangle->at[(i + 1) % 3], here / (here - next));
    }
    if (count == 0) return MEETING_NONE;
    bool forwards = vec3_dot(vec3_sub(points[count - 1], points[0]), line) >= 0;
    *out = (struct segment){points[forwards ? 0 : count - 1], points[forwards ? count - 1 : 0]};
    return MEETING_CROSSING;
}

enum meeting triangles_meet(const struct triangle *first, const struct triangle *second, double slack,
                            struct segment *common) {
    struct vec3 first_normal = triangle_normal(first), second_normal = triangle_normal(second);
    struct vec3 line = vec3_cross(first_normal, second_normal);
    struct segment a, b;
    enum meeting meeting = section(first, second, second_normal, line, slack, &a);
    if (meeting == MEETING_CROSSING) meeting = section(second, first, first_normal, line, slack, &b);
    if (meeting != MEETING_CROSSING) return meeting;
    common->from = vec3_dot(vec3_sub(a.from, b.from), line) > 0 ? a.from : b.from;
    common->to = vec3_dot(vec3_sub(a.to, b.to), line) < 0 ? a.to : b.to;
    return vec3_dot(vec3_sub(common->from, common->to), line) > slack * vec3_length(line) ? MEETING_NONE
                                                                                          : MEETING_CROSSING;
}

static bool parts_along(const struct triangle *first, const struct triangle *second, struct vec3 axis,
                        double distance) {
    struct clearing clearing = clearing_of(first, second, axis);
    double depth = least(clearing.along, clearing.against);
    return depth < 0 || depth * depth < distance * distance * vec3_square(axis);
}

bool triangles_interlock(const struct triangle *first, const struct triangle *second, double distance) {
    if (parts_along(first, second, triangle_normal(first), distance) ||
        parts_along(first, second, triangle_normal(second), distance))
        return false;
    for (int i = 0; i < 3; i++) {
        struct segment a = edge_of(first, i);
        for (int j = 0; j < 3; j++) {
            struct segment b = edge_of(second, j);
            if (parts_along(first, second, vec3_cross(vec3_sub(a.to, a.from), vec3_sub(b.to, b.from)),
                            distance))
                return false;
        }
    }
    return true;
}

double triangles_way_out(const struct triangle *first, const struct triangle *second, double enough,
                         struct vec3 *direction) {
    const struct vec3 axes[2] = {triangle_unit_normal(second), vec3_scale(triangle_unit_normal(first), -1)};
    const struct clearing clearings[2] = {clearing_of(first, second, axes[0]),
                                          clearing_of(first, second, axes[1])};
    double best = INFINITY;
    for (int i = 0; i < 4 && best > enough; i++) {
        double length = i < 2 ? clearings[i].along : clearings[i - 2].against;
        if (length < best) best = length, *direction = vec3_scale(axes[i % 2], i < 2 ? 1 : -1);
    }
    return best;
}
