"""Traces NumPy's `Generator`, its `RandomState` and the functions of `numpy.random`."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorand._intercept._trace._methods import (
    Call,
    Library,
    Start,
    Watched,
    Write,
    rebound,
    replaced,
)

_NO_DRAWS = ("bit_generator", "get_state", "seed", "set_state", "spawn")
_TWISTER_BYTES = 625 * 4  # its words and its place among them

# The methods that have a like in the frameworks: its name, and the parameters with their defaults.
_UNIT, _STANDARD = {"low": 0, "high": 1}, {"mean": 0, "std": 1}
_INTEGERS = {"low": None, "high": None, "size": None, "dtype": None, "endpoint": False}
_FORMS: dict[str, tuple[str, dict[str, Any]]] = {
    "uniform": ("uniform", _UNIT),
    "normal": ("normal", _STANDARD),
    "lognormal": ("log_normal", _STANDARD),
    "exponential": ("exponential", {"scale": 1}),
    "gamma": ("gamma", {"concentration": None, "scale": 1}),
    "beta": ("beta", {"a": None, "b": None}),
    "poisson": ("poisson", {"rate": 1}),
    "binomial": ("binomial", {"n": None, "p": None}),
    "randint": ("randint", _INTEGERS),
    "integers": ("randint", _INTEGERS),
    "choice": (
        "choice",
        {"a": None, "size": None, "replace": True, "p": None, "axis": 0, "shuffle": True},
    ),
    "shuffle": ("permutation", {"x": None, "axis": 0}),
    "permutation": ("permutation", {"x": None, "axis": 0}),
    "permuted": ("permuted", {"x": None, "axis": None}),
}
_RENAMED = {"loc": "mean", "sigma": "std", "shape": "concentration", "lam": "rate"}
# These take only what their result shows.
_FIXED = {
    **dict.fromkeys(["rand", "random", "random_sample"], ("uniform", _UNIT)),
    **dict.fromkeys(["randn", "standard_normal"], ("normal", _STANDARD)),
}
_SHOWN_BY_RESULT = ("size", "dtype", "out")
_WITHOUT_NORMALS = frozenset(
    ["rand", "random", "random_sample", "uniform", "randint", "choice", "shuffle", "permutation"]
)


def _flat(state: Any) -> bytes:
    if isinstance(state, dict):
        return b" ".join(map(_flat, state.values()))
    return state.tobytes() if isinstance(state, np.ndarray) else str(state).encode()


def _seed_of(bits: Any, state: bytes) -> int | None:
    if type(entropy := getattr(bits.seed_seq, "entropy", None)) is int:
        return entropy if entropy.bit_length() <= 128 else None
    # `seed(n)` makes n a twister's first word, and the second is made from it.
    first, second = (int.from_bytes(state[i : i + 4], "little") for i in (0, 4))
    return first if second == (1812433253 * (first ^ first >> 30) + 1) % 2**32 else None


def _start(generator: Any, method: str) -> Start:
    is_legacy = isinstance(generator, np.random.RandomState)
    bits = generator._bit_generator
    if type(bits) is np.random.MT19937:  # Its `state` takes many times as long as a draw.
        state = ctypes.string_at(bits.ctypes.state_address, _TWISTER_BYTES)
    else:
        state = _flat(bits.state)
    if is_legacy and method not in _WITHOUT_NORMALS:
        whole = np.random.RandomState.get_state(generator, legacy=False)
        state += repr(whole["gauss"]).encode() if whole["has_gauss"] else b""
    stream, usual = ("numpy-legacy", "MT19937") if is_legacy else ("numpy", "PCG64")
    if (engine := type(bits).__name__) != usual:
        stream += f" on {engine}"
    return Start(stream, state, _seed_of(bits, state))


def _length(population: Any, axis: int) -> int:
    """Its items are data, and only their number moves a draw."""
    if isinstance(population, np.ndarray) and population.ndim:
        return int(population.shape[axis])
    if axis:
        return int(np.shape(population)[axis])
    try:
        return len(population)
    except TypeError:
        return int(population)


def _call(method: str, result: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    is_array = isinstance(result, np.ndarray)
    shape = result.shape if is_array else ()
    dtype = "float64" if isinstance(result, float) else "int64"
    if is_array or isinstance(result, np.generic):
        dtype = result.dtype.name
    if kwargs.get("dtype") is not None:  # A single float32 comes back as Python's float.
        dtype = np.dtype(kwargs["dtype"]).name
    if method in _FIXED:
        return Call(*_FIXED[method], shape, dtype)
    name, defaults = _FORMS.get(method, (method, {}))
    names = [*defaults, "size"] if defaults else map(str, range(len(args)))
    given = {**defaults, **dict(zip(names, args, strict=False))}
    given.update((_RENAMED.get(key, key) if defaults else key, one) for key, one in kwargs.items())
    if name == "normal" and "scale" in given:
        given["std"] = given.pop("scale")
    elif name == "randint":
        low, high = (0, given["low"]) if given["high"] is None else (given["low"], given["high"])
        high = int(high) if np.isscalar(high) else np.asarray(high)  # type: ignore[arg-type]
        given = {"low": low, "high_inclusive": high - (0 if given["endpoint"] else 1)}
    elif name == "permutation":
        along = {"axis": given["axis"]} if given["axis"] else {}
        return Call(name, along, [_length(given["x"], given["axis"])], "int64")
    elif name == "permuted":
        return Call(name, {"axis": given["axis"]}, shape, "int64")
    elif name == "choice":
        given["population"] = _length(given.pop("a"), given.pop("axis"))
        shape, dtype = () if given["size"] is None else np.ravel(given["size"]).tolist(), "int64"
    parameters = {
        key: one for key, one in given.items() if key not in _SHOWN_BY_RESULT and one is not None
    }
    return Call(name, parameters, shape, dtype)


def _draws_of(owner: type) -> list[str]:
    return [name for name in vars(owner) if name[0] != "_" and name not in _NO_DRAWS]


@contextlib.contextmanager
def followed(write: Write) -> Iterator[None]:
    library = Library("numpy", _start, _call)
    with contextlib.ExitStack() as stack:
        for owner in (np.random.Generator, np.random.RandomState):
            methods = {
                name: Watched(library, write, vars(owner)[name]) for name in _draws_of(owner)
            }
            stack.enter_context(replaced(owner, methods))
        stack.enter_context(rebound(np.random, _draws_of(np.random.RandomState)))
        yield
