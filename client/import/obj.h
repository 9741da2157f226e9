/* obj.h: Wavefront OBJ, for models and for zones.
 *
 * assimp is not used here: it skips indented vertices and one after a byte order mark without a word, takes
 * a cut file for a whole one, and rounds to float32 before a far model can be brought to the origin. */
#pragma once

#include "client/import/mesh.h"

/* An `o` section, or a group where the file has no such section. Sections of one name are one part. */
struct obj_part {
    char *name;
    bool is_group;
    triangle_array triangles;
    index_array line_ends; /* Two for each segment. */
};

struct obj {
    point_array vertices;
    ARRAY(struct obj_part) parts;
};

/* With `outlines`, a face gives its edges as segments, and no triangles. */
void obj_read(struct obj *obj, const char *path, bool outlines);
void obj_deinit(struct obj *obj);
