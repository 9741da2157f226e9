/* Ear clipping. A polygon that crosses itself runs out of ears; it is then clipped regardless, because a
 * dropped face would open the mesh. */
#include <stdlib.h>

#include "client/import/mesh.h"

struct corner {
    double x, y;
    uint32_t vertex;
    struct corner *previous, *next; /* nullptr once clipped. */
};

typedef ARRAY(struct corner *) corner_array;

static double turn(const struct corner *a, const struct corner *b, const struct corner *c) {
    return (b->x - a->x) * (c->y - a->y) - (b->y - a->y) * (c->x - a->x);
}

static double turn_at(const struct corner *corner) { return turn(corner->previous, corner, corner->next); }

static bool coincide(const struct corner *a, const struct corner *b) { return a->x == b->x && a->y == b->y; }

/* Only a corner that is not convex can reach into an ear. */
static bool is_ear(const struct corner *b, const corner_array *dents) {
    const struct corner *a = b->previous, *c = b->next;
    if (turn(a, b, c) <= 0) return false;
    for (size_t i = 0; i < dents->count; i++) {
        const struct corner *p = dents->at[i];
        if (p->next && turn(c, a, p) >= 0 && turn(a, b, p) >= 0 && turn(b, c, p) >= 0 && !coincide(p, a) &&
            !coincide(p, b) && !coincide(p, c))
            return false;
    }
    return true;
}

/* The polygon as a ring in the coordinate plane that it faces most, anticlockwise. */
static struct corner *flatten(const struct point *vertices, const uint32_t *corners, size_t count) {
    struct point first = vertices[corners[0]], normal = {};
    for (size_t i = 2; i < count; i++) {
        struct point part =
            point_cross(point_sub(vertices[corners[i - 1]], first), point_sub(vertices[corners[i]], first));
        for (int k = 0; k < 3; k++) normal.at[k] += part.at[k];
    }
    int axis = 0;
    for (int k = 1; k < 3; k++)
        if (fabs(normal.at[k]) > fabs(normal.at[axis])) axis = k;
    struct corner *ring = allocate(count, sizeof *ring);
    for (size_t i = 0; i < count; i++) {
        struct point p = point_sub(vertices[corners[i]], first);
        ring[i] = (struct corner){p.at[(axis + 1) % 3], copysign(1, normal.at[axis]) * p.at[(axis + 2) % 3],
                                  corners[i], &ring[(i + count - 1) % count], &ring[(i + 1) % count]};
    }
    return ring;
}

static struct corner *next_to_clip(struct corner *start, const corner_array *dents) {
    struct corner *corner = start, *straight = start;
    do {
        if (coincide(corner, corner->next) || coincide(corner->previous, corner->next) ||
            is_ear(corner, dents))
            return corner;
        if (turn_at(corner) == 0) straight = corner;
        corner = corner->next;
    } while (corner != start);
    return straight;
}

void triangulate(const struct point *vertices, const uint32_t *corners, size_t count, triangle_array *out) {
    if (count == 3) *ARRAY_ADD(*out) = (struct triangle){{corners[0], corners[1], corners[2]}};
    if (count <= 3) return;

    struct corner *ring = flatten(vertices, corners, count), *corner = &ring[1];
    corner_array dents = {};
    for (size_t i = 0; i < count; i++)
        if (turn_at(&ring[i]) <= 0) *ARRAY_ADD(dents) = &ring[i];
    for (size_t left = count; left >= 3; left--) {
        if (left > 3) corner = next_to_clip(corner, &dents);
        struct corner *previous = corner->previous, *next = corner->next;
        *ARRAY_ADD(*out) = (struct triangle){{previous->vertex, corner->vertex, next->vertex}};
        previous->next = next;
        next->previous = previous;
        corner->next = nullptr;
        corner = next->next; /* Skipping a corner avoids a fan of slivers. */
    }
    free(dents.at);
    free(ring);
}
