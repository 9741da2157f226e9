#include <stdio.h>
#include <stdlib.h>

#include "server/base/random.h"
#include "server/world/catalog.h"
#include "tests/support/unit.h"

enum { KEYS = 3000, COPIES = 4 };

/* Two items for each key, in key order. Half of the names share their first eight bytes. */
static struct item {
    char text[24];
    int owners;
} items[KEYS][2];

static struct name name_of_item(const void *item) { return name_of(((const struct item *)item)->text); }
static void retain(const void *item) { ((struct item *)item)->owners++; }
static void release(const void *item) { assert_true(((struct item *)item)->owners-- > 0); }

static const struct catalog_class class = {name_of_item, retain, release};

static struct catalog_key key_of(size_t index) { return catalog_key(name_of_item(items[index])); }

struct copy {
    struct catalog catalog;
    const struct item *model[KEYS];
};

static void check_contents(const struct copy *copy, size_t after) {
    struct catalog_cursor whole, rest;
    catalog_start(&whole, &copy->catalog);
    catalog_seek(&rest, &copy->catalog, &class, key_of(after));
    size_t count = 0;
    for (size_t i = 0; i < KEYS; i++) {
        assert_ptr_equal(catalog_find(&copy->catalog, &class, key_of(i)), copy->model[i]);
        if (!copy->model[i]) continue;
        count++;
        assert_ptr_equal(catalog_next(&whole), copy->model[i]);
        if (i > after) assert_ptr_equal(catalog_next(&rest), copy->model[i]);
    }
    assert_null(catalog_next(&whole));
    assert_null(catalog_next(&rest));
    assert_int_equal(copy->catalog.count, count);
}

static void check_diff(const struct copy *a, const struct copy *b) {
    struct catalog_diff diff;
    const void *before, *after;
    catalog_diff_start(&diff, &class, &a->catalog, &b->catalog);
    for (size_t i = 0; i < KEYS; i++) {
        if (a->model[i] == b->model[i]) continue;
        assert_true(catalog_diff_next(&diff, &before, &after));
        assert_ptr_equal(before, a->model[i]);
        assert_ptr_equal(after, b->model[i]);
    }
    assert_false(catalog_diff_next(&diff, &before, &after));
}

/* A run of puts or of removals: upwards, downwards or scattered. */
static void edit(struct copy *copy, struct random *random) {
    size_t key = random_below(random, KEYS), step = (size_t[]){1, KEYS - 1, 1237}[random_below(random, 3)];
    bool put = random_below(random, 2);
    for (uint32_t left = 1u << random_below(random, 13); left > 0; left--, key = (key + step) % KEYS) {
        const struct item *item = copy->model[key] = put ? &items[key][random_below(random, 2)] : nullptr;
        assert_true(put ? catalog_put(&copy->catalog, &class, key_of(key), item)
                        : catalog_remove(&copy->catalog, &class, key_of(key)));
    }
}

static void copies_agree_with_plain_arrays(void **) {
    for (int i = 0; i < 2 * KEYS; i++)
        snprintf(items[i / 2][i % 2].text, sizeof items[0][0].text, i < KEYS ? "%04d" : "level.glb/%04d",
                 i / 2);
    static struct copy copies[COPIES];
    struct random random = {1};
    for (int round = 0; round < 600; round++) {
        struct copy *copy = &copies[random_below(&random, COPIES)],
                    *other = &copies[random_below(&random, COPIES)];
        if (copy != other && random_below(&random, 3) == 0) {
            catalog_deinit(&copy->catalog, &class);
            *copy = *other;
            copy->catalog = catalog_share(&other->catalog);
        }
        edit(copy, &random);
        check_contents(copy, random_below(&random, KEYS));
        check_contents(other, random_below(&random, KEYS));
        check_diff(other, copy);
    }
    for (int i = 0; i < COPIES; i++) catalog_deinit(&copies[i].catalog, &class);
    for (int i = 0; i < 2 * KEYS; i++) assert_int_equal(items[i / 2][i % 2].owners, 0);
}

int main() {
    const struct CMUnitTest tests[] = {cmocka_unit_test(copies_agree_with_plain_arrays)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
