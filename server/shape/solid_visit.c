/* Searches of a solid's surface: each turns a piece of world space into a region of the solid's own frame. */
#include "server/shape/mesh_parts.h"
#include "server/shape/solid.h"

struct relay {
    const struct solid *solid;
    const struct region *region;
    triangle_visitor *visit;
    void *context;
};

static bool relay_triangle(void *context, const struct triangle *local) {
    const struct relay *relay = context;
    struct triangle triangle = solid_triangle(relay->solid, local);
    return relay->visit(relay->context, &triangle);
}

/* For the solids whose own search knows little of planes. */
static bool relay_if_in_region(void *context, const struct triangle *local) {
    const struct relay *relay = context;
    for (int i = 0; i < relay->region->slab_count; i++) {
        const struct slab *slab = &relay->region->slabs[i];
        double a = plane_height(slab->plane, local->at[0]), b = plane_height(slab->plane, local->at[1]),
               c = plane_height(slab->plane, local->at[2]);
        if (greatest(greatest(a, b), c) < 0 || least(least(a, b), c) > slab->width) return false;
    }
    return relay_triangle(context, local);
}

static bool relay_wall(void *context, struct vec2 from, struct vec2 to) {
    const struct box *box = &((const struct relay *)context)->solid->box;
    struct vec3 a = vec3(from.x, box->lo.y, from.y), b = vec3(to.x, box->lo.y, to.y);
    struct vec3 c = vec3(to.x, box->hi.y, to.y), d = vec3(from.x, box->hi.y, from.y);
    return relay_if_in_region(context, &(struct triangle){{a, b, c}}) ||
           relay_if_in_region(context, &(struct triangle){{a, c, d}});
}

static bool visit_region(const struct solid *solid, const struct region *region, triangle_visitor *visit,
                         void *context) {
    struct relay relay = {solid, region, visit, context};
    if (solid->kind == SOLID_MESH)
        return kernel->visit_region(&solid->mesh->tree, region, relay_triangle, &relay);
    if (solid->kind == SOLID_TERRAIN)
        return terrain_visit(solid->terrain, region->box,
                             region->slab_count ? &region->slabs[0].plane : nullptr, solid->box.lo.y,
                             relay_if_in_region, &relay);
    struct box2 box = {{region->box.lo.x, region->box.lo.z}, {region->box.hi.x, region->box.hi.z}};
    return box_touches(solid->box, region->box) && rings_visit(solid->rings, box, relay_wall, &relay);
}

static void region_init(struct region *region, const struct solid *solid, struct box local, double margin,
                        const struct plane *above) {
    struct vec3 more = vec3_scale(solid->per_unit, margin);
    region->box = (struct box){vec3_sub(local.lo, more), vec3_add(local.hi, more)};
    region->slab_count = 0;
    if (above)
        region->slabs[region->slab_count++] =
            (struct slab){affine_pull_plane(&solid->to_world, *above), INFINITY};
}

/* Keeps the region to where the plane's height is from `lo` to `hi`. */
static void region_add_slab(struct region *region, struct plane plane, double lo, double hi) {
    region->slabs[region->slab_count++] = (struct slab){plane_raised(plane, lo), hi - lo};
}

static bool region_of_box(struct region *region, const struct solid *solid, const struct solid *owner,
                          struct box box, double margin, const struct plane *above) {
    struct affine inwards = affine_product(&solid->to_local, &owner->to_world);
    region_init(region, solid, affine_bounds(&inwards, box), margin, above);
    if (!box_touches(region->box, solid->box)) return false;
    struct affine outwards = affine_product(&owner->to_local, &solid->to_world);
    for (int axis = 0; axis < 3; axis++) {
        double more = margin * owner->per_unit.at[axis];
        region_add_slab(region, (struct plane){outwards.linear.row[axis], outwards.shift.at[axis]},
                        box.lo.at[axis] - more, box.hi.at[axis] + more);
    }
    return true;
}

