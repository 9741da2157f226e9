/* name.h: a borrowed id or name. It has no terminator; size 0 means that there is none. */
#pragma once

#include <stdint.h>
#include <string.h>

struct name {
    const char *text;
    uint32_t size;
};

/* For printf: "%.*s", NAME_ARGS(name). */
#define NAME_ARGS(name) (int)(name).size, (name).text

static inline struct name name_of(const char *text) { return (struct name){text, (uint32_t)strlen(text)}; }

/* Most names are short, and two overlapping words compare them in less time than a call takes. */
static inline bool name_equal(struct name a, struct name b) {
    uint32_t size = a.size;
    if (size != b.size) return false;
    if (size >= 8 && size <= 16)
        return !memcmp(a.text, b.text, 8) && !memcmp(a.text + size - 8, b.text + size - 8, 8);
    if (size >= 4 && size < 8)
        return !memcmp(a.text, b.text, 4) && !memcmp(a.text + size - 4, b.text + size - 4, 4);
    return size == 0 || memcmp(a.text, b.text, size) == 0;
}

/* Byte order, a prefix first: the order of every list. */
static inline int name_compare(struct name a, struct name b) {
    uint32_t common = a.size < b.size ? a.size : b.size;
    int order = common ? memcmp(a.text, b.text, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}
