"""DLPack, examples and `out=` with SciPy, PyTorch and JAX. Each skips without its own."""

import gc
import weakref

import numpy as np
import pytest
import tensorand

from client.python.tests.checks import assert_same, refused

DTYPES = ["bool", "int8", "uint8", "int16", "int32", "float16", "bfloat16", "float32", "complex64"]


@pytest.fixture
def sparse():
    return pytest.importorskip("scipy.sparse")


def sample(client, dtype, **options):
    draw = client.normal if "complex" in dtype else client.bernoulli
    return draw((3, 5), dtype=dtype, **options)


def test_a_dlpack_consumer_keeps_the_memory_alive_and_no_longer(client):
    drawn = client.normal(5)
    expected, alive = drawn.copy(), weakref.ref(drawn)
    shared = np.from_dlpack(drawn)
    assert shared.ctypes.data == drawn.ctypes.data
    assert shared.ctypes.data % 64 == 0
    del drawn
    gc.collect()
    assert_same(shared, expected)
    del shared
    assert alive() is None


@pytest.mark.parametrize(
    ("library", "convert", "address"),
    [
        ("torch", "from_dlpack", "data_ptr"),
        ("jax.numpy", "from_dlpack", "unsafe_buffer_pointer"),
    ],
)
def test_results_pass_by_dlpack_without_a_copy(client, local, library, convert, address):
    module = pytest.importorskip(library)
    for dtype in DTYPES:
        drawn = sample(client, dtype, local=local)
        tensor = getattr(module, convert)(drawn)
        assert getattr(tensor, address)() == drawn.ctypes.data
        assert str(tensor.dtype).endswith(dtype)
        assert tuple(tensor.shape) == (3, 5)


def test_several_examples_follow_paddles_rules(client, local):
    examples = [np.zeros((2, 3), "c8", order="F"), np.zeros((4, 5), "f8")]
    drawn = client.uniform_like(examples, local=local)
    assert drawn.flags.f_contiguous
    assert_same(drawn, client.uniform((4, 5), dtype="c128", seed=7))

    drawn = client.uniform_like(np.zeros((4, 5), "u4", "F"), dtype="f16", layout="C", local=local)
    assert (drawn.dtype, drawn.flags.c_contiguous) == (np.float16, True)
    for bad in ([], None, "x", np.zeros(2, "m8[s]")):
        with refused("like: "):
            client.uniform_like(bad, local=local)


@pytest.mark.parametrize("kind", ["coo_array", "csr_array", "csc_array", "csr_matrix"])
def test_scipy_patterns(client, sparse, local, kind):
    rows, columns = [3, 0, 3, 1, 3], [2, 1, 0, 4, 2]  # unsorted, and with a repeat
    like = getattr(sparse, kind)((np.ones(5, "f4"), (rows, columns)), shape=(5, 6))
    drawn = client.normal_like([like, np.zeros(9, "f4")], local=local)
    assert type(drawn) is type(like)
    dense = client.normal((5, 6), seed=7)
    assert_same(drawn.toarray(), np.where(like.toarray(), dense, 0))
    with refused("out: must be dense"):
        client.normal(out=like)


def test_torch_examples(client, torch, local):
    like = torch.zeros(2, 3, 4, 5, dtype=torch.bfloat16).to(memory_format=torch.channels_last)
    drawn = client.normal_like(like.requires_grad_(), local=local)
    assert (drawn.dtype, drawn.stride(), drawn.requires_grad) == (like.dtype, like.stride(), False)
    assert torch.equal(drawn, torch.from_dlpack(client.normal(like.shape, dtype="bf16", seed=7)))
    assert client.normal_like(torch.zeros(()), local=local).shape == ()
    assert client.normal_like(torch.zeros(0, 2), local=local).shape == (0, 2)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("form", ["coo", "hybrid", "csr"])
def test_torch_patterns(client, torch, local, form):
    mask = torch.tensor([[0, 1, 1], [0, 0, 0], [1, 0, 1.0]])
    like = {"coo": mask.to_sparse, "csr": mask.to_sparse_csr, "hybrid": lambda: mask.to_sparse(1)}
    like = like[form]()
    drawn = client.normal_like(like, local=local)
    dense = torch.from_dlpack(client.normal((3, 3), seed=7))
    assert drawn.layout == like.layout
    assert torch.equal(drawn.to_dense(), dense * (mask.any(1, True) if form == "hybrid" else mask))
    with refused("like: torch.sparse_csc"):
        client.normal_like(mask.to_sparse_csc())


def test_a_torch_parameter_is_filled_in_place(client, torch, local):
    weight = torch.nn.Linear(4, 3).weight
    loss = (weight * weight).sum()
    assert client.normal(out=weight, local=local) is weight
    assert_same(weight.detach(), client.normal((3, 4), seed=7))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    for bad in (torch.zeros(3).expand(2, 3), torch.zeros(2, device="meta")):
        with refused("out: "):
            client.normal(out=bad, local=local)


def test_jax_examples(client, local):
    jax = pytest.importorskip("jax")
    like = jax.device_put(np.zeros((3, 4), jax.numpy.bfloat16), jax.devices("cpu")[0])
    drawn = client.normal_like(like, local=local)
    assert isinstance(drawn, jax.Array)
    assert_same(drawn, tensorand.Generator(7).normal((3, 4), dtype=jax.numpy.bfloat16))
    with refused("out: a JAX array"):
        client.normal(out=like)
