"""On a GPU, `native`'s fused attention gives what the unfused operator gives.

Without a GPU, one test runs the others again with the kernels in Triton's interpreter.
"""

import os
import random
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorand.torch import _fill, use
from tensorand.torch._attention import _native
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as attention
from torch.utils.checkpoint import checkpoint

from client.python.tests.traces import printed

ON_GPU = torch.cuda.is_available()
INTERPRETED = "TRITON_INTERPRET" in os.environ
TRITON = os.environ.get("TENSORAND_TRITON")
DEVICE = "cuda" if ON_GPU else "cpu"
# The interpreter has no bfloat16.
ERRORS = {torch.float32: 1e-5, torch.float16: 2e-3} | ({torch.bfloat16: 1.5e-2} if ON_GPU else {})
MASKS = ("none", "causal", "padding", "bool", "float", "least")


def packed(mask):
    """From [batch, head, query, key] to [batch, head, word, query]."""
    padded = torch.nn.functional.pad(mask, (0, -mask.shape[-1] % 32))
    words = np.packbits(padded.numpy(), -1, bitorder="little").view(np.int32)
    return torch.from_numpy(words).mT


def draw_bits_on_a_cpu(call, kept, shape, p, causal):
    mask = _fill.fill(call, torch.empty(shape, dtype=torch.bool), {"dropout": {"p": p}})
    kept.copy_(packed(mask))


@pytest.fixture
def kernels(monkeypatch):
    if INTERPRETED:
        from tensorand.torch._attention import _fused

        monkeypatch.setattr(_native, "_fused_on", lambda _: _fused)
        monkeypatch.setattr(_native, "_draw_bits", draw_bits_on_a_cpu)
    elif not ON_GPU:
        pytest.skip("there is no GPU")


def is_fused(out):
    return "FusedAttention" in out.grad_fn.name()


def operands(batch=2, heads=2, queries=40, keys=50, width=16, key_heads=None, dtype=torch.float32):
    """With the strides that a model's projections leave."""
    torch.manual_seed(1)
    sizes = (queries, heads), (keys, key_heads or heads), (keys, key_heads or heads)
    made = [torch.randn(batch, *size, width).to(DEVICE, dtype) for size in sizes]
    return [one.transpose(1, 2).requires_grad_() for one in made]


def masking(kind, q, k):
    if kind in ("none", "causal"):
        return {"is_causal": kind == "causal"}
    if kind == "padding":
        lengths = torch.randint(1, k.shape[2] + 1, (len(q), 1, 1, 1))
        return {"attn_mask": (torch.arange(k.shape[2]) < lengths).to(DEVICE)}
    seen = torch.rand(q.shape[1], q.shape[2], k.shape[2]).to(DEVICE) < 0.7
    seen[:, 0] = False
    hidden = torch.finfo(q.dtype).min if kind == "least" else -torch.inf
    bias = torch.randn(seen.shape).to(q).masked_fill(~seen, hidden)
    if kind == "least" and q.dtype == torch.float16:
        bias[:, 0] = 0  # Beside 65,504, float32 itself would round the scores.
    return {"attn_mask": seen[0] if kind == "bool" else bias}


def results(tensors, fused=True, function=attention, **options):
    """The output, its gradients, and the next draw."""
    upstream = torch.randn(tensors[0].shape, generator=torch.Generator().manual_seed(2))
    with use("native"):
        torch.manual_seed(3)
        out = function(*tensors, **options)
        following = torch.rand(4, device=out.device)
        gradients = torch.autograd.grad(out, tensors, upstream.to(out))
    assert is_fused(out) == fused
    return out, *gradients, following


def compare(tensors, **options):
    ours = results(tensors, **options)
    wide = [one.detach().cpu().double().requires_grad_() for one in tensors]
    if (mask := options.get("attn_mask")) is not None:
        options["attn_mask"] = mask.cpu().double() if mask.is_floating_point() else mask.cpu()
    with sdpa_kernel(SDPBackend.MATH):
        expected = results(wide, fused=False, **options)
    for one, right in zip(ours, expected, strict=True):
        allowed = ERRORS[tensors[0].dtype] * max(right.norm(), right.numel() ** 0.5)
        assert (one.cpu() - right).norm() <= allowed


