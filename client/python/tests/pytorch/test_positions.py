"""A CPU generator holds the counts that fused attention reaches."""

import pytest
import tensorand
import torch
from tensorand.torch import _engines, _positions, use


@pytest.mark.parametrize("count", [2**31 - 1, 2**31, 2**40 + 12345, 2**44 - 2])
def test_a_long_count_is_exact_and_leaves_the_twister_alone(count):
    generator, plain = (torch.Generator().manual_seed(5) for _ in range(2))
    _positions.write_count(generator, count)
    with use("torch-cpu"):
        shuffled = torch.rand(2000, generator=generator)
    assert torch.equal(shuffled, torch.rand(2000, generator=plain))
    restored = torch.Generator().set_state(generator.get_state())
    with use("native"):
        drawn = torch.rand(3, generator=restored)
    assert (
        drawn.tolist() == tensorand.Generator(tensorand.State(5, offset=count)).uniform(3).tolist()
    )


def test_a_long_count_that_pytorch_has_overwritten_is_refused():
    generator = torch.Generator().manual_seed(5)
    _positions.write_count(generator, 2**40)
    torch.rand(3, generator=generator)
    with use("native"), pytest.raises(tensorand.FailedPreconditionError, match="overwritten"):
        torch.rand(3, generator=generator)


def test_a_short_draw_on_torch_cpu_keeps_a_long_count():
    generator = torch.Generator().manual_seed(5)
    _positions.write_count(generator, 2**40)
    with use("torch-cpu"):
        torch.rand(3, generator=generator)
    assert _positions.read_count(generator) == 2**40


def test_a_repeated_call_follows_its_own_numbers_shape_and_dtype():
    calls = [
        (mean, shape, dtype)
        for mean in (0.0, -0.0, 2)
        for shape in ((64,), (2, 33))
        for dtype in ("float32", "float64")
    ] * 2
    expected = tensorand.Generator(5)
    with use("native"):
        torch.manual_seed(5)
        for mean, shape, dtype in calls:
            drawn = torch.empty(shape, dtype=getattr(torch, dtype)).normal_(mean, 0.0)
            assert (
                drawn.numpy().tobytes() == expected.normal(shape, mean, 0.0, dtype=dtype).tobytes()
            )


def test_a_parameter_can_still_be_resized_after_a_draw(tmp_path):
    rate = torch.ones(4, dtype=torch.float64)
    with use("native", trace=tmp_path / "trace"):
        torch.poisson(rate)
        torch.bernoulli(rate)
    assert rate.resize_(4000).numel() == 4000


def test_a_pytorch_that_keeps_its_engine_otherwise_is_refused(monkeypatch):
    other = torch.Generator().manual_seed(0x0123456789ABCDEF)
    address = _engines.address_of(other)
    monkeypatch.setattr(_engines, "address_of", lambda _: address)
    with pytest.raises(tensorand.FailedPreconditionError, match="upgrade Tensorand"):
        _engines._find_engine()
