"""Turns Python values into the wire's. What the wire can carry is left for the kernels to check."""

from __future__ import annotations

import contextlib
import operator
import reprlib
from collections.abc import Iterable
from typing import Any, SupportsFloat, SupportsIndex

import ml_dtypes
import numpy as np
from google.protobuf.duration_pb2 import Duration

from tensorand._core._errors import HabitWarning, InvalidArgumentError
from tensorand._core._storage import check_readable
from tensorand.v1 import tensor_pb2

ShapeLike = SupportsIndex | Iterable[SupportsIndex]

INT64 = range(-(2**63), 2**63)
UINT64 = range(2**64)

SHAPE_COMES_FIRST = "the argument order here has the shape first, where NumPy's has it last"

_DTYPE_NAMES = {
    tensor_pb2.DTYPE_BOOL: ("bool", "bool_"),
    tensor_pb2.DTYPE_INT8: ("int8",),
    tensor_pb2.DTYPE_UINT8: ("uint8",),
    tensor_pb2.DTYPE_INT16: ("int16", "i16", "short"),
    tensor_pb2.DTYPE_INT32: ("int32", "i32"),
    tensor_pb2.DTYPE_INT64: ("int64", "i64", "long"),
    tensor_pb2.DTYPE_FLOAT16: ("float16", "f16", "fp16", "half"),
    tensor_pb2.DTYPE_BFLOAT16: ("bfloat16", "bf16"),
    tensor_pb2.DTYPE_FLOAT32: ("float32", "f32", "fp32", "float"),
    tensor_pb2.DTYPE_FLOAT64: ("float64", "f64", "fp64", "double"),
    tensor_pb2.DTYPE_COMPLEX64: ("complex64", "c64", "cfloat"),
    tensor_pb2.DTYPE_COMPLEX128: ("complex128", "c128", "cdouble"),
    tensor_pb2.DTYPE_UINT16: ("uint16",),
    tensor_pb2.DTYPE_UINT32: ("uint32",),
    tensor_pb2.DTYPE_UINT64: ("uint64",),
    tensor_pb2.DTYPE_FLOAT8_E4M3FN: ("float8_e4m3fn",),
    tensor_pb2.DTYPE_FLOAT8_E5M2: ("float8_e5m2",),
}
_DTYPES = {name: dtype for dtype, names in _DTYPE_NAMES.items() for name in names}

NUMPY_DTYPES: dict[int, np.dtype[Any]] = {
    dtype: np.dtype(getattr(ml_dtypes, names[0], names[0])) for dtype, names in _DTYPE_NAMES.items()
}
_FROM_NUMPY = {NUMPY_DTYPES[dtype]: dtype for dtype in _DTYPE_NAMES}
# What NumPy means by a name, and what others do.
_READINGS = {
    "i8": ("int64", "int8"),
    "u8": ("uint64", "uint8"),
    "float": ("float64", "float32"),
    "int": ("int64", "int32"),
}

LAYOUT_NAMES = {
    tensor_pb2.LAYOUT_ROW_MAJOR: ("row-major", "c", "nchw"),
    tensor_pb2.LAYOUT_COLUMN_MAJOR: ("column-major", "f", "fortran"),
    tensor_pb2.LAYOUT_CHANNELS_LAST: ("channels-last", "nhwc", "ndhwc"),
}
_LAYOUTS = {name: layout for layout, names in LAYOUT_NAMES.items() for name in names}

_ARITHMETICS = {
    "portable": tensor_pb2.ARITHMETIC_PORTABLE,
    "hardware": tensor_pb2.ARITHMETIC_HARDWARE,
}


def refusal(name: str, value: object, wanted: str) -> InvalidArgumentError:
    check_readable(name, value)
    return InvalidArgumentError(f"{name}: {reprlib.repr(value)} is not {wanted}")


def _hint_if_shape(value: object) -> str:
    return f"; {SHAPE_COMES_FIRST}" if isinstance(value, tuple) else ""


def check_keywords(given: Iterable[str], known: frozenset[str]) -> None:
    if unknown := set(given) - known:
        raise TypeError(f"{min(unknown)}: is not one of the keywords {', '.join(sorted(known))}")


