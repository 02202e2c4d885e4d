"""Repeats every public call that needs no server, and fails if a count or memory grows with them.

test_wheel.py runs it from the installed wheel, on the oldest and the newest Python.
"""

import contextlib
import copy
import ctypes
import gc
import importlib.util
import pickle
import sys

import numpy as np
import tensorand
import tensorand.numpy
from tensorand import Generator, Recipe, State, spec

REPEATS = 300
PARAMETERS = {
    "randint": {"high": 9},
    "gamma": {"concentration": 2.5},
    "beta": {"a": 1.5, "b": 2.5},
    "poisson": {"rate": np.array([1.0, 2.0, 3.0, 4.0])},
    "binomial": {"n": 7},
    "sample": {"n": 20},
    "multinomial": {"n": 7, "p": 0.25, "seed": 1, "stream": "numpy"},
    "dirichlet": {"concentration": 0.5},
    "categorical": {"weights": np.array([1.0, 2.0])},
}
# They need JAX, and reach the kernels as from_framework and to_framework do.
NOT_TRIED = {"from_jax", "to_jax"}
SHAPE, OUT = (2, 4), np.zeros((2, 4), np.float32)


class Heap(ctypes.Structure):
    """glibc's mallinfo."""

    _fields_ = [
        (name, ctypes.c_uint) for name in ["a", "b", "c", "d", "mapped", "e", "f", "used", "g", "h"]
    ]


mallinfo = ctypes.CDLL(None).mallinfo
mallinfo.restype = Heap


def refusal(call):
    def refused():
        try:
            call()
        except tensorand.Error:
            return
        raise AssertionError("it was not refused")

    return refused


def draws(generator):
    for name in (name.removesuffix("_like") for name in dir(spec) if name.endswith("_like")):
        method, like = getattr(generator, name), getattr(generator, f"{name}_like")
        given = PARAMETERS.get(name, {})
        example = method(SHAPE, **given).view(np.ndarray)
        yield name, lambda method=method, given=given: method(SHAPE, **given).info
        yield f"{name}_like", lambda like=like, x=example, given=given: like(x, **given)


def generators(generator):
    keys, recipe = Generator(1, "jax"), generator.normal(SHAPE).info.recipe
    yield "Generator", lambda: Generator(1)
    yield "a list seed", lambda: Generator([1, 2, 3], "numpy").uniform(3)
    yield "out", lambda: generator.uniform(out=OUT)
    yield "strided out", lambda: generator.uniform(out=OUT[:, ::2])
    yield "long", lambda: generator.uniform(20_000, dtype="bf16")
    yield "select", lambda: generator.normal(SHAPE, select=np.s_[1:])
    yield "seed", lambda: generator.normal(SHAPE, seed=1, stream="torch-cpu")
    yield "bad parameter", refusal(lambda: generator.normal(SHAPE, std=-1.0))
    yield "bad dtype", refusal(lambda: generator.normal(SHAPE, dtype=np.int8))
    yield "draw", lambda: generator.draw(spec.normal(SHAPE))
    yield "reserve", lambda: generator.reserve(spec.normal(SHAPE))
    yield "fork", lambda: generator.fork("worker")
    yield "fold_in", lambda: keys.fold_in(3)
    yield "split", keys.split
    parent = Generator(1, "numpy")
    yield "spawn", lambda: parent.spawn(1)
    yield "choice shuffle", lambda: (generator.choice([1, 2]), generator.shuffle([1, 2]))
    yield "state", lambda: setattr(generator, "state", generator.state)
    yield "copy", lambda: copy.copy(generator)
    yield "expand", lambda: tensorand.expand(recipe, select=[1, 0])
    yield "pickled array", lambda: pickle.loads(pickle.dumps(generator.normal(SHAPE)))
    yield "dlpack", lambda: np.from_dlpack(generator.normal(SHAPE))
    yield "unused dlpack", lambda: generator.normal(SHAPE, dtype="bf16").__dlpack__()


