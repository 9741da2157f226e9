#include "server/shape/mesh_parts.h"
#include "server/shape/overlap_parts.h"

/* Two triangles that cannot be parted by a shift this long prove an overlap with no search. */
constexpr double INTERLOCK_DEPTH = 2.0;

bool clear_of_openings(const struct solid *solid, struct vec3 point, double distance) {
    if (solid->closed) return true;
    struct vec3 local = affine_apply(&solid->to_local, point), room = vec3_scale(solid->per_unit, distance);
    if (!box_holds((struct box){vec3_add(solid->box.lo, room), vec3_sub(solid->box.hi, room)}, local))
        return false;
    for (int side = 0; side < 6; side++) {
        struct vec3 near = vec3_step(point, vec3_axis(side / 2), side % 2 ? distance : -distance);
        if (mesh_winding(solid->mesh, affine_apply(&solid->to_local, near)) < 0.55) return false;
    }
    return true;
}

bool witness_in(struct overlap_test *test, const struct solid *solid, struct vec3 point) {
    double depth = WITNESS_DEPTH * test->tolerance;
    if (solid->kind == SOLID_PRISM &&
        !box_holds(box_grown(solid->box, -depth), affine_apply(&solid->to_local, point)))
        return false;
    return height_above(test, point) > (solid == test->piece ? depth : 0) &&
           !solid_surface_near(solid, point, depth, nullptr) && solid_holds(solid, point) &&
           clear_of_openings(solid, point, depth) && witness_at(test, point);
}

enum meeting meet_above(const struct overlap_test *test, const struct triangle *first,
                        const struct triangle *second, struct vec3 *middle) {
    struct segment common;
    enum meeting meeting = triangles_meet(first, second, touch_slack(test), &common);
    if (meeting != MEETING_CROSSING) return meeting;
    double from = height_above(test, common.from), to = height_above(test, common.to);
    if (from < 0 && to < 0) return MEETING_NONE;
    double share = from < 0 ? (1 + from / (from - to)) / 2 : to < 0 ? from / (from - to) / 2 : 0.5;
    *middle = vec3_mix(common.from, common.to, share);
    return MEETING_CROSSING;
}

/* Follows `triangle` from `middle` towards its deepest corner behind `face`, a triangle of `solid`. */
static bool witness_behind(struct overlap_test *test, const struct solid *solid, const struct triangle *face,
                           const struct triangle *triangle, struct vec3 middle) {
    if (!solid->has_inside) return false;
    struct plane plane = plane_through(face->at[0], triangle_unit_normal(face));
    int deepest = 0;
    for (int i = 1; i < 3; i++)
        if (plane_height(plane, triangle->at[i]) < plane_height(plane, triangle->at[deepest])) deepest = i;
    double depth = -plane_height(plane, triangle->at[deepest]) / test->tolerance;
    return depth > 1.3 &&
           witness_in(test, solid, vec3_mix(middle, triangle->at[deepest], least(2.5 / depth, 0.95)));
}

bool witness_at_crossing(struct overlap_test *test, const struct solid *obstacle,
                         const struct triangle *first, const struct triangle *second, struct vec3 middle) {
    bool uncut = height_above(test, first->at[0]) > 0 && height_above(test, first->at[1]) > 0 &&
                 height_above(test, first->at[2]) > 0;
    if (uncut && triangles_interlock(first, second, INTERLOCK_DEPTH * test->tolerance))
        return witness_at(test, middle);
    return witness_behind(test, obstacle, second, first, middle) ||
           witness_behind(test, test->piece, first, second, middle);
}
