"""Under `use`, PyTorch's calls give what PyTorch gives on the stream's own device."""

import json
import os
from pathlib import Path

import pytest
import tensorand
import torch
from tensorand.torch import (
    UnservedError,
    UnservedWarning,
    _card,
    _dialects,
    _kernels,
    _operators,
    _unserved,
    use,
)
from torch import nn
from torch.nn import functional

from client.python.tests.pytorch.programs import Program, card_stream, digest, most_for, ramp

HERE = Path(__file__).parent
PROGRAMS = int(os.environ.get("TENSORAND_TEST_PROGRAMS", "400"))
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def lines_of(name):
    return [json.loads(line) for line in (HERE / name).read_text().splitlines()]


def as_recorded(stream):
    return stream.replace("torch-cuda:", "torch-cuda@2.11:")


def weights(module):
    return torch.cat([one.flatten() for one in module.parameters()])


def recorded_call(name, shape=None, *, where, **given):
    layers = {"linear": nn.Linear, "conv2d": nn.Conv2d, "embedding": nn.Embedding}
    if layer := (layers | {"gru_cell": nn.GRUCell}).get(name):
        return weights(layer(*shape, **where))
    if name == "randperm":
        return torch.randperm(given["n"], **where)
    ones = torch.ones(shape, **where)
    return {
        "rand": lambda: torch.rand(shape, **where),
        "randn": lambda: torch.randn(shape, **where),
        "transposed": lambda: torch.rand_like(ones.t()),
        "strided": lambda: ones[:, ::2].uniform_(-1, 1),
        "channels_last": lambda: ones.to(memory_format=torch.channels_last).normal_(),
        "normal_tensors": lambda: torch.normal(ramp(shape, **where), ramp(shape, **where)),
        "bernoulli": lambda: ones.bernoulli_(given["p"]),
        "bernoulli_tensor": lambda: torch.bernoulli(ramp(shape, **where)),
        "dropout": lambda: functional.dropout(ones, given["p"]) != 0,
        "dropout2d": lambda: functional.dropout2d(ones, given["p"]) != 0,
        "exponential": lambda: ones.exponential_(given["rate"]),
        "multinomial": lambda: torch.multinomial(ramp(shape, **where), given["count"]),
    }[name]()


@pytest.mark.parametrize("case", lines_of("h200-calls.jsonl"), ids=lambda case: case["name"])
@pytest.mark.usefixtures("ours_only")
def test_calls_recorded_on_a_gpu(case, device):
    with use(as_recorded(case["stream"])):
        torch.manual_seed(case["seed"])
        for call in case["calls"]:
            where = {"dtype": getattr(torch, call["dtype"]), "device": device}
            result = recorded_call(call["call"], **call["arguments"], where=where)
            assert digest(result) == call["sha256"], call


@pytest.mark.usefixtures("ours_only")
def test_programs_recorded_on_a_gpu(device):
    heading, *recorded = lines_of("h200-programs.jsonl")
    with use(as_recorded(heading["stream"])):
        for number, digests in enumerate(recorded):
            assert Program(number, device, most_for(number)).digests() == digests, number


@pytest.mark.usefixtures("ours_only")
def test_fresh_programs_against_plain_pytorch_on_the_cpu():
    plain = [Program(number, "cpu").run() for number in range(PROGRAMS)]
    with use("torch-cpu"):
        for number, results in enumerate(plain):
            for (name, ours), (_, theirs) in zip(
                Program(number, "cpu").run(), results, strict=True
            ):
                # These take logarithms from the C library.
                loose = any(word in name for word in ("rand", "like", "normal", "init", "exponen"))
                if loose and ours.dtype == torch.float64:
                    torch.testing.assert_close(ours, theirs, rtol=1e-13, atol=1e-14)
                else:
                    assert digest(ours) == digest(theirs), (number, name)


@needs_gpu
@pytest.mark.usefixtures("ours_only")
def test_fresh_programs_against_plain_pytorch_on_the_gpu(device):
    numbers = range(10_000, 10_000 + PROGRAMS)
    plain = {number: Program(number, "cuda", most_for(number)).digests() for number in numbers}
    with use(card_stream()):
        for number, digests in plain.items():
            assert Program(number, device, most_for(number)).digests() == digests, number


@needs_gpu
def test_every_stream_draws_alike_on_both_devices(stream):
    with use(stream):
        for number in range(PROGRAMS):
            pairs = zip(Program(number, "cpu").run(), Program(number, "cuda").run(), strict=True)
            for (name, on_cpu), (_, on_gpu) in pairs:
                # A CPU scales what dropout keeps in another order, and has its own logarithm.
                loose = "dropout" in name or on_cpu.dtype == torch.float64
                close = {} if loose else {"rtol": 0, "atol": 0}
                torch.testing.assert_close(on_gpu.cpu(), on_cpu, **close, msg=f"{number} {name}")


def test_native_serves_every_call_and_ignores_strides(device):
    with use("native"):
        for number in range(100):
            assert Program(number, device).digests() == Program(number, device).digests()
        torch.manual_seed(5)
        drawn = [torch.empty(7, 9, device=device).t().normal_(), torch.randperm(300, device=device)]
    generator = tensorand.Generator(5)
    assert drawn[0].tolist() == generator.normal((9, 7)).tolist()
    assert drawn[1].tolist() == generator.permutation(300).tolist()


