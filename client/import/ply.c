/* Stanford PLY. assimp is not used here: it misreads, without a word, a binary body whose first byte is a
 * line feed and a text body with a blank line, and it hangs or aborts on a cut file. */
#include <stdlib.h>
#include <string.h>

#include "client/import/file.h"
#include "client/import/model.h"

struct type {
    const char *name, *alias;
    int size;
    char kind; /* 'i', 'u' or 'f'. */
};

static const struct type types[] = {
    {"char", "int8", 1, 'i'},     {"uchar", "uint8", 1, 'u'},    {"short", "int16", 2, 'i'},
    {"ushort", "uint16", 2, 'u'}, {"int", "int32", 4, 'i'},      {"uint", "uint32", 4, 'u'},
    {"float", "float32", 4, 'f'}, {"double", "float64", 8, 'f'},
};

enum use { USE_X, USE_Y, USE_Z, USE_FACE, USE_STRIP, USE_NONE };

struct property {
    const struct type *type, *count_type; /* Only a list has a count. */
    enum use use;
};

struct element {
    const char *name;
    size_t count;
    ARRAY(struct property) properties;
};

struct reader {
    char *cursor, *end;
    enum { FORMAT_UNKNOWN, FORMAT_TEXT, FORMAT_LITTLE, FORMAT_BIG } format;
    ARRAY(struct element) elements;
    unsigned axes_seen;
    size_t vertex_count;
    point_array vertices;
    index_array corners, face_sizes;
};

static const char *header_word(char **line) {
    const char *word = text_next_word(line);
    if (!word) fail("is cut short or damaged: a line of its header is incomplete");
    return word;
}

static const struct type *type_named(const char *name) {
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (!strcasecmp(name, types[i].name) || !strcasecmp(name, types[i].alias)) return &types[i];
    fail("its header names the unknown type '%.40s'", name);
}

static void read_format(struct reader *reader, const char *name) {
    if (!strcasecmp(name, "ascii")) reader->format = FORMAT_TEXT;
    if (!strcasecmp(name, "binary_little_endian")) reader->format = FORMAT_LITTLE;
    if (!strcasecmp(name, "binary_big_endian")) reader->format = FORMAT_BIG;
}

static void read_element(struct reader *reader, char *line) {
    const char *name = header_word(&line), *count = header_word(&line);
    if (count[strspn(count, "0123456789")]) fail("its header gives '%.40s' as a count", count);
    struct element element = {.name = name, .count = strtoull(count, nullptr, 10)};
    if (!strcasecmp(name, "vertex")) reader->vertex_count += element.count;
    *ARRAY_ADD(reader->elements) = element;
}

static void read_property(struct reader *reader, char *line) {
    if (!reader->elements.count) fail("its header has a property before any element");
    struct element *element = &reader->elements.at[reader->elements.count - 1];
    struct property property = {.use = USE_NONE};
    const char *type = header_word(&line);
    if (!strcasecmp(type, "list")) {
        property.count_type = type_named(header_word(&line));
        type = header_word(&line);
    }
    property.type = type_named(type);
    const char *name = header_word(&line);
    if (property.count_type && (!strcasecmp(name, "vertex_indices") || !strcasecmp(name, "vertex_index"))) {
        if (!strcasecmp(element->name, "face")) property.use = USE_FACE;
        if (!strcasecmp(element->name, "tristrips")) property.use = USE_STRIP;
    } else if (!strcasecmp(element->name, "vertex") && !name[1] && strchr("xyzXYZ", *name)) {
        property.use = (*name | ' ') - 'x';
        reader->axes_seen |= 1u << property.use;
    }
    *ARRAY_ADD(element->properties) = property;
}

static void read_header(struct reader *reader) {
    if (strncmp(reader->cursor, "\xef\xbb\xbf", 3) == 0) reader->cursor += 3;
    reader->cursor += strspn(reader->cursor, " \t\r\n");
    if (strncasecmp(reader->cursor, "ply", 3) != 0) fail("is not a PLY file: it does not start with 'ply'");
    /* After a bare CR, a line feed is the body's first byte. */
    char line_end =
        strstr(reader->cursor, "ply\r") == reader->cursor && reader->cursor[4] != '\n' ? '\r' : '\n';
    for (;;) {
        char *line = reader->cursor, *end = strchr(line, line_end);
        if (!end) fail("is cut short or damaged: its header has no end");
        *end = '\0';
        reader->cursor = end + 1;
        const char *keyword = text_next_word(&line);
        if (!keyword) continue;
        if (!strcasecmp(keyword, "format")) read_format(reader, header_word(&line));
        if (!strcasecmp(keyword, "element")) read_element(reader, line);
        if (!strcasecmp(keyword, "property")) read_property(reader, line);
        if (!strcasecmp(keyword, "end_header")) break;
    }
    if (reader->format == FORMAT_UNKNOWN) fail("its header names no known format");
    if (reader->axes_seen != 7) fail("its vertices lack x, y or z");
}

