#include "server/rpc/args.h"

#include <stdio.h>
#include <unistr.h>

#include "server/rpc/values.h"

enum status args_blame(struct error *err, const char *name, size_t index) {
    const char *gap = err->message[0] == '[' ? "" : ": ";
    if (index == ARGS_NO_INDEX) return error_prefix(err, "%s%s", name, gap);
    return error_prefix(err, "%s[%zu]%s", name, index, gap);
}

static enum status read_digits(struct reader *reader, struct arena *scratch, struct name *name,
                               struct error *err) {
    struct reader start = *reader;
    uint64_t number;
    bool negative;
    if (!read_integer(reader, &number, &negative) || negative)
        return value_mismatch(start, "a string or an unsigned integer", err);
    enum { DIGITS_MAX = 20 };
    char *digits = ARENA_NEW(scratch, char, DIGITS_MAX);
    if (!digits) return error_no_memory(err);
    uint32_t size = 0;
    do digits[DIGITS_MAX - ++size] = (char)('0' + number % 10);
    while (number /= 10);
    *name = (struct name){digits + DIGITS_MAX - size, size};
    return STATUS_OK;
}

static inline enum status read_name(struct reader *reader, uint32_t size_max, struct arena *scratch,
                                    struct name *name, struct error *err) {
    if (!read_bytes(reader, name)) return read_digits(reader, scratch, name, err);
    if (name->size == 0) return error_set(err, STATUS_BAD_REQUEST, "a name cannot be empty");
    if (name->size > size_max)
        return error_set(err, STATUS_TOO_LARGE, "%u bytes, and the limit is %u", name->size, size_max);
    if (u8_check((const uint8_t *)name->text, name->size))
        return error_set(err, STATUS_BAD_REQUEST, "a name must be UTF-8");
    return STATUS_OK;
}

static enum status read_names(struct reader *reader, const struct param *param, struct arena *scratch,
                              union value *value, struct error *err) {
    uint32_t count;
    if (!read_array(reader, &count)) return value_mismatch(*reader, "an array of names", err);
    TRY(value_check_count(param, count, err));
    value->names.count = count;
    value->names.at = ARENA_NEW(scratch, struct name, count);
    if (!value->names.at) return error_no_memory(err);
    for (size_t i = 0; i < count; i++)
        if (read_name(reader, LIMIT_NAME_BYTES, scratch, &value->names.at[i], err) != STATUS_OK)
            return args_blame(err, "", i);
    return STATUS_OK;
}

static inline bool has_range(const struct param *param) { return param->min != 0 || param->max != 0; }

static enum status check_range(const struct param *param, double number, struct error *err) {
    if (param->positive && number <= 0)
        return error_set(err, STATUS_BAD_REQUEST, "%.15g is not positive", number);
    if (has_range(param) && (number < param->min || number > param->max))
        return error_set(err, STATUS_BAD_REQUEST, "%.15g is not from %.15g to %.15g", number, param->min,
                         param->max);
    return STATUS_OK;
}

static enum status read_one_number(struct reader *reader, const struct param *param, double *number,
                                   struct error *err) {
    struct reader start = *reader;
    if (!read_number(reader, number) || !isfinite(*number))
        return value_mismatch(start, "a finite number", err);
    return check_range(param, *number, err);
}

static inline enum status read_numbers(struct reader *reader, const struct param *param, union value *value,
                                       struct error *err) {
    double *numbers = value->numbers.at;
    value->numbers.was_one =
        param->or_one && frame_header(reader->at, reader->end - reader->at).kind == FRAME_SCALAR;
    if (value->numbers.was_one) {
        TRY(read_one_number(reader, param, numbers, err));
        numbers[1] = numbers[2] = numbers[0];
        return STATUS_OK;
    }
    TRY(value_read_tuple(reader, param->count, param->count, numbers, err));
    if (param->positive || has_range(param))
        for (uint32_t i = 0; i < param->count; i++) TRY(check_range(param, numbers[i], err));
    return STATUS_OK;
}

static enum status read_whole(struct reader *reader, const struct param *param, uint64_t *bits,
                              struct error *err) {
    bool negative;
    if (!read_integer(reader, bits, &negative)) return value_mismatch(*reader, "an integer of 64 bits", err);
    return check_range(param, negative ? (double)(int64_t)*bits : (double)*bits, err);
}

static enum status read_choice(struct reader *reader, const struct param *param, uint64_t *index,
                               struct error *err) {
    struct name word = {};
    read_bytes(reader, &word);
    for (*index = 0; param->choices[*index]; ++*index)
        if (name_equal(word, name_of(param->choices[*index]))) return STATUS_OK;
    error_format(err, STATUS_BAD_REQUEST, "\"%s\"", param->choices[--*index]);
    while (*index > 0) error_prefix(err, "\"%s\" or ", param->choices[--*index]);
    return error_prefix(err, "expected ");
}

