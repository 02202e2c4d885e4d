"""Whatever is given as `out=` or as an example is filled rightly, or refused with nothing moved."""

import random

import numpy as np
import pytest
import tensorand
import torch
from tensorand import Generator, spec

from client.python.tests.checks import assert_same, refused
from client.python.tests.dtensor_cases import as_rank

DTYPES = [torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.complex64, torch.int32]
CALLS = {
    "uniform": ((-1, 2), lambda tensor: tensor.uniform_(-1, 2)),
    "normal": ((0.5, 2), lambda tensor: tensor.normal_(0.5, 2)),
    "randint": ((3, 90), lambda tensor: tensor.random_(3, 90)),
    "bernoulli": ((0.3,), lambda tensor: tensor.bernoulli_(0.3)),
}


def random_view(chance, dtype):
    """A base, and a function that takes the same view of any such base."""
    shape = [chance.choice([1, 2, 3, 5, 8]) for _ in range(chance.randint(1, 4))]
    order = chance.sample(range(len(shape)), len(shape))
    cuts = [slice(None), slice(None), slice(None, None, 2), slice(1, None), slice(0, 1)]
    index = tuple(chance.choice(cuts) for _ in shape)
    last = chance.choice([lambda t: t] * 8 + [lambda t: t[None].expand(2, *t.shape), torch.conj])
    return torch.zeros(shape, dtype=dtype), lambda base: last(base[index].permute(order))


def bits(tensor):
    return tensor.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8)


def assert_close_bits(actual, expected):
    if actual.dtype == torch.float64:  # PyTorch's normals come from its maths library.
        torch.testing.assert_close(actual, expected, rtol=0, atol=1e-13)
    else:
        assert torch.equal(bits(actual), bits(expected))


@pytest.mark.parametrize("source", ["generator", "client"])
@pytest.mark.parametrize("stream", ["native", "torch-cpu"])
def test_random_views_get_right_values_or_a_clean_refusal(client, stream, source):
    if stream == "torch-cpu":
        stream += "@" + ".".join(torch.__version__.split(".")[:2])
    served = 0
    for case in range(400):
        chance = random.Random(case)
        name, (arguments, pytorchs) = chance.choice(list(CALLS.items()))
        base, view = random_view(chance, chance.choice(DTYPES))
        expected, is_like = base.clone(), chance.random() < 0.3
        given = view(base)
        if chance.random() < 0.4 and base.dtype != torch.bfloat16 and not given.is_conj():
            given = given.numpy()
        client.seed(case, stream)
        drawer = client if source == "client" else Generator(case, stream)
        try:
            if is_like:
                result = getattr(drawer, f"{name}_like")(given, *arguments)
            else:
                assert getattr(drawer, name)(None, *arguments, out=given) is given
        except tensorand.InvalidArgumentError:
            state = client.get_state() if source == "client" else drawer.state
            assert state == Generator(case, stream).state, case
            assert not base.any(), case
            continue
        served += 1
        target = torch.empty_like(view(expected)) if is_like else view(expected)
        if stream == "native":
            values = getattr(Generator(case), name)(target.shape, *arguments, dtype=target.dtype)
            target.copy_(torch.from_dlpack(values))
        else:
            torch.manual_seed(case)
            pytorchs(target)
        if is_like:
            assert_close_bits(torch.as_tensor(result), target)
        else:
            assert_close_bits(base, expected)
    assert served > 200


def test_a_permuted_example_gets_pytorchs_values_and_strides(client):
    example = torch.zeros(3, 4, 5).permute(1, 0, 2)
    client.seed(3, "torch-cpu")
    torch.manual_seed(3)
    for drawn in [client.normal_like(example), *client.batch([spec.normal_like(example)] * 2)]:
        expected = torch.randn_like(example)
        assert torch.equal(drawn, expected)
        assert drawn.stride() == expected.stride()
    with refused("like: on this stream a held tensor"):
        client.hold(spec.normal_like(example))


def test_numpys_own_strides(client, local):
    records = np.zeros(5, [("z", "c8"), ("other", "f4")])
    for out in (np.zeros((4, 6), "f4")[::-1, ::2], records["z"], np.ma.zeros((3, 8))[:, ::3]):
        client.normal(out=out, seed=1, local=local)
        assert_same(out, Generator(1).normal(out.shape, dtype=out.dtype))
    assert not records["other"].any()
    with refused("out: has negative strides"):
        client.normal(out=np.zeros(4, "f4")[::-1], seed=1, stream="torch-cpu", local=local)
    with refused("out: "):
        client.normal(out=np.zeros(4, ">f4"), local=local)


