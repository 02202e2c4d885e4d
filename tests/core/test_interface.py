"""The C interface gives the pinned bits, and shares its files with the Python SDK."""

import ctypes
import json
import random
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int32

import numpy as np
import pytest
import tensorand
import torch

from client.python.tests.checks import assert_same
from tests.core import pinned
from tests.core.library import LIBRARIES, Core, CoreError, longs, target
from tests.harness import BIN, ROOT, needs_libraries

pytestmark = needs_libraries


@pytest.fixture(scope="module")
def core():
    return Core()


@pytest.fixture(autouse=True)
def kernels(monkeypatch):
    monkeypatch.setenv("TENSORAND_BIN", str(BIN))


@pytest.mark.parametrize("path", pinned.FILES, ids=lambda path: path.stem)
def test_every_pinned_hash(core, path):
    pinned.check_through_c(core, path)


@pytest.mark.parametrize("path", pinned.FILES, ids=lambda path: path.stem)
def test_the_python_sdk_has_them_too(path):
    pinned.check_through_python(path)


DRAWS = [
    ("uniform", {"low": -0.0, "high": 0.1}),
    ("randint", {"low": -(2**63), "high": 2**63}),
    ("randint", {"high": 2**64, "dtype": "uint64"}),
    ("randint", {"low": [0, 1, 2], "high": [5, 6, 7]}),
    ("truncated_normal", {"low": -1.0}),
    ("normal", {"std": [1.0, 2.0, 3.0], "mean": [0.5, 0.0, 1.0], "dtype": "bf16"}),
    ("categorical", {"weights": [1.0, 2.0, 3.0, 4.0], "replace": False}),
    ("binomial", {"n": 9}),
    ("permutation", {}),
]


@pytest.mark.parametrize(("name", "parameters"), DRAWS)
def test_recipes_pass_to_and_from_the_python_sdk(core, name, parameters):
    theirs = getattr(tensorand.Generator(7), name)((2, 3), **parameters)
    ours, recipe = core.draw(core.generator(7), core.spec(name, [2, 3], **parameters))
    assert_same(ours, theirs)
    assert tensorand.Recipe.from_json(core.saved("recipe", recipe)) == theirs.info.recipe

    loaded = core.load("recipe", theirs.info.recipe.to_json())
    for parameter, values in parameters.items():
        if isinstance(values, list):
            with pytest.raises(CoreError, match=r"^3 "):
                core.expand(loaded)
            call = "recipe_set_reals" if isinstance(values[0], float) else "recipe_set_integers"
            with pytest.raises(CoreError, match="has other values"):
                core.call(call, loaded, parameter, (np.array(values) + 1).ctypes, len(values))
            core.call(call, loaded, parameter, np.array(values).ctypes, len(values))
    assert_same(core.expand(loaded), theirs)


@pytest.mark.parametrize("stream", ["native", "torch-cpu", "torch-cuda:a100", "numpy", "jax"])
def test_states_pass_to_and_from_it(core, stream):
    ours, theirs = core.make("generator_seed", stream, 7), tensorand.Generator(7, stream)
    spec = core.spec("normal", [5])
    for _ in range(2):
        assert_same(core.draw(ours, spec)[0], theirs.normal(5))
        assert tensorand.State.from_json(core.saved("generator", ours)) == theirs.state
        ours = core.load("generator", theirs.state.to_json())
    assert_same(core.expand(core.make("reserve", ours, spec)), theirs.normal(5))
    if stream != "torch-cpu":
        assert_same(
            core.draw(core.make("generator_fork", ours, "a"), spec)[0], theirs.fork("a").normal(5)
        )


def test_the_libraries_own_states_and_seeds_are_taken(core):
    torch.manual_seed(3)
    state = torch.get_rng_state().numpy()
    generator = core.make("generator_from_framework", "torch-cpu", state.ctypes, state.size)
    assert_same(core.draw(generator, core.spec("uniform", [5]))[0], torch.rand(5))
    data, size = ctypes.c_void_p(), ctypes.c_size_t()
    core.call("generator_to_framework", generator, byref(data), byref(size))
    assert ctypes.string_at(data, size.value) == torch.get_rng_state().numpy().tobytes()
    generator = core.make("generator_seed_words", "numpy", (ctypes.c_uint32 * 3)(7, 3, 1), 3)
    assert_same(
        core.draw(generator, core.spec("uniform", [5]))[0],
        np.random.default_rng([7, 3, 1]).random(5),
    )


