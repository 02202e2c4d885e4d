"""Traces the standard `random` module."""

from __future__ import annotations

import _random
import contextlib
import functools
import inspect
import random
import struct
import weakref
from collections.abc import Iterator
from typing import Any

from tensorand._intercept._trace._methods import (
    Call,
    Library,
    Start,
    Watched,
    Write,
    rebound,
    replaced,
)

_NO_DRAWS = ("Random", "SystemRandom", "getstate", "seed", "setstate")
_DISTRIBUTIONS = {"random": "uniform", "gauss": "normal", "shuffle": "permutation"}
_PARAMETERS = {"a": "low", "b": "high", "mu": "mean", "sigma": "std"}
_POPULATIONS = ("population", "seq", "x")  # These are data, and only their length moves a draw.
_WORDS = struct.Struct("<625I")

_seeds: weakref.WeakKeyDictionary[random.Random, int | None] = weakref.WeakKeyDictionary()


def _start(generator: random.Random, _: str) -> Start | None:
    if isinstance(generator, random.SystemRandom):
        return None  # It has no state, and what it draws may be a secret.
    words, spare = _random.Random.getstate(generator), vars(generator).get("gauss_next")
    seed = _seeds.get(generator) if type(generator) is random.Random else None
    return Start("python", _WORDS.pack(*words) + repr(spare).encode(), seed)


@functools.cache
def _parameters_of(name: str) -> dict[str, Any]:
    """With their defaults."""
    _, *parameters = inspect.signature(
        inspect.unwrap(getattr(random.Random, name))
    ).parameters.values()
    return {one.name: one.default for one in parameters}


def _call(name: str, result: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    defaults = _parameters_of(name)
    given = {**defaults, **dict(zip(defaults, args, strict=False)), **kwargs}
    parameters = {_PARAMETERS.get(key, key): one for key, one in given.items() if one is not None}
    dtype = "float64" if isinstance(result, float) else "int64"
    for key in _POPULATIONS:
        if key in parameters:
            parameters["population"], dtype = len(parameters.pop(key)), "int64"
    if name == "random":
        parameters = {"low": 0, "high": 1}
    shape = [parameters.pop("population")] if name == "shuffle" else []
    return Call(_DISTRIBUTIONS.get(name, name), parameters, shape, dtype)


@contextlib.contextmanager
def followed(write: Write) -> Iterator[None]:
    library, usual_seed = Library("random", _start, _call), random.Random.seed

    @functools.wraps(usual_seed)
    def seed(self: random.Random, a: Any = None, *args: Any, **kwargs: Any) -> None:
        usual_seed(self, a, *args, **kwargs)
        if type(self) is random.Random:
            _seeds[self] = a if type(a) is int and a.bit_length() <= 128 else None

    names = [name for name in random.__all__ if name not in _NO_DRAWS]
    methods = {name: Watched(library, write, getattr(random.Random, name)) for name in names}
    with replaced(random.Random, {**methods, "seed": seed}), rebound(random, [*names, "seed"]):
        yield
