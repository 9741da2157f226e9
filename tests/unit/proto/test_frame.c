#include <msgpack.h>

#include "proto/frame.h"
#include "proto/methods.h"
#include "server/base/random.h"
#include "tests/support/unit.h"

static void pack_random(msgpack_packer *packer, struct random *random, int depth) {
    static const char filler[70000];
    static const uint32_t sizes[] = {0, 1, 2, 4, 8, 16, 31, 32, 255, 256, 66000};
    uint32_t size = sizes[random_below(random, random_below(random, 50) ? 10 : 11)];
    uint32_t count = random_below(random, 9) ? random_below(random, 4) : 16;
    switch (random_below(random, depth < 4 ? 11 : 8)) {
    case 0: msgpack_pack_nil(packer); break;
    case 1: msgpack_pack_uint64(packer, random_bits(random) >> random_below(random, 64)); break;
    case 2:
        msgpack_pack_int64(packer, -(int64_t)(random_bits(random) >> (1 + random_below(random, 63))));
        break;
    case 3: msgpack_pack_float(packer, 1.5f); break;
    case 4: msgpack_pack_double(packer, 1.5); break;
    case 5: msgpack_pack_str_with_body(packer, filler, size); break;
    case 6: msgpack_pack_bin_with_body(packer, filler, size); break;
    case 7: msgpack_pack_ext_with_body(packer, filler, size, 1); break;
    case 8:
        msgpack_pack_map(packer, count);
        for (uint32_t i = 0; i < 2 * count; i++) pack_random(packer, random, depth + 1);
        break;
    default:
        msgpack_pack_array(packer, count);
        for (uint32_t i = 0; i < count; i++) pack_random(packer, random, depth + 1);
    }
}

static void a_value_fed_byte_by_byte_ends_where_it_was_packed(void **) {
    for (uint64_t seed = 1; seed <= 2000; seed++) {
        msgpack_sbuffer packed = {};
        pack_random(&(msgpack_packer){&packed, msgpack_sbuffer_write}, &(struct random){seed}, 0);
        size_t size = packed.size;
        msgpack_sbuffer_write(&packed, "\xdd\xff", 2);
        struct frame frame;
        frame_init(&frame);
        for (size_t have = 0; have < size; have++)
            if (frame_scan(&frame, packed.data, have) != FRAME_PARTIAL)
                fail_msg("seed %d ends early", (int)seed);
        assert_int_equal(frame_scan(&frame, packed.data, size), FRAME_WHOLE);
        assert_int_equal(frame_scan(&frame, packed.data, packed.size), FRAME_WHOLE);
        assert_int_equal(frame.size, size);
        msgpack_sbuffer_destroy(&packed);
    }
}

static enum frame_state scan(const void *bytes, size_t size) {
    struct frame frame;
    frame_init(&frame);
    return frame_scan(&frame, bytes, size);
}

static void a_header_alone_shows_that_a_value_is_too_large(void **) {
    assert_int_equal(scan("\xdd\xff\xff\xff\xff", 5), FRAME_TOO_LARGE);
    assert_int_equal(scan("\xdf\x01\x00\x00\x01", 5), FRAME_TOO_LARGE);
    assert_int_equal(scan("\xc6\x08\x00\x00\x00", 5), FRAME_TOO_LARGE);
    assert_int_equal(scan("\xc6\x07\xff\xff\xfb", 5), FRAME_PARTIAL);
    assert_int_equal(scan("\x91\xc1", 2), FRAME_MALFORMED);
}

static void depth_counts_only_open_containers(void **) {
    uint8_t bytes[103] = {};
    memset(bytes, 0x91, LIMIT_MESSAGE_DEPTH + 1);
    assert_int_equal(scan(bytes + 1, sizeof bytes - 1), FRAME_WHOLE);
    assert_int_equal(scan(bytes, sizeof bytes), FRAME_TOO_LARGE);
    memset(bytes, 0x90, sizeof bytes);
    memcpy(bytes, (uint8_t[]){0xdc, 0, 100}, 3);
    assert_int_equal(scan(bytes, sizeof bytes), FRAME_WHOLE);
}

static void tuples_of_floats_obey_the_limits_like_any_array(void **) {
    for (size_t count = 1; count <= 5; count++) {
        /* A tuple within the most arrays that may nest. Its payload looks like more floats. */
        uint8_t bytes[LIMIT_MESSAGE_DEPTH + 64], *tuple = bytes + LIMIT_MESSAGE_DEPTH;
        memset(bytes, FRAME_FLOAT64, sizeof bytes);
        memset(bytes, 0x91, LIMIT_MESSAGE_DEPTH);
        *tuple = 0x90 + count;
        assert_int_equal(scan(bytes, sizeof bytes), FRAME_TOO_LARGE);
        assert_int_equal(scan(bytes + 1, sizeof bytes - 1), FRAME_WHOLE);
        assert_int_equal(scan(tuple, 9 * count), FRAME_PARTIAL);
        for (size_t integer = 0; integer <= count; integer++) {
            struct frame frame;
            frame_init(&frame);
            tuple[1 + 9 * integer] = 7;
            assert_int_equal(frame_scan(&frame, tuple, 64), FRAME_WHOLE);
            assert_int_equal(frame.size, 1 + 9 * count - (integer < count ? 8 : 0));
            assert_int_equal(frame.items_left, LIMIT_MESSAGE_ITEMS - count);
            tuple[1 + 9 * integer] = FRAME_FLOAT64;
        }
    }
}

static void check_params(struct params params) {
    bool used[ARG_COUNT] = {};
    for (size_t i = 0; i < params.count; i++) {
        const struct param *param = &params.at[i];
        assert_ptr_equal(param_find(params, param->name), param);
        assert_false(used[param->arg]);
        used[param->arg] = true;
        assert_true(!param->required || i < PARAMS_REQUIRED_WITHIN);
        assert_true(param->type != PARAM_NUMBERS || (param->count >= 2 && param->count <= 4));
        if (param->choices) assert_string_equal(param->fallback, param->choices[0]);
        check_params(param->fields);
    }
}

static void the_method_table_keeps_what_the_decoder_assumes(void **) {
    for (const struct method *method = method_table; method < method_table + METHOD_COUNT; method++) {
        assert_ptr_equal(method_find(method->name), method);
        check_params(method->params);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_fed_byte_by_byte_ends_where_it_was_packed),
        cmocka_unit_test(a_header_alone_shows_that_a_value_is_too_large),
        cmocka_unit_test(depth_counts_only_open_containers),
        cmocka_unit_test(tuples_of_floats_obey_the_limits_like_any_array),
        cmocka_unit_test(the_method_table_keeps_what_the_decoder_assumes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
