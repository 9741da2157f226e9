// A static uniform grid of boxes, for the peers that bring no broadphase of their own.
#pragma once
#include "scene.hpp"

namespace peer {

// Cells lie on axes 0 and V: V is 2 for a Y-up world, 1 for polygons.
template <int V> class Grid {
  public:
    explicit Grid(const std::vector<Box> &boxes) {
        Box all;
        for (const Box &b : boxes) all.add(b.lo), all.add(b.hi);
        side = boxes.size() < 2 ? 1 : std::clamp(int(4 * std::sqrt(boxes.size())), 32, 512);
        for (int k : {0, V}) origin[k] = all.lo[k], scale[k] = side / std::max(all.hi[k] - all.lo[k], 1e-30);
        first.assign(side * side + 1, 0);
        for (const Box &b : boxes) cells(b, [&](int u, int v) { return first[v * side + u]++, false; });
        for (size_t c = 1; c < first.size(); c++) first[c] += first[c - 1];
        ids.resize(first.back());
        for (uint32_t i = boxes.size(); i-- > 0;)
            cells(boxes[i], [&](int u, int v) { return ids[--first[v * side + u]] = i, false; });
        this->boxes = boxes;
    }

    // Both searches stop, and return true, as soon as visit(index) does.
    // any_at visits in ascending order.
    template <class F> bool any_at(const V3 &p, F visit) const {
        const int c = cell(p, V) * side + cell(p, 0);
        for (uint32_t i = first[c]; i < first[c + 1]; i++)
            if (overlap(boxes[ids[i]], {p, p}) && visit(ids[i])) return true;
        return false;
    }
    template <class F> bool any_in(const Box &q, F visit) const {
        const int u0 = cell(q.lo, 0), v0 = cell(q.lo, V);
        return cells(q, [&](int u, int v) {
            for (uint32_t i = first[v * side + u]; i < first[v * side + u + 1]; i++) {
                const Box &b = boxes[ids[i]];
                // A box is visited only from the first cell it shares with the query.
                if (overlap(b, q) && (u == u0 || u == cell(b.lo, 0)) && (v == v0 || v == cell(b.lo, V)) &&
                    visit(ids[i]))
                    return true;
            }
            return false;
        });
    }

  private:
    int side;
    V3 origin{}, scale{};
    std::vector<Box> boxes;
    std::vector<uint32_t> first, ids;

    static bool overlap(const Box &a, const Box &b) {
        bool yes = true;
        for (int k = 0; k <= V; k++) yes &= (a.lo[k] <= b.hi[k]) & (b.lo[k] <= a.hi[k]);
        return yes;
    }
    int cell(const V3 &p, int k) const {
        return int(std::min(std::max(0.0, (p[k] - origin[k]) * scale[k]), side - 1.0));
    }
    template <class F> bool cells(const Box &b, F visit) const {
        for (int v = cell(b.lo, V), v1 = cell(b.hi, V); v <= v1; v++)
            for (int u = cell(b.lo, 0), u1 = cell(b.hi, 0); u <= u1; u++)
                if (visit(u, v)) return true;
        return false;
    }
};

inline Grid<2> object_grid(const Bench &bench) {
    std::vector<Box> boxes;
    for (const Object &o : bench.objects) boxes.push_back(o.pose.bound(bench.meshes[o.mesh].box));
    return Grid<2>(boxes);
}

inline Grid<1> polygon_grid(const Bench &bench) {
    std::vector<Box> boxes;
    for (const Polygon &p : bench.polygons) boxes.push_back(p.box);
    return Grid<1>(boxes);
}

} // namespace peer