def test_stored_files_open_also_as_editors_save_them(core):
    folder = ROOT / "tests/fixtures/format-1"
    text = (folder / "recipe.json").read_text()
    expected = tensorand.expand(tensorand.Recipe.from_json(text))
    camel = text.replace("format_version", "formatVersion")
    for variant in (
        text,
        "\ufeff" + text.replace("\n", "\r\n"),
        json.dumps(json.loads(camel), sort_keys=True),
    ):
        assert_same(core.expand(core.load("recipe", variant)), expected)
    for name in ("state.json", "torch-state.json"):
        again = core.saved("generator", core.load("generator", (folder / name).read_text()))
        assert tensorand.State.from_json(again) == tensorand.State.load(folder / name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format_version": 2, "seed": 1}', "format_version: 2 is newer"),
        ('{"format_version": 1}', "seed: is required"),
        ('{"format_version": 1, "seed": -1}', "seed: has a value of the wrong kind"),
        ('{"format_version": 1, "seed": 1e19}', "seed: has a value of the wrong kind"),
        ('{"format_version": 1, "seed": 1, "seed": 2}', "state: .* a key twice"),
        ('{"format_version": 1, "seed": 1, "ofset": 2}', 'state: has the field "ofset"'),
        ('{"format_version": 1, "seed": 1, "checksum": 2}', "checksum: the state is damaged"),
        ('{"format_version": 1, "seed": 1, "engine": "AAAA"}', "engine: "),
        ("[" * 100_000, "state: .* nested too deeply"),
        ("[1]", "state: must be a JSON object"),
        ("", "state: is not a state"),
    ],
    ids=range(11),
)
def test_a_bad_state_is_refused_by_name(core, text, message):
    with pytest.raises(CoreError, match=f"^3 {message}"):
        core.load("generator", text)


def test_a_damaged_recipe_is_refused_or_unchanged(core):
    drawn = tensorand.Generator(7, "torch-cpu").uniform((2, 3), -1.5, 2, diagonal=(2, 3))
    text, rng, refusals = drawn.info.recipe.to_json().encode(), random.Random(1), 0
    for _ in range(2000):
        place = rng.randrange(len(text))
        damaged = text[:place] + bytes([rng.randrange(256)]) + text[place + rng.randrange(3) :]
        try:
            assert_same(core.expand(core.load("recipe", damaged)), drawn)
        except CoreError:
            refusals += 1
    assert refusals > 1500


def test_every_selection(core):
    whole, spec = tensorand.Generator(7).normal((6, 4)), core.spec("normal", [6, 4])
    mesh, order = (longs([2, 3]), (c_int32 * 2)(0, 0)), (c_int32 * 2)(1, 0)
    for arguments, expected in [
        (("selection_box", longs([1, 2]), longs([3, 4]), 2), whole[1:3, 2:]),
        (("selection_rows", longs([5, 0, 5]), 3), whole[[5, 0, 5]]),
        (("selection_coo", longs([0, 2, 5, 1, 3, 0]), 2, 3), whole[[0, 2, 5], [1, 3, 0]]),
        (
            ("selection_csr", longs([0, 2, 2, 2, 2, 2, 3]), 6, longs([1, 3, 0]), 3),
            whole[[0, 0, 5], [1, 3, 0]],
        ),
        (("selection_shard", longs([2, 2]), (c_int32 * 2)(-1, 1), None, 2, 3), whole[:, 2:]),
        (("selection_shard", *mesh, order, 2, 1), whole[2:3]),
    ]:
        assert_same(core.draw(core.generator(7), spec, core.make(*arguments))[0], expected)


def strided_tensors(device="cpu"):
    """Each with the buffer that it is a view of."""
    rng = random.Random(1)
    for _ in range(60):
        shape = [rng.choice([1, 2, 3, 17]) for _ in range(rng.randint(1, 4))]
        order, step = rng.sample(range(len(shape)), len(shape)), rng.choice([1, 1, 2])
        buffer = torch.zeros([shape[i] * step for i in order], device=device)
        view = buffer[(slice(None, None, step),) * len(shape)]
        yield buffer, view.permute([order.index(i) for i in range(len(shape))])
    buffer = torch.zeros(1500, 2002, device=device)  # Its rows straddle the pieces of a copy.
    yield buffer, buffer[:, :1001]


def fill_tensor(core, generator, name, buffer, view, selection=None, shape=None):
    device = (b"gpu:0", torch.cuda.current_stream().cuda_stream) if view.is_cuda else ()
    out = target(view.data_ptr(), buffer.nbytes, view.stride(), *device)
    return core.fill(generator, core.spec(name, shape or view.shape), out, selection)


