/* Spheres and capsules, as every point within a radius of a segment. A point is deep in one exactly when it
 * is in the same solid with a smaller radius. */
#include "server/geometry/convex.h"
#include "server/shape/overlap_parts.h"

struct reach {
    struct overlap_test *test;
    struct segment core;
    double radius;
    const struct plane *above;
};

static bool within_reach(void *context, const struct triangle *triangle) {
    struct reach *reach = context;
    if (!spend(reach->test, 2)) return true;
    struct convex part;
    convex_init(&part, triangle);
    if (reach->above) convex_cut(&part, *reach->above, nullptr);
    for (int i = 2; i < part.count; i++) {
        struct nearest nearest = segment_triangle_nearest(
            reach->core, &(struct triangle){{part.at[0], part.at[i - 1], part.at[i]}});
        if (nearest.square < reach->radius * reach->radius) return witness_at(reach->test, nearest.second);
    }
    return false;
}

static struct vec3 higher_end(struct segment segment, struct plane plane) {
    return plane_height(plane, segment.from) > plane_height(plane, segment.to) ? segment.from : segment.to;
}

bool round_overlaps_solid(struct overlap_test *test, const struct solid *round, const struct solid *other) {
    double depth = WITNESS_DEPTH * test->tolerance;
    struct plane plane;
    struct reach reach = {test, round->core, round->radius - depth, depth_plane(test, round, &plane)};
    if (solid_visit_around(other, round, reach.radius, reach.above, within_reach, &reach)) return true;
    if (!other->has_inside) return false;

    /* The deep part is convex and meets no triangle, so one point of it tells. */
    struct vec3 point = round->to_world.shift;
    if (reach.above && plane_height(plane, point) < depth) {
        point = higher_end(round->core, plane);
        double rise = depth - plane_height(plane, point);
        if (rise > reach.radius)
            return witness_in(test, other, vec3_step(point, plane.normal, round->radius - touch_slack(test)));
        point = vec3_step(point, plane.normal, greatest(rise, 0));
    }
    if (other->kind == SOLID_PRISM) {
        struct plane level = {other->to_local.linear.row[AXIS_Y], 0};
        double middle = clamp(plane_height(level, point), other->box.lo.y, other->box.hi.y);
        struct segment core = round->core;
        double from = plane_height(level, core.from), to = plane_height(level, core.to);
        point = vec3_mix(core.from, core.to, from == to ? 0.5 : clamp((middle - from) / (to - from), 0, 1));
        if (fabs(middle - plane_height(level, point)) >= reach.radius) return false;
        point = vec3_step(point, level.normal, middle - plane_height(level, point));
    }
    return solid_holds(other, point) && witness_at(test, point);
}

/* The point nearest to `target` of the part of a ball above the plane, which it must reach. */
static struct vec3 nearest_in_cap(struct vec3 centre, double radius, struct plane plane, struct vec3 target) {
    struct vec3 way = vec3_sub(target, centre),
                point = vec3_step(centre, vec3_unit(way), least(vec3_length(way), radius));
    if (plane_height(plane, point) >= 0) return point;
    double height = plane_height(plane, centre);
    way = vec3_step(way, plane.normal, -vec3_dot(way, plane.normal));
    double rim = sqrt(greatest(radius * radius - height * height, 0));
    return vec3_step(vec3_step(centre, plane.normal, -height), vec3_unit(way), least(vec3_length(way), rim));
}

/* The gap from the piece above the plane to the obstacle's core, as a convex function of a point on each
 * core. */
struct cap_gap {
    struct segment cores[2];
    double radius, shares[2];
    struct plane plane;
    struct vec3 point;
};

static double least_gap(struct cap_gap *gap, int core) {
    if (core == 2) {
        struct vec3 target = vec3_mix(gap->cores[1].from, gap->cores[1].to, gap->shares[1]);
        gap->point = nearest_in_cap(vec3_mix(gap->cores[0].from, gap->cores[0].to, gap->shares[0]),
                                    gap->radius, gap->plane, target);
        return vec3_distance(gap->point, target);
    }
    /* A golden-section search. */
    const double ratio = 0.6180339887498949;
    double near = 0, far = 1, inner = ratio;
    gap->shares[core] = inner;
    double best = least_gap(gap, core + 1);
    for (int round = vec3_distance(gap->cores[core].from, gap->cores[core].to) > 0 ? 32 : 0; round > 0;
         round--) {
        double trial = gap->shares[core] = near + (far - near) * (1 - ratio),
               value = least_gap(gap, core + 1);
        if (value < best) far = inner, inner = trial, best = value;
        else near = far, far = trial;
    }
    gap->shares[core] = inner;
    return least_gap(gap, core + 1);
}

bool rounds_overlap(struct overlap_test *test, const struct solid *obstacle) {
    const struct solid *piece = test->piece;
    /* The larger one gives up the depth, so that a wire still has a width. */
    double depth = WITNESS_DEPTH * test->tolerance, own = piece->radius, other = obstacle->radius;
    *(own > other ? &own : &other) -= depth;
    struct nearest cores = segments_nearest(piece->core, obstacle->core);
    double distance = sqrt(cores.square);
    if (least(own, other) < 0 || distance >= own + other) return false;
    struct vec3 point = vec3_mix(cores.first, cores.second, own / (own + other));
    if (height_above(test, point) > depth) return witness_at(test, point);

    struct cap_gap gap = {.cores = {piece->core, obstacle->core},
                          .radius = own,
                          .plane = plane_raised(*test->plane, own < piece->radius ? depth : 0)};
    double from = plane_height(gap.plane, piece->core.from) + own,
           to = plane_height(gap.plane, piece->core.to) + own;
    if (from < 0 && to < 0) return false;
    if (from < 0 || to < 0)
        *(from < 0 ? &gap.cores[0].from : &gap.cores[0].to) =
            vec3_mix(piece->core.from, piece->core.to, from / (from - to));
    return least_gap(&gap, 0) < other && witness_at(test, gap.point);
}
