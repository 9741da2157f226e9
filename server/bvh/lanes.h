/* lanes.h: eight floats at a time, in one AVX2 register or two of 128 bits. Only this file knows which.
 * Each operation rounds alike on both, so a kernel gives the same answers wherever it runs. */
#pragma once

#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <immintrin.h>
#endif

enum { LANE_COUNT = 8, LANES_ALL = 0xff };

#ifdef __AVX2__
enum { LANE_PARTS = 1 };
#else
enum { LANE_PARTS = 2 };
#endif
enum { PART_WIDTH = LANE_COUNT / LANE_PARTS };

typedef float float_part [[gnu::vector_size(4 * PART_WIDTH)]];
typedef int32_t int_part [[gnu::vector_size(4 * PART_WIDTH)]];

struct lanes {
    float_part part[LANE_PARTS];
};

/* All ones or all zeros in each lane. */
struct lane_mask {
    int_part part[LANE_PARTS];
};

/* Forced inlining makes a sanitized build ten times slower to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define LANES_INLINE static inline
#else
#define LANES_INLINE [[gnu::always_inline]] static inline
#endif

/* The body of a function that returns `type`, with `expression` as its part number `i`. */
#define EACH_PART(type, expression)                                                                          \
    struct type out;                                                                                         \
    _Pragma("GCC unroll 2") for (int i = 0; i < LANE_PARTS; i++) out.part[i] = (expression);                 \
    return out

LANES_INLINE float_part part_select(int_part mask, float_part yes, float_part no) {
    return (float_part)((mask & (int_part)yes) | (~mask & (int_part)no));
}

#if defined(__AVX2__)
#define PART_SPLAT _mm256_set1_ps
#define PART_MIN _mm256_min_ps
#define PART_MAX _mm256_max_ps
#define PART_SQRT _mm256_sqrt_ps
#define PART_BITS(mask) _mm256_movemask_ps((float_part)(mask))
#elif defined(__SSE2__)
#define PART_SPLAT _mm_set1_ps
#define PART_MIN _mm_min_ps
#define PART_MAX _mm_max_ps
#define PART_SQRT _mm_sqrt_ps
#define PART_BITS(mask) _mm_movemask_ps((float_part)(mask))
#else
#define PART_SPLAT(a) ((float_part){a, a, a, a})
#define PART_MIN(a, b) part_select((a) < (b), a, b)
#define PART_MAX(a, b) part_select((a) > (b), a, b)
#define PART_SQRT(a)                                                                                         \
    ((float_part){__builtin_sqrtf((a)[0]), __builtin_sqrtf((a)[1]), __builtin_sqrtf((a)[2]),                 \
                  __builtin_sqrtf((a)[3])})
#define PART_BITS(mask) (((mask)[0] & 1) | ((mask)[1] & 2) | ((mask)[2] & 4) | ((mask)[3] & 8))
#endif

LANES_INLINE float_part part_load(const float *at) {
    float_part out;
    memcpy(&out, at, sizeof out);
    return out;
}

LANES_INLINE struct lanes lanes_load(const float at[LANE_COUNT]) {
    EACH_PART(lanes, part_load(at + i * PART_WIDTH));
}
LANES_INLINE void lanes_store(float at[LANE_COUNT], struct lanes a) { memcpy(at, &a, sizeof a); }
LANES_INLINE struct lanes lanes_splat(float a) { EACH_PART(lanes, PART_SPLAT(a)); }
LANES_INLINE struct lanes lanes_add(struct lanes a, struct lanes b) {
    EACH_PART(lanes, a.part[i] + b.part[i]);
}
LANES_INLINE struct lanes lanes_sub(struct lanes a, struct lanes b) {
    EACH_PART(lanes, a.part[i] - b.part[i]);
}
LANES_INLINE struct lanes lanes_mul(struct lanes a, struct lanes b) {
    EACH_PART(lanes, a.part[i] * b.part[i]);
}
LANES_INLINE struct lanes lanes_div(struct lanes a, struct lanes b) {
    EACH_PART(lanes, a.part[i] / b.part[i]);
}
LANES_INLINE struct lanes lanes_min(struct lanes a, struct lanes b) {
    EACH_PART(lanes, PART_MIN(a.part[i], b.part[i]));
}
LANES_INLINE struct lanes lanes_max(struct lanes a, struct lanes b) {
    EACH_PART(lanes, PART_MAX(a.part[i], b.part[i]));
}
LANES_INLINE struct lanes lanes_sqrt(struct lanes a) { EACH_PART(lanes, PART_SQRT(a.part[i])); }
LANES_INLINE struct lanes lanes_neg(struct lanes a) { EACH_PART(lanes, -a.part[i]); }
LANES_INLINE struct lanes lanes_abs(struct lanes a) {
    EACH_PART(lanes, (float_part)((int_part)a.part[i] & INT32_MAX));
}
LANES_INLINE struct lanes lanes_scale(struct lanes a, float s) { return lanes_mul(a, lanes_splat(s)); }
LANES_INLINE struct lanes lanes_plus(struct lanes a, float s) { return lanes_add(a, lanes_splat(s)); }
LANES_INLINE struct lanes lanes_min3(struct lanes a, struct lanes b, struct lanes c) {
    return lanes_min(lanes_min(a, b), c);
}
LANES_INLINE struct lanes lanes_max3(struct lanes a, struct lanes b, struct lanes c) {
    return lanes_max(lanes_max(a, b), c);
}

