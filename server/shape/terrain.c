/* Making, patching and reading back terrain. A new terrain is a patch of one that has no nodes yet. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "server/shape/terrain_node.h"

static void node_release(struct terrain_node *node, int shift) {
    if (!node || atomic_fetch_sub(&node->owners, 1) > 1) return;
    for (int part = 0; shift > TILE_SHIFT && part < PART_COUNT; part++)
        node_release(node_part(node, part), shift - PART_SHIFT);
    free(node);
}

static void mark_grid_solid(struct terrain_tile *tile, const struct terrain_layout *layout,
                            struct square square) {
    int columns = lesser((int)layout->columns - 1 - square.column, TILE_CELLS + 1);
    int rows = lesser((int)layout->rows - 1 - square.row, TILE_CELLS + 1);
    uint32_t cells = (2u << columns) - (square.column ? 1 : 2);
    for (int row = square.row ? -1 : 0; row < rows; row++) tile->solid_rows[row + 1] = cells;
}

/* The original keeps its nodes during a patch, so those with one owner are the ones that the patch made. */
static bool is_new(const struct terrain_node *node) { return node && atomic_load(&node->owners) == 1; }

/* Makes *slot a node that this terrain alone has. */
static bool own(const struct terrain *terrain, struct terrain_node **slot, struct square square) {
    struct terrain_node *old = *slot;
    if (is_new(old)) return true;
    bool is_tile = square.shift == TILE_SHIFT;
    size_t size = is_tile ? sizeof(struct terrain_tile) : sizeof(struct terrain_branch),
           skipped = sizeof old->owners;
    struct terrain_node *node = calloc(1, size);
    if (!node) return false;
    atomic_init(&node->owners, 1);
    if (old) memcpy((char *)node + skipped, (const char *)old + skipped, size - skipped);
    else if (is_tile) mark_grid_solid((struct terrain_tile *)node, &terrain->layout, square);
    for (int part = 0; !is_tile && part < PART_COUNT; part++) {
        struct terrain_node *child = node_part(node, part);
        if (child) atomic_fetch_add(&child->owners, 1);
    }
    node_release(old, square.shift);
    *slot = node;
    return true;
}

/* Takes the tile's first cell. nullptr means out of memory. */
static struct terrain_tile *own_tile(struct terrain *terrain, int column, int row) {
    struct terrain_node **slot = &terrain->root;
    for (struct square square = {0, 0, terrain->shift}; own(terrain, slot, square);) {
        if (square.shift == TILE_SHIFT) return (struct terrain_tile *)*slot;
        int part = part_at(square.shift, column, row);
        slot = &((struct terrain_branch *)*slot)->parts[part];
        square = square_part(square, part);
    }
    return nullptr;
}

/* Along one axis, where the first and last tiles start that have cells from `first` to `last`. */
struct tile_span {
    int first, last;
};

static struct tile_span tiles_over(int first, int last, uint32_t samples) {
    return (struct tile_span){greater(first, 0) & -TILE_CELLS, lesser(last, (int)samples - 2) & -TILE_CELLS};
}

static bool write_heights(struct terrain *terrain, struct terrain_rect rect, const char *heights) {
    if (rect.columns == 0 || rect.rows == 0) return true;
    int left = rect.column, right = left + rect.columns - 1, top = rect.row, bottom = top + rect.rows - 1;
    struct tile_span across = tiles_over(left - 1, right, terrain->layout.columns);
    struct tile_span down = tiles_over(top - 1, bottom, terrain->layout.rows);
    for (int y = down.first; y <= down.last; y += TILE_CELLS)
        for (int x = across.first; x <= across.last; x += TILE_CELLS) {
            struct terrain_tile *tile = own_tile(terrain, x, y);
            if (!tile) return false;
            int first = greater(left, x), count = lesser(right, x + TILE_CELLS) - first + 1;
            for (int row = greater(top, y); row <= lesser(bottom, y + TILE_CELLS); row++)
                memcpy(&tile->heights[row - y][first - x],
                       heights + ((size_t)(row - top) * rect.columns + first - left) * sizeof(float),
                       count * sizeof(float));
        }
    return true;
}

