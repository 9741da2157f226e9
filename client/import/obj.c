#include "client/import/obj.h"

#include <stdlib.h>
#include <string.h>

#include "client/import/file.h"

struct vertex_notes {
    uint32_t line;
    bool used;
};

struct reader {
    struct obj *obj;
    bool outlines;
    uint32_t line;
    bool unended;                     /* This is the last line, and no line end follows it. */
    const char *object, *group;       /* Borrowed from the text. `object` is nullptr before the first `o`. */
    struct obj_part *part;            /* nullptr until an element needs it. */
    json_t *part_indices;             /* By name. */
    ARRAY(struct vertex_notes) notes; /* Beside obj->vertices. */
    index_array corners;
};

/* Statements that say nothing about shape. */
static const char *const ignored[] = {
    "vt",     "vn",       "vp",       "s",          "usemtl",    "mtllib", "mg",     "lod", "maplib",
    "usemap", "c_interp", "d_interp", "shadow_obj", "trace_obj", "bevel",  "cstype", "deg", "bmat",
    "step",   "curv",     "curv2",    "parm",       "end",       "ctech",  "stech",  "vc"};

[[noreturn]] static void fail_at(const struct reader *reader, const char *fault, const char *word) {
    fail("%sline %u: %s '%.40s'", reader->unended ? "is cut short: " : "", reader->line, fault, word);
}

/* A vertex that is not a number matters only if something uses it. */
static void read_vertex(struct reader *reader, char *rest) {
    struct point vertex = {};
    int count = 0;
    bool valid = true;
    for (char *word; (word = text_next_word(&rest)) && *word != '#'; count++) {
        double weight_or_colour;
        valid &= text_to_number(word, count < 3 ? &vertex.at[count] : &weight_or_colour);
    }
    if (count < 3 || count > 7 || (!valid && count > 3)) fail_at(reader, "expected x y z after", "v");
    if (!valid) vertex.at[0] = NAN;
    *ARRAY_ADD(reader->obj->vertices) = vertex;
    *ARRAY_ADD(reader->notes) = (struct vertex_notes){reader->line, false};
}

static uint32_t read_corner(struct reader *reader, const char *word) {
    char *end;
    long long index = strtoll(word, &end, 10), count = (long long)reader->notes.count;
    if (end == word || (*end && (*end != '/' || end[strspn(end, "/-0123456789")])))
        fail_at(reader, "expected a vertex's number, not", word);
    index = index < 0 ? count + index : index - 1;
    if (!count || index < 0 || index >= count) fail_at(reader, "there is no vertex", word);
    if (isnan(reader->obj->vertices.at[index].at[0]))
        fail("line %u: the vertex is not three finite numbers", reader->notes.at[index].line);
    reader->notes.at[index].used = true;
    return (uint32_t)index;
}

static int count_slashes(const char *word) {
    int count = 0;
    for (; *word; word++) count += *word == '/' && word[1];
    return count;
}

static void read_corners(struct reader *reader, char *rest) {
    reader->corners.count = 0;
    const char *first = nullptr;
    for (char *word; (word = text_next_word(&rest)) && *word != '#';) {
        if (!first) first = word;
        if (reader->unended && count_slashes(word) < count_slashes(first))
            fail_at(reader, "the last corner is only", word);
        uint32_t corner = read_corner(reader, word);
        *ARRAY_ADD(reader->corners) = corner;
    }
}

static struct obj_part *current_part(struct reader *reader) {
    if (reader->part) return reader->part;
    struct obj *obj = reader->obj;
    const char *name = reader->object ? reader->object : reader->group;
    const json_t *known = json_object_get(reader->part_indices, name);
    if (known) return reader->part = &obj->parts.at[json_integer_value(known)];
    /* Two `o` sections of one name are two objects, whereas a group may be taken up again. */
    if (!reader->object)
        json_object_set_new_nocheck(reader->part_indices, name, json_integer((json_int_t)obj->parts.count));
    reader->part = ARRAY_ADD(obj->parts);
    *reader->part = (struct obj_part){.name = text_format("%s", name), .is_group = !reader->object};
    return reader->part;
}

static void add_segments(struct reader *reader, size_t count) {
    struct obj_part *part = current_part(reader);
    for (size_t i = 0; i < count; i++) {
        *ARRAY_ADD(part->line_ends) = reader->corners.at[i];
        *ARRAY_ADD(part->line_ends) = reader->corners.at[(i + 1) % reader->corners.count];
    }
}

static void read_face(struct reader *reader, char *rest) {
    read_corners(reader, rest);
    size_t count = reader->corners.count;
    /* Old exporters write a loose edge as a face of two corners. */
    if (count < (reader->unended ? 3 : 2)) fail_at(reader, "expected three corners after", "f");
    if (reader->outlines) add_segments(reader, count == 2 ? 1 : count);
    else triangulate(reader->obj->vertices.at, reader->corners.at, count, &current_part(reader)->triangles);
}

