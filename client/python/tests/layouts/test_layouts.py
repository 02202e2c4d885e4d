"""One loss under every layout. One launch of four ranks gives the results of all these tests."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

MODELS = ["Llama", "BERT", "ViT"]
RANKS = range(4)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    path = tmp_path_factory.mktemp("layouts") / "results.json"
    program = Path(__file__).with_name("ranks.py")
    subprocess.run([sys.executable, program, path], check=True, timeout=1200)
    return json.loads(path.read_text())


@pytest.mark.parametrize(
    "layout",
    [
        "accumulation",
        "DDP on 2 ranks",
        "DDP on 3 ranks",
        "FSDP2",
        "tensor parallelism",
        "pipelining",
        "FSDP2 over tensor parallelism",
        "resumed on another number of ranks",
    ],
)
@pytest.mark.parametrize("model", MODELS)
def test_twenty_steps_have_one_processs_losses(results, model, layout):
    wanted = results[f"{model}, one process"]
    assert len(wanted) == 20
    assert results[f"{model}, {layout}"] == pytest.approx(wanted, rel=1e-11, abs=0)


@pytest.mark.parametrize("model", MODELS)
def test_without_step_the_losses_depend_on_the_layout(results, model):
    whole, parts = results[f"{model}, first losses without step"]
    assert abs(whole - parts) > 1e-4


@pytest.mark.parametrize("layout", ["4 parts", "4 ranks of 2 parts"])
def test_a_trainer_ends_with_one_processs_weights(results, layout):
    wanted = results["Trainer, one process"]
    assert results[f"Trainer, {layout}"] == pytest.approx(wanted, rel=0, abs=1e-12)


@pytest.mark.parametrize(
    "plan",
    [
        "plain features",
        "uneven DTensors",
        "a plain sequence",
        "SequenceParallel",
        "a dropout of the layer's input",
        "a declared split",
    ],
)
def test_a_dropout_between_parallel_layers_has_its_part_of_the_mask(results, plan):
    assert max(results[f"{plan}, rank {rank}"] for rank in RANKS) < 1e-12


def assert_refused(messages, count, wanted):
    assert [bool(re.search(wanted, one, re.DOTALL)) for one in messages] == [True] * count, messages


def test_a_split_that_cannot_be_followed_is_refused(results):
    wanted = r'module "2" .* this rank has \(3, 8, 6\).*declare\(.*split=range'
    assert_refused(results["an unclear split, rank 0"], 4, wanted)


def test_stages_that_share_a_name_are_refused(results):
    assert_refused(results["renumbered stages"], 3, '"1" draws in the pipeline\'s stages')


@pytest.mark.parametrize(
    "action", ["step", "materialize", "a replicated DTensor", "a sharded DTensor"]
)
def test_all_ranks_but_the_first_to_come_are_refused_if_seeds_differ(results, action):
    assert results[f"{action}, one seed"] == []
    wanted = r"rank \d has the seed 13\d\d, and rank \d has 13\d\d; call torch.manual_seed"
    assert_refused(results[f"{action}, a seed for each rank"], 3, wanted)
