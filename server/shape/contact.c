/* Where surfaces do not touch, each connected part of one is wholly inside or outside the other, so one point
 * of it tells. Where they barely touch, a small shift usually parts them. */
#include "server/shape/overlap_parts.h"

enum {
    MISSES_BETWEEN_LOOKS = 16,
    SCANNED_MAX = 24,
    NUDGE_COUNT = 3,
    TURN_COUNT = 4, /* How often a long shift turns away from what it ran into. */
};

constexpr double NUDGE_LENGTH = 1.5; /* In tolerances; NUDGE_COUNT of them stay under five. */

struct contact {
    struct overlap_test *test;
    const struct solid *obstacle;
    bool seeks_witness;
    int touches_tried; /* For a quick witness, before giving up. */

    enum overlap outcome;
    int touch_count, miss_count;
    double depth;        /* Of the deepest touch: how far the piece must move, */
    struct vec3 way_out; /* and which way. */

    struct vec3 apart; /* Roughly out of the obstacle, by the faces that touch. */

    int scanned_count;
    double scanned_top;
    const struct solid *holder;
};

static void note_touch(struct contact *contact, double depth, struct vec3 way_out) {
    contact->outcome = OVERLAP_UNKNOWN;
    if (contact->touch_count++ && depth <= contact->depth + touch_slack(contact->test)) return;
    contact->depth = depth;
    contact->way_out = way_out;
}

static bool lies_flush(const struct overlap_test *test, const struct triangle *first,
                       const struct triangle *second) {
    struct segment common;
    return triangles_meet(first, second, test->tolerance / 2, &common) == MEETING_COPLANAR;
}

static bool try_pair(void *context, const struct triangle *first, const struct triangle *second) {
    struct contact *contact = context;
    struct overlap_test *test = contact->test;
    struct vec3 middle, way_out;
    enum meeting meeting = meet_above(test, first, second, &middle);
    /* A dense face that hovers a hair from another would have every pair tried; a nudge is quicker. */
    if (meeting == MEETING_NONE && ++contact->miss_count % MISSES_BETWEEN_LOOKS == 0 &&
        lies_flush(test, first, second))
        meeting = MEETING_COPLANAR;
    if (meeting == MEETING_NONE) return false;
    if (meeting == MEETING_CROSSING && contact->seeks_witness &&
        witness_at_crossing(test, contact->obstacle, first, second, middle)) {
        contact->outcome = OVERLAP_FOUND;
        return true;
    }
    double depth = triangles_way_out(first, second, test->tolerance, &way_out);
    if (meeting == MEETING_CROSSING && test->plane &&
        height_above(test, middle) < least(depth, test->tolerance))
        note_touch(contact, height_above(test, middle), test->plane->normal);
    else note_touch(contact, depth, way_out);
    contact->apart =
        vec3_add(contact->apart, vec3_sub(triangle_unit_normal(second), triangle_unit_normal(first)));
    /* Faces that lie in one plane yield no witness, and come in crowds. */
    if (meeting == MEETING_COPLANAR) contact->touch_count += 3;
    return contact->touch_count >= contact->touches_tried;
}

/* Learns whether the obstacle's surface enters the piece's box, and how far above the plane. */
static bool scan_triangle(void *context, const struct triangle *triangle) {
    struct contact *contact = context;
    for (int i = 0; i < 3; i++)
        contact->scanned_top = greatest(contact->scanned_top, height_above(contact->test, triangle->at[i]));
    if (++contact->scanned_count == SCANNED_MAX) contact->scanned_top = INFINITY;
    return contact->scanned_top == INFINITY;
}

static struct vec3 highest_corner(const struct overlap_test *test) {
    const struct solid *piece = test->piece;
    struct vec3 corner = piece->box.hi;
    for (int axis = 0; test->plane && axis < 3; axis++)
        if (vec3_dot(mat3_column(&piece->to_world.linear, axis), test->plane->normal) < 0)
            corner.at[axis] = piece->box.lo.at[axis];
    return affine_apply(&piece->to_world, corner);
}

static bool try_part(void *context, struct vec3 point) {
    struct contact *contact = context;
    struct overlap_test *test = contact->test;
    if (!spend(test, point_steps(contact->holder))) return true;
    if (!solid_holds(contact->holder, point)) return false;
    if (contact->seeks_witness && witness_in(test, contact->holder, point)) {
        contact->outcome = OVERLAP_FOUND;
        return true;
    }
    struct surface_point surface;
    double sign = contact->holder == test->piece ? -1 : 1;
    if (solid_surface_near(contact->holder, point, WITNESS_DEPTH * test->tolerance, &surface))
        note_touch(contact, vec3_distance(point, surface.point),
                   vec3_scale(triangle_unit_normal(&surface.triangle), sign));
    else if (test->plane) note_touch(contact, height_above(test, point), test->plane->normal);
    else note_touch(contact, INFINITY, vec3_splat(0));
    return true;
}

static bool try_parts(struct contact *contact, const struct solid *surface, const struct solid *holder,
                      double top) {
    contact->holder = holder;
    return holder->has_inside &&
           solid_visit_parts(surface, holder, contact->test->plane, top, try_part, contact);
}

