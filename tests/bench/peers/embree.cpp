// Embree, jobs contains and check (the sampled pipeline).
// A grid finds the objects and each mesh has its own Embree scene. A point is inside when its ray
// leaves that mesh more often than it enters. The nearest hit's normal alone gave wrong answers.
#include <embree4/rtcore.h>

#include <cstring>

#include "grid.hpp"

struct F3 {
    float x, y, z;
};
static F3 f3(const peer::V3 &v) { return {float(v[0]), float(v[1]), float(v[2])}; }
static float dot(F3 a, F3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

struct Affine {
    F3 row[3], shift;
    F3 operator()(F3 p) const {
        return {dot(row[0], p) + shift.x, dot(row[1], p) + shift.y, dot(row[2], p) + shift.z};
    }
    static Affine of(const peer::Pose &pose) {
        const auto r = pose.rows();
        return {{f3(r[0]), f3(r[1]), f3(r[2])}, f3(pose.p)};
    }
    static Affine inverse_of(const peer::Pose &q) {
        Affine a = of({{}, -q.x, -q.y, -q.z, q.w});
        a.shift = a(f3({-q.p[0], -q.p[1], -q.p[2]}));
        return a;
    }
};

// Up, but a little askew, so that rays do not run along walls and edges.
static constexpr F3 ray{0.0137f, 1, 0.0071f};

// Counts exits minus entries for N rays, by a filter that sees every hit and rejects it.
template <int N> struct Winding : RTCRayQueryContext {
    RTCOccludedArguments args;
    int count[N] = {};

    Winding() {
        rtcInitRayQueryContext(this);
        rtcInitOccludedArguments(&args);
        args.context = this, args.filter = filter, args.flags = RTC_RAY_QUERY_FLAG_INVOKE_ARGUMENT_FILTER;
    }
    bool any() const { return *std::max_element(count, count + N) > 0; }
    static void filter(const RTCFilterFunctionNArguments *a) {
        int *count = static_cast<Winding *>(a->context)->count;
        for (unsigned n = a->N, i = 0; i < n; i++) {
            if (!a->valid[i]) continue;
            const F3 normal{RTCHitN_Ng_x(a->hit, n, i), RTCHitN_Ng_y(a->hit, n, i),
                            RTCHitN_Ng_z(a->hit, n, i)};
            count[RTCRayN_id(a->ray, n, i)] += dot(normal, ray) > 0 ? 1 : -1;
            a->valid[i] = 0;
        }
    }
};

struct Solid {
    RTCScene scene;
    F3 lo, hi;

    Solid(RTCDevice device, const peer::Mesh &m) : scene(nullptr), lo(f3(m.box.lo)), hi(f3(m.box.hi)) {
        if (!m.in_world) return;
        RTCGeometry g = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
        void *v =
            rtcSetNewGeometryBuffer(g, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, 12, m.vertices.size());
        void *t =
            rtcSetNewGeometryBuffer(g, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, 12, m.triangles.size());
        std::transform(m.vertices.begin(), m.vertices.end(), static_cast<F3 *>(v), f3);
        std::memcpy(t, m.triangles.data(), 12 * m.triangles.size());
        rtcCommitGeometry(g);
        scene = rtcNewScene(device);
        rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST | RTC_SCENE_FLAG_FILTER_FUNCTION_IN_ARGUMENTS);
        rtcAttachGeometry(scene, g);
        rtcReleaseGeometry(g);
        rtcCommitScene(scene);
    }
    bool boxes(F3 p) const {
        return (p.x > lo.x) & (p.x < hi.x) & (p.y > lo.y) & (p.y < hi.y) & (p.z > lo.z) & (p.z < hi.z);
    }
    bool holds(F3 p) const {
        Winding<1> winding;
        RTCRay r{p.x, p.y, p.z, 0, ray.x, ray.y, ray.z, 0, INFINITY, ~0u, 0, 0};
        rtcOccluded1(scene, &r, &winding.args);
        return winding.any();
    }
    // Up to 16 points, as one packet when there are enough of them to pay for it.
    bool holds_any(const F3 (&p)[16], int n) const {
        if (n < 8) return std::any_of(p, p + n, [&](F3 q) { return holds(q); });
        alignas(64) int valid[16];
        RTCRay16 r;
        for (int i = 0; i < 16; i++) {
            valid[i] = i < n ? -1 : 0;
            r.org_x[i] = p[i].x, r.org_y[i] = p[i].y, r.org_z[i] = p[i].z;
            r.dir_x[i] = ray.x, r.dir_y[i] = ray.y, r.dir_z[i] = ray.z;
            r.tnear[i] = r.time[i] = 0, r.tfar[i] = INFINITY;
            r.mask[i] = ~0u, r.id[i] = i, r.flags[i] = 0;
        }
        Winding<16> winding;
        rtcOccluded16(valid, scene, &r, &winding.args);
        return winding.any();
    }
};

struct Body {
    Affine to_local;
    Solid solid;
};

int main(int argc, char **argv) {
    peer::Bench bench(argc, argv, {"check", "contains"});
    RTCDevice device = rtcNewDevice("threads=1");
    if (!device) peer::die("no Embree device");
    bench.restart_build_clock();
    std::vector<Solid> solids;
    std::vector<Body> bodies;
    for (const peer::Mesh &m : bench.meshes) solids.emplace_back(device, m);
    for (const peer::Object &o : bench.objects)
        bodies.push_back({Affine::inverse_of(o.pose), solids[o.mesh]});
    const auto grid = peer::object_grid(bench);

    if (bench.job == "contains") {
        bench.contains([&](const peer::V3 &p) {
            return grid.any_at(p, [&](uint32_t i) {
                const F3 local = bodies[i].to_local(f3(p));
                return bodies[i].solid.boxes(local) && bodies[i].solid.holds(local);
            });
        });
        return 0;
    }

    std::vector<std::vector<F3>> samples(bench.meshes.size());
    std::vector<F3> kept;
    for (size_t m = 0; m < samples.size(); m++) {
        if (!bench.meshes[m].is_piece) continue;
        for (const auto &p : bench.meshes[m].samples()) samples[m].push_back(f3(p));
        kept.resize(std::max(kept.size(), samples[m].size()));
    }
    F3 packet[16] = {};
    bench.check([&](const peer::Check &c) {
        int count = -1; // the samples are placed only once some object is near
        return grid.any_in(c.pose.bound(bench.meshes[c.mesh].box), [&](uint32_t i) {
            if (count < 0) {
                const Affine to_world = Affine::of(c.pose);
                const F3 normal = f3(c.normal);
                count = 0;
                for (F3 p : samples[c.mesh]) {
                    kept[count] = p = to_world(p);
                    count += dot(normal, p) + float(c.d) > 0;
                }
            }
            const Body &body = bodies[i];
            int n = 0;
            for (int k = 0; k < count; k++) {
                packet[n] = body.to_local(kept[k]);
                n += body.solid.boxes(packet[n]);
                if (n < 16) continue;
                if (body.solid.holds_any(packet, n)) return true;
                n = 0;
            }
            return body.solid.holds_any(packet, n);
        });
    });
}