static bool is_solid(const struct terrain *terrain, int column, int row) {
    return tile_is_solid(terrain_tile_at(terrain, column, row), column % TILE_CELLS, row % TILE_CELLS);
}

static bool write_cell(struct terrain *terrain, int column, int row, bool solid) {
    if (is_solid(terrain, column, row) == solid) return true;
    terrain->hole_count += solid ? -1 : 1;
    struct tile_span across = tiles_over(column - 1, column + 1, terrain->layout.columns);
    struct tile_span down = tiles_over(row - 1, row + 1, terrain->layout.rows);
    for (int y = down.first; y <= down.last; y += TILE_CELLS)
        for (int x = across.first; x <= across.last; x += TILE_CELLS) {
            struct terrain_tile *tile = own_tile(terrain, x, y);
            if (!tile) return false;
            assert(column - x + 1 >= 0);
            tile->solid_rows[row - y + 1] ^= 1u << (column - x + 1);
        }
    return true;
}

static bool write_cells(struct terrain *terrain, struct terrain_cells cells, bool solid) {
    for (size_t i = 0; i < cells.count; i++)
        if (!write_cell(terrain, cells.at[i].column, cells.at[i].row, solid)) return false;
    return true;
}

struct summary {
    float lo, hi;
    bool solid, walled;
};

static const struct summary nothing = {INFINITY, -INFINITY, false, false};

static void widen(struct summary *summary, float lo, float hi) {
    summary->lo = lo < summary->lo ? lo : summary->lo;
    summary->hi = hi > summary->hi ? hi : summary->hi;
}

static struct summary summarise_block(const struct terrain_tile *tile, const struct terrain_layout *layout,
                                      struct square block) {
    struct summary summary = nothing;
    int columns = lesser((int)layout->columns - 1 - block.column, PARTS_ACROSS);
    int rows = lesser((int)layout->rows - 1 - block.row, PARTS_ACROSS);
    if (columns <= 0 || rows <= 0) return summary;
    int x = block.column % TILE_CELLS, y = block.row % TILE_CELLS;
    for (int row = y; row <= y + rows; row++)
        for (int column = x; column <= x + columns; column++)
            widen(&summary, tile->heights[row][column], tile->heights[row][column]);
    for (const uint32_t *row = tile->solid_rows + y + 1; row <= tile->solid_rows + y + rows; row++) {
        uint32_t cells = *row & ((1u << columns) - 1) << (x + 1);
        summary.solid |= cells != 0;
        summary.walled |= (cells & ~(*row << 1 & *row >> 1 & row[-1] & row[1])) != 0;
    }
    return summary;
}

/* Brings the nodes that a patch made up to date. */
static struct summary summarise(struct terrain_node *node, const struct terrain_layout *layout,
                                struct square square) {
    struct summary whole = nothing;
    for (int part = 0; part < PART_COUNT; part++) {
        struct summary summary = {node->lo[part], node->hi[part], node->solid >> part & 1,
                                  node->walled >> part & 1};
        if (square.shift == TILE_SHIFT) {
            summary = summarise_block((struct terrain_tile *)node, layout, square_part(square, part));
        } else {
            struct terrain_node *child = node_part(node, part);
            if (!child) summary = nothing;
            else if (is_new(child)) summary = summarise(child, layout, square_part(square, part));
        }
        node->lo[part] = summary.lo;
        node->hi[part] = summary.hi;
        node->solid = (node->solid & ~(1 << part)) | summary.solid << part;
        node->walled = (node->walled & ~(1 << part)) | summary.walled << part;
        widen(&whole, summary.lo, summary.hi);
    }
    whole.solid = node->solid != 0;
    whole.walled = node->walled != 0;
    return whole;
}

