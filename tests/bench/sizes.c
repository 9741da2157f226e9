/* sizes [NAME...]   times the engine on worlds and pieces that are large, crowded or awkward, beside usual
 * ones. Each figure is the best of three passes, in thread CPU time. */
#include <err.h>
#include <stdlib.h>

#include "tests/support/scene.h"
#include "tests/support/soup.h"

enum { PASSES = 3, QUERY_COUNT = 20000 };

static struct arena scratch;
static struct error error;
static struct random random_stream = {1};
static struct world *world;
static struct scene_check queries[QUERY_COUNT];

static struct shape put_mesh(const char *name, struct soup *soup) {
    void *indices;
    struct mesh_upload upload = soup_upload(soup, &indices);
    double start = thread_cpu_ns();
    must(world_put_mesh(world, name_of(name), &upload, &error), &error);
    if (soup->count >= 100000) printf("%-58s %10.0f ms\n", name, (thread_cpu_ns() - start) / 1e6);
    free(indices);
    soup_free(soup);
    struct shape shape;
    model_shape(world_find_model(world, name_of(name)), &shape);
    return shape;
}

static struct pose upright(struct vec3 position) {
    double angle = random_between(&random_stream, 0, M_PI);
    return (struct pose){.given = POSE_POSITION | POSE_ROTATION,
                         .position = position,
                         .rotation = {0, sin(angle), 0, cos(angle)}};
}

static void put_object(const char *mesh, struct pose pose, uint8_t layer) {
    char id[16];
    snprintf(id, sizeof id, "%zu", world->objects.count);
    struct object_spec spec = {
        .id = name_of(id), .model = world_find_model(world, name_of(mesh)), .pose = pose, .layer = layer};
    model_shape(spec.model, &spec.shape);
    must(world_put_object(world, &spec, &error), &error);
}

static bool plain_check(const struct scene_check *query) {
    return scene_check_blocked(world, query, &scratch);
}

static void time_queries(const char *title, size_t count, bool (*refused)(const struct scene_check *)) {
    double best_ns = INFINITY;
    size_t refusals = 0;
    for (int pass = 0; pass < PASSES; pass++) {
        double start = thread_cpu_ns();
        refusals = 0;
        for (size_t i = 0; i < count; i++) refusals += refused(&queries[i]);
        best_ns = least(best_ns, thread_cpu_ns() - start);
    }
    printf("%-58s %10.0f ns, %3.0f%% refused\n", title, best_ns / (double)count,
           100.0 * (double)refusals / (double)count);
}

static struct shape put_rock(const char *name, int cuts) {
    struct soup soup = {};
    soup_blob(&soup, vec3(1.4, 1, 1), 0.8, cuts, &random_stream);
    return put_mesh(name, &soup);
}

static void bench_sheet() {
    struct soup soup = {};
    soup_box(&soup, vec3(-50, -1, -50), vec3(50, 0, 50), 1);
    soup_box(&soup, vec3(49, 0, -50), vec3(50, 3, 50), 1); /* So that the boxes overlap. */
    put_mesh("floor", &soup);
    put_object("floor", (struct pose){}, 0);
    for (int cuts = 1; cuts <= 150; cuts *= 150) {
        soup_sheet(&soup, vec3(-2, 0, -2), vec3(0, 0, 4), vec3(4, 0, 0), cuts);
        struct shape sheet = put_mesh("sheet", &soup);
        for (int i = 0; i < QUERY_COUNT; i++)
            queries[i] = (struct scene_check){
                .shape = sheet,
                .pose = upright(vec3_mul(random_vec3(&random_stream, 1), vec3(40, i % 2 * 0.001, 40)))};
        time_queries(cuts == 1 ? "check, a sheet of 2 triangles on a floor"
                               : "check, a sheet of 45,000 triangles on a floor",
                     QUERY_COUNT, plain_check);
    }
}

