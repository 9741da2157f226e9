/* pack_json.h: JSON as MessagePack. */
#pragma once

#include <jansson.h>
#include <msgpack.h>

void pack_json(msgpack_packer *packer, json_t *json);

/* The keys and values of an object, for a map whose header the caller has packed. */
void pack_json_pairs(msgpack_packer *packer, json_t *object);
