#include "client/picture/picture.h"

#include <math.h>
#include <string.h>

#include "client/picture/glb.h"
#include "client/picture/png.h"

const struct cli_flag picture_flags[] = {
    {"draw", "FILE", .doc = "Show why, as a picture (.png) or as a model for Blender (.glb)."},
    {"azimuth", "DEGREES",
     .doc = "Where the picture is seen from. Default: the side that shows the overlap."},
    {"elevation", "DEGREES", .doc = "How far from above. Default: 22."},
    {"zoom", "N", .doc = "Over 1 shows less of the surroundings, under 1 more. Default: 1."},
    {}};

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static bool read_view(const struct cli *cli, struct view *view, double *zoom) {
    *view = (struct view){.azimuth_degrees = NAN, .elevation_degrees = 22};
    *zoom = 1;
    return cli_number(cli, "azimuth", -360, 360, &view->azimuth_degrees) &&
           cli_number(cli, "elevation", -90, 90, &view->elevation_degrees) &&
           cli_number(cli, "zoom", 0.01, 100, zoom);
}

bool picture_check_flags(const struct cli *cli) {
    const char *path = cli_value(cli, "draw");
    if (!has_extension(path, ".png") && !has_extension(path, ".glb"))
        return !cli_fail("--draw takes a file that ends in .png or .glb, not '%s'", path);
    return read_view(cli, &(struct view){}, &(double){});
}

bool picture_draw(struct cli *cli, json_t *arguments, json_t *verdict) {
    const char *path = cli_value(cli, "draw");
    struct scene scene;
    struct view view;
    double zoom;
    read_view(cli, &view, &zoom);
    bool drawn =
        scene_init(&scene, cli, json_object_get(arguments, "world")) &&
        scene_add_check(&scene, arguments, verdict, zoom) &&
        (has_extension(path, ".png") ? png_write(&scene, view, verdict, path) : glb_write(&scene, path));
    scene_deinit(&scene);
    return drawn;
}

static bool add_objects(struct scene *scene) {
    json_t *after = nullptr;
    bool added = true;
    do {
        json_t *page =
            cli_call(scene->cli, "object.list",
                     json_pack("{s:s, s:o*, s:i}", "world", scene->world, "after", after, "limit", 10000));
        json_t *items = json_object_get(page, "items");
        added = page;
        for (size_t i = 0; added && i < json_array_size(items); i++)
            added = scene_add_body(scene, json_array_get(items, i), ROLE_NEIGHBOUR);
        after = added && json_is_string(json_object_get(page, "next"))
                    ? json_incref(json_object_get(page, "next"))
                    : nullptr;
        json_decref(page);
    } while (after);
    return added;
}

static int run_export(struct cli *cli) {
    const char *path = cli_value(cli, "file");
    if (!has_extension(path, ".glb"))
        return cli_fail("export writes a file that ends in .glb, not '%s'", path);
    struct scene scene;
    json_t *world = cli_value(cli, "world") ? json_string_nocheck(cli_value(cli, "world")) : nullptr;
    bool written = scene_init(&scene, cli, world) && add_objects(&scene) && glb_write(&scene, path);
    json_t *counts = json_pack("{s:I, s:I}", "objects", (json_int_t)scene.figures.count, "meshes",
                               (json_int_t)scene.models.count);
    if (written) cli_print(cli, counts);
    json_decref(counts);
    json_decref(world);
    scene_deinit(&scene);
    return written ? CLI_OK : CLI_ERROR;
}

static const struct cli_flag export_flags[] = {
    {"file", "FILE", "The .glb file to write.", .positional = true, .required = true},
    {"world", "NAME", .doc = "The world. Default: " DEFAULT_WORLD "."},
    {}};
CLI_COMMAND(export, .summary = "Writes a world's objects as one model, for Blender.", .flags = export_flags,
            .run = run_export);
