/* The types that carry geometry in bulk. Bins are little-endian, and so is every machine that we run on. */
#include "server/rpc/values.h"

#include <float.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "bins are read as they are");
static_assert((int)LIMIT_TERRAIN_SIDE == (int)TERRAIN_SIDE_MAX, "the stated limit is the real one");

void value_explain_tuple(struct reader reader, uint32_t fewest, uint32_t most, struct error *err) {
    const char *either = fewest < most ? "2 or " : "";
    uint32_t count;
    double number;
    if (!read_array(&reader, &count)) {
        error_format(err, STATUS_BAD_REQUEST, "expected %s%u numbers, got %s", either, most,
                     reader_describe(reader));
    } else if (count < fewest || count > most) {
        error_format(err, STATUS_BAD_REQUEST, "expected %s%u numbers, got %u", either, most, count);
    } else {
        struct reader ahead = reader;
        while (read_number(&ahead, &number) && isfinite(number)) reader = ahead;
        value_mismatch(reader, "finite numbers", err);
    }
}

/* The start of an array, or else of a bin of items of `item_size` bytes, which goes in *bin. */
static enum status read_array_or_bin(struct reader *reader, const struct param *param, size_t item_size,
                                     size_t *count, const char **bin, struct error *err) {
    uint32_t length;
    struct name bytes = {};
    if (read_array(reader, &length)) *count = length;
    else if (read_bytes(reader, &bytes)) *count = bytes.size / item_size;
    else return value_mismatch(*reader, "an array or a bin", err);
    *bin = bytes.text;
    if (bytes.size % item_size)
        return error_set(err, STATUS_BAD_REQUEST, "a bin of %u bytes is not a multiple of %zu", bytes.size,
                         item_size);
    return value_check_count(param, *count, err);
}

static enum status read_point_items(struct reader *reader, uint32_t fewest, uint32_t most,
                                    struct points points, struct error *err) {
    struct reader rest = *reader;
    for (size_t i = 0; i < points.count; i++) {
        points.at[i].z = NAN;
        if (value_read_tuple(&rest, fewest, most, points.at[i].at, err) != STATUS_OK)
            return args_blame(err, "", i);
    }
    *reader = rest;
    return STATUS_OK;
}

enum status value_read_points(struct reader *reader, const struct param *param, struct arena *scratch,
                              union value *value, struct error *err) {
    struct points *points = &value->points;
    const char *bin;
    float point[3];
    TRY(read_array_or_bin(reader, param, sizeof point, &points->count, &bin, err));
    points->at = ARENA_NEW(scratch, struct vec3, points->count);
    if (!points->at) return error_no_memory(err);
    if (!bin) return read_point_items(reader, param->or_two ? 2 : 3, 3, *points, err);
    for (size_t i = 0; i < points->count; i++) {
        struct vec3 wide = points->at[i] =
            vec3_of_floats(memcpy(point, bin + i * sizeof point, sizeof point));
        if (!isfinite(wide.x + wide.y + wide.z))
            return error_set(err, STATUS_BAD_REQUEST, "[%zu]: expected finite numbers", i);
    }
    return STATUS_OK;
}

/* `count` arrays of `width` indices each. */
static enum status read_indices(struct reader *reader, size_t count, uint32_t width, uint32_t *indices,
                                struct error *err) {
    for (size_t i = 0; i < count; i++) {
        double numbers[3];
        if (value_read_tuple(reader, width, width, numbers, err) != STATUS_OK) return args_blame(err, "", i);
        for (uint32_t k = 0; k < width; k++) {
            if (numbers[k] < 0 || numbers[k] > UINT32_MAX || numbers[k] != (uint32_t)numbers[k])
                return error_set(err, STATUS_BAD_REQUEST, "[%zu]: %g is not an index", i, numbers[k]);
            *indices++ = (uint32_t)numbers[k];
        }
    }
    return STATUS_OK;
}

