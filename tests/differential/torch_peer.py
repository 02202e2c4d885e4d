"""Real PyTorch, on the CPU or a GPU."""

import math

import torch

from tests.differential.calls import COMPLEX, FLOATS, INTEGERS, make_call
from tests.differential.peer import Peer
from tests.differential.values import index_of


def as_bytes(tensor):
    flat = tensor.detach().cpu().reshape(-1).clone(memory_format=torch.contiguous_format)
    return flat.view(torch.uint8).numpy().tobytes() if flat.numel() else b""


def _with_slice(call, rng):
    start = rng.randrange(call["shape"][0] - 100_000)
    return call | {"slice": f"{start}:{start + 100_000}"}


class Torch(Peer):
    has_state_bytes = True

    def __init__(self, geometry=""):
        self.on_gpu = bool(geometry)
        self.device = "cuda" if geometry else "cpu"
        self.dtypes = {
            "uniform": FLOATS + COMPLEX,
            "normal": FLOATS + COMPLEX,
            "randint": ["bool", *INTEGERS, *FLOATS],
            "bernoulli": ["bool", *INTEGERS, *FLOATS],
            "permutation": INTEGERS + FLOATS,
            "exponential": FLOATS,
            "dropout": ["bool", *FLOATS],
        }
        if geometry:
            self.stream = f"torch-cuda:{geometry}"
            self.most_elements = 3_000_000
            self.dtypes["permutation"].remove("bfloat16")
            self.source = f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}"
            torch.cuda.init()
            self.generator = torch.cuda.default_generators[0]
        else:
            self.stream = "torch-cpu"
            self.source = (
                f"PyTorch {torch.__version__} on {torch.backends.cpu.get_cpu_capability()}"
            )
            self.generator = torch.default_generator
            self.dtypes["truncated-normal"] = FLOATS
        self.vector_file = f"torch-{self.device}-every-dtype.jsonl"

    def seed(self, seed, offset=0):
        torch.manual_seed(seed)

    def state(self):
        return as_bytes(self.generator.get_state())

    def set_state(self, data):
        self.generator.set_state(torch.frombuffer(bytearray(data), dtype=torch.uint8))

    def comparable(self, state):
        """Without the CPU's spare double normal, which is only as exact as the C library."""
        return state[:5024] + state[5032:]

    def draw(self, call):
        out = torch.empty(call["shape"], dtype=getattr(torch, call["dtype"]), device=self.device)
        match call["op"]:
            case "uniform":
                out.uniform_(call["low"], call["high"])
            case "normal":
                out.normal_(call["mean"], call["std"])
            case "randint":
                out.random_(call["low"], call["high"] if call["high"] < 2**63 else None)
            case "bernoulli":
                out.bernoulli_(call["p"])
            case "exponential":
                out.exponential_(call["rate"])
            case "dropout":
                ones = out.fill_(1) if out.is_floating_point() else out.fill_(1).float()
                out.copy_(torch.nn.functional.dropout(ones, call["p"]) != 0)
            case "permutation":
                torch.randperm(out.numel(), out=out)
            case "truncated-normal":
                cuts = call["low"], call["high"]
                torch.nn.init.trunc_normal_(out, call["mean"], call["std"], *cuts)
        return as_bytes(out[index_of(call)])

    def long_calls(self, rng):
        whole = {"op": "randint", "dtype": "int64", "shape": [99], "low": -(2**63), "high": 2**63}
        if not self.on_gpu:
            # The least size that is shuffled inside out.
            shuffle = {"op": "permutation", "dtype": "int32", "shape": [(2**32 - 1) // 20]}
            return [whole, _with_slice(shuffle, rng)]
        calls = [whole]
        for op in ("uniform", "normal", "randint", "bernoulli", "exponential"):
            for dtype in self.dtypes[op]:
                unsplit = 2**31 // getattr(torch, dtype).itemsize
                for size in (unsplit - 1, unsplit, unsplit + 1, rng.randint(unsplit, 5 * unsplit)):
                    calls.append(_with_slice(make_call(rng, self, op, dtype, [size]), rng))
        return calls

    def model(self):
        """The layers of ViT-Ti/16, with a learnt table of positions."""
        nn, width = torch.nn, 192
        with torch.device(self.device):
            layers = [nn.Conv2d(3, width, 16, stride=16), nn.Embedding(197, width)]
            for _ in range(12):
                sizes = [(1, 3), (1, 1), (1, 4), (4, 1)]
                layers += [nn.Linear(a * width, b * width) for a, b in sizes]
            layers.append(nn.Linear(width, 1000))
            tokens = [torch.empty(1, 1, width), torch.empty(1, 197, width)]
        cuts = [] if self.on_gpu else [2.0, 0.04]
        for token, cut in zip(tokens, cuts, strict=False):
            nn.init.trunc_normal_(token, std=0.02, a=-cut, b=cut)

        def made_by(tensor, op, **parameters):
            call = {"op": op, "dtype": "float32", "shape": list(tensor.shape), **parameters}
            return call, as_bytes(tensor)

        for layer in layers:
            if isinstance(layer, nn.Embedding):
                yield made_by(layer.weight, "normal", mean=0.0, std=1.0)
                continue
            bound = 1 / math.sqrt(layer.weight[0].numel())
            yield made_by(layer.weight, "uniform", low=-bound, high=bound)
            yield made_by(layer.bias, "uniform", low=-bound, high=bound)
        for token, cut in zip(tokens, cuts, strict=False):
            yield made_by(token, "truncated-normal", mean=0.0, std=0.02, low=-cut, high=cut)
