"""The command line, against a real server."""

import json
import os
import pty
import signal
import subprocess

import ml_dtypes  # noqa: F401  (safetensors needs it for bfloat16)
import numpy as np
import pytest
import safetensors.numpy

from tests.calls import MIB, own_seed, uniform
from tests.harness import Cli
from tests.proxy import Proxy

DTYPES = ["float16", "float32", "float64", "complex64", "complex128"]
INTEGERS = ["int8", "uint8", "int16", "int32", "int64"]


def seeded(cli, *words):
    return cli.raw("draw", *words, "--seed=7", "--out=-")


def test_a_tensor_is_shown_with_its_summary(cli, space):
    lines = cli("draw", "uniform", "--shape=2,3").splitlines()
    expected = space.draw(uniform(2, 3), source=own_seed())
    assert lines[0] == "float32 [2, 3] from native, seed 7, offset 0, on cpu"
    shown = [[float(word) for word in line.split()[1:]] for line in lines[1:3]]
    assert np.allclose(shown, expected, rtol=1e-5)
    summary = [float(part.split()[1]) for part in lines[3].split(", ")]
    figures = [expected.min(), expected.max(), expected.mean(), expected.std()]
    assert np.allclose(summary, figures, rtol=1e-5)


def test_a_large_tensor_is_shown_briefly_and_alike_in_every_layout(cli):
    words = ["draw", "normal", "--shape=30,40,500", "--dtype=complex128", "--seed=1"]
    shown = {cli(*words, f"--layout={layout}") for layout in ("C", "F", "channels_last")}
    assert len(shown) == 1
    assert len(shown.pop().splitlines()) == 9


@pytest.mark.parametrize("shape", ["[]", "0", "2,0,3", "5"])
def test_odd_shapes_are_shown_and_saved(cli, tmp_path, shape):
    assert cli("draw", "bernoulli", f"--shape={shape}").startswith("bool [")
    cli("draw", "bernoulli", f"--shape={shape}", f"--out={tmp_path}/x.npy")
    assert list(np.load(tmp_path / "x.npy").shape) == json.loads(f"[{shape.strip('[]')}]")


@pytest.mark.parametrize("dtype", [*DTYPES, *INTEGERS, "bool", "bfloat16"])
def test_numpy_and_safetensors_open_the_files(cli, tmp_path, dtype):
    kind = ["uniform"] if dtype in DTYPES else ["bernoulli"]
    words = [*kind, "--shape=30,7", f"--dtype={dtype}"]
    loaders = {
        "npy": np.load,
        "safetensors": lambda path: safetensors.numpy.load_file(path)["tensor"],
    }
    for suffix, load in loaders.items():
        path = tmp_path / f"x.{suffix}"
        command = ["draw", *words, "--seed=7", f"--out={path}"]
        if (suffix, dtype) in (("npy", "bfloat16"), ("safetensors", "complex128")):
            assert cli.error(*command).startswith(f"out: .{suffix} cannot hold {dtype}")
            continue
        cli(*command)
        loaded = load(path)
        assert (loaded.dtype.name, loaded.shape) == (dtype, (30, 7))
        assert loaded.tobytes() == seeded(cli, *words)


def test_a_column_major_file_holds_the_same_tensor(cli, tmp_path):
    cli("draw", "normal", "--shape=3,4", "--seed=7", "--layout=F", f"--out={tmp_path}/x.npy")
    loaded = np.load(tmp_path / "x.npy")
    assert loaded.flags.f_contiguous
    assert loaded.tobytes() == seeded(cli, "normal", "--shape=3,4")


