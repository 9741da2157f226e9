/* Building the cells that rings_grid.h describes. */
#include <stdlib.h>
#include <string.h>

#include "server/geometry/rings_grid.h"

enum {
    CELLS_PER_EDGE = 3,
    WORDS_PER_EDGE = 24, /* Past this, no further cell is refined. */
    DEPTH_MAX = 4,
    SHORT_LIST = 8, /* A cell with more edges is refined if it can be. */
    LONG_LIST = 31, /* And otherwise left to the tree, if it has more than this. */
};

struct builder {
    struct rings *rings;
    uint32_t *words;
    struct rings_grid *grids;
    size_t word_count, word_capacity, grid_count, grid_capacity;
    double margin;
    bool out_of_memory;
};

/* Returns `array` with room for `count` items, or as it was if memory runs out. */
static void *with_room(struct builder *builder, void *array, size_t *capacity, size_t count,
                       size_t item_size) {
    if (count <= *capacity) return array;
    void *larger = realloc(array, 2 * count * item_size);
    builder->out_of_memory |= !larger;
    if (larger) *capacity = 2 * count;
    return larger ? larger : array;
}

static bool reserve_words(struct builder *builder, size_t more) {
    builder->words = with_room(builder, builder->words, &builder->word_capacity, builder->word_count + more,
                               sizeof(uint32_t));
    return !builder->out_of_memory;
}

/* Picks cells as fine as they can be while an edge touches few. False if that is too coarse to help. */
static bool plan_grid(const struct builder *builder, struct edges edges, struct box2 box,
                      struct rings_grid *grid) {
    struct vec2 size = {box.hi.x - box.lo.x, box.hi.y - box.lo.y}, spans = {0, 0};
    double finest = 64 * builder->margin;
    if (size.x < finest || size.y < finest) return false;
    for (uint32_t i = 0; i < edges.count; i++) {
        const struct vec2 *edge = builder->rings->corners + edges.at[i];
        spans.x += least(fabs(edge[1].x - edge[0].x), size.x);
        spans.y += least(fabs(edge[1].y - edge[0].y), size.y);
    }
    double cells = (double)CELLS_PER_EDGE * edges.count;
    double side =
        greatest(greatest(sqrt(size.x * size.y / cells), finest), (spans.x + spans.y) / (2.0 * edges.count));
    uint32_t columns = (uint32_t)clamp(size.x / side, 1, cells),
             rows = (uint32_t)clamp(size.y / side, 1, cells);
    *grid = (struct rings_grid){box.lo,
                                {size.x / columns, size.y / rows},
                                {columns / size.x, rows / size.y},
                                columns,
                                rows,
                                builder->word_count};
    return columns * rows >= 4 && columns * rows >= edges.count / SHORT_LIST;
}

/* The edges of every cell. Once it is filled, cell i has entries[starts[i]] up to entries[starts[i + 1]]. */
struct table {
    uint32_t *starts, *entries;
};

/* Counts the edge in each cell that it may touch or, once there are entries, enters it there. */
static void enter_edge(const struct builder *builder, const struct rings_grid *grid, uint32_t edge,
                       struct table table) {
    struct vec2 a = builder->rings->corners[edge], b = builder->rings->corners[edge + 1];
    double margin = builder->margin;
    uint32_t first_row = row_of(grid, least(a.y, b.y) - margin),
             last_row = row_of(grid, greatest(a.y, b.y) + margin);
    for (uint32_t row = first_row; row <= last_row; row++) {
        double from = a.x, to = b.x;
        if (fabs(b.y - a.y) > grid->cell_size.y / 2) {
            double slope = (b.x - a.x) / (b.y - a.y), lo = least(a.y, b.y), hi = greatest(a.y, b.y);
            from = a.x + slope * (clamp(cell_corner(grid, 0, row).y - margin, lo, hi) - a.y);
            to = a.x + slope * (clamp(cell_corner(grid, 0, row + 1).y + margin, lo, hi) - a.y);
        }
        uint32_t last = column_of(grid, greatest(from, to) + margin);
        for (uint32_t column = column_of(grid, least(from, to) - margin); column <= last; column++) {
            uint32_t *start = &table.starts[row * grid->columns + column];
            if (table.entries) table.entries[--*start] = edge;
            else ++*start;
        }
    }
}

static struct table table_create(const struct builder *builder, const struct rings_grid *grid,
                                 struct edges edges) {
    uint32_t cells = grid->columns * grid->rows;
    struct table table = {calloc(cells + 1, sizeof(uint32_t)), nullptr};
    if (!table.starts) return table;
    for (uint32_t i = 0; i < edges.count; i++) enter_edge(builder, grid, edges.at[i], table);
    for (uint32_t cell = 0; cell < cells; cell++) table.starts[cell + 1] += table.starts[cell];
    table.entries = malloc((table.starts[cells] + (size_t)1) * sizeof(uint32_t));
    for (uint32_t i = edges.count; table.entries && i-- > 0;) enter_edge(builder, grid, edges.at[i], table);
    return table;
}

