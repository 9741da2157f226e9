/* solid.h: a body or a zone as the exact tests see it: triangles and an inside, in world space and double
 * precision. A plain value that borrows its geometry. */
#pragma once

#include "server/geometry/rings.h"
#include "server/shape/body.h"

enum solid_kind { SOLID_MESH, SOLID_ROUND, SOLID_TERRAIN, SOLID_PRISM };

struct solid {
    enum solid_kind kind;
    bool has_inside;
    bool closed; /* Its inside ends only at its surface. */
    bool mirrored;
    union {
        const struct mesh *mesh;
        const struct terrain *terrain;
        const struct rings *rings;
    };
    struct affine to_world, to_local;
    struct box box;       /* Round the solid, in its own frame. */
    struct vec3 per_unit; /* How far each local coordinate can change over one world unit. */
    double least_stretch;
    double size;         /* Of a mesh: the longest side of its box, in the world. */
    struct segment core; /* These two describe a round solid, which has no triangles. */
    double radius;
};

/* `focus` holds everything that the solid will be asked about: terrain is cut off below it. It may be nullptr
 * for other bodies. */
void solid_init(struct solid *solid, const struct body *body, const struct box *focus);

/* An upright prism. Its only triangles are its walls, in either winding, and it holds points of any height:
 * whoever asks must first cut by its box. */
void solid_init_prism(struct solid *solid, const struct rings *rings, double min, double max, enum axis up);

/* The largest box in a round solid, as a mesh. False means out of memory. */
[[nodiscard]] bool solid_init_inscribed(struct solid *solid, const struct solid *round);

void solid_shift(struct solid *solid, struct vec3 shift);

static inline struct box solid_bounds(const struct solid *solid) {
    if (solid->kind != SOLID_ROUND) return affine_bounds(&solid->to_world, solid->box);
    return box_grown(box_with((struct box){solid->core.from, solid->core.from}, solid->core.to),
                     solid->radius);
}

/* Whether it is so much larger that the other meets only a patch of it. */
static inline bool solid_dwarfs(const struct solid *solid, const struct solid *other) {
    return solid->kind == SOLID_TERRAIN || solid->size > 8 * other->size;
}

/* A triangle of the solid's own frame, in the world, with its front on the same side. */
struct triangle solid_triangle(const struct solid *solid, const struct triangle *local);

/* On the surface, either answer. */
bool solid_holds(const struct solid *solid, struct vec3 point);

/* The searches show `visit` at least the triangles described, until it returns true, and return whether it
 * did. `above` may be nullptr; what lies under it does not count. */

/* Those within `margin` of a box in the frame of `owner`. */
bool solid_visit_box(const struct solid *solid, const struct solid *owner, struct box box, double margin,
                     const struct plane *above, triangle_visitor *visit, void *context);

/* Those within `margin` of the hull of some points, which lie in one plane with this unit normal, or zero. */
bool solid_visit_flat(const struct solid *solid, const struct vec3 *points, int count, struct vec3 normal,
                      double margin, const struct plane *above, triangle_visitor *visit, void *context);

/* Those within `radius` of a round solid's core. */
bool solid_visit_around(const struct solid *solid, const struct solid *round, double radius,
                        const struct plane *above, triangle_visitor *visit, void *context);

/* The pairs within `gap` of each other, the mesh's triangle first. Each step costs one of *steps_left. */
bool solid_visit_pairs(const struct solid *mesh, const struct solid *other, double gap,
                       const struct plane *above, int64_t *steps_left,
                       bool (*visit)(void *, const struct triangle *, const struct triangle *),
                       void *context);

/* Returns true to end the search. */
typedef bool point_visitor(void *context, struct vec3 point);

/* A point of every connected part of the surface that lies wholly in the box of `other`. With a plane, the
 * parts are those above it, and only the ones no higher than `top`. */
bool solid_visit_parts(const struct solid *solid, const struct solid *other, const struct plane *above,
                       double top, point_visitor *visit, void *context);

struct surface_point {
    struct vec3 point;
    struct triangle triangle;
};

/* The nearest point of the surface, if one is within `radius`. With `nearest` nullptr, only whether one is.
 */
bool solid_surface_near(const struct solid *solid, struct vec3 point, double radius,
                        struct surface_point *nearest);
