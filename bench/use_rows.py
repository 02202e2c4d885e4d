"""What it costs to leave a stream on, for small draws, loaders and small models."""

import compileall
import contextlib
import importlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import tensorand
import torch
from tensorand.torch import _compat, _kernels, stand_in, use
from torch import distributions, nn
from torch.utils.data import DataLoader, Dataset

from bench import models, peers
from bench.harness import Programs, Row, microseconds

Call = Callable[[], object]
Context = Callable[[], contextlib.AbstractContextManager[object]]
_CARD = "torch-cuda:a100"
_STREAMS = ("torch-cpu", "native", _CARD)
_INTERCEPTED = (
    *("uniform_", "normal_", "exponential_", "bernoulli_.float", "random_.from", "multinomial"),
    *("randperm.generator_out", "poisson", "_sample_dirichlet"),
)


def _time(prepare: Callable[[], Call], context: Context, on_gpu: bool) -> float:
    if on_gpu:
        peers.need_gpu()
    with context():
        return microseconds(prepare(), torch.cuda.synchronize if on_gpu else tuple, batches=1)


def _row(work: str, prepare: Callable[[], Call], context: Context, most: float | None) -> Row:
    on_gpu = work.startswith("GPU")
    times = (partial(_time, prepare, one, on_gpu) for one in (context, contextlib.nullcontext))
    return Row(work, "plain PyTorch", next(times), next(times), at_most=most, unit="µs", rounds=11)


def _under(work: str, prepare: Callable[[], Call], stream: str, most: float) -> Row:
    name = "its own card" if stream == "own" else stream
    return _row(f"{work}, under {name}", prepare, lambda: use(peers.stream_for(stream)), most)


class _Pictures(Dataset[torch.Tensor]):
    COUNT = 32

    def __init__(self) -> None:
        vision = importlib.import_module("torchvision.transforms")
        self._picture = vision.ToPILImage()(torch.linspace(0, 1, 3 * 96 * 96).view(3, 96, 96))
        steps = vision.RandomResizedCrop(64), vision.RandomHorizontalFlip()
        colours = vision.ColorJitter(0.4, 0.4, 0.4, 0.1), vision.ToTensor()
        self._augment = vision.Compose([*steps, *colours, vision.RandomErasing()])

    def __len__(self) -> int:
        return self.COUNT

    def __getitem__(self, _: int) -> torch.Tensor:
        picture: torch.Tensor = self._augment(self._picture)
        return picture


def _loader() -> Call:
    return partial(list, DataLoader(_Pictures(), batch_size=8, shuffle=True))


def _policy_step() -> Call:
    policy, state = nn.Sequential(nn.Linear(4, 128), nn.ReLU(), nn.Linear(128, 2)), torch.ones(1, 4)

    def act() -> object:
        choices = distributions.Categorical(policy(state).softmax(1))
        return choices.log_prob(choices.sample())

    return act


def _dropout(device: str) -> Call:
    return partial(nn.functional.dropout, torch.ones(4096, device=device), 0.1)


def _gamma(device: str) -> Call:
    return partial(torch._standard_gamma, torch.linspace(0.1, 9, 2**20, device=device))


@contextlib.contextmanager
def _only_intercepted() -> Iterator[None]:
    """Python kernels that just call PyTorch's own. A stream costs less only by drawing faster."""
    kernels = [(name, _kernels.pytorchs_kernel(name, "cpu")) for name in _INTERCEPTED]
    with _compat.replaced((name, _passing_to(own), ["CPU"]) for name, own in kernels):
        yield


def _passing_to(own: Callable[..., object]) -> Callable[..., object]:
    return lambda *args, **kwargs: own(*args, **kwargs)


def _cpu_rows(folder: Path) -> Iterator[Row]:
    two = torch.linspace(1, 3, 8)
    for stream in (None, *_STREAMS):
        small = 2.5 if stream == "torch-cpu" else 3.5
        calls: list[tuple[str, Callable[[], Call], float]] = [
            ("`rand(3)`", lambda: partial(torch.rand, 3), small),
            ("`randn(16)`", lambda: partial(torch.randn, 16), small),
            ("A loader's 32 augmented pictures", _loader, 1.2),
            ("A small policy's step", _policy_step, 1.2),
            ("Dropout of 4,096 values", partial(_dropout, "cpu"), 1),
            ("`randperm(1000)`", lambda: partial(torch.randperm, 1000), 1.5),
            ("`Beta.sample` of 8", lambda: distributions.Beta(two, two).sample, 1.5),
            ("`Poisson.sample` of 8", lambda: distributions.Poisson(two).sample, 1.5),
        ]
        for work, prepare, most in calls:
            if stream is None:
                yield _row(f"{work}, only intercepted", prepare, _only_intercepted, None)
            else:
                yield _under(work, prepare, stream, most)
    traced = partial(use, "native", trace=folder / "trace.jsonl")
    yield _row("A loader's 32 augmented pictures, traced under native", _loader, traced, 1.5)
    yield _under("Gamma of 2²⁰ concentrations", partial(_gamma, "cpu"), "native", 0.4)


def _gpu_rows() -> Iterator[Row]:
    def multinomial() -> Call:
        return partial(torch.multinomial, torch.ones(8, 50257, device="cuda"), 1)

    yield _under("GPU, gamma of 2²⁰ concentrations", partial(_gamma, "cuda"), "native", 1.2)
    for stream in ("own", _CARD):
        shuffle = partial(torch.randperm, 10**7, device="cuda")
        yield _under("GPU, `randperm(10**7)`", partial(lambda call: call, shuffle), stream, 1.2)
    for stream in ("native", "own", _CARD):
        yield _under("GPU, dropout of 4,096 values", partial(_dropout, "cuda"), stream, 1.7)
        yield _under("GPU, `multinomial` of 8 rows", multinomial, stream, 1.3)
        small = partial(models.small_gpt_step, "cuda", dropout=0.1)
        yield _under("GPU, a small GPT's step", small, stream, 1.1)


def _start_time(folder: Path, *launcher: str) -> float:
    script = folder / "start.py"
    script.write_text("import torch\ntorch.manual_seed(0)\ntorch.rand(1)\n")
    compileall.compile_dir(Path(tensorand.__file__).parent, quiet=1)  # as pip does, and did PyTorch
    start = time.perf_counter()
    subprocess.run([sys.executable, *launcher, script], check=True, capture_output=True)
    return 1e3 * (time.perf_counter() - start)


def _stand_in_rows(folder: Path) -> Iterator[Row]:
    if not torch.cuda.is_available():
        for dropout in (0, 0.2):
            pretended, plain = (
                partial(models.small_gpt_step, one, dropout) for one in ("cuda", "cpu")
            )
            times = (
                partial(_time, pretended, partial(stand_in, "a100"), False),
                partial(_time, plain, contextlib.nullcontext, False),
            )
            work = f"A small GPT's step with dropout {dropout}, standing in for an A100"
            yield Row(work, "plain PyTorch", *times, at_most=1.1, unit="µs", rounds=11)
    for stream in ("native", _CARD):
        run = partial(_start_time, folder, "-m", "tensorand", "run", f"--stream={stream}")
        work, plain_start = f"`tensorand run`'s start, under {stream}", partial(_start_time, folder)
        yield Row(work, "`import torch`", run, plain_start, at_most=1.15, unit="ms", rounds=7)


def rows(_: Programs) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _cpu_rows(Path(folder))
        yield from _gpu_rows()
        yield from _stand_in_rows(Path(folder))
