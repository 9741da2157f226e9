#include "server/world/asset.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/random.h>
#include <xxhash.h>

#include "server/world/catalog.h"

static struct name digest_name(const void *item) {
    const struct asset *asset = item;
    return (struct name){(const char *)asset->digest.bytes, sizeof asset->digest.bytes};
}

static const struct catalog_class pool_class = {.name = digest_name};

/* The lock also guards every asset's `owners` and `pooled`. */
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static struct catalog pool;
static size_t live_count;

struct asset *asset_share(struct asset *asset) {
    pthread_mutex_lock(&pool_lock);
    asset->owners++;
    pthread_mutex_unlock(&pool_lock);
    return asset;
}

bool asset_is_shared(const struct asset *asset) {
    pthread_mutex_lock(&pool_lock);
    bool shared = asset->owners > 1;
    pthread_mutex_unlock(&pool_lock);
    return shared;
}

void asset_release(struct asset *asset) {
    if (!asset) return;
    pthread_mutex_lock(&pool_lock);
    bool last = --asset->owners == 0;
    live_count -= last;
    /* The pool is never shared, so removing from it allocates nothing. */
    if (last && asset->pooled && !catalog_remove(&pool, &pool_class, catalog_key(digest_name(asset))))
        abort();
    pthread_mutex_unlock(&pool_lock);
    if (!last) return;
    mesh_destroy(asset->mesh);
    terrain_destroy(asset->terrain);
    free(asset);
}

size_t asset_count() {
    pthread_mutex_lock(&pool_lock);
    size_t count = live_count;
    pthread_mutex_unlock(&pool_lock);
    return count;
}

/* Shares the pooled asset of this digest. If there is none, pools `offer`, unless that is nullptr. */
static struct asset *pool_find(struct mesh_digest digest, struct asset *offer) {
    struct catalog_key key = catalog_key((struct name){(const char *)digest.bytes, sizeof digest.bytes});
    pthread_mutex_lock(&pool_lock);
    struct asset *found = (struct asset *)catalog_find(&pool, &pool_class, key);
    if (found) {
        found->owners++;
    } else if (offer) {
        offer->digest = digest;
        offer->pooled = catalog_put(&pool, &pool_class, key, offer);
    }
    pthread_mutex_unlock(&pool_lock);
    return found;
}

/* Takes over the mesh or terrain. */
static enum status asset_create(struct mesh *mesh, struct terrain *terrain, uint64_t id, struct asset **out,
                                struct error *err) {
    bool has_id = id || getrandom(&id, sizeof id, 0) == sizeof id;
    *out = has_id ? malloc(sizeof **out) : nullptr;
    if (!*out) {
        mesh_destroy(mesh);
        terrain_destroy(terrain);
        return error_no_memory(err);
    }
    **out = (struct asset){.mesh = mesh, .terrain = terrain, .id = id & INT64_MAX, .owners = 1};
    pthread_mutex_lock(&pool_lock);
    live_count++;
    pthread_mutex_unlock(&pool_lock);
    return STATUS_OK;
}

/* A row of terrain in a form that compares and hashes as bytes. */
struct terrain_row {
    float heights[TERRAIN_SIDE_MAX];
    struct terrain_cell holes[TERRAIN_SIDE_MAX];
    size_t heights_size, holes_size;
};

static void read_row(const struct terrain *terrain, uint32_t index, struct terrain_row *row) {
    struct terrain_rect rect = {0, index, terrain_layout(terrain)->columns, 1};
    terrain_read_heights(terrain, rect, row->heights);
    row->heights_size = rect.columns * sizeof *row->heights;
    row->holes_size =
        terrain_hole_count(terrain) ? terrain_read_holes(terrain, rect, row->holes) * sizeof *row->holes : 0;
}

static struct mesh_digest terrain_digest(const struct terrain *terrain) {
    const struct terrain_layout *layout = terrain_layout(terrain);
    uint64_t hash = XXH3_64bits_withSeed(layout->spacing, sizeof layout->spacing, layout->anti_diagonal);
    struct terrain_row row;
    for (uint32_t i = 0; i < layout->rows; i++) {
        read_row(terrain, i, &row);
        hash = XXH3_64bits_withSeed(row.heights, row.heights_size, hash);
        hash = XXH3_64bits_withSeed(row.holes, row.holes_size, hash);
    }
    struct mesh_digest digest = {};
    memcpy(digest.bytes, &hash, sizeof hash);
    return digest;
}

static bool terrain_equal(const struct terrain *a, const struct terrain *b) {
    if (!terrain_same_layout(a, b)) return false;
    struct terrain_row x, y;
    for (uint32_t i = 0; i < terrain_layout(a)->rows; i++) {
        read_row(a, i, &x);
        read_row(b, i, &y);
        if (x.holes_size != y.holes_size || memcmp(x.heights, y.heights, x.heights_size) != 0 ||
            memcmp(x.holes, y.holes, x.holes_size) != 0)
            return false;
    }
    return true;
}

static bool holds_source(const struct asset *asset, const struct mesh_source *source) {
    return asset && asset->mesh && mesh_source_equal(mesh_source(asset->mesh), source);
}

enum status asset_of_mesh(struct mesh_source *source, uint64_t id, struct asset **out, struct error *err) {
    struct mesh_digest digest = mesh_source_digest(source);
    *out = pool_find(digest, nullptr);
    if (holds_source(*out, source)) {
        mesh_source_deinit(source);
        return STATUS_OK;
    }
    asset_release(*out);
    *out = nullptr;
    struct mesh *mesh;
    struct asset *built;
    TRY(mesh_create(source, &mesh, err));
    TRY(asset_create(mesh, nullptr, id, &built, err));
    /* Another thread may have built the same meanwhile. */
    struct asset *twin = pool_find(digest, built);
    bool equal = holds_source(twin, mesh_source(mesh));
    *out = equal ? twin : built;
    asset_release(equal ? built : twin);
    return STATUS_OK;
}

enum status asset_of_terrain(struct terrain *terrain, uint64_t id, struct asset **out, struct error *err) {
    TRY(asset_create(nullptr, terrain, id, out, err));
    struct asset *built = *out, *twin = pool_find(terrain_digest(terrain), built);
    bool equal = twin && twin->terrain && terrain_equal(twin->terrain, terrain);
    *out = equal ? twin : built;
    asset_release(equal ? built : twin);
    return STATUS_OK;
}

enum status asset_of_patch(const struct asset *asset, const struct terrain_patch *patch, struct asset **out,
                           struct error *err) {
    *out = nullptr;
    struct terrain *patched;
    TRY(terrain_patch(asset->terrain, patch, &patched, err));
    return asset_create(nullptr, patched, 0, out, err);
}
