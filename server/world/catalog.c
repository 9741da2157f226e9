#include "server/world/catalog.h"

#include <stdlib.h>

enum { WIDTH = 32 };

/* Slot i of a leaf is an item. Slot i of a branch is a child, with the first item under it as its key. */
struct catalog_node {
    uint32_t owners;
    uint16_t count, height; /* A leaf has height 0. No node is empty. */
    uint64_t ranks[WIDTH];
    const void *items[WIDTH];
    struct catalog_node *children[]; /* Branches only. */
};

static size_t node_size(unsigned height) {
    return sizeof(struct catalog_node) + (height ? WIDTH * sizeof(struct catalog_node *) : 0);
}

static struct catalog_node *node_create(unsigned height) {
    struct catalog_node *node = malloc(node_size(height));
    if (!node) return nullptr;
    node->owners = 1;
    node->count = 0;
    node->height = height;
    return node;
}

static void node_release(struct catalog_node *node, const struct catalog_class *class) {
    if (--node->owners > 0) return;
    for (unsigned i = 0; i < node->count; i++) {
        if (node->height) node_release(node->children[i], class);
        else if (class->release) class->release(node->items[i]);
    }
    free(node);
}

/* Makes *link a node that no other catalog sees. */
static bool node_own(struct catalog_node **link, const struct catalog_class *class) {
    struct catalog_node *shared = *link;
    if (shared->owners == 1) return true;
    struct catalog_node *node = malloc(node_size(shared->height));
    if (!node) return false;
    memcpy(node, shared, node_size(shared->height));
    node->owners = 1;
    shared->owners--;
    for (unsigned i = 0; i < node->count; i++) {
        if (node->height) node->children[i]->owners++;
        else if (class->retain) class->retain(node->items[i]);
    }
    *link = node;
    return true;
}

static void move_slots(struct catalog_node *to, unsigned to_slot, const struct catalog_node *from,
                       unsigned from_slot, unsigned count) {
    memmove(to->ranks + to_slot, from->ranks + from_slot, count * sizeof *to->ranks);
    memmove(to->items + to_slot, from->items + from_slot, count * sizeof *to->items);
    if (to->height) memmove(to->children + to_slot, from->children + from_slot, count * sizeof *to->children);
}

static void open_slot(struct catalog_node *node, unsigned slot) {
    move_slots(node, slot + 1, node, slot, node->count++ - slot);
}

static void close_slot(struct catalog_node *node, unsigned slot) {
    move_slots(node, slot, node, slot + 1, --node->count - slot);
}

static void set_child(struct catalog_node *node, unsigned slot, struct catalog_node *child) {
    node->children[slot] = child;
    node->ranks[slot] = child->ranks[0];
    node->items[slot] = child->items[0];
}

/* How many slots have keys up to `key`; *equal tells whether the last of them has that very key. */
static unsigned node_search(const struct catalog_node *node, const struct catalog_class *class,
                            struct catalog_key key, bool *equal) {
    unsigned high = 0;
    for (unsigned left = node->count; left > 1; left -= left / 2)
        high += node->ranks[high + left / 2] <= key.rank ? left / 2 : 0;
    high += node->ranks[high] <= key.rank;
    unsigned low = high;
    while (low > 0 && node->ranks[low - 1] == key.rank) low--;
    *equal = false;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        int order = name_compare(class->name(node->items[middle]), key.name);
        if (order == 0) {
            *equal = true;
            return middle + 1;
        }
        if (order < 0) low = middle + 1;
        else high = middle;
    }
    return low;
}

struct catalog catalog_share(const struct catalog *catalog) {
    if (catalog->root) catalog->root->owners++;
    return *catalog;
}

void catalog_deinit(struct catalog *catalog, const struct catalog_class *class) {
    if (catalog->root) node_release(catalog->root, class);
    *catalog = (struct catalog){};
}

const void *catalog_find(const struct catalog *catalog, const struct catalog_class *class,
                         struct catalog_key key) {
    for (const struct catalog_node *node = catalog->root; node;) {
        bool equal;
        unsigned upto = node_search(node, class, key, &equal);
        if (equal) return node->items[upto - 1];
        node = upto > 0 && node->height ? node->children[upto - 1] : nullptr;
    }
    return nullptr;
}

/* Splits a full, owned child. If `key` goes at its end the split is there, so that keys which arrive in
 * order leave full nodes behind them. */
