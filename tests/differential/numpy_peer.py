"""Real NumPy: default_rng, and the legacy RandomState."""

import numpy as np
import tensorand

from tests.differential.calls import INTEGERS, UNSIGNED
from tests.differential.peer import Peer
from tests.differential.values import index_of


class Numpy(Peer):
    stream = "numpy"
    source = f"NumPy {np.__version__}"
    has_state_bytes = True
    word = "uint64"

    def __init__(self):
        self.vector_file = f"{self.stream}-every-dtype.jsonl"
        self.dtypes = {
            **{op: ["float32", "float64"] for op in ("uniform", "normal", "exponential")},
            "randint": ["bool", *INTEGERS, *UNSIGNED],
            "permutation": INTEGERS + UNSIGNED,
            "poisson": ["int64"],
            "bits": [self.word],
        }

    def seed(self, seed, offset=0):
        self.generator = np.random.default_rng(seed)

    def state(self):
        return tensorand.State.from_numpy(self.generator).to_framework()

    def set_state(self, data):
        self.generator = tensorand.State.from_framework(data, self.stream).to_numpy()

    def comparable(self, state):
        """Without a half word that has been used."""
        return state if state[32] else state[:36]

    def tolerance(self, call):
        if call["op"] not in ("normal", "exponential"):
            return None
        return 1e-14 if call["dtype"] == "float64" else 1e-6

    def draw(self, call):
        return np.asarray(self._values(call)).astype(call["dtype"])[index_of(call)].tobytes()

    def _values(self, call):
        rng, shape, f32 = self.generator, call["shape"], np.float32
        match call["op"], call["dtype"] if self.stream == "numpy" else "":
            case "uniform", "float32":
                return f32(call["low"]) + f32(call["high"] - call["low"]) * rng.random(shape, f32)
            case "normal", "float32":
                return f32(call["mean"]) + f32(call["std"]) * rng.standard_normal(shape, f32)
            case "exponential", "float32":
                return f32(1 / call["rate"]) * rng.standard_exponential(shape, f32)
            case "uniform", _:
                return rng.uniform(call["low"], call["high"], shape)
            case "normal", _:
                return rng.normal(call["mean"], call["std"], shape)
            case "exponential", _:
                return rng.exponential(1 / call["rate"], shape)
            case "randint", _:
                integers = rng.integers if self.stream == "numpy" else rng.randint
                return integers(call["low"], call["high"], shape, call["dtype"])
            case "permutation", _:
                return rng.permutation(shape[0])
            case "poisson", _:
                return rng.poisson(call["rate"], shape)
            case "bits", _:
                return rng._bit_generator.random_raw(shape)


class LegacyNumpy(Numpy):
    stream = "numpy-legacy"
    word = "uint32"
    seed_bits = 32

    def seed(self, seed, offset=0):
        self.generator = np.random.RandomState(seed)

    def comparable(self, state):
        """Without the spare normal, which is only as exact as the C library."""
        return state[:-8]
