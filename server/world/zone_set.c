#include "server/world/zone_set.h"

static struct name zone_id(const void *zone) { return ((const struct zone *)zone)->source.id; }
static void zone_retain(const void *zone) { zone_share(zone); }
static void zone_release(const void *zone) { zone_destroy((struct zone *)zone); }

const struct catalog_class zone_class = {zone_id, zone_retain, zone_release};

static struct box flat_box(struct box2 box) {
    return (struct box){zone_index_point(box.lo), zone_index_point(box.hi)};
}
static struct box zone_place(const void *zone) {
    return flat_box(rings_bounds(((const struct zone *)zone)->rings));
}
static int compare_ids(const void *a, const void *b) { return zone_compare(a, b); }

static const struct index_class place_class = {zone_place, compare_ids};

struct zone_set zone_set_share(const struct zone_set *set) {
    return (struct zone_set){catalog_share(&set->by_id), index_share(&set->by_place)};
}

void zone_set_deinit(struct zone_set *set) {
    index_deinit(&set->by_place);
    catalog_deinit(&set->by_id, &zone_class);
}

size_t zone_set_count(const struct zone_set *set) { return set->by_id.count; }

const struct zone *zone_set_find(const struct zone_set *set, struct name id) {
    return catalog_find(&set->by_id, &zone_class, catalog_key(id));
}

static bool unplace(struct zone_set *set, struct name id) {
    const struct zone *zone = zone_set_find(set, id);
    return !zone || index_remove(&set->by_place, &place_class, zone);
}

bool zone_set_put(struct zone_set *set, const struct zone *zone) {
    return unplace(set, zone->source.id) &&
           catalog_put(&set->by_id, &zone_class, catalog_key(zone->source.id), zone) &&
           index_insert(&set->by_place, &place_class, zone);
}

bool zone_set_delete(struct zone_set *set, struct name id) {
    return unplace(set, id) && catalog_remove(&set->by_id, &zone_class, catalog_key(id));
}

size_t zone_set_page(const struct zone_set *set, struct name after, size_t limit, const struct zone **zones) {
    struct catalog_cursor cursor;
    if (after.size) catalog_seek(&cursor, &set->by_id, &zone_class, catalog_key(after));
    else catalog_start(&cursor, &set->by_id);
    size_t count = 0;
    for (const struct zone *zone; count < limit && (zone = catalog_next(&cursor));) zones[count++] = zone;
    return count;
}

static bool find_prism(const struct zone_set *set, struct box2 box, double min, double max,
                       struct arena *scratch, struct list *found) {
    size_t first = found->count, kept = first;
    if (!index_find_box(&set->by_place, flat_box(box), SIZE_MAX, scratch, found)) return false;
    for (size_t i = first; i < found->count; i++) {
        const struct zone *zone = found->at[kept] = found->at[i];
        kept += zone->source.min <= max && min <= zone->source.max &&
                box2_touches(rings_bounds(zone->rings), box);
    }
    found->count = kept;
    zones_sort(found->at, first, kept);
    return true;
}

bool zone_set_find_box(const struct zone_set *set, struct box box, enum axis up, struct arena *scratch,
                       struct list *found) {
    return find_prism(set, box2_horizontal(box, up), box.lo.at[up], box.hi.at[up], scratch, found);
}

/* Zones may be in other units than pieces, such as degrees, so a sliver must also be thin for its zones. */
static double sliver_tolerance(const struct zone *a, const struct zone *b, double tolerance) {
    return least(tolerance,
                 least(box2_shorter_side(rings_bounds(a->rings)), box2_shorter_side(rings_bounds(b->rings))) /
                     500);
}

enum status zone_set_find_rival(const struct zone_set *set, const struct zone *zone, double tolerance,
                                struct arena *scratch, const struct zone **rival, struct error *err) {
    *rival = nullptr;
    struct list near = {};
    const struct zone_source *own = &zone->source;
    if (!find_prism(set, rings_bounds(zone->rings), own->min, own->max, scratch, &near))
        return error_no_memory(err);
    for (size_t i = 0; i < near.count && !*rival; i++) {
        const struct zone *other = near.at[i];
        double slack = sliver_tolerance(zone, other, tolerance);
        bool share_height = own->min + slack < other->source.max && other->source.min + slack < own->max,
             overlap;
        if (!other->source.has_builders || !share_height || name_equal(other->source.id, own->id)) continue;
        if (rings_overlap(zone->rings, other->rings, &overlap, err) != STATUS_OK)
            return error_prefix(err, "against zone '%.*s': ", NAME_ARGS(other->source.id));
        if (overlap && rings_overlap_is_deep(zone->rings, other->rings, slack)) *rival = other;
    }
    return STATUS_OK;
}