@pytest.mark.parametrize(
    ("usual", "typed"),
    [
        *(("--shape=3,4", f"--shape={s}") for s in ("3x4", "[3, 4]", "(3, 4)", " 3 , 4 ", "3X4")),
        ("--shape=3,4", "--shape=torch.Size([3, 4])"),
        ("--shape=3", "--shape=(3,)"),
        ("--shape=1000", "--shape=1e3"),
        ("--shape=1000", "--shape=1_000"),
        *(("--dtype=float16", f"--dtype={d}") for d in ("FP16", "half", "torch.float16")),
        ("--device=cpu", "--device=CPU"),
        ("--slice=1:3,0:4", "--slice=[1:, :]"),
        ("--rows=2,0", "--rows=[2, 0]"),
    ],
)
def test_values_are_understood_as_people_type_them(cli, usual, typed):
    rest = [] if usual.startswith("--shape") else ["--shape=3,4"]
    assert seeded(cli, "uniform", typed, *rest) == seeded(cli, "uniform", usual, *rest)


def test_integer_bounds_never_pass_through_a_double(cli):
    low = 2**53 + 1
    drawn = seeded(cli, "randint", "--shape=200", f"--low={low}", f"--high={low + 2}")
    assert set(np.frombuffer(drawn, np.int64).tolist()) == {low, low + 1}
    whole = seeded(cli, "randint", "--shape=200", f"--low={-(2**63)}", f"--high={2**63}")
    assert np.ptp(np.frombuffer(whole, np.int64).astype(float)) > 2**63


def test_selection_flags_take_the_dense_tensors_positions(cli):
    def drawn(*words):
        return np.frombuffer(seeded(cli, "uniform", *words), np.float32)

    dense = drawn("--shape=5,4").reshape(5, 4)
    for words, expected in (
        (["--rows=4,0,4"], dense[[4, 0, 4]]),
        (["--coo=0,0,2/1,3,0"], dense[[0, 0, 2], [1, 3, 0]]),
        (["--csr=0,2,2,3,3,3/1,3,0"], dense[[0, 0, 2], [1, 3, 0]]),
        (["--mesh=2x2", "--shard=r,1", "--rank=3"], dense[:, 2:]),
        (["--mesh=2,2", "--shard=0,0", "--rank=1", "--shard-order=1,0"], dense[3:4]),
        (["--diag-num=4", "--diag-step=4", "--diag-val=2"], np.where(np.eye(5, 4), 2, dense)),
    ):
        assert np.array_equal(drawn("--shape=5,4", *words), expected.ravel()), words
    assert np.array_equal(drawn("--like=shape=5,4 rows=1", "--like=dtype=fp32"), dense[1])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("seed -1", "seed: -1 is not from 0 to 18446744073709551615"),
        ("seed 18446744073709551616", "seed: 18446744073709551616 is not from 0"),
        ("seed 1.5", 'seed: "1.5" is not an integer'),
        ("seed 1 --stream=torch-cuda", "stream: torch-cuda depends on the card"),
        ("draw zipf --shape=2", 'distribution: "zipf" is not one of uniform, randint'),
        ("draw uniform", "shape: is required"),
        ("draw uniform --shape=3,,4", 'shape: "" is not an integer'),
        ("draw uniform --shape=-3", "shape:"),
        ("draw uniform --shape=2 --seed=-1", "seed: -1 is not from 0"),
        ("draw uniform --shape=2 --mean=1", "mean: does not apply to uniform"),
        ("draw uniform --shape=2 --high=nan", "high: must be finite"),
        ("draw uniform --shape=2 --dtype=float8", "dtype:"),
        ("draw uniform --shape=2 --stream=native", "seed: is required"),
        ("draw uniform --shape=2 --seed=1 --index=0", "index: cannot be given together"),
        ("draw uniform --shape=2 --slice=1", 'slice: "1" is not START:STOP'),
        ("draw uniform --shape=2 --slice=0:1 --rows=0", "selection: give only one"),
        ("draw uniform --shape=2 --mesh=2", "mesh: a shard needs all of"),
        ("draw uniform --shape=2 --layout=NHWC", "layout: channels-last needs 3 dimensions"),
        ("draw uniform --like=colour=red", 'like: "colour" is not'),
        ("draw uniform --shape=2 --out=x.csv", 'out: "x.csv" does not end in'),
        ("draw uniform --shape=2 --out=missing/x.npy", "out: cannot write"),
        ("draw uniform --shape=2 --out=.", "out: cannot write"),
        ("draw uniform --shape=2 --recipe-out=missing/r.json", "recipe-out: cannot write"),
        ("draw uniform --shape=2 --timeout=soon", "timeout:"),
        ("draw uniform --shape=2 --retry-for=2m", "retry_for: 2m is above the limit of 1m"),
        ("draw uniform --shape=2 --colour", 'flag: "--colour" is not known'),
        ("draw randint --shape=2", "high: is required"),
        ("draw randint --shape=2 --high=1e20", "high: 100000000000000000000 is beyond"),
        ("expand missing.json", "recipe: cannot read"),
        ("state fork caf\udce9", "request: is not a well-formed ForkStateRequest, or a"),
        ("state use 4", "index: the generator of cpu has no state 4"),
        ("state drop 0", "index: 0 is the current state"),
        ("state get --device=cpu --kind=cpu", "kind: cannot be given together"),
        ("namespace import x.jsonl", "mode: an import rewinds positions"),
    ],
)
def test_an_error_is_one_line_that_names_the_argument(cli, space, tmp_path, words, message):
    assert cli.error(*words.split(), cwd=tmp_path).startswith(message)
    assert space.state().offset == 0
    assert list(tmp_path.iterdir()) == []