bool solid_visit_box(const struct solid *solid, const struct solid *owner, struct box box, double margin,
                     const struct plane *above, triangle_visitor *visit, void *context) {
    struct region region;
    return region_of_box(&region, solid, owner, box, margin, above) &&
           visit_region(solid, &region, visit, context);
}

bool solid_visit_flat(const struct solid *solid, const struct vec3 *points, int count, struct vec3 normal,
                      double margin, const struct plane *above, triangle_visitor *visit, void *context) {
    struct box local = box_empty();
    for (int i = 0; i < count; i++) local = box_with(local, affine_apply(&solid->to_local, points[i]));
    struct region region;
    region_init(&region, solid, local, margin, above);
    if (vec3_square(normal) > 0)
        region_add_slab(&region, affine_pull_plane(&solid->to_world, plane_through(points[0], normal)),
                        -margin, margin);
    return visit_region(solid, &region, visit, context);
}

bool solid_visit_around(const struct solid *solid, const struct solid *round, double radius,
                        const struct plane *above, triangle_visitor *visit, void *context) {
    double half_length = round->box.hi.y - round->radius;
    if (solid->kind != SOLID_MESH || half_length > 0)
        return solid_visit_box(solid, round, box_around(vec3_splat(0), vec3(0, half_length, 0)), radius,
                               above, visit, context);
    struct relay relay = {solid, nullptr, visit, context};
    double local_radius = radius / solid->least_stretch;
    return kernel->visit_near(&solid->mesh->tree, affine_apply(&solid->to_local, round->core.from),
                              &local_radius, relay_triangle, &relay);
}

struct pair_relay {
    const struct solid *mesh, *other;
    double gap;
    const struct plane *above;
    int64_t *steps_left;
    pair_visitor *visit;
    void *context;
    const struct triangle *second;
};

static bool relay_pair(void *context, const struct triangle *first, const struct triangle *second) {
    const struct pair_relay *relay = context;
    struct triangle a = solid_triangle(relay->mesh, first), b = solid_triangle(relay->other, second);
    return relay->visit(relay->context, &a, &b);
}

static bool relay_first(void *context, const struct triangle *first) {
    const struct pair_relay *relay = context;
    return --*relay->steps_left < 0 || relay->visit(relay->context, first, relay->second);
}

static bool relay_second(void *context, const struct triangle *second) {
    struct pair_relay *relay = context;
    relay->second = second;
    return --*relay->steps_left < 0 ||
           solid_visit_flat(relay->mesh, second->at, 3, triangle_unit_normal(second), relay->gap,
                            relay->above, relay_first, relay);
}

static void pair_side_init(struct pair_side *side, const struct solid *own, const struct solid *other,
                           double gap, bool wide, const struct plane *above) {
    side->tree = &own->mesh->tree;
    side->from_other = affine_product(&own->to_local, &other->to_world);
    side->margin = vec3_scale(own->per_unit, gap);
    side->has_metric = wide;
    for (int row = 0; wide && row < 3; row++)
        side->metric.row[row] =
            vec3_scale(mat3_apply_transposed(&own->to_world.linear, mat3_column(&own->to_world.linear, row)),
                       1 / (gap * gap));
    side->has_plane = above;
    if (above) side->plane = affine_pull_plane(&own->to_world, *above);
}

bool solid_visit_pairs(const struct solid *mesh, const struct solid *other, double gap,
                       const struct plane *above, int64_t *steps_left, pair_visitor *visit, void *context) {
    struct pair_relay relay = {mesh, other, gap, above, steps_left, visit, context, nullptr};
    if (other->kind != SOLID_MESH)
        return solid_visit_box(other, mesh, mesh->box, gap, above, relay_second, &relay);
    bool wide = gap > 0.01 * mesh->least_stretch * vec3_largest(mesh->mesh->half);
    struct pair_side sides[2];
    pair_side_init(&sides[0], mesh, other, gap, wide, above);
    pair_side_init(&sides[1], other, mesh, gap, wide, above);
    return kernel->visit_pairs(sides, steps_left, relay_pair, &relay);
}

