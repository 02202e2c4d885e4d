"""A CPU generator holds the counts that fused attention reaches."""

import pytest
import tensorand
import torch
from tensorand.torch import _positions, use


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
