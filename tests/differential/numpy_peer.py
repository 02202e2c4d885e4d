"""Real NumPy: default_rng, and the legacy RandomState."""

import numpy as np
import tensorand
from scipy import stats

from tests.differential import numpy_calls
from tests.differential.calls import INTEGERS, UNSIGNED
from tests.differential.peer import Peer
from tests.differential.values import index_of

REALS = ["float32", "float64"]
_RELEASE = "@2.4" if np.lib.NumpyVersion(np.__version__) < "2.5.0" else ""


class Numpy(Peer):
    name = "numpy"
    source = f"NumPy {np.__version__}"
    has_state_bytes = True
    hardware_ops = ("normal", "exponential")
    word = "uint64"

    def __init__(self):
        self.stream = self.name + _RELEASE
        self.vector_file = f"{self.name}{_RELEASE.replace('@2.', '-2')}-every-dtype.jsonl"
        reals = ("uniform", "normal", "exponential", "truncated-normal", "log-normal", "cauchy")
        self.dtypes = {
            **dict.fromkeys([*reals, "gumbel", "laplace", "gamma", "beta", "dirichlet"], REALS),
            **{op: ["int64"] for op in ("poisson", "geometric", "binomial", "multinomial")},
            **dict.fromkeys(["permutation", "sample", "categorical"], INTEGERS + UNSIGNED),
            "randint": ["bool", *INTEGERS, *UNSIGNED],
            "bernoulli": ["bool", *INTEGERS, *UNSIGNED, *REALS],
            "dropout": ["bool", *REALS],
            "bits": [self.word],
        }

    def parameters(self, rng, call):
        return numpy_calls.parameters(rng, call, self.name)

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
        if call["op"] == "truncated-normal":
            return 1e-11
        has_tail = call["op"] in ("normal", "exponential", "gamma")
        return 1e-6 if has_tail and self._is_single(call) else None

    def draw(self, call):
        given = {key: np.array(value) for key, value in call.items() if key != "shape"}
        values = self._values(call["op"], call["shape"], self._is_single(call), **given)
        return np.asarray(values).astype(call["dtype"])[index_of(call)].tobytes()

    def _is_single(self, call):
        return self.name == "numpy" and call["dtype"] == "float32"

    def _values(self, op, shape, single, /, **call):
        rng, f32 = self.generator, np.float32
        match op, single:
            case "uniform", True:
                return f32(call["low"]) + f32(call["high"] - call["low"]) * rng.random(shape, f32)
            case "normal", True:
                return f32(call["mean"]) + f32(call["std"]) * rng.standard_normal(shape, f32)
            case "exponential", True:
                return f32(1 / call["rate"]) * rng.standard_exponential(shape, f32)
            case "gamma", True:
                concentration = f32(call["concentration"])
                return f32(call["scale"]) * rng.standard_gamma(concentration, shape, f32)
            case "uniform", _:
                return rng.uniform(call["low"], call["high"], shape)
            case "normal", _:
                return rng.normal(call["mean"], call["std"], shape)
            case "exponential", _:
                return rng.exponential(1 / call["rate"], shape)
            case "truncated-normal", _:
                mean, std = call["mean"], call["std"]
                a, b = ((call[end] - mean) / std for end in ("low", "high"))
                return stats.truncnorm.rvs(a, b, mean, std, shape, random_state=rng)
            case "log-normal", _:
                return rng.lognormal(call["mean"], call["std"], shape)
            case "cauchy", _:
                return call["loc"] + call["scale"] * rng.standard_cauchy(shape)
            case "gumbel" | "laplace", _:
                return getattr(rng, op)(call["loc"], call["scale"], shape)
            case "gamma", _:
                return rng.gamma(call["concentration"], call["scale"], shape)
            case "beta", _:
                return rng.beta(call["a"], call["b"], shape)
            case "dirichlet", _:
                return rng.dirichlet(call["concentration"], shape[:-1])
            case "randint", _:
                integers = rng.integers if self.name == "numpy" else rng.randint
                return integers(call["low"], call["high"], shape, str(call["dtype"]))
            case "bernoulli", _:
                return rng.random(shape) < call["p"]
            case "dropout", _:
                return rng.random(shape) >= call["p"]
            case "poisson", _:
                return rng.poisson(call["rate"], shape)
            case "geometric", _:
                return rng.geometric(call["p"], shape)
            case "binomial", _:
                return rng.binomial(call["n"], call["p"], shape)
            case "multinomial", _:
                return rng.multinomial(call["n"], call["p"], shape[:-1])
            case "permutation", _:
                return rng.permutation(shape[0])
            case "sample", _:
                more = {"shuffle": call["shuffle"]} if self.name == "numpy" else {}
                return rng.choice(call["n"], shape, replace=False, **more)
            case "categorical", _:
                return rng.choice(len(call["weights"]), shape, call["replace"], call["weights"])
            case "bits", _:
                return rng._bit_generator.random_raw(shape)


class LegacyNumpy(Numpy):
    name = "numpy-legacy"
    word = "uint32"
    seed_bits = 32

    def seed(self, seed, offset=0):
        self.generator = np.random.RandomState(seed)

    def comparable(self, state):
        return state
