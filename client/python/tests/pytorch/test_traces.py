"""What a trace sees of a PyTorch program."""

import itertools
import multiprocessing
import random
import runpy

import numpy as np
import pytest
import torch
from tensorand.torch import UnservedWarning, stand_in, step, use
from torch import nn
from torch.utils.data import DataLoader

from client.python.tests.traces import diff, draws_in, found, traced
from tests.harness import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:This (process|DataLoader)")
SHARES = torch.arange(1, 21) / 210


@pytest.fixture
def compared(tmp_path):
    def compare(program, first, second, block=lambda trace: use("native", trace=trace)):
        for name, argument in (("a", first), ("b", second)):
            with block(trace=tmp_path / name):
                torch.manual_seed(1)
                program(argument)
        return diff(tmp_path / "a", tmp_path / "b")

    return compare


def on(stream):
    """With none, every draw is left to PyTorch."""
    return lambda trace: use(stream, trace=trace)


TAKE_TENSORS = {
    "bernoulli": torch.bernoulli,
    "bernoulli_": lambda p: torch.empty(20).bernoulli_(p),
    "one of multinomial": lambda p: torch.multinomial(p, 1),
    "multinomial": lambda p: torch.multinomial(p, 3),
    "with replacement": lambda p: torch.multinomial(p, 3, True),
    "mean": torch.normal,
    "std": lambda p: torch.normal(0.0, p),
    "poisson": torch.poisson,
    "gamma": torch._standard_gamma,
    "binomial": lambda p: torch.binomial(torch.full((20,), 5.0), p),
}


@pytest.mark.parametrize("stream", ["native", "torch-cpu", "torch-cuda:a100", None])
@pytest.mark.parametrize("name", TAKE_TENSORS)
def test_another_tensor_parameter_is_found(name, stream, compared):
    assert compared(TAKE_TENSORS[name], SHARES, SHARES.clone(), on(stream))["same"]
    report = compared(TAKE_TENSORS[name], SHARES, SHARES.flip(0), on(stream))
    assert not report["same"]
    assert report["findings"][0]["kind"] == "changed"


def test_a_tensor_that_differs_by_rounding_is_told_from_another(compared):
    assert found(compared(torch.bernoulli, SHARES, SHARES * 1.000001)) == [("changed", "rounding")]
    for other in (SHARES / 2, SHARES.flip(0)):
        assert found(compared(torch.bernoulli, SHARES, other)) == [("changed", "tensor parameter")]


@pytest.mark.parametrize(
    ("program", "first", "second"),
    [
        (lambda seed: (torch.manual_seed(seed), torch.rand(3)), 1, 2),
        (lambda seed: torch.rand(3, generator=torch.Generator().manual_seed(seed)), 1, 2),
        (lambda size: nn.Linear(size, 2), 3, 4),
        (lambda p: nn.functional.dropout(torch.ones(9), p), 0.1, 0.2),
        (torch.randperm, 3, 4),
        (lambda high: torch.randint(high, (3,)), 3, 4),
    ],
)
def test_the_cpus_draws_beside_a_card_are_seen(program, first, second, compared):
    def block(trace):
        return stand_in("a100", trace=trace)

    assert compared(program, first, first, block)["same"]
    assert not compared(program, first, second, block)["same"]


def test_other_rows_of_a_step_are_found(compared):
    def program(rows):
        with step(nn.Identity(), 0, rows=rows):
            torch.rand(2)

    assert compared(program, range(2), range(2), on("native"))["same"]
    assert not compared(program, range(2), range(2, 4), on("native"))["same"]


def test_a_draw_that_the_stream_cannot_serve_is_seen(compared):
    def program(count):
        with pytest.warns(UnservedWarning):
            torch.binomial(torch.full((3,), count), torch.full((3,), 0.5))

    def block(trace):
        return use("native", unserved="warn", trace=trace)

    assert compared(program, 2.5, 2.5, block)["same"]
    assert found(compared(program, 2.5, 3.5, block)) == [("changed", "tensor parameter")]


def test_a_block_inside_a_traced_one_is_traced(compared):
    def program(size):
        with use("torch-cpu"):
            torch.rand(size)

    assert not compared(program, 1, 2)["same"]


def test_a_layout_counts_where_it_changes_the_values(compared):
    layouts = torch.empty(3, 3), torch.empty(3, 3).T
    assert compared(torch.Tensor.uniform_, *layouts)["same"]
    assert found(compared(torch.Tensor.uniform_, *layouts, on("torch-cpu"))) == [
        ("changed", "layout")
    ]


class Block(nn.Module):
    def __init__(self, is_swapped):
        super().__init__()
        if is_swapped:
            self.key = nn.Linear(4, 4, bias=False)
        self.query = nn.Linear(4, 4, bias=False)
        if not is_swapped:
            self.key = nn.Linear(4, 4, bias=False)
        self.after = nn.Sequential(nn.ReLU(), nn.Dropout())

    def forward(self, x):
        return self.after(self.query(x) + self.key(x))


class Model(nn.Module):
    def __init__(self, is_swapped=False):
        super().__init__()
        self.block = Block(is_swapped)

    def forward(self, x):
        return self.block(x)