LANES_INLINE struct lane_mask lanes_lt(struct lanes a, struct lanes b) {
    EACH_PART(lane_mask, a.part[i] < b.part[i]);
}
LANES_INLINE struct lane_mask lanes_le(struct lanes a, struct lanes b) {
    EACH_PART(lane_mask, a.part[i] <= b.part[i]);
}
LANES_INLINE struct lane_mask mask_and(struct lane_mask a, struct lane_mask b) {
    EACH_PART(lane_mask, a.part[i] & b.part[i]);
}
LANES_INLINE struct lane_mask mask_or(struct lane_mask a, struct lane_mask b) {
    EACH_PART(lane_mask, a.part[i] | b.part[i]);
}

LANES_INLINE struct lanes lanes_select(struct lane_mask mask, struct lanes yes, struct lanes no) {
    EACH_PART(lanes, part_select(mask.part[i], yes.part[i], no.part[i]));
}

/* Bit i is lane i. */
LANES_INLINE unsigned mask_bits(struct lane_mask mask) {
    unsigned bits = PART_BITS(mask.part[0]);
    return LANE_PARTS == 1 ? bits : bits | (unsigned)PART_BITS(mask.part[LANE_PARTS - 1]) << PART_WIDTH;
}

/* Rounds towards zero. The values must fit. */
LANES_INLINE void lanes_store_ints(int32_t at[LANE_COUNT], struct lanes a) {
    for (int i = 0; i < LANE_PARTS; i++) {
        int_part whole = __builtin_convertvector(a.part[i], int_part);
        memcpy(at + i * PART_WIDTH, &whole, sizeof whole);
    }
}

/* Likewise. */
LANES_INLINE struct lanes lanes_whole(struct lanes a) {
    EACH_PART(lanes, __builtin_convertvector(__builtin_convertvector(a.part[i], int_part), float_part));
}

LANES_INLINE float_part part_of_bytes(const uint8_t *at) {
#ifdef __AVX2__
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)at)));
#else
    return __builtin_convertvector((int_part){at[0], at[1], at[2], at[3]}, float_part);
#endif
}

LANES_INLINE struct lanes lanes_of_bytes(const uint8_t at[LANE_COUNT]) {
    EACH_PART(lanes, part_of_bytes(at + i * PART_WIDTH));
}

/* One lane, in all. */
LANES_INLINE struct lanes lanes_pick(const struct lanes *from, int lane) {
    float value;
    memcpy(&value, (const char *)from + lane * sizeof value, sizeof value);
    return lanes_splat(value);
}

LANES_INLINE float lanes_sum(struct lanes a) {
    float at[LANE_COUNT];
    lanes_store(at, a);
    return ((at[0] + at[4]) + (at[1] + at[5])) + ((at[2] + at[6]) + (at[3] + at[7]));
}

/* Eight points or directions. */
struct lanes3 {
    struct lanes at[3];
};

LANES_INLINE struct lanes3 lanes3_load(const float at[3][LANE_COUNT]) {
    return (struct lanes3){{lanes_load(at[0]), lanes_load(at[1]), lanes_load(at[2])}};
}

LANES_INLINE struct lanes3 lanes3_splat(const float at[3]) {
    return (struct lanes3){{lanes_splat(at[0]), lanes_splat(at[1]), lanes_splat(at[2])}};
}

LANES_INLINE struct lanes3 lanes3_sub(struct lanes3 a, struct lanes3 b) {
    return (struct lanes3){
        {lanes_sub(a.at[0], b.at[0]), lanes_sub(a.at[1], b.at[1]), lanes_sub(a.at[2], b.at[2])}};
}

LANES_INLINE struct lanes3 lanes3_abs(struct lanes3 a) {
    return (struct lanes3){{lanes_abs(a.at[0]), lanes_abs(a.at[1]), lanes_abs(a.at[2])}};
}

LANES_INLINE struct lanes lanes3_largest(struct lanes3 a) { return lanes_max3(a.at[0], a.at[1], a.at[2]); }

LANES_INLINE struct lanes lanes3_dot(struct lanes3 a, struct lanes3 b) {
    return lanes_add(lanes_add(lanes_mul(a.at[0], b.at[0]), lanes_mul(a.at[1], b.at[1])),
                     lanes_mul(a.at[2], b.at[2]));
}

LANES_INLINE struct lanes lanes3_along(struct lanes3 a, const float direction[3]) {
    return lanes3_dot(a, lanes3_splat(direction));
}

