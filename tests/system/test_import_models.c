/* Each model format, as tools really write it, and cut or damaged. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/support/studio.h"

/* A lopsided tetrahedron, so that every mix-up of axes shows in its bounds. */
static const float corners[4][3] = {{0, 0, 0}, {1, 0, 0}, {0, 2, 0}, {0, 0, 3}};
static const uint8_t faces[4][3] = {{0, 2, 1}, {0, 1, 3}, {0, 3, 2}, {1, 2, 3}};
#define TETRA_REPORT "1 object, 1 mesh, 4 triangles, bounds (0, 0, 0) to (1, 2, 3)\n"
#define TETRA_VERTICES "v 0 0 0\nv 1 0 0\nv 0 2 0\nv 0 0 3\n"
#define TETRA_FACES "f 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"

static char file[1 << 13];
static size_t file_size;

static void put(const void *bytes, size_t size) {
    memcpy(file + file_size, bytes, size);
    file_size += size;
}

static void put_text(const char *text) { put(text, strlen(text)); }

static void put_word(size_t value) { put(&(uint32_t){value}, 4); }

static void expect_tetra(const char *path) {
    expect_load(path, TETRA_REPORT);
    assert_null(strstr(studio.output, "  mesh")); /* Neither open nor inside out. */
}

/* Saves `file`, which must load, while each of several cuts short of its last `slack` bytes must not. */
static void expect_only_whole(const char *path, size_t slack) {
    for (size_t i = 0; i <= 8; i++) {
        write_bytes(path, file, (file_size - slack - 1) * i / 8);
        assert_int_equal(run_built("canplace-import %s", path), 1);
        assert_non_null(strstr(strstr(studio.output, "error: "), path));
    }
    write_bytes(path, file, file_size);
    expect_tetra(path);
    file_size = 0;
}

static void obj_loads_however_it_was_saved(void **) {
    static const char *const texts[] = {
        "\xef\xbb\xbf" TETRA_VERTICES TETRA_FACES,
        "v 0 0 0\r\n  v 1 0 0\r\n\tv\t0  2 0 \r\n\r\nv 0 0 3\r\n" TETRA_FACES,
        "v 0 0 0\rv 1 0 0\rv 0 2 0\rv 0 0 3\rf 1 3 2\rf 1 2 4\rf 1 4 3\rf 2 3 4",
        "v 0 0 0 1 1 1\nv 1,0 0 0\nv 0 +2e0 \\\n 0\nv 0 0 3 # tip\n" TETRA_FACES "# end",
        "mtllib gone.mtl\n" TETRA_VERTICES
        "usemtl a\nf 1/1/1 3/1/1 2/1/1 # a\nusemtl b\nf 1//1 2//1 4//1\nf -4 -1 -2\nf 2 3 4\n",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        write_text("Tétra.OBJ", "%s", texts[i]);
        expect_tetra("Tétra.OBJ");
    }
    expect_holder(0.1, 0.1, 0.1, "Tétra.OBJ");
}

static void obj_names_are_read_in_any_encoding(void **) {
    static const char latin[] = "o Caf\xe9\n" TETRA_VERTICES TETRA_FACES;
    write_text("a.obj", "%s", latin);
    expect_tetra("a.obj");
    expect_holder(0.1, 0.1, 0.1, "a.obj/Café");
    put_text("\xfe\xff");
    for (const char *c = latin; *c; c++) put((char[]){0, *c}, 2);
    write_bytes("a.obj", file, file_size);
    file_size = 0;
    expect_load("a.obj", "unchanged");
}

