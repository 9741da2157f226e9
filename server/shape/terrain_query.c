/* Points, regions and rays against terrain. */
#include "server/geometry/predicates.h"
#include "server/shape/terrain_node.h"

/* A closed range of cells. */
struct cell_range {
    int left, top, right, bottom;
};

/* Along one axis, the first and the last cell that touch a coordinate, kept within the grid. */
static int first_cell(double coordinate, uint32_t samples) {
    double within = clamp(coordinate, 1, samples - 1);
    return (int)within - ((int)within == within);
}

static int last_cell(double coordinate, uint32_t samples) { return (int)clamp(coordinate, 0, samples - 2); }

/* False if the box is off the grid or over every sample. */
static inline bool cells_under(const struct terrain *terrain, struct box box, struct cell_range *range) {
    uint32_t columns = terrain->layout.columns, rows = terrain->layout.rows;
    if (!(box.lo.y <= terrain->hi && box.hi.x >= 0 && box.hi.z >= 0 && box.lo.x <= columns - 1 &&
          box.lo.z <= rows - 1))
        return false;
    *range = (struct cell_range){first_cell(box.lo.x, columns), first_cell(box.lo.z, rows),
                                 last_cell(box.hi.x, columns), last_cell(box.hi.z, rows)};
    return true;
}

/* At (u, v) of the way across a cell of the tile. */
static double surface_height(const struct terrain_tile *tile, bool anti_diagonal, int column, int row,
                             double u, double v) {
    const float *near = &tile->heights[row][column], *far = &tile->heights[row + 1][column];
    int start = anti_diagonal, end = !anti_diagonal;
    if (anti_diagonal) u = 1 - u;
    double first = near[start], last = far[end], between = u > v ? near[end] : far[start];
    return first + greatest(u, v) * (between - first) + least(u, v) * (last - between);
}

bool terrain_holds(const struct terrain *terrain, struct vec3 point) {
    struct cell_range range;
    if (!cells_under(terrain, (struct box){point, point}, &range)) return false;
    const struct terrain_tile *tile = terrain_tile_at(terrain, range.right, range.bottom);
    int column = range.right % TILE_CELLS, row = range.bottom % TILE_CELLS;
    int column_before = column - (range.right - range.left), row_before = row - (range.bottom - range.top);
    return point.y <= surface_height(tile, terrain->layout.anti_diagonal, column, row, point.x - range.right,
                                     point.z - range.bottom) &&
           (tile_is_solid(tile, column, row) || tile_is_solid(tile, column_before, row) ||
            tile_is_solid(tile, column, row_before) || tile_is_solid(tile, column_before, row_before));
}

/* The parts of a square that have cells of a range that touches it. */
static inline unsigned parts_in_range(struct square square, struct cell_range range) {
    int shift = square.shift - PART_SHIFT, last = PARTS_ACROSS - 1;
    int left = greater(range.left - square.column, 0) >> shift,
        right = lesser((range.right - square.column) >> shift, last);
    int top = greater(range.top - square.row, 0) >> shift,
        bottom = lesser((range.bottom - square.row) >> shift, last);
    return ((2u << right) - (1u << left)) * 0x1111 & ((0x10u << 4 * bottom) - (1u << 4 * top));
}

/* A cell's corners run anticlockwise from above, and side i from corner i to the next. */
struct cell {
    double column, row, heights[4];
    unsigned walls; /* Bit i is side i. */
};

/* False for a hole. */
static inline bool cell_read(const struct terrain_tile *tile, int column, int row, struct cell *cell) {
    int x = column & (TILE_CELLS - 1), y = row & (TILE_CELLS - 1);
    const float *near = &tile->heights[y][x], *far = &tile->heights[y + 1][x];
    unsigned neighbours = tile_is_solid(tile, x - 1, y) | tile_is_solid(tile, x, y + 1) << 1 |
                          tile_is_solid(tile, x + 1, y) << 2 | tile_is_solid(tile, x, y - 1) << 3;
    *cell = (struct cell){column, row, {near[0], far[0], far[1], near[1]}, neighbours ^ 0xf};
    return tile_is_solid(tile, x, y);
}