@pytest.mark.parametrize("number", range(18))
def test_random_calls_equal_the_unfused_operator(kernels, number):
    choose = random.Random(number).choice
    lengths = (1, 31, 64, 77, 128, 200, 256)
    heads, key_heads = choose([(1, 1), (3, 3), (4, 2)])
    sizes = choose([1, 2]), heads, choose(lengths), choose(lengths), choose([8, 40, 64, 64, 128])
    dtype = list(ERRORS)[number // len(MASKS) % len(ERRORS)]
    q, k, v = operands(*sizes, key_heads, dtype)
    options = {"dropout_p": choose([0.1, 0.5]), "scale": choose([None, 0.2]), "enable_gqa": True}
    compare([q, k, v], **options, **masking(MASKS[number % len(MASKS)], q, k))


@pytest.mark.parametrize("mask", ["none", "causal", "padding"])
def test_whole_tiles(kernels, mask):
    q, k, v = operands(2, 1, 256, 256, 64, dtype=list(ERRORS)[-1])
    compare([q, k, v], dropout_p=0.1, **masking(mask, q, k))


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("keys", [45, 96])
def test_every_bit_of_the_mask_is_dropouts(kernels, keys, causal):
    q, k, _ = operands(3, 3, 70, keys, keys)
    shows_weights = torch.eye(keys, device=DEVICE).expand(k.shape)
    with use("native"):
        torch.manual_seed(3)
        out = attention(q, k, shows_weights, dropout_p=0.3, is_causal=causal)
        torch.manual_seed(3)
        mask = torch.nn.functional.dropout(torch.ones(out.shape), 0.3)
    assert is_fused(out)
    assert torch.equal(out.cpu() != 0, (mask.tril() if causal else mask) != 0)


@pytest.mark.skipif(not ON_GPU, reason="there is no GPU")
@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize("keys", [1, 7, 40, 1001, 1024])
def test_millions_of_bits_are_the_cpus(keys, traced, tmp_path):
    """One in 65,536 is a tie, which takes another path."""
    q, k, v = operands(2, 3, 700, keys, dtype=torch.float16)
    with use("native", trace=tmp_path / "trace" if traced else None):
        torch.manual_seed(2**64 - 3)
        torch.rand(1)
        out = attention(q, k, v, dropout_p=0.3)
        torch.manual_seed(2**64 - 3)
        torch.rand(1)
        _, mask = torch.native_dropout(torch.ones(2, 3, 700, keys), 0.3, True)
    assert torch.equal(out.grad_fn.saved_tensors[5].cpu(), packed(mask))


@pytest.mark.parametrize("reentrant", [True, False])
def test_checkpointing_and_a_backward_pass_after_the_block(kernels, reentrant):
    attend = partial(attention, dropout_p=0.5)
    late, checkpointed = operands(), operands()
    with use("native"):
        torch.manual_seed(3)
        out = attend(*late)
        torch.manual_seed(3)
        checkpoint(attend, *checkpointed, use_reentrant=reentrant).sum().backward()
    out.sum().backward()
    assert is_fused(out)
    for one, other in zip(late, checkpointed, strict=True):
        assert torch.equal(one.grad, other.grad)


@pytest.mark.parametrize("name", ["Bert", "GPT2"])
def test_a_real_model_has_the_draws_and_gradients_of_its_run_on_a_cpu(kernels, name, tmp_path):
    import transformers

    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    config = getattr(transformers, f"{name}Config")(**sizes, vocab_size=99, intermediate_size=64)
    model = transformers.AutoModel.from_config(config, attn_implementation="sdpa").train()
    tokens, seen = torch.randint(99, (2, 37)), torch.arange(37) < torch.tensor([[37], [20]])

    def gradients(device, trace):
        with use("native", trace=trace):
            torch.manual_seed(3)
            out = model.to(device)(tokens.to(device), attention_mask=seen.to(device))[0]
        used = [one for title, one in model.named_parameters() if "pooler" not in title]
        return [one.cpu() for one in torch.autograd.grad(out[..., 0].sum(), used)]

    fused, unfused = tmp_path / "fused", tmp_path / "unfused"
    with sdpa_kernel(SDPBackend.MATH):
        expected = gradients("cpu", unfused)
    for trace in (fused, None):
        torch.testing.assert_close(gradients(DEVICE, trace), expected, atol=1e-3, rtol=1e-3)
    assert fused.read_text().count('"scaled_dot_product_attention"') == 2
    assert "The runs have the same 7 draws." in printed(fused, unfused)[1]


def test_inference_mode_and_a_servers_generator(kernels, client):
    tensors = operands()
    with use("native"), torch.inference_mode():
        torch.manual_seed(7)
        local = attention(*tensors, dropout_p=0.5)
    with use(client):
        served = attention(*tensors, dropout_p=0.5)
    assert is_fused(served)
    assert torch.equal(served, local)


def test_what_it_cannot_do_runs_unfused_with_the_same_masks(kernels):
    q, k, v = operands()
    expected = results([q, k, v], dropout_p=0.5)
    learnt = torch.zeros(40, 50, device=DEVICE, requires_grad=True)
    attend = partial(attention, dropout_p=0.5)
    for function in (
        partial(attend, attn_mask=learnt),
        lambda *given: attend(*(one.double() for one in given)).float(),
        lambda *given: attend(*(one[None] for one in given))[0],
        lambda *given: torch.func.vjp(attend, *given)[0],
        torch.compile(attend, backend="aot_eager"),
    ):
        unfused = results([q, k, v], fused=False, function=function)
        torch.testing.assert_close(unfused, expected, atol=1e-4, rtol=1e-4)


def test_what_pytorch_refuses_is_still_refused(kernels):
    q, k, v = operands()
    mask = torch.ones(40, 50, dtype=torch.bool, device=DEVICE)
    for arguments in ((q, k[..., :8], v[..., :8]), (q, k, v.half()), (q, k, v, mask[:, :9])):
        with use("native"), pytest.raises(RuntimeError):
            attention(*arguments, dropout_p=0.5)


@pytest.mark.skipif(not ON_GPU, reason="there is no GPU")
def test_a_cuda_graph_runs_unfused_with_the_same_masks():
    tensors, graph = [one.detach() for one in operands()], torch.cuda.CUDAGraph()
    with sdpa_kernel(SDPBackend.MATH):
        attention(*tensors)  # cuBLAS cannot start during a capture.
    with use("native"):
        with torch.cuda.graph(graph):
            out = attention(*tensors, dropout_p=0.5)
        torch.manual_seed(3)
        graph.replay()
        torch.manual_seed(3)
        torch.testing.assert_close(out, attention(*tensors, dropout_p=0.5), atol=1e-4, rtol=1e-4)


@pytest.mark.skipif(not ON_GPU, reason="there is no GPU")
def test_without_a_compiler_it_warns_and_runs_unfused(run_python, tmp_path):
    script = """
        import torch, tensorand.torch
        x = torch.ones(1, 1, 8, 16, device="cuda", requires_grad=True)
        with tensorand.torch.use("native"):
            print(torch.nn.functional.scaled_dot_product_attention(x, x, x, dropout_p=0.5).grad_fn)
    """
    done = run_python(script, CC="false", TRITON_CACHE_DIR=str(tmp_path))
    assert "Triton does not work" in done.stderr
    assert "FusedAttention" not in done.stdout


def with_triton(*arguments, **variables):
    if INTERPRETED or not TRITON:
        pytest.skip("this needs the Triton that ./dev installs")
    environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join([TRITON, *sys.path])}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(ON_GPU, reason="the others run on the GPU")
def test_the_others_in_tritons_interpreter():
    report = with_triton("-m", "pytest", "-q", __file__, TRITON_INTERPRET="1")
    assert " passed, 14 skipped" in report


def test_the_kernels_fit_the_cards_with_least_shared_memory(tmp_path):
    script = Path(__file__).with_name("compile_attention.py")
    sizes = with_triton(script, "86", TRITON_CACHE_DIR=str(tmp_path)).split()
    assert len(sizes) == 12
    assert max(map(int, sizes)) <= 99 * 1024
