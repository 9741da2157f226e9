/* asset_codec.h: meshes and terrain as bytes, for stores and backups. */
#pragma once

#include "server/store/fields.h"
#include "server/world/asset.h"
#include "server/world/catalog.h"

void asset_encode(const struct asset *asset, struct buffer *out);
size_t asset_encoded_size(const struct asset *asset); /* Roughly. */

/* Builds it as asset_of_mesh does. Bytes that make no sense are a bad request. */
[[nodiscard]] enum status asset_decode(struct fields value, uint64_t id, struct asset **out,
                                       struct error *err);

/* The heights and holes of a rectangle, and a copy of a terrain with them in it. */
void terrain_encode_rect(const struct terrain *terrain, struct terrain_rect rect, struct buffer *out);
[[nodiscard]] enum status terrain_decode_rect(const struct asset *asset, struct terrain_rect rect,
                                              struct fields value, struct asset **out, struct error *err);

/* For catalogs of assets by a stored id, which need not be their own. */
extern const struct catalog_class asset_class;

static inline struct catalog_key number_key(uint64_t number) { return (struct catalog_key){.rank = number}; }
struct name no_name(const void *item);
