"""The standard library's random module."""

import math
import platform
import random

import numpy as np
import tensorand

from tests.differential import numpy_calls
from tests.differential.calls import INTEGERS, UNSIGNED
from tests.differential.numpy_peer import REALS
from tests.differential.peer import Peer
from tests.differential.values import index_of


class Python(Peer):
    stream = "python"
    source = f"Python {platform.python_version()}"
    vector_file = "python-every-dtype.jsonl"
    has_state_bytes = True
    most_elements = 20_000

    def __init__(self):
        whole = INTEGERS + UNSIGNED
        self.dtypes = {
            **dict.fromkeys(["uniform", "normal", "exponential"], REALS),
            **dict.fromkeys(["randint", "permutation", "sample", "categorical"], whole),
            "bernoulli": ["bool", *whole, *REALS],
            "dropout": ["bool", *REALS],
            "bits": ["uint32"],
        }

    def parameters(self, rng, call):
        return numpy_calls.parameters(rng, call, self.stream)

    def seed(self, seed, offset=0):
        self.generator = random.Random(seed)

    def state(self):
        return tensorand.State.from_random(self.generator).to_framework()

    def set_state(self, data):
        self.generator = tensorand.State.from_framework(data, self.stream).to_random()

    def comparable(self, state):
        return state

    def tolerance(self, call):
        return None

    def draw(self, call):
        values = np.array(self._values(call, math.prod(call["shape"])), call["dtype"])
        return values.reshape(call["shape"])[index_of(call)].tobytes()

    def _values(self, call, size):
        rng = self.generator

        def each(function, *names):
            given = [np.broadcast_to(call[name], call["shape"]).ravel().tolist() for name in names]
            return list(map(function, *given))

        match call["op"]:
            case "uniform":
                return each(rng.uniform, "low", "high")
            case "randint":
                return each(rng.randrange, "low", "high")
            case "normal":
                return each(rng.gauss, "mean", "std")
            case "exponential":
                return each(rng.expovariate, "rate")
            case "bernoulli":
                return each(lambda p: rng.random() < p, "p")
            case "dropout":
                return each(lambda p: rng.random() >= p, "p")
            case "bits":
                return [rng.getrandbits(32) for _ in range(size)]
            case "permutation":
                rng.shuffle(order := list(range(size)))
                return order
            case "sample":
                return rng.sample(range(call["n"]), size)
            case "categorical":
                return rng.choices(range(len(call["weights"])), call["weights"], k=size)
