"""MessagePack-RPC over one TCP connection."""

from __future__ import annotations

import os
import socket
import ssl
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import msgpack

from .addresses import MEMORY_SECONDS, Address

_Self = TypeVar("_Self", bound="Connection")
Request = tuple[str, Mapping[str, Any]]

_QUERIES = {"info", "auth", "check", "contains", "overlap", "raycast", "in_polygon", "locate"}
_WORLDLESS = {"info", "auth", "world.list", "backup", "restore"}
_NOT_PRIVATE = "the token would cross the network in the clear; use a tls:// address, or allow_clear_token"
_MESSAGE_BYTES_MAX = 128 << 20
# What is sent before replies are read. It fits a socket's buffers, so neither side waits for the other.
_WINDOW_BYTES = 32 << 10


class Error(Exception):
    """A failed request. `code` is the daemon's, or "disconnected", "timed_out" or "outcome_unknown"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class OutcomeUnknown(Error):
    """An edit was sent and no answer came. The same `place` is safe to repeat."""


_FAILURES = (Error, OSError, ValueError, msgpack.UnpackException)


def _as_error(cause: Exception) -> Error:
    code = "timed_out" if isinstance(cause, TimeoutError) else "disconnected"
    return cause if isinstance(cause, Error) else Error(code, str(cause))


def _world_of(method: str, arguments: Mapping[str, Any]) -> bytes | None:
    world = "default" if arguments.get("world") is None else arguments["world"]
    return None if method in _WORLDLESS else world if isinstance(world, bytes) else str(world).encode()


def _plain(value: Any) -> Any:
    """Makes numpy's arrays and numbers, Blender's vectors and matrices, and any iterable packable."""
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _is_edit(method: str) -> bool:
    return method not in _QUERIES and not method.endswith((".get", ".list"))


class _Queued(NamedTuple):
    id: int
    method: str
    world: bytes | None
    more: bool
    packed: bytes


def _windows(queued: list[_Queued]) -> Iterator[list[_Queued]]:
    first = size = 0
    for index, request in enumerate(queued):
        if size and size + len(request.packed) > _WINDOW_BYTES:
            yield queued[first:index]
            first, size = index, 0
        size += len(request.packed)
    yield queued[first:]


class Connection:
    """For one thread. Connects at the first request, and again after a loss; never sends a request twice."""

    def __init__(
        self,
        address: str = "127.0.0.1:7477",
        *,
        timeout: float = 10,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        allow_clear_token: bool = False,
    ) -> None:
        """`address` is HOST:PORT or tls://HOST:PORT, or several between commas that share a store."""
        self.address = address
        self._addresses = [Address(text.strip()) for text in address.split(",")]
        self._current = self._addresses[0]
        wants_tls = any(one.tls for one in self._addresses)
        self._tls = ssl.create_default_context(cafile=ca_file) if wants_tls else None
        self._token = token
        self._is_private = False  # Of the socket.
        self._allows_clear_token = allow_clear_token
        self._world: bytes | None = None  # That of the first request in a world, which orders the addresses.
        self._edits: dict[
            bytes, tuple[int, float]
        ] = {}  # Each world's last revision and its time; oldest first.
        self._timeout = timeout
        self._socket: socket.socket | None = None
        self._packer = msgpack.Packer(default=_plain)
        self._last_id = 0
        self._holds_batch = False  # The daemon holds parts of a batch, which a new connection would lack.

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def call(self, method: str, /, **arguments: Any) -> Any:
        """Any method; returns its result map. Write `from_` for the argument `from`."""
        [result] = self.pipeline([(method, arguments)])
        if isinstance(result, Error):
            raise result
        return result

    def pipeline(self, requests: Iterable[Request]) -> list[Any]:
        """Sends many requests in few round trips. Gives each one's result map, or its Error."""
        queued = [self._pack(*request) for request in requests]
        results: list[Any] = []
        sent = 0
        try:
            link = self._connect(queued)
            for window in _windows(queued):
                sent += len(window)
                link.sendall(b"".join(request.packed for request in window))
                for request in window:
                    results.append(self._receive(link, request.id))
                    self._heed(request, results[-1])
        except _FAILURES as cause:
            self.close()
            if sent:
                self._current.avoid()
            error = _as_error(cause)
            message = f"{self._current.text}: {error.message}" if sent else error.message
            for request in queued[len(results) :]:
                unknown = len(results) < sent and _is_edit(request.method)
                results.append(
                    OutcomeUnknown("outcome_unknown", message) if unknown else Error(error.code, message)
                )
                self._holds_batch &= request.method != "batch"
        except BaseException:  # After Ctrl-C, a late reply must not answer the next request.
            self.close()
            raise
        return results

    def _pack(self, method: str, arguments: Mapping[str, Any]) -> _Queued:
        self._last_id = (self._last_id + 1) % 2**32
        named = {"from" if name == "from_" else name: value for name, value in arguments.items()}
        packed = self._packer.pack([0, self._last_id, method, [named]])
        if len(packed) > _MESSAGE_BYTES_MAX:
            raise Error("too_large", f"the request has {len(packed)} bytes, over {_MESSAGE_BYTES_MAX}")
        if method == "auth":
            if self._socket and not (self._allows_clear_token or self._is_private):
                raise Error("unauthorized", _NOT_PRIVATE)
            self._token = named.get("token")
        world = _world_of(method, named)
        self._world = self._world or world
        return _Queued(self._last_id, method, world, bool(named.get("more")), packed)

    def _heed(self, request: _Queued, result: Any) -> None:
        failed = isinstance(result, Error)
        if request.method == "batch":
            self._holds_batch = request.more and not failed
        if failed and result.code == "unavailable":
            self._current.avoid()
        if not failed and request.world and _is_edit(request.method):
            self._edits.pop(request.world, None)
            if "revision" in result and request.method != "world.delete":
                self._edits[request.world] = result["revision"], time.monotonic()
            self._forget_old_edits()

    def _forget_old_edits(self) -> None:
        while (
            self._edits
            and self._edits[world := next(iter(self._edits))][1] < time.monotonic() - MEMORY_SECONDS
        ):
            del self._edits[world]

    def _ranked(self) -> list[Address]:
        return sorted(self._addresses, key=lambda address: address.rank(self._world or b"default"))

    def _keeps(self, link: socket.socket, queued: list[_Queued]) -> bool:
        may_move = len(self._addresses) > 1 and not self._holds_batch and any(one.world for one in queued)
        if may_move and self._ranked()[0] is not self._current:
            return False
        link.setblocking(False)
        try:
            link.recv(1)  # Anything but "would block" means that the daemon has left.
        except (BlockingIOError, ssl.SSLWantReadError):
            link.settimeout(self._timeout)
            return True
        except OSError:
            pass
        return False

    def _connect(self, queued: list[_Queued]) -> socket.socket:
        if self._socket and self._keeps(self._socket, queued):
            return self._socket
        self.close()
        if self._holds_batch and any(request.method == "batch" for request in queued):
            raise Error("disconnected", "the earlier parts of the batch were lost with their connection")
        code, causes, ranked = "", [], self._ranked()
        for self._current in ranked:
            try:
                return self._open(self._timeout if self._current is ranked[-1] else min(self._timeout, 2))
            except _FAILURES as cause:
                self.close()
                self._current.avoid()
                error = _as_error(cause)
                code = code if code == "unauthorized" else error.code
                causes.append(f"{self._current.text}: {error.message}")
        raise Error(code, "cannot connect to " + "; nor to ".join(causes))

    def _open(self, patience: float) -> socket.socket:
        """Connects, presents the token, and waits until the daemon has this client's latest edits."""
        link = self._socket = self._current.dial(
            patience, self._tls, bool(self._token) and not self._allows_clear_token
        )
        if not link:
            raise Error("unauthorized", _NOT_PRIVATE)
        self._is_private = self._current.is_private(link.getpeername()[0])
        self._unpacker = msgpack.Unpacker(max_buffer_size=0)
        if self._token:
            self._ask(link, "auth", token=self._token)
        link.settimeout(self._timeout)
        self._forget_old_edits()
        if self._edits and self._ask(link, "info").get("store") == "memory":
            self._edits.clear()  # It has started afresh, and will never have them.
        for world, (revision, _) in self._edits.items():
            self._ask(link, "object.list", world=world, limit=1, min_revision=revision)
        return link

    def _ask(self, link: socket.socket, method: str, **arguments: Any) -> Any:
        link.sendall(self._packer.pack([0, 0, method, [arguments]]))
        result = self._receive(link, 0)
        if isinstance(result, Error) and (method == "auth" or result.code == "unavailable"):
            raise result
        return {} if isinstance(result, Error) else result

    def _receive(self, link: socket.socket, request_id: int) -> Any:
        while (reply := next(self._unpacker, None)) is None:
            if not (data := link.recv(1 << 16)):
                raise ConnectionError("the daemon closed the connection")
            self._unpacker.feed(data)
        if isinstance(reply, list) and len(reply) == 4 and reply[:2] == [1, request_id]:
            error, result = reply[2:]
            if error is None and isinstance(result, dict):
                return result
            if isinstance(error, list) and len(error) >= 2:
                return Error(*error[:2])
        raise ConnectionError("the peer does not speak canplace's protocol")