def test_on_native_a_value_belongs_to_its_index_and_gaps_are_left_alone(core):
    for buffer, view in strided_tensors():
        fill_tensor(core, core.generator(7), "normal", buffer, view)
        assert_same(view, tensorand.Generator(7).normal(view.shape))
        assert buffer.count_nonzero() == view.numel()


def test_on_pytorchs_stream_any_strides_get_what_pytorch_gives(core):
    generator = core.generator(7, "torch-cpu")
    torch.manual_seed(7)
    for buffer, view in strided_tensors():
        for name in ("normal", "uniform"):
            fill_tensor(core, generator, name, buffer, view)
            ours = buffer.clone()
            getattr(view, f"{name}_")()
            assert_same(ours, buffer)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_on_a_gpu_too():
    core, card = Core("libtensorand_core_cuda.so"), torch.cuda.get_device_properties(0)
    geometry = f"{card.multi_processor_count}x{card.max_threads_per_multi_processor}"
    generator = core.generator(7, f"torch-cuda:{geometry}")
    torch.manual_seed(7)
    for buffer, view in strided_tensors("cuda"):
        fill_tensor(core, generator, "normal", buffer, view)
        ours = buffer.clone()
        view.normal_()
        assert torch.equal(ours, buffer)
        for stream in ("native", "numpy"):  # The second has no GPU kernels.
            recipe = tensorand.Generator(7, stream).reserve(
                tensorand.spec.uniform(view.shape, dtype="f4")
            )
            out = target(view.data_ptr(), buffer.nbytes, view.stride(), b"gpu:0")
            core.call("recipe_expand", core.load("recipe", recipe.to_json()), None, byref(out))
            assert_same(view.cpu(), tensorand.expand(recipe))


def test_the_library_for_gpus_serves_the_cpu_too(core):
    if not (LIBRARIES / "libtensorand_core_cuda.so").exists():
        pytest.skip("this build has no CUDA")
    both = core, Core("libtensorand_core_cuda.so")
    assert_same(*(one.draw(one.generator(1), one.spec("normal", [99]))[0] for one in both))


def test_a_refused_draw_names_its_cause_and_changes_nothing(core):
    generator, memory = core.generator(7, "numpy"), np.zeros(64)
    address, spec = memory.ctypes.data, core.spec("uniform", [2, 3])
    for out, message in [
        (target(address, 24), r"3 out: has 24 bytes, but float64\[2, 3\] takes 48"),
        (target(address + 1, 48), "3 out: is not aligned"),
        (target(None, 48), "3 out: its data is NULL"),
        (target(address, 40, [3, 1]), "3 out: has 40 bytes"),
        (target(address, 512, [3]), "3 out: has 1 strides"),
        (target(address, 512, [2, 1]), "3 out: some of its elements may share memory"),
        (target(address, 512, [3, -1]), "3 out: its strides must not be negative"),
        (target(address, 512, [2**62, 1]), "3 out: its strides reach beyond"),
        (target(address, 512, [1, 2]), "3 out: numpy cannot fill a tensor with these strides"),
        (target(address, 48, None, b"gpu:0"), "5 device: there is no gpu:0"),
    ]:
        with pytest.raises(CoreError, match=f"^{message}"):
            core.fill(generator, spec, out)
    for attempt, message in [
        (lambda: core.call("draw", generator, None, None, None, None), "3 spec: must not be NULL"),
        (lambda: core.spec("normal", [1], sigma=1.0), 'normal has no "sigma"; it has mean, std'),
        (lambda: core.spec("binomial", [1], n=1.5), "3 n: must be an integer"),
        (lambda: core.spec("categorical", [1], replace=2), "3 replace: 2 is not 0 or 1"),
        (lambda: core.spec("normal", [1] * 33), "3 rank: 33 is above"),
        (lambda: core.draw(generator, core.spec("randint", [1])), "3 high: is required"),
        (lambda: core.draw(generator, spec, core.make("selection_rows", longs([2]), 1)), "^11 "),
        (lambda: core.make("generator_seed", "jax", 2**40), "3 seed: JAX reads"),
    ]:
        with pytest.raises(CoreError, match=message):
            attempt()
    assert not memory.any()
    assert_same(core.draw(generator, spec)[0], np.random.default_rng(7).random((2, 3)))


def test_threads_that_share_a_generator_never_get_the_same_draw(core):
    generator, spec = core.generator(7), core.spec("bits", [20_000], "uint64")
    with ThreadPoolExecutor(4) as pool:
        drawn = set(pool.map(lambda _: int(core.draw(generator, spec)[0][-1]), range(200)))
    expected = tensorand.Generator(7)
    assert drawn == {int(expected.bits(20_000, dtype="uint64")[-1]) for _ in range(200)}