def values(generator):
    state, recipe = Generator(1, "numpy").state, generator.normal(SHAPE).info.recipe
    for value in (state, recipe):
        value.save(path := f"{type(value).__name__}.json")
        yield "save", lambda value=value, path=path: value.save(path)
        yield "load", lambda value=value, path=path: value.load(path)
        yield "to_json from_json", lambda value=value: value.from_json(value.to_json())
        yield "to_proto from_proto", lambda value=value: value.from_proto(value.to_proto())
    yield "stream seed offset current_seed", lambda: (repr(state), state.current_seed())
    yield "shape dtype arithmetic", lambda: (repr(recipe), recipe.arithmetic)
    yield "to_framework from_framework", lambda: State.from_framework(state.to_framework(), "numpy")
    yield "to_numpy from_numpy", lambda: State.from_numpy(state.to_numpy())
    yield "to_random from_random", lambda: State.from_random(State(1, "python").to_random())


def bit_generators(generator):
    engine = tensorand.numpy.BitGenerator(generator)
    rng = np.random.Generator(engine)
    yield "BitGenerator", lambda: tensorand.numpy.BitGenerator(generator)
    yield "NumPy's draws", lambda: (rng.random(2000), rng.integers(9), engine.random_raw())
    yield "spawn", lambda: engine.spawn(1)
    yield "its state", lambda: setattr(engine, "state", engine.state)


def pytorch(generator, stack):
    import tensorand.torch
    import torch

    out, twister = torch.zeros(SHAPE), Generator(1, "torch-cpu").state
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Dropout(0.1))
    yield "PyTorch's out", lambda: generator.normal(out=out)
    yield "to_torch", twister.to_torch

    def step():
        model(torch.randn(4, 8)).sum().backward()
        return torch.randperm(5), torch.multinomial(torch.ones(3), 1)

    for stream in ("native", "torch-cpu", "torch-cuda:a100"):
        stack.enter_context(tensorand.torch.use(stream))
        yield f"a step on {stream}", step


def measure(watched):
    gc.collect()
    heap = mallinfo()
    counts = {f"references to watched[{i}]": sys.getrefcount(one) for i, one in enumerate(watched)}
    # In units of the least that malloc gives.
    return counts | {"objects": sys.getallocatedblocks(), "heap": (heap.used + heap.mapped) // 32}


def drifts(call, watched):
    """Caches fill and tables grow, but not by something for each call in three rounds running."""
    lasting = None
    for _ in range(4):
        before = measure(watched)
        for _ in range(REPEATS):
            call()
        changes = {name: after - before[name] for name, after in measure(watched).items()}
        found = {name for name, change in changes.items() if abs(change) > REPEATS / 2}
        lasting = found if lasting is None else lasting & found
        if not lasting:
            break
    return lasting


def main():
    generator, has_torch = Generator(1), importlib.util.find_spec("torch") is not None
    kernels = tensorand._core._native.kernels
    watched = [None, True, False, NotImplemented, (), 0, 1, 4, SHAPE, OUT, tensorand.Array]
    watched += [
        kernels.Generator,
        kernels.Recipe,
        kernels.Draw,
        kernels.WordFeed,
        *PARAMETERS["poisson"].values(),
    ]
    watched += [np.dtype(name) for name in ("f4", "f8", "i4", "i8", "?")]
    # An immortal's count means nothing, and protobuf's extension moves it.
    watched = [one for one in watched if not getattr(sys, "_is_immortal", lambda _: False)(one)]

    kept = []
    assert drifts(lambda: kept.append(OUT), [OUT]) == {"references to watched[0]"}
    assert drifts(lambda: ctypes.CDLL(None).malloc(1), watched) == {"heap"}

    failures, tried = {}, set(NOT_TRIED if has_torch else {*NOT_TRIED, "to_torch"})
    with contextlib.ExitStack() as stack:
        groups = [group(generator) for group in (draws, generators, values, bit_generators)]
        for group in [*groups, pytorch(generator, stack) if has_torch else ()]:
            for name, call in group:
                tried.update(name.split())
                gc.freeze()
                if found := drifts(call, watched):
                    failures[name] = found
    assert not failures, failures
    public = {name for kind in (Generator, State, Recipe) for name in dir(kind) if name[0] != "_"}
    assert public <= tried, public - tried


main()
