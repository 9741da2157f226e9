/* entry.h: one entry of a world file, or a file given on the command line, which is read as one. */
#pragma once

#include "client/import/plan.h"

struct entry {
    json_t *json;     /* A map. */
    const char *path; /* Of its file, if it has one. */
    const char *name; /* What ids from that file start with. */
    struct axes axes;
};

/* Each of these fails, naming the key, on a value of the wrong kind. Null counts as left out. */

/* `keys` are separated by spaces. */
void entry_allow_keys(json_t *json, const char *keys);
json_t *entry_get(const json_t *json, const char *key);
const char *entry_text(const json_t *json, const char *key, const char *fallback);
bool entry_flag(const json_t *json, const char *key, bool fallback);
double entry_number(const json_t *json, const char *key, double fallback);
double entry_positive(const json_t *json, const char *key, double fallback);
int entry_whole(const json_t *json, const char *key, int highest);

/* The place of the value among `choices`, which are separated by spaces, or NONE if it is left out. */
int entry_choice(const json_t *json, const char *key, const char *choices);

/* Leaves `out` alone if the key is left out. With `spread`, one number stands for all. */
bool entry_numbers(const json_t *json, const char *key, double *out, size_t count, bool spread);

/* Copies those of `keys` that are given, for the daemon to check. */
void entry_copy(json_t *to, const json_t *from, const char *keys);

/* Overrides `axes` with the entry's "scale", "up" and "mirror". */
struct axes entry_axes(const json_t *json, struct axes axes);

/* From "matrix", or "position", "rotation" and, if `scaled`, "scale". */
struct transform entry_pose(const json_t *json, bool scaled);

/* What each kind of entry adds to a plan. */
void plan_read_level(struct plan *plan, const struct entry *entry);
void plan_read_pieces(struct plan *plan, const struct entry *entry);
void plan_read_terrain(struct plan *plan, const struct entry *entry);
void plan_read_obj_zones(struct plan *plan, const struct entry *entry);
void plan_read_geojson(struct plan *plan, const struct entry *entry, const json_t *document);
void plan_read_world(struct plan *plan, const struct entry *entry, json_t *document);

bool is_heightmap(const char *path);
