/* The lists of ids in a verdict. */
#include "server/world/check_parts.h"

/* The room is always the next power of two, so it need not be stored. */
bool names_push(struct names *names, struct arena *scratch, struct name name) {
    if ((names->count & (names->count - 1)) == 0) {
        struct name *at = ARENA_NEW(scratch, struct name, names->count ? 2 * names->count : 1);
        if (!at) return false;
        if (names->count) memcpy(at, names->at, names->count * sizeof *at);
        names->at = at;
    }
    names->at[names->count++] = name;
    return true;
}

void names_tidy(struct names *names) {
    names_sort(names->at, names->count);
    size_t kept = 0;
    for (size_t i = 0; i < names->count; i++)
        if (names->at[i].size && !(kept && name_equal(names->at[i], names->at[kept - 1])))
            names->at[kept++] = names->at[i];
    names->count = kept;
}
