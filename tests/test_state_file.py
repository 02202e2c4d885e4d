"""The command line goes on from a state file, with no server."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.harness import Cli

DRAW = ["draw", "uniform", "--shape=3"]


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Cli(TENSORAND_SERVER=f"unix:{tmp_path}/nobody")


def test_each_draw_moves_the_file_on(cli):
    cli("seed", 42, "--stream=numpy", "--state=rng.json")
    drawn = [cli.raw(*DRAW, "--state=rng.json", "--out=-") for _ in range(3)]
    assert b"".join(drawn) == np.random.default_rng(42).random(9).tobytes()


def test_commands_at_the_same_time_take_turns_also_through_a_link(cli, tmp_path):
    cli("seed", 7, "--state=rng.json")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/link.json").symlink_to(tmp_path / "rng.json")
    paths = ["rng.json", "other/link.json"] * 6
    with ThreadPoolExecutor(6) as pool:
        drawn = set(pool.map(lambda path: cli.raw(*DRAW, f"--state={path}", "--out=-"), paths))
    own = [*DRAW, "--seed=7", "--local", "--out=-"]
    assert drawn == {cli.raw(*own, f"--offset={offset}") for offset in range(12)}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--slice=5:9"], "slice"),
        (["--dtype=int8"], "dtype: "),
        (["--shape=3,3", "--layout=column-major"], "layout: "),
        (["--out=missing/x.npy"], "out: "),
        (["--out=./rng.json"], "out: "),
        (["--recipe-out=rng.json"], "recipe-out: "),
        (["--seed=1"], "seed: "),
        (["--index=0"], "index: "),
        (["--request-id=a"], "request-id: "),
        (["--explain"], "explain: "),
    ],
)
def test_a_refused_draw_leaves_the_file(cli, tmp_path, flags, message):
    cli("seed", 7, "--stream=torch-cpu", "--state=rng.json")
    before = (tmp_path / "rng.json").read_bytes()
    draw = DRAW[:2] if flags[0].startswith("--shape") else DRAW
    assert message in cli.error(*draw, "--state=rng.json", *flags)
    assert (tmp_path / "rng.json").read_bytes() == before


def test_only_a_state_in_a_regular_file_is_taken_or_replaced(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for path in ("missing.json", "notes.txt", "-", "/dev/stdin", "."):
        assert cli.error(*DRAW, f"--state={path}", input=b"{}").startswith("state: ")
    assert cli.error("seed", 7, "--state=notes.txt").startswith("state: ")
    assert (tmp_path / "notes.txt").read_text() == "mine"
