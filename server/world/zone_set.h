/* zone_set.h: the zones of a world, by id and by place.
 *
 * Copies share their memory, and an edit costs about the size of its zone. One thread at a time may share,
 * edit and deinit sets that have memory in common, while any number query the copies that are not being
 * edited. No result depends on the order of past edits. Results live in `scratch` and borrow from the set. */
#pragma once

#include "server/bvh/index.h"
#include "server/world/catalog.h"
#include "server/world/zone.h"

/* A zeroed set is empty. */
struct zone_set {
    struct catalog by_id;
    struct index by_place;
};

/* Zones lie flat in by_place, which has three dimensions. */
static inline struct vec3 zone_index_point(struct vec2 point) { return vec3(point.x, point.y, 0); }

extern const struct catalog_class zone_class; /* Of by_id, whose keys are catalog_key(id). */

struct zone_set zone_set_share(const struct zone_set *set);
void zone_set_deinit(struct zone_set *set);

/* Put adds or replaces, unchecked, and becomes one more owner of `zone`. Deleting an unknown id does nothing.
 * False means out of memory, after which this copy is good only for zone_set_deinit. */
[[nodiscard]] bool zone_set_put(struct zone_set *set, const struct zone *zone);
[[nodiscard]] bool zone_set_delete(struct zone_set *set, struct name id);

size_t zone_set_count(const struct zone_set *set);
const struct zone *zone_set_find(const struct zone_set *set, struct name id); /* Or nullptr. */

/* Writes up to `limit` zones that follow `after` (empty: from the start) in id order; returns how many. */
size_t zone_set_page(const struct zone_set *set, struct name after, size_t limit, const struct zone **zones);

/* Appends the zones whose bounds and heights touch `box`, a box of the world, in id order. False means out
 * of memory. */
[[nodiscard]] bool zone_set_find_box(const struct zone_set *set, struct box box, enum axis up,
                                     struct arena *scratch, struct list *found);

/* Sets *rival to the first zone by id that has builders and shares a volume with `zone`, or to nullptr. The
 * one that `zone` would replace is left out, and so is a sliver within `tolerance`, the world's. Ask before
 * putting a zone that is exclusive. */
[[nodiscard]] enum status zone_set_find_rival(const struct zone_set *set, const struct zone *zone,
                                              double tolerance, struct arena *scratch,
                                              const struct zone **rival, struct error *err);

/* A point to locate. */
struct zone_probe {
    struct vec2 at;
    double height; /* NAN leaves height out. */
};

static inline struct zone_probe zone_probe_of(struct vec3 point, enum axis up) {
    return (struct zone_probe){vec2_horizontal(point, up), point.at[up]};
}

/* Appends to `found` the zones that hold probes[i], boundary included, in id order, and sets ends[i] to where
 * they end. False means out of memory, or that *steps_left (see rings_sides) has turned negative. */
[[nodiscard]] bool zone_set_locate(const struct zone_set *set, const struct zone_probe *probes, size_t count,
                                   struct arena *scratch, struct list *found, size_t *ends,
                                   int64_t *steps_left);