enum status value_read_triangles(struct reader *reader, const struct param *param, struct arena *scratch,
                                 union value *value, struct error *err) {
    const char *bin;
    size_t count;
    TRY(read_array_or_bin(reader, param, sizeof(uint32_t[3]), &count, &bin, err));
    uint32_t *indices = ARENA_NEW(scratch, uint32_t, 3 * count);
    if (!indices) return error_no_memory(err);
    value->triangles.at = (const uint32_t (*)[3])indices;
    value->triangles.count = count;
    if (!bin) return read_indices(reader, count, 3, indices, err);
    memcpy(indices, bin, count * sizeof(uint32_t[3]));
    return STATUS_OK;
}

enum status value_read_cells(struct reader *reader, const struct param *param, struct arena *scratch,
                             union value *value, struct error *err) {
    uint32_t count;
    if (!read_array(reader, &count)) return value_mismatch(*reader, "an array of [column, row]", err);
    TRY(value_check_count(param, count, err));
    struct terrain_cell *cells = ARENA_NEW(scratch, struct terrain_cell, count);
    if (!cells) return error_no_memory(err);
    value->cells = (struct terrain_cells){cells, count};
    return read_indices(reader, count, 2, (uint32_t *)cells, err);
}

enum status value_read_rings(struct reader *reader, const struct param *param, struct arena *scratch,
                             union value *value, struct error *err) {
    uint32_t ring_count, count;
    if (!read_array(reader, &ring_count)) return value_mismatch(*reader, "an array of rings", err);
    TRY(value_check_count(param, ring_count, err));
    struct points *rings = ARENA_NEW(scratch, struct points, ring_count);
    if (!rings) return error_no_memory(err);
    value->rings.at = rings;
    value->rings.count = ring_count;
    for (size_t i = 0, corners = 0; i < ring_count; i++) {
        if (!read_array(reader, &count)) {
            value_mismatch(*reader, "an array of corners", err);
            return args_blame(err, "", i);
        }
        TRY(value_check_count(param, corners += count, err));
        rings[i] = (struct points){ARENA_NEW(scratch, struct vec3, count), count};
        if (!rings[i].at) return error_no_memory(err);
        if (read_point_items(reader, 2, param->or_two ? 3 : 2, rings[i], err) != STATUS_OK)
            return args_blame(err, "", i);
    }
    return STATUS_OK;
}

static enum status read_height_row(struct reader *reader, uint32_t columns, float *heights,
                                   struct error *err) {
    uint32_t count;
    if (!read_array(reader, &count)) return value_mismatch(*reader, "a row of numbers", err);
    if (count != columns)
        return error_set(err, STATUS_BAD_REQUEST, "ragged rows: this has %u samples and the first %u", count,
                         columns);
    for (uint32_t i = 0; i < count; i++) {
        struct reader start = *reader;
        double height;
        if (!read_number(reader, &height) || !isfinite(height))
            return value_mismatch(start, "finite numbers", err);
        heights[i] = (float)clamp(height, -FLT_MAX, FLT_MAX);
    }
    return STATUS_OK;
}

enum status value_read_heights(struct reader *reader, const struct param *param, struct arena *scratch,
                               union value *value, struct error *err) {
    const char *bin;
    size_t count;
    TRY(read_array_or_bin(reader, param, sizeof(float), &count, &bin, err));
    value->heights.at = bin;
    value->heights.count = count;
    value->heights.columns = 0;
    if (count == 0) return error_set(err, STATUS_BAD_REQUEST, "there are no samples");
    if (bin) return STATUS_OK;
    struct reader first = *reader;
    uint32_t columns;
    if (!read_array(&first, &columns)) return value_mismatch(first, "rows of numbers", err);
    if (columns == 0) return error_set(err, STATUS_BAD_REQUEST, "the first row is empty");
    if (columns > TERRAIN_SIDE_MAX || count > TERRAIN_SIDE_MAX)
        return error_set(err, STATUS_TOO_LARGE, "%u x %zu samples, and the limit is %d a side", columns,
                         count, TERRAIN_SIDE_MAX);
    float *heights = ARENA_NEW(scratch, float, count *columns);
    if (!heights) return error_no_memory(err);
    for (size_t row = 0; row < count; row++)
        if (read_height_row(reader, columns, heights + row * columns, err) != STATUS_OK)
            return args_blame(err, "", row);
    value->heights.at = heights;
    value->heights.count = count * columns;
    value->heights.columns = columns;
    return STATUS_OK;
}
