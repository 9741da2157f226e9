"""The methods' arguments, for type checkers. Their meaning is in docs/protocol.md."""

from collections.abc import Iterable
from typing import Literal, TypedDict

Id = str | int
Vector = Iterable[float]
Rows = Iterable[Iterable[float]]
Points = Rows | bytes


class InWorld(TypedDict, total=False):
    world: Id
    min_revision: int  # For queries.


class WorldCreate(TypedDict, total=False):
    up: Literal["y", "z"]
    tolerance: float
    from_: Id


class Page(InWorld, total=False):
    after: Id | None
    limit: int


class Body(TypedDict, total=False):
    mesh: Id
    box: Vector
    sphere: float
    capsule: Vector
    position: Vector
    rotation: Vector
    scale: float | Vector
    matrix: Rows


class Piece(Body, total=False):
    id: Id
    layer: int


class ObjectPut(InWorld, Body, total=False):
    layer: int
    trigger: bool


class Heights(InWorld, total=False):
    heights: Rows | bytes
    columns: int
    holes: Rows


class MeshPut(Heights, total=False):
    vertices: Points
    triangles: Iterable[Iterable[int]] | bytes
    hull: bool
    solid: bool
    spacing: float | Vector
    diagonal: str


class Rectangle(InWorld, total=False):
    column: int
    row: int
    columns: int
    rows: int


class TerrainPatch(Heights, total=False):
    column: int
    row: int
    filled: Rows


class ZonePut(InWorld, total=False):
    min: float
    max: float
    builders: Iterable[Id]
    exclusive: bool


class Batch(InWorld, total=False):
    source: str
    origin: str
    more: bool


class Query(InWorld, total=False):
    mask: int
    triggers: bool


class Filter(Query, total=False):
    ignore: Iterable[Id]


class Overlap(Filter, Body, total=False):
    tolerance: float
    bounds_only: bool


class InPolygon(TypedDict, total=False):
    matrix: Rows
    axes: Literal["xy", "xz", "yz"]


class Clearance(TypedDict, total=False):
    mask: int
    distance: float


class Support(Clearance, total=False):
    max_slope: float


Reach = TypedDict("Reach", {"from": Vector, "distance": float, "mask": int}, total=False)


class Check(Filter, Body, total=False):
    id: Id
    tolerance: float
    plane: Vector
    plane_mask: int
    extra: Iterable[Piece]
    owner: Id
    support: Support
    clearance: Clearance
    reach: Reach
    pieces: Iterable[Piece]
    mode: Literal["exact", "sampled"]
    stride: int
    explain: bool


class Place(Check, total=False):
    layer: int
    replace: bool
