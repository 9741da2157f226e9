/* The `mesh.*` methods and `terrain.patch`. */
#include "server/rpc/call.h"
#include "server/store/store.h"

/* Refuses the first of `misplaced`, which ends with ARG_COUNT, that was given. */
static enum status refuse_args(const struct call *call, const enum arg *misplaced, const char *cause,
                               struct error *err) {
    struct params params = call->method->params;
    for (; *misplaced != ARG_COUNT; misplaced++)
        for (size_t i = 0; i < params.count; i++)
            if (params.at[i].arg == *misplaced && call->args.given[*misplaced])
                return error_set(err, STATUS_BAD_REQUEST, "%s: %s", params.at[i].name.text, cause);
    return STATUS_OK;
}

static enum status build_mesh(struct call *call, struct error *err) {
    const struct args *args = &call->args;
    TRY(refuse_args(call, (const enum arg[]){ARG_COLUMNS, ARG_SPACING, ARG_HOLES, ARG_DIAGONAL, ARG_COUNT},
                    "only for terrain, which has heights", err));
    if (!args->given[ARG_VERTICES]) return error_set(err, STATUS_BAD_REQUEST, "give vertices or heights");
    struct mesh_upload upload = {.vertices = args->at[ARG_VERTICES].points.at,
                                 .vertex_count = args->at[ARG_VERTICES].points.count,
                                 .hull = args_flag(args, ARG_HULL),
                                 .solid = !args->given[ARG_SOLID] || args->at[ARG_SOLID].flag};
    if (args->given[ARG_TRIANGLES]) {
        upload.triangles = args->at[ARG_TRIANGLES].triangles.at;
        upload.triangle_count = args->at[ARG_TRIANGLES].triangles.count;
    } else if (!upload.hull) {
        return error_set(err, STATUS_BAD_REQUEST, "triangles: missing");
    }
    struct mesh_source source;
    TRY(mesh_source_init(&source, &upload, err));
    arena_reset(call->scratch); /* The upload is larger than the source, and building needs room. */
    return asset_of_mesh(&source, 0, &call->built->asset, err);
}

/* Sets the columns and rows of `heights`. */
static enum status measure_heights(const struct args *args, struct terrain_rect *rect, struct error *err) {
    size_t count = args->at[ARG_HEIGHTS].heights.count, own_columns = args->at[ARG_HEIGHTS].heights.columns;
    size_t columns = args_integer(args, ARG_COLUMNS, own_columns);
    if (columns == 0) return error_set(err, STATUS_BAD_REQUEST, "columns: missing, and heights is a bin");
    if (own_columns ? columns != own_columns : count % columns != 0)
        return error_set(err, STATUS_BAD_REQUEST, "columns: heights does not have rows of %zu samples",
                         columns);
    rect->columns = columns;
    rect->rows = count / columns;
    return STATUS_OK;
}

static struct terrain_cells args_cells(const struct args *args, enum arg arg) {
    return args->given[arg] ? args->at[arg].cells : (struct terrain_cells){};
}

static enum status build_terrain(struct call *call, struct error *err) {
    const struct args *args = &call->args;
    TRY(refuse_args(call, (const enum arg[]){ARG_VERTICES, ARG_TRIANGLES, ARG_COUNT},
                    "cannot go with heights", err));
    if (args_flag(args, ARG_HULL))
        return error_set(err, STATUS_BAD_REQUEST, "hull: terrain cannot be a hull");
    if (args->given[ARG_SOLID] && !args->at[ARG_SOLID].flag)
        return error_set(err, STATUS_BAD_REQUEST, "solid: terrain is always solid");
    struct terrain_rect rect;
    TRY(measure_heights(args, &rect, err));
    struct terrain_layout layout = {
        rect.columns, rect.rows, {1, 1}, args_integer(args, ARG_DIAGONAL, 0) == 1};
    if (args->given[ARG_SPACING])
        memcpy(layout.spacing, args->at[ARG_SPACING].numbers.at, sizeof layout.spacing);
    struct terrain *terrain;
    TRY(terrain_create(&layout, args->at[ARG_HEIGHTS].heights.at, args_cells(args, ARG_HOLES), &terrain,
                       err));
    return asset_of_terrain(terrain, 0, &call->built->asset, err);
}

