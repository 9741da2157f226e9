/* World files, terrain and zones. */
#include <spng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "server/base/random.h"
#include "tests/support/studio.h"

static void expect_ground(const char *world, double a, double b, double height) {
    json_t *hit =
        *world == 'z'
            ? call(studio.peer, "raycast", "{'world': 'z', 'from': [%f, %f, 1e4], 'to': [%f, %f, -1e4]}", a,
                   b, a, b)
            : call(studio.peer, "raycast", "{'from': [%f, 1e4, %f], 'to': [%f, -1e4, %f]}", a, b, a, b);
    assert_float_equal(1e4 - json_number_value(json_object_get(hit, "distance")), height, 0.01);
}

static void expect_zones(double a, double b, const char *zones) {
    json_t *result = call(studio.peer, "locate", "{'points': [[%f, %f]]}", a, b);
    assert_matches(result, "{'results': [[%s]]}", zones);
}

static void a_world_file_brings_everything_in(void **) {
    write_text("é/kit/wall.gltf.OBJ", "o Left\n%so Right\n%s", obj_cube(0, 0, 0, 1), obj_cube(1, 0, 0, 1));
    write_text("é/kit/wall.stl", "a poorer format, which is never read");
    write_text("é/kit/roof/gable.obj", "%s", obj_cube(0, 0, 0, 1));
    write_text("é/kit/readme.txt", "not a model");
    write_text("é/maps/sky.obj", "o Sky\n%s", obj_cube(-5000, -5000, -5000, -10000));
    write_json("é/world.json",
               "\xef\xbb\xbf{'meshes': ['kit'],\r\n"
               " 'levels': [{'file': 'maps\\\\sky.obj', 'scale': 0.01},\r\n"
               "   {'file': './kit/roof/gable.obj', 'name': 'shed', 'position': [9, 0, 0], 'rotation': [0, "
               "1, 0, 0], 'layer': 2}],\r\n"
               " 'objects': [{'id': 7, 'mesh': 'wall', 'position': [20, 0, 0]}, {'id': 'ball', 'sphere': 1, "
               "'position': [0, 9, 0]}],\r\n"
               " 'zones': [{'id': 'spawn', 'rings': [[[0, 0], [4, 0], [0, 4]]], 'builders': []}]}\r\n");
    expect_load("é/world.json",
                "4 objects, 4 meshes, 60 triangles, 1 zone, bounds (-50, -50, -50) to (50, 50, 50)");
    expect_holder(21.5, 0.5, 0.5, "7");
    expect_holder(8.5, 0.5, -0.5, "shed");
    expect_holder(0.5, 0.5, 0.5, nullptr);
    expect(studio.peer, "{'object': 'world.json/maps/sky.obj/Sky'}", "check",
           "{'mesh': 'roof/gable', 'position': [49.5, 0, 0]}");
    expect(studio.peer, "{'layer': 2}", "object.get", "{'id': 'shed'}");
    expect_zones(1, 1, "'spawn'");
}

static void mistakes_are_reported_by_line_or_key(void **) {
    static const char *const cases[][2] = {
        {"{\n'levels': [,]}", "w.json: line 2, column 12"},
        {"{'levels': [],\n'levels': []}", "w.json: line 2"},
        {"{'objects': [{'id': 'caf\xe9'}]}", "w.json: line 1: the text is not UTF-8"},
        {"{'level': []}", "w.json: unknown key 'level'"},
        {"{'levels': ['a.obj', {'file': 'a.obj', 'postion': 1}]}",
         "w.json: levels[1]: a.obj: unknown key 'postion'"},
        {"{'levels': [{'file': 'a.obj', 'position': [1, 2]}]}", "'position' must be a list of 3 numbers"},
        {"{'levels': ['a.obj', 'b.obj']}", "w.json: levels[1]: b.obj: cannot be read"},
        {"{'meshes': ['a.obj', 'a.obj']}", "meshes[1]: a.obj: there is already a mesh 'a'"},
        {"{'objects': [{'id': 1, 'sphere': 1}, {'id': '1', 'sphere': 2}]}",
         "objects[1]: there is already an object '1'"},
        {"{'levels': ['a.obj'], 'objects': [{'id': 'gate', 'mesh': 'wal'}]}", "w.json: object 'gate': "},
        {"{'zones': [{'id': 'plot', 'rings': 3}]}", "w.json: zone 'plot': "},
    };
    write_text("a.obj", "%s", obj_cube(0, 0, 0, 1));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_json("w.json", "%s", cases[i][0]);
        expect_refusal("w.json", cases[i][1]);
    }
    expect(studio.peer, "{'items': []}", "mesh.list", "{}");
}

