/* A closed mesh is solid whichever way it is wound, for artists often turn a rock inside out. One that looks
 * inward and has something in it is no rock, but a room or a sky box. */
#include <stdlib.h>

#include "client/import/plan.h"

/* Which side of the edge from a to b the origin is on, seen along x. A tie is broken as if the origin were
 * nudged, so the two faces of an edge never both claim it. */
static int side(struct point a, struct point b) {
    double turn = a.at[1] * b.at[2] - a.at[2] * b.at[1];
    if (turn == 0) turn = a.at[2] - b.at[2];
    if (turn == 0) turn = b.at[1] - a.at[1];
    return (turn > 0) - (turn < 0);
}

/* Counts the signed crossings of a ray along x. */
static bool holds(const struct mesh *mesh, struct point point) {
    int winding = 0;
    for (size_t i = 0; i < mesh->triangles.count; i++) {
        struct point corners[3];
        for (int k = 0; k < 3; k++)
            corners[k] = point_sub(mesh->vertices.at[mesh->triangles.at[i].corners[k]], point);
        int facing = side(corners[0], corners[1]);
        if (facing != side(corners[1], corners[2]) || facing != side(corners[2], corners[0])) continue;
        if (facing * point_dot(corners[0], point_cross(corners[1], corners[2])) > 0) winding += facing;
    }
    return winding != 0;
}

/* Point 0 is the middle of the box. Points 1 to 8 are halfway to its corners, which leaves out a thing that
 * is half sunk into an inside-out hill, but not one that stands a little into a room's floor. */
static struct point probe(struct bounds bounds, int index) {
    struct point centre = bounds_centre(bounds);
    return index ? bounds_centre((struct bounds){centre, bounds_corner(bounds, index - 1)}) : centre;
}

static bool probes_lie_in(struct bounds inner, struct bounds outer) {
    for (int i = 0; i < 3; i++) {
        double margin = (inner.hi.at[i] - inner.lo.at[i]) / 4;
        if (inner.lo.at[i] + margin < outer.lo.at[i] || inner.hi.at[i] - margin > outer.hi.at[i])
            return false;
    }
    return true;
}

static double diagonal_squared(struct bounds bounds) {
    struct point size = point_sub(bounds.hi, bounds.lo);
    return point_dot(size, size);
}

static int compare_x(const void *a, const void *b) {
    double left = bounds_centre(((const struct plan_object *)a)->bounds).at[0];
    double right = bounds_centre(((const struct plan_object *)b)->bounds).at[0];
    return (left > right) - (left < right);
}

/* `objects` are sorted by the x of their middles. A twin of the room itself is nothing in it. */
static bool encloses_any(const struct plan_object *room, const struct mesh *mesh,
                         const struct plan_object *objects, size_t count) {
    struct mesh placed = {};
    bool found = false;
    for (ptrdiff_t step = -1; step <= 1; step += 2) {
        for (ptrdiff_t i = room - objects + step; !found && i >= 0 && i < (ptrdiff_t)count; i += step) {
            struct bounds bounds = objects[i].bounds;
            double x = bounds_centre(bounds).at[0];
            if (x < room->bounds.lo.at[0] || x > room->bounds.hi.at[0]) break;
            if (!probes_lie_in(bounds, room->bounds) ||
                json_is_true(json_object_get(objects[i].arguments, "trigger")) ||
                diagonal_squared(bounds) >= 0.999 * diagonal_squared(room->bounds))
                continue;
            if (!placed.triangles.count) mesh_add_moved(&placed, mesh, &room->pose);
            found = true;
            for (int k = 0; found && k <= 8; k++) found = holds(&placed, probe(bounds, k));
        }
    }
    mesh_deinit(&placed);
    return found;
}

static bool may_be_room(const struct plan_mesh *mesh) {
    if (mesh->heights.at || json_object_get(mesh->arguments, "hull") ||
        json_object_get(mesh->arguments, "solid"))
        return false;
    /* The volume of a mesh whose every face is repeated reversed is only rounding. */
    double size = sqrt(diagonal_squared(mesh_bounds(&mesh->mesh, &TRANSFORM_IDENTITY)));
    return mesh_volume(&mesh->mesh) < -1e-9 * size * size * size && mesh_rim(&mesh->mesh) == 0;
}

void plan_find_rooms(struct plan *plan) {
    size_t count = plan->objects.count;
    if (count < 2) return;
    bool *inward = allocate(plan->meshes.count, sizeof *inward);
    for (size_t i = 0; i < plan->meshes.count; i++) inward[i] = may_be_room(&plan->meshes.at[i]);
    struct plan_object *objects = allocate(count, sizeof *objects);
    for (size_t i = 0; i < count; i++) objects[i] = plan->objects.at[i];
    qsort(objects, count, sizeof *objects, compare_x);

    for (size_t i = 0; i < count; i++) {
        if (objects[i].mesh == NONE || !inward[objects[i].mesh]) continue;
        struct plan_mesh *mesh = &plan->meshes.at[objects[i].mesh];
        if (!encloses_any(&objects[i], &mesh->mesh, objects, count)) continue;
        json_object_set_new(mesh->arguments, "solid", json_false());
        inward[objects[i].mesh] = false;
        report_note("'%s' faces inward and encloses other objects, so only its surface blocks",
                    json_string_value(json_object_get(mesh->arguments, "name")));
    }
    free(objects);
    free(inward);
}
