"""What it costs to write a trace, and to compare two."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from tensorand._intercept._trace._file import File
from tensorand.torch import use

from bench.harness import Programs, Row, UnavailableError, microseconds

_DRAWS = 1_000_000


def _write(path: Path, extra_at: int | None) -> None:
    """The lines of a real training step, again and again from later positions."""
    model = torch.nn.Sequential(*(torch.nn.Dropout(i / 10) for i in range(1, 5)))
    with use("native", trace=path):
        torch.manual_seed(0)
        torch.randn(3)
        model(torch.ones(32, 128))
    _, extra, *step, _, _ = path.read_text().splitlines(keepends=True)
    parts = [re.split(r'(?<="position":"0\+)\d+', line) for line in step]
    file = File(str(path))
    for offset in range(_DRAWS):
        file.append(extra * (offset == extra_at) + str(offset).join(parts[offset % len(parts)]))
    file.close()


@cache
def _diff_costs(folder: Path) -> tuple[float, float]:
    """The seconds of CPU time and the megabytes of the whole command."""
    _write(folder / "a", None)
    _write(folder / "b", _DRAWS // 2)
    # A child's peak of memory begins at its parent's size, so a small process measures it.
    measure = (
        "import resource, subprocess, sys; done = subprocess.run(sys.argv[1:]);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(done.returncode, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)"
    )
    diff = [sys.executable, "-m", "tensorand", "diff", f"{folder}/a", f"{folder}/b"]
    printed = subprocess.check_output([sys.executable, "-c", measure, *diff], text=True)
    status, seconds, megabytes = printed.splitlines()[-1].split()
    if status != "1" or f"The next {_DRAWS // 2:,} agree" not in printed:
        raise RuntimeError(f"diff did not find the extra draw: {printed}")
    return float(seconds), float(megabytes)


def _diff_cost(folder: Path, index: int) -> float:
    return _diff_costs(folder)[index]


@cache
def _loader() -> Callable[[], object]:
    """One batch of photographs, with the augmentations that are usual for ImageNet."""
    sys.path.append(os.environ.get("TENSORAND_TORCHVISION", ""))
    if torch.version.cuda is None:  # Its compiled operators cannot load, but it needs their names.
        for name in ("nms", "qnms"):
            torch.library.define(f"torchvision::{name}", "(Tensor a, Tensor b, float c) -> Tensor")
    try:
        from PIL import Image
        from torchvision import transforms  # type: ignore[import-not-found, unused-ignore]
    except ImportError as error:
        raise UnavailableError(str(error)) from None
    augment = transforms.Compose(
        [
            transforms.RandomResizedCrop(32),
            transforms.RandomHorizontalFlip(),
            transforms.ColorJitter(0.4, 0.4, 0.4, 0.1),
            transforms.ToTensor(),
            transforms.RandomErasing(),
        ]
    )
    images: Any = [Image.effect_noise((40, 40), 64).convert("RGB")] * 64
    loader = torch.utils.data.DataLoader(images, 64, collate_fn=lambda some: [*map(augment, some)])
    return lambda: next(iter(loader))


def _image_time(block: Callable[[], contextlib.AbstractContextManager[None]]) -> float:
    batch = _loader()
    with block():
        return microseconds(batch, clock=time.thread_time) / 64


def rows(_: Programs) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        work = "diff of two traces of a million draws"
        for index, (what, limit, unit) in enumerate([("CPU time", 10, "s"), ("memory", 200, "MB")]):
            figures = partial(_diff_cost, folder, index), partial(float, limit)
            yield Row(f"{work}, {what}", "its limit", *figures, at_most=1, unit=unit)

        traced = partial(_image_time, partial(use, "native", trace=folder / "loader"))
        for peer, block, most in (
            ("plain PyTorch", contextlib.nullcontext, 1.5),
            ("the same, untraced", partial(use, "native"), None),
        ):
            times = traced, partial(_image_time, block)
            work = "CPU, an augmented image of 32 by 32 under native, traced"
            yield Row(work, peer, *times, at_most=most, unit="µs", rounds=3)
