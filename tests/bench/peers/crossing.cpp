// Job locate by the plain method: count the edges to the left of the point, over every edge of
// each polygon whose box holds it. A point on the boundary counts as held.
#include "grid.hpp"

enum Side { OUT, IN, ON };

static Side side(const std::vector<peer::XY> &ring, peer::XY p) {
    int crossings = 0;
    for (size_t i = 1; i < ring.size(); i++) {
        const peer::XY a = ring[i - 1], b = ring[i];
        const double da = p.y - a.y, db = p.y - b.y;
        if (da * db > 0 || (p.x < a.x && p.x < b.x)) continue;
        if (da < 0 || db < 0) {
            const double x = da * (b.x - a.x) / (da - db) + a.x;
            if (p.x == x) return ON;
            crossings += p.x > x;
        } else if (db == 0 && (p.x == b.x || (da == 0 && (p.x - a.x) * (p.x - b.x) <= 0))) {
            return ON;
        }
    }
    return Side(crossings & 1);
}

int main(int argc, char **argv) {
    peer::Bench bench(argc, argv, {"locate"});
    const auto grid = peer::polygon_grid(bench);

    bench.locate([&](size_t i, auto emit) {
        const peer::XY p = bench.xys[i];
        grid.any_at({p.x, p.y, 0}, [&](uint32_t polygon) {
            const auto &rings = bench.polygons[polygon].rings;
            if (side(rings[0], p) != OUT &&
                std::none_of(rings.begin() + 1, rings.end(),
                             [&](const auto &hole) { return side(hole, p) == IN; }))
                emit(polygon);
            return false;
        });
    });
}