/* The same density at each size. */
static void bench_objects() {
    struct shape rock = put_rock("rock", 5);
    for (int count = 100000; count <= 1000000; count *= 10) {
        struct vec3 reach = vec3(2.5 * sqrt(count), 3, 2.5 * sqrt(count));
        struct world *before = world;
        world = world_draft(before);
        for (int i = 0; world && i < count; i++)
            put_object("rock", upright(vec3_mul(random_vec3(&random_stream, 1), reach)), 0);
        for (int i = 0; i < QUERY_COUNT; i++)
            queries[i] = (struct scene_check){
                .shape = rock, .pose = upright(vec3_mul(random_vec3(&random_stream, 1), reach))};
        time_queries(count == 100000 ? "check, among 100,000 objects" : "check, among 1,000,000 objects",
                     QUERY_COUNT, plain_check);
        world_release(world);
        world = before;
    }
}

static void bench_level() {
    static const struct {
        int cuts;
        const char *build, *check;
    } levels[] = {{92, "mesh.put, 100,000 triangles", "check, on a level of 100,000 triangles"},
                  {289, "mesh.put, 1,000,000 triangles", "check, on a level of 1,000,000 triangles"},
                  {913, "mesh.put, 10,000,000 triangles", "check, on a level of 10,000,000 triangles"}};
    struct shape rock = put_rock("rock", 5);
    for (size_t size = 0; size < 3; size++) {
        struct soup soup = {};
        soup_blob(&soup, vec3_scale(vec3(1, 0.2, 1), levels[size].cuts), 0.4, levels[size].cuts,
                  &random_stream);
        for (int i = 0; i < QUERY_COUNT; i++) {
            const struct triangle *ground = &soup.triangles[random_below(&random_stream, soup.count)];
            struct vec3 place = vec3_step(ground->at[0], triangle_unit_normal(ground),
                                          random_between(&random_stream, 0.5, 1.8));
            queries[i] = (struct scene_check){.shape = rock, .pose = upright(place)};
        }
        put_mesh(levels[size].build, &soup);
        put_object(levels[size].build, (struct pose){}, 0);
        time_queries(levels[size].check, QUERY_COUNT, plain_check);
        must(world_delete_object(world, name_of("0"), &error), &error);
        must(world_delete_model(world, name_of(levels[size].build), &error), &error);
    }
}

enum { TERRAIN_SIDE = 1201, GROUND_LAYER = 1, BED_LAYER = 2 };
constexpr double TERRAIN_SPACING = 90.0;
constexpr double SETTLED_WIDTH = 3000.0;

/* From the SRTM tile that TERRAIN names, or else rolling hills. */
static void put_terrain() {
    static float heights[TERRAIN_SIDE * TERRAIN_SIDE];
    const char *path = getenv("TERRAIN");
    FILE *file = path ? fopen(path, "rb") : nullptr;
    if (path && !file) err(2, "%s", path);
    for (int i = 0; i < TERRAIN_SIDE * TERRAIN_SIDE; i++) {
        unsigned char bytes[2];
        if (file && fread(bytes, 2, 1, file) != 1) errx(2, "%s is not 1201 x 1201 samples", path);
        int column = i % TERRAIN_SIDE, row = i / TERRAIN_SIDE;
        heights[i] = file ? (float)(int16_t)(bytes[0] << 8 | bytes[1])
                          : (float)(90 * sin(column / 4.0) * cos(row / 7.0));
    }
    if (file) fclose(file);
    struct terrain_layout layout = {TERRAIN_SIDE, TERRAIN_SIDE, {TERRAIN_SPACING, TERRAIN_SPACING}, false};
    struct terrain *terrain;
    struct asset *asset;
    must(terrain_create(&layout, heights, (struct terrain_cells){}, &terrain, &error), &error);
    must(asset_of_terrain(terrain, 0, &asset, &error), &error);
    must(world_put_model(world, name_of("terrain"), asset, 0, &error), &error);
    asset_release(asset);
    put_object("terrain", (struct pose){}, GROUND_LAYER);
}

static struct ray_hit ground_somewhere() {
    struct vec3 place = vec3_add(random_vec3(&random_stream, SETTLED_WIDTH / 2),
                                 vec3_splat(TERRAIN_SPACING * TERRAIN_SIDE / 2));
    struct ray_hit hit;
    must(query_raycast(world, &(struct filter){.mask = 1 << GROUND_LAYER}, vec3(place.x, 1e4, place.z),
                       vec3(place.x, -1e4, place.z), &hit, &error),
         &error);
    return hit;
}

