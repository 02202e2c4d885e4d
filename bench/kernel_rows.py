"""The `native` stream's kernels: on one core, on all cores, and on a GPU."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

from bench import onemkl, peers
from bench.harness import CPU_BYTES, Programs, Row

# Takes a distribution, a dtype and further options of kernel_bench.
Rate = Callable[..., Callable[[], float]]

_RANDOM_ROWS = f"--bytes={10**5 * 128 * 4}"
_STATELESS = "`torch.func._random`"
# Work without a target, so that a slow kernel has nowhere to hide.
_OTHER_WORK = [
    ("uniform", "float16"),
    ("normal", "bfloat16"),
    ("normal", "float64"),
    ("truncated-normal", "float32"),
    ("bernoulli", "bool"),
]


def rows(programs: Programs) -> Iterator[Row]:
    on_gpu = cache(programs.kernel_rate)

    def rate(distribution: str, dtype: str, *options: str) -> Callable[[], float]:
        chosen = (f"--distribution={distribution}", f"--dtype={dtype}")
        measure = on_gpu if "--device=gpu" in options else programs.kernel_rate
        return partial(measure, *chosen, f"--high={peers.RANDINT_HIGH}", *options)

    for row in (*_one_core(rate), *_all_cores(rate), *_gpu(rate), *_selections(rate)):
        # A core's speed drifts with its neighbours' load, so the two sides take turns.
        drifts = row.work.startswith("One core") and row.at_least is not None
        yield replace(row, rounds=3) if drifts else row


def _one_core(rate: Rate) -> Iterator[Row]:
    for distribution, target in (("uniform", 1.1), ("normal", 1.4)):
        theirs = partial(onemkl.fastest_rate, distribution)
        ours = rate(distribution, "float32")
        yield Row(f"One core, float32 {distribution}", "oneMKL's fastest", ours, theirs, target)
        theirs = partial(peers.torch_cpu_rate, distribution, "float32", stateless=True)
        yield Row(f"One core, float32 {distribution}", _STATELESS, ours, theirs, 1)
    ours = rate("uniform", "float32")
    yield Row("One core, float32 uniform", "NumPy PCG64", ours, peers.numpy_uniform_rate, 5)
    yield Row("One core, float32 uniform", "memset", ours, rate("uniform", "float32", "--memset"))

    targets = {
        ("uniform", "float32"): 8,
        ("normal", "float32"): 4,
        ("uniform", "bfloat16"): 5,
        ("uniform", "float64"): 5,
        ("randint", "int32"): 5,
    }
    for work in [*targets, *_OTHER_WORK]:
        theirs = partial(peers.torch_cpu_rate, *work)
        yield Row(_name("One core", *work), "PyTorch", rate(*work), theirs, targets.get(work))
    shuffle = rate("permutation", "int64", f"--bytes={CPU_BYTES // 4}")
    theirs = partial(peers.torch_cpu_rate, "permutation", "int64", CPU_BYTES // 4)
    yield Row("One core, int64 permutation", "PyTorch", shuffle, theirs)
    for work in targets:
        avx2, avx512 = (rate(*work, f"--isa={isa}") for isa in ("avx2", "avx512"))
        yield Row(_name("One core, AVX2 only", *work), "itself with AVX-512", avx2, avx512, 0.45)


def _all_cores(rate: Rate) -> Iterator[Row]:
    everywhere = ("--threads=0", "--bytes=2GiB")
    memset = rate("uniform", "float32", "--memset", *everywhere)

    def ceiling(distribution: str) -> float:
        return min(peers.cores() * rate(distribution, "float32")(), memset())

    for distribution in ("uniform", "normal"):
        ours, theirs = rate(distribution, "float32", *everywhere), partial(ceiling, distribution)
        work = _name("All cores", distribution, "float32")
        yield Row(work, "linear scaling, or memset if lower", ours, theirs, 0.8)
    dense = rate("uniform", "float32", *everywhere)
    columns = rate("uniform", "float32", "--layout=column-major", *everywhere)
    yield Row("All cores, column-major", "itself, dense", columns, dense, 0.5, rounds=3)


def _gpu(rate: Rate) -> Iterator[Row]:
    gpu = "--device=gpu"
    memset = rate("uniform", "float32", gpu, "--memset")
    for work in (("uniform", "float32"), ("uniform", "float64"), ("randint", "int32")):
        yield Row(_name("GPU", *work), "cudaMemset", rate(*work, gpu), memset, 0.95)
    ours = rate("normal", "float32", gpu)
    yield Row("GPU, float32 normal", "cuRAND Philox", ours, peers.curand_normal_rate, 1.15)
    for distribution in ("uniform", "normal"):
        ours = rate(distribution, "float32", gpu)
        stateless = partial(peers.torch_gpu_rate, distribution, "float32", stateless=True)
        yield Row(_name("GPU", distribution, "float32"), _STATELESS, ours, stateless, 1)

    targets = {("uniform", "bfloat16"): 2.5}
    for work in [
        *targets,
        ("randint", "int32"),
        ("uniform", "float32"),
        ("normal", "float32"),
        *_OTHER_WORK,
    ]:
        theirs = partial(peers.torch_gpu_rate, *work)
        yield Row(_name("GPU", *work), "PyTorch", rate(*work, gpu), theirs, targets.get(work))


def _selections(rate: Rate) -> Iterator[Row]:
    def against_dense(work: str, select: str, target: float | None, *options: str) -> Row:
        dense = rate("uniform", "float32", *options)
        ours = rate("uniform", "float32", select, *options)
        return Row(work, "itself, dense", ours, dense, target)

    for place, device in (("One core", "--device=cpu"), ("GPU", "--device=gpu")):
        yield against_dense(f"{place}, a column shard 64 wide", "--columns=64", 0.5, device)
        yield against_dense(f"{place}, a single column", "--columns=1", None, device)
    for layout in ("column-major", "channels-last"):
        yield against_dense(f"One core, {layout}", f"--layout={layout}", 0.5)
    for place, *options in (
        ("One core", "--device=cpu"),
        ("GPU", "--device=gpu"),
        ("GPU to host memory", "--device=gpu", "--to-host"),
    ):
        work = f"{place}, 100,000 random rows of 128"
        yield against_dense(work, "--rows=128", 0.5, _RANDOM_ROWS, *options)


def _name(place: str, distribution: str, dtype: str) -> str:
    return f"{place}, {dtype} {distribution}"
