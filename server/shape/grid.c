/* Marks the cells that the surface passes through, then finds out which of the others are inside. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "server/shape/mesh_parts.h"
#include "server/shape/raster.h"

enum {
    CELLS_MAX = 1 << 23, /* The probe kernel numbers cells in single precision. */
    SIDE_MAX = 1024,
    UNDECIDED = CELL_UNKNOWN + 1,
};

struct canvas {
    const struct mesh *mesh;
    const struct grid *grid;
    const int32_t *size;
    size_t stride[3], count;
    uint8_t *states; /* One a cell. */
};

/* A closed mesh pays for about one ray in a run of cells, an open one for a winding number in each. */
static double cell_budget(const struct mesh *mesh) {
    double triangles = mesh->blocking_count;
    if (!mesh->solid) return least(512 + 4 * triangles, CELLS_MAX);
    if (mesh->closed)
        return least(greatest(least(256 * triangles, 131072), greatest(32 * triangles, 4096)), CELLS_MAX);
    double cost = mesh->dipoles ? 1500 : 80 + 0.8 * mesh->rim_count;
    return least((1e5 + 300 * triangles) / cost, 65536);
}

static void choose_cells(struct mesh *mesh, double width) {
    for (int axis = 0; axis < 3; axis++)
        mesh->grid.cells.size[axis] = (int32_t)clamp(round(2 * mesh->half.at[axis] / width), 1, SIDE_MAX);
}

/* The width of the cells: the finest within the budget, and coarse enough that long triangles, which cross
 * many cells each, cannot make marking them slow. */
static double cell_width(struct mesh *mesh) {
    double area = 0, length = 0, budget = cell_budget(mesh), work = 4 * budget + 16.0 * mesh->blocking_count;
    for (uint32_t i = 0; i < mesh->triangle_count; i++) {
        struct triangle triangle = mesh_triangle(mesh, mesh->triangles[i]);
        struct vec3 size = vec3_min(box_size(triangle_bounds(&triangle)), vec3_scale(mesh->half, 2));
        area += size.y * size.z + size.x * greatest(size.y, size.z) / 16;
        length += size.y + size.z;
    }
    const int32_t *size = mesh->grid.cells.size;
    double width = greatest(cbrt(8 * mesh->half.x * mesh->half.y * mesh->half.z / budget),
                            greatest(sqrt(area / work), 4 * length / work));
    for (choose_cells(mesh, width); (double)size[0] * size[1] * size[2] > budget; choose_cells(mesh, width))
        width *= 1.03;
    return width;
}

static void mark_triangle(const struct canvas *canvas, struct triangle triangle, struct vec3 margin) {
    for (int i = 0; i < 3; i++)
        triangle.at[i] = vec3_mul(vec3_sub(triangle.at[i], canvas->grid->start), canvas->grid->scale);
    raster_mark(canvas->states, canvas->size, &triangle, margin, CELL_UNKNOWN);
}

static double winding_at(const struct canvas *canvas, int32_t x, int32_t y, int32_t z) {
    const struct grid *grid = canvas->grid;
    /* Off the middle, where rays tend to meet the diagonals of faces. */
    struct vec3 at = vec3((x + 0.47) / grid->scale.x, (y + 0.51) / grid->scale.y, (z + 0.54) / grid->scale.z);
    return mesh_winding(canvas->mesh, vec3_add(grid->start, at));
}

/* With no surface between them, neighbouring cells of a closed mesh are alike. */
static enum cell_state closed_state(const struct canvas *canvas, size_t first, size_t end, int32_t y,
                                    int32_t z) {
    for (size_t cell = first; cell < end; cell++) {
        if (y > 0 && canvas->states[cell - canvas->stride[1]] < CELL_UNKNOWN)
            return canvas->states[cell - canvas->stride[1]];
        if (z > 0 && canvas->states[cell - canvas->stride[2]] < CELL_UNKNOWN)
            return canvas->states[cell - canvas->stride[2]];
    }
    return winding_is_solid(canvas->mesh, winding_at(canvas, (int32_t)(first % canvas->stride[1]), y, z))
               ? CELL_INSIDE
               : CELL_OUTSIDE;
}