static bool split_child(struct catalog_node *node, unsigned slot, const struct catalog_class *class,
                        struct catalog_key key) {
    struct catalog_node *left = node->children[slot], *right = node_create(left->height);
    if (!right) return false;
    bool equal;
    right->count = node_search(left, class, key, &equal) == WIDTH ? 2 : WIDTH / 2;
    left->count -= right->count;
    move_slots(right, 0, left, left->count, right->count);
    open_slot(node, slot + 1);
    set_child(node, slot + 1, right);
    return true;
}

/* The same as node_search, and quicker for keys that arrive in order, as they do from a store. */
static unsigned node_search_from_end(const struct catalog_node *node, const struct catalog_class *class,
                                     struct catalog_key key, bool *equal) {
    unsigned last = node->count - 1;
    *equal = false;
    if (node->ranks[last] < key.rank ||
        (node->ranks[last] == key.rank && name_compare(class->name(node->items[last]), key.name) < 0))
        return node->count;
    return node_search(node, class, key, equal);
}

/* `node` is owned and not full. Sets *replaced to the item that had the key. */
static bool node_put(struct catalog_node *node, const struct catalog_class *class, struct catalog_key key,
                     const void *item, const void **replaced) {
    bool equal;
    unsigned upto = node_search_from_end(node, class, key, &equal);
    if (node->height == 0) {
        if (equal) *replaced = node->items[--upto];
        else open_slot(node, upto);
        node->ranks[upto] = key.rank;
        node->items[upto] = item;
        return true;
    }
    unsigned slot = upto ? upto - 1 : 0;
    if (!node_own(&node->children[slot], class)) return false;
    if (node->children[slot]->count == WIDTH) {
        if (!split_child(node, slot, class, key)) return false;
        if (node_search(node, class, key, &equal) > slot + 1) slot++;
    }
    if (!node_put(node->children[slot], class, key, item, replaced)) return false;
    set_child(node, slot, node->children[slot]);
    return true;
}

bool catalog_put(struct catalog *catalog, const struct catalog_class *class, struct catalog_key key,
                 const void *item) {
    const void *replaced = nullptr;
    struct catalog_node *root = catalog->root;
    if (!root || root->count == WIDTH) {
        if (root && root->height + 1 == CATALOG_DEPTH_MAX) return false;
        struct catalog_node *top = node_create(root ? root->height + 1 : 0);
        if (!top) return false;
        top->count = 1;
        top->ranks[0] = key.rank;
        top->items[0] = item;
        if (root) set_child(top, 0, root);
        catalog->root = top;
    }
    if (root && !(node_own(&catalog->root, class) && node_put(catalog->root, class, key, item, &replaced)))
        return false;
    catalog->count += !replaced;
    if (class->retain) class->retain(item);
    if (class->release && replaced) class->release(replaced);
    return true;
}

/* Joins the children in `slot` and the next if they fit well in one. Short of memory, it leaves them. */
static void join_children(struct catalog_node *node, unsigned slot, const struct catalog_class *class) {
    struct catalog_node **pair = node->children + slot;
    if (pair[0]->count + pair[1]->count > WIDTH * 3 / 4) return;
    if (!node_own(&pair[0], class) || !node_own(&pair[1], class)) return;
    move_slots(pair[0], pair[0]->count, pair[1], 0, pair[1]->count);
    pair[0]->count += pair[1]->count;
    free(pair[1]);
    close_slot(node, slot + 1);
}

/* `node` is owned, and may be left empty. Sets *removed to the item that had the key. */
static bool node_remove(struct catalog_node *node, const struct catalog_class *class, struct catalog_key key,
                        const void **removed) {
    bool equal;
    unsigned upto = node_search(node, class, key, &equal), slot = upto - 1;
    if (upto == 0) return true;
    if (node->height == 0) {
        if (!equal) return true;
        *removed = node->items[slot];
        close_slot(node, slot);
        return true;
    }
    if (!node_own(&node->children[slot], class) || !node_remove(node->children[slot], class, key, removed))
        return false;
    struct catalog_node *child = node->children[slot];
    if (child->count == 0) {
        free(child);
        close_slot(node, slot);
    } else {
        set_child(node, slot, child);
        if (node->count > 1) join_children(node, slot ? slot - 1 : 0, class);
    }
    return true;
}