static uint32_t add_grid(struct builder *builder, struct edges edges, struct box2 box, int depth);

static uint32_t add_cell(struct builder *builder, struct edges edges, struct box2 box, bool odd, int depth) {
    if (edges.count == 0) return cell_word(CELL_KNOWN, odd, 0);
    if (edges.count > SHORT_LIST) {
        uint32_t word = add_grid(builder, edges, box, depth + 1);
        if (cell_kind(word) == CELL_GRID || edges.count > LONG_LIST) return word;
    }
    if (!reserve_words(builder, 1 + edges.count)) return 0;
    size_t index = builder->word_count;
    builder->words[index] = edges.count;
    memcpy(builder->words + index + 1, edges.at, edges.count * sizeof *edges.at);
    builder->word_count += 1 + edges.count;
    return cell_word(CELL_LIST, odd, index);
}

/* A cell's count holds on its borders too, so each cell passes the parity at a corner on to the next. */
static void add_cells(struct builder *builder, const struct rings_grid *grid, struct table table, int depth) {
    const struct rings *rings = builder->rings;
    bool row_odd = tally_is_odd(tally_tree(rings, grid->origin, &(size_t){}));
    for (uint32_t row = 0, cell = 0; row < grid->rows; row++) {
        bool corner_odd = row_odd;
        for (uint32_t column = 0; column < grid->columns; column++, cell++) {
            struct edges edges = {table.entries + table.starts[cell],
                                  table.starts[cell + 1] - table.starts[cell]};
            struct box2 box = {cell_corner(grid, column, row), cell_corner(grid, column + 1, row + 1)};
            bool odd = corner_odd ^ tally_is_odd(tally_cell(rings, edges, box.hi.x, box.lo));
            corner_odd = odd ^ tally_is_odd(tally_cell(rings, edges, box.hi.x, vec2(box.hi.x, box.lo.y)));
            if (column == 0)
                row_odd = odd ^ tally_is_odd(tally_cell(rings, edges, box.hi.x, vec2(box.lo.x, box.hi.y)));
            uint32_t word = add_cell(builder, edges, box, odd, depth);
            builder->words[grid->first_word + cell] = word;
        }
    }
}

/* Returns the word of a cell that is refined, or of a crowded one. */
static uint32_t add_grid(struct builder *builder, struct edges edges, struct box2 box, int depth) {
    struct rings *rings = builder->rings;
    struct rings_grid grid;
    if (depth == DEPTH_MAX || builder->word_count > (size_t)WORDS_PER_EDGE * rings->corner_count ||
        !plan_grid(builder, edges, box, &grid))
        return cell_word(CELL_CROWDED, false, 0);
    size_t index = builder->grid_count++, cells = grid.columns * grid.rows;
    builder->grids = with_room(builder, builder->grids, &builder->grid_capacity, index + 1, sizeof grid);
    struct table table = table_create(builder, &grid, edges);
    builder->out_of_memory |= !table.entries;
    if (table.entries && reserve_words(builder, cells)) {
        builder->grids[index] = grid;
        builder->word_count += cells;
        add_cells(builder, &grid, table, depth);
    }
    free(table.starts);
    free(table.entries);
    return cell_word(CELL_GRID, false, index - 1);
}

/* Moves the builder's arrays into memory of their final size. */
static bool keep_grids(const struct builder *builder) {
    struct rings_grids *grids = malloc(sizeof *grids + builder->word_count * sizeof *builder->words);
    if (!grids) return false;
    size_t finer_size = (builder->grid_count - 1) * sizeof *builder->grids;
    *grids = (struct rings_grids){builder->grids[0], finer_size ? malloc(finer_size) : nullptr};
    memcpy(grids->words, builder->words, builder->word_count * sizeof *builder->words);
    if (grids->finer) memcpy(grids->finer, builder->grids + 1, finer_size);
    builder->rings->grids = grids;
    return grids->finer || !finer_size;
}

bool rings_build_grids(struct rings *rings) {
    uint32_t *all = malloc(rings->corner_count * sizeof *all), count = 0;
    if (!all) return false;
    for (uint32_t ring = 0; ring < rings->ring_count; ring++)
        for (uint32_t i = rings_start(rings, ring); i + 1 < rings_ends(rings)[ring]; i++) all[count++] = i;
    struct builder builder = {.rings = rings, .margin = rings_margin(box2_magnitude(rings->bounds))};
    add_grid(&builder, (struct edges){all, count}, rings->bounds, 0);
    bool built = !builder.out_of_memory && (builder.grid_count == 0 || keep_grids(&builder));
    free(all);
    free(builder.words);
    free(builder.grids);
    return built;
}
