/* Points against rings, one or many at a time. */
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "server/geometry/rings_grid.h"

/* A point on its way down through the grids. */
struct descent {
    const struct rings_probe *probe;
    const uint32_t *word; /* Of its cell; at the end, of the cell's list. */
    double right;         /* Of its cell. */
};

static inline void enter_grid(struct descent *descent, const struct rings_grid *grid) {
    struct vec2 point = descent->probe->point;
    uint32_t column = column_of(grid, point.x), row = row_of(grid, point.y);
    descent->word = descent->probe->rings->grids->words + grid->first_word + row * grid->columns + column;
    descent->right = cell_corner(grid, column + 1, row).x;
}

static inline struct edges edges_listed(const uint32_t *list) { return (struct edges){list + 1, list[0]}; }

tally tally_rings(const struct rings *rings, struct vec2 point) {
    if (!box2_holds(rings->bounds, point)) return 0;
    if (!rings->tree) return tally_plain(rings, point);
    if (!rings->grids) return tally_tree(rings, point, &(size_t){});
    struct descent descent = {.probe = &(struct rings_probe){rings, point}};
    enter_grid(&descent, &rings->grids->whole);
    while (cell_kind(*descent.word) == CELL_GRID)
        enter_grid(&descent, rings->grids->finer + cell_index(*descent.word));
    uint32_t word = *descent.word;
    if (cell_kind(word) == CELL_CROWDED) return tally_tree(rings, point, &(size_t){});
    if (cell_kind(word) == CELL_KNOWN) return cell_is_odd(word);
    return cell_is_odd(word) +
           tally_cell(rings, edges_listed(rings->grids->words + cell_index(word)), descent.right, point);
}

enum side rings_side(const struct rings *rings, struct vec2 point) {
    return tally_side(tally_rings(rings, point));
}

/* A batch goes through the same steps a stage at a time. Each stage fetches what the next will read, and
 * sorts the probes into queues by arithmetic, since no branch could guess where they go. */
enum { BATCH = 256, LINE = 64 };

struct queue {
    uint8_t at[BATCH + 1];
    size_t count;
};

static inline size_t push_if(struct queue *queue, size_t count, size_t probe, bool wanted) {
    queue->at[count] = (uint8_t)probe;
    return count + wanted;
}

struct batch {
    const struct rings_probe *probes;
    struct descent descents[BATCH];
    tally sums[BATCH];
    uint32_t edges_left[BATCH];
    struct queue sketched, gridded, listed, rest;
};

static void sort_by_index(struct batch *batch, size_t count) {
    size_t sketched = 0, gridded = 0, rest = 0;
    for (size_t i = 0; i < count; i++) {
        const struct rings *rings = batch->probes[i].rings;
        bool near = box2_holds(rings->bounds, batch->probes[i].point);
        bool has_sketch = rings->sketch.edges, has_grids = rings->grids;
        const char *next = has_grids ? (const char *)rings->grids : (const char *)rings;
        __builtin_prefetch(next);
        __builtin_prefetch(next + LINE);
        batch->sums[i] = 0;
        sketched = push_if(&batch->sketched, sketched, i, near & has_sketch);
        gridded = push_if(&batch->gridded, gridded, i, near & has_grids);
        rest = push_if(&batch->rest, rest, i, near & !has_sketch & !has_grids);
    }
    batch->sketched.count = sketched;
    batch->gridded.count = gridded;
    batch->rest.count = rest;
}

typedef int8_t bytes [[gnu::vector_size(16)]];

static inline bytes load_bytes(const int8_t *at) {
    bytes out;
    memcpy(&out, at, sizeof out);
    return out;
}

/* A bit for each byte of a comparison's result. */
static inline uint32_t bits_of(bytes marks) {
#ifdef __SSE2__
    return _mm_movemask_epi8((__m128i)marks);
#else
    uint32_t bits = 0;
    for (size_t i = 0; i < sizeof marks; i++) bits |= (uint32_t)(marks[i] & 1) << i;
    return bits;
#endif
}

/* Counts the edges that the sketch shows to be crossed, and sets *unsure to those that it cannot settle. */
static inline tally tally_sketch(const struct rings *rings, struct vec2 point, uint32_t *unsure) {
    const struct rings_sketch *sketch = &rings->sketch;
    struct sketch_point at = sketch_point(rings, point);
    uint32_t left = 0, right = 0, under = 0, over = 0;
#pragma GCC unroll 2
    for (size_t first = 0; first < SKETCH_CORNERS; first += sizeof(bytes)) {
        bytes x = load_bytes(sketch->x + first), y = load_bytes(sketch->y + first);
        left |= bits_of(x < at.x) << first;
        right |= bits_of(x > at.x) << first;
        under |= bits_of(y < at.y) << first;
        over |= bits_of(y > at.y) << first;
    }
    uint32_t missed = (left & left >> 1) | (under & under >> 1) | (over & over >> 1);
    uint32_t crossed = right & right >> 1 & ((under & over >> 1) | (over & under >> 1));
    *unsure = sketch->edges & ~(missed | crossed);
    return __builtin_parity(crossed & sketch->edges);
}