static void put_claim(int number) {
    static const struct name builders[2] = {{"builder", 7}, {"rival", 5}};
    struct vec3 centre = ground_somewhere().point;
    struct vec2 corners[6];
    for (int i = 0; i < 6; i++)
        corners[i] = vec2(centre.x + 10 * cos(i * M_PI / 3), centre.z + 10 * sin(i * M_PI / 3));
    char id[16];
    snprintf(id, sizeof id, "%d", number);
    struct zone_source source = {.id = name_of(id),
                                 .rings = {corners, (uint32_t[]){6}, 1},
                                 .min = -INFINITY,
                                 .max = INFINITY,
                                 .has_builders = true,
                                 .builders = &builders[number % 2],
                                 .builder_count = 1};
    struct zone *zone;
    must(zone_create(&source, &zone, &error), &error);
    must(world_put_zone(world, zone, 0, &error), &error);
    zone_destroy(zone);
}

static bool check_with_every_rule(const struct scene_check *query) {
    struct piece piece = {.id = name_of("foundation")}, player = {.id = name_of("player")};
    struct vec3 eye = vec3_add(query->pose.position, vec3(4, 2.5, 1));
    must(body_init(&piece.body, &query->shape, &query->pose, AXIS_Y, &error), &error);
    must(body_init(&player.body, &(struct shape){.kind = SHAPE_CAPSULE, .size = {0.4, 1.8}},
                   &(struct pose){.given = POSE_POSITION, .position = eye}, AXIS_Y, &error),
         &error);
    struct check check = {.pieces = &piece,
                          .piece_count = 1,
                          .filter.mask = MASK_ALL,
                          .tolerance = world->tolerance,
                          .has_plane = true,
                          .plane = query->plane,
                          .plane_mask = 1 << GROUND_LAYER,
                          .extra = &player,
                          .extra_count = 1,
                          .owner = name_of("builder"),
                          .support = {true, 1 << GROUND_LAYER, 0.01, 30},
                          .clearance = {true, 1 << BED_LAYER, 2},
                          .reach = {true, MASK_ALL, eye, 6}};
    struct verdict verdict;
    must(check_run(world, &check, &scratch, &verdict, &error), &error);
    arena_reset(&scratch);
    return verdict.reason != REASON_NONE;
}

static void bench_rules() {
    put_terrain();
    put_rock("rock", 5);
    for (int i = 0; i < 100000; i++)
        put_object("rock", upright(ground_somewhere().point), i % 10 ? 0 : BED_LAYER);
    for (int i = 0; i < 10000; i++) put_claim(i);
    struct soup soup = {};
    soup_box(&soup, vec3(-2, 0.5, -2), vec3(2, 1, 2), 2);
    for (int leg = 0; leg < 4; leg++) {
        struct vec3 corner = vec3(leg % 2 ? 1.5 : -2, -1.5, leg < 2 ? 1.5 : -2);
        soup_box(&soup, corner, vec3_add(corner, vec3(0.5, 2.1, 0.5)), 1);
    }
    struct shape foundation = put_mesh("foundation", &soup);
    for (int i = 0; i < QUERY_COUNT; i++) {
        struct ray_hit ground = ground_somewhere();
        queries[i] =
            (struct scene_check){.shape = foundation,
                                 .pose = upright(ground.point),
                                 .plane = plane_raised(plane_through(ground.point, ground.normal), 0.2)};
    }
    time_queries("check, every rule, terrain, 100,000 objects, 10,000 claims", QUERY_COUNT,
                 check_with_every_rule);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)();
    } benches[] = {
        {"sheet", bench_sheet}, {"rules", bench_rules}, {"objects", bench_objects}, {"level", bench_level}};
    int run_count = 0;
    for (size_t i = 0; i < sizeof benches / sizeof *benches; i++) {
        bool wanted = argc == 1;
        for (int k = 1; k < argc; k++) wanted |= strcmp(argv[k], benches[i].name) == 0;
        if (!wanted) continue;
        world = world_create(name_of("bench"), AXIS_Y, WORLD_TOLERANCE_DEFAULT);
        if (!world) errx(2, "out of memory");
        benches[i].run();
        world_release(world);
        run_count++;
    }
    if (run_count < argc - 1) errx(2, "usage: sizes [sheet] [rules] [objects] [level]");
    return 0;
}
