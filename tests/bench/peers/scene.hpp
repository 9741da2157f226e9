// Readers and the stopwatch shared by every peer driver.
//
//   PEER JOB FOLDER [VERDICTS_OUT]        JOB is check, contains, raycast or locate
//
// PEER_LIMIT=N in the environment keeps only the first N queries, for slow peers.
// Reading files is never timed. build_ms is one cold build, ns_per_op the best of three
// passes, both in thread CPU time. rss_mb is the process's peak, input included.
#pragma once
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <map>
#include <string>
#include <vector>

namespace peer {

[[noreturn]] inline void die(const std::string &why) {
    std::fprintf(stderr, "%s\n", why.c_str());
    std::exit(2);
}

using V3 = std::array<double, 3>;

struct Box {
    V3 lo{INFINITY, INFINITY, INFINITY}, hi{-INFINITY, -INFINITY, -INFINITY};
    void add(const V3 &p) {
        for (int k = 0; k < 3; k++) lo[k] = std::min(lo[k], p[k]), hi[k] = std::max(hi[k], p[k]);
    }
};

struct Pose {
    V3 p;
    double x, y, z, w;

    std::array<V3, 3> rows() const {
        return {V3{1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)},
                V3{2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)},
                V3{2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)}};
    }
    // The world box around a local box.
    Box bound(const Box &local) const {
        const auto r = rows();
        Box out{p, p};
        for (int i = 0; i < 3; i++)
            for (int k = 0; k < 3; k++) {
                const double a = r[i][k] * local.lo[k], b = r[i][k] * local.hi[k];
                out.lo[i] += std::min(a, b), out.hi[i] += std::max(a, b);
            }
        return out;
    }
};

struct Mesh {
    std::vector<V3> vertices;
    std::vector<std::array<uint32_t, 3>> triangles;
    Box box;
    bool in_world = false, is_piece = false;

    // The sampled pipeline's points: the centre of every eighth triangle.
    std::vector<V3> samples() const {
        std::vector<V3> out;
        for (size_t t = 0; t < triangles.size(); t += 8) {
            V3 &centre = out.emplace_back();
            for (uint32_t v : triangles[t])
                for (int k = 0; k < 3; k++) centre[k] += vertices[v][k] / 3;
        }
        return out;
    }
};

enum Verdict : int8_t { UNKNOWN = -1, MISS, HIT }; // HIT is blocked or inside

struct Object {
    int mesh;
    Pose pose;
};
struct Check {
    int mesh;
    Pose pose;
    V3 normal;
    double d;
    Verdict verdict;
};
struct Point {
    V3 p;
    Verdict verdict;
};

struct XY {
    double x, y;
};
struct Polygon {
    std::string id;
    std::vector<std::vector<XY>> rings; // outline first; each closed by repeating its first point
    Box box;                            // z is 0
};

class Bench {
  public:
    std::string name, job;
    std::vector<Mesh> meshes;
    std::vector<Object> objects;
    std::vector<Check> checks;
    std::vector<Point> points;
    std::vector<Polygon> polygons;
    std::vector<XY> xys;

    // Reads the folder, then starts the build clock.
    Bench(int argc, char **argv, const std::vector<std::string> &jobs) : name(argv[0]) {
        name.erase(0, name.rfind('/') + 1);
        if (argc < 3 || argc > 4) die("usage: " + name + " JOB FOLDER [VERDICTS_OUT]");
        job = argv[1], folder = argv[2], out_path = argc == 4 ? argv[3] : "";
        if (!std::count(jobs.begin(), jobs.end(), job)) die(name + " has no job " + job);
        if (const char *n = std::getenv("PEER_LIMIT")) limit = std::strtoul(n, nullptr, 10);
        job == "locate" ? read_polygons() : read_scene();
        restart_build_clock();
    }
    void restart_build_clock() { build_start = now(); }

    // Each of these stops the build clock, times the query and prints the result line.
    template <class F> void check(F blocked) { judge(checks, blocked, "free", "blocked"); }
    template <class F> void contains(F inside) {
        judge(points, [&](const Point &q) { return inside(q.p); }, "outside", "inside");
    }
    // From each point, 20 m towards the next. hit(from, direction, length) tells whether it meets a surface.
    template <class F> void raycast(F hit) {
        size_t n = points.size(), hits = 0;
        measure(n, [&](size_t i) {
            const V3 &a = points[i].p, &b = points[(i + 1) % n].p;
            const double s = 1 / std::sqrt((b[0] - a[0]) * (b[0] - a[0]) + (b[1] - a[1]) * (b[1] - a[1]) +
                                           (b[2] - a[2]) * (b[2] - a[2]));
            hits = (i ? hits : 0) + hit(a, V3{(b[0] - a[0]) * s, (b[1] - a[1]) * s, (b[2] - a[2]) * s}, 20);
        });
        std::printf("%s raycast n=%zu build_ms=%.2f ns_per_op=%.1f hits=%zu\n", name.c_str(), n,
                    build_ns / 1e6, best_ns / n, hits);
    }
    // holders(i, emit) calls emit(index) for every polygon that holds xys[i].
    template <class F> void locate(F holders) {
        std::vector<uint32_t> digest(xys.size());
        measure(xys.size(), [&](size_t i) {
            uint32_t sum = 0;
            holders(i, [&](uint32_t polygon) { sum += polygon + 1; });
            digest[i] = sum;
        });
        report(xys.size(), 0, 0, [&](size_t i) {
            std::vector<uint32_t> found;
            holders(i, [&](uint32_t polygon) { found.push_back(polygon); });
            std::sort(found.begin(), found.end());
            std::string line;
            for (uint32_t polygon : found) line += " " + polygons[polygon].id;
            return line.empty() ? "-" : line.substr(1);
        });
    }

