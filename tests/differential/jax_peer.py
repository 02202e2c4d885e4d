"""Real JAX, with its default keys."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from tests.differential.calls import FLOATS, INTEGERS, UNSIGNED
from tests.differential.peer import Peer
from tests.differential.values import index_of


class Jax(Peer):
    stream = "jax"
    source = f"JAX {jax.__version__} on the {jax.default_backend().upper()}"
    vector_file = "jax-every-dtype.jsonl"
    starts_at_any_offset = True
    # JAX compiles for each shape. A permutation takes a second round above 1625.
    shapes = ([], [0, 3], [7], [1625], [6, 271], [139, 59])

    def __init__(self):
        self.dtypes = {
            **dict.fromkeys(("uniform", "normal", "exponential"), FLOATS),
            **dict.fromkeys(("randint", "permutation"), INTEGERS + UNSIGNED),
            "bernoulli": ["bool"],
            "bits": ["uint8", *UNSIGNED],
        }

    def seed(self, seed, offset=0):
        self.key = jax.random.wrap_key_data(np.array(divmod(seed, 2**32), np.uint32))
        self.draws = offset

    def tolerance(self, call):
        if call["op"] not in ("normal", "exponential"):
            return None
        return {"float16": 4e-3, "bfloat16": 3e-2, "float32": 3e-5, "float64": 1e-10}[call["dtype"]]

    def long_calls(self, rng):
        """Either side of a permutation's third round."""
        return [{"op": "permutation", "dtype": "int32", "shape": [n]} for n in (2642245, 2642246)]

    def draw(self, call):
        key, (high, low) = self.key, map(np.uint32, divmod(self.draws, 2**32))
        if self.draws:
            key = jax.random.fold_in(jax.random.fold_in(key, ~high), low)
        self.draws += math.prod(call["shape"]) > 0
        with jax.enable_x64(call["dtype"].endswith("64") or call["op"] == "randint"):
            return np.asarray(self._values(key, call))[index_of(call)].tobytes()

    def _values(self, key, call):
        shape, dtype = tuple(call["shape"]), jnp.dtype(call["dtype"])
        match call["op"]:
            case "uniform":
                return jax.random.uniform(key, shape, dtype, call["low"], call["high"])
            case "normal":
                standard = np.asarray(jax.random.normal(key, shape, dtype))
                return dtype.type(call["mean"]) + dtype.type(call["std"]) * standard
            case "exponential":
                return np.asarray(jax.random.exponential(key, shape, dtype)) / dtype.type(
                    call["rate"]
                )
            case "randint":
                return jax.random.randint(key, shape, call["low"], call["high"], dtype)
            case "permutation":
                return np.asarray(jax.random.permutation(key, shape[0])).astype(dtype)
            case "bernoulli":
                return jax.random.bernoulli(key, call["p"], shape)
            case "bits":
                return jax.random.bits(key, shape, dtype)