/* Joins the words with single spaces, in place. */
static const char *read_name(char *rest) {
    char *name = rest, *end = rest;
    for (char *word; (word = text_next_word(&rest));) {
        if (end != name) *end++ = ' ';
        size_t size = strlen(word);
        memmove(end, word, size + 1);
        end += size;
    }
    return end == name ? "" : name;
}

static void read_statement(struct reader *reader, const char *keyword, char *rest) {
    switch (keyword[1] ? 0 : keyword[0] | ' ') { /* One letter, in either case. */
    case 'v': read_vertex(reader, rest); return;
    case 'f': read_face(reader, rest); return;
    case 'p': read_corners(reader, rest); return;
    case 'l':
        read_corners(reader, rest);
        if (reader->corners.count < 2) fail_at(reader, "expected two ends after", keyword);
        if (reader->outlines) add_segments(reader, reader->corners.count - 1);
        return;
    case 'o':
        reader->object = read_name(rest);
        reader->part = nullptr;
        return;
    case 'g':
        reader->group = read_name(rest);
        if (!reader->object) reader->part = nullptr;
        return;
    default: break;
    }
    for (size_t i = 0; i < sizeof ignored / sizeof *ignored; i++)
        if (strcasecmp(keyword, ignored[i]) == 0) return;
    if (strcmp(keyword, "surf") == 0)
        fail("line %u: a free-form surface cannot be read; export it as polygons", reader->line);
    fail_at(reader, "no OBJ statement starts with", keyword);
}

/* The next line with those that a backslash joins to it. A name or comment may end in one by chance. */
static char *next_statement(struct reader *reader, char **cursor) {
    char *line = text_next_line(cursor);
    if (!line) return nullptr;
    reader->line++;
    bool joins = strchr("vfl", line[strspn(line, " \t")]);
    for (char *end = line + strlen(line); joins && end > line && end[-1] == '\\' && **cursor;) {
        memset(end - 1, ' ', *cursor - end + 1);
        end = text_next_line(cursor);
        end += strlen(end);
        reader->line++;
    }
    return line;
}

/* OBJ has no end marker. A file that stops in mid-line before it has used its vertices was cut, as
 * was one that leaves most of them unused, or those of its last object. */
static void check_whole(const struct reader *reader, bool ends_in_data) {
    size_t unused = 0;
    for (size_t i = 0; i < reader->notes.count; i++) unused += !reader->notes.at[i].used;
    if (unused && ends_in_data)
        fail("is cut short: line %u has no end and %zu vertices are unused (if it is whole, end that line)",
             reader->line, unused);
    if (reader->obj->parts.count && unused >= 100 && 2 * unused > reader->notes.count)
        fail("is cut short: %zu of %zu vertices are in no face (if it is whole, delete the loose vertices)",
             unused, reader->notes.count);
    if (reader->obj->parts.count && reader->object && !reader->part && unused >= 3 &&
        !reader->notes.at[reader->notes.count - 1].used)
        fail("is cut short: its last object, '%.40s', has vertices and no face (if it is whole, delete that "
             "object)",
             reader->object);
    if (unused && reader->obj->parts.count)
        report_note("%zu of %zu vertices are in no face; check that the file is whole", unused,
                    reader->notes.count);
}

void obj_read(struct obj *obj, const char *path, bool outlines) {
    *obj = (struct obj){};
    struct bytes text = text_decode(file_read(path), "WINDOWS-1252");
    bool ended = text.size == 0 || strchr("\r\n", text.at[text.size - 1]), ends_in_data = false;
    struct reader reader = {.obj = obj, .outlines = outlines, .group = "", .part_indices = json_object()};
    for (char *cursor = text.at, *line; (line = next_statement(&reader, &cursor));) {
        reader.unended = !ended && !*cursor;
        const char *keyword = text_next_word(&line);
        if (!keyword || *keyword == '#' || *keyword == '\x1a') continue;
        ends_in_data = reader.unended;
        if (reader.unended && (strchr("ov", *keyword) || strcmp(keyword, "usemtl") == 0))
            fail_at(&reader, "no face and no line end follow", keyword);
        read_statement(&reader, keyword, line);
    }
    check_whole(&reader, ends_in_data);
    json_decref(reader.part_indices);
    free(reader.notes.at);
    free(reader.corners.at);
    free(text.at);
}

void obj_deinit(struct obj *obj) {
    for (size_t i = 0; i < obj->parts.count; i++) {
        free(obj->parts.at[i].name);
        free(obj->parts.at[i].triangles.at);
        free(obj->parts.at[i].line_ends.at);
    }
    free(obj->parts.at);
    free(obj->vertices.at);
}
