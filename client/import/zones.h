/* zones.h: what the readers of zones share. */
#pragma once

#include "client/import/entry.h"

#define ZONE_KEYS "min max builders exclusive"

/* The entry's own settings win over `properties`, which may be nullptr. Takes over `rings`. */
void zones_add(struct plan *plan, const struct entry *entry, const char *name, json_t *rings,
               const json_t *properties);
void zones_add_corner(json_t *ring, double a, double b);