/* A cell from the rim, the winding number changes too slowly to pass from these values to a wrong answer. */
static enum cell_state open_state(double winding) {
    return winding > 0.8 ? CELL_INSIDE : winding < 0.45 ? CELL_OUTSIDE : CELL_UNKNOWN;
}

static void decide_row(const struct canvas *canvas, int32_t y, int32_t z) {
    size_t row = y * canvas->stride[1] + z * canvas->stride[2];
    uint8_t *states = canvas->states + row;
    for (int32_t x = 0, end; x < canvas->size[0]; x = end) {
        end = x + 1;
        if (states[x] != UNDECIDED) continue;
        if (canvas->mesh->solid && !canvas->mesh->closed) {
            states[x] = open_state(winding_at(canvas, x, y, z));
            continue;
        }
        const uint8_t *surface = memchr(states + x, CELL_UNKNOWN, canvas->size[0] - x);
        end = surface ? (int32_t)(surface - states) : canvas->size[0];
        memset(states + x,
               canvas->mesh->solid ? closed_state(canvas, row + x, row + end, y, z) : CELL_OUTSIDE, end - x);
    }
}

static void paint(const struct canvas *canvas, struct vec3 margin) {
    const struct mesh *mesh = canvas->mesh;
    memset(canvas->states, UNDECIDED, canvas->count);
    for (uint32_t i = 0; i < mesh->triangle_count; i++)
        mark_triangle(canvas, mesh_triangle(mesh, mesh->triangles[i]), margin);
    struct vec3 scale = canvas->grid->scale;
    struct vec3 rim_margin = vec3_scale(scale, 1 / least(least(scale.x, scale.y), scale.z));
    for (uint32_t i = 0; mesh->solid && i < mesh->rim_count; i++) {
        struct segment edge = rim_edge(mesh, i);
        mark_triangle(canvas, (struct triangle){{edge.from, edge.to, edge.to}}, rim_margin);
    }
    for (int32_t z = 0; z < canvas->size[2]; z++)
        for (int32_t y = 0; y < canvas->size[1]; y++) decide_row(canvas, y, z);
}

bool grid_build(struct mesh *mesh) {
    struct grid *grid = &mesh->grid;
    int32_t *size = grid->cells.size;
    mesh->fill = 1;
    for (int axis = 0; axis < 3; axis++)
        if (mesh->half.at[axis] < 100 * mesh->rounding.at[axis]) return true;
    choose_cells(mesh, cell_width(mesh));
    struct vec3 margin;
    for (int axis = 0; axis < 3; axis++) {
        double half = mesh->half.at[axis], width = 2 * half / size[axis];
        double skin = GRID_MARGIN * width + 2 * mesh->rounding.at[axis], inset = 1.25 * skin;
        grid->start.at[axis] = mesh->centre.at[axis] - half + inset;
        grid->scale.at[axis] = size[axis] / (2 * (half - inset));
        margin.at[axis] = skin * grid->scale.at[axis];
    }
    size_t layer = (size_t)size[0] * size[1], count = layer * size[2], bytes = (count + 3) / 4;
    struct canvas canvas = {mesh, grid, size, {1, size[0], layer}, count, calloc(bytes, 4)};
    grid->cells.states = malloc(bytes);
    bool done = canvas.states && grid->cells.states;
    if (done) paint(&canvas, margin);
    size_t filled = 0;
    for (size_t i = 0; done && i < bytes; i++) {
        uint32_t four;
        memcpy(&four, canvas.states + 4 * i, sizeof four);
        four = le32toh(four);
        grid->cells.states[i] = four | four >> 6 | four >> 12 | four >> 18;
        filled += ((four | four >> 1) & 0x01010101) * 0x01010101 >> 24;
    }
    mesh->fill =
        least(1.25 * (double)filled / (double)count, 1); /* The outermost cells stand for a little more. */
    free(canvas.states);
    return done;
}