static inline struct vec3 cell_corner(const struct cell *cell, int corner) {
    corner %= 4;
    return vec3(cell->column + (corner >= 2), cell->heights[corner],
                cell->row + (corner == 1 || corner == 2));
}

static inline struct box cell_box(const struct cell *cell, double floor) {
    const double *h = cell->heights;
    double lo = cell->walls ? floor : least(least(h[0], h[1]), least(h[2], h[3]));
    return (struct box){
        vec3(cell->column, lo, cell->row),
        vec3(cell->column + 1, greatest(greatest(h[0], h[1]), greatest(h[2], h[3])), cell->row + 1)};
}

/* Inlined, so that `visit` is too. */
[[gnu::always_inline]] static inline bool cell_visit(const struct cell *cell, bool anti_diagonal,
                                                     double floor, triangle_visitor *visit, void *context) {
    struct vec3 p0 = cell_corner(cell, 0), p1 = cell_corner(cell, 1), p2 = cell_corner(cell, 2),
                p3 = cell_corner(cell, 3);
    if (anti_diagonal ? visit(context, &(struct triangle){{p1, p2, p3}}) ||
                            visit(context, &(struct triangle){{p3, p0, p1}})
                      : visit(context, &(struct triangle){{p0, p1, p2}}) ||
                            visit(context, &(struct triangle){{p2, p3, p0}}))
        return true;
    for (unsigned walls = cell->walls; walls; walls &= walls - 1) {
        struct vec3 a = cell_corner(cell, __builtin_ctz(walls)),
                    b = cell_corner(cell, __builtin_ctz(walls) + 1);
        struct vec3 a_foot = vec3(a.x, floor, a.z), b_foot = vec3(b.x, floor, b.z);
        if (visit(context, &(struct triangle){{b, a, a_foot}}) ||
            visit(context, &(struct triangle){{b, a_foot, b_foot}}))
            return true;
    }
    return false;
}

/* Around all the faces of a part, with walls that end at `floor`. */
static inline struct box part_box(const struct terrain_node *node, int part, struct square place,
                                  double floor) {
    int size = 1 << place.shift;
    return (struct box){vec3(place.column, node->walled >> part & 1 ? floor : node->lo[part], place.row),
                        vec3(place.column + size, node->hi[part], place.row + size)};
}

struct region_search {
    struct cell_range range;
    bool anti_diagonal;
    double lo, hi, floor;
    const struct plane *above;
    triangle_visitor *visit;
    void *context;
};

static inline bool may_touch_box(const struct region_search *search, struct box box) {
    if (box.lo.y > search->hi || box.hi.y < search->lo) return false;
    if (!search->above) return true;
    struct vec3 normal = search->above->normal;
    return plane_height(*search->above,
                        vec3(normal.x > 0 ? box.hi.x : box.lo.x, normal.y > 0 ? box.hi.y : box.lo.y,
                             normal.z > 0 ? box.hi.z : box.lo.z)) >= 0;
}

static inline bool may_touch_triangle(const struct region_search *search, const struct triangle *t) {
    const struct vec3 *at = t->at;
    if (least(least(at[0].y, at[1].y), at[2].y) > search->hi ||
        greatest(greatest(at[0].y, at[1].y), at[2].y) < search->lo)
        return false;
    const struct plane *above = search->above;
    return !above || greatest(greatest(plane_height(*above, at[0]), plane_height(*above, at[1])),
                              plane_height(*above, at[2])) >= 0;
}

static inline bool visit_if_near(void *context, const struct triangle *triangle) {
    const struct region_search *search = context;
    return may_touch_triangle(search, triangle) && search->visit(search->context, triangle);
}

static bool visit_block(struct region_search *search, const struct terrain_tile *tile, struct square block) {
    for (unsigned cells = parts_in_range(block, search->range); cells; cells &= cells - 1) {
        struct square place = square_part(block, __builtin_ctz(cells));
        struct cell cell;
        if (cell_read(tile, place.column, place.row, &cell) &&
            cell_visit(&cell, search->anti_diagonal, search->floor, visit_if_near, search))
            return true;
    }
    return false;
}

