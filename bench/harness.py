"""What a module of benchmark rows is written with.

Every module of this package whose name ends in `_rows` is found by the runner. It defines

    def rows(programs: Programs) -> Iterator[Row]: ...

Each row is measured as it is yielded, so a `with` block around the yields keeps a server alive.
Nothing slow should happen before a row's own callables run: `--only` may pass over the row.
"""

import json
import mmap
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

CPU_BYTES = 256 << 20
GPU_BYTES = 4 << 30


class UnavailableError(Exception):
    """This machine lacks what a row needs. The row is reported as skipped."""


@dataclass(frozen=True)
class Row:
    """Two figures, measured in turn `rounds` times. The round with the median ratio counts."""

    work: str
    peer: str
    ours: Callable[[], float]
    theirs: Callable[[], float]
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "GB/s"
    rounds: int = 1


@dataclass(frozen=True)
class Programs:
    """The folder of built programs."""

    folder: Path

    def path(self, name: str) -> Path:
        program = self.folder / name
        if not program.is_file():
            raise FileNotFoundError(f"--bin: {program} does not exist")
        return program

    def kernel_rate(self, *options: str) -> float:
        """The median GB/s that `kernel_bench` measures with these options; see its --help."""
        command = [str(self.path("kernel_bench")), "--benchmark_format=json", *options]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if finished.returncode != 0:
            raise RuntimeError(finished.stderr.strip())
        runs = json.loads(finished.stdout)["benchmarks"]
        if runs[0].get("skipped"):
            raise UnavailableError(runs[0]["skip_message"])
        (median,) = (run for run in runs if run.get("aggregate_name") == "median")
        return float(median["bytes_per_second"]) / 1e9


def host_buffer(size: int) -> mmap.mmap:
    """Memory like that which Tensorand fills: aligned, and in huge pages where Linux allows."""
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_HUGEPAGE)
    return memory


def host_rate(
    fill: Callable[[], object],
    size: int,
    clock: Callable[[], float] = time.thread_time,
    repeats: int = 5,
) -> float:
    """The median GB/s of a call that writes `size` bytes, after one call to touch them.

    The default clock suits work on the calling thread alone, and other processes do not move it.
    """
    fill()
    seconds = []
    for _ in range(repeats):
        start = clock()
        fill()
        seconds.append(clock() - start)
    return size / statistics.median(seconds) / 1e9


def microseconds(
    call: Callable[[], object],
    finish: Callable[[], object] = tuple,
    clock: Callable[[], float] = time.perf_counter,
    batches: int = 5,
) -> float:
    """The median time of a call, in batches of a tenth of a second. `finish` ends each."""

    def batch(calls: int) -> float:
        start = clock()
        for _ in range(calls):
            call()
        finish()
        return (clock() - start) / calls

    batch(1)
    calls = 1
    while (seconds := batch(calls)) * calls < 0.02:
        calls *= 8
    if seconds > 1:
        return seconds * 1e6
    return statistics.median(batch(max(1, round(0.1 / seconds))) for _ in range(batches)) * 1e6