def test_an_absent_server_is_named():
    message = Cli().error("--server=unix:/nonexistent/socket", "devices")
    assert message.startswith('server: "unix:/nonexistent/socket" is not available')
    assert message.rstrip().endswith("is tensorand-server running there?")


def test_a_recipe_makes_the_tensor_again_with_or_without_a_server(cli, tmp_path):
    recipe = tmp_path / "r.json"
    words = ["truncated-normal", "--shape=600,1000", "--low=-1", f"--recipe-out={recipe}"]
    drawn = cli.raw("draw", *words, "--out=-")
    assert cli.raw("expand", recipe, "--out=-") == drawn
    offline = Cli(TENSORAND_SERVER="unix:/nonexistent/socket")
    assert offline.raw("expand", recipe, "--local", "--out=-") == drawn
    assert offline.raw("expand", recipe, "--local", "--slice=1:2", "--out=-") == drawn[4000:8000]


def resaved(path):
    """The file as editors and other tools leave it."""
    value = json.loads(path.read_text())
    yield json.dumps(value, sort_keys=True, indent="\t").replace("\n", "\r\n").encode()
    yield json.dumps(dict(reversed(value.items())), separators=(",", ":")).encode("utf-8-sig")
    yield b"\n\n" + path.read_bytes() + b"  \r\n\r\n"
    yield json.dumps(value | {"seed": int(value["seed"])}).encode()


def test_files_saved_again_by_an_editor_read_the_same(cli, tmp_path):
    state, recipe, copy = (tmp_path / name for name in ("s.json", "r.json", "copy of it.json"))
    cli("seed", 2**64 - 1)
    cli("state", "get", f"--out={state}")
    assert json.loads(state.read_text())["seed"] == str(2**64 - 1)
    drawn = cli.raw("draw", "normal", "--shape=5", "--std=0.1", f"--recipe-out={recipe}", "--out=-")
    for text in resaved(state):
        copy.write_bytes(text)
        cli("state", "set", copy)
        assert cli.raw("draw", "normal", "--shape=5", "--std=0.1", "--out=-") == drawn
    for text in resaved(recipe):
        copy.write_bytes(text)
        assert cli.raw("expand", copy, "--out=-") == drawn


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-9], "state: is not a State"),
        (lambda text: "", "state: is not a State"),
        (lambda text: text.replace('"7"', '"8"'), "checksum: the state is damaged"),
        (lambda text: text.replace("seed", "sead"), "state: is not a State"),
        (lambda text: text.replace('version": 1', 'version": 2, "new": 1'), "format_version: 2"),
    ],
)
def test_a_damaged_state_file_is_refused(cli, space, damage, message):
    text = damage(cli("state", "get"))
    assert cli.error("state", "set", "-", input=text.encode()).startswith(message)
    assert space.state().seed == 7