static bool visit_node(struct region_search *search, const struct terrain_node *node, struct square square) {
    for (unsigned parts = parts_in_range(square, search->range) & node->solid; parts; parts &= parts - 1) {
        int part = __builtin_ctz(parts);
        struct square place = square_part(square, part);
        if (!may_touch_box(search, part_box(node, part, place, search->floor))) continue;
        if (square.shift == TILE_SHIFT ? visit_block(search, (const struct terrain_tile *)node, place)
                                       : visit_node(search, node_part(node, part), place))
            return true;
    }
    return false;
}

/* Goes straight down to the smallest node that has the whole range. nullptr if it lies under `lo`. */
static inline const struct terrain_node *node_around(const struct terrain *terrain, struct cell_range range,
                                                     double lo, struct square *square) {
    const struct terrain_node *node = terrain->root;
    int shift = terrain->shift, differing = (range.left ^ range.right) | (range.top ^ range.bottom);
    for (; shift > TILE_SHIFT && differing >> (shift - PART_SHIFT) == 0; shift -= PART_SHIFT) {
        int part = part_at(shift, range.left, range.top);
        if (node->hi[part] < lo) return nullptr;
        node = node_part(node, part);
    }
    *square = (struct square){range.left >> shift << shift, range.top >> shift << shift, shift};
    return node;
}

bool terrain_visit(const struct terrain *terrain, struct box region, const struct plane *above, double floor,
                   triangle_visitor *visit, void *context) {
    struct region_search search = {
        {}, terrain->layout.anti_diagonal, region.lo.y, region.hi.y, floor, above, visit, context};
    if (!cells_under(terrain, region, &search.range)) return false;
    struct square square;
    const struct terrain_node *node = node_around(terrain, search.range, region.lo.y, &square);
    return node && visit_node(&search, node, square);
}

/* Faces are tested as in Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection" (2013): a corner
 * has one image along the ray whichever face it is part of, and the images are judged exactly. */
struct ray {
    const struct terrain *terrain;
    struct vec3 from, way, inverse;
    int axes[3]; /* The last is the one along which the ray goes furthest. */
    struct vec2 shear;
    double margin; /* For rounding, in the choice of the cells to test. */
    int order;     /* Parts taken by number, with these bits flipped, come nearest first. */
    double floor;
    bool hit;
    double share;
    struct vec3 normal;
};

static bool ray_meet(void *context, const struct triangle *triangle) {
    const double end_slack = 1e-12;
    struct ray *ray = context;
    struct vec2 images[3], centre = {0, 0};
    double depths[3], weight = 0, depth = 0;
    for (int i = 0; i < 3; i++) {
        struct vec3 corner = vec3_sub(triangle->at[i], ray->from);
        depths[i] = corner.at[ray->axes[2]];
        images[i] = vec2(corner.at[ray->axes[0]] - ray->shear.x * depths[i],
                         corner.at[ray->axes[1]] - ray->shear.y * depths[i]);
    }
    int a = orient2d(images[1], images[2], centre), b = orient2d(images[2], images[0], centre),
        c = orient2d(images[0], images[1], centre);
    if (((a > 0) | (b > 0) | (c > 0)) == ((a < 0) | (b < 0) | (c < 0))) return false;
    for (int i = 0; i < 3; i++) {
        double area =
            fabs(area_estimate(images[(i + 1) % 3], images[(i + 2) % 3], centre).value) + AREA_ABSOLUTE_ERROR;
        weight += area;
        depth += area * depths[i];
    }
    double share = depth / weight / ray->way.at[ray->axes[2]];
    if (share < -end_slack || (ray->hit ? share >= ray->share : share > 1 + end_slack)) return false;
    ray->hit = true;
    ray->share = clamp(share, 0, 1);
    ray->normal = triangle_normal(triangle);
    return false;
}

