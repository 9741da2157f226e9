#include "server/base/arena.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 256 * 1024 };

struct arena_block {
    struct arena_block *older;
    size_t size;
    alignas(ARENA_ALIGNMENT) char room[];
};

void *arena_alloc_slow(struct arena *arena, size_t size) {
    size_t block_size = size > BLOCK_SIZE ? size : BLOCK_SIZE;
    struct arena_block *block = malloc(sizeof *block + block_size);
    if (!block) return nullptr;
    block->older = arena->blocks;
    block->size = block_size;
    *arena = (struct arena){block, block->room + size, block->room + block_size};
    return block->room;
}

void arena_reset(struct arena *arena) {
    struct arena_block *block = arena->blocks;
    while (block && (block->older || block->size > BLOCK_SIZE)) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
    *arena = block ? (struct arena){block, block->room, block->room + block->size} : (struct arena){};
}

void arena_deinit(struct arena *arena) {
    arena_reset(arena);
    free(arena->blocks);
    *arena = (struct arena){};
}

bool list_grow(struct list *list, struct arena *arena, size_t more) {
    size_t capacity = 2 * (list->count + more) + 128;
    const void **at = ARENA_NEW(arena, const void *, capacity);
    if (!at) return false;
    if (list->count) memcpy(at, list->at, list->count * sizeof *at);
    list->at = at;
    list->capacity = capacity;
    return true;
}
