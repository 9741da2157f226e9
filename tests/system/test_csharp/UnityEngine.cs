// The members of Unity's types that the example uses.
namespace UnityEngine
{
    public struct Vector3 { public float x, y, z; }
    public struct Quaternion { public float x, y, z, w; }
    public struct Pose { public Vector3 position; public Quaternion rotation; }
    public struct Plane { public Vector3 normal; public float distance; }
    public struct LayerMask { public int value; }
    public class Mesh { public string name; public Vector3[] vertices; public int[] triangles; }
}