enum status terrain_check_rect(const struct terrain *terrain, struct terrain_rect rect, struct error *err) {
    const struct terrain_layout *layout = &terrain->layout;
    if ((uint64_t)rect.column + rect.columns <= layout->columns &&
        (uint64_t)rect.row + rect.rows <= layout->rows)
        return STATUS_OK;
    return error_set(err, STATUS_BAD_REQUEST,
                     "%u x %u samples from column %u, row %u reach past the terrain's %u x %u", rect.columns,
                     rect.rows, rect.column, rect.row, layout->columns, layout->rows);
}

static enum status check_heights(struct terrain_rect rect, const char *heights, struct error *err) {
    for (size_t i = 0; i < (size_t)rect.columns * rect.rows; i++) {
        float height;
        memcpy(&height, heights + i * sizeof height, sizeof height);
        if (!(fabsf(height) <= TERRAIN_HEIGHT_MAX))
            return error_set(err, STATUS_BAD_REQUEST,
                             "heights[%zu][%zu]: %g is not a number within %g of zero", i / rect.columns,
                             i % rect.columns, height, TERRAIN_HEIGHT_MAX);
    }
    return STATUS_OK;
}

static enum status check_cells(const struct terrain_layout *layout, struct terrain_cells cells,
                               const char *argument, struct error *err) {
    for (size_t i = 0; i < cells.count; i++)
        if (cells.at[i].column >= layout->columns - 1 || cells.at[i].row >= layout->rows - 1)
            return error_set(err, STATUS_BAD_REQUEST,
                             "%s[%zu]: [%u, %u] is not one of the terrain's %u x %u cells", argument, i,
                             cells.at[i].column, cells.at[i].row, layout->columns - 1, layout->rows - 1);
    return STATUS_OK;
}

enum status terrain_patch(const struct terrain *terrain, const struct terrain_patch *patch,
                          struct terrain **out, struct error *err) {
    *out = nullptr;
    enum status status = terrain_check_rect(terrain, patch->rect, err);
    if (status == STATUS_OK) status = check_heights(patch->rect, patch->heights, err);
    if (status == STATUS_OK) status = check_cells(&terrain->layout, patch->holes, "holes", err);
    if (status == STATUS_OK) status = check_cells(&terrain->layout, patch->filled, "filled", err);
    if (status != STATUS_OK) return status;

    struct terrain *copy = malloc(sizeof *copy);
    if (!copy) return error_no_memory(err);
    *copy = (struct terrain){
        terrain->root, terrain->shift, terrain->lo, terrain->hi, terrain->layout, terrain->hole_count, 1};
    if (copy->root) atomic_fetch_add(&copy->root->owners, 1);
    if (!write_heights(copy, patch->rect, patch->heights) || !write_cells(copy, patch->filled, true) ||
        !write_cells(copy, patch->holes, false)) {
        terrain_destroy(copy);
        return error_no_memory(err);
    }
    if (is_new(copy->root)) {
        struct summary summary = summarise(copy->root, &copy->layout, (struct square){0, 0, copy->shift});
        copy->lo = summary.lo;
        copy->hi = summary.hi;
    }
    *out = copy;
    return STATUS_OK;
}

enum status terrain_create(const struct terrain_layout *layout, const void *heights,
                           struct terrain_cells holes, struct terrain **out, struct error *err) {
    *out = nullptr;
    if (layout->columns < 2 || layout->rows < 2)
        return error_set(err, STATUS_BAD_REQUEST,
                         "heights: terrain needs at least 2 x 2 samples, not %u x %u", layout->columns,
                         layout->rows);
    if (layout->columns > TERRAIN_SIDE_MAX || layout->rows > TERRAIN_SIDE_MAX)
        return error_set(err, STATUS_TOO_LARGE, "heights: %u x %u samples, but a side can have at most %d",
                         layout->columns, layout->rows, TERRAIN_SIDE_MAX);
    for (int axis = 0; axis < 2; axis++)
        if (!(layout->spacing[axis] > 0) || !isfinite(layout->spacing[axis]))
            return error_set(err, STATUS_BAD_REQUEST, "spacing: must be positive, not %g",
                             layout->spacing[axis]);

    struct terrain blank = {.shift = TILE_SHIFT, .layout = *layout};
    while (1 << blank.shift < greater(layout->columns, layout->rows) - 1) blank.shift += PART_SHIFT;
    struct terrain_patch all = {
        .rect = {0, 0, layout->columns, layout->rows}, .heights = heights, .holes = holes};
    return terrain_patch(&blank, &all, out, err);
}

