/* terrain.h: a heightfield that is solid below. Immutable, so any thread may use it.
 *
 * Its own frame is x = column, y = height, z = row, in samples: a body applies the spacing and the
 * world's up axis.
 *
 * A patched terrain shares most of its memory with the original. The counts are atomic, so any thread may
 * share, patch or destroy a terrain that it holds, whatever other threads do with theirs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/error.h"
#include "server/geometry/triangle.h"

struct terrain;

struct terrain_layout {
    uint32_t columns, rows; /* Samples, so one more than cells. */
    double spacing[2];      /* Between columns, and between rows. */
    bool anti_diagonal;     /* Cells split from (c + 1, r) to (c, r + 1). */
};

enum { TERRAIN_SIDE_MAX = 4097 };
constexpr double TERRAIN_HEIGHT_MAX = 1e9;

/* Samples, or the cells that start at them. */
struct terrain_rect {
    uint32_t column, row, columns, rows;
};

/* The cell from sample (column, row) to (column + 1, row + 1). */
struct terrain_cell {
    uint32_t column, row;
};

struct terrain_cells {
    const struct terrain_cell *at; /* In any order; repeats are harmless. */
    size_t count;
};

/* `heights` is columns x rows of float32, row after row, at any alignment. Copies what it needs. The caller
 * owns *out, which is nullptr on failure. A side under 2, a spacing that is not positive, a height out of
 * range or a hole off the grid is a bad request that names it; a side over the limit is too large. */
[[nodiscard]] enum status terrain_create(const struct terrain_layout *layout, const void *heights,
                                         struct terrain_cells holes, struct terrain **out, struct error *err);

struct terrain_patch {
    struct terrain_rect rect; /* May be empty. */
    const void *heights;      /* For `rect`, in the form that terrain_create takes. */
    /* Anywhere on the terrain, counted from its first cell. A cell in both lists ends as a hole. */
    struct terrain_cells holes, filled;
};

/* Makes a changed copy, at a cost that follows the patch. Ownership and errors are as for terrain_create. */
[[nodiscard]] enum status terrain_patch(const struct terrain *terrain, const struct terrain_patch *patch,
                                        struct terrain **out, struct error *err);

/* Adds an owner. Each owner calls terrain_destroy, which accepts nullptr. */
struct terrain *terrain_share(const struct terrain *terrain);
void terrain_destroy(struct terrain *terrain);

const struct terrain_layout *terrain_layout(const struct terrain *terrain);
size_t terrain_hole_count(const struct terrain *terrain);

/* A rectangle that reaches past the samples is a bad request. */
[[nodiscard]] enum status terrain_check_rect(const struct terrain *terrain, struct terrain_rect rect,
                                             struct error *err);

/* These take a rectangle that passed that check. The first writes heights as terrain_create takes them.
 * The second counts the holes that start at its samples and, unless `holes` is nullptr, lists them by row. */
void terrain_read_heights(const struct terrain *terrain, struct terrain_rect rect, void *heights);
size_t terrain_read_holes(const struct terrain *terrain, struct terrain_rect rect,
                          struct terrain_cell *holes);

/* Shows `visit` rectangles that cover every sample and hole in which two terrains of one size differ, at a
 * cost that follows the patches between them. Each is one tile of a fixed grid, and no two overlap. */
typedef void terrain_change_visitor(void *context, struct terrain_rect rect);
void terrain_visit_changes(const struct terrain *before, const struct terrain *after,
                           terrain_change_visitor *visit, void *context);

/* From the lowest sample to the highest. The solid goes on below it. */
struct box terrain_bounds(const struct terrain *terrain);

/* The surface counts as inside, and so do the sides of the terrain and of its holes. */
bool terrain_holds(const struct terrain *terrain, struct vec3 point);

/* Shows `visit` every face of the solid that may touch the region, wound outwards, until it returns true;
 * returns whether it did. The faces are the surface, and the walls at the rim and round the holes, which
 * run down to `floor` (under every sample). `above` may be nullptr; what lies wholly under it is skipped. */
bool terrain_visit(const struct terrain *terrain, struct box region, const struct plane *above, double floor,
                   triangle_visitor *visit, void *context);

/* The first face, walls included, on the way from `from` to `to`: its share of the way and a normal of
 * any length that points outwards. No ray slips between two faces. */
bool terrain_raycast(const struct terrain *terrain, struct vec3 from, struct vec3 to, double *share,
                     struct vec3 *normal);
