"""What users of NumPy and PyTorch type means what it means there, or is refused."""

import io

import numpy as np
import pytest
import tensorand
from tensorand import Generator, HabitWarning, State, spec

from client.python.tests.checks import assert_same, refused

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("spelling", ["f4", "<f4", "f8", "f2", "<i4", "<i8", "|u1", "i2", "?"])
def test_numpys_dtype_codes_mean_what_they_mean_there(spelling):
    assert Generator(1).bernoulli(2, dtype=spelling).dtype == np.dtype(spelling)


@pytest.mark.parametrize("spelling", ["i8", "U8", "float", "np.float", "int"])
def test_a_spelling_that_numpy_reads_otherwise_is_refused(cli, spelling):
    with pytest.raises(HabitWarning, match=r"64 in NumPy but \w+(8|32) elsewhere"):
        Generator(1).bernoulli(2, dtype=spelling)
    assert "64 in NumPy" in cli.error("draw", "bernoulli", "--shape=2", f"--dtype={spelling}")
    assert Generator(1).bernoulli(2, dtype="torch.float").dtype == np.float32


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("normal", (0, 1, 1000)),
        ("normal", (0, 1)),
        ("normal", (5, 2.5, 1000)),
        ("uniform", (1, 2, 1000)),
        ("randint", (1, 7, 1000)),
        ("permutation", (np.array([4, 5, 6]),)),
        ("permutation", ([4, 5, 6],)),
    ],
)
def test_numpys_argument_order_is_refused(client, name, arguments):
    for drawer in (Generator(7), client):
        with pytest.raises(tensorand.InvalidArgumentError, match="argument order"):
            getattr(drawer, name)(*arguments)
        assert drawer.normal(1).info.recipe.offset == 0


@pytest.mark.parametrize(
    ("call", "forms"),
    [
        ("normal(0, 1, 1000)", "normal((1000,), 0, 1) or normal((0,), 1, 1000)"),
        ("uniform(0, 1)", "uniform((), 0, 1) or uniform((0,), 1)"),
        ("exponential(2, 50)", "exponential((50,), 1 / 2) or exponential((2,), 50)"),
    ],
)
def test_the_refusal_gives_both_forms_and_they_work(call, forms):
    with pytest.raises(HabitWarning) as caught:
        eval(f"Generator(1).{call}")
    assert str(caught.value).endswith(forms)
    for form in forms.split(" or "):
        assert isinstance(eval(f"Generator(1).{form}"), tensorand.Array)


@pytest.mark.parametrize("arguments", [(0.0, 1.0, 1000), (3, 1, (2, 2))])
def test_where_it_cannot_work_the_error_names_the_order(arguments):
    with pytest.raises(tensorand.InvalidArgumentError, match="argument order"):
        Generator(1).normal(*arguments)


def test_our_own_order_is_taken():
    generator = Generator(1)
    drawn = [generator.normal(1000, 0, 1), generator.randint(8, 0, 1000), generator.normal(0)]
    drawn += [generator.uniform((1,), 2, 1000), generator.permutation((2, 3))]
    assert [array.size for array in drawn] == [1000, 8, 0, 1, 6]


def test_a_negative_seed_is_pytorchs(client, torch):
    client.seed(-1, "torch-cpu")
    torch.manual_seed(-1)
    assert_same(client.uniform(5), torch.rand(5))
    assert Generator(-1, "torch-cuda:a100").state.seed == torch.initial_seed()


@pytest.mark.parametrize(
    ("name", "geometry"), [("NVIDIA H100 80GB HBM3", "132x2048"), ("A100-SXM4-80GB", "108x2048")]
)
def test_a_card_may_be_named_as_its_driver_names_it(name, geometry):
    assert Generator(1, f"torch-cuda:{name}").state.stream.endswith(geometry)


def test_an_ambiguous_card_lists_only_its_candidates():
    with pytest.raises(ValueError, match="choose from h100-pcie, h100-sxm, or"):
        Generator(1, "torch-cuda:H100")


@pytest.mark.parametrize("label", [0, 3, np.int64(3)])
def test_an_integer_label_is_its_digits(client, label):
    assert Generator(7).fork(label).state == Generator(7).fork(str(label)).state
    assert client.fork_state(label) == client.fork_state(str(label))


def test_checkpoints_pass_through_pytorch(torch):
    generator = Generator(5, "torch-cpu")
    generator.normal(3)
    saved = io.BytesIO()
    torch.save({"generator": generator.state.to_json()}, saved)
    saved.seek(0)
    torch.set_rng_state(State.from_json(torch.load(saved)["generator"]).to_torch())
    assert_same(torch.rand(5), generator.uniform(5))


def test_a_fork_can_be_restarted(client):
    def run(**options):
        client.seed(7)
        return client.normal(3, index=client.fork_state("w", **options)).tobytes()

    first = run()
    assert run() != first
    assert run(restart=True) == first


def test_a_batch_of_a_sequential_stream_may_have_ten_thousand_draws(either):
    either.seed(1, "torch-cpu")
    drawn = either.batch([spec.uniform(3)] * 10_000)
    assert_same(np.concatenate(drawn), Generator(1, "torch-cpu").uniform(30_000))


def test_the_advice_for_an_oversized_batch_works(client):
    with pytest.raises(ValueError, match="split the batch") as caught:
        client.batch([spec.uniform(600_000)] * 2)
    assert caught.value.reason == "REPLY_TOO_LARGE"
    assert client.batch([spec.uniform(600_000)])[0].info.recipe.offset == 0


def test_a_missing_device_is_not_found(client):
    with refused("device: ", tensorand.NotFoundError):
        client.normal(3, device="gpu:99")
    assert client.normal(3, device="gpu:99", run_on="cpu").size == 3