enum { SIDE = 9 };

/* A slope that rises 1000 a column and 100 a row. */
static void fill_slope(uint16_t samples[SIDE][SIDE], bool big_endian) {
    for (int row = 0; row < SIDE; row++) {
        for (int column = 0; column < SIDE; column++) {
            uint16_t height = 1000 * column + 100 * row;
            samples[row][column] = big_endian ? __builtin_bswap16(height) : height;
        }
    }
}

static void raw_loads_in_either_byte_order(void **) {
    uint16_t samples[SIDE][SIDE];
    write_json("w.json",
               "{'terrain': {'file': 'land.RAW', 'size': [80, 65.535, 16], 'position': [0, -1, 0]}}");
    for (int big = 0; big < 2; big++) {
        fill_slope(samples, big);
        write_bytes("land.RAW", samples, sizeof samples);
        expect_load("w.json", "81 terrain samples, bounds (0, -1, 0) to (80, 7.8, 16)");
        expect_ground("y", 30, 4, 2.2);
    }
    write_bytes("land.RAW", samples, sizeof samples - sizeof *samples);
    expect_refusal("w.json", "land.RAW: is cut short");
    write_json("w.json", "{'terrain': {'file': 'land.RAW', 'columns': 9, 'byte_order': 'big', 'spacing': 2, "
                         "'flip_rows': true}}");
    expect_load("w.json", "(0, 0, 0) to (16, 8700, 14)");
    expect_ground("y", 2, 2, 1600);
    write_bytes("flat.raw", (uint8_t[]){1, 2, 1, 2, 1, 2, 1, 2}, 8);
    expect_refusal("flat.raw", "give 'byte_order'");
}

