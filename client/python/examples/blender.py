"""Uploads Blender's scene to a world, and tests the 3D cursor against the active object's first face.

    blender scene.blend --background --python blender.py

The daemon is at $CANPLACE_ADDRESS, or the default address. The token, if any, is in $CANPLACE_TOKEN.
"""

import os
from typing import Any

import bpy

import canplace

WORLD = "blender"


def upload(client: canplace.Client) -> None:
    """Makes the world hold the scene as it is now, with modifiers applied and instances shared."""
    meshes: dict[int, tuple[str, dict[str, Any]]] = {}
    objects: list[tuple[str, dict[str, Any]]] = []
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if instance.object.type != "MESH" or not instance.object.data.polygons:
            continue
        name, mesh = instance.object.name_full, instance.object.data
        if instance.is_instance:
            name = f"{instance.parent.name_full}/{name}/{len(objects)}"
        if mesh.as_pointer() not in meshes:
            mesh.calc_loop_triangles()
            vertices = [vertex.co[:] for vertex in mesh.vertices]
            triangles = [triangle.vertices[:] for triangle in mesh.loop_triangles]
            meshes[mesh.as_pointer()] = "mesh.put", dict(name=name, vertices=vertices, triangles=triangles)
        mesh_name = meshes[mesh.as_pointer()][1]["name"]
        objects.append(("object.put", dict(id=name, mesh=mesh_name, matrix=instance.matrix_world.copy())))
    if all(world["name"] != WORLD for world in client.world_list()):
        client.world_create(WORLD, up="z")
    client.batch([*meshes.values(), *objects], world=WORLD, source="scene")
    print(f"uploaded {len(objects)} objects with {len(meshes)} meshes")


def in_ngon(client: canplace.Client, ngon: Any, point: Any) -> str:
    """Seen from above. The corners stay local: the daemon takes them through matrix_world."""
    corners = [ngon.data.vertices[index].co for index in ngon.data.polygons[0].vertices]
    [result] = client.in_polygon([corners], [point], matrix=ngon.matrix_world, axes="xy")
    return ("outside", "inside", "on the edge of")[result]


address = os.environ.get("CANPLACE_ADDRESS", "127.0.0.1:7477")
with canplace.Client(address, timeout=120, token=os.environ.get("CANPLACE_TOKEN")) as daemon:
    upload(daemon)
    cursor, active = bpy.context.scene.cursor.location, bpy.context.active_object
    print("the cursor is in", daemon.contains([cursor], world=WORLD)[0] or "no object")
    if active and active.type == "MESH" and active.data.polygons:
        print("the cursor is", in_ngon(daemon, active, cursor), "the first face of", active.name)
