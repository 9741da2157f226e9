/* mesh_parts.h: what a mesh is made of, and the steps that make it. For server/shape alone.
 * All of it is in the mesh's own frame, which is the source's less its origin. A step that returns false ran
 * out of memory; mesh_destroy frees whatever it left. */
#pragma once

#include "server/bvh/kernel.h"
#include "server/shape/mesh.h"

/* An open mesh is solid where its winding number is over this. The contract allows 0.25 to 0.75; a flat
 * sheet reaches 0.5, and the rest is room for the estimate's error. */
constexpr double WINDING_SOLID = 0.65;

/* Cells that lie wholly inside or outside. A point's cell is (point - start) * scale, rounded down. They
 * stop just short of the mesh's box, so that a box-shaped mesh is all inside. */
struct grid {
    struct cells cells; /* None, for a mesh that is too flat. */
    struct vec3 start, scale;
};

/* A cell's state also holds this far beyond it, in cells. */
constexpr double GRID_MARGIN = 1.0 / 64;

enum { PROBE_BLOCK_COUNT = 5 };

/* For each bucket of directions, the vertices that may be higher than all of their neighbours. */
struct summits {
    uint32_t *starts; /* nullptr for a mesh that is too small or too large to gain from them. */
    uint16_t *vertices;
};

/* What nearly every query reads comes first. */
struct mesh {
    struct vec3 centre, half; /* The box round the triangles that block. */
    bool solid;               /* It may have an inside. */
    bool closed;
    uint32_t rim_count;
    struct dipole_node *dipoles; /* One for each node of the tree, where the rim is long. */
    struct grid grid;
    struct vec3 rounding; /* How far single precision may have moved the surface, on each axis. */
    uint64_t outline;     /* Equal for the same triangles, in any order or winding. */
    double fill;          /* No more than this share of the box is inside. */
    struct tree tree;
    struct probe_block probes[PROBE_BLOCK_COUNT];

    uint32_t (*triangles)[3];
    uint32_t triangle_count;
    uint32_t blocking_count; /* The triangles after these have no area. */

    uint32_t shell_count;
    uint32_t (*shell_triangles)[3]; /* One triangle of each connected part. */
    struct tree shell_tree;         /* Over those, where there are many. */

    struct edge_block *rim; /* The `rim_count` open edges, each as often as it is open. */

    struct summits summits;
    struct mesh_source source;
    struct mesh_report report;
};

static inline struct box mesh_box(const struct mesh *mesh) { return box_around(mesh->centre, mesh->half); }

static inline struct vec3 mesh_vertex(const struct mesh *mesh, uint32_t vertex) {
    return vec3_of_floats(mesh->source.vertices[vertex]);
}

static inline struct triangle mesh_triangle(const struct mesh *mesh, const uint32_t corners[3]) {
    return (struct triangle){
        {mesh_vertex(mesh, corners[0]), mesh_vertex(mesh, corners[1]), mesh_vertex(mesh, corners[2])}};
}

static inline uint32_t rim_block_count(const struct mesh *mesh) {
    return (mesh->rim_count + TREE_WIDTH - 1) / TREE_WIDTH;
}

static inline struct segment rim_edge(const struct mesh *mesh, uint32_t edge) {
    struct segment out;
    for (int axis = 0; axis < 3; axis++) {
        out.from.at[axis] = mesh->rim[edge / TREE_WIDTH].end[0][axis][edge % TREE_WIDTH];
        out.to.at[axis] = mesh->rim[edge / TREE_WIDTH].end[1][axis][edge % TREE_WIDTH];
    }
    return out;
}

/* The cube from -0.5 to 0.5 that every box shares, or nullptr when memory runs out. */
const struct mesh *mesh_unit_cube();

/* hull.c: sets `triangles` to the convex hull of the source's vertices. */
[[nodiscard]] enum status hull_build(struct mesh *mesh, struct error *err);

/* repair.c: drops doubled faces, finds the rim, turns inverted shells round, and builds the tree. */
[[nodiscard]] enum status repair_build(struct mesh *mesh, struct error *err);

/* winding.c */
[[nodiscard]] bool dipoles_build(struct mesh *mesh);
double mesh_winding(const struct mesh *mesh, struct vec3 point); /* On the surface: that of either side. */
/* Also tells whether the point may be on the surface. */
double mesh_winding_near(const struct mesh *mesh, struct vec3 point, bool *near_surface);

/* The same in two halves, for a mesh without dipoles, so that the caller can cast many rays at once. */
void mesh_aim_ray(const struct mesh *mesh, struct vec3 point, struct axis_ray *ray);
float mesh_ray_winding(const struct mesh *mesh, const struct axis_ray *ray);

/* What a winding number costs, in steps of some tens of nanoseconds. */
static inline int mesh_point_steps(const struct mesh *mesh) {
    return mesh->dipoles ? 64 : 4 + (int)mesh->rim_count / 32;
}

static inline bool winding_is_solid(const struct mesh *mesh, double winding) {
    if (!mesh->closed) return winding > WINDING_SOLID;
    /* Cavities that overlap go below zero. Otherwise only a mirrored half, fused to the rest, does. */
    return winding > 0 || (winding < 0 && !mesh->report.cavities);
}

/* grid.c */
[[nodiscard]] bool grid_build(struct mesh *mesh);

constexpr uint32_t NO_CELL = UINT32_MAX;

static inline uint32_t grid_cell(const struct grid *grid, struct vec3 point) {
    struct vec3 at = vec3_mul(vec3_sub(point, grid->start), grid->scale);
    const int32_t *size = grid->cells.size;
    if (!((at.x >= 0) & (at.y >= 0) & (at.z >= 0) & (at.x < size[0]) & (at.y < size[1]) & (at.z < size[2])))
        return NO_CELL;
    return (int32_t)at.x + size[0] * ((int32_t)at.y + size[1] * (int32_t)at.z);
}

static inline enum cell_state grid_state(const struct grid *grid, uint32_t cell) {
    return cell == NO_CELL ? CELL_UNKNOWN : cells_state(&grid->cells, cell);
}

/* inside.c. On the surface, mesh_holds gives either answer, and mesh_contains says yes. */
bool mesh_holds(const struct mesh *mesh, struct vec3 point);
bool mesh_contains(const struct mesh *mesh, struct vec3 point);

/* probes.c */
void probes_build(struct mesh *mesh);

/* False for a spare one. */
static inline bool mesh_probe(const struct mesh *mesh, int number, struct vec3 *point) {
    const struct probe_block *block = &mesh->probes[number / TREE_WIDTH];
    int lane = number % TREE_WIDTH;
    *point = vec3(block->point[0][lane], block->point[1][lane], block->point[2][lane]);
    return block->depth[lane] > 0;
}

/* summits.c. summits_towards needs `starts`, and returns how many vertices it points *vertices at. */
[[nodiscard]] bool summits_build(struct mesh *mesh);
uint32_t summits_towards(const struct summits *summits, struct vec3 direction, const uint16_t **vertices);