[[noreturn]] static void fail_cut() { fail("is cut short: it holds less than its header says"); }

static double read_text_value(struct reader *reader) {
    char *word = text_next_word(&reader->cursor);
    if (!word) fail_cut();
    double value;
    if (text_to_number(word, &value)) return value;
    if (!strcasestr(word, "nan") && !strcasestr(word, "inf"))
        fail("is damaged: '%.40s' is not a number", word);
    return NAN; /* Common among the normals of a scan, and refused later in a position. */
}

static double read_value(struct reader *reader, const struct type *type) {
    if (reader->format == FORMAT_TEXT) return read_text_value(reader);
    if (reader->end - reader->cursor < type->size) fail_cut();
    union {
        uint64_t bits;
        double real;
    } wide = {};
    for (int i = 0; i < type->size; i++)
        wide.bits =
            wide.bits << 8 | (uint8_t)reader->cursor[reader->format == FORMAT_BIG ? i : type->size - 1 - i];
    reader->cursor += type->size;
    if (type->size == 8) return wide.real;
    union {
        uint32_t bits;
        float real;
    } narrow = {(uint32_t)wide.bits};
    if (type->kind == 'f') return narrow.real;
    double range = (double)(1ull << 8 * type->size);
    return type->kind == 'i' && narrow.bits >= range / 2 ? narrow.bits - range : narrow.bits;
}

static uint32_t to_index(double value, double limit, const char *what) {
    if (!(value >= 0 && value < limit && value < UINT32_MAX) || value != floor(value))
        fail("is damaged: %g is not %s", value, what);
    return (uint32_t)value;
}

static void read_list(struct reader *reader, const struct property *property) {
    uint32_t count = to_index(read_value(reader, property->count_type), INFINITY, "the length of a list");
    uint32_t strip[3] = {}, run = 0;
    for (uint32_t i = 0; i < count; i++) {
        double value = read_value(reader, property->type);
        if (property->use == USE_NONE || (property->use == USE_STRIP && value == -1)) {
            run = 0;
            continue;
        }
        uint32_t index = to_index(value, (double)reader->vertex_count, "the number of a vertex");
        if (property->use == USE_FACE) {
            *ARRAY_ADD(reader->corners) = index;
            continue;
        }
        /* Replacing the older of the first two corners keeps every triangle of a strip wound alike. */
        strip[2] = index;
        if (run >= 2) {
            for (int k = 0; k < 3; k++) *ARRAY_ADD(reader->corners) = strip[k];
            *ARRAY_ADD(reader->face_sizes) = 3;
        }
        strip[run++ % 2] = index;
    }
    if (property->use == USE_FACE) *ARRAY_ADD(reader->face_sizes) = count;
}

static void read_items(struct reader *reader, const struct element *element) {
    bool is_vertex = !strcasecmp(element->name, "vertex");
    for (size_t i = 0; i < element->count && element->properties.count; i++) {
        struct point vertex = {};
        for (size_t k = 0; k < element->properties.count; k++) {
            const struct property *property = &element->properties.at[k];
            if (property->count_type) read_list(reader, property);
            else if (property->use <= USE_Z) vertex.at[property->use] = read_value(reader, property->type);
            else read_value(reader, property->type);
        }
        if (is_vertex) *ARRAY_ADD(reader->vertices) = vertex;
    }
}

void model_read_ply(struct model *model, const char *path) {
    struct bytes bytes = file_read(path);
    struct reader reader = {.cursor = bytes.at, .end = bytes.at + bytes.size};
    read_header(&reader);
    for (size_t i = 0; i < reader.elements.count; i++) {
        read_items(&reader, &reader.elements.at[i]);
        free(reader.elements.at[i].properties.at);
    }
    if (reader.vertices.count != reader.vertex_count) fail_cut();
    if (reader.cursor + strspn(reader.cursor, " \t\r\n") < reader.end)
        fail("is damaged: it holds more than its header says");

    triangle_array triangles = {};
    for (size_t i = 0, first = 0; i < reader.face_sizes.count; first += reader.face_sizes.at[i++])
        if (reader.face_sizes.at[i])
            triangulate(reader.vertices.at, reader.corners.at + first, reader.face_sizes.at[i], &triangles);
    struct mesh mesh = {};
    mesh_add(&mesh, &reader.vertices, &triangles);
    model_add_part(model, "", mesh);

    free(triangles.at);
    free(reader.face_sizes.at);
    free(reader.corners.at);
    free(reader.vertices.at);
    free(reader.elements.at);
    free(bytes.at);
}