enum status build_mesh_put(struct call *call, struct error *err) {
    TRY(call->args.given[ARG_HEIGHTS] ? build_terrain(call, err) : build_mesh(call, err));
    if (call->at_leisure && call->service->store) store_stage(call->service->store, call->built->asset);
    return STATUS_OK;
}

/* All of the report but `vertices`, which is a count or the vertices themselves. */
static void reply_mesh_report(struct reply_map map, const struct mesh *mesh) {
    const struct mesh_report *report = mesh_report(mesh);
    reply_integer(reply_key(map, "triangles"), report->triangles);
    reply_box(reply_key(map, "bounds"), report->bounds);
    reply_bool(reply_key(map, "closed"), report->closed);
    reply_integer(reply_key(map, "shells"), report->shells);
    reply_integer(reply_key(map, "open_edges"), report->open_edges);
    reply_integer(reply_key(map, "zero_area_triangles"), report->zero_area_triangles);
    reply_integer(reply_key(map, "doubled_triangles"), report->doubled_triangles);
    reply_integer(reply_key(map, "inverted_shells"), report->inverted_shells);
    reply_integer(reply_key(map, "cavities"), report->cavities);
    reply_bool(reply_key(map, "hull"), mesh_source(mesh)->hull);
    reply_bool(reply_key(map, "solid"), mesh_source(mesh)->solid);
}

static struct vec3 terrain_to_upright(const struct terrain_layout *layout, struct vec3 point, enum axis up) {
    double across = point.x * layout->spacing[0], along = point.z * layout->spacing[1];
    return up == AXIS_Y ? vec3(across, point.y, along) : vec3(across, along, point.y);
}

static void reply_terrain_report(struct reply_map map, const struct terrain *terrain,
                                 struct terrain_rect rect, enum axis up) {
    const struct terrain_layout *layout = terrain_layout(terrain);
    size_t cells = (size_t)(layout->columns - 1) * (layout->rows - 1) - terrain_hole_count(terrain);
    struct box bounds = terrain_bounds(terrain);
    reply_integer(reply_key(map, "triangles"), 2 * cells);
    reply_box(reply_key(map, "bounds"), (struct box){terrain_to_upright(layout, bounds.lo, up),
                                                     terrain_to_upright(layout, bounds.hi, up)});
    reply_bool(reply_key(map, "closed"), true);
    reply_integer(reply_key(map, "columns"), rect.columns);
    reply_integer(reply_key(map, "rows"), rect.rows);
    reply_numbers(reply_key(map, "spacing"), layout->spacing, 2);
    reply_text(reply_key(map, "diagonal"), layout->anti_diagonal ? "anti" : "main");
}

void reply_asset(struct reply_map map, const struct asset *asset, enum axis up) {
    if (asset->terrain) {
        reply_terrain_report(map, asset->terrain, terrain_whole(asset->terrain), up);
        return;
    }
    reply_mesh_report(map, asset->mesh);
    reply_integer(reply_key(map, "vertices"), mesh_report(asset->mesh)->vertices);
}

static enum status put_asset(struct call *call, struct asset *asset, uint32_t source, struct error *err) {
    TRY(world_put_model(call->draft, call->args.at[ARG_NAME].name, asset, source, err));
    reply_asset(reply_map(call->reply), asset, call->world->up);
    return STATUS_OK;
}

enum status run_mesh_put(struct call *call, struct error *err) {
    const struct model *old = world_find_model(call->world, call->args.at[ARG_NAME].name);
    return put_asset(call, call->built->asset, source_mark(call->source, old ? old->source : 0), err);
}