def test_no_kernel_that_draws_is_overlooked():
    """One that a later PyTorch adds fails here."""
    harmless = ("_backward", "_fused_sdp_choice", "_for_cpu", "_no_dropout_", "_softmax_with_shape")
    # These take no generator, or only serve one that is guarded, or run on other hardware.
    harmless += ("_fill_mem_eff", "_cudnn_init", "miopen", "_triton", ".quantized")
    known = {*_operators.SERVED, *_unserved.GUARDED}
    for qualified in torch._C._dispatch_get_all_op_names():
        name = qualified.removeprefix("aten::")
        kernels = (
            torch._C._dispatch_has_kernel_for_dispatch_key(qualified, k) for k in ("CPU", "CUDA")
        )
        if name != qualified and any(kernels) and not any(word in name for word in harmless):
            draws = torch.Tag.nondeterministic_seeded in _kernels.overload(name).tags
            assert not draws or name in known


def test_an_unserved_call_raises_or_warns_by_name(device):
    def call():
        torch.manual_seed(1)
        return torch.ones(9, device=device).as_strided((3, 3), (1, 1)).uniform_()

    plain = call()
    with (
        use("native"),
        pytest.raises(UnservedError, match=r"^uniform_: cannot be drawn from native"),
    ):
        call()
    with use("native", unserved="warn"), pytest.warns(UnservedWarning, match="uniform_"):
        assert digest(call()) == digest(plain)
    with use("torch-cpu" if device == "cpu" else card_stream()):
        assert digest(call()) == digest(plain)


def test_fused_dropout_is_routed_to_the_stream(device):
    x = ramp([2, 2, 8, 16], device=device)

    def attend():
        torch.manual_seed(0)
        return functional.scaled_dot_product_attention(x, x, x, dropout_p=0.5)

    with use("native"):
        torch.manual_seed(0)
        kept = functional.dropout((x @ x.mT / 4).softmax(-1), 0.5)
        torch.testing.assert_close(attend(), kept @ x)
        lstm = nn.LSTM(16, 4, num_layers=2, dropout=0.5)
        torch.manual_seed(0)
        on_cpu = lstm(x[0].cpu())[0]
        torch.manual_seed(0)
        on_device = lstm.to(device)(x[0])[0].cpu()
        torch.testing.assert_close(on_device, on_cpu, atol=5e-4, rtol=0)  # cuDNN rounds to TF32.


def test_dropout_keeps_its_inputs_order_in_memory(stream, device):
    x = ramp([4, 6, 8, 10], device=device) + 1
    views = x.transpose(0, 1), x.permute(0, 3, 1, 2), x.permute(3, 1, 0, 2)[:, ::2], x[:, :1].mT
    for view in views:
        with use(stream):
            out, mask = torch.native_dropout(view, 0.5, True)
        plain = torch.native_dropout(view, 0.5, True)[0]
        assert out.squeeze().stride() == plain.squeeze().stride()
        assert torch.equal(out, view * mask * 2)


@pytest.mark.parametrize("chosen", ["native", "torch-cuda:a100"])
def test_dropout_keeps_one_channel_last_as_a_gpu_does(chosen, device):
    image = torch.ones(2, 5, 8, 1, device=device).permute(0, 3, 1, 2)
    with use(chosen):
        assert functional.dropout(image).stride() == image.stride()


@needs_gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("chosen", ["native", "card"])
def test_dropouts_short_way_is_the_general_way(chosen, dtype, tmp_path):
    views = []
    for shape in ([6, 41, 1, 33], [6, 40, 5, 32], [9, 64, 8, 512]):
        x = torch.randn(shape, device="cuda").to(dtype)
        x[0, :3] = torch.tensor([torch.inf, torch.nan, torch.finfo(dtype).tiny / 4])[:, None, None]
        views += [x, x.transpose(0, 1), x.permute(2, 0, 1, 3), x.permute(0, 3, 1, 2), x[:, ::2]]
        views += [x.flatten()[1:], x.flatten()[8:-3], x[:1].expand(shape), x[:0], x[1, 0, 0, 0]]

    def run(**options):
        with use(card_stream() if chosen == "card" else chosen, **options):
            torch.manual_seed(2)
            return [(*torch.native_dropout(one, 0.3, True), torch.rand(2)) for one in views]

    general = run(trace=tmp_path / "trace")
    torch.testing.assert_close(run(), general, rtol=0, atol=0, check_stride=True, equal_nan=True)


@needs_gpu
def test_natives_usual_dropout_is_one_kernel(monkeypatch):
    monkeypatch.delattr(_operators, "_scale_kept")
    x = torch.ones(6, 40, 32, device="cuda")
    with use("native"):
        for view in (x, x.transpose(0, 1), x[:, ::2], x.flatten()[:-3]):
            assert set(functional.dropout(view).unique().tolist()) == {0, 2}


@needs_gpu
def test_dropout_stops_at_the_streams_end():
    x = torch.ones(1, 1, 8, 16, device="cuda")
    with use("native"):
        torch.cuda.default_generators[0].set_offset(4 * (2**48 - 2))
        functional.dropout(x)
        with pytest.raises(UnservedError, match="used up"):
            functional.dropout(x)
        with pytest.raises(UnservedError, match="used up"):
            functional.scaled_dot_product_attention(x, x, x, dropout_p=0.5)
    torch.manual_seed(0)


@needs_gpu
def test_pytorchs_dropout_runs_only_if_it_is_the_streams(monkeypatch):
    x = torch.ones(999, device="cuda")
    with use(card_stream()):
        functional.dropout(x)
        assert _card.card_of(x).agrees == {x.dtype: True}
    monkeypatch.setattr(_dialects, "_pack", lambda _: 1)
    with use(card_stream()):
        functional.dropout(x)
        assert _card.card_of(x).agrees == {x.dtype: False}
