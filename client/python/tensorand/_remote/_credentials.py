"""A client's token and TLS key, which no pickle holds unless it starts a worker."""

from __future__ import annotations

import multiprocessing.context
import os
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tensorand._core._errors import InvalidArgumentError, UnauthenticatedError

_T = TypeVar("_T")

_FILES = ("token_file", "tls_key", "tls_cert")

# Lets a copy in this process, or in a worker that has the original, find its secrets.
_known: weakref.WeakValueDictionary[bytes, Secrets] = weakref.WeakValueDictionary()


@dataclass(frozen=True, repr=False)
class Secrets:
    token: str  # may be empty
    key: tuple[bytes, bytes] | None  # with its certificates, which are renewed together with it


class Credentials:
    """Has the secrets, or reads them at first use from where a new client would."""

    def __init__(
        self,
        name: bytes,
        files: Mapping[str, str],
        has_token: bool,
        has_key: bool,
        secrets: Secrets | None = None,
    ) -> None:
        self._name, self._files = name, files
        self._has_token, self._has_key = has_token, has_key
        self._secrets = _known.get(name) if secrets is None else _known.setdefault(name, secrets)

    @classmethod
    def of(cls, secrets: Secrets, options: Mapping[str, Any]) -> Credentials:
        """`options` are those that the secrets were read with."""
        files = {name: os.path.abspath(options[name]) for name in _FILES if options.get(name)}
        return cls(os.urandom(16), files, bool(secrets.token), bool(secrets.key), secrets)

    @property
    def secrets(self) -> Secrets:
        if self._secrets is None:
            token, key = "", None
            if self._has_token:
                token = self._find("token", read_token, "TENSORAND_TOKEN")
            if self._has_key:
                key = self._find("tls_key", read_key, "TENSORAND_TLS_KEY and TENSORAND_TLS_CERT")
            self._secrets = Secrets(token, key)
        return self._secrets

    def _find(self, field: str, read: Callable[[Mapping[str, Any]], _T], variables: str) -> _T:
        """In the files that the client was given, or else in this process's environment."""
        cause = ""
        for options in (self._files, {}):
            try:
                if found := read(options):
                    return found
            except InvalidArgumentError as error:
                cause = f" ({error})"
        raise UnauthenticatedError(
            f"{field}: a pickled client holds no secret, and this process has none for it{cause}; "
            f"set {variables} here, make the client from files that this process can read, or "
            "give it to each worker as that starts, as in Pool(initializer=keep, initargs=[client])"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # The rule that multiprocessing has for its own key.
        starts_a_worker = multiprocessing.context.get_spawning_popen() is not None
        sent = self._secrets if starts_a_worker else None
        return Credentials, (self._name, self._files, self._has_token, self._has_key, sent)

    def __deepcopy__(self, _: object) -> Credentials:
        return self


def from_environment(name: str) -> str:
    return os.environ.get(f"TENSORAND_{name.upper()}", "")


def given(options: Mapping[str, Any], name: str) -> object:
    value = options.get(name)
    return from_environment(name) if value is None else value


def read_token(options: Mapping[str, Any]) -> str:
    token = given(options, "token") if options.get("token_file") is None else options.get("token")
    if not token:
        token = _read(options, "token_file").decode("utf-8-sig", errors="replace")
    if not isinstance(token, str) or not all("!" <= letter <= "~" for letter in token.strip()):
        raise InvalidArgumentError("token: may hold only printable ASCII, without spaces")
    return token.strip()


def read_key(options: Mapping[str, Any]) -> tuple[bytes, bytes] | None:
    key, chain = read_pem(options, "tls_key"), read_pem(options, "tls_cert")
    if (key is None) != (chain is None):
        raise InvalidArgumentError("tls_key: and tls_cert must be given together")
    return (key, chain) if key and chain else None


def read_pem(options: Mapping[str, Any], name: str) -> bytes | None:
    pem = _read(options, name)
    if (path := given(options, name)) and b"-----BEGIN" not in pem:
        raise InvalidArgumentError(f"{name}: {str(path)!r} is not a PEM file")
    return pem or None


def _read(options: Mapping[str, Any], name: str) -> bytes:
    path = given(options, name)
    if not isinstance(path, str | os.PathLike) or "-----BEGIN" in str(path):
        raise InvalidArgumentError(f"{name}: must be the path of a file")
    try:
        return Path(path).read_bytes() if path else b""
    except OSError as error:
        raise InvalidArgumentError(f"{name}: cannot read {str(path)!r}: {error.strerror}") from None
