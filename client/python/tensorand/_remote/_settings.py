"""How to reach the servers: a client's arguments, with the environment for those left out."""

from __future__ import annotations

import ipaddress
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from tensorand._core import _arguments
from tensorand._core._errors import InvalidArgumentError
from tensorand._remote import _credentials
from tensorand._remote._credentials import Credentials, Secrets, from_environment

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
    tune_process: bool  # have malloc keep up to 32 MiB, in the whole process, for faster streams


@dataclass(frozen=True)
class Settings:
    addresses: Sequence[str]
    tls: bool
    roots: bytes | None = field(repr=False)
    credentials: Credentials
    timeout: float | None
    retry_for: float

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "metadata" in state:  # Pickles of release 0.1.0 hold the secrets themselves.
            token = dict(state.pop("metadata")).get("authorization", "").removeprefix("Bearer ")
            roots, key, chain = state["tls"] or (None, None, None)
            credentials = Credentials.of(
                Secrets(token, (key, chain) if key and chain else None), {}
            )
            state |= {"tls": state["tls"] is not None, "roots": roots, "credentials": credentials}
        vars(self).update(state)


def resolve(server: str | Sequence[str] | None, options: ClientOptions) -> Settings:
    _arguments.check_keywords(options, ClientOptions.__optional_keys__)

    def is_on(name: str) -> bool:
        value = _credentials.given(options, name)
        return str(value).strip().lower() in ("1", "true", "yes", "t", "y")

    addresses = _addresses(server)
    roots, key = _credentials.read_pem(options, "tls_ca"), _credentials.read_key(options)
    tls = bool(is_on("tls") or roots or key)
    token = _credentials.read_token(options)
    exposed = [address for address in addresses if not is_local(address)]
    if token and exposed and not tls and not is_on("insecure"):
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
        roots,
        Credentials.of(Secrets(token, key), options),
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