/* Each round takes one more edge from every probe that has one left. */
static void count_sketched(struct batch *batch) {
    for (size_t k = 0; k < batch->sketched.count; k++) {
        size_t i = batch->sketched.at[k];
        const struct rings *rings = batch->probes[i].rings;
        batch->sums[i] = tally_sketch(rings, batch->probes[i].point, &batch->edges_left[i]);
        const struct vec2 *edge = rings->corners + 31 - __builtin_clz(batch->edges_left[i] | 1);
        __builtin_prefetch(edge);
        __builtin_prefetch(&edge[1].y);
    }
    size_t count = 0;
    for (size_t k = 0; k < batch->sketched.count; k++) {
        size_t i = batch->sketched.at[k];
        count = push_if(&batch->sketched, count, i, batch->edges_left[i] != 0);
    }
    for (size_t longer; count; count = longer) {
        longer = 0;
        for (size_t k = 0; k < count; k++) {
            size_t i = batch->sketched.at[k];
            uint32_t edges = batch->edges_left[i], later = batch->edges_left[i] = edges & (edges - 1);
            const struct vec2 *edge = batch->probes[i].rings->corners + __builtin_ctz(edges);
            longer = push_if(&batch->sketched, longer, i, later != 0);
            batch->sums[i] += tally_edge(edge[0], edge[1], batch->probes[i].point);
        }
    }
}

static void find_cells(struct batch *batch) {
    size_t listed = 0, rest = batch->rest.count;
    for (size_t count = batch->gridded.count, round = 0, deeper; count; count = deeper, round++) {
        for (size_t k = 0; k < count; k++) {
            struct descent *descent = &batch->descents[batch->gridded.at[k]];
            descent->probe = &batch->probes[batch->gridded.at[k]];
            const struct rings_grids *grids = descent->probe->rings->grids;
            enter_grid(descent, round ? grids->finer + cell_index(*descent->word) : &grids->whole);
            __builtin_prefetch(descent->word);
        }
        deeper = 0;
        for (size_t k = 0; k < count; k++) {
            size_t i = batch->gridded.at[k];
            uint32_t word = *batch->descents[i].word;
            __builtin_prefetch(batch->probes[i].rings->grids->words + cell_index(word));
            batch->sums[i] = cell_is_odd(word);
            deeper = push_if(&batch->gridded, deeper, i, cell_kind(word) == CELL_GRID);
            listed = push_if(&batch->listed, listed, i, cell_kind(word) == CELL_LIST);
            rest = push_if(&batch->rest, rest, i, cell_kind(word) == CELL_CROWDED);
        }
    }
    batch->listed.count = listed;
    batch->rest.count = rest;
}

/* Each round takes one more edge from every list that has one left. */
static void count_lists(struct batch *batch) {
    for (size_t k = 0; k < batch->listed.count; k++) {
        struct descent *descent = &batch->descents[batch->listed.at[k]];
        const struct rings *rings = descent->probe->rings;
        descent->word = rings->grids->words + cell_index(*descent->word);
        struct edges edges = edges_listed(descent->word);
        __builtin_prefetch(rings->corners + edges.at[0]);
        __builtin_prefetch(rings->corners + edges.at[edges.count - 1] + 1);
    }
    for (size_t count = batch->listed.count, round = 0, longer; count; count = longer, round++) {
        longer = 0;
        for (size_t k = 0; k < count; k++) {
            size_t i = batch->listed.at[k];
            const struct descent *descent = &batch->descents[i];
            struct edges edges = edges_listed(descent->word);
            batch->sums[i] += tally_cell_edge(descent->probe->rings->corners + edges.at[round],
                                              descent->right, descent->probe->point);
            longer = push_if(&batch->listed, longer, i, round + 1 < edges.count);
        }
    }
}

void rings_sides(const struct rings_probe *probes, size_t count, uint8_t *sides, int64_t *steps_left) {
    struct batch batch;
    for (size_t first = 0; first < count; first += BATCH) {
        size_t size = count - first < BATCH ? count - first : BATCH;
        batch.probes = probes + first;
        sort_by_index(&batch, size);
        count_sketched(&batch);
        find_cells(&batch);
        count_lists(&batch);
        for (size_t k = 0; k < batch.rest.count && *steps_left >= 0; k++) {
            const struct rings_probe *probe = &batch.probes[batch.rest.at[k]];
            const struct rings *rings = probe->rings;
            size_t work = rings->tree ? 0 : rings->corner_count / 4 + rings->ring_count;
            batch.sums[batch.rest.at[k]] =
                rings->tree ? tally_tree(rings, probe->point, &work) : tally_plain(rings, probe->point);
            *steps_left -= (int64_t)work / 4;
        }
        if ((*steps_left -= (int64_t)size) < 0) return;
        for (size_t i = 0; i < size; i++) sides[first + i] = tally_side(batch.sums[i]);
    }
}
