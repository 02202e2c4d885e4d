"""The extension module, whose source is in client/python/native."""

from collections.abc import Sequence
from typing import Any

from tensorand._core._native import Memory
from tensorand.v1 import service_pb2, tensor_pb2

_Block = Sequence[tuple[int, int]] | None  # a start and a stop in each dimension

DISTRIBUTIONS: dict[str, int]

class Arrays:
    def __init__(self, kind: type, dtypes: tuple[Any, ...], numbers: dict[Any, int], /) -> None: ...

class Spec:
    @staticmethod
    def of(
        distribution: int,
        parameters: dict[str, Any],
        shape: Sequence[int],
        dtype: int,
        strides: Sequence[int] | None,
        block: _Block,
        /,
    ) -> Spec: ...
    @staticmethod
    def of_request(request: service_pb2.DrawRequest, stream: str, /) -> Spec: ...
    def set_op_seed(self, seed: int, /) -> None: ...

class Recipe:
    seed: int
    offset: int
    engine: bytes
    def to_proto(self) -> tensor_pb2.Recipe: ...
    def without_position(self) -> bytes:
        """That message, serialised, as if it were at the start of the seed 0."""

    def tensor(self) -> tensor_pb2.TensorSpec:
        """With the values of its operands."""

    def flattened(self) -> Recipe: ...
    def begin(self, out: Memory, block: _Block, /) -> Draw: ...

class Draw:
    recipe: Recipe
    info: tensor_pb2.TensorInfo
    def run(self) -> None: ...

class CallReader:
    @staticmethod
    def of(library: str, tensor: type, parameter: type, generator: type, /) -> CallReader: ...
    def read(
        self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], /
    ) -> tuple[bytes, Any, int] | None:
        """A key, the call's tensor, and its address. Calls with one key differ only in that.

        None unless there is one tensor, which its storage has room for, beside plain numbers.
        """

class TorchPosition:
    """A stream's, in the engine of one of PyTorch's CPU generators."""

    def state(self) -> tensor_pb2.State: ...
    def reserve(self, spec: Spec, /) -> Recipe: ...
    def begin(self, spec: Spec, out: Memory, /) -> Draw: ...
    def fill(self, spec: Spec, size: int, address: int, /) -> bool | None:
        """Begins and runs a draw into the host's memory. None if it is refused."""

class Generator:
    """`reserve` and `begin` give None if `limit` is in the way."""

    limit: int | None
    wanted: int
    offset: int
    def state(self) -> tensor_pb2.State: ...
    def set_state(self, state: tensor_pb2.State, /) -> None: ...
    def after_fork(self) -> None: ...
    def at(self, seed: int, offset: int, engine: bytes, /) -> Generator: ...
    def kept_in(self, engine: int, offsets_per_step: int, /) -> TorchPosition:
        """With 0 offsets, the position is the twister's own, and not a count."""

    def reserve(self, spec: Spec, /) -> Any: ...
    def begin(self, spec: Spec, out: Memory, /) -> Any: ...
    def draw_array(
        self, arrays: Arrays, distribution: int, args: tuple[Any, ...], kwargs: dict[str, Any], /
    ) -> Any: ...
    def draw_into(
        self,
        arrays: Arrays,
        distribution: int,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        out: Memory,
        shape: Sequence[int],
        dtype: int,
        /,
    ) -> bool | None: ...

class GpuMapping:
    """A server's GPU memory, mapped into this process for as long as this object lives."""

    address: int
    gpu: int
    @staticmethod
    def of(exported: service_pb2.ExportHeldResponse, /) -> GpuMapping: ...

class WordFeed:
    def seek(self, recipe: tensor_pb2.Recipe, word: int, half: int, /) -> None: ...
    def tell(self) -> tuple[int, int]: ...
    def serve(self, capsule: Any, /) -> None: ...

def apply_examples(request: service_pb2.DrawRequest, /) -> service_pb2.DrawRequest: ...
def measure(request: service_pb2.DrawRequest, stream: str, /) -> tensor_pb2.TensorInfo:
    """The stream, if known, gives the default dtype. The info's recipe has only a tensor, with the
    digests of its operands."""

def cut_operands(
    tensor: tensor_pb2.TensorSpec, selection: tensor_pb2.Selection, /
) -> tensor_pb2.TensorSpec: ...
def check_memory(
    measured: tensor_pb2.TensorInfo, delivery: service_pb2.Delivery, address: int, device: str, /
) -> None: ...
def rehearse(request: service_pb2.DrawRequest, stream: str, /) -> None: ...
def plan(tensor: tensor_pb2.TensorSpec, source: service_pb2.Source, /) -> tensor_pb2.Recipe: ...
def begin_expansion(request: service_pb2.ExpandRequest, out: Memory, /) -> Draw: ...
def seeded(seed: service_pb2.OwnSeed, /) -> tensor_pb2.State: ...
def fork(parent: tensor_pb2.State, label: str, /) -> tensor_pb2.State: ...
def as_stored(state: tensor_pb2.State, /) -> tensor_pb2.State: ...
def decode_framework_state(state: service_pb2.FrameworkState, /) -> tensor_pb2.State: ...
def encode_framework_state(state: tensor_pb2.State, /) -> service_pb2.FrameworkState: ...
def is_count_safe(engine: int, /) -> bool: ...
def read_count(engine: int, /) -> int: ...
def write_count(engine: int, count: int, /) -> None: ...
def can_drop_on(gpu: int, /) -> bool: ...
def apply_dropout(
    recipe: Recipe,
    block: _Block,
    gpu: int,
    cuda_stream: int,
    dtype: int,
    strides: Sequence[int],
    source: int,
    out: int,
    mask: int,
    /,
) -> bool: ...
def draw_attention_bits(
    recipe: Recipe, block: _Block, gpu: int, cuda_stream: int, causal: bool, words: int, /
) -> None: ...
