"""The C interface through ctypes, as any language would call it."""

import ctypes
import json
from ctypes import byref, c_char_p, c_double, c_int64, c_size_t, c_uint64, c_void_p

import ml_dtypes
import numpy as np

from tests.harness import BIN

LIBRARIES = BIN / "../dist/lib"


class Target(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("size", c_size_t),
        ("strides", c_void_p),
        ("rank", c_size_t),
        ("device", c_char_p),
        ("cuda_stream", c_void_p),
    )


class Info(ctypes.Structure):
    _fields_ = (
        ("dtype", c_char_p),
        ("element_size", c_size_t),
        ("size", c_size_t),
        ("rank", c_size_t),
        ("shape", c_int64 * 32),
    )

    def empty(self):
        name = self.dtype.decode()
        return np.empty(self.shape[: self.rank], getattr(ml_dtypes, name, name))


class CoreError(Exception):
    pass


def longs(values):
    return (c_int64 * len(values))(*values)


def target(address, size, strides=None, device=None, cuda_stream=None):
    if strides is None:
        return Target(address, size, None, 0, device, cuda_stream)
    listed = longs(strides)
    return Target(address, size, ctypes.cast(listed, c_void_p), len(strides), device, cuda_stream)


class Core:
    """Nothing is freed, since the tests make little."""

    def __init__(self, name="libtensorand_core.so"):
        self.library = ctypes.CDLL(LIBRARIES / name)
        self.library.tensorand_error_message.restype = c_char_p

    def call(self, name, *arguments):
        """An int is a size_t."""
        kinds = {str: str.encode, int: c_size_t, float: c_double}
        converted = [kinds[type(one)](one) if type(one) in kinds else one for one in arguments]
        if code := getattr(self.library, f"tensorand_{name}")(*converted):
            raise CoreError(f"{code} {self.library.tensorand_error_message().decode()}")

    def make(self, name, *arguments):
        made = c_void_p()
        self.call(name, *arguments, byref(made))
        return made

    def saved(self, kind, handle):
        return ctypes.string_at(self.make(f"{kind}_to_json", handle)).decode()

    def load(self, kind, text):
        data = text if isinstance(text, bytes) else text.encode()
        return self.make(f"{kind}_from_json", data, len(data))

    def generator(self, seed, stream="native"):
        return self.load(
            "generator", json.dumps({"format_version": 1, "stream": stream, "seed": seed})
        )

    def spec(self, distribution, shape, dtype=None, **parameters):
        spec = self.make("spec_new", distribution, longs(shape), len(shape))
        if dtype:
            self.call("spec_set_dtype", spec, dtype)
        for name, value in parameters.items():
            if isinstance(value, list | np.ndarray):
                array = np.ascontiguousarray(value)
                kind = "reals" if array.dtype == np.float64 else "integers"
                self.call(
                    f"spec_set_{kind}", spec, name, array.ctypes, longs(array.shape), array.ndim
                )
            elif isinstance(value, float):
                self.call("spec_set_real", spec, name, value)
            elif value == 2**64:
                self.call("spec_set_unsigned", spec, f"{name}_inclusive", c_uint64(value - 1))
            elif value >= 2**63:
                self.call("spec_set_unsigned", spec, name, c_uint64(value))
            else:
                self.call("spec_set_integer", spec, name, c_int64(value))
        return spec

    def draw(self, generator, spec, selection=None):
        """The values, and the recipe."""
        self.call("measure", generator, spec, selection, byref(info := Info()))
        values = info.empty()
        return values, self.fill(generator, spec, target(values.ctypes.data, info.size), selection)

    def fill(self, generator, spec, out, selection=None):
        return self.make("draw", generator, spec, selection, byref(out))

    def expand(self, recipe, selection=None):
        self.call("recipe_measure", recipe, selection, byref(info := Info()))
        values = info.empty()
        self.call("recipe_expand", recipe, selection, byref(target(values.ctypes.data, info.size)))
        return values