def test_modules_are_named_as_they_are_built_initialised_and_run(tmp_path):
    with use("native", trace=tmp_path / "trace"):
        model = Model()
        model.apply(lambda one: one is model.block.key and nn.init.normal_(one.weight))
        model(torch.ones(4))
    assert [
        (one["site"]["module"], one["site"]["class"]) for one in draws_in(tmp_path / "trace")
    ] == [
        ("block.query", "Linear"),
        ("block.key", "Linear"),
        ("block.key", "Linear"),
        ("block.after.1", "Dropout"),
    ]


def test_layers_of_one_shape_that_are_built_in_another_order_differ(compared):
    assert found(compared(Model, False, True)) == [("swapped", "order of construction")]


def test_numpys_draws_are_lined_up_with_a_frameworks(tmp_path):
    with traced(tmp_path / "a"):
        np.random.default_rng(1).normal(0, 0.5, (3, 4))
    with use("native", trace=tmp_path / "b"):
        torch.empty(4, 3, dtype=torch.float64).normal_(0, 0.5)
    (finding,) = diff(tmp_path / "a", tmp_path / "b")["findings"]
    assert list(finding["causes"])[:2] == ["stream", "transposed"]


class Augmented(torch.utils.data.Dataset):
    def __init__(self, size=24, last=None):
        self.size, self.last = size, last

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        item = torch.rand(2) + np.random.rand() + random.random()
        if self.last is not None and index == self.last[0]:
            self.last[1].set()
        return item


@pytest.mark.parametrize("persistent", [False, True])
def test_equal_runs_with_workers_are_the_same_however_far_those_read_ahead(persistent, compared):
    def program(depth):
        if depth > 1:  # It also takes a number from the names of the processes.
            (other := multiprocessing.get_context("fork").Process()).start()
            other.join()
        ahead = multiprocessing.get_context("fork").Event()
        data = Augmented(last=(4 * depth + 1, ahead))
        options = {"prefetch_factor": depth, "persistent_workers": persistent}
        loader = DataLoader(data, 2, num_workers=2, multiprocessing_context="fork", **options)
        assert len(list(loader)) == 12
        ahead.clear()
        for _ in loader:
            assert ahead.wait(60)
            break

    report = compared(program, 1, 4)
    assert report["same"]
    assert "read ahead" in report["cannot_see"]


@pytest.mark.parametrize(
    ("first", "second"),
    [((24, 2, 4), (24, 3, 4)), ((23, 2, 12), (24, 2, 12)), ((8, 2, 9), (10, 2, 9))],
)
def test_another_batch_size_or_length_shows_in_the_workers_alone(first, second, compared):
    def program(sizes):
        items, batch, steps = sizes
        loader = DataLoader(Augmented(items), batch, num_workers=1, multiprocessing_context="fork")
        list(itertools.islice(loader, steps))

    finding = compared(program, first, second)["findings"][0]
    assert finding["process"] == "loader 1, worker 0"
    assert ("batch size" in finding["causes"]) == (first[1] != second[1])


def test_spawned_workers_make_the_draws_of_forked_ones_in_a_few_hundred_bytes(compared, tmp_path):
    def program(method):
        options = {"multiprocessing_context": method, "collate_fn": torch.randn}
        list(DataLoader([99], num_workers=1, worker_init_fn=np.random.ranf, **options))

    report = compared(program, "fork", "spawn", on("torch-cpu"))
    assert (report["same"], report["equal_draws"]) == (True, 3)
    sizes = map(len, (tmp_path / "b").read_text().splitlines())
    assert max(sizes) < 450 + len(torch.__file__)


@pytest.mark.parametrize("stream", ["native", "torch-cpu"])
def test_the_stored_traces_are_those_of_their_program(stream, tmp_path):
    fixtures = ROOT / "tests/fixtures"
    name = "torch-cpu@2.14" if stream == "torch-cpu" else stream
    with use(name, trace=tmp_path / "trace"):
        runpy.run_path(fixtures / "trace-1/program.py", run_name="__main__")
    report = diff(tmp_path / "trace", fixtures / f"trace-2/{stream}.jsonl", "--ignore=loader")
    assert (report["same"], report["equal_draws"]) == (True, 8)


def in_one_graph(x):
    return x + random.random() + torch.from_numpy(np.random.rand(3)) + random.randint(1, 99)


def with_graph_breaks(x):
    x = x + random.gauss(0, 1) + random.Random(1).random() + random.sample(range(99), 1)[0]
    return x + torch.from_numpy(np.random.default_rng(1).normal(size=3))


@pytest.mark.filterwarnings("ignore:Dynamo does not know")
@pytest.mark.parametrize("function", [in_one_graph, with_graph_breaks])
def test_a_compiled_function_has_numpys_and_randoms_values_as_untraced(function, tmp_path):
    def result(trace):
        torch.compiler.reset()
        with use("torch-cpu", trace=trace):
            for seed in (torch.manual_seed, random.seed, np.random.seed):
                seed(1)
            # 2.11 breaks its graph at `random.random`, traced or not.
            is_whole = function is in_one_graph and torch.__version__ >= "2.14"
            compiled = torch.compile(function, backend="eager", fullgraph=is_whole)
            return [compiled(torch.ones(3)).tolist() for _ in range(2)]

    assert result(None) == result(tmp_path / "trace") == result(None)