static void write_png(const char *path, uint8_t bit_depth, size_t cut) {
    uint16_t samples[SIDE][SIDE];
    fill_slope(samples, false);
    spng_ctx *context = spng_ctx_new(SPNG_CTX_ENCODER);
    spng_set_option(context, SPNG_ENCODE_TO_BUFFER, 1);
    spng_set_ihdr(context, &(struct spng_ihdr){.width = SIDE, .height = SIDE, .bit_depth = bit_depth});
    spng_set_gama(context, 0.45455);
    int error =
        spng_encode_image(context, samples, SIDE * SIDE * bit_depth / 8, SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
    assert_int_equal(error, 0);
    size_t size;
    void *bytes = spng_get_png_buffer(context, &size, &error);
    write_bytes(path, bytes, size - cut);
    free(bytes);
    spng_ctx_free(context);
}

static void png_heights_take_no_gamma(void **) {
    write_png("land.png", 16, 0);
    expect_load("land.png", "(0, 0, 0) to (8, 8800, 8)");
    expect_ground("y", 3, 2, 3200);
    write_png("land.png", 16, 30);
    expect_refusal("land.png", "land.png: is cut short");
    write_png("land.png", 8, 0);
    expect_refusal("land.png", "16-bit grey");
}

static void srtm_lies_north_up_with_its_voids_filled(void **) {
    uint16_t samples[SIDE][SIDE];
    fill_slope(samples, true);
    samples[1][3] = samples[1][4] = __builtin_bswap16(0x8000);
    write_bytes("S61E010.hgt", samples, sizeof samples);
    expect_load("S61E010.hgt", "(0, 0, 0) to (54755.0378, 8800, 111195)");
    expect_ground("y", 54755.0378 * 3 / 8, 111195.0 / 8, 3100);
    call(studio.peer, "world.create", "{'world': 'z', 'up': 'z'}");
    expect_load("--world z S61E010.hgt", "(0, 0, 0) to (54755.0378, 111195, 8800)");
    expect_ground("z", 54755.0378 * 3 / 8, 111195.0 * 7 / 8, 3100);
}

static void the_members_of_a_collection_do_not_cancel(void **) {
    write_json("c.geojson", "{'type': 'GeometryCollection', 'geometries': ["
                            "{'type': 'Polygon', 'coordinates': [[[0, 0], [9, 0], [0, 9]]]},"
                            "{'type': 'Polygon', 'coordinates': [[[1, 1], [9, 1], [1, 9]]]}]}");
    expect_load("c.geojson", "2 zones");
    expect(studio.peer, "{'results': [['c.geojson', 'c.geojson#2']]}", "locate", "{'points': [[2, 2]]}");
    /* The second part only shares an edge with the first; the third overlaps it. */
    write_json("m.geojson", "{'type': 'MultiPolygon', 'coordinates': [[[[20, 0], [29, 0], [20, 9]]],"
                            "[[[29, 0], [29, 9], [20, 9]]], [[[19, 1], [23, 1], [19, 5]]]]}");
    expect_load("m.geojson", "2 zones");
    expect(studio.peer, "{'results': [['m.geojson', 'm.geojson#2'], ['m.geojson']]}", "locate",
           "{'points': [[21, 2], [28, 8]]}");
}

static void parts_are_kept_apart_however_little_they_overlap(void **) {
    /* The tip of a spike; two thin strips that cross; a corner meant to lie on an edge; an island in a lake.
     */
    write_json("m.geojson",
               "{'type': 'FeatureCollection', 'features': ["
               "{'type': 'MultiPolygon', 'coordinates': [[[[0, 0], [100, 0], [100, 100], [0, 100]]],"
               " [[[200, 50], [99.9, 51], [200, 52]]]]},"
               "{'type': 'MultiPolygon', 'coordinates': [[[[300, 0], [300.1, 0], [400.1, 100], [400, 100]]],"
               " [[[320, 0], [320.1, 0], [220.1, 100], [220, 100]]]]},"
               "{'type': 'MultiPolygon', 'coordinates': [[[[500, 0], [500.3, 0.9], [499, 1]]],"
               " [[[500, 0], [501, 0], [500.3, 0.9], [500.2, 0.6], [500.1, 0.3]]]]},"
               "{'type': 'MultiPolygon', 'coordinates': [[[[600, 0], [690, 0], [600, 90]], [[610, 10], [650, "
               "10], [610, 50]]],"
               " [[[610, 10], [620, 15], [615, 20]]]]}]}");
    expect_load("m.geojson", "6 zones");
    expect_zones(99.95, 51, "'m.geojson/0', 'm.geojson/0#2'");
    expect_zones(310.05, 10, "'m.geojson/1', 'm.geojson/1#2'");
    expect_zones(615, 15, "'m.geojson/3'");
}

/* Corners on a small lattice make rings that touch, run along each other and cross themselves. */
static void no_part_cancels_another(void **) {
    enum { PAIRS = 150, CORNERS = 4, REACH = 4, LOOKS = 200 };
    struct random random = {1};
    int corners[PAIRS][2][CORNERS][2];
    json_t *features = json_array();
    for (int pair = 0; pair < PAIRS; pair++) {
        json_t *parts = json_array();
        for (int part = 0; part < 2; part++) {
            json_t *ring = json_array();
            for (int k = 0; k < CORNERS; k++) {
                int *corner = corners[pair][part][k];
                do {
                    corner[0] = 10 * pair + 2 * part + (int)random_below(&random, REACH + 1);
                    corner[1] = (int)random_below(&random, REACH + 1);
                } while (memmem(corners[pair][part], k * sizeof(int[2]), corner, sizeof(int[2])));
                json_array_append_new(ring, json_pack("[ii]", corner[0], corner[1]));
            }
            json_array_append_new(parts, json_pack("[o]", ring));
        }
        json_array_append_new(features, json_pack("{ssso}", "type", "MultiPolygon", "coordinates", parts));
    }
    json_t *document = json_pack("{ssso}", "type", "FeatureCollection", "features", features);
    assert_int_equal(json_dump_file(document, "m.geojson", 0), 0);
    json_decref(document);
    expect_load("m.geojson", "zones");
    int shared = 0;
    for (int look = 0; look < PAIRS * LOOKS; look++) {
        int pair = look % PAIRS;
        double x = 10 * pair + random_between(&random, 2, REACH), y = random_between(&random, 0, REACH);
        bool inside[2] = {};
        for (int k = 0; k < 2 * CORNERS; k++) {
            const int *a = corners[pair][k % 2][k / 2], *b = corners[pair][k % 2][(k / 2 + 1) % CORNERS];
            inside[k % 2] ^=
                (a[1] > y) != (b[1] > y) && x < a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1]);
        }
        if (!inside[0] || !inside[1]) continue;
        shared++;
        json_t *found = call(studio.peer, "locate", "{'points': [[%.17g, %.17g]]}", x, y);
        assert_int_equal(json_array_size(json_array_get(json_object_get(found, "results"), 0)), 2);
    }
    assert_true(shared > PAIRS);
}

