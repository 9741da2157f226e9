"""usage: seeds.py CANPLACED FOLDER. Writes the fuzzers' first inputs, and the requests that they send around each."""

import base64
import json
import re
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import canplace
import msgpack

CORNERS = [[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
QUADS = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
FACES = [face for a, b, c, d in QUADS for face in ([a, b, c], [a, c, d])]
COORDINATES, INDICES = sum(CORNERS, []), sum(FACES, [])
RINGS = [[[0, 0], [9, 0], [9, 9], [0, 9]], [[1, 1], [2, 1], [1, 2]]]
POSE = {"position": [0.5, 1.0, 0], "rotation": [0.1, 0.2, 0.3, 0.9], "scale": [1, -2.0, 0.5]}
MATRIX = [[1, 0.5, 0, 1], [0, 1, 0, 2.0], [0, 0, 1, 0], [0, 0, 0, 1]]
POINTS = [[0, 0, 0], [1.0, 1.0, 1.0], [0.3, -2.5, 0.7]]
ZONE = {"id": "z", "rings": RINGS, "min": -5, "max": 5.5, "builders": ["ann"], "exclusive": True}
RULES = {
    "plane": [0, 1, 0, 0.5],
    "owner": "ann",
    "support": {"mask": 3, "distance": 0.5, "max_slope": 40.0},
    "clearance": {"mask": 4, "distance": 1.0},
    "reach": {"from": [0, 9.0, 0], "distance": 20.0, "mask": 1},
}

FURNITURE = [
    ["mesh.put", {"name": "rock", "vertices": CORNERS, "triangles": FACES}],
    ["mesh.put", {"name": "land", "heights": [[0, 1, 0], [1, 2.5, 1]], "spacing": 4, "holes": [[1, 0]]}],
    ["object.put", {"id": "a", "mesh": "rock", **POSE}],
    ["object.put", {"id": "ground", "mesh": "land", "layer": 1}],
    [
        "batch",
        {
            "source": "s",
            "origin": "/s",
            "requests": [["zone.put", ZONE], ["object.put", {"id": 7, "sphere": 1}]],
        },
    ],
]
QUESTIONS = [
    ["object.put", {"id": "b", "mesh": "rock"}],
    ["check", {"mesh": "rock", **POSE, "explain": True}],
    ["check", {"mesh": "rock", "position": [2, 0, 0], **RULES}],
    ["check", {"mesh": "rock", "mode": "sampled", "stride": 2}],
    ["check", {"capsule": [0.5, 2.0], "position": [0, 2, 0], **RULES}],
    ["overlap", {"box": [1, 1.0, 1], "matrix": MATRIX}],
    ["contains", {"points": POINTS}],
    ["raycast", {"from": [0, 9, 0], "to": [0.5, -9.0, 0.5]}],
    ["locate", {"points": POINTS}],
    ["mesh.get", {"name": "rock"}],
    ["object.list", {"after": "a", "limit": 5}],
    ["backup", {"offset": 0}],
]
PATCH = ["terrain.patch", {"name": "land", "column": 1, "row": 0, "heights": [[3.0]], "filled": [[1, 0]]}]
COPY = ["world.create", {"world": "w", "from": "default"}]
OTHERS = [
    PATCH,
    ["mesh.put", {"name": "rock", "vertices": CORNERS, "triangles": FACES[1:]}],
    COPY,
    [
        "place",
        {"pieces": [{"id": 1, "sphere": 1.0}, {"id": 2, "mesh": "rock", **POSE}], "replace": True, **RULES},
    ],
    [
        "check",
        {
            "sphere": 2.0,
            "extra": [{"id": "p", "capsule": [1, 3]}],
            "ignore": ["a"],
            "mask": -2,
            "tolerance": 0.1,
        },
    ],
    ["in_polygon", {"rings": [CORNERS], "points": POINTS, "matrix": MATRIX, "axes": "xz"}],
    [
        "mesh.put",
        {"name": "rock", "vertices": struct.pack("<24f", *COORDINATES), "hull": True, "solid": False},
    ],
    ["mesh.get", {"name": "land", "column": 1, "row": 0, "columns": 2, "rows": 2}],
    ["batch", {"source": "s", "more": True, "requests": [PATCH, ["mesh.delete", {"name": "rock"}]]}],
    ["world.create", {"world": "v", "up": "z", "tolerance": 0.2}],
    ["world.delete", {"world": "w"}],
    ["restore", {"data": b"canplace", "offset": 0, "more": True, "replace": True}],
    ["auth", {"token": "secret"}],
    *[
        [name, {"id": name[0] if name[0] == "z" else "a"}]
        for name in ("zone.get", "zone.delete", "object.get", "object.delete")
    ],
    *[[name, {}] for name in ("info", "world.list", "mesh.list", "zone.list", "source.list")],
]

RESULT = {
    "ok": True,
    "revision": 300,
    "bounds": POINTS[:2],
    "samples": [[POINTS[0], "free"]],
    "indices": bytes(12),
}
RESULT |= {"items": [{**ZONE, **POSE, "matrix": MATRIX}], "results": [["a"], 1, None], **ZONE}


def pack(requests: list) -> bytes:
    return b"".join(msgpack.packb([0, 1, method, [arguments]]) for method, arguments in requests)


def backup(program: str, requests: list) -> bytes:
    """The backup of the world that the requests make, less its checksum."""
    with subprocess.Popen(
        [program, "--memory", "--listen", "127.0.0.1:0"], stderr=subprocess.PIPE, text=True
    ) as daemon:
        try:
            address = next(
                found[1] for line in daemon.stderr or () if (found := re.search(r"listening on (\S+)", line))
            )
            with canplace.Client(address) as client:
                for method, arguments in requests:
                    client.call(method, **arguments)
                return client.call("backup")["data"][:-16]
        finally:
            daemon.terminate()


def lines(prefix: str, rows: list, add: int = 0) -> str:
    return "".join(prefix + " ".join(str(number + add) for number in row) + "\n" for row in rows)


def ply(form: str) -> str:
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    return f"ply\nformat {form} 1.0\nelement vertex 8\n{axes}element face 6\nproperty list uchar int vertex_indices\nend_header\n"


def gltf(buffer: dict) -> str:
    sparse = {"count": 1, "indices": {"bufferView": 1, "componentType": 5121}, "values": {"bufferView": 0}}
    instancing = {"attributes": {"TRANSLATION": 0, "SCALE": 0}}
    return json.dumps(
        {
            "extensionsRequired": ["KHR_mesh_quantization"],
            "scenes": [{"nodes": [0]}],
            "nodes": [
                {"mesh": 0, "rotation": [0, 0, 0, 1], "extensions": {"EXT_mesh_gpu_instancing": instancing}}
            ],
            "meshes": [
                {"name": "m", "primitives": [{"attributes": {"POSITION": n}, "indices": 1} for n in (0, 2)]}
            ],
            "accessors": [
                {
                    "bufferView": 0,
                    "componentType": 5126,
                    "count": 8,
                    "type": "VEC3",
                    "min": [-1] * 3,
                    "max": [1] * 3,
                },
                {"bufferView": 1, "componentType": 5121, "count": 36, "type": "SCALAR"},
                {
                    "bufferView": 0,
                    "componentType": 5122,
                    "count": 8,
                    "type": "VEC3",
                    "normalized": True,
                    "byteOffset": 2,
                },
                {"bufferView": 0, "componentType": 5122, "count": 8, "type": "VEC3", "sparse": sparse},
            ],
            "bufferViews": [
                {"buffer": 0, "byteLength": 96, "byteStride": 12},
                {"buffer": 0, "byteOffset": 96, "byteLength": 36},
            ],
            "buffers": [{"byteLength": 132, **buffer}],
        },
        separators=(",", ":"),
    )


def files() -> dict[str, list]:
    """Samples of each kind, in the order of fuzz_import.c."""
    body, text = struct.pack("<24f36B", *COORDINATES, *INDICES), gltf({}).ljust(1000).encode()
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(body), b"BIN") + body
    png = [b"IHDR" + struct.pack(">2I5B", 2, 2, 16, 0, 0, 0, 0), b"IDAT" + zlib.compress(bytes(10)), b"IEND"]
    facets = [[CORNERS[index] for index in face] for face in FACES]
    obj = (
        "o Wall-convcol\n"
        + lines("v ", CORNERS)
        + "g a\n"
        + lines("f ", QUADS, 1)
        + "o UCX_b\nf -1/1 -2//1 \\\n-3\n"
    )
    world = {
        "scale": 2,
        "meshes": [{"file": "a.obj", "name": "m", "hull": True, "up": "z", "mirror": "x"}],
        "levels": ["a.ply", {"file": "a.stl", "matrix": MATRIX, "layer": 2}],
        "terrain": [
            {"file": "a.raw", "size": [9, 9, 9], "columns": 3, "byte_order": "big", "flip_rows": True}
        ],
        "objects": [{"id": 1, "mesh": "m", **POSE}, {"id": "c", "capsule": [1, 3]}],
        "zones": [
            ZONE,
            {"file": "a.geojson", "scale": [1, -1], "offset": [1, 2], "id_property": "max"},
            "zones.obj",
        ],
    }
    shapes = [{"type": "Polygon", "coordinates": RINGS}, {"type": "MultiPolygon", "coordinates": [RINGS]}]
    feature = {
        "type": "Feature",
        "properties": {"max": 3},
        "geometry": {"type": "GeometryCollection", "geometries": shapes},
    }
    return {
        "a.obj": [obj, obj.encode("utf-16")],
        "zones.obj": [lines("v ", CORNERS) + "o a\nf 1 2 6 5\no b\nl 3 4 8\nl 8 7 3\n"],
        "a.ply": [
            ply("ascii") + lines("", CORNERS) + lines("4 ", QUADS),
            ply("binary_little_endian").encode()
            + body[:96]
            + b"".join(struct.pack("<B4i", 4, *quad) for quad in QUADS),
        ],
        "a.stl": [
            "solid a\n"
            + "".join(f"facet\nouter loop\n{lines('vertex ', f)}endloop\nendfacet\n" for f in facets[:3])
            + "endsolid\n",
            struct.pack("<80xI", 12) + b"".join(struct.pack("<12x9f2x", *sum(facet, [])) for facet in facets),
        ],
        "a.gltf": [
            gltf({"uri": "data:;base64," + base64.b64encode(body).decode()}),
            gltf({"uri": "%61.glb"}),
        ],
        "a.glb": [struct.pack("<4s2I", b"glTF", 2, 12 + len(chunks)) + chunks],
        "a.fbx": ["; FBX 7.4.0\n"],
        "a.json": [json.dumps(world)],
        "a.geojson": [json.dumps({"type": "FeatureCollection", "features": [feature]})],
        "a.raw": [struct.pack("<9H", *range(250, 259))],
        "a.png": [
            b"\x89PNG\r\n\x1a\n"
            + b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in png)
        ],
        "N44W072.hgt": [struct.pack(">9h", -32768, *range(8))],
    }


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def main(program: str, folder: Path) -> None:
    write(folder / "furniture", pack(FURNITURE))
    write(folder / "questions", pack(QUESTIONS))
    corpora = {
        "requests": [pack([request]) for request in FURNITURE + QUESTIONS + OTHERS],
        "mesh": [struct.pack("3B24b36B", flags, 0, 7, *COORDINATES, *INDICES) for flags in (0, 2, 4)]
        + [
            struct.pack("<3B24f36B", 1, 0, 7, *COORDINATES, *INDICES),
            struct.pack("3B26b", 8, 0, 7, *COORDINATES, 1, 1),
        ],
        "backup": [backup(program, FURNITURE), backup(program, FURNITURE + [COPY, PATCH])],
        "import": [],
        "texts": [bytes([0, kind]) + text for kind in range(18) for text in (b"1,2.5 3,4;5", b"~0x5")]
        + [b"\1\0" + pack(OTHERS[:3]), b"\1\0" + json.dumps(PATCH).encode() + b"\r\n"]
        + [b"\2\0# Tokens.\r\n0123456789abcdef write\n\tfedcba9876543210 read a b # Two.\n"]
        + [bytes([3, call]) + msgpack.packb([1, 1, None, RESULT]) for call in range(29)],
    }
    for kind, (name, samples) in enumerate(files().items()):
        samples = [sample.encode() if isinstance(sample, str) else sample for sample in samples]
        write(folder / "kit" / name, samples[0])
        corpora["import"] += [bytes([kind]) + sample for sample in samples]
    for target, seeds in corpora.items():
        for index, seed in enumerate(seeds):
            write(folder / "corpus" / target / f"seed-{index}", seed)


main(sys.argv[1], Path(sys.argv[2]))