struct part_search {
    const struct solid *other;
    const struct plane *above;
    double top;
    point_visitor *visit;
    void *context;
};

static bool offer_point(const struct part_search *search, struct vec3 point) {
    return box_holds(search->other->box, affine_apply(&search->other->to_local, point)) &&
           search->visit(search->context, point);
}

static bool offer_corner(void *context, const struct triangle *triangle) {
    return offer_point(context, triangle->at[0]);
}

static bool offer_highest_corner(void *context, const struct triangle *triangle) {
    const struct part_search *search = context;
    int highest = 0;
    double heights[3];
    for (int i = 0; i < 3; i++) {
        heights[i] = plane_height(*search->above, triangle->at[i]);
        if (heights[i] > heights[highest]) highest = i;
    }
    return heights[highest] > 0 && heights[highest] <= search->top &&
           offer_point(search, triangle->at[highest]);
}

static bool offer_shells(const struct solid *solid, struct part_search *search) {
    const struct mesh *mesh = solid->mesh;
    if (mesh->shell_tree.nodes) {
        struct region region;
        struct relay relay = {solid, &region, offer_corner, search};
        return region_of_box(&region, solid, search->other, search->other->box, 0, nullptr) &&
               kernel->visit_region(&mesh->shell_tree, &region, relay_triangle, &relay);
    }
    for (uint32_t i = 0; i < mesh->shell_count; i++)
        if (offer_point(search,
                        affine_apply(&solid->to_world, mesh_vertex(mesh, mesh->shell_triangles[i][0]))))
            return true;
    return false;
}

static bool offer_summits(const struct solid *solid, const struct part_search *search, struct plane local,
                          const uint16_t *vertices, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        struct vec3 vertex = mesh_vertex(solid->mesh, vertices[i]);
        double height = plane_height(local, vertex);
        if ((height > 0) & (height <= search->top) &&
            offer_point(search, affine_apply(&solid->to_world, vertex)))
            return true;
    }
    return false;
}

bool solid_visit_parts(const struct solid *solid, const struct solid *other, const struct plane *above,
                       double top, point_visitor *visit, void *context) {
    struct part_search search = {other, above, top, visit, context};
    if (!above) return solid->kind == SOLID_MESH && offer_shells(solid, &search);
    /* A solid much larger than the other has few triangles in its box, but many summits elsewhere. */
    if (solid->kind == SOLID_MESH && solid->mesh->summits.starts && !solid_dwarfs(solid, other)) {
        struct plane local = affine_pull_plane(&solid->to_world, *above);
        const uint16_t *vertices;
        uint32_t count = summits_towards(&solid->mesh->summits, local.normal, &vertices);
        return offer_summits(solid, &search, local, vertices, count);
    }
    return solid_visit_box(solid, other, other->box, 0, above, offer_highest_corner, &search);
}

struct near_search {
    struct vec3 point;
    double square, local_radius, per_unit;
    struct surface_point *nearest;
    bool found;
};

static bool measure_triangle(void *context, const struct triangle *triangle) {
    struct near_search *search = context;
    struct vec3 point = triangle_nearest_point(triangle, search->point);
    double square = vec3_square(vec3_sub(point, search->point));
    if (square > search->square) return false;
    search->found = true;
    if (!search->nearest) return true;
    *search->nearest = (struct surface_point){point, *triangle};
    search->square = square;
    search->local_radius = sqrt(square) * search->per_unit;
    return false;
}

bool solid_surface_near(const struct solid *solid, struct vec3 point, double radius,
                        struct surface_point *nearest) {
    struct near_search search = {
        point, radius * radius, radius / solid->least_stretch, 1 / solid->least_stretch, nearest, false};
    struct relay relay = {solid, nullptr, measure_triangle, &search};
    if (solid->kind == SOLID_MESH)
        kernel->visit_near(&solid->mesh->tree, affine_apply(&solid->to_local, point), &search.local_radius,
                           relay_triangle, &relay);
    else solid_visit_flat(solid, &point, 1, vec3_splat(0), radius, nullptr, measure_triangle, &search);
    return search.found;
}
