"""Makes up short programs of PyTorch's random calls, and runs them.

On a GPU, `python programs.py FILE` records what plain PyTorch gives for them.
"""

import hashlib
import json
import math
import random
import sys

import torch
from torch import nn
from torch.nn import functional

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float32, torch.float64]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
RECORDED = 400


def digest(tensor):
    flat = tensor.detach().cpu().flatten().clone(memory_format=torch.contiguous_format)
    data = flat.view(torch.uint8).numpy() if flat.numel() else b""
    return hashlib.sha256(data).hexdigest()


def ramp(shape, **where):
    """Multiples of 1/128, which every float dtype holds."""
    return ((torch.arange(math.prod(shape)) * 37 % 127 + 1) / 128).reshape(shape).to(**where)


class Program:
    def __init__(self, number, device, most=3000):
        self.rng, self.device, self.most = random.Random(number), device, most

    def shape(self, rank=None):
        rng = self.rng
        if rank is None and rng.random() < 0.05:
            return rng.choice([[], [0], [3, 0]])
        rank = rank or rng.randint(1, 4)
        longest = max(2, round((self.most ** rng.random()) ** (1 / rank) * 1.5))
        return [rng.randint(1, longest) * rng.choice([1, 1, 2]) for _ in range(rank)]

    def tensor(self, dtypes=FLOATS, shape=None):
        """Of any order of dimensions, and at times with gaps or a misaligned start."""
        rng, shape = self.rng, self.shape() if shape is None else shape
        order = list(range(len(shape)))
        if rng.random() < 0.5:
            rng.shuffle(order)
        step, start = rng.choice([1, 1, 1, 2]), rng.choice([0, 0, 0, 1, 2, 4])
        where = {"dtype": rng.choice(dtypes), "device": self.device}
        flat = ramp([math.prod(shape) * step + start], **where)[start::step]
        back = [order.index(i) for i in range(len(shape))]
        return flat.view([shape[i] for i in order]).permute(back)

    def where(self, dtypes=FLOATS):
        return {"dtype": self.rng.choice(dtypes), "device": self.device}

    def p(self):
        return self.rng.choice([0.1, 0.5, 0.0, 1.0, self.rng.random(), self.rng.random()])

    def call_rand(self):
        factory = self.rng.choice([torch.rand, torch.randn])
        return factory(self.shape(), **self.where([*FLOATS, torch.complex64]))

    def call_like(self):
        return self.rng.choice([torch.rand_like, torch.randn_like])(self.tensor())

    def call_uniform(self):
        return self.tensor().uniform_(-self.rng.random(), 3)

    def call_normal(self):
        return self.tensor().normal_(self.rng.random(), 2 * self.rng.random())

    def call_normal_of_tensors(self):
        mean = self.tensor([torch.float32, torch.float64])
        std = self.tensor([mean.dtype], mean.shape[self.rng.randint(0, 1) :])
        return torch.normal(*self.rng.choice([(mean, std), (mean, 0.7), (0.3, std)]))

    def call_randint(self):
        low, width = self.rng.randint(-9, 9), self.rng.choice([1, 7, 2**28, 2**40])
        return torch.randint(low, low + width, self.shape(), device=self.device)

    def call_random(self):
        bounds = self.rng.choice([(), (2,), (1, 2), (0, None)])
        return self.tensor([torch.bool, *INTEGERS, *FLOATS]).random_(*bounds)

    def call_bernoulli(self):
        return self.tensor([torch.bool, *INTEGERS, *FLOATS]).bernoulli_(self.p())

    def call_bernoulli_of_tensor(self):
        if self.rng.random() < 0.5:
            return torch.bernoulli(self.tensor())
        out = self.tensor([torch.bool, torch.int32, *FLOATS])
        return out.bernoulli_(self.tensor(shape=out.shape[self.rng.randint(0, 1) :]))

    def call_dropout(self):
        return functional.dropout(self.tensor(), self.p())

    call_dropout_again = call_dropout

    def call_native_dropout(self):
        return torch.native_dropout(self.tensor(), self.rng.uniform(0.01, 0.99), True)[1]

    def call_other_dropout(self):
        x = self.tensor([torch.float32], self.shape(4))
        kind = self.rng.choice(["in place", "2d", "alpha"])
        if kind == "alpha":
            return functional.alpha_dropout(x * 0 + 9, 0.3, training=True) > 0
        if kind == "2d":
            return functional.dropout2d(x, 0.3) != 0
        return functional.dropout(x, 0.3, inplace=True) != 0

    def call_randperm(self):
        n = math.prod(self.shape())
        return torch.randperm(n, **self.where([torch.int64, torch.int32, torch.float64]))

    def call_exponential(self):
        return self.tensor().exponential_(self.rng.choice([1, 0.3, 5]))

    def call_multinomial(self):
        shape = [self.rng.randint(1, 9), self.rng.randint(5, 20)][self.rng.randint(0, 1) :]
        weights = self.tensor([torch.float32, torch.float64], shape)
        replacement = self.rng.random() < 0.5
        samples = self.rng.choice([1, 5, 130 if replacement else 3])
        return torch.multinomial(weights, samples, replacement)

    def call_init(self):
        inits = [nn.init.kaiming_uniform_, nn.init.kaiming_normal_, nn.init.xavier_uniform_]
        return self.rng.choice(inits)(self.tensor(shape=self.shape(2)))

    def run(self):
        """Ends with a draw that shows whether the others left the generator in the right place."""
        torch.manual_seed(self.rng.getrandbits(self.rng.choice([8, 32, 63])))
        names = self.rng.choices(sorted(n for n in dir(self) if n.startswith("call_")), k=4)
        results = [(name, getattr(self, name)()) for name in names]
        return [*results, ("the end", torch.rand(4, device=self.device))]

    def digests(self):
        return [f"{name} {digest(result)[:8]}" for name, result in self.run()]


def card_stream():
    card = torch.cuda.get_device_properties(0)
    return f"torch-cuda:{card.multi_processor_count}x{card.max_threads_per_multi_processor}"


def most_for(number):
    """Now and then enough for several rounds of a large card's threads."""
    return 3_000_000 if number % 10 == 0 else 3000


if __name__ == "__main__":
    source = f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}"
    with open(sys.argv[1], "w") as file:
        print(json.dumps({"source": source, "stream": card_stream()}), file=file)
        for n in range(RECORDED):
            print(json.dumps(Program(n, "cuda", most_for(n)).digests()), file=file)
