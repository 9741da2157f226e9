/* arena.h: scratch memory for one thread, freed all at once. A zeroed arena is ready for use. */
#pragma once

#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>

struct arena {
    struct arena_block *blocks;
    char *next, *end;
};

enum { ARENA_ALIGNMENT = 16 };

void *arena_alloc_slow(struct arena *arena, size_t size);

/* Uninitialised room for `count` items, or nullptr when memory runs out. Never nullptr for lack of items. */
static inline void *arena_alloc(struct arena *arena, size_t count, size_t item_size) {
    size_t size;
    if (ckd_mul(&size, count, item_size) || size > SIZE_MAX / 2) return nullptr;
    size = (size + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
    if (size >= (uintptr_t)arena->end - (uintptr_t)arena->next) return arena_alloc_slow(arena, size);
    void *room = arena->next;
    arena->next += size;
    return room;
}

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* Frees everything allocated, but keeps one small block for the next request. */
void arena_reset(struct arena *arena);
void arena_deinit(struct arena *arena);

/* A growing list of pointers in an arena. A zeroed list is empty. */
struct list {
    const void **at;
    size_t count, capacity;
};

bool list_grow(struct list *list, struct arena *arena, size_t more);

/* Makes room for `more` items. Like list_push, returns false when memory runs out. */
static inline bool list_reserve(struct list *list, struct arena *arena, size_t more) {
    return list->capacity - list->count >= more || list_grow(list, arena, more);
}

static inline bool list_push(struct list *list, struct arena *arena, const void *item) {
    if (!list_reserve(list, arena, 1)) return false;
    list->at[list->count++] = item;
    return true;
}
