/* STL, text or binary. assimp is not used here: it takes text that is cut short, or has a damaged keyword,
 * for a smaller model, and finding that out is all the work of reading it. */
#include <stdlib.h>
#include <string.h>

#include "client/import/file.h"
#include "client/import/model.h"

enum { HEADER_SIZE = 84, FACET_SIZE = 50, NORMAL_SIZE = 12 };

static void read_binary(const char *facets, size_t count, point_array *vertices) {
    for (size_t i = 0; i < count; i++) {
        float corners[3][3];
        for (int k = 0; k < 9; k++) {
            uint32_t bits = read_le32(facets + i * FACET_SIZE + NORMAL_SIZE + k * sizeof bits);
            memcpy(&corners[k / 3][k % 3], &bits, sizeof bits);
        }
        for (int k = 0; k < 3; k++)
            *ARRAY_ADD(*vertices) = (struct point){{corners[k][0], corners[k][1], corners[k][2]}};
    }
}

static char *facet_word(char **cursor, const point_array *vertices) {
    char *word = text_next_word(cursor);
    if (!word) fail("is cut short after %zu vertices", vertices->count);
    return word;
}

static void expect(char **cursor, const char *keyword, const point_array *vertices) {
    const char *word = facet_word(cursor, vertices);
    if (strcasecmp(word, keyword) != 0)
        fail("is cut short or damaged: '%.40s' in place of '%s' after %zu vertices", word, keyword,
             vertices->count);
}

static void read_facet(char **cursor, point_array *vertices) {
    expect(cursor, "normal", vertices);
    for (int k = 0; k < 3; k++) facet_word(cursor, vertices);
    expect(cursor, "outer", vertices);
    expect(cursor, "loop", vertices);
    for (int i = 0; i < 3; i++) {
        expect(cursor, "vertex", vertices);
        struct point vertex;
        for (int k = 0; k < 3; k++)
            if (!text_to_number(facet_word(cursor, vertices), &vertex.at[k]))
                fail("is cut short or damaged: vertex %zu is not three finite numbers", vertices->count + 1);
        *ARRAY_ADD(*vertices) = vertex;
    }
    expect(cursor, "endloop", vertices);
    expect(cursor, "endfacet", vertices);
}

static void read_text(char *text, point_array *vertices) {
    /* The rest of the line after "solid" or "endsolid" is a name. */
    for (char *name = text; (name = strcasestr(name, "solid"));) {
        name += strlen("solid");
        memset(name, ' ', strcspn(name, "\r\n"));
    }
    bool open = false;
    for (const char *word; (word = text_next_word(&text));) {
        if (open && strcasecmp(word, "facet") == 0) read_facet(&text, vertices);
        else if (strcasecmp(word, open ? "endsolid" : "solid") == 0) open = !open;
        else fail("is cut short or damaged: unexpected '%.40s' after %zu vertices", word, vertices->count);
    }
    if (open) fail("is cut short: it has no 'endsolid'");
}

void model_read_stl(struct model *model, const char *path) {
    struct bytes bytes = file_read(path);
    size_t count = bytes.size >= HEADER_SIZE ? read_le32(bytes.at + HEADER_SIZE - 4) : 0;
    size_t size = HEADER_SIZE + count * FACET_SIZE;
    point_array vertices = {};
    /* A binary file may start with "solid" too, so only its size tells it from text. */
    if (bytes.size >= size && bytes.size < size + FACET_SIZE) {
        read_binary(bytes.at + HEADER_SIZE, count, &vertices);
    } else if (strlen(bytes.at) < bytes.size && !text_is_utf16(bytes)) {
        fail("is cut short or damaged: it has %zu bytes, and its header says %zu", bytes.size, size);
    } else {
        bytes = text_decode(bytes, nullptr);
        read_text(bytes.at, &vertices);
    }
    triangle_array triangles = {};
    for (uint32_t i = 0; i < vertices.count; i += 3)
        *ARRAY_ADD(triangles) = (struct triangle){{i, i + 1, i + 2}};
    struct mesh mesh = {};
    mesh_add(&mesh, &vertices, &triangles);
    model_add_part(model, "", mesh);
    free(triangles.at);
    free(vertices.at);
    free(bytes.at);
}
