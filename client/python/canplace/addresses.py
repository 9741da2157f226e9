"""The daemons that a client may ask, in the order that all clients share."""

from __future__ import annotations

import ipaddress
import re
import socket
import ssl
import time

# How long a daemon that failed is avoided, and an edit is waited for.
MEMORY_SECONDS = 60


class Address:
    def __init__(self, text: str) -> None:
        found = re.fullmatch(r"((?i:tls)://)?\[?([^/ ]+?)\]?:([0-9]+)", text)
        if not found or not 0 < int(found[3]) < 65536:
            raise ValueError(f"the address {text!r} is not HOST:PORT or tls://HOST:PORT")
        self.text, self.tls, self.host, self.port = text, bool(found[1]), found[2], int(found[3])
        self._avoided_until = 0.0

    def avoid(self) -> None:
        self._avoided_until = time.monotonic() + MEMORY_SECONDS

    def rank(self, world: bytes) -> tuple[float, int]:
        """The lowest comes first."""
        score = 0xCBF29CE484222325
        for byte in self.text.encode() + b"\0" + world:
            score = (score ^ byte) * 0x100000001B3 % 2**64
        score = (score ^ score >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        score = (score ^ score >> 27) * 0x94D049BB133111EB % 2**64
        return self._avoided_until * (self._avoided_until > time.monotonic()), -(score ^ score >> 31)

    def is_private(self, host: str) -> bool:
        """Whether nobody can listen in on a connection to this number of the host."""
        return self.tls or ipaddress.ip_address(re.sub(r"^::ffff:(?=.*\.)", "", host)).is_loopback

    def dial(self, timeout: float, tls: ssl.SSLContext | None, must_be_private: bool) -> socket.socket | None:
        """None, with nothing sent, if it must be private and is not."""
        failure = None
        for *_, peer in socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM):
            if must_be_private and not self.is_private(str(peer[0])):
                continue
            try:
                link = socket.create_connection((str(peer[0]), self.port), timeout)
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return tls.wrap_socket(link, server_hostname=self.host) if tls and self.tls else link
            except OSError as cause:
                failure = failure if isinstance(failure, ssl.SSLError) else cause
        if failure:
            raise failure
        return None
