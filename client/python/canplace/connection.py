"""MessagePack-RPC over one TCP connection."""

from __future__ import annotations

import socket
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import msgpack

_Self = TypeVar("_Self", bound="Connection")
Request = tuple[str, Mapping[str, Any]]

_QUERIES = {"info", "auth", "check", "contains", "overlap", "raycast", "in_polygon", "locate"}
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


def _plain(value: Any) -> Any:
    """Makes numpy's arrays and numbers, Blender's vectors and matrices, and any iterable packable."""
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _is_edit(method: str) -> bool:
    return method not in _QUERIES and not method.endswith((".get", ".list"))


class _Queued(NamedTuple):
    id: int
    method: str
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

    def __init__(self, address: str = "127.0.0.1:7477", *, timeout: float = 10) -> None:
        host, _, port = address.rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            raise ValueError(f"the address {address!r} is not HOST:PORT")
        self.address = address
        self._peer = (host.strip("[]"), int(port))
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
                    if request.method == "batch":
                        self._holds_batch = request.more and not isinstance(results[-1], Error)
        except (OSError, ValueError, msgpack.UnpackException) as cause:
            self.close()
            code = "timed_out" if isinstance(cause, TimeoutError) else "disconnected"
            for request in queued[len(results) :]:
                unknown = len(results) < sent and _is_edit(request.method)
                kind, name = (OutcomeUnknown, "outcome_unknown") if unknown else (Error, code)
                results.append(kind(name, f"{self.address}: {cause}"))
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
        return _Queued(self._last_id, method, bool(named.get("more")), packed)

    def _connect(self, queued: list[_Queued]) -> socket.socket:
        if self._socket:
            self._socket.setblocking(False)
            try:
                self._socket.recv(1)  # Anything but "would block" means that the daemon has left.
            except BlockingIOError:
                self._socket.settimeout(self._timeout)
                return self._socket
            except OSError:
                pass
            self.close()
        if self._holds_batch and any(request.method == "batch" for request in queued):
            raise ConnectionError("the earlier parts of the batch were lost with their connection")
        self._socket = socket.create_connection(self._peer, self._timeout)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._unpacker = msgpack.Unpacker(max_buffer_size=0)
        return self._socket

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