bool catalog_remove(struct catalog *catalog, const struct catalog_class *class, struct catalog_key key) {
    const void *removed = nullptr;
    if (!catalog->root) return true;
    if (!node_own(&catalog->root, class) || !node_remove(catalog->root, class, key, &removed)) return false;
    struct catalog_node *root = catalog->root;
    if (root->count == 0 || (root->height && root->count == 1)) {
        catalog->root = root->count ? root->children[0] : nullptr;
        free(root);
    }
    if (!removed) return true;
    catalog->count--;
    if (class->release) class->release(removed);
    return true;
}

/* A cursor stands on a slot of the last node of its path; with an empty path it is at the end. */

static void cursor_enter(struct catalog_cursor *cursor, const struct catalog_node *node, unsigned slot) {
    cursor->path[cursor->depth].node = node;
    cursor->path[cursor->depth++].slot = slot;
}

static const struct catalog_node *cursor_node(const struct catalog_cursor *cursor) {
    return cursor->path[cursor->depth - 1].node;
}

static unsigned cursor_slot(const struct catalog_cursor *cursor) {
    return cursor->path[cursor->depth - 1].slot;
}

static const void *cursor_item(const struct catalog_cursor *cursor) {
    return cursor_node(cursor)->items[cursor_slot(cursor)];
}

static const struct catalog_node *cursor_child(const struct catalog_cursor *cursor) {
    return cursor_node(cursor)->children[cursor_slot(cursor)];
}

static void cursor_skip(struct catalog_cursor *cursor) {
    while (cursor->depth > 0 && ++cursor->path[cursor->depth - 1].slot == cursor_node(cursor)->count)
        cursor->depth--;
}

void catalog_start(struct catalog_cursor *cursor, const struct catalog *catalog) {
    cursor->depth = 0;
    if (catalog->root) cursor_enter(cursor, catalog->root, 0);
}

void catalog_seek(struct catalog_cursor *cursor, const struct catalog *catalog,
                  const struct catalog_class *class, struct catalog_key after) {
    cursor->depth = 0;
    for (const struct catalog_node *node = catalog->root; node; node = cursor_child(cursor)) {
        bool equal;
        unsigned upto = node_search(node, class, after, &equal);
        cursor_enter(cursor, node, upto ? upto - 1 : 0);
        if (upto == 0) return;
        if (node->height == 0) break;
    }
    cursor_skip(cursor);
}

const void *catalog_next(struct catalog_cursor *cursor) {
    if (cursor->depth == 0) return nullptr;
    while (cursor_node(cursor)->height) cursor_enter(cursor, cursor_child(cursor), 0);
    const void *item = cursor_item(cursor);
    cursor_skip(cursor);
    return item;
}

void catalog_diff_start(struct catalog_diff *diff, const struct catalog_class *class,
                        const struct catalog *before, const struct catalog *after) {
    diff->class = class;
    catalog_start(&diff->before, before);
    catalog_start(&diff->after, after);
    if (before->root == after->root) diff->before.depth = diff->after.depth = 0;
}

/* The end comes after every key. */
static int cursor_compare(const struct catalog_cursor *a, const struct catalog_cursor *b,
                          const struct catalog_class *class) {
    if (a->depth == 0 || b->depth == 0) return a->depth ? -1 : 1;
    if (cursor_item(a) == cursor_item(b)) return 0;
    uint64_t a_rank = cursor_node(a)->ranks[cursor_slot(a)], b_rank = cursor_node(b)->ranks[cursor_slot(b)];
    if (a_rank != b_rank) return a_rank < b_rank ? -1 : 1;
    return name_compare(class->name(cursor_item(a)), class->name(cursor_item(b)));
}

bool catalog_diff_next(struct catalog_diff *diff, const void **before, const void **after) {
    struct catalog_cursor *a = &diff->before, *b = &diff->after;
    while (a->depth > 0 || b->depth > 0) {
        int order = cursor_compare(a, b, diff->class);
        if (order != 0 || cursor_item(a) != cursor_item(b)) {
            *before = order <= 0 ? catalog_next(a) : nullptr;
            *after = order >= 0 ? catalog_next(b) : nullptr;
            return true;
        }
        unsigned a_height = cursor_node(a)->height, b_height = cursor_node(b)->height;
        if (a_height == b_height && (a_height == 0 || cursor_child(a) == cursor_child(b))) {
            cursor_skip(a);
            cursor_skip(b);
            continue;
        }
        if (a_height >= b_height) cursor_enter(a, cursor_child(a), 0);
        if (b_height >= a_height) cursor_enter(b, cursor_child(b), 0);
    }
    return false;
}