  private:
    std::string folder, out_path;
    std::map<std::string, int> mesh_index;
    size_t limit = SIZE_MAX;
    double build_start = 0, build_ns = 0, best_ns = INFINITY;

    static double now() {
        timespec t;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
        return t.tv_sec * 1e9 + t.tv_nsec;
    }
    template <class F> void measure(size_t n, F query) {
        build_ns = now() - build_start;
        if (n == 0) die("no queries in " + folder);
        for (int pass = 0; pass < 3; pass++) {
            const double start = now();
            for (size_t i = 0; i < n; i++) query(i);
            asm volatile("" ::: "memory");
            best_ns = std::min(best_ns, now() - start);
        }
    }
    template <class Q, class F>
    void judge(const std::vector<Q> &queries, F hit, const char *no, const char *yes) {
        std::vector<uint8_t> said(queries.size());
        measure(said.size(), [&](size_t i) { said[i] = hit(queries[i]); });
        size_t wrong[2] = {}; // indexed by what the peer said
        for (size_t i = 0; i < said.size(); i++)
            wrong[said[i]] += queries[i].verdict != UNKNOWN && queries[i].verdict != said[i];
        report(said.size(), wrong[MISS], wrong[HIT], [&](size_t i) { return said[i] ? yes : no; });
    }
    template <class F> void report(size_t n, size_t wrong_free, size_t wrong_blocked, F line) {
        rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        std::printf("%s %s n=%zu build_ms=%.2f ns_per_op=%.1f wrong_free=%zu wrong_blocked=%zu rss_mb=%.1f\n",
                    name.c_str(), job.c_str(), n, build_ns / 1e6, best_ns / n, wrong_free, wrong_blocked,
                    usage.ru_maxrss / 1024.0);
        if (out_path.empty()) return;
        std::ofstream out(out_path);
        for (size_t i = 0; i < n; i++) out << line(i) << '\n';
        if (!out.flush()) die("cannot write " + out_path);
    }

    // Calls record(in) until the file ends or `most` records are read.
    template <class F> void read(const std::string &file, size_t most, F record) {
        std::ifstream in(folder + "/" + file);
        if (!in) die("cannot open " + folder + "/" + file);
        for (size_t n = 1; n <= most && !(in >> std::ws).eof(); n++) {
            record(in);
            if (in.fail()) die(file + ": bad record " + std::to_string(n));
        }
    }
    static V3 read_v3(std::istream &in) {
        V3 v{};
        in >> v[0] >> v[1] >> v[2];
        return v;
    }
    static std::string read_word(std::istream &in) {
        std::string word;
        in >> word;
        return word;
    }
    static Pose read_pose(std::istream &in) {
        Pose q{read_v3(in), 0, 0, 0, 1};
        in >> q.x >> q.y >> q.z >> q.w;
        const double n = std::sqrt(q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w);
        return {q.p, q.x / n, q.y / n, q.z / n, q.w / n};
    }
    static Verdict read_verdict(std::istream &in) {
        const std::string word = read_word(in);
        if (word == "blocked" || word == "inside") return HIT;
        if (word == "free" || word == "outside") return MISS;
        if (word != "-") in.setstate(std::ios::failbit);
        return UNKNOWN;
    }
    int load_mesh(const std::string &mesh_name) {
        const auto [known, is_new] = mesh_index.emplace(mesh_name, meshes.size());
        if (!is_new) return known->second;
        Mesh &m = meshes.emplace_back();
        read("meshes/" + mesh_name + ".obj", SIZE_MAX, [&](std::istream &in) {
            std::string word = read_word(in);
            if (word == "v") {
                m.box.add(m.vertices.emplace_back(read_v3(in)));
            } else if (word == "f") {
                for (uint32_t &v : m.triangles.emplace_back())
                    if (in >> v && --v >= m.vertices.size()) in.setstate(std::ios::failbit);
            } else {
                in.ignore(1 << 20, '\n');
            }
        });
        return known->second;
    }
    void read_scene() {
        read("objects.txt", SIZE_MAX, [&](std::istream &in) {
            read_word(in);
            objects.push_back({load_mesh(read_word(in)), read_pose(in)});
            meshes[objects.back().mesh].in_world = true;
        });
        if (job != "check")
            return read("points.txt", limit,
                        [&](std::istream &in) { points.push_back({read_v3(in), read_verdict(in)}); });
        read("checks.txt", limit, [&](std::istream &in) {
            Check c{load_mesh(read_word(in)), read_pose(in), read_v3(in), 0, UNKNOWN};
            c.verdict = read_verdict(in >> c.d);
            meshes[c.mesh].is_piece = true;
            checks.push_back(c);
        });
    }
    void read_polygons() {
        std::map<std::string, size_t> latest;
        read("rings.txt", SIZE_MAX, [&](std::istream &in) {
            std::string id;
            size_t ring_index = 0, n = 0;
            in >> id >> ring_index >> n;
            if (ring_index == 0) latest[id] = polygons.size(), polygons.push_back({id, {}, {}});
            if (n < 3 || !latest.count(id)) return in.setstate(std::ios::failbit);
            Polygon &polygon = polygons[latest[id]];
            auto &ring = polygon.rings.emplace_back(n);
            for (XY &p : ring) in >> p.x >> p.y, polygon.box.add({p.x, p.y, 0});
            ring.push_back(ring[0]);
        });
        read("points.txt", limit, [&](std::istream &in) {
            XY &p = xys.emplace_back();
            in >> p.x >> p.y;
        });
    }
};

} // namespace peer
