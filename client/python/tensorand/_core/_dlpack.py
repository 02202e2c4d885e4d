"""DLPack for what NumPy cannot export by itself: bfloat16, float8, and memory on a GPU.

NumPy makes the capsule, and so looks after its lifetime. Only the labels in it are changed.
"""

import ctypes
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

CPU = 1
CUDA = 2
_TYPE_CODES = {
    np.dtype(ml_dtypes.bfloat16): 4,
    np.dtype(ml_dtypes.float8_e4m3fn): 10,
    np.dtype(ml_dtypes.float8_e5m2): 12,
}


class _Tensor(ctypes.Structure):
    """The start of a DLTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("type_code", ctypes.c_uint8),
    )


_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

# Where the DLTensor lies in a DLManagedTensor, and in a DLManagedTensorVersioned.
_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 16 + 2 * ctypes.sizeof(ctypes.c_void_p)}


def export(array: NDArray[Any], gpu: int | None = None, **options: Any) -> Any:
    """A capsule for `array`. With `gpu`, the array's address is one on that GPU."""
    code = _TYPE_CODES.get(array.dtype)
    plain = array.view(array.dtype if code is None else f"u{array.itemsize}", np.ndarray)
    capsule = plain.__dlpack__(**options)
    name = _name_of(capsule)
    tensor = _Tensor.from_address(_pointer_of(capsule, name) + _OFFSETS[name])
    if code is not None:
        tensor.type_code = code
    if gpu is not None:
        tensor.device_type, tensor.device_id = CUDA, gpu
    return capsule
