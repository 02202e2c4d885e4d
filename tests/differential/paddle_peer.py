"""Real Paddle, on the CPU."""

import math

import numpy as np
import paddle

from tests.differential import paddle_calls
from tests.differential.calls import FLOATS
from tests.differential.peer import PaddleRules
from tests.differential.values import index_of

_REALS = ["float32", "float64"]


def _drawn(call):
    shape, dtype, op_seed = call["shape"], call["dtype"], call.get("op_seed", 0)
    real = "float32" if dtype in ("bool", "int64") else dtype
    if call["op"] == "poisson":
        real = "float64"  # in which Paddle computes it, and which holds every count

    def tensor(name, shape=shape):
        return paddle.to_tensor(np.broadcast_to(call[name], shape).astype(real))

    match call["op"]:
        case "uniform":
            return paddle.uniform(shape, dtype, call["low"], call["high"], op_seed)
        case "normal":
            return paddle.tensor.random.gaussian(shape, call["mean"], call["std"], op_seed, dtype)
        case "randint":
            return paddle.randint(call["low"], call["high"], shape, dtype)
        case "truncated-normal":
            normal = call["mean"], call["std"], op_seed, call["low"], call["high"]
            place = getattr(paddle, dtype), paddle.CPUPlace()
            return paddle._C_ops.truncated_gaussian_random(shape, *normal, *place)
        case "dropout":
            ones = paddle.ones(shape, real)
            mode = False, "downgrade_in_infer", op_seed, op_seed != 0
            return paddle._C_ops.dropout(ones, None, call["p"], *mode)
        case "bernoulli":
            return paddle.bernoulli(tensor("p"))
        case "permutation":
            return paddle.randperm(shape[0], dtype) if shape[0] else paddle.empty([0], dtype)
        case "exponential":
            return paddle.empty(shape, dtype).exponential_(call["rate"])
        case "poisson":
            return paddle.poisson(tensor("rate"))
        case "binomial":
            return paddle.binomial(tensor("n"), tensor("p"))
        case "gamma":
            return paddle.standard_gamma(tensor("concentration"))
        case "dirichlet":
            return paddle.distribution.dirichlet._dirichlet(tensor("concentration"))
        case "categorical":
            weights = tensor("weights", [shape[0], len(call["weights"])])
            return paddle.multinomial(weights, shape[1], call["replace"])
    raise AssertionError(call)


class Paddle(PaddleRules):
    stream = "paddle-cpu"
    source = f"PaddlePaddle {paddle.__version__}"
    vector_file = "paddle-cpu.jsonl"

    def __init__(self):
        super().__init__()
        self.dtypes |= {
            "truncated-normal": ["bfloat16", *_REALS],
            "dropout": ["bool", *FLOATS],
            "bernoulli": ["bool", *_REALS],
            "permutation": ["int32", "int64", *_REALS],
            "exponential": _REALS,
            "poisson": ["int64"],
            "binomial": ["int64", "float64"],
            "gamma": _REALS,
            "dirichlet": _REALS,
            "categorical": ["int64", "float64"],
        }

    def parameters(self, rng, call):
        return paddle_calls.parameters(rng, call)

    def takes_op_seed(self, op, dtype):
        return op in ("uniform", "normal", "truncated-normal", "dropout")

    def tolerance(self, call):
        if call["op"] == "truncated-normal" and call["dtype"] == "float64":
            return 1e-9
        return super().tolerance(call) if call["op"] == "normal" else None

    def seed(self, seed, offset=0):
        paddle.seed(seed)

    def draw(self, call):
        return _drawn(call).astype(call["dtype"]).numpy()[index_of(call)].tobytes()

    def long_calls(self, rng):
        return [
            # In one this long, some words are rejected.
            {"op": "permutation", "dtype": "int32", "shape": [12_000_001]},
            *(
                {"op": "dirichlet", "dtype": dtype, "shape": [size], "concentration": 0.7}
                for dtype in _REALS
                for size in (4097, 8193, 70_001)
            ),
        ]

    def model(self):
        """LeNet, and an embedding table."""
        layers = [*paddle.vision.models.LeNet().sublayers(), paddle.nn.Embedding(1000, 64)]
        for weight in (layer.weight for layer in layers if hasattr(layer, "weight")):
            call = {"dtype": "float32", "shape": list(weight.shape)}
            if weight.ndim == 4:
                std = math.sqrt(2 / math.prod(weight.shape[1:]))
                call |= {"op": "normal", "mean": 0.0, "std": std}
            else:
                bound = math.sqrt(6 / sum(weight.shape))
                call |= {"op": "uniform", "low": -bound, "high": bound}
            yield call, weight.numpy().tobytes()