def test_a_recipe_fills_any_strides_by_index(client):
    recipe = client.reserve(spec.normal((4, 6), seed=1, stream="torch-cpu"))
    for expand in (client.expand, tensorand.expand):
        assert_same(expand(recipe, out=torch.zeros(6, 4).T), tensorand.expand(recipe))


def test_the_advice_for_a_transposed_tensor_on_paddles_stream_works(client):
    client.seed(1, "paddle-cpu")
    weight = np.zeros((3, 4), "f4")
    with refused("out: paddle-cpu fills only row-major tensors; draw one of this shape, and copy"):
        client.uniform(out=weight.T)
    weight.T[...] = client.uniform(weight.T.shape)
    assert_same(weight.T, Generator(1, "paddle-cpu").uniform_like(weight.T))


def freed():
    view = torch.zeros(128)[64:]
    view.untyped_storage().resize_(0)
    return view


def fake():
    with torch._subclasses.FakeTensorMode():
        return torch.zeros(4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "make",
    [
        freed,
        fake,
        lambda: torch.nested.nested_tensor([torch.zeros(2), torch.zeros(3)], layout=torch.jagged),
        lambda: torch.nn.LazyLinear(3).weight,
        lambda: torch._efficientzerotensor(4),
        lambda: torch._to_functional_tensor(torch.zeros(4)),
        lambda: torch.zeros(4).as_strided((3, 2), (1, 1)),
        lambda: torch.masked.masked_tensor(torch.zeros(4), torch.ones(4, dtype=torch.bool)),
    ],
)
def test_a_tensor_without_memory_of_its_own_is_refused(client, local, make):
    with refused("out: "):
        client.normal(out=make(), local=local)
    assert client.get_state().offset == 0


def test_storage_that_is_freed_after_the_spec_was_made_is_refused(client, local):
    out = torch.zeros(64)
    written_down = spec.normal(out=out, local=local)
    out.untyped_storage().resize_(0)
    with refused("out: its storage has been freed"):
        client.draw(written_down)
    assert client.get_state().offset == 0


def test_under_vmap_a_draw_is_refused(client):
    with refused("like: a tensor inside torch.func"):
        torch.vmap(client.normal_like)(torch.zeros(2, 3))


def test_an_inference_tensor_is_filled(client, local):
    with torch.inference_mode():
        out = torch.zeros(4, 6)
    assert_same(client.normal(out=out[:, ::2], local=local), Generator(7).normal((4, 3)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("keeps_parameters", [False, True])
def test_a_flattened_parameter_is_refused_unless_it_is_whole(client, keeps_parameters):
    from torch.distributed.fsdp import FullyShardedDataParallel as Wrapper

    with as_rank(1, [2]):
        model = Wrapper(torch.nn.Linear(4, 6), device_id="cpu", use_orig_params=keeps_parameters)
        with refused("out: is this rank's part of a flattened parameter"):
            client.normal(out=next(model.parameters()))
        assert client.get_state().offset == 0
        with Wrapper.summon_full_params(model):
            for parameter in model.parameters():
                client.normal(out=parameter, seed=1)
                assert_same(parameter.detach().clone(), Generator(1).normal(parameter.shape))


def test_jax_is_not_given_a_dtype_that_it_would_narrow(client, local):
    import jax

    with refused("like: JAX would narrow int64 to int32"):
        client.randint_like(jax.numpy.ones(3), 2**40, 2**41, dtype="int64", local=local)
    with refused("like: a draw under jit"):
        jax.jit(client.normal_like)(jax.numpy.ones(3))
    assert client.get_state().offset == 0
    with jax.enable_x64():
        drawn = client.randint_like(jax.numpy.ones(3), 2**40, 2**41, dtype="int64", local=local)
    assert_same(drawn, Generator(7).randint((3,), 2**40, 2**41))


def test_a_jax_array_on_several_devices_is_imitated(run_python):
    run_python(
        """
        import jax, numpy as np, tensorand
        mesh = jax.make_mesh((2,), ("x",))
        like = jax.device_put(np.zeros((4, 3), "f4"), jax.NamedSharding(mesh, jax.P("x")))
        drawn = tensorand.Generator(1).normal_like(like)
        assert drawn.sharding == like.sharding
        assert np.array_equal(drawn, tensorand.Generator(1).normal((4, 3)))
        """,
        JAX_NUM_CPU_DEVICES="2",
        JAX_PLATFORMS="cpu",
    )