struct terrain *terrain_share(const struct terrain *terrain) {
    struct terrain *shared = (struct terrain *)terrain;
    atomic_fetch_add(&shared->owners, 1);
    return shared;
}

void terrain_destroy(struct terrain *terrain) {
    if (!terrain || atomic_fetch_sub(&terrain->owners, 1) > 1) return;
    node_release(terrain->root, terrain->shift);
    free(terrain);
}

const struct terrain_layout *terrain_layout(const struct terrain *terrain) { return &terrain->layout; }
size_t terrain_hole_count(const struct terrain *terrain) { return terrain->hole_count; }

struct box terrain_bounds(const struct terrain *terrain) {
    return (struct box){vec3(0, terrain->lo, 0),
                        vec3(terrain->layout.columns - 1, terrain->hi, terrain->layout.rows - 1)};
}

void terrain_read_heights(const struct terrain *terrain, struct terrain_rect rect, void *heights) {
    char *out = heights;
    int end = rect.column + rect.columns;
    for (int row = rect.row; row < (int)(rect.row + rect.rows); row++)
        for (int column = rect.column, count; column < end; column += count, out += count * sizeof(float)) {
            int x = tiles_over(column, column, terrain->layout.columns).last,
                y = tiles_over(row, row, terrain->layout.rows).last;
            count = lesser(end, x + TILE_CELLS + 1) - column;
            memcpy(out, &terrain_tile_at(terrain, x, y)->heights[row - y][column - x], count * sizeof(float));
        }
}

size_t terrain_read_holes(const struct terrain *terrain, struct terrain_rect rect,
                          struct terrain_cell *holes) {
    int right = lesser(rect.column + rect.columns, terrain->layout.columns - 1);
    int bottom = lesser(rect.row + rect.rows, terrain->layout.rows - 1);
    size_t count = 0;
    for (int row = rect.row; row < bottom && count < terrain->hole_count; row++)
        for (int column = rect.column; column < right;) {
            const struct terrain_tile *tile = terrain_tile_at(terrain, column, row);
            for (int end = lesser(right, (column & -TILE_CELLS) + TILE_CELLS); column < end; column++) {
                if (tile_is_solid(tile, column % TILE_CELLS, row % TILE_CELLS)) continue;
                if (holes) holes[count] = (struct terrain_cell){column, row};
                count++;
            }
        }
    return count;
}

/* The last tile along an axis also has the last sample. */
static uint32_t tile_samples(int start, uint32_t samples) {
    return samples - start <= TILE_CELLS + 1 ? samples - start : TILE_CELLS;
}

static void visit_changes(const struct terrain_layout *layout, const struct terrain_node *before,
                          const struct terrain_node *after, struct square square,
                          terrain_change_visitor *visit, void *context) {
    if (before == after) return;
    if (square.shift == TILE_SHIFT)
        visit(context,
              (struct terrain_rect){square.column, square.row, tile_samples(square.column, layout->columns),
                                    tile_samples(square.row, layout->rows)});
    for (int part = 0; square.shift > TILE_SHIFT && part < PART_COUNT; part++)
        visit_changes(layout, node_part(before, part), node_part(after, part), square_part(square, part),
                      visit, context);
}

void terrain_visit_changes(const struct terrain *before, const struct terrain *after,
                           terrain_change_visitor *visit, void *context) {
    visit_changes(&after->layout, before->root, after->root, (struct square){0, 0, after->shift}, visit,
                  context);
}
