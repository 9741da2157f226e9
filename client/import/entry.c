#include "client/import/entry.h"

#include <stdlib.h>
#include <string.h>

static int find_word(const char *words, const char *word,
                     int (*compare)(const char *, const char *, size_t)) {
    for (int index = 0; *words; index++) {
        size_t size = strcspn(words, " ");
        if (strlen(word) == size && compare(words, word, size) == 0) return index;
        words += size + (words[size] == ' ');
    }
    return NONE;
}

void entry_allow_keys(json_t *json, const char *keys) {
    const char *key;
    const json_t *value;
    json_object_foreach(json, key, value) {
        if (find_word(keys, key, strncmp) == NONE) fail("unknown key '%s'; the keys here are: %s", key, keys);
    }
}

json_t *entry_get(const json_t *json, const char *key) {
    json_t *value = json_object_get(json, key);
    return json_is_null(value) ? nullptr : value;
}

const char *entry_text(const json_t *json, const char *key, const char *fallback) {
    const json_t *value = entry_get(json, key);
    if (value && !json_is_string(value)) fail("'%s' must be text", key);
    return value ? json_string_value(value) : fallback;
}

bool entry_flag(const json_t *json, const char *key, bool fallback) {
    const json_t *value = entry_get(json, key);
    if (value && !json_is_boolean(value)) fail("'%s' must be true or false", key);
    return value ? json_is_true(value) : fallback;
}

double entry_number(const json_t *json, const char *key, double fallback) {
    const json_t *value = entry_get(json, key);
    if (value && !json_is_number(value)) fail("'%s' must be a number", key);
    return value ? json_number_value(value) : fallback;
}

double entry_positive(const json_t *json, const char *key, double fallback) {
    double value = entry_number(json, key, fallback);
    if (entry_get(json, key) && !(value > 0)) fail("'%s' must be more than 0", key);
    return value;
}

int entry_whole(const json_t *json, const char *key, int highest) {
    double value = entry_number(json, key, 0);
    if (value < 0 || value > highest || value != floor(value))
        fail("'%s' must be a whole number from 0 to %d", key, highest);
    return (int)value;
}

int entry_choice(const json_t *json, const char *key, const char *choices) {
    const char *text = entry_text(json, key, nullptr);
    int index = text ? find_word(choices, text, strncasecmp) : NONE;
    if (text && index == NONE) fail("'%s' is '%s', and must be one of: %s", key, text, choices);
    return index;
}

static bool read_numbers(const json_t *value, double *out, size_t count, bool spread) {
    spread &= json_is_number(value);
    bool valid = spread || json_array_size(value) == count;
    for (size_t i = 0; valid && i < count; i++) {
        const json_t *item = spread ? value : json_array_get(value, i);
        valid = json_is_number(item);
        out[i] = json_number_value(item);
    }
    return valid;
}

bool entry_numbers(const json_t *json, const char *key, double *out, size_t count, bool spread) {
    const json_t *value = entry_get(json, key);
    if (value && !read_numbers(value, out, count, spread))
        fail("'%s' must be %sa list of %zu numbers", key, spread ? "a number or " : "", count);
    return value;
}

void entry_copy(json_t *to, const json_t *from, const char *keys) {
    char *list = text_format("%s", keys), *cursor = list;
    for (const char *key; (key = text_next_word(&cursor));)
        if (entry_get(from, key)) json_object_set(to, key, entry_get(from, key));
    free(list);
}

struct axes entry_axes(const json_t *json, struct axes axes) {
    int up = entry_choice(json, "up", "y z"), mirror = entry_choice(json, "mirror", "none x y z");
    if (up != NONE) axes.file_up = "yz"[up];
    if (mirror != NONE) axes.mirror = "\0xyz"[mirror];
    axes.scale = entry_positive(json, "scale", axes.scale);
    return axes;
}

static struct transform read_matrix(const json_t *matrix) {
    struct transform pose;
    double last[4];
    bool valid = json_array_size(matrix) == 4;
    for (int i = 0; valid && i < 4; i++)
        valid = read_numbers(json_array_get(matrix, i), i < 3 ? pose.rows[i] : last, 4, false);
    if (!valid || last[0] || last[1] || last[2] || last[3] != 1)
        fail("'matrix' must be four rows of four numbers, the last [0, 0, 0, 1]");
    return pose;
}

struct transform entry_pose(const json_t *json, bool scaled) {
    double position[3] = {}, q[4] = {0, 0, 0, 1}, scale[3] = {1, 1, 1};
    bool given = entry_numbers(json, "position", position, 3, false);
    given |= entry_numbers(json, "rotation", q, 4, false);
    if (scaled) given |= entry_numbers(json, "scale", scale, 3, true);
    const json_t *matrix = entry_get(json, "matrix");
    if (matrix && given) fail("'matrix' stands alone, without 'position', 'rotation' or 'scale'");
    if (!isnormal(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3])) fail("'rotation' must not be zero");
    return matrix ? read_matrix(matrix) : transform_of_pose(position, q, scale);
}
