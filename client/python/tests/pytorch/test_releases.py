"""A bare name follows the installed PyTorch. A named release and `native` do not."""

import contextlib

import pytest
import tensorand
import torch
from tensorand.torch import (
    UnservedError,
    UnservedWarning,
    _operators,
    _releases,
    _self_test,
    stand_in,
    use,
)
from torch import nn
from torch.nn import functional
from torch.nn.init import trunc_normal_

from client.python.tests.traces import draws_in

INSTALLED = _releases.INSTALLED


@pytest.fixture
def install(monkeypatch):
    """Makes us believe in another release."""

    def install(*release):
        monkeypatch.setattr(_releases, "INSTALLED", release)
        _self_test._check_interception.cache_clear()
        _self_test._check_numbers.cache_clear()

    return install


def stream_in(block, trace, device="cpu"):
    with block:
        torch.rand(1, device=device)
    return draws_in(trace)[0]["draw"]["stream"]


@pytest.mark.parametrize("minor", range(9, 17))
def test_a_bare_name_follows_the_installed_release_in_blocks_alone(minor, install, tmp_path):
    install(2, minor)
    trace, a100 = tmp_path / "trace", f"torch-cuda@2.{minor}:108x2048"
    assert stream_in(use("torch-cpu", trace=trace), trace) == f"torch-cpu@2.{minor}"
    assert stream_in(use("torch-cuda:a100", trace=trace), trace) == a100
    if minor > 9:
        assert stream_in(stand_in("a100", trace=trace), trace, "cuda") == a100
    assert stream_in(use("torch-cuda@2.12:t4", trace=trace), trace) == "torch-cuda@2.12:40x1024"
    assert tensorand.Generator(0, "torch-cuda:a100").state.stream == "torch-cuda@2.11:108x2048"


def test_an_old_release_is_refused(install):
    install(2, 8)
    refusal = pytest.raises(tensorand.FailedPreconditionError, match=r"needs PyTorch 2\.9 or later")
    with refusal, use("native"):
        pass


def test_a_newer_release_is_tested_first(install, monkeypatch):
    """The installed release plays one that changed nothing, and then one that did."""
    monkeypatch.setattr(_releases, "NEWEST", INSTALLED)
    install(3, 0)
    before = torch.get_rng_state()
    with use("torch-cpu"):
        assert torch.equal(torch.get_rng_state(), before)

    monkeypatch.setattr(_releases, "NEWEST", (2, 11) if INSTALLED > (2, 11) else (2, 14))
    install(3, 0)
    changes = r"other numbers for uniform_ in bfloat16, normal_ in float16, trunc_normal_; upgrade"
    with pytest.raises(tensorand.FailedPreconditionError, match=changes), use("torch-cpu"):
        pass
    with use("native"), use("torch-cpu@2.14"):
        pass


def test_a_newer_release_that_passes_our_kernels_by_is_refused(install, monkeypatch):
    install(3, 0)
    monkeypatch.setattr("tensorand.torch._compat.replaced", contextlib.nullcontext)
    with pytest.raises(tensorand.FailedPreconditionError, match="do not follow"), use("native"):
        pass


def test_an_operator_that_a_newer_release_adds_is_refused(install, monkeypatch):
    install(3, 0)
    monkeypatch.delitem(_operators.SERVED, "cauchy_")
    with use("native"), pytest.raises(UnservedError, match=r"^cauchy_: .*does not have this"):
        torch.empty(3).cauchy_()


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a card to compare with")
def test_a_newer_release_with_no_card_warns(install):
    install(3, 0)
    with pytest.warns(UnservedWarning, match="those of torch-cuda@2.16"), stand_in("a100"):
        pass


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_the_self_test_passes_on_a_card(install, monkeypatch):
    monkeypatch.setattr(_releases, "NEWEST", INSTALLED)
    install(3, 0)
    with stand_in("a100"):
        assert _self_test._check_numbers.cache_info().currsize == 1


def truncated(dtype=torch.float32, *parameters):
    torch.manual_seed(1)
    tensor = nn.Parameter(torch.empty(40, 50, dtype=dtype).t())
    return trunc_normal_(tensor, *parameters).tolist(), torch.rand(2).tolist()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize(
    "cuts", [(0, 0.02), (0.3, 1.7, -1.1, 0.9), (0, 1, 1, 1.5), (1, 2, 0.9, 1.2)]
)
def test_our_truncated_normal_is_pytorchs(dtype, cuts, install):
    plain = truncated(dtype, *cuts)
    install(2, 9)
    with use(f"torch-cpu@{_releases.text_of(INSTALLED)}"):
        assert truncated(dtype, *cuts) == plain


def test_a_truncated_normal_does_not_depend_on_what_is_installed():
    with use("torch-cuda@2.11:a100"):
        inverted = torch.tensor(truncated()[0])
    edge = torch.special.erf(torch.tensor(2**0.5, dtype=torch.float64)).item()
    uniform = torch.tensor(tensorand.Generator(1, "torch-cuda:a100").uniform((40, 50), -edge, edge))
    torch.testing.assert_close(inverted, uniform.t().erfinv() * 2**0.5)

    with use("native"):
        rejected = torch.tensor(truncated()[0])
    generator, expected = tensorand.Generator(1), torch.full([50, 40], torch.inf)
    while expected.isinf().any():
        drawn = torch.tensor(generator.normal((50, 40)))
        expected = torch.where(expected.isinf() & (drawn.abs() <= 2), drawn, expected)
    assert torch.equal(rejected, expected)


@pytest.mark.parametrize(("release", "keeps"), [("2.11", False), ("2.14", False), ("2.15", True)])
def test_group_norm_lays_out_its_result_as_the_named_release(release, keeps, device):
    x = torch.ones(2, 4, 3, 3, device=device).to(memory_format=torch.channels_last)
    with use(f"torch-cuda@{release}:a100"):
        mask = functional.dropout(functional.group_norm(x, 2))
    assert mask.stride() == (x.stride() if keeps else x.contiguous().stride())


@pytest.mark.parametrize("stream", ["torch-cpu@{}", "torch-cuda@{}:a100"])
@pytest.mark.parametrize(("release", "dtype"), [("2.15", torch.bfloat16), ("2.16", torch.float32)])
def test_multinomial_divides_16_bits_in_the_named_releases_dtype(stream, release, dtype):
    weights = torch.linspace(1, 2, 30_000).view(30, -1).bfloat16()
    with use(stream.format(release)):
        torch.manual_seed(0)
        chosen = torch.multinomial(weights, 100)
        torch.manual_seed(0)
        quotients = weights / torch.empty_like(weights, dtype=dtype).exponential_()
    assert torch.equal(quotients.gather(1, chosen), quotients.topk(100).values)
