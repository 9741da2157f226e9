// FCL, job check: dynamic AABB tree, then OBB tree against OBB tree up to the first contact.
// Surfaces only, and the plane is ignored.
#include <fcl/broadphase/broadphase_dynamic_AABB_tree.h>
#include <fcl/geometry/bvh/BVH_model.h>
#include <fcl/narrowphase/detail/traversal/collision/mesh_collision_traversal_node.h>
#include <fcl/narrowphase/detail/traversal/collision_node.h>

#include "scene.hpp"

using S = float; // compiled here for this CPU; double would come ready-made from libfcl
using Model = fcl::BVHModel<fcl::OBB<S>>;
using Traversal = fcl::detail::MeshCollisionTraversalNodeOBB<S>;

static fcl::Vector3<S> vec(const peer::V3 &v) { return {S(v[0]), S(v[1]), S(v[2])}; }

// FCL bounds a rotated object by its sphere; this bounds it by its rotated box.
struct Body : fcl::CollisionObject<S> {
    using CollisionObject::CollisionObject;
    void place(const peer::Pose &pose, const peer::Box &local) {
        setTransform(fcl::Quaternion<S>(pose.w, pose.x, pose.y, pose.z), vec(pose.p));
        const peer::Box box = pose.bound(local);
        aabb.min_ = vec(box.lo), aabb.max_ = vec(box.hi);
    }
};

struct Query {
    fcl::CollisionRequest<S> request; // one contact, no contact geometry
    fcl::CollisionResult<S> result;
};

// What fcl::collide does for two meshes, without its dispatch table.
static bool touches(fcl::CollisionObject<S> *a, fcl::CollisionObject<S> *b, void *data) {
    Query &q = *static_cast<Query *>(data);
    Traversal node;
    fcl::detail::initialize(node, static_cast<const Model &>(*a->collisionGeometry()), a->getTransform(),
                            static_cast<const Model &>(*b->collisionGeometry()), b->getTransform(), q.request,
                            q.result);
    fcl::detail::collide(&node);
    return q.result.isCollision();
}

int main(int argc, char **argv) {
    peer::Bench bench(argc, argv, {"check"});
    std::vector<Body> pieces, bodies;
    for (const peer::Mesh &m : bench.meshes) {
        std::vector<fcl::Vector3<S>> vertices;
        std::vector<fcl::Triangle> triangles;
        for (const auto &v : m.vertices) vertices.push_back(vec(v));
        for (const auto &t : m.triangles) triangles.emplace_back(t[0], t[1], t[2]);
        auto model = std::make_shared<Model>();
        model->beginModel(triangles.size(), vertices.size());
        model->addSubModel(vertices, triangles);
        model->endModel();
        pieces.emplace_back(model);
    }
    std::vector<fcl::CollisionObject<S> *> all;
    bodies.reserve(bench.objects.size());
    for (const peer::Object &o : bench.objects) {
        bodies.emplace_back(pieces[o.mesh]).place(o.pose, bench.meshes[o.mesh].box);
        all.push_back(&bodies.back());
    }
    fcl::DynamicAABBTreeCollisionManager<S> world;
    world.registerObjects(all);
    world.setup();

    Query query;
    bench.check([&](const peer::Check &c) {
        pieces[c.mesh].place(c.pose, bench.meshes[c.mesh].box);
        query.result.clear();
        world.collide(&pieces[c.mesh], &query, touches);
        return query.result.isCollision();
    });
}