static void damaged_obj_is_refused_by_line(void **) {
    static const char *const cases[][2] = {
        {"", "a.obj: is empty"},
        {TETRA_VERTICES "l 1 2\n", "a.obj: has no triangles"},
        {TETRA_VERTICES "f 1 3", "a.obj: is cut short: line 5"},
        {TETRA_VERTICES "f 1 3 2", "a.obj: is cut short: line 5"},
        {TETRA_VERTICES TETRA_FACES "f 1/1/1 2/2/2 3/3", "a.obj: is cut short: line 9"},
        {TETRA_VERTICES TETRA_FACES "v 1 2 3.", "a.obj: is cut short: line 9"},
        {TETRA_VERTICES TETRA_FACES "o Next\n" TETRA_VERTICES, "a.obj: is cut short: its last object"},
        {TETRA_VERTICES "f 1 2 5\n", "a.obj: line 5: there is no vertex '5'"},
        {"v 0 nan 0\n" TETRA_VERTICES TETRA_FACES, "a.obj: line 1: the vertex is not"},
        {"w 5 5 5\n" TETRA_VERTICES TETRA_FACES, "a.obj: line 1: no OBJ statement"},
        {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_text("a.obj", "%s", cases[i][0]);
        expect_refusal("a.obj", cases[i][1]);
    }
    expect_refusal("missing.obj", "missing.obj: cannot be read");
    assert_int_equal(mkfifo("pipe.obj", 0600), 0);
    expect_refusal("pipe.obj", "pipe.obj: is not a regular file");
}

static void concave_polygons_keep_their_notches(void **) {
    /* A comb of three teeth, one unit thick, with a corner in the middle of its straight back. */
    static const int outline[][2] = {{0, 0}, {2, 0}, {5, 0}, {5, 3}, {4, 3}, {4, 1}, {3, 1},
                                     {3, 3}, {2, 3}, {2, 1}, {1, 1}, {1, 3}, {0, 3}};
    enum { COUNT = sizeof outline / sizeof *outline };
    FILE *out = fopen("comb.obj", "w");
    for (int i = 0; i < 2 * COUNT; i++)
        fprintf(out, "v %d %d %d\n", outline[i % COUNT][0], outline[i % COUNT][1], i / COUNT);
    for (int i = 0; i < 2 * COUNT; i++)
        fprintf(out, "%s %d", i % COUNT ? "" : "\nf", i < COUNT ? COUNT - i : i + 1);
    for (int i = 1; i <= COUNT; i++)
        fprintf(out, "\nf %d %d %d %d", i, i % COUNT + 1, i % COUNT + 1 + COUNT, i + COUNT);
    fclose(out);
    expect_load("comb.obj", "48 triangles");
    assert_null(strstr(studio.output, "  mesh"));
    for (int x = 0; x < 5; x++)
        expect(studio.peer, x % 2 ? "{'ok': true}" : "{'ok': false}", "check",
               "{'box': [1, 2, 3], 'position': [%d.5, 2, 0.5]}", x);
}

static void obj_groups_are_objects_unless_they_close_each_other(void **) {
    write_text("a.obj",
               TETRA_VERTICES "g wood\nf 1 3 2\nf 1 2 4\ng iron\nf 1 4 3\nf 2 3 4\ng one\n%sg two\n%s",
               obj_cube(5, 0, 0, 1), obj_cube(6, 0, 0, 1));
    expect_load("a.obj", "3 objects");
    expect_holder(0.1, 0.1, 0.1, "a.obj/wood");
    expect_holder(6.5, 0.5, 0.5, "a.obj/two");
}

static void a_far_model_keeps_its_detail(void **) {
    write_text("a.obj", "%s", obj_cube(900000.01, 0, 0, 0.02));
    expect_load("a.obj", "1 object");
    expect_holder(900000.029, 0.01, 0.01, "a.obj");
    expect_holder(900000.009, 0.01, 0.01, nullptr);
}

static void options_turn_scale_and_mirror(void **) {
    write_text("a.obj", TETRA_VERTICES TETRA_FACES);
    expect_load("--up z --scale 0.5 a.obj", "(0, 0, -1) to (0.5, 1.5, 0)");
    expect_load("--mirror x a.obj", "(-1, 0, 0) to (0, 2, 3)");
    assert_null(strstr(studio.output, "inside-out"));
    call(studio.peer, "world.create", "{'world': 'z', 'up': 'z'}");
    expect_load("--world z a.obj", TETRA_REPORT);
    expect_load("--world z --up y a.obj", "(0, -3, 0) to (1, 0, 2)");
    expect_refusal("--up w a.obj", "'up' is 'w'");
    expect_refusal("--scale 0 a.obj", "'scale' must be more than 0");
}

static void put_ply_header(const char *format) {
    put_text("ply\r\nformat ");
    put_text(format);
    put_text(" 1.0\r\nelement vertex 4\r\nproperty uchar red\r\nproperty float x\r\nproperty float "
             "y\r\nproperty float z\r\n"
             "element face 4\r\nproperty list uchar uchar vertex_indices\r\nend_header\n");
}

static void ply_loads_whole_or_not_at_all(void **) {
    put_ply_header("ascii");
    put_text("9 0 0 0\r\n\r\n9 1 0 0\n \n9 0 2 0\n9 0 0 3\n3 0 2 1\n3 0 1 3\n3 0 3 2\n3 1 2 3\n");
    expect_only_whole("text.ply", 1);
    for (int big = 0; big < 2; big++) {
        put_ply_header(big ? "binary_big_endian" : "binary_little_endian");
        for (int i = 0; i < 4; i++) {
            put_text("\n"); /* A colour that looks like part of the header's end. */
            for (int k = 0; k < 12; k++) put((const char *)corners[i] + (big ? k ^ 3 : k), 1);
        }
        for (int i = 0; i < 4; i++) put((uint8_t[]){3, faces[i][0], faces[i][1], faces[i][2]}, 4);
        expect_only_whole("binary.ply", 0);
    }
}

static void stl_loads_whole_or_not_at_all(void **) {
    put_text("\xef\xbb\xbfSOLID a facet of it\r\n");
    for (int i = 0; i < 12; i++) {
        const float *v = corners[faces[i / 3][i % 3]];
        file_size += snprintf(file + file_size, 200, "%s VERTEX %e %e %e\r\n%s",
                              i % 3 ? "" : "FACET NORMAL 0 0 0\r\nOUTER LOOP\r\n", v[0], v[1], v[2],
                              i % 3 == 2 ? "ENDLOOP\r\nENDFACET\r\n" : "");
    }
    put_text("ENDSOLID");
    expect_only_whole("text.STL", 0);

    put((char[80]){"solid, yet binary"}, 80);
    put_word(4);
    for (int i = 0; i < 4; i++) {
        put(corners[0], 12);
        for (int k = 0; k < 3; k++) put(corners[faces[i][k]], 12);
        put("\0", 2);
    }
    expect_only_whole("binary.stl", 0);
}

/* Z up and in decimetres, with a pivot on the parent and a geometric translation on the child. */
static void fbx_is_converted_from_its_own_axes_and_unit(void **) {
    put_text(
        "; FBX 7.4.0 project file\nFBXHeaderExtension: {\n FBXHeaderVersion: 1003\n FBXVersion: 7400\n}\n"
        "GlobalSettings: {\n Version: 1000\n Properties70: {\n"
        "  P: \"UpAxis\", \"int\", \"Integer\", \"\",2\n  P: \"UpAxisSign\", \"int\", \"Integer\", \"\",1\n"
        "  P: \"FrontAxis\", \"int\", \"Integer\", \"\",1\n  P: \"FrontAxisSign\", \"int\", \"Integer\", "
        "\"\",-1\n"
        "  P: \"CoordAxis\", \"int\", \"Integer\", \"\",0\n  P: \"CoordAxisSign\", \"int\", \"Integer\", "
        "\"\",1\n"
        "  P: \"UnitScaleFactor\", \"double\", \"Number\", \"\",10\n }\n}\n"
        "Objects: {\n Geometry: 1, \"Geometry::\", \"Mesh\" {\n"
        "  Vertices: *12 {\n a: 5,0,0,15,0,0,5,0,20,5,-30,0\n }\n"
        "  PolygonVertexIndex: *12 {\n a: 0,2,-2,0,1,-4,0,3,-3,1,2,-4\n }\n }\n"
        " Model: 2, \"Model::Rock\", \"Mesh\" {\n Version: 232\n Properties70: {\n"
        "  P: \"GeometricTranslation\", \"Vector3D\", \"Vector\", \"\",-12,0,0\n }\n }\n"
        " Model: 3, \"Model::Hill\", \"Null\" {\n Version: 232\n Properties70: {\n"
        "  P: \"RotationPivot\", \"Vector3D\", \"Vector\", \"\",1,2,3\n"
        "  P: \"Lcl Translation\", \"Lcl Translation\", \"\", \"A\",7,0,0\n }\n }\n}\n"
        "Connections: {\n C: \"OO\",3,0\n C: \"OO\",2,3\n C: \"OO\",1,2\n}\n");
    expect_only_whole("a.fbx", 3);
    expect_holder(0.1, 0.1, 0.1, "a.fbx/Rock");
    call(studio.peer, "world.create", "{'world': 'z', 'up': 'z'}");
    expect_load("--world z --mirror y --scale 100 a.fbx", "(0, 0, 0) to (100, 300, 200)");
}

/* The buffer: corners as floats, faces, corners as normalised shorts of a third, and a bad face. Mesh 0 has
 * two primitives, each open; mesh 1 is quantised; mesh 2 is bad. */
static void put_gltf_buffer() {
    put(corners, sizeof corners);
    put(faces, sizeof faces);
    for (int i = 0; i < 16; i++) put(&(uint16_t){i % 4 < 3 ? corners[i / 4][i % 4] * 21845 : 0}, 2);
    put((uint8_t[]){0, 1, 2, 0, 1, 9, 0, 0}, 8);
}

#define GLTF(uri)                                                                                            \
    "{'asset': {'version': '2.0'}, 'buffers': [{" uri "'byteLength': 100}], 'materials': [7, 'broken'],"     \
    "'bufferViews': [{'buffer': 0, 'byteLength': 100}, {'buffer': 0, 'byteOffset': 60, 'byteLength': 32, "   \
    "'byteStride': 8}],"                                                                                     \
    "'accessors': [{'bufferView': 0, 'componentType': 5126, 'count': 4, 'type': 'VEC3'},"                    \
    "{'bufferView': 0, 'byteOffset': 48, 'componentType': 5121, 'count': 6, 'type': 'SCALAR'},"              \
    "{'bufferView': 0, 'byteOffset': 54, 'componentType': 5121, 'count': 6, 'type': 'SCALAR'},"              \
    "{'bufferView': 1, 'componentType': 5123, 'normalized': true, 'count': 4, 'type': 'VEC3'},"              \
    "{'bufferView': 0, 'byteOffset': 48, 'componentType': 5121, 'count': 12, 'type': 'SCALAR'},"             \
    "{'bufferView': 0, 'byteOffset': 92, 'componentType': 5121, 'count': 6, 'type': 'SCALAR'}],"             \
    "'meshes': [{'primitives': [{'attributes': {'POSITION': 0}, 'indices': 1, 'material': 0},"               \
    "{'attributes': {'POSITION': 0}, 'indices': 2, 'material': 1}]},"                                        \
    "{'primitives': [{'attributes': {'POSITION': 3}, 'indices': 4}]},"                                       \
    "{'primitives': [{'attributes': {'POSITION': 0}, 'indices': 5}]}], 'scenes': [{'nodes': [0]}], %s}"

static void write_gltf(const char *rest) {
    put_gltf_buffer();
    write_bytes("my data.bin", file, file_size);
    file_size = 0;
    write_json("a.gltf", GLTF("'uri': 'my%%20data.bin', "), rest);
}

static void glb_loads_whole_or_not_at_all(void **) {
    char json[2000];
    memset(json, ' ', sizeof json);
    json[snprintf(json, sizeof json, GLTF(""), "'nodes': [{'mesh': 0}]")] = ' ';
    for (size_t i = 0; i < sizeof json; i++) json[i] = json[i] == '\'' ? '"' : json[i];
    put_text("glTF");
    put_word(2);
    put_word(28 + sizeof json + 100);
    put_word(sizeof json);
    put_text("JSON");
    put(json, sizeof json);
    put_word(100);
    put("BIN", 4);
    put_gltf_buffer();
    expect_only_whole("a.glb", 0);
}

static void gltf_nodes_share_meshes_under_nested_transforms(void **) {
    write_gltf("'nodes': [{'children': [1, 2], 'name': 'Town'},"
               "{'name': 'East', 'translation': [10, 0, 0], 'rotation': [0, 1, 0, 0], 'children': [3], "
               "'extras': {'layer': 5}},"
               "{'name': 'West', 'translation': [-10, 0, 0], 'scale': [1, -2, 1], 'children': [4, 5, 6, 7]},"
               "{'name': 'Rock', 'mesh': 0, 'translation': [0, 0, 5]}, {'name': 'Rock', 'mesh': 0},"
               "{'name': 'Rock', 'mesh': 0, 'translation': [0, 9, 0]}, {'name': 'Hidden', 'mesh': 0, "
               "'scale': [0, 0, 0]},"
               "{'name': 'Alarm', 'mesh': 0, 'translation': [5, 0, 0], 'extras': {'trigger': 1}}]");
    expect_load("a.gltf", "4 objects, 1 mesh, 4 triangles");
    expect_holder(9.9, 0.1, -5.1, "a.gltf/Town/East/Rock");
    expect_holder(-9.9, -3, 0.1, "a.gltf/Town/West/Rock");
    expect_holder(-9.9, -19, 0.1, "a.gltf/Town/West/Rock#2");
    expect(studio.peer, "{'layer': 5}", "object.get", "{'id': 'a.gltf/Town/East/Rock'}");
    expect(studio.peer, "{'trigger': true}", "object.get", "{'id': 'a.gltf/Alarm'}");
    call(studio.peer, "world.create", "{'world': 'z', 'up': 'z'}");
    expect_load("--world z a.gltf", "4 objects");
    expect(studio.peer, "{'results': ['a.gltf/Town/East/Rock']}", "contains",
           "{'world': 'z', 'points': [[9.9, 5.1, 0.1]]}");
}

static void extras_pass_to_children_and_colliders(void **) {
    write_gltf("'nodes': [{'name': 'Alarm', 'mesh': 0, 'extras': {'trigger': true, 'layer': 2}, 'children': "
               "[1, 2, 3, 4]},"
               "{'name': 'Bell', 'mesh': 0}, {'name': 'Wall', 'mesh': 0, 'extras': {'layer': 3.0}}, {'name': "
               "'UCX_Wall', 'mesh': 0},"
               "{'name': 'Sketch-noimp', 'children': [5]}, {'name': 'Draft', 'mesh': 0}]");
    expect_load("a.gltf", "3 objects");
    expect(studio.peer, "{'objects': ['a.gltf/Bell']}", "overlap", "{'sphere': 9, 'mask': 4}");
    expect(studio.peer, "{'objects': ['a.gltf/UCX_Wall']}", "overlap", "{'sphere': 9, 'mask': 8}");
}

static void a_collider_stands_in_for_namesakes_and_levels_of_detail(void **) {
    write_gltf(
        "'nodes': [{'name': 'Town', 'children': [1, 2, 3, 4, 5, 6]}, {'name': 'Wall', 'mesh': 0}, {'name': "
        "'Wall', 'mesh': 0},"
        "{'name': 'UCX_Wall', 'mesh': 0}, {'name': 'Gate_LOD0', 'mesh': 0}, {'name': 'Gate_LOD1', 'mesh': 0},"
        "{'name': 'UCX_Gate_00', 'mesh': 0}]");
    expect_load("a.gltf", "2 objects");
    expect(studio.peer, "{'objects': ['a.gltf/UCX_Gate_00', 'a.gltf/UCX_Wall']}", "overlap", "{'sphere': 9}");
}

static void gltf_nodes_are_read_exactly_as_others_write_them(void **) {
    write_gltf("'nodes': [{'name': 'Town', 'children': [1.0, 2, 3], 'extras': 'a note'},"
               "{'name': 'Far', 'mesh': 0.0, 'translation': [900000.03, 0, 0], 'extras': {'guid': "
               "18446744073709551611}},"
               "{'name': 'Wall.001', 'mesh': 0}, {'name': 'UCX_Wall_01.001', 'mesh': 0}]");
    expect_load("a.gltf", "2 objects");
    expect(studio.peer, "{'results': [null, 'a.gltf/Far']}", "contains",
           "{'points': [[900000.02, 0.1, 0.1], [900000.04, 0.1, 0.1]]}");
}

static void gltf_extensions_load_right_or_are_named(void **) {
    write_gltf("'extensionsRequired': ['KHR_mesh_quantization', 'EXT_texture_webp'], 'nodes': [{'mesh': 1, "
               "'scale': [3, 3, 3]}]");
    expect_tetra("a.gltf");
    write_gltf("'nodes': [{'name': 'Tree', 'mesh': 0, 'scale': [10, 10, 10], 'extensions':"
               "{'EXT_mesh_gpu_instancing': {'attributes': {'TRANSLATION': 0}}}}]");
    expect_load("a.gltf", "4 objects, 1 mesh, 4 triangles, bounds (0, 0, 0) to (20, 40, 60)");
    expect_holder(1, 21, 1, "a.gltf/Tree.2");
    write_gltf("'extensionsRequired': ['EXT_meshopt_compression'], 'nodes': [{'mesh': 0}]");
    expect_refusal("a.gltf", "a.gltf: needs EXT_meshopt_compression");
    write_gltf("'extensionsRequired': ['ACME_warp'], 'nodes': [{'mesh': 0}]");
    expect_refusal("a.gltf", "ACME_warp");
}

static void draco_loads_with_indices_of_any_width(void **) {
    for (int type = 5123; type <= 5125; type += 2) {
        write_json("a.gltf",
                   "{'asset': {'version': '2.0'}, 'scenes': [{'nodes': [0]}], 'nodes': [{'mesh': 0}],"
                   "'extensionsUsed': ['KHR_draco_mesh_compression'], 'extensionsRequired': "
                   "['KHR_draco_mesh_compression'],"
                   "'buffers': [{'byteLength': 82, 'uri': "
                   "'data:application/octet-stream;base64,RFJBQ08CAgEBAAAABAQAAwAAAS8BARAB"
                   "/wAAAQAJAwAAAAAAAAAAAAAAAABAQAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAgD8AAAAAAAAAAA=='}],"
                   "'bufferViews': [{'buffer': 0, 'byteLength': 82}], 'accessors': [{'componentType': 5126, "
                   "'count': 4, 'type': 'VEC3'},"
                   "{'componentType': %d, 'count': 12, 'type': 'SCALAR'}], 'meshes': [{'primitives': "
                   "[{'attributes': {'POSITION': 0},"
                   "'indices': 1, 'extensions': {'KHR_draco_mesh_compression': {'bufferView': 0, "
                   "'attributes': {'POSITION': 0}}}}]}]}",
                   type);
        expect_tetra("a.gltf");
    }
}

static void damaged_gltf_is_refused(void **) {
    static const char *const cases[][2] = {
        {"'nodes': [{'mesh': 2}]", "out-of-range indices"},
        {"'nodes': [{'mesh': 3}]", "'meshes' that is not there"},
        {"'nodes': [{'mesh': 0, 'translation': [1, 2]}]", "translation is not 3 numbers"},
        {"'nodes': [{'mesh': 0, 'children': [0]}]", "a.gltf: is cut short or damaged"},
        {"'nodes': [{'mesh': 0, 'name': 'Rock', 'extras': {'layer': 64}}]", "node 'Rock': layer must be"},
        {"'nodes': [{'mesh': 0}]", "a.gltf: my data.bin: is cut short"},
    };
    for (size_t i = 0, count = sizeof cases / sizeof *cases; i < count; i++) {
        write_gltf(cases[i][0]);
        if (i == count - 1) write_bytes("my data.bin", corners, sizeof corners);
        expect_refusal("a.gltf", cases[i][1]);
    }
    write_gltf("'nodes': [{'mesh': 0}]");
    write_bytes("my data.bin", (float[25]){NAN}, 100);
    expect_refusal("a.gltf", "not a finite number");
}

static void names_say_what_collides(void **) {
    write_text("a.obj",
               "o Wall\n%so UCX_Wall_01\n%so Tree\n%so Tree-colonly\n%so Posts-convcol.001\n%s%so "
               "Walk-navmesh\n%so Floor-col\n%s",
               obj_cube(0, 0, 0, 3), obj_cube(0, 0, 0, 1), obj_cube(10, 0, 0, 3), obj_cube(10, 0, 0, 1),
               obj_cube(20, 0, 0, 1), obj_cube(22, 0, 0, 1), obj_cube(30, 0, 0, 1), obj_cube(40, 0, 0, 1));
    expect_load("a.obj", "4 objects");
    expect_holder(0.5, 0.5, 0.5, "a.obj/UCX_Wall_01");
    expect_holder(2, 2, 2, nullptr);
    expect_holder(10.5, 0.5, 0.5, "a.obj/Tree-colonly");
    expect_holder(12, 2, 2, nullptr);
    expect_holder(21.5, 0.5, 0.5, "a.obj/Posts-convcol.001");
    expect_holder(30.5, 0.5, 0.5, nullptr);
    expect_holder(40.5, 0.5, 0.5, "a.obj/Floor-col");
}

static void an_inward_mesh_is_a_room_only_if_something_is_in_it(void **) {
    write_text("a.obj", "o Room\n%so Table\n%so Rock\n%so Moss\n%so Safe\n%so Gold\n%s",
               obj_cube(0, 0, 0, -10), obj_cube(1, -0.1, 1, 1), obj_cube(20, 0, 0, -10),
               obj_cube(21, 9.4, 1, 1), obj_cube(40, 0, 0, 10), obj_cube(41, 1, 1, 1));
    expect_load("a.obj", "'a.obj/Room' faces inward");
    expect(studio.peer, "{'ok': true}", "check", "{'box': [1, 1, 1], 'position': [5, 5, 5]}");
    expect(studio.peer, "{'object': 'a.obj/Room'}", "check", "{'box': [1, 1, 1], 'position': [10, 5, 5]}");
    expect_holder(25, 5, 5, "a.obj/Rock");
    expect_holder(45, 5, 5, "a.obj/Safe");
}

static void inspect_reports_open_and_repaired_meshes(void **) {
    write_text("a.obj", "o Cup\n" TETRA_VERTICES "f 1 3 2\nf 1 2 4\nf 1 4 3\no Rock\n%s",
               obj_cube(5, 0, 0, -1));
    assert_int_equal(run_built("canplace inspect a.obj"), 0);
    assert_string_equal(studio.output,
                        "a.obj: 2 objects, 2 meshes, 15 triangles, bounds (0, 0, 0) to (6, 2, 3)\n"
                        "  mesh 'a.obj/Cup' is open: 3 open edges\n"
                        "  mesh 'a.obj/Rock' was repaired: 1 inside-out shell\n");
    assert_int_equal(run_built("canplace inspect --z-up --up y a.obj"), 0);
    assert_non_null(strstr(studio.output, "(0, -3, 0) to (6, 0, 2)"));
    assert_int_equal(run_built("canplace inspect b.obj"), 2);
}

int main() {
    const struct CMUnitTest tests[] = {
        STUDIO_TEST(obj_loads_however_it_was_saved),
        STUDIO_TEST(obj_names_are_read_in_any_encoding),
        STUDIO_TEST(damaged_obj_is_refused_by_line),
        STUDIO_TEST(concave_polygons_keep_their_notches),
        STUDIO_TEST(obj_groups_are_objects_unless_they_close_each_other),
        STUDIO_TEST(a_far_model_keeps_its_detail),
        STUDIO_TEST(options_turn_scale_and_mirror),
        STUDIO_TEST(ply_loads_whole_or_not_at_all),
        STUDIO_TEST(stl_loads_whole_or_not_at_all),
        STUDIO_TEST(fbx_is_converted_from_its_own_axes_and_unit),
        STUDIO_TEST(glb_loads_whole_or_not_at_all),
        STUDIO_TEST(gltf_nodes_share_meshes_under_nested_transforms),
        STUDIO_TEST(a_collider_stands_in_for_namesakes_and_levels_of_detail),
        STUDIO_TEST(gltf_nodes_are_read_exactly_as_others_write_them),
        STUDIO_TEST(extras_pass_to_children_and_colliders),
        STUDIO_TEST(gltf_extensions_load_right_or_are_named),
        STUDIO_TEST(draco_loads_with_indices_of_any_width),
        STUDIO_TEST(damaged_gltf_is_refused),
        STUDIO_TEST(names_say_what_collides),
        STUDIO_TEST(an_inward_mesh_is_a_room_only_if_something_is_in_it),
        FOLDER_TEST(inspect_reports_open_and_repaired_meshes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