static enum status read_matrix(struct reader *reader, struct arena *scratch, union value *value,
                               struct error *err) {
    uint32_t count;
    double rows[4][4];
    if (!read_array(reader, &count) || count != 4)
        return error_set(err, STATUS_BAD_REQUEST, "expected four rows of four numbers");
    for (size_t i = 0; i < 4; i++)
        if (value_read_tuple(reader, 4, 4, rows[i], err) != STATUS_OK) return args_blame(err, "", i);
    if (rows[3][0] != 0 || rows[3][1] != 0 || rows[3][2] != 0 || rows[3][3] != 1)
        return error_set(err, STATUS_BAD_REQUEST,
                         "the last row must be [0, 0, 0, 1]; is the matrix transposed?");
    struct affine *matrix = ARENA_NEW(scratch, struct affine, 1);
    if (!matrix) return error_no_memory(err);
    for (int i = 0; i < 3; i++) {
        matrix->linear.row[i] = vec3(rows[i][0], rows[i][1], rows[i][2]);
        matrix->shift.at[i] = rows[i][3];
    }
    value->matrix = matrix;
    return STATUS_OK;
}

static enum status read_items(struct reader *reader, const struct param *param, struct items *items,
                              struct error *err) {
    uint32_t count;
    items->reader = *reader;
    if (!read_array(&items->reader, &count)) return value_mismatch(*reader, "an array", err);
    read_past(reader);
    items->reader.end = reader->at;
    items->count = count;
    return value_check_count(param, count, err);
}

static inline enum status read_value(struct reader *reader, const struct param *param, enum args_depth depth,
                                     struct arena *scratch, union value *value, struct error *err) {
    value_reader *geometry = nullptr;
    switch (param->type) {
    case PARAM_NAME:
        return read_name(reader, param->count ? param->count : LIMIT_NAME_BYTES, scratch, &value->name, err);
    case PARAM_NUMBERS: return read_numbers(reader, param, value, err);
    case PARAM_NAMES: return read_names(reader, param, scratch, value, err);
    case PARAM_BOOL:
        return read_bool(reader, &value->flag) ? STATUS_OK : value_mismatch(*reader, "true or false", err);
    case PARAM_INTEGER:
    case PARAM_MASK: return read_whole(reader, param, &value->integer, err);
    case PARAM_NUMBER: return read_one_number(reader, param, &value->number, err);
    case PARAM_CHOICE: return read_choice(reader, param, &value->integer, err);
    case PARAM_MATRIX: return read_matrix(reader, scratch, value, err);
    case PARAM_BYTES:
        return read_bytes(reader, &value->name) ? STATUS_OK : value_mismatch(*reader, "a bin", err);
    case PARAM_MAPS:
    case PARAM_REQUESTS: return read_items(reader, param, &value->items, err);
    case PARAM_MAP: value->map = *reader; break;
    case PARAM_POINTS: geometry = value_read_points; break;
    case PARAM_TRIANGLES: geometry = value_read_triangles; break;
    case PARAM_RINGS: geometry = value_read_rings; break;
    case PARAM_HEIGHTS: geometry = value_read_heights; break;
    case PARAM_CELLS: geometry = value_read_cells; break;
    }
    if (geometry && depth == ARGS_ALL) return geometry(reader, param, scratch, value, err);
    read_past(reader);
    return STATUS_OK;
}

static bool read_map(struct reader *reader, uint32_t *pairs) {
    if (read_header(reader, FRAME_MAP, pairs)) return true;
    struct reader rest = *reader;
    *pairs = 0;
    if (!read_nil(&rest) && !(read_array(&rest, pairs) && *pairs == 0)) return false;
    *reader = rest;
    return true;
}

enum status args_read(struct reader *reader, struct params params, enum args_depth depth,
                      struct arena *scratch, struct args *args, struct error *err) {
    memset(args->given, 0, sizeof args->given);
    uint32_t pairs;
    if (!read_map(reader, &pairs)) return value_mismatch(*reader, "a map of named arguments", err);
    while (pairs-- > 0) {
        struct name key;
        if (!read_bytes(reader, &key)) return value_mismatch(*reader, "an argument's name", err);
        if (read_nil(reader)) continue;
        const struct param *param = param_find(params, key);
        if (!param)
            return error_set(err, STATUS_BAD_REQUEST, "unknown argument '%.*s'",
                             key.size < 64 ? (int)key.size : 64, key.text);
        if (args->given[param->arg])
            return error_set(err, STATUS_BAD_REQUEST, "%s: given twice", param->name.text);
        if (read_value(reader, param, depth, scratch, &args->at[param->arg], err) != STATUS_OK)
            return args_blame(err, param->name.text, ARGS_NO_INDEX);
        args->given[param->arg] = true;
    }
    for (size_t i = 0; i < params.count && i < PARAMS_REQUIRED_WITHIN; i++)
        if (params.at[i].required && !args->given[params.at[i].arg])
            return error_set(err, STATUS_BAD_REQUEST, "%s: missing", params.at[i].name.text);
    return STATUS_OK;
}

bool args_peek_flag(struct reader reader, const char *key) {
    uint32_t pairs;
    if (!read_map(&reader, &pairs)) return false;
    for (; pairs > 0; pairs--) {
        struct name found = {};
        bool flag;
        if (!read_bytes(&reader, &found)) read_past(&reader);
        if (name_equal(found, name_of(key)))
            return !read_nil(&reader) && (!read_bool(&reader, &flag) || flag);
        read_past(&reader);
    }
    return false;
}