def test_state_commands(cli):
    def draw(*words):
        return cli.raw("draw", "uniform", "--shape=4", "--out=-", *words)

    cli("seed", 7)
    first = draw()
    assert cli("state", "register") == "1\n"
    second = draw()
    assert cli("state", "fork", "a label", "--json") == "[2]\n"
    assert draw("--index=2") == draw("--seed=7", "--label=a label")
    cli("state", "use", 0)
    assert draw() == second != first
    cli("state", "drop", 1)
    listed = json.loads(cli("state", "list", "--json"))
    assert [(row["index"], row["current"], row["offset"]) for row in listed] == [
        (0, True, "2"),
        (2, False, "1"),
    ]
    assert cli("state", "list").splitlines()[1].split() == ["cpu", "0", "*", "native", "7", "2"]
    of_kind = cli.raw("state", "get", "--kind=cpu")
    assert cli("state", "register", "-", "--kind=cpu", input=of_kind) == "3\n"


def test_pytorchs_state_bytes_go_out_and_come_back(cli):
    cli("seed", 7, "--stream=torch-cpu")
    cli("draw", "uniform", "--shape=1000")
    saved = cli.raw("state", "get", "--framework-bytes")
    assert len(saved) == 5056
    following = cli.raw("draw", "uniform", "--shape=9", "--out=-")
    cli("state", "set", "-", "--framework-bytes", "--stream=torch-cpu", input=saved)
    assert cli.raw("draw", "uniform", "--shape=9", "--out=-") == following


def test_listings_and_explanations(cli, space):
    assert json.loads(cli("devices", "--json"))[0]["name"] == "cpu"
    rows = map(str.split, cli("kernels").splitlines())
    backends = {row[3] for row in rows if row[:3] == ["native", "normal", "bfloat16"]}
    assert backends == ({"cpu"} if os.environ.get("TENSORAND_CUDA") == "off" else {"cpu", "cuda"})
    explained = cli("draw", "normal", "--like=dtype=bf16 shape=3x4", "--explain")
    assert explained.startswith("native normal bfloat16 cpu kernel, on cpu: row-major [3, 4]")
    assert space.state().offset == 0


def test_namespace_commands(cli, space):
    cli("namespace", "expire", "2h")
    listed = {row["name"]: row for row in json.loads(cli("namespace", "list", "--json"))}
    assert listed[space.namespace]["expire_time"].endswith("Z")
    cli("namespace", "delete", space.namespace)
    assert space.namespace not in cli("namespace", "list")


def test_a_failed_write_keeps_the_old_file_and_reports_the_recipe(cli, space, tmp_path):
    out = tmp_path / "x.bin"
    out.write_text("old")
    small_disk = ["prlimit", f"--fsize={MIB}"]
    message = cli.error("draw", "uniform", f"--shape={MIB}", f"--out={out}", under=small_disk)
    assert message.startswith("out: cannot write")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("x.bin", "old")]
    recipe = message.partition("expand the recipe ")[2].encode()
    again = cli.raw("expand", "/dev/stdin", "--out=-", input=recipe)
    assert again == seeded(cli, "uniform", f"--shape={MIB}")


def test_a_long_transfer_shows_progress_and_an_interrupt_leaves_no_file(server, tmp_path):
    ours, theirs = pty.openpty()
    with Proxy(server.address, [("stall", 8 * MIB)] * 2) as proxy:
        cli = Cli(TENSORAND_SERVER=proxy.address)
        words = ["draw", "uniform", "--shape=2e9", "--seed=1", f"--out={tmp_path}/x.npy"]
        with subprocess.Popen(cli.command(*words), env=cli.environment, stderr=theirs) as process:
            os.close(theirs)
            proxy.wait_until_stalled(seconds=0.6)
            proxy.cut()
            shown = b""
            while b"of 7629 MiB" not in shown:
                shown += os.read(ours, 4096)
            process.terminate()
    os.close(ours)
    assert process.returncode == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


