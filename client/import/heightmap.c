#include "client/import/heightmap.h"

#include <spng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE_MAX = 4097 }; /* The daemon's limit, checked here before a large image is decoded. */

static bool is_raw(const char *path) { return path_ends_with(path, ".raw") || path_ends_with(path, ".r16"); }

bool is_heightmap(const char *path) {
    return is_raw(path) || path_ends_with(path, ".png") || path_ends_with(path, ".hgt");
}

static struct heightmap create(size_t columns, size_t rows) {
    if (columns < 2 || rows < 2) fail("has %zu x %zu samples, and terrain needs 2 x 2", columns, rows);
    if (columns > SIDE_MAX || rows > SIDE_MAX)
        fail("has %zu x %zu samples, and one terrain may have %d a side; split it into tiles", columns, rows,
             SIDE_MAX);
    return (struct heightmap){columns, rows, allocate(columns * rows, sizeof(float)), {}};
}

static int sample_at(struct bytes bytes, size_t index, bool big_endian) {
    const uint8_t *pair = (const uint8_t *)bytes.at + 2 * index;
    return pair[!big_endian] << 8 | pair[big_endian];
}

/* Ground read in the wrong byte order is noise. A lone cliff must not outweigh that, hence the logarithm. */
static bool looks_big_endian(struct bytes bytes, size_t columns) {
    double roughness[2] = {};
    bool symmetric = true;
    for (size_t i = 0; i < bytes.size / 2; i++) {
        symmetric &= bytes.at[2 * i] == bytes.at[2 * i + 1];
        for (int big = 0; big < 2; big++) {
            int here = sample_at(bytes, i, big);
            int along = i % columns ? abs(here - sample_at(bytes, i - 1, big)) : 0;
            int across = i >= columns ? abs(here - sample_at(bytes, i - columns, big)) : 0;
            roughness[big] += 31 - __builtin_clz(along + across + 1);
        }
    }
    if (!symmetric && fmin(roughness[0], roughness[1]) >= 0.9 * fmax(roughness[0], roughness[1]))
        fail("its byte order cannot be told from its heights; give 'byte_order' in a world file");
    if (!symmetric) report_note("read as %s-endian", roughness[1] < roughness[0] ? "big" : "little");
    return roughness[1] < roughness[0];
}

static struct heightmap read_raw(struct bytes bytes, const json_t *json) {
    size_t columns = entry_whole(json, "columns", SIDE_MAX), rows = entry_whole(json, "rows", SIDE_MAX);
    if (!columns) columns = rows ? bytes.size / 2 / rows : (size_t)lround(sqrt((double)bytes.size / 2));
    if (!rows) rows = entry_get(json, "columns") && columns ? bytes.size / 2 / columns : columns;
    if (columns * rows * 2 != bytes.size)
        fail("is cut short, or its %zu bytes are not %s of 16-bit samples", bytes.size,
             entry_get(json, "columns") || entry_get(json, "rows")
                 ? "the given columns and rows"
                 : "a square (for an oblong, give 'columns' in a world file)");
    struct heightmap map = create(columns, rows);
    int order = entry_choice(json, "byte_order", "little big");
    bool big_endian = order == NONE ? looks_big_endian(bytes, columns) : order;
    for (size_t i = 0; i < columns * rows; i++) map.samples[i] = (float)sample_at(bytes, i, big_endian);
    return map;
}

/* Bridges the NaNs of one row or column with straight lines. */
static void bridge_voids(float *line, size_t count, size_t stride) {
    for (size_t start = 0, end; start < count; start = end + 1) {
        for (end = start; end < count && isnan(line[end * stride]);) end++;
        if (end == start || end - start == count) continue;
        float before = line[(start ? start - 1 : end) * stride],
              after = end < count ? line[end * stride] : before;
        for (size_t i = start; i < end; i++)
            line[i * stride] = before + (after - before) * (float)(i - start + 1) / (float)(end - start + 1);
    }
}

/* A tile spans one degree, and its name, such as N44W072, gives its south-west corner. */
static void set_srtm_spacing(struct heightmap *map, const char *name) {
    const double metres_per_degree = 111195;
    char *end = nullptr;
    double south = strchr("NnSs", *name) ? (double)strtol(name + 1, &end, 10) : 0;
    if (end != name + 3 || !*end || !strchr("EeWw", *end)) return;
    double middle = (strchr("Ss", *name) ? -south : south) + 0.5;
    map->spacing[1] = metres_per_degree / (double)(map->rows - 1);
    map->spacing[0] = map->spacing[1] * fabs(cos(middle * M_PI / 180));
}

static struct heightmap read_srtm(struct bytes bytes, const char *name) {
    size_t side = lround(sqrt((double)bytes.size / 2)), voids = 0;
    if (side * side * 2 != bytes.size)
        fail("is cut short: its %zu bytes are not a square of 16-bit samples, such as 1201 or 3601 a side",
             bytes.size);
    struct heightmap map = create(side, side);
    for (size_t i = 0; i < side * side; i++) {
        int16_t height = (int16_t)sample_at(bytes, i, true);
        voids += height == INT16_MIN;
        map.samples[i] = height == INT16_MIN ? NAN : (float)height;
    }
    if (voids == side * side) fail("holds only voids");
    for (size_t i = 0; voids && i < side; i++) bridge_voids(map.samples + i * side, side, 1);
    for (size_t i = 0; voids && i < side; i++) bridge_voids(map.samples + i, side, side);
    if (voids) report_note("voids filled from the heights around them: %zu", voids);
    set_srtm_spacing(&map, name);
    return map;
}

static void check_png(int error) {
    if (error) fail("is cut short, damaged or not a PNG: %s", spng_strerror(error));
}

static struct heightmap read_png(struct bytes bytes) {
    spng_ctx *context = spng_ctx_new(0);
    struct spng_ihdr header;
    check_png(spng_set_png_buffer(context, bytes.at, bytes.size));
    check_png(spng_get_ihdr(context, &header));
    if (header.bit_depth != 16)
        fail("has %d bits a sample; export the heightmap as 16-bit grey", header.bit_depth);
    struct heightmap map = create(header.width, header.height);
    size_t count = map.columns * map.rows;
    uint16_t (*pixels)[4] = allocate(count, sizeof *pixels);
    check_png(spng_decode_image(context, pixels, count * sizeof *pixels, SPNG_FMT_RGBA16, 0));
    for (size_t i = 0; i < count; i++) {
        if (pixels[i][0] != pixels[i][1] || pixels[i][0] != pixels[i][2])
            fail("is in colour; export the heightmap as 16-bit grey");
        map.samples[i] = pixels[i][0];
    }
    free(pixels);
    spng_ctx_free(context);
    return map;
}

struct heightmap heightmap_read(const struct entry *entry) {
    const char *path = entry->path;
    if (!is_heightmap(path)) fail("is not a heightmap: its name must end in .raw, .r16, .png or .hgt");
    if (!is_raw(path) && (entry_get(entry->json, "columns") || entry_get(entry->json, "rows") ||
                          entry_get(entry->json, "byte_order")))
        fail("'columns', 'rows' and 'byte_order' are only for RAW files");
    struct bytes bytes = file_read(path);
    struct heightmap map = is_raw(path)                   ? read_raw(bytes, entry->json)
                           : path_ends_with(path, ".png") ? read_png(bytes)
                                                          : read_srtm(bytes, path_base(path));
    free(bytes.at);
    return map;
}