enum status run_terrain_patch(struct call *call, struct error *err) {
    const struct args *args = &call->args;
    const struct model *model;
    TRY(world_get_model(call->world, args->at[ARG_NAME].name, &model, err));
    if (!model->asset->terrain)
        return error_set(err, STATUS_BAD_REQUEST, "name: mesh '%.*s' is not terrain", NAME_ARGS(model->name));
    struct terrain_patch patch = {.holes = args_cells(args, ARG_HOLES),
                                  .filled = args_cells(args, ARG_FILLED)};
    if (args->given[ARG_HEIGHTS]) {
        patch.rect.column = args_integer(args, ARG_COLUMN, 0);
        patch.rect.row = args_integer(args, ARG_ROW, 0);
        patch.heights = args->at[ARG_HEIGHTS].heights.at;
        TRY(measure_heights(args, &patch.rect, err));
    } else if (!args->given[ARG_HOLES] && !args->given[ARG_FILLED]) {
        return error_set(err, STATUS_BAD_REQUEST, "give heights, holes or filled");
    }
    struct asset *patched;
    TRY(asset_of_patch(model->asset, &patch, &patched, err));
    enum status status = put_asset(call, patched, model->source, err);
    asset_release(patched);
    return status;
}

enum status run_mesh_delete(struct call *call, struct error *err) {
    TRY(world_delete_model(call->draft, call->args.at[ARG_NAME].name, err));
    return call_reply_empty(call);
}

static enum status reply_mesh(struct call *call, struct reply_map map, const struct mesh *mesh,
                              struct error *err) {
    TRY(refuse_args(call, (const enum arg[]){ARG_COLUMN, ARG_ROW, ARG_COLUMNS, ARG_ROWS, ARG_COUNT},
                    "only for terrain", err));
    struct mesh_surface surface = mesh_surface(mesh);
    reply_mesh_report(map, mesh);
    reply_point(reply_key(map, "origin"), surface.origin);
    reply_bin(reply_key(map, "vertices"), surface.vertices, surface.vertex_count * sizeof *surface.vertices);
    reply_bin(reply_key(map, "indices"), surface.triangles,
              surface.triangle_count * sizeof *surface.triangles);
    return STATUS_OK;
}

static enum status reply_terrain(struct call *call, struct reply_map map, const struct terrain *terrain,
                                 struct error *err) {
    const struct args *args = &call->args;
    struct terrain_rect whole = terrain_whole(terrain), rect;
    rect.column = args_integer(args, ARG_COLUMN, 0);
    rect.row = args_integer(args, ARG_ROW, 0);
    rect.columns =
        args_integer(args, ARG_COLUMNS, rect.column < whole.columns ? whole.columns - rect.column : 1);
    rect.rows = args_integer(args, ARG_ROWS, rect.row < whole.rows ? whole.rows - rect.row : 1);
    TRY(terrain_check_rect(terrain, rect, err));
    reply_terrain_report(map, terrain, rect, call->world->up);
    reply_integer(reply_key(map, "column"), rect.column);
    reply_integer(reply_key(map, "row"), rect.row);
    size_t size = sizeof(float) * rect.columns * rect.rows,
           hole_count = terrain_read_holes(terrain, rect, nullptr);
    msgpack_pack_bin(PACKER(reply_key(map, "heights")), size);
    void *heights = buffer_extend(map.out, size);
    struct terrain_cell *holes = ARENA_NEW(call->scratch, struct terrain_cell, hole_count);
    if (!heights || !holes) return error_no_memory(err);
    terrain_read_heights(terrain, rect, heights);
    terrain_read_holes(terrain, rect, holes);
    reply_array(reply_key(map, "holes"), hole_count);
    for (size_t i = 0; i < hole_count; i++) {
        reply_array(map.out, 2);
        reply_integer(map.out, holes[i].column);
        reply_integer(map.out, holes[i].row);
    }
    return STATUS_OK;
}

enum status run_mesh_get(struct call *call, struct error *err) {
    const struct model *model;
    TRY(world_get_model(call->world, call->args.at[ARG_NAME].name, &model, err));
    struct reply_map map = reply_map(call->reply);
    reply_name(reply_key(map, "name"), model->name);
    if (model->asset->mesh) return reply_mesh(call, map, model->asset->mesh, err);
    return reply_terrain(call, map, model->asset->terrain, err);
}

static void reply_model(struct call *call, const void *item) {
    const struct model *model = item;
    struct reply_map map = reply_map(call->reply);
    reply_name(reply_key(map, "name"), model->name);
    reply_asset(map, model->asset, call->world->up);
}

enum status run_mesh_list(struct call *call, struct error *err) {
    return call_reply_page(call, &call->world->models, &model_class, reply_model, err);
}