def integer(name: str, value: Any, allowed: range | None = INT64) -> int:
    check_readable(name, value)
    try:
        number = operator.index(value)
    except TypeError:
        raise refusal(name, value, "an integer" + _hint_if_shape(value)) from None
    if allowed is not None and number not in allowed:
        raise refusal(name, number, f"from {allowed[0]} to {allowed[-1]}")
    return number


def label(value: Any) -> str:
    """An integer stands for its decimal digits."""
    if isinstance(value, SupportsIndex) and not isinstance(value, bool):
        return str(integer("label", value, range(INT64.start, UINT64.stop)))
    return text("label", value)


def integers(name: str, values: Any) -> list[int]:
    """From a sequence, or an array or a CPU tensor of one dimension."""
    check_readable(name, values)
    try:
        array = np.asarray(values)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise refusal(name, values, "a list of 64-bit integers")
    integer(name, int(array.max(initial=0)))
    return list(array.tolist())


def real(name: str, value: Any) -> float:
    check_readable(name, value)
    if isinstance(value, SupportsFloat):
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):
            pass
    raise refusal(name, value, "a real number" + _hint_if_shape(value))


def seconds(name: str, value: Any) -> float:
    longest = 100 * 365 * 24 * 3600
    number = real(name, value)
    if not 0 < number <= longest:
        raise refusal(name, value, "a positive number of seconds, below a century")
    return number


def duration(name: str, value: Any) -> Duration:
    """From a number of seconds."""
    result = Duration()
    result.FromNanoseconds(round(seconds(name, value) * 1e9))
    return result


def text(name: str, value: Any) -> str:
    """None is the empty text, which the wire reads as the default."""
    if value is None:
        return ""
    try:
        str.encode(value)
    except (TypeError, UnicodeError):
        raise refusal(name, value, "text") from None
    return str(value)


def device(name: str, value: object) -> str:
    """A name, or a torch.device, which prints as its name."""
    return "" if value is None else text(name, str(value))


def shape(value: Any) -> list[int]:
    if isinstance(value, float):
        raise refusal("shape", value, f"an integer; {SHAPE_COMES_FIRST}")
    check_readable("shape", value)
    sizes = value if isinstance(value, tuple | list) or np.ndim(value) else [value]
    return [integer("shape", size) for size in sizes]


def dtype(value: Any, name: str = "dtype") -> tensor_pb2.DType:
    """A name, or a dtype of NumPy, PyTorch, Paddle or JAX."""
    if value is None:
        return tensor_pb2.DTYPE_UNSPECIFIED
    if isinstance(value, np.dtype) and value in _FROM_NUMPY:  # Printing one is slow.
        return _FROM_NUMPY[value]
    written = value
    if isinstance(value, type):
        with contextlib.suppress(TypeError):
            written = np.dtype(value)
    spelling = str(written).strip()
    module, _, short = spelling.lower().rpartition(".")
    if short in _READINGS and module not in ("torch", "paddle"):
        numpys, others = _READINGS[short]
        raise HabitWarning(
            f"{name}: {spelling!r} is {numpys} in NumPy but {others} elsewhere; write one of those"
        )
    found = _DTYPES.get(short)
    if found is None and isinstance(value, str):
        with contextlib.suppress(TypeError, ValueError, SyntaxError):
            found = _FROM_NUMPY.get(np.dtype(spelling))
    if found is None:
        names = ", ".join(names[0] for names in _DTYPE_NAMES.values())
        raise refusal(name, value, f"one of {names}")
    return found


def layout(value: object) -> tensor_pb2.Layout:
    if value is None:
        return tensor_pb2.LAYOUT_UNSPECIFIED
    found = _LAYOUTS.get(str(value).strip().lower().removeprefix("torch.").replace("_", "-"))
    if found is None:
        raise refusal("layout", value, "row-major, column-major or channels-last")
    return found


def arithmetic(value: object) -> tensor_pb2.Arithmetic:
    if value is None:
        return tensor_pb2.ARITHMETIC_UNSPECIFIED
    found = _ARITHMETICS.get(str(value).strip().lower())
    if found is None:
        raise refusal("arithmetic", value, "portable or hardware")
    return found
