/* A cell touches a triangle unless one of thirteen axes separates them. Three are the triangle's box; each of
 * the others confines the cells to a band, which in one row is a range of x. */
#include "server/shape/raster.h"

/* Up to this many cells across, the plane alone is near enough. */
enum { SMALL_CELLS = 3 };

/* lo <= x + per_y * y + per_z * z <= hi, or the same without x. */
struct band {
    double per_y, per_z, lo, hi;
};

struct bands {
    int counts[2];
    struct band at[2][10]; /* Without x, and with it. */
};

static void add_band(struct bands *bands, const struct triangle *triangle, struct vec3 axis,
                     struct vec3 margin) {
    if ((axis.x != 0) + (axis.y != 0) + (axis.z != 0) < 2) return;
    bool with_x = fabs(axis.x) > 1e-9 * vec3_largest(vec3_abs(axis));
    if (with_x) axis = vec3_scale(axis, 1 / axis.x);
    double a = vec3_dot(triangle->at[0], axis), b = vec3_dot(triangle->at[1], axis),
           c = vec3_dot(triangle->at[2], axis);
    double middle = vec3_dot(axis, vec3_splat(0.5)),
           reach = vec3_dot(vec3_abs(axis), vec3_add(margin, vec3_splat(0.50001)));
    bands->at[with_x][bands->counts[with_x]++] = (struct band){
        axis.y, axis.z, least(least(a, b), c) - middle - reach, greatest(greatest(a, b), c) - middle + reach};
}

static void mark_row(uint8_t *row, const struct bands *bands, double lo, double hi, double y, double z,
                     uint8_t mark) {
    for (const struct band *band = bands->at[0]; band < bands->at[0] + bands->counts[0]; band++) {
        double at = band->per_y * y + band->per_z * z;
        if (at < band->lo || at > band->hi) return;
    }
    for (const struct band *band = bands->at[1]; band < bands->at[1] + bands->counts[1]; band++) {
        double at = band->per_y * y + band->per_z * z;
        lo = greatest(lo, band->lo - at);
        hi = least(hi, band->hi - at);
    }
    if (lo > hi) return;
    int32_t first = (int32_t)lo, last = (int32_t)hi;
    for (int32_t x = first + (first < lo); x <= last; x++) row[x] = mark;
}

void raster_mark(uint8_t *cells, const int32_t size[3], const struct triangle *triangle, struct vec3 margin,
                 uint8_t mark) {
    struct box box = triangle_bounds(triangle);
    int32_t first[3], end[3];
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = (int32_t)clamp(box.lo.at[axis] - margin.at[axis], 0, size[axis]);
        end[axis] = (int32_t)clamp(box.hi.at[axis] + margin.at[axis] + 1, 0, size[axis]);
        if (first[axis] >= end[axis]) return;
    }
    struct bands bands;
    bands.counts[0] = bands.counts[1] = 0;
    add_band(&bands, triangle, triangle_normal(triangle), margin);
    for (int i = vec3_largest(box_size(box)) > SMALL_CELLS ? 0 : 9; i < 9; i++)
        add_band(&bands, triangle,
                 vec3_cross(vec3_axis(i % 3), vec3_sub(triangle->at[(i / 3 + 1) % 3], triangle->at[i / 3])),
                 margin);
    for (int32_t z = first[2]; z < end[2]; z++)
        for (int32_t y = first[1]; y < end[1]; y++)
            mark_row(cells + size[0] * (y + size[1] * z), &bands, first[0], end[0] - 1, y, z, mark);
}
