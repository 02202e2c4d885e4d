"""The records belong to today's programs, and a CPU repeats each run."""

import json
import runpy

import pytest
import torch
from tensorand.torch import stand_in, use

from client.python.tests.pytorch.card_runs.calls import CALLS
from client.python.tests.pytorch.card_runs.observe import digest
from client.python.tests.pytorch.card_runs.replay import faults_of
from client.python.tests.pytorch.card_runs.runs import (
    HERE,
    OURS,
    PROGRAMS,
    RECORDS,
    THEIRS,
    differences,
    sha256,
)

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def record_of(name):
    return json.loads((RECORDS / f"{name}.json").read_text())


def test_every_run_has_a_record_and_every_record_a_run():
    assert {file.stem for file in RECORDS.iterdir()} == {*OURS, *THEIRS}


def test_our_programs_are_the_ones_that_were_recorded():
    for name, run in OURS.items():
        record = record_of(name)
        assert record["command"] == run.command
        assert record["source_sha256"] == sha256(PROGRAMS / run.command.split()[0]), name


def test_other_peoples_programs_were_recorded_with_todays_commands_and_data():
    for name, run in THEIRS.items():
        record = record_of(name)
        assert {key: record.get(key, "") for key in vars(run)} == vars(run)
        assert record["make_data_sha256"] == sha256(HERE / "make_data.py"), name


@pytest.mark.parametrize("name", OURS)
def test_a_stand_in_repeats_the_cards_run(name):
    assert faults_of(name) == []


@pytest.mark.parametrize("name", ["mlp_on_device", "monte_carlo", "vae_default_device"])
def test_a_program_that_stays_on_one_device_repeats_its_run_under_use(name, capsys, client):
    record = record_of(name)
    stream = f"torch-cuda@2.11:{record['card']['grid']}"
    with use(stream):
        try:
            runpy.run_path(str(PROGRAMS / record["command"]), run_name="__main__")
        finally:
            torch.set_default_device(None)
        next_draw = torch.rand(4, device=DEVICE)

    printed = capsys.readouterr().out.splitlines()
    assert differences(printed, record["printed"], tolerance=1e-5) == []
    end = record["generators"]
    there = client.uniform(4, stream=stream, seed=end["cuda_seed"], offset=end["cuda_offset"])
    assert next_draw.tolist() == there.tolist()


COMPILED = [
    json.loads(line) for line in (HERE / "operators/inductor.jsonl").read_text().splitlines()
]


@pytest.mark.parametrize("case", COMPILED, ids=lambda case: case["name"])
def test_a_compiled_draw_is_the_cards(case):
    with stand_in(case["stream"]):
        torch.manual_seed(case["seed"])
        for call in case["calls"]:
            where = {"dtype": getattr(torch, call["dtype"]), "device": "cuda"}
            result = CALLS[call["call"]](**call["arguments"], **where)
            assert torch.cuda.default_generators[0].get_offset() == call["offset_after"]
            if digest(result) != call["sha256"]:
                # Arithmetic on the drawn numbers rounds as the device does.
                assert call["arguments"]["function"] in ("exponential", "three_draws")
                assert result.flatten()[:6].tolist() == pytest.approx(call["head"], rel=1e-5)
