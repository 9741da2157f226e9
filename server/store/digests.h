/* digests.h: which assets in memory the shared store has under which digests, so that a kit that many worlds
 * use is fetched and hashed once. Any thread may call these. */
#pragma once

#include <pthread.h>

#include "server/store/asset_codec.h"

enum { DIGEST_BYTES = 32 };

/* Zero it, and set up the lock. */
struct digests {
    pthread_mutex_t lock;
    struct catalog by_digest, by_asset;
};

void digests_deinit(struct digests *digests);

/* Shares `asset`. Short of memory it does nothing. */
void digests_note(struct digests *digests, struct name digest, struct asset *asset);
/* The caller owns the asset, which is nullptr if there is none. */
struct asset *digests_find_asset(struct digests *digests, struct name digest);
bool digests_find_digest(struct digests *digests, const struct asset *asset, unsigned char *digest);

/* Lets go of the assets that nothing else has. */
void digests_prune(struct digests *digests);