/* One component of the cross product. Swapping a and b negates it exactly. */
LANES_INLINE struct lanes lanes3_cross_part(struct lanes3 a, struct lanes3 b, int axis) {
    int u = (axis + 1) % 3, v = (axis + 2) % 3;
    return lanes_sub(lanes_mul(a.at[u], b.at[v]), lanes_mul(a.at[v], b.at[u]));
}

LANES_INLINE struct lanes3 lanes3_cross(struct lanes3 a, struct lanes3 b) {
    return (struct lanes3){
        {lanes3_cross_part(a, b, 0), lanes3_cross_part(a, b, 1), lanes3_cross_part(a, b, 2)}};
}

/* Four floats, for x, y and z at once. */
typedef float quad [[gnu::vector_size(16)]];
typedef int32_t int_quad [[gnu::vector_size(16)]];

LANES_INLINE quad quad_min(quad a, quad b) {
#ifdef __SSE2__
    return _mm_min_ps(a, b);
#else
    return PART_MIN(a, b);
#endif
}

LANES_INLINE quad quad_max(quad a, quad b) {
#ifdef __SSE2__
    return _mm_max_ps(a, b);
#else
    return PART_MAX(a, b);
#endif
}

LANES_INLINE quad quad_abs(quad a) { return (quad)((int_quad)a & INT32_MAX); }

typedef double double_quad [[gnu::vector_size(32)]];

LANES_INLINE quad quad_of_doubles(const void *four) {
    double_quad wide;
    memcpy(&wide, four, sizeof wide);
    return __builtin_convertvector(wide, quad);
}

/* Lane i of out[k] becomes quads[i][k]. */
LANES_INLINE void lanes_transpose(const quad quads[LANE_COUNT], struct lanes out[4]) {
#ifdef __AVX2__
    float_part row[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) row[i] = _mm256_set_m128(quads[i + 4], quads[i]);
    float_part a = _mm256_unpacklo_ps(row[0], row[1]), b = _mm256_unpacklo_ps(row[2], row[3]);
    float_part c = _mm256_unpackhi_ps(row[0], row[1]), d = _mm256_unpackhi_ps(row[2], row[3]);
    out[0].part[0] = _mm256_shuffle_ps(a, b, 0x44), out[1].part[0] = _mm256_shuffle_ps(a, b, 0xee);
    out[2].part[0] = _mm256_shuffle_ps(c, d, 0x44), out[3].part[0] = _mm256_shuffle_ps(c, d, 0xee);
#else
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) {
        const quad *four = quads + 4 * (i / 4);
        out[i % 4].part[i / 4] = (quad){four[0][i % 4], four[1][i % 4], four[2][i % 4], four[3][i % 4]};
    }
#endif
}

/* As many bytes as a register holds. */
enum { BYTE_LANE_COUNT = sizeof(float_part) };
typedef uint8_t byte_lanes [[gnu::vector_size(BYTE_LANE_COUNT)]];

LANES_INLINE byte_lanes bytes_load(const uint8_t *at) {
    byte_lanes out;
    memcpy(&out, at, sizeof out);
    return out;
}

LANES_INLINE byte_lanes bytes_splat(uint8_t a) { return (byte_lanes){} + a; }

/* How far a exceeds b, or zero. */
LANES_INLINE byte_lanes bytes_excess(byte_lanes a, byte_lanes b) {
#if defined(__AVX2__)
    return (byte_lanes)_mm256_subs_epu8((__m256i)a, (__m256i)b);
#elif defined(__SSE2__)
    return (byte_lanes)_mm_subs_epu8((__m128i)a, (__m128i)b);
#else
    return (a - b) & (byte_lanes)(a > b);
#endif
}

/* Bit i is set where byte i is zero. */
LANES_INLINE unsigned bytes_zero_bits(byte_lanes a) {
#if defined(__AVX2__)
    return _mm256_movemask_epi8((__m256i)(a == 0));
#elif defined(__SSE2__)
    return _mm_movemask_epi8((__m128i)(a == 0));
#else
    unsigned bits = 0;
    for (int i = 0; i < BYTE_LANE_COUNT; i++) bits |= (unsigned)(a[i] == 0) << i;
    return bits;
#endif
}

typedef int16_t shorts [[gnu::vector_size(16)]];

/* Bit i is set where number i, of the eight in `low` and then the eight in `high`, is positive. */
LANES_INLINE unsigned shorts_positive_bits(shorts low, shorts high) {
#ifdef __SSE2__
    return _mm_movemask_epi8(_mm_packs_epi16((__m128i)(low > 0), (__m128i)(high > 0)));
#else
    unsigned bits = 0;
    for (int i = 0; i < 8; i++) bits |= (unsigned)(low[i] > 0) << i | (unsigned)(high[i] > 0) << (i + 8);
    return bits;
#endif
}

/* Removes the lowest set bit and returns its number. */
LANES_INLINE int bits_pop(unsigned *bits) {
    int bit = __builtin_ctz(*bits);
    *bits &= *bits - 1;
    return bit;
}
