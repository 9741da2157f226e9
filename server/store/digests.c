#include "server/store/digests.h"

#include <stdlib.h>

struct entry {
    char digest[DIGEST_BYTES];
    struct asset *asset;
};

static struct name digest_of(const void *item) {
    return (struct name){((const struct entry *)item)->digest, DIGEST_BYTES};
}

static void free_entry(const void *item) {
    asset_release(((const struct entry *)item)->asset);
    free((void *)item);
}

/* Neither catalog is ever shared, so the first is the one owner, and removing allocates nothing. */
static const struct catalog_class by_digest_class = {.name = digest_of, .release = free_entry};
static const struct catalog_class by_asset_class = {.name = no_name};

static struct catalog_key asset_key(const struct asset *asset) { return number_key((uintptr_t)asset); }

void digests_deinit(struct digests *digests) {
    catalog_deinit(&digests->by_asset, &by_asset_class);
    catalog_deinit(&digests->by_digest, &by_digest_class);
}

static void forget(struct digests *digests, struct entry entry) {
    if (!catalog_remove(&digests->by_asset, &by_asset_class, asset_key(entry.asset)) ||
        !catalog_remove(&digests->by_digest, &by_digest_class, catalog_key(digest_of(&entry))))
        abort();
}

void digests_note(struct digests *digests, struct name digest, struct asset *asset) {
    struct entry *entry = digest.size == DIGEST_BYTES ? malloc(sizeof *entry) : nullptr;
    if (!entry) return;
    memcpy(entry->digest, digest.text, DIGEST_BYTES);
    entry->asset = asset_share(asset);
    pthread_mutex_lock(&digests->lock);
    if (catalog_find(&digests->by_digest, &by_digest_class, catalog_key(digest)) ||
        catalog_find(&digests->by_asset, &by_asset_class, asset_key(asset)) ||
        !catalog_put(&digests->by_digest, &by_digest_class, catalog_key(digest), entry))
        free_entry(entry);
    else if (!catalog_put(&digests->by_asset, &by_asset_class, asset_key(asset), entry))
        forget(digests, *entry);
    pthread_mutex_unlock(&digests->lock);
}

struct asset *digests_find_asset(struct digests *digests, struct name digest) {
    pthread_mutex_lock(&digests->lock);
    const struct entry *entry = catalog_find(&digests->by_digest, &by_digest_class, catalog_key(digest));
    struct asset *asset = entry ? asset_share(entry->asset) : nullptr;
    pthread_mutex_unlock(&digests->lock);
    return asset;
}

bool digests_find_digest(struct digests *digests, const struct asset *asset, unsigned char *digest) {
    pthread_mutex_lock(&digests->lock);
    const struct entry *entry = catalog_find(&digests->by_asset, &by_asset_class, asset_key(asset));
    if (entry) memcpy(digest, entry->digest, DIGEST_BYTES);
    pthread_mutex_unlock(&digests->lock);
    return entry != nullptr;
}

void digests_prune(struct digests *digests) {
    pthread_mutex_lock(&digests->lock);
    struct catalog_cursor cursor;
    catalog_start(&cursor, &digests->by_asset);
    for (const struct entry *entry; (entry = catalog_next(&cursor));) {
        if (asset_is_shared(entry->asset)) continue;
        struct catalog_key key = asset_key(entry->asset);
        forget(digests, *entry);
        catalog_seek(&cursor, &digests->by_asset, &by_asset_class, key);
    }
    pthread_mutex_unlock(&digests->lock);
}