static void find_contact(struct contact *contact) {
    struct overlap_test *test = contact->test;
    const struct solid *piece = test->piece, *obstacle = contact->obstacle;
    bool enters = true;
    double top = INFINITY;
    if (solid_dwarfs(obstacle, piece) && (test->plane || obstacle->kind != SOLID_MESH)) {
        solid_visit_box(obstacle, piece, piece->box, touch_slack(test), test->plane, scan_triangle, contact);
        enters = contact->scanned_count > 0;
        /* Above the obstacle's surface, the piece's box is all inside it or all outside. */
        if (obstacle->closed && contact->scanned_top < INFINITY &&
            !solid_holds(obstacle, highest_corner(test)))
            top = contact->scanned_top;
    }
    if (enters)
        solid_visit_pairs(piece, obstacle, touch_slack(test), test->plane, test->steps_left, try_pair,
                          contact);
    if (contact->outcome != OVERLAP_NONE) return;
    if (top > 0 && try_parts(contact, piece, obstacle, top)) return;
    if (enters) try_parts(contact, obstacle, piece, INFINITY);
}

/* The piece and its plane, moved. */
struct moved {
    struct solid piece;
    struct plane plane;
    struct overlap_test test;
};

static struct contact contact_after(struct moved *moved, const struct overlap_test *test,
                                    const struct solid *obstacle, struct vec3 shift) {
    moved->piece = *test->piece;
    solid_shift(&moved->piece, shift);
    if (test->plane) moved->plane = plane_raised(*test->plane, vec3_dot(test->plane->normal, shift));
    moved->test = (struct overlap_test){&moved->piece, test->tolerance, test->plane ? &moved->plane : nullptr,
                                        test->steps_left, vec3_splat(0)};
    struct contact contact = {.test = &moved->test, .obstacle = obstacle};
    find_contact(&contact);
    return contact;
}

static bool nudges_part(const struct overlap_test *test, const struct solid *obstacle,
                        struct contact contact) {
    struct moved moved;
    struct vec3 way = vec3_splat(0);
    for (int round = 0; round < NUDGE_COUNT; round++) {
        /* Going on the same way would excuse more than is needed; turning back, the piece is wedged. */
        if (contact.depth > WITNESS_DEPTH * test->tolerance || fabs(vec3_dot(contact.way_out, way)) > 0.8)
            return false;
        way = vec3_add(way, contact.way_out);
        contact = contact_after(&moved, test, obstacle, vec3_scale(way, NUDGE_LENGTH * test->tolerance));
        if (contact.outcome == OVERLAP_NONE) return true;
    }
    return false;
}

/* Lowers *depth to the least overlap of the boxes across a face of the second, and sets the first's way out.
 */
static void least_box_overlap(const struct solid *first, const struct solid *second, double sign,
                              double *depth, struct vec3 *way_out) {
    struct affine into = affine_product(&second->to_local, &first->to_world);
    struct box box = affine_bounds(&into, first->box);
    for (int axis = 0; axis < 3; axis++) {
        double up = second->box.hi.at[axis] - box.lo.at[axis],
               down = box.hi.at[axis] - second->box.lo.at[axis];
        double per_unit = second->per_unit.at[axis];
        if (least(up, down) >= *depth * per_unit) continue;
        *depth = least(up, down) / per_unit;
        *way_out = vec3_scale(second->to_local.linear.row[axis], (up < down ? sign : -sign) / per_unit);
    }
}

/* Where the tolerance is a fair part of the piece, a full search costs most and the longest shift parts most.
 */
static bool long_shifts_part(const struct overlap_test *test, const struct solid *obstacle,
                             const struct contact *contact) {
    double length = EXCUSED_DEPTH * test->tolerance, depth = INFINITY;
    struct vec3 ways[3] = {test->plane ? test->plane->normal : contact->apart, vec3_splat(0), contact->apart};
    least_box_overlap(test->piece, obstacle, 1, &depth, &ways[1]);
    least_box_overlap(obstacle, test->piece, -1, &depth, &ways[1]);
    if (depth < length) return true;
    if (!test->plane)
        ways[2] = vec3_sub(box_centre(solid_bounds(test->piece)), box_centre(solid_bounds(obstacle)));
    struct moved moved;
    for (int i = 0; i < 3; i++) {
        struct vec3 way = vec3_unit(ways[i]);
        for (int turn = 0; turn <= TURN_COUNT; turn++) {
            struct contact left = contact_after(&moved, test, obstacle, vec3_scale(way, length));
            if (left.outcome == OVERLAP_NONE) return true;
            if (vec3_square(left.apart) == 0) break;
            way = vec3_unit(vec3_step(way, vec3_unit(left.apart), 0.7));
        }
    }
    return false;
}

enum overlap contact_test(struct overlap_test *test, const struct solid *obstacle) {
    bool coarse = is_coarse(test, obstacle);
    struct contact contact = {
        .test = test, .obstacle = obstacle, .seeks_witness = true, .touches_tried = coarse ? 3 : 12};
    find_contact(&contact);
    if (contact.outcome != OVERLAP_UNKNOWN) return contact.outcome;
    return (coarse && long_shifts_part(test, obstacle, &contact)) || nudges_part(test, obstacle, contact)
               ? OVERLAP_NONE
               : OVERLAP_UNKNOWN;
}
