"""A call that repeats gives what it would have given the first time."""

import contextlib
import json
import random

import pytest
import torch
from tensorand.torch import UnservedError, _plans, _session, stand_in, step, use
from torch.utils.data import DataLoader

FILLS = [
    lambda tensor, generator: tensor.uniform_(generator=generator),
    lambda tensor, generator: tensor.uniform_(0, 2, generator=generator),
    lambda tensor, generator: tensor.normal_(generator=generator),
    lambda tensor, generator: tensor.bernoulli_(0.3, generator=generator),
    lambda tensor, generator: tensor.random_(9, generator=generator),
    lambda tensor, generator: tensor.random_(2, 9, generator=generator),
    lambda tensor, generator: torch.randperm(5, generator=generator, device=tensor.device),
]
TENSORS = [
    lambda device: torch.empty(4, 4, device=device),
    lambda device: torch.empty(4, 4, device=device).T,
    lambda device: torch.empty(4, 4, device=device, dtype=torch.float64),
    lambda device: torch.empty(20, device=device)[4:],
    lambda device: torch.empty(5000, device=device),
]


def in_a_loader(draw):
    return next(iter(DataLoader([0], batch_size=None, collate_fn=lambda _: draw())))


def in_another_block(draw):
    """A GPU's generator cannot hold both a twister's position and a count."""
    with use("torch-cuda:t4"):
        return draw(["cpu"])


def after_seeding(draw):
    torch.manual_seed(3)
    return draw()


def run_calls(devices):
    """Few enough kinds of call that most are repeats, each time in other circumstances."""
    choose = random.Random(0).choice
    torch.manual_seed(1)
    generators = {
        one: [None, None, *(torch.Generator(one).manual_seed(seed) for seed in (1, 2))]
        for one in devices
    }
    places = [lambda draw: draw()] * 12 + [in_a_loader] * 3 + [in_another_block, after_seeding]

    def draw(among=devices):
        device = choose(among)
        return choose(FILLS)(choose(TENSORS)(device), choose(generators[device]))

    return [choose(places)(draw).tolist() for _ in range(600)]


def count_plans():
    sources = _session.sessions[-1].sources.values()
    return sum(plan is not _plans._no_plan for one in sources for plan in one.plans.values())


@contextlib.contextmanager
def without_plans():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_plans, "_read", lambda *_: None)
        yield


def test_plans_change_no_value(stream, device):
    devices = sorted({"cpu", device})
    with use(stream):
        planned = run_calls(devices)
        assert count_plans() > 30
    with use(stream), without_plans():
        assert run_calls(devices) == planned


def test_a_plan_for_the_cpu_is_not_followed_on_a_pretended_card():
    def run():
        torch.manual_seed(0)
        return [torch.rand(3, device=one).tolist() for one in ("cpu", "cuda") * 2]

    with stand_in("a100"), use(cpu="native"):
        planned = run()
        assert count_plans() > 0
        with without_plans():
            assert run() == planned


def test_a_plan_is_not_followed_in_a_step():
    class Noise(torch.nn.Module):
        def forward(self, x):
            return torch.rand_like(x)

    def run(model):
        torch.manual_seed(0)
        with step(model, 0, rows=range(2)):
            return model(torch.ones(2, 3))

    with use("native"):
        first = run(Noise())
        torch.rand(2, 3)
        assert torch.equal(run(Noise()), first)


def test_each_repeat_is_traced(stream, tmp_path):
    with use(stream, trace=tmp_path / "trace"):
        for _ in range(3):
            torch.rand(3)
    lines = map(json.loads, (tmp_path / "trace").read_text().splitlines())
    assert len({line["position"] for line in lines if "draw" in line}) == 3


@pytest.mark.parametrize("size", [0, 8])
def test_a_repeat_into_too_small_a_storage_is_refused(size):
    with use("native"):
        tensor = torch.rand(3)
        tensor.untyped_storage().resize_(size)
        with pytest.raises(UnservedError, match=r"bytes|storage"):
            tensor.uniform_()


def test_a_generator_that_takes_a_freed_ones_place_has_its_own_position():
    with use("native"):
        drawn = [
            torch.rand(1, generator=torch.Generator().manual_seed(seed % 1500)).item()
            for seed in range(3000)
        ]
        assert 0 < count_plans() <= 2 * _plans._MOST_PLANS
    assert drawn[:1500] == drawn[1500:]
    assert len(set(drawn)) > 1490
