"""A typed call for each method. Refusals are results; failures raise Error."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

from . import arguments as a
from .connection import Connection, Request

if TYPE_CHECKING:
    from typing_extensions import Unpack

Map = dict[str, Any]
_Result = TypeVar("_Result", "Verdict", "Hit")


@dataclass(frozen=True)
class Verdict:
    """True only if the answer is ok."""

    ok: bool
    reason: str | None = None
    object: str | None = None
    zone: str | None = None
    piece: int | None = None
    point: list[float] | None = None
    distance: float | None = None
    slope: float | None = None
    supports: list[str] | None = None
    bounds: list[list[float]] | None = None
    candidates: list[str] | None = None
    blockers: list[str] | None = None
    samples: list[Any] | None = None
    revision: int | None = None

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True)
class Hit:
    object: str
    point: list[float]
    normal: list[float]
    distance: float


def _read(kind: type[_Result], result: Map) -> _Result:
    """Leaves out what a newer daemon adds."""
    return kind(**{name: value for name, value in result.items() if name in kind.__dataclass_fields__})


class Client(Connection):
    def info(self) -> Map:
        return cast(Map, self.call("info"))

    def world_list(self) -> list[Map]:
        return list(self.call("world.list")["worlds"])

    def world_create(self, world: a.Id, **more: Unpack[a.WorldCreate]) -> None:
        self.call("world.create", world=world, **more)

    def world_delete(self, world: a.Id) -> None:
        self.call("world.delete", world=world)

    def mesh_put(self, name: a.Id, **more: Unpack[a.MeshPut]) -> Map:
        return cast(Map, self.call("mesh.put", name=name, **more))

    def mesh_get(self, name: a.Id, **more: Unpack[a.Rectangle]) -> Map:
        return cast(Map, self.call("mesh.get", name=name, **more))

    def mesh_delete(self, name: a.Id, **more: Unpack[a.InWorld]) -> None:
        self.call("mesh.delete", name=name, **more)

    def terrain_patch(self, name: a.Id, **more: Unpack[a.TerrainPatch]) -> None:
        self.call("terrain.patch", name=name, **more)

    def object_put(self, id: a.Id, **more: Unpack[a.ObjectPut]) -> None:
        self.call("object.put", id=id, **more)

    def object_get(self, id: a.Id, **more: Unpack[a.InWorld]) -> Map:
        return cast(Map, self.call("object.get", id=id, **more))

    def object_delete(self, id: a.Id, **more: Unpack[a.InWorld]) -> None:
        self.call("object.delete", id=id, **more)

    def zone_put(self, id: a.Id, rings: Iterable[a.Rows], **more: Unpack[a.ZonePut]) -> Verdict:
        return _read(Verdict, self.call("zone.put", id=id, rings=rings, **more))

    def zone_get(self, id: a.Id, **more: Unpack[a.InWorld]) -> Map:
        return cast(Map, self.call("zone.get", id=id, **more))

    def zone_delete(self, id: a.Id, **more: Unpack[a.InWorld]) -> None:
        self.call("zone.delete", id=id, **more)

    def items(
        self, kind: Literal["mesh", "object", "zone", "source"], **more: Unpack[a.Page]
    ) -> Iterator[Map]:
        """Goes through every page of that kind's list."""
        while True:
            page = self.call(f"{kind}.list", **more)
            yield from page["items"]
            more["after"] = page.get("next")
            if more["after"] is None:
                return

    def batch(self, requests: Iterable[Request], **more: Unpack[a.Batch]) -> Map:
        return cast(Map, self.call("batch", requests=requests, **more))

    def check(self, **more: Unpack[a.Check]) -> Verdict:
        return _read(Verdict, self.call("check", **more))

    def place(self, **more: Unpack[a.Place]) -> Verdict:
        return _read(Verdict, self.call("place", **more))

    def contains(self, points: a.Points, **more: Unpack[a.Query]) -> list[str | None]:
        return list(self.call("contains", points=points, **more)["results"])

    def overlap(self, **more: Unpack[a.Overlap]) -> list[str]:
        return list(self.call("overlap", **more)["objects"])

    def raycast(self, from_: a.Vector, to: a.Vector, **more: Unpack[a.Filter]) -> Hit | None:
        result = self.call("raycast", from_=from_, to=to, **more)
        return None if result.get("object") is None else _read(Hit, result)

    def in_polygon(self, rings: Iterable[a.Rows], points: a.Points, **more: Unpack[a.InPolygon]) -> list[int]:
        """For each point: 0 outside, 1 inside, 2 on the boundary."""
        return list(self.call("in_polygon", rings=rings, points=points, **more)["results"])

    def locate(self, points: a.Points, **more: Unpack[a.InWorld]) -> list[list[str]]:
        return list(self.call("locate", points=points, **more)["results"])
