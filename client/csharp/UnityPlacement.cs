// An example for a Unity server: it stands in for a placement check made with Unity's colliders.
// Send everything in Unity's own coordinates. Its layers and layer masks serve as they are.
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using Canplace;
using UnityEngine;

/// <summary>Call it from Unity's main thread. Meshes need Read/Write enabled, and names of their own.</summary>
public sealed class UnityPlacement
{
    readonly Client client;
    readonly Dictionary<Mesh, Task> uploads = new Dictionary<Mesh, Task>();

    public UnityPlacement(Client client) { this.client = client; }

    /// <summary>Whether `mesh` at `pose` is clear of everything on the layers of `layerMask`. What lies
    /// behind `ignorePlane` may dip into the ground. Throws CanplaceException if there is no answer.</summary>
    public async Task<bool> CanPlaceMesh(Mesh mesh, Pose pose, LayerMask layerMask, Plane? ignorePlane = null)
    {
        Map arguments = await Piece(mesh, pose);
        arguments["mask"] = layerMask.value;
        if (ignorePlane.HasValue)
            arguments["plane"] = Numbers(ignorePlane.Value.normal).Append(ignorePlane.Value.distance);
        return (await client.CheckAsync(arguments)).Ok;
    }

    /// <summary>Adds an obstacle, as giving a game object a MeshCollider would.</summary>
    public async Task AddCollider(string id, Mesh mesh, Pose pose, int layer) =>
        await client.CallAsync("object.put", new Map(await Piece(mesh, pose)) { ["id"] = id, ["layer"] = layer });

    async Task<Map> Piece(Mesh mesh, Pose pose)
    {
        if (!uploads.TryGetValue(mesh, out Task upload) || upload.IsFaulted)
        {
            if (uploads.Keys.Any(other => other != mesh && other.name == mesh.name))
                throw new System.ArgumentException($"two meshes are named '{mesh.name}'");
            float[] vertices = mesh.vertices.SelectMany(Numbers).ToArray();
            uploads[mesh] = upload = client.PutMeshAsync(mesh.name, vertices, mesh.triangles);
        }
        await upload;
        Quaternion q = pose.rotation;
        return new Map { ["mesh"] = mesh.name, ["position"] = Numbers(pose.position), ["rotation"] = new[] { q.x, q.y, q.z, q.w } };
    }

    static float[] Numbers(Vector3 v) => new[] { v.x, v.y, v.z };
}
