"""How to reach the servers: a client's arguments, with the environment for those left out."""

from __future__ import annotations

import ipaddress
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from tensorand import _arguments
from tensorand._errors import InvalidArgumentError

LONGEST_RETRY = 60.0

_Path = str | os.PathLike[str]


class ClientOptions(TypedDict, total=False):
    """A client's keyword arguments. Those of TLS and the token default to TENSORAND_<NAME>."""

    token: str | None
    token_file: _Path | None  # holds only the token; read if `token` is not set
    tls: bool | None  # with the system's roots; any of the next three implies it
    tls_ca: _Path | None  # a PEM file of the roots to trust
    tls_cert: _Path | None  # a PEM file, for a server that asks for a certificate
    tls_key: _Path | None
    insecure: bool | None  # send the token beyond this machine without TLS
    timeout: float | None  # seconds for each call, with its retries; no limit by default
    retry_for: float  # seconds for which a call is retried while no server answers


@dataclass(frozen=True)
class Settings:
    addresses: Sequence[str]
    tls: Sequence[bytes | None] | None = field(repr=False)  # the roots, the key and the chain
    metadata: tuple[tuple[str, str], ...] = field(repr=False)
    timeout: float | None
    retry_for: float


def from_environment(name: str) -> str:
    return os.environ.get(f"TENSORAND_{name.upper()}", "")


def resolve(server: str | Sequence[str] | None, options: ClientOptions) -> Settings:
    _arguments.check_keywords(options, ClientOptions.__optional_keys__)

    def given(name: str) -> object:
        value = options.get(name)
        return from_environment(name) if value is None else value

    def is_on(name: str) -> bool:
        return str(given(name)).strip().lower() in ("1", "true", "yes", "t", "y")

    addresses = _addresses(server)
    pems = [_read_pem(name, given(name)) for name in ("tls_ca", "tls_key", "tls_cert")]
    if (pems[1] is None) != (pems[2] is None):
        raise InvalidArgumentError("tls_key: and tls_cert must be given together")
    tls = pems if is_on("tls") or any(pems) else None

    token = given("token") if options.get("token_file") is None else options.get("token")
    if not token:
        token = _read("token_file", given("token_file")).decode("utf-8-sig", errors="replace")
    if not isinstance(token, str) or not all("!" <= letter <= "~" for letter in token.strip()):
        raise InvalidArgumentError("token: may hold only printable ASCII, without spaces")
    token = token.strip()
    exposed = [address for address in addresses if not is_local(address)]
    if token and exposed and tls is None and not is_on("insecure"):
        raise InvalidArgumentError(
            f"token: would travel to {exposed[0]!r} unencrypted; use TLS, or else set insecure"
        )

    retry_for = _arguments.real("retry_for", options.get("retry_for", LONGEST_RETRY))
    if not 0 <= retry_for <= LONGEST_RETRY:
        raise _arguments.refusal("retry_for", retry_for, f"from 0 to {LONGEST_RETRY:g} seconds")
    timeout = options.get("timeout")
    return Settings(
        addresses,
        tls,
        metadata=(("authorization", f"Bearer {token}"),) if token else (),
        timeout=None if timeout is None else _arguments.seconds("timeout", timeout),
        retry_for=retry_for,
    )


def is_local(address: str) -> bool:
    if address.startswith(("unix:", "unix-abstract:")):
        return True
    host = address.rsplit(":", 1)[0].removeprefix("[").removesuffix("]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _addresses(server: str | Sequence[str] | None) -> list[str]:
    if server is None:
        server = from_environment("server") or "127.0.0.1:50051"
    listed = server if isinstance(server, list | tuple) else [server]
    parts = [part.strip() for one in listed for part in _arguments.text("server", one).split(",")]
    if not any(parts):
        raise InvalidArgumentError("server: is required, as HOST:PORT or unix:PATH")
    return [part for part in parts if part]


def _read(name: str, path: object) -> bytes:
    if not isinstance(path, str | os.PathLike) or "-----BEGIN" in str(path):
        raise InvalidArgumentError(f"{name}: must be the path of a file")
    try:
        return Path(path).read_bytes() if path else b""
    except OSError as error:
        raise InvalidArgumentError(f"{name}: cannot read {str(path)!r}: {error.strerror}") from None


def _read_pem(name: str, path: object) -> bytes | None:
    pem = _read(name, path)
    if path and b"-----BEGIN" not in pem:
        raise InvalidArgumentError(f"{name}: {str(path)!r} is not a PEM file")
    return pem or None