/* The cells under the stretch of the ray that is in `box` and before the nearest hit so far. */
static inline bool ray_clip(const struct ray *ray, struct box box, struct cell_range *range) {
    double enter = 0, leave = ray->share;
    box = box_grown(box, ray->margin);
    for (int axis = 0; axis < 3; axis++) {
        double a = (box.lo.at[axis] - ray->from.at[axis]) * ray->inverse.at[axis];
        double b = (box.hi.at[axis] - ray->from.at[axis]) * ray->inverse.at[axis];
        enter = greatest(enter, least(a, b));
        leave = least(leave, greatest(a, b));
    }
    if (enter > leave) return false;
    if (!range) return true;
    struct vec3 a = vec3_step(ray->from, ray->way, enter), b = vec3_step(ray->from, ray->way, leave);
    return cells_under(ray->terrain, box_grown(box_with((struct box){a, a}, b), 2 * ray->margin), range);
}

/* Bit i of the result is bit i ^ order of `parts`. */
static unsigned in_ray_order(const struct ray *ray, unsigned parts) {
    if (ray->order & 3)
        parts = (parts & 0x1111) << 3 | (parts & 0x2222) << 1 | (parts & 0x4444) >> 1 | (parts & 0x8888) >> 3;
    if (ray->order & 12)
        parts = (parts & 0xf) << 12 | (parts & 0xf0) << 4 | (parts & 0xf00) >> 4 | (parts & 0xf000) >> 12;
    return parts;
}

static void cast_block(struct ray *ray, const struct terrain_tile *tile, struct square block,
                       struct cell_range range) {
    for (unsigned cells = in_ray_order(ray, parts_in_range(block, range)); cells; cells &= cells - 1) {
        struct square place = square_part(block, __builtin_ctz(cells) ^ ray->order);
        struct cell cell;
        if (cell_read(tile, place.column, place.row, &cell) &&
            ray_clip(ray, cell_box(&cell, ray->floor), nullptr))
            cell_visit(&cell, ray->terrain->layout.anti_diagonal, ray->floor, ray_meet, ray);
    }
}

static void cast_node(struct ray *ray, const struct terrain_node *node, struct square square,
                      struct cell_range range) {
    for (unsigned parts = in_ray_order(ray, parts_in_range(square, range) & node->solid); parts;
         parts &= parts - 1) {
        int part = __builtin_ctz(parts) ^ ray->order;
        struct square place = square_part(square, part);
        struct cell_range inner;
        if (!ray_clip(ray, part_box(node, part, place, ray->floor), &inner)) continue;
        if (square.shift == TILE_SHIFT) cast_block(ray, (const struct terrain_tile *)node, place, inner);
        else cast_node(ray, node_part(node, part), place, inner);
    }
}

static void ray_aim(struct ray *ray, struct box bounds) {
    struct vec3 way = ray->way, size = vec3_abs(way);
    int along = size.x >= size.y && size.x >= size.z ? AXIS_X : size.y >= size.z ? AXIS_Y : AXIS_Z;
    for (int i = 0; i < 3; i++) {
        ray->axes[i] = (along + 1 + i) % 3;
        ray->inverse.at[i] = size.at[i] > 1e-200 ? 1 / way.at[i] : 1e200;
    }
    ray->shear = vec2(way.at[ray->axes[0]] / way.at[along], way.at[ray->axes[1]] / way.at[along]);
    ray->margin = 0x1p-44 * (vec3_largest(vec3_abs(ray->from)) + size.at[along] +
                             vec3_largest(vec3_abs(bounds.lo)) + vec3_largest(bounds.hi));
    ray->order = (way.x < 0 ? 3 : 0) | (way.z < 0 ? 12 : 0);
}

bool terrain_raycast(const struct terrain *terrain, struct vec3 from, struct vec3 to, double *share,
                     struct vec3 *normal) {
    struct ray ray = {.terrain = terrain, .from = from, .way = vec3_sub(to, from), .share = 1};
    if (vec3_largest(vec3_abs(ray.way)) == 0) return false;
    struct box bounds = terrain_bounds(terrain);
    ray_aim(&ray, bounds);
    ray.floor = bounds.lo.y = least(bounds.lo.y, least(from.y, to.y)) - 1;
    struct cell_range range;
    if (!ray_clip(&ray, bounds, &range)) return false;
    struct square square;
    const struct terrain_node *node = node_around(terrain, range, -INFINITY, &square);
    if (node) cast_node(&ray, node, square, range);
    if (!ray.hit) return false;
    *share = ray.share;
    *normal = ray.normal;
    return true;
}
