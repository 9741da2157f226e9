/* values.h: reads one value of each type in the method table. For args.c. */
#pragma once

#include "server/rpc/args.h"

/* Each fails with a message that leaves out the argument's name. */
typedef enum status value_reader(struct reader *reader, const struct param *param, struct arena *scratch,
                                 union value *value, struct error *err);

value_reader value_read_points, value_read_triangles, value_read_rings, value_read_heights, value_read_cells;

static inline enum status value_mismatch(struct reader reader, const char *wanted, struct error *err) {
    return error_set(err, STATUS_BAD_REQUEST, "expected %s, got %s", wanted, reader_describe(reader));
}

static inline enum status value_check_count(const struct param *param, size_t count, struct error *err) {
    if (param->count == 0 || count <= param->count) return STATUS_OK;
    return error_set(err, STATUS_TOO_LARGE, "%zu items, and the limit is %u", count, param->count);
}

/* Says what is wrong with a value that value_read_tuple refused. */
void value_explain_tuple(struct reader reader, uint32_t fewest, uint32_t most, struct error *err);

/* An array of `fewest` to `most` finite numbers. */
static inline enum status value_read_tuple(struct reader *reader, uint32_t fewest, uint32_t most,
                                           double *numbers, struct error *err) {
    struct reader rest = *reader;
    uint32_t count;
    bool good = read_array(&rest, &count) && count >= fewest && count <= most;
    for (uint32_t i = 0; good && i < count; i++)
        good = read_number(&rest, &numbers[i]) && isfinite(numbers[i]);
    if (!good) {
        value_explain_tuple(*reader, fewest, most, err);
        return STATUS_BAD_REQUEST;
    }
    reader->at = rest.at;
    return STATUS_OK;
}