def test_what_users_of_numpy_and_pytorch_type(cli):
    def values(*flags):
        return json.loads(cli("draw", "uniform", "--shape=2,5", "--json", *flags))["values"]

    whole = values("--seed=1")
    assert np.array(whole, "f4").tobytes() == cli.raw(
        "draw", "uniform", "--shape=10", "--seed=1", "--out=-"
    )
    assert values("--seed=1", "--slice=-1:,-3:") == whole[-3:]
    assert values("--seed=1", "--slice=:1,:-3") == whole[:2]
    assert values("--seed=1", "--local", "--server=unix:/nobody") == whole
    assert values("--seed=1", "--dtype=<f8") == values("--seed=1", "--dtype=float64") != whole
    assert values("--seed=-1", "--stream=torch-cpu") == values(
        f"--seed={2**64 - 1}", "--stream=torch-cpu"
    )


def test_a_fork_can_be_restarted(cli):
    draw = [
        "draw",
        "normal",
        "--shape=3",
        "--out=-",
        f"--index={cli('state', 'fork', 'w').strip()}",
    ]
    first = cli.raw(*draw)
    cli("state", "fork", "w", "--restart")
    assert cli.raw(*draw) == first != cli.raw(*draw)


@pytest.mark.parametrize("in_file", [False, True])
def test_numpys_poisson_moves_a_state_by_its_rates(cli, tmp_path, in_file):
    flags = [f"--state={tmp_path}/rng.json"] if in_file else []
    cli("seed", 5, "--stream=numpy-legacy", *flags)
    theirs = np.random.RandomState(5)
    for rate in ([0.5, 40], 7):
        drawn = cli.raw("draw", "poisson", "--shape=9,2", f"--rate={rate}", "--out=-", *flags)
        assert drawn == theirs.poisson(rate, (9, 2)).tobytes()


def test_successive_draws_from_a_sequential_stream_show_their_states(cli):
    cli("seed", 1, "--stream=numpy")
    first, second, third = (cli("draw", "normal", "--shape=2").splitlines()[0] for _ in range(3))
    assert ", seed 1, offset 0" in first
    assert ", seed 1, state " in second
    assert second != third


def test_a_parameter_may_be_a_list_or_a_file(cli, tmp_path):
    rates = np.array([[0, 3, 40], [5, 1e4, 0.5]])
    words = ["poisson", "--shape=4,2,3"]
    expected = seeded(cli, *words, f"--rate={rates.tolist()}")
    assert np.frombuffer(expected, "i8").reshape(4, 6)[:, 0].tolist() == [0] * 4
    for number, saved in enumerate(
        [np.asfortranarray(rates), *(rates.astype(code) for code in ("f8", "f4", ">f8", ">f2"))]
    ):
        np.save(path := tmp_path / f"{number}.npy", saved)
        assert seeded(cli, *words, f"--rate={path}") == expected

    recipe = tmp_path / "recipe.json"
    seeded(cli, *words, f"--rate={path}", f"--recipe-out={recipe}")
    assert cli.raw("expand", recipe, f"--operand=rate={path}", "--out=-") == expected
    assert "rate" in cli.error("expand", recipe)
    assert seeded(cli, "poisson", f"--rate={path}") == expected[: rates.nbytes]
    assert cli("draw", "normal", "--mean=[[1], [2]]", "--std=[1, 2, 3]").startswith(
        "float32 [2, 3]"
    )
    assert ".npy" in cli.error("draw", *words, "--rate=rates.csv")
    for bad in ("[[1, 2], [3]]", "[1, x, 3]", "[1, 2]", tmp_path / "missing.npy"):
        assert "rate" in cli.error("draw", *words, f"--rate={bad}")
