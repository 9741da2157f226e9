/* canplace-import: reads one file and writes it to standard output as the parts of one `batch`.
 *
 * Libraries hang or crash on damaged files, so `canplaced --load` and `canplace load` leave the reading to
 * this process (proto/importer.h). */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/import/entry.h"

static const char usage[] =
    "usage: canplace-import [--world NAME] [--world-up y|z] [--source NAME] [--origin PATH]\n"
    "                       [--scale N] [--up y|z] [--mirror x|y|z] [--zones | --pieces] FILE\n"
    "Writes FILE as MessagePack-RPC requests. `canplace load` and `canplaced --load` run it for you.\n";

struct command {
    struct entry entry; /* The options that a world file's entry would have are in its JSON. */
    struct plan_header header;
    bool zones, pieces;
};

static struct command parse_command(int argc, char **argv) {
    static const struct option options[] = {{"world", required_argument, nullptr, 'w'},
                                            {"world-up", required_argument, nullptr, 'W'},
                                            {"source", required_argument, nullptr, 'n'},
                                            {"origin", required_argument, nullptr, 'o'},
                                            {"scale", required_argument, nullptr, 's'},
                                            {"up", required_argument, nullptr, 'a'},
                                            {"mirror", required_argument, nullptr, 'a'},
                                            {"zones", no_argument, nullptr, 'z'},
                                            {"pieces", no_argument, nullptr, 'p'},
                                            {"help", no_argument, nullptr, 'h'},
                                            {}};
    struct command command = {.entry = {.json = json_object(), .axes = {.world_up = 'y', .scale = 1}},
                              .header.world = "default"};
    double scale;
    for (int option, index; (option = getopt_long(argc, argv, "", options, &index)) != -1;) {
        switch (option) {
        case 'w': command.header.world = optarg; break;
        case 'W': command.entry.axes.world_up = strcasecmp(optarg, "z") == 0 ? 'z' : 'y'; break;
        case 'n': command.header.source = optarg; break;
        case 'o': command.header.origin = optarg; break;
        case 'a':
            json_object_set_new(command.entry.json, options[index].name, json_string_nocheck(optarg));
            break;
        case 'z': command.zones = true; break;
        case 'p': command.pieces = true; break;
        case 's':
            if (!text_to_number(optarg, &scale)) fail("--scale must be a number, not '%s'", optarg);
            json_object_set_new(command.entry.json, "scale", json_real(scale));
            break;
        default: fputs(usage, option == 'h' ? stdout : stderr); exit(option == 'h' ? 0 : 2);
        }
    }
    if (optind != argc - 1 || isatty(STDOUT_FILENO)) {
        fputs(usage, stderr);
        exit(2);
    }
    command.entry.path = argv[optind];
    if (!command.header.source) command.header.source = path_base(command.entry.path);
    command.entry.name = command.header.source;
    return command;
}

static void read_input(struct plan *plan, const struct command *command) {
    const struct entry *entry = &command->entry;
    const char *path = entry->path;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (command->pieces || (exists && S_ISDIR(status.st_mode))) {
        plan_read_pieces(plan, entry);
    } else if (path_ends_with(path, ".json") || path_ends_with(path, ".geojson")) {
        json_t *document = json_parse(file_read(path), JSON_REJECT_DUPLICATES);
        if (json_object_get(document, "type") || path_ends_with(path, ".geojson"))
            plan_read_geojson(plan, entry, document);
        else plan_read_world(plan, entry, document);
    } else if (command->zones) {
        if (!path_ends_with(path, ".obj")) fail("zones come from .obj and .geojson files");
        plan_read_obj_zones(plan, entry);
    } else if (is_heightmap(path)) {
        plan_read_terrain(plan, entry);
    } else if (model_format_rank(path) != NONE) {
        plan_read_level(plan, entry);
    } else {
        file_read(path); /* A missing file is the likelier mistake. */
        fail("has an unknown format: its name must end in .glb, .gltf, .fbx, .obj, .ply, .stl, .json, "
             ".geojson, "
             ".raw, .r16, .png or .hgt");
    }
}

static void put_count(FILE *out, size_t count, const char *one, const char *many) {
    if (count) fprintf(out, "%s%zu %s", ftell(out) ? ", " : "", count, count == 1 ? one : many);
}

/* Triangles are counted once for each mesh, however many objects share it. */
static void summarise(const struct plan *plan) {
    size_t triangles = 0, samples = 0, size;
    for (size_t i = 0; i < plan->meshes.count; i++) {
        triangles += plan->meshes.at[i].mesh.triangles.count;
        samples += plan->meshes.at[i].heights.size / sizeof(float);
    }
    struct bounds bounds = BOUNDS_EMPTY;
    for (size_t i = 0; i < plan->objects.count; i++) {
        bounds_add(&bounds, plan->objects.at[i].bounds.lo);
        bounds_add(&bounds, plan->objects.at[i].bounds.hi);
    }
    char *text;
    FILE *out = open_memstream(&text, &size);
    if (!out) fail("out of memory");
    put_count(out, plan->objects.count, "object", "objects");
    put_count(out, plan->meshes.count, "mesh", "meshes");
    put_count(out, triangles, "triangle", "triangles");
    put_count(out, samples, "terrain sample", "terrain samples");
    put_count(out, json_array_size(plan->zones), "zone", "zones");
    for (int i = 0; plan->objects.count && i < 6; i++) {
        static const char *const before[] = {", bounds (", ", ", ", ", ") to (", ", ", ", "};
        double value = i < 3 ? bounds.lo.at[i] : bounds.hi.at[i - 3];
        fprintf(out, "%s%.12g%s", before[i], round(value * 1e4) / 1e4 + 0.0, i == 5 ? ")" : "");
    }
    fclose(out);
    report_summary("%s", size ? text : "nothing");
    free(text);
}

static void *allocate_for_json(size_t size) { return allocate(size, 1); }

int main(int argc, char **argv) {
    setvbuf(stderr, nullptr, _IOFBF, BUFSIZ);
    json_set_alloc_funcs(allocate_for_json, free);
    static struct command command;
    command = parse_command(argc, argv);
    report_enter("%s", command.entry.path);
    struct plan plan;
    plan_init(&plan);
    read_input(&plan, &command);
    plan_find_rooms(&plan);
    summarise(&plan);
    plan_write(&plan, &command.header);
    _exit(0);
}
