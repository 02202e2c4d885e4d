"""Paddle's random calls, each beside the PyTorch call that it would be ported to."""

import numpy as np
import paddle
import torch

WEIGHTS = np.array([[0.1, 0.3, 0, 0.6, 0.2], [1, 2, 3, 4, 50]], "float32")


def paddles_truncated(tensor, *arguments):
    paddle.nn.initializer.TruncatedNormal(*arguments)(tensor)
    return tensor


def truncated(xp, *arguments):
    fill = paddles_truncated if xp is paddle else torch.nn.init.trunc_normal_
    return fill(xp.zeros([40, 5]), *arguments)


def gamma(xp):
    return (paddle.standard_gamma if xp is paddle else torch._standard_gamma)(
        xp.tensor(WEIGHTS) + 0.5
    )


CALLS = {
    "rand": lambda xp: xp.rand([5]),
    "randn": lambda xp: xp.randn([3]),
    "randn of many": lambda xp: xp.randn([9, 77]),
    "rand in float64": lambda xp: xp.rand([3], dtype=xp.float64),
    "randint": lambda xp: xp.randint(-2, 9, [5]),
    "randperm": lambda xp: xp.randperm(17),
    "uniform_": lambda xp: xp.zeros([2, 3]).uniform_(-1, 2),
    "normal_": lambda xp: xp.zeros([2, 3]).normal_(-1, 2),
    "exponential_": lambda xp: xp.zeros([4]).exponential_(2.0),
    "dropout": lambda xp: xp.nn.functional.dropout(xp.ones([4, 6]), 0.3) != 0,
    "dropout of an odd size": lambda xp: xp.nn.functional.dropout(xp.ones([3, 7]), 0.6) != 0,
    "dropout in float64": lambda xp: xp.nn.functional.dropout(xp.ones([24]).double(), 0.3) != 0,
    "bernoulli": lambda xp: xp.bernoulli(xp.tensor(WEIGHTS / 64 + 0.2)),
    "poisson": lambda xp: xp.poisson(xp.tensor(WEIGHTS)),
    "binomial": lambda xp: xp.binomial(xp.tensor([9.0, 90]), xp.tensor([0.3, 0.6])).long(),
    "gamma": gamma,
    "dirichlet": lambda xp: (
        xp.distribution.Dirichlet(xp.tensor(WEIGHTS + 1)).sample()
        if xp is paddle
        else xp.distributions.Dirichlet(xp.tensor(WEIGHTS + 1)).sample()
    ),
    "multinomial of one": lambda xp: xp.multinomial(xp.tensor(WEIGHTS), 1),
    "multinomial": lambda xp: xp.multinomial(xp.tensor(WEIGHTS), 3),
    "multinomial with replacement": lambda xp: xp.multinomial(xp.tensor(WEIGHTS[0]), 19, True),
    "truncated normal": lambda xp: truncated(xp, 0.0, 1.0, -2.0, 2.0),
    "narrow truncated normal": lambda xp: truncated(xp, 0.5, 1.0, 1.0, 1.5),
}


def drawn(xp, call, seed=3):
    """Its values twice, and then those of a draw that shows where it left the generator."""
    (paddle.seed if xp is paddle else torch.manual_seed)(seed)
    return [one.numpy() for one in (call(xp), call(xp), xp.randn([2]))]
