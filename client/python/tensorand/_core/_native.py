"""Calls the kernels, through native/bindings.cc. It releases the GIL itself, and heeds signals."""

from __future__ import annotations

import ctypes
import functools
import importlib.machinery
import importlib.util
import sysconfig
import weakref
from typing import Any

from google.protobuf.message import Message

from tensorand._core import _errors, _programs
from tensorand.v1 import service_pb2, tensor_pb2

_CODE_NAMES = (
    *("OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND"),
    *("ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION"),
    *("ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS"),
    "UNAUTHENTICATED",
)


class _Input(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("size", ctypes.c_size_t))


class _Output(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("size", ctypes.c_size_t))

    def take(self) -> bytes:
        data = ctypes.string_at(self.data, self.size)
        _library().TensorandPythonFree(self)
        return data


class Buffer(ctypes.Structure):
    _fields_ = (
        ("address", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("device", ctypes.c_char_p),
        ("cuda_stream", ctypes.c_void_p),
    )


class _Mapping(ctypes.Structure):
    _fields_ = (("owner", ctypes.c_void_p), ("address", ctypes.c_void_p), ("gpu", ctypes.c_int))


@functools.cache
def _library() -> ctypes.PyDLL:
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise _errors.FailedPreconditionError(
            "local: the kernels cannot be loaded into a free-threaded build of Python; use an "
            "ordinary build, or draw through a Client"
        )
    return ctypes.PyDLL(str(_programs.find("libtensorand_python.so", needed_by="local")))


@functools.cache
def extension() -> Any:
    """The same library as a module, for what cannot afford messages."""
    loader = importlib.machinery.ExtensionFileLoader("tensorand._kernels", _library()._name)
    return importlib.util.module_from_spec(
        importlib.machinery.ModuleSpec(loader.name, loader, origin=loader.path)
    )


def code_name(number: int) -> str:
    return _CODE_NAMES[number] if 0 <= number < len(_CODE_NAMES) else "UNKNOWN"


def _serialised(message: Message) -> _Input:
    data = message.SerializeToString()
    return _Input(data, len(data))


def _call(name: str, request: Message, *more: object) -> bytes:
    reply = _Output()
    function = getattr(_library(), f"TensorandPython{name}")
    code = function(_serialised(request), *more, ctypes.byref(reply))
    if code != 0:
        raise _errors.from_status(code_name(code), reply.take().decode(errors="replace"))
    return reply.take()


def apply_examples(request: service_pb2.DrawRequest) -> service_pb2.DrawRequest:
    return service_pb2.DrawRequest.FromString(_call("ApplyExamples", request))


def measure(request: service_pb2.DrawRequest) -> tensor_pb2.TensorInfo:
    return tensor_pb2.TensorInfo.FromString(_call("Measure", request))


def cut_operands(request: service_pb2.DrawRequest) -> tensor_pb2.TensorSpec:
    return tensor_pb2.TensorSpec.FromString(_call("CutOperands", request))


def check_buffer(measured: tensor_pb2.TensorInfo, run_on: str, out: Buffer) -> None:
    info = tensor_pb2.TensorInfo(
        dtype=measured.dtype, size_bytes=measured.size_bytes, device=run_on
    )
    _call("CheckBuffer", info, out)


def seeded(seed: service_pb2.OwnSeed) -> tensor_pb2.State:
    return tensor_pb2.State.FromString(_call("Seeded", seed))


def fork(parent: tensor_pb2.State, label: str) -> tensor_pb2.State:
    text = label.encode()
    return tensor_pb2.State.FromString(_call("Fork", parent, _Input(text, len(text))))


def check_state(state: tensor_pb2.State) -> tensor_pb2.State:
    """The state as a server would store it."""
    return tensor_pb2.State.FromString(_call("CheckState", state))


def plan(request: service_pb2.ReserveRequest) -> tensor_pb2.Recipe:
    return tensor_pb2.Recipe.FromString(_call("Plan", request))


def reserve(
    request: service_pb2.ReserveRequest, state: tensor_pb2.State
) -> tuple[tensor_pb2.Recipe, tensor_pb2.State]:
    """The recipe, and the state after it."""
    after = _Output()
    recipe = _call("Reserve", request, _serialised(state), ctypes.byref(after))
    return tensor_pb2.Recipe.FromString(recipe), tensor_pb2.State.FromString(after.take())


def expand(request: service_pb2.ExpandRequest, out: Buffer) -> tensor_pb2.TensorInfo:
    return tensor_pb2.TensorInfo.FromString(_call("Expand", request, out))


def decode_framework_state(state: service_pb2.FrameworkState) -> tensor_pb2.State:
    return tensor_pb2.State.FromString(_call("DecodeFrameworkState", state))


def encode_framework_state(state: tensor_pb2.State) -> service_pb2.FrameworkState:
    return service_pb2.FrameworkState.FromString(_call("EncodeFrameworkState", state))


class GpuMapping:
    """A server's GPU memory, mapped into this process for as long as this object lives."""

    def __init__(self, exported: service_pb2.ExportHeldResponse) -> None:
        mapping = _Mapping()
        _call("Map", exported, ctypes.byref(mapping))
        self.address: int = mapping.address
        self.gpu: int = mapping.gpu
        # CUDA may be gone by the time of exit, which unmaps everything anyway.
        weakref.finalize(self, _library().TensorandPythonUnmap, mapping).atexit = False
