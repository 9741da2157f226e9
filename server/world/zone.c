#include "server/world/zone.h"

#include <stdlib.h>

#include "server/world/catalog.h"

static int compare_names(const void *a, const void *b) {
    return name_compare(*(const struct name *)a, *(const struct name *)b);
}

/* Copies to *next and moves it on. */
static void *append(char **next, const void *data, size_t size) {
    void *copy = *next;
    if (size) memcpy(copy, data, size);
    *next += size;
    return copy;
}

/* One allocation holds everything. The id comes first, since `locate` reads it; the rest is in order of
 * alignment. */
static struct zone *copy_source(const struct zone_source *source) {
    size_t corners_size = 0, sizes_size = source->rings.ring_count * sizeof(uint32_t);
    for (size_t i = 0; i < source->rings.ring_count; i++)
        corners_size += source->rings.sizes[i] * sizeof(struct vec2);
    size_t names_size = source->builder_count * sizeof(struct name), text_size = 0;
    for (size_t i = 0; i < source->builder_count; i++) text_size += source->builders[i].size;
    size_t id_room = (source->id.size + sizeof(double) - 1) / sizeof(double) * sizeof(double);
    struct zone *zone =
        malloc(sizeof *zone + id_room + 2 * names_size + corners_size + sizes_size + text_size);
    if (!zone) return nullptr;

    *zone = (struct zone){.rank = catalog_key(source->id).rank, .source = *source, .owners = 1};
    char *next = (char *)(zone + 1);
    zone->source.id.text = append(&next, source->id.text, source->id.size);
    next += id_room - source->id.size;
    struct name *builders = append(&next, source->builders, names_size);
    struct name *sorted = append(&next, source->builders, names_size);
    zone->source.rings.corners = append(&next, source->rings.corners, corners_size);
    zone->source.rings.sizes = append(&next, source->rings.sizes, sizes_size);
    for (size_t i = 0; i < source->builder_count; i++)
        sorted[i].text = builders[i].text = append(&next, builders[i].text, builders[i].size);
    qsort(sorted, source->builder_count, sizeof *sorted, compare_names);
    zone->source.builders = builders;
    zone->sorted_builders = sorted;
    return zone;
}

enum status zone_create(const struct zone_source *source, struct zone **out, struct error *err) {
    *out = nullptr;
    if (!(source->min <= source->max))
        return error_set(err, STATUS_BAD_REQUEST, "min: %.15g is over max, %.15g", source->min, source->max);
    struct rings *rings;
    enum status status = rings_create(&source->rings, RINGS_MANY_QUERIES, &rings, err);
    if (status != STATUS_OK) return status;
    if (box2_magnitude(rings_bounds(rings)) > ZONE_COORDINATE_MAX)
        status = error_set(err, STATUS_BAD_REQUEST, "rings: a corner lies more than %g from the origin",
                           ZONE_COORDINATE_MAX);
    else if ((*out = copy_source(source)) == nullptr) status = error_no_memory(err);
    if (status == STATUS_OK) (*out)->rings = rings;
    else rings_destroy(rings);
    return status;
}

struct zone *zone_share(const struct zone *zone) {
    struct zone *shared = (struct zone *)zone;
    atomic_fetch_add(&shared->owners, 1);
    return shared;
}

void zone_destroy(struct zone *zone) {
    if (!zone || atomic_fetch_sub(&zone->owners, 1) > 1) return;
    rings_destroy(zone->rings);
    free(zone);
}

bool zone_allows(const struct zone *zone, struct name owner) {
    if (!zone->source.has_builders) return true;
    return owner.size &&
           bsearch(&owner, zone->sorted_builders, zone->source.builder_count, sizeof owner, compare_names);
}

static int compare_slots(const void *a, const void *b) {
    return zone_compare(*(const void *const *)a, *(const void *const *)b);
}

void zones_sort(const void **zones, size_t first, size_t end) {
    enum { FEW = 16 };
    if (end - first > FEW) {
        qsort(zones + first, end - first, sizeof *zones, compare_slots);
        return;
    }
    for (size_t next = first + 1, place; next < end; next++) {
        const void *zone = zones[next];
        for (place = next; place > first && zone_compare(zones[place - 1], zone) > 0; place--)
            zones[place] = zones[place - 1];
        zones[place] = zone;
    }
}

bool zones_have_one_shape(const struct zone *a, const struct zone *b) {
    const struct rings_source *x = &a->source.rings, *y = &b->source.rings;
    if (a->source.min != b->source.min || a->source.max != b->source.max || x->ring_count != y->ring_count)
        return false;
    for (size_t ring = 0, corner = 0; ring < x->ring_count; ring++) {
        if (x->sizes[ring] != y->sizes[ring]) return false;
        for (size_t end = corner + x->sizes[ring]; corner < end; corner++)
            if (!vec2_equal(x->corners[corner], y->corners[corner])) return false;
    }
    return true;
}