static void geojson_features_become_zones(void **) {
    write_json(
        "z.GeoJSON",
        "\xef\xbb\xbf{'type': 'FeatureCollection', 'features': [\r\n"
        "{'type': 'Feature', 'properties': {'NAME': 'Åland', 'builders': ['ann']}, 'geometry': {'type': "
        "'MultiPolygon', 'coordinates':"
        " [[[[0, 0], [9, 0], [9, 9], [0, 9], [0, 0]], [[4, 4], [6, 4], [6, 6], [4, 6], [4, 4]]], [[[20, 0, "
        "7], [24, 0, 7], [20, 4, 7]]]]}},"
        "{'type': 'Feature', 'properties': null, 'geometry': {'type': 'Point', 'coordinates': [1, 1]}},"
        "{'type': 'Feature', 'id': 12, 'geometry': {'type': 'Polygon', 'coordinates': [[[30, 0], [34, 0], "
        "[30, 4]]]}}]}");
    expect_load("z.GeoJSON", "2 zones");
    expect_zones(21, 1, "'z.GeoJSON/Åland'");
    expect_zones(5, 5, "");
    expect(studio.peer, "{'builders': ['ann']}", "zone.get", "{'id': 'z.GeoJSON/Åland'}");
    write_json(
        "w.json",
        "{'zones': [{'file': 'z.GeoJSON', 'name': '', 'scale': [2, -2], 'offset': [100, 0], 'max': 5}]}");
    expect_load("w.json", "2 zones");
    expect_zones(161, -1, "'12'");
    expect(studio.peer, "{'max': 5}", "zone.get", "{'id': '12'}");
    write_json("z.json", "{'type': 'Polygon', 'coordinates': [[[0, 0], [1, '0'], [0, 1]]]}");
    expect_refusal("z.json", "z.json: corner 1 of ring 0");
}

static void obj_outlines_become_zones(void **) {
    write_text("z.obj", "o Ell\nv 0 1 0\nv 4 1 0\nv 4 1 2\nv 2 1 2\nv 2 1 4\nv 0 1 4\nf 1 2 3 4 5 6\n"
                        "o Moat\nv 10 0 0\nv 19 0 0\nv 19 0 9\nv 10 0 9\nv 14 0 4\nv 17 0 4\nv 14 0 7\n"
                        "l 9 8\nl 11 12 13 11\nl 7 10\nl 7 8\nl 9 10\n"
                        "o Split\nv 20 0 0\nv 22 0 0\nv 22 0 2\nv 20 0 2\nf 14 15 16\nf 14 16 17\n");
    expect_load("--zones z.obj", "3 zones");
    expect_zones(1, 3, "'z.obj/Ell'");
    expect_zones(3, 3, "");
    expect_zones(18, 8, "'z.obj/Moat'");
    expect_zones(15, 5, "");
    expect_zones(20.5, 1.5, "'z.obj/Split'");
    expect_refusal("--zones --up z z.obj", "z.obj: Ell: the outline stands upright");
    write_text("z.obj", "v 0 0 0\nv 1 0 0\nv 1 0 1\nv 0 0 1\nl 1 2\nl 3 2\nl 1 4\n");
    expect_refusal("--zones z.obj", "loose end at (0, 0, 1)");
}

int main() {
    const struct CMUnitTest tests[] = {
        STUDIO_TEST(a_world_file_brings_everything_in),
        STUDIO_TEST(mistakes_are_reported_by_line_or_key),
        STUDIO_TEST(raw_loads_in_either_byte_order),
        STUDIO_TEST(png_heights_take_no_gamma),
        STUDIO_TEST(srtm_lies_north_up_with_its_voids_filled),
        STUDIO_TEST(the_members_of_a_collection_do_not_cancel),
        STUDIO_TEST(parts_are_kept_apart_however_little_they_overlap),
        STUDIO_TEST(no_part_cancels_another),
        STUDIO_TEST(geojson_features_become_zones),
        STUDIO_TEST(obj_outlines_become_zones),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
