/* What rounding leaves open is settled by summing products of doubles as one long integer. */
#include "server/geometry/predicates.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>

enum {
    DIGIT_BITS = 32,
    FACTORS_MAX = 4,
    EXPONENT_SPAN = 2046,
    PRODUCT_DIGITS = 2 * FACTORS_MAX,
    SUM_DIGITS = FACTORS_MAX * EXPONENT_SPAN / DIGIT_BITS + PRODUCT_DIGITS + 2,
    AREA_TERMS = 6,
};

/* sign * digits * 2^exponent, in a unit that all products of equally many doubles share. */
struct product {
    int sign, exponent, size;
    uint32_t digits[PRODUCT_DIGITS];
};

static int sign_of_difference(double a, double b) { return (a > b) - (a < b); }

static struct product product_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int exponent = (int)(bits >> 52 & 0x7ff);
    uint64_t mantissa = (bits & (((uint64_t)1 << 52) - 1)) | (uint64_t)(exponent != 0) << 52;
    return (struct product){sign_of_difference(value, 0),
                            exponent - (exponent != 0),
                            2,
                            {(uint32_t)mantissa, (uint32_t)(mantissa >> DIGIT_BITS)}};
}

static inline struct product multiply(const struct product *a, const struct product *b) {
    struct product out = {a->sign * b->sign, a->exponent + b->exponent, a->size + b->size, {}};
    for (int i = 0; i < a->size; i++) {
        uint64_t carry = 0;
        for (int j = 0; j < b->size; j++) {
            carry += (uint64_t)a->digits[i] * b->digits[j] + out.digits[i + j];
            out.digits[i + j] = (uint32_t)carry;
            carry >>= DIGIT_BITS;
        }
        out.digits[i + b->size] = (uint32_t)carry;
    }
    return out;
}

static int sign_of_sum(const struct product *terms, int count) {
    int lowest = INT_MAX, highest = 0;
    for (int i = 0; i < count; i++) {
        if (terms[i].sign && terms[i].exponent < lowest) lowest = terms[i].exponent;
        if (terms[i].sign && terms[i].exponent > highest) highest = terms[i].exponent;
    }
    if (lowest > highest) return 0;

    int64_t sum[SUM_DIGITS]; /* The digits have room to put off their carries. */
    int size = (highest - lowest) / DIGIT_BITS + terms[0].size + 1;
    memset(sum, 0, size * sizeof *sum);
    for (const struct product *term = terms; term < terms + count; term++) {
        if (!term->sign) continue;
        int64_t *place = sum + (term->exponent - lowest) / DIGIT_BITS;
        for (int i = 0; i < term->size; i++) {
            uint64_t shifted = (uint64_t)term->digits[i] << (term->exponent - lowest) % DIGIT_BITS;
            place[i] += term->sign * (int64_t)(uint32_t)shifted;
            place[i + 1] += term->sign * (int64_t)(shifted >> DIGIT_BITS);
        }
    }
    int64_t carry = 0;
    uint32_t any_digit = 0;
    for (int i = 0; i < size; i++) {
        carry += sum[i];
        any_digit |= (uint32_t)carry;
        carry >>= DIGIT_BITS;
    }
    return carry < 0 ? -1 : carry > 0 || any_digit;
}

static void area_terms(struct vec2 a, struct vec2 b, struct vec2 c, struct product terms[AREA_TERMS]) {
    const double factors[AREA_TERMS][2] = {{a.x, b.y},  {b.x, c.y},  {c.x, a.y},
                                           {-a.y, b.x}, {-b.y, c.x}, {-c.y, a.x}};
    for (int i = 0; i < AREA_TERMS; i++) {
        struct product left = product_of(factors[i][0]), right = product_of(factors[i][1]);
        terms[i] = multiply(&left, &right);
    }
}

int orient2d_exact(struct vec2 a, struct vec2 b, struct vec2 c) {
    /* Shared corners and level or upright lines, the usual ties, need no arithmetic. */
    int left = sign_of_difference(a.x, c.x) * sign_of_difference(b.y, c.y);
    int right = sign_of_difference(a.y, c.y) * sign_of_difference(b.x, c.x);
    if (left != right || left == 0) return sign_of_difference(left, right);
    if (vec2_equal(a, b)) return 0;

    struct product terms[AREA_TERMS];
    area_terms(a, b, c, terms);
    return sign_of_sum(terms, AREA_TERMS);
}

/* The terms of area(a, a_point) * area(b, b_point). */
static void area_product_terms(struct segment2 a, struct vec2 a_point, struct segment2 b, struct vec2 b_point,
                               struct product terms[AREA_TERMS * AREA_TERMS]) {
    struct product left[AREA_TERMS], right[AREA_TERMS];
    area_terms(a.from, a.to, a_point, left);
    area_terms(b.from, b.to, b_point, right);
    for (int i = 0; i < AREA_TERMS * AREA_TERMS; i++)
        terms[i] = multiply(&left[i / AREA_TERMS], &right[i % AREA_TERMS]);
}

static struct segment2 reversed(struct segment2 segment) {
    return (struct segment2){segment.to, segment.from};
}

/* A line is met at behind / (behind + ahead) of the way, where these are the areas that it spans with the
 * way's two ends. So the order is the sign of behind1 * ahead2 - behind2 * ahead1. */
static bool is_surely_before(struct segment2 way, struct segment2 first, struct segment2 second) {
    struct area_estimate behind1 = area_estimate(first.from, first.to, way.from);
    struct area_estimate ahead1 = area_estimate(first.to, first.from, way.to);
    struct area_estimate behind2 = area_estimate(second.from, second.to, way.from);
    struct area_estimate ahead2 = area_estimate(second.to, second.from, way.to);
    double at_most = (behind1.value + behind1.error) * (ahead2.value + ahead2.error);
    double at_least = greatest(behind2.value - behind2.error, 0) * greatest(ahead1.value - ahead1.error, 0);
    return at_most * (1 + 4 * AREA_RELATIVE_ERROR) + AREA_ABSOLUTE_ERROR < at_least && isfinite(at_least);
}

int crossing_order(struct segment2 way, struct segment2 first, struct segment2 second) {
    if (is_surely_before(way, first, second)) return -1;
    if (is_surely_before(way, second, first)) return 1;
    struct product terms[2 * AREA_TERMS * AREA_TERMS];
    area_product_terms(first, way.from, reversed(second), way.to, terms);
    area_product_terms(second, way.from, first, way.to, terms + AREA_TERMS * AREA_TERMS);
    return sign_of_sum(terms, 2 * AREA_TERMS * AREA_TERMS);
}
