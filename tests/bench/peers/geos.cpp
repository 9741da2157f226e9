// GEOS, job locate: STRtree and prepared polygons. A point on the boundary counts as held.
// The tree can only be asked with a geometry, so the points are made before any clock starts:
// that flatters ns_per_op and swells rss_mb.
#include <geos_c.h>

#include "scene.hpp"

struct Item {
    const GEOSPreparedGeometry *prepared;
    uint32_t index;
};

static bool holds(GEOSContextHandle_t geos, const Item &item, [[maybe_unused]] peer::XY p,
                  [[maybe_unused]] const GEOSGeometry *point) {
#if GEOS_VERSION_MINOR >= 12
    return GEOSPreparedIntersectsXY_r(geos, item.prepared, p.x, p.y) == 1;
#else
    return GEOSPreparedIntersects_r(geos, item.prepared, point) == 1;
#endif
}

int main(int argc, char **argv) {
    peer::Bench bench(argc, argv, {"locate"});
    GEOSContextHandle_t geos = GEOS_init_r();
    std::vector<GEOSGeometry *> points;
    for (peer::XY p : bench.xys) points.push_back(GEOSGeom_createPointFromXY_r(geos, p.x, p.y));
    bench.restart_build_clock();

    GEOSSTRtree *tree = GEOSSTRtree_create_r(geos, 10);
    std::vector<Item> items(bench.polygons.size());
    for (uint32_t i = 0; i < items.size(); i++) {
        std::vector<GEOSGeometry *> rings;
        for (const auto &r : bench.polygons[i].rings)
            rings.push_back(GEOSGeom_createLinearRing_r(
                geos, GEOSCoordSeq_copyFromBuffer_r(geos, &r[0].x, r.size(), 0, 0)));
        GEOSGeometry *polygon = GEOSGeom_createPolygon_r(geos, rings[0], rings.data() + 1, rings.size() - 1);
        if (!polygon) peer::die("GEOS refused polygon " + bench.polygons[i].id);
        items[i] = {GEOSPrepare_r(geos, polygon), i};
        GEOSSTRtree_insert_r(geos, tree, polygon, &items[i]);
        // GEOS builds its indexes on use; ask twice now so that they count as build time.
        const peer::XY p = bench.polygons[i].rings[0][0];
        GEOSGeometry *corner = GEOSGeom_createPointFromXY_r(geos, p.x, p.y);
        holds(geos, items[i], p, corner), holds(geos, items[i], p, corner);
        GEOSGeom_destroy_r(geos, corner);
    }
    if (!points.empty()) GEOSSTRtree_query_r(geos, tree, points[0], [](void *, void *) {}, nullptr);

    bench.locate([&](size_t i, auto emit) {
        auto visit = [&](const Item &item) {
            if (holds(geos, item, bench.xys[i], points[i])) emit(item.index);
        };
        GEOSSTRtree_query_r(
            geos, tree, points[i],
            [](void *item, void *f) { (*static_cast<decltype(visit) *>(f))(*static_cast<Item *>(item)); },
            &visit);
    });
}
