"""What the differential test needs of a framework."""

import abc

from tests.differential import values
from tests.differential.calls import COMPLEX, FLOATS, usual_parameters


class Peer(abc.ABC):
    stream: str
    source: str  # names the framework's release, and its hardware
    dtypes: dict[str, list[str]]  # for each op
    vector_file: str
    most_elements = 100_000
    shapes = ()  # the only ones to try, if there are any
    seed_bits = 63
    widest_bounds = "int64"  # the type in which randint's bounds are passed
    on_gpu = False
    has_state_bytes = False
    starts_at_any_offset = False
    hardware_ops = ()  # that are exact on a CPU only in hardware arithmetic

    def parameters(self, rng, call):
        """For a call that has its op, dtype and shape. They may replace the shape."""
        return usual_parameters(rng, call["op"], call["dtype"], self.widest_bounds)

    def takes_op_seed(self, op, dtype):
        return False

    def tolerance(self, call):
        """As docs/framework-streams.md states it, in standard deviations; None is bit-exact."""
        if call["op"] == "exponential" and call["dtype"] == "float64" and not self.on_gpu:
            return 1e-14
        if call["op"] not in ("normal", "truncated-normal"):
            return None
        if values.scalar_dtype(call["dtype"]) == "float64":
            return 1e-14
        return 1e-5 if self.on_gpu else None

    @abc.abstractmethod
    def seed(self, seed, offset=0): ...

    @abc.abstractmethod
    def draw(self, call):
        """The selected bytes."""

    def model(self):
        """Builds a model, and yields the call that made each of its weights, with their bytes."""
        yield from ()

    def long_calls(self, rng):
        """Calls too large to come up at random."""
        return []


class PaddleRules(Peer):
    widest_bounds = "int32"

    def __init__(self):
        self.dtypes = {
            "uniform": FLOATS + COMPLEX,
            "normal": FLOATS + COMPLEX,
            "randint": ["int32", "int64"],
        }
