"""On a card's stream, attention and recurrent layers drop what that card would."""

import itertools
import json
import random
import threading
from functools import partial

import numpy as np
import pytest
import tensorand
import torch
from tensorand.torch import UnservedError, UnservedWarning, stand_in, use
from tensorand.torch._attention import _blocks, _choice, _xorwow
from tensorand.torch._attention._inputs import Inputs
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right, causal_upper_left
from torch.nn.functional import scaled_dot_product_attention as attention
from torch.utils.checkpoint import checkpoint

from client.python.tests.pytorch.card_runs import calls
from client.python.tests.pytorch.card_runs.observe import digest
from client.python.tests.pytorch.card_runs.runs import HERE

H200, A100, T4 = (f"torch-cuda@2.11:{card}" for card in ("h200", "a100", "t4"))
H100_PCIE = "torch-cuda@2.11:h100-pcie"  # It chooses as an H200 does.
KERNELS = {
    "flash": SDPBackend.FLASH_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
    "cudnn": SDPBackend.CUDNN_ATTENTION,
}


def records(group):
    lines = (HERE / "operators" / f"{group}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def name_of(case):
    return case["name"]


def replay(case, stream, device, monkeypatch):
    """Each case ends with a plain draw, which shows where the others left the generator."""
    if device == "cpu":
        monkeypatch.setattr(torch.cuda, "get_rng_state", torch.get_rng_state)
        monkeypatch.setattr(torch.cuda, "set_rng_state", torch.set_rng_state)
    # The recorded programs made their layers on the CPU, which moved no generator of the card.
    monkeypatch.setattr(nn.RNNBase, "reset_parameters", lambda _: None)
    with use(stream):
        torch.manual_seed(case["seed"])
        for call in case["calls"]:
            where = {"dtype": getattr(torch, call["dtype"]), "device": device}
            run = partial(calls.CALLS[call["call"]], **call["arguments"], **where)
            if "error" in call:
                with pytest.raises(RuntimeError, match=call["error"]):
                    run()
            else:
                assert digest(run()) == call["sha256"], call["arguments"]


@pytest.mark.parametrize("case", records("attention"), ids=name_of)
def test_attention_has_an_h200s_masks(case, device, monkeypatch):
    """Fused masks are the same on any Hopper card, so a real H200 stands in for another."""
    replay(case, H200 if "math" in case["name"] else H100_PCIE, device, monkeypatch)


@pytest.mark.parametrize("case", records("recurrent")[:-1], ids=name_of)
def test_recurrent_layers_have_an_h200s_masks(case, device, monkeypatch):
    replay(case, H200, device, monkeypatch)


def test_the_generators_start_as_cudnns():
    for call in records("recurrent")[-1]["calls"][:-1]:
        states = _xorwow.seeded(call["arguments"]["seed"], 3).roll(1, 0).T
        assert states.tolist() == torch.tensor(call["head"]).view(3, 12)[:, :6].tolist()


def inputs_at(dtype, form, width, lengths, mask, p, key_heads, training):
    where = {"dtype": getattr(torch, dtype), "device": "meta"}
    operands = calls.attention_operands(form, width, lengths, mask, key_heads, training, **where)
    return Inputs(*operands, p, mask == "causal", None, key_heads != 4)


@pytest.mark.parametrize(
    "grid", records("kernel_choice"), ids=lambda grid: grid["axes"]["dtype"][0]
)
def test_it_chooses_the_kernel_that_an_h200_chose(grid, monkeypatch):
    chosen, point = "", {}
    strict = lambda: point["form"] == "deterministic"  # noqa: E731
    monkeypatch.setattr(torch, "are_deterministic_algorithms_enabled", strict)
    for values in itertools.product(*grid["axes"].values()):
        point = dict(zip(grid["axes"], values, strict=True))
        chosen += _choice.choose("torch-cuda@2.11:132x2048", inputs_at(**point)).name[0]
    assert chosen == grid["chosen"]


@pytest.mark.parametrize(
    ("stream", "changes", "expected"),
    [
        ("2.11:108x2048", {}, "FLASH"),
        ("2.11:108x2048", {"mask": "boolean"}, "EFFICIENT"),
        ("2.11:108x2048", {"mask": "boolean", "key_heads": 2}, "MATH"),
        ("2.14:108x2048", {"mask": "boolean", "key_heads": 2}, "EFFICIENT"),
        ("2.11:108x2048", {"width": 256}, "FLASH"),
        ("2.11:128x1536", {"width": 256}, "EFFICIENT"),
        ("2.11:128x1536", {"width": 256, "training": False}, "FLASH"),
        ("2.11:40x1024", {}, "EFFICIENT"),
        ("2.11:40x1024", {"dtype": "bfloat16"}, "MATH"),
        ("2.11:40x1024", {"dtype": "float32", "width": 5}, "EFFICIENT"),
        ("2.11:108x2048", {"dtype": "float32", "width": 5}, "MATH"),
        ("2.10:132x2048", {}, "FLASH"),
        ("2.12:132x2048", {}, "FLASH"),
        ("2.11:7x2048", {"dtype": "float32"}, "EFFICIENT"),
    ],
)
def test_other_cards_and_releases_choose_as_their_source_says(stream, changes, expected):
    usual = {"dtype": "float16", "form": "plain", "width": 64, "lengths": [16, 16], "mask": "none"}
    inputs = inputs_at(**usual | {"p": 0.1, "key_heads": 4, "training": True} | changes)
    assert _choice.choose(f"torch-cuda@{stream}", inputs).name == expected


def operands(device, dtype=torch.float16, batch=2, heads=3, queries=40, keys=50, width=16):
    """With the strides that a model's projections leave."""
    generator = torch.Generator().manual_seed(1)
    made = [torch.randn(batch, n, heads, width, generator=generator) for n in (queries, keys, keys)]
    return [one.to(device, dtype).transpose(1, 2).requires_grad_() for one in made]


def mask_of(stream, kernel, shape, p, seed=3):
    draw = getattr(tensorand.Generator(seed, stream=stream), f"{kernel}_attention_dropout")
    return torch.as_tensor(draw(shape, p))


def seeded(stream, function, *args, **options):
    with use(stream):
        torch.manual_seed(3)
        return function(*args, **options)


def plain_attention(query, key, value, bias, kept, p, causal):
    groups = query.shape[1] // key.shape[1]
    key, value = key.repeat_interleave(groups, 1), value.repeat_interleave(groups, 1)
    scores = query @ key.mT / query.shape[3] ** 0.5 + bias
    if causal:
        scores = scores.masked_fill(torch.ones_like(kept).triu(1), -torch.inf)
    return (scores.softmax(-1) * kept / (1 - p)) @ value


@pytest.mark.parametrize("number", range(18))
def test_results_and_gradients_are_those_of_the_whole_mask(number, device, monkeypatch):
    choose, kernel = random.Random(number).choice, list(KERNELS)[number % 3]
    weights = choose([1, 700, 9000, 2**20])
    monkeypatch.setattr(_blocks, "_CPU_WEIGHTS", weights)
    monkeypatch.setattr(_blocks, "_GPU_WEIGHTS", weights)
    causal, p, queries = choose([False, True]), choose([0.1, 0.5]), choose([2, 33, 130])
    keys = queries if causal and kernel == "flash" else choose([2, 47, 96])
    dtype = torch.float32 if kernel == "efficient" else torch.float16
    tensors = operands(device, dtype, 2, 4, queries, keys, choose([8, 24]))
    if kernel != "efficient":
        tensors[1:] = (one[:, :2] for one in tensors[1:])
    bias = None
    if kernel != "flash" and not causal:
        shape = choose([(queries, keys), (2, 1, 1, keys), (1, 4, queries, keys)])
        bias = calls.ramp(shape, device=device, dtype=dtype).requires_grad_(kernel == "efficient")
    learnt = [one for one in (*tensors, bias) if one is not None and one.requires_grad]

    with sdpa_kernel(KERNELS[kernel]):
        out = seeded(H100_PCIE, attention, *tensors, bias, p, causal, enable_gqa=dtype.itemsize < 4)
    wide = [0 if one is None else one.cpu().double() for one in (*tensors, bias)]
    expected = plain_attention(*wide, mask_of(H200, kernel, (2, 4, queries, keys), p), p, causal)

    upstream = calls.ramp(out.shape) - 0.5
    ours, right = ((y, *torch.autograd.grad(y, learnt, upstream.to(y))) for y in (out, expected))
    error = 1e-4 if dtype == torch.float32 else 1e-2
    for one, other in zip(ours, right, strict=True):
        torch.testing.assert_close(one.cpu().double(), other.cpu().double(), atol=error, rtol=error)


@pytest.mark.parametrize("p", [0.0, 0.1])
@pytest.mark.parametrize(
    ("kernel", "dtype", "hidden", "gives_zeros"),
    [
        ("efficient", torch.float32, False, True),
        ("efficient", torch.float32, torch.finfo(torch.float32).min, True),
        ("efficient", torch.bfloat16, torch.finfo(torch.bfloat16).min, True),
        ("efficient", torch.float16, -65504.0, False),
        ("cudnn", torch.float16, False, False),
        ("cudnn", torch.float16, -torch.inf, True),
    ],
)
def test_a_query_that_sees_no_key_gives_an_h100s_answer(
    kernel, dtype, hidden, gives_zeros, p, device
):
    tensors = operands(device, dtype)
    mask = torch.ones(40, 50, dtype=torch.bool if hidden is False else dtype, device=device)
    mask[7] = hidden
    with sdpa_kernel([KERNELS[kernel], SDPBackend.MATH], set_priority=True):
        out = seeded(H100_PCIE, attention, *tensors, mask, p)
    assert out[:, :, 7].any() != gives_zeros
    assert all(one.isfinite().all() for one in torch.autograd.grad(out.sum(), tensors))


def test_a_long_sequence_never_has_its_whole_mask(monkeypatch):
    sizes, empty_like = [], torch.empty_like

    def spy(tensor, **options):
        sizes.append(tensor.numel())
        return empty_like(tensor, **options)

    monkeypatch.setattr(torch, "empty_like", spy)
    tensors = operands("cpu", torch.float32, 1, 1, 3000, 3000, 4)
    out = seeded(A100, attention, *tensors, dropout_p=0.1)
    assert sum(sizes) == 3000**2
    out.sum().backward()
    assert sum(sizes) == 2 * 3000**2
    assert max(sizes) <= 2**19


@pytest.mark.parametrize("p", [0.0, 0.25])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3), (2, 0, 1, 3)])
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_result_has_the_kernels_strides(kernel, order, p, device):
    """A GPU's own kernel says which. Without one, PyTorch's rule for fake tensors does."""

    def made(where):
        return torch.empty_permuted((2, 3, 5, 16), order, dtype=torch.half, device=where).zero_()

    with sdpa_kernel(KERNELS[kernel]):
        x = made(device)
        out = seeded(H100_PCIE, attention, x, x, x, dropout_p=p)
        if device == "cuda":
            expected = attention(x, x, x, dropout_p=p)
        else:
            operator = getattr(torch.ops.aten, f"_scaled_dot_product_{kernel}_attention")
            expected = operator(*[made("meta")] * 3, *([] if kernel == "flash" else [None, True]))[
                0
            ]
    assert out.stride() == expected.stride()


def test_from_2_14_three_dimensions_are_a_batch_of_one():
    query, key, _ = (one[0] for one in operands("cpu", keys=16))
    arguments = query * 0, key, torch.eye(16).to(query).expand(key.shape)
    for release, draw in (("2.13", "dropout"), ("2.14", "flash_attention_dropout")):
        stream = f"torch-cuda@{release}:a100"
        out = seeded(stream, attention, *arguments, dropout_p=0.5)
        mask = getattr(tensorand.Generator(3, stream=stream), draw)(out.shape, 0.5)
        assert torch.equal(out != 0, torch.as_tensor(mask))


def test_the_memory_efficient_mask_repeats_after_2_to_the_32_weights_until_2_14():
    for release, repeats in (("2.13", True), ("2.14", False)):
        generator = tensorand.Generator(3, stream=f"torch-cuda@{release}:a100")
        rows = generator.efficient_attention_dropout((2, 2**16, 2**16), select=np.s_[:, :1, :99])
        assert np.array_equal(*rows) == repeats


def test_the_programs_own_order_of_kernels_is_followed(device):
    query, key, _ = operands(device, keys=16)
    shows = torch.eye(16).to(query).expand(key.shape)
    order = [KERNELS["efficient"], KERNELS["flash"]]
    for set_priority, kernel in ((False, "flash"), (True, "efficient")):
        with sdpa_kernel(order, set_priority=set_priority):
            out = seeded(A100, attention, query * 0, key, shows, dropout_p=0.5)
        assert torch.equal(out.cpu() != 0, mask_of(A100, kernel, out.shape, 0.5))


def test_an_order_of_priority_counts_even_if_it_is_pytorchs_usual_one(device):
    query, key, _ = operands(device, keys=16)
    shows = torch.eye(16).to(query).expand(key.shape)
    order = [KERNELS["flash"], KERNELS["efficient"], SDPBackend.MATH, KERNELS["cudnn"]]
    with use(H100_PCIE):
        for set_priority, kernel in ((True, "flash"), (False, "cudnn")):
            with sdpa_kernel(order, set_priority=set_priority):
                out = seeded(H100_PCIE, attention, query * 0, key, shows, dropout_p=0.5)
            assert torch.equal(out.cpu() != 0, mask_of(H100_PCIE, kernel, out.shape, 0.5))


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        ("torch-cuda@2.11:b200", "known only for Hopper"),
        ("torch-cuda@2.11:7x2048", "differ in their choice"),
        ("torch-cuda@2.11:a30", "differ in their choice"),
    ],
)
def test_what_cannot_be_known_is_refused_and_draws_nothing(stream, cause, device):
    tensors = operands(device)
    with use(stream):
        torch.manual_seed(3)
        with pytest.raises(UnservedError, match=cause):
            attention(*tensors, dropout_p=0.5)
        attention(*tensors)
        assert torch.equal(torch.rand(2, device=device).cpu(), seeded(stream, torch.rand, 2))
        with sdpa_kernel(KERNELS["flash"]):
            attention(*tensors, dropout_p=0.5)
    with use(stream, unserved="warn"), pytest.warns(UnservedWarning, match=cause):
        attention(*tensors, dropout_p=0.5)


def test_wrong_inputs_are_refused_and_draw_nothing():
    query, key, value = operands("cpu", torch.float32)
    for arguments in (
        (query, key[..., :8], value),
        (query, key, value[:, :, :9]),
        (query, key, value.half()),
        (query, key, value, torch.zeros(40, 9)),
        (query, key, value, torch.zeros(40, 50, dtype=torch.int32)),
    ):
        with use(A100):
            before = torch.get_rng_state()
            with pytest.raises(RuntimeError):
                attention(*arguments, dropout_p=0.5)
            assert torch.equal(torch.get_rng_state(), before)
    with use(A100), pytest.raises(RuntimeError, match="between 0 and 1"):
        attention(query, key, value, dropout_p=1.5)


@pytest.mark.parametrize(
    "way", ["checkpoint", "reentrant", "compile", "func", "autocast", "server", "stand_in"]
)
def test_every_way_of_calling_it_has_the_same_masks(way, device, request):
    def attend(*tensors):
        return attention(*tensors, dropout_p=0.25) + attention(*tensors, dropout_p=0.5)

    def gradients(function, tensors):
        function(*tensors).float().square().sum().backward()
        return [one.grad.cpu() for one in tensors]

    expected = seeded(H100_PCIE, gradients, attend, operands(device))
    stream, function, tensors = H100_PCIE, attend, operands(device)
    if way == "func":
        total = lambda *given: attend(*given).float().square().sum()  # noqa: E731
        ours = [one.cpu() for one in seeded(stream, torch.func.grad(total, (0, 1, 2)), *tensors)]
    elif way == "stand_in":
        with stand_in(stream):
            torch.manual_seed(3)
            ours = gradients(attend, operands("cuda"))
    elif way == "autocast":
        with torch.autocast(device, torch.half):
            ours = seeded(stream, gradients, attend, tensors)
    elif way == "server":
        client = request.getfixturevalue("client")
        client.seed(3, stream=stream)
        with use(client):
            ours = gradients(attend, tensors)
    else:
        function = partial(checkpoint, attend, use_reentrant=way == "reentrant")
        function = torch.compile(attend, backend="aot_eager") if way == "compile" else function
        ours = seeded(stream, gradients, function, tensors)
    torch.testing.assert_close(ours, expected, atol=1e-2, rtol=1e-2)


@pytest.mark.parametrize("way", ["use", "stand_in", "compiled"])
@pytest.mark.parametrize(
    ("stream", "dtype", "bias", "kernel"),
    [
        (A100, torch.half, causal_upper_left, "efficient"),
        (A100, torch.half, causal_lower_right, "flash"),
        (H100_PCIE, torch.half, causal_lower_right, "flash"),
        (T4, torch.half, causal_lower_right, "efficient"),
        (A100, torch.float32, causal_lower_right, "efficient"),
    ],
)
def test_a_causal_bias_has_the_mask_of_the_kernel_that_it_leads_to(
    stream, dtype, bias, kernel, way
):
    seen = torch.ones(40, 50, dtype=torch.bool).tril(10 if bias is causal_lower_right else 0)
    kept = mask_of(stream, kernel, (2, 3, 40, 50), 0.25)
    made = [one.detach() for one in operands("cpu", dtype)]
    plain = [one.double().requires_grad_() for one in made]
    expected = plain_attention(*plain, torch.where(seen, 0, -torch.inf), kept, 0.25, False)
    expected.square().sum().backward()

    def attend(*given):
        return attention(*given, dropout_p=0.25)

    torch.compiler.reset()
    with (use if way == "use" else stand_in)(stream):
        torch.manual_seed(3)
        tensors = [one.to("cpu" if way == "use" else "cuda").requires_grad_() for one in made]
        function = torch.compile(attend, fullgraph=True) if way == "compiled" else attend
        out = function(*tensors, bias(40, 50))
        assert (out.device, out.dtype) == (tensors[0].device, dtype)
        out.float().square().sum().backward()
        ours = [one.cpu().double() for one in (out, *(one.grad for one in tensors))]
    torch.testing.assert_close(ours, [expected, *(one.grad for one in plain)], atol=1e-2, rtol=1e-2)


@pytest.mark.parametrize(("stream", "is_contiguous"), [(A100, True), (T4, False)])
def test_without_dropout_a_lower_right_bias_has_the_kernels_strides(stream, is_contiguous):
    tensors = [one.contiguous() for one in operands("cpu")]
    out = seeded(stream, attention, *tensors, causal_lower_right(40, 50))
    assert out.is_contiguous() == is_contiguous
    torch.testing.assert_close(out, attention(*tensors, causal_lower_right(40, 50)))


def test_a_lower_right_bias_is_a_mask_where_no_fused_kernel_fits():
    tensors, seen = operands("cpu", torch.float64), torch.ones(40, 50, dtype=torch.bool).tril(10)
    out = seeded(A100, attention, *tensors, causal_lower_right(40, 50), 0.25)
    assert torch.equal(out, seeded(A100, attention, *tensors, seen, 0.25))


@pytest.mark.parametrize(
    ("given", "expected"), [(torch.half, torch.bfloat16), (torch.float32, torch.float32)]
)
def test_autocast_reaches_a_lower_right_bias_only_in_flash_attention(given, expected):
    with stand_in(A100), torch.autocast("cuda", torch.bfloat16):
        assert attention(*operands("cuda", given), causal_lower_right(40, 50)).dtype == expected


def test_a_lower_right_bias_is_refused_where_cards_differ():
    with pytest.raises(UnservedError, match="differ in their choice"):
        seeded("torch-cuda@2.11:a30", attention, *operands("cpu"), causal_lower_right(40, 50), 0.5)


def test_a_transform_inside_autograd_keeps_its_gradients_and_vmap_is_refused():
    attend, tensors = partial(attention, dropout_p=0.5), operands("cpu", torch.float32)
    outs = seeded(A100, attend, *tensors), seeded(A100, torch.func.vjp, attend, *tensors)[0]
    torch.testing.assert_close(*(torch.autograd.grad(out.sum(), tensors) for out in outs))
    with pytest.raises(UnservedError, match="vmap"):
        seeded(A100, torch.vmap(attend, randomness="different"), *(one[None] for one in tensors))
    mapped = seeded(A100, torch.vmap(attention), *(one[None] for one in tensors))
    torch.testing.assert_close(mapped[0], attention(*tensors))


def flags():
    cuda, cudnn = torch.backends.cuda, torch.backends.cudnn
    return cuda.flash_sdp_enabled(), cuda.cudnn_sdp_enabled(), cudnn.enabled, cudnn.deterministic


def test_two_threads_see_no_flag_change(stream, device, monkeypatch):
    """Each waits inside its call for the other, where a flag that it had changed would show."""
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    before, seen, meeting = flags(), [], threading.Barrier(2, timeout=60)
    x, lstm = operands(device, torch.float64)[0], nn.LSTM(16, 4, 2, dropout=0.5).to(device).double()

    def work(run):
        waits = [meeting.wait]

        def look(saved):
            while waits:
                waits.pop()()
            seen.append(flags())
            return saved

        with torch.autograd.graph.saved_tensors_hooks(look, lambda saved: saved):
            run()

    runs = partial(attention, x, x, x, dropout_p=0.5), partial(lstm, x[0])
    with use(stream):
        threads = [threading.Thread(target=work, args=[run]) for run in runs]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert not meeting.broken
        assert {*seen, flags()} == {before}


pack = partial(nn.utils.rnn.pack_padded_sequence, enforce_sorted=False)
LAYERS = {
    "both_ways": partial(nn.LSTM, bidirectional=True),
    "projected": partial(nn.LSTM, proj_size=4, bidirectional=True),
    "batch_first": partial(nn.GRU, batch_first=True),
    "no_bias": partial(nn.RNN, nonlinearity="relu", bias=False, bidirectional=True),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("kind", LAYERS)
@pytest.mark.filterwarnings("error")
def test_layers_run_one_by_one_are_the_whole_stack(kind, packed, device):
    """With a rate so small that nothing is dropped."""
    layers = LAYERS[kind](5, 6, 3, dropout=1e-12).to(device, torch.float64)

    def run():
        x = calls.ramp([3, 3, 5], device=device, dtype=torch.float64)
        out, ends = layers(pack(x, [2, 3, 1]) if packed else x)
        results = [out.data if packed else out, *(ends if isinstance(ends, tuple) else [ends])]
        total = sum(one.square().sum() for one in results)
        return results, torch.autograd.grad(total, list(layers.parameters()))

    torch.testing.assert_close(seeded(A100, run), run())


@pytest.mark.parametrize(
    ("kind", "lengths", "sums"),
    [
        ("projected", None, [0.8093285877778331, 9.815882208711335, 0.000398902032009516]),
        ("both_ways", [2, 4, 3], [1.4238880371171856, 8.576645243193358, 0.0006656759688018498]),
    ],
)
def test_an_lstms_second_step_has_an_h100s_results_and_gradients(kind, lengths, sums, device):
    layers = LAYERS[kind](5, 6, 3, dropout=0.3)
    for i, weight in enumerate(layers.parameters()):
        weight.data = calls.ramp(weight.shape, dtype=torch.float64).roll(i) - 0.5
    layers.to(device)
    with use(H200):
        torch.manual_seed(1234567890123)
        for _ in range(2):
            x = calls.ramp([4, 3, 5], dtype=torch.float64, device=device).requires_grad_()
            out, (_, cells) = layers(pack(x, lengths) if lengths else x)
            total = (out.data if lengths else out).square().sum()
            total.backward()
    ours = total, cells.square().sum(), x.grad.square().sum()
    assert [one.item() for one in ours] == pytest.approx(sums, rel=1e-6)


def test_recurrent_masks_start_again_after_seeding_or_restoring(device):
    layers, x = nn.GRU(8, 8, 2, dropout=0.5).to(device), torch.ones(4, 4, 8, device=device)
    generators = torch.cuda if device == "cuda" else torch
    with use(A100):
        torch.manual_seed(3)
        torch.rand(1, device=device)
        state = generators.get_rng_state()
        first, second = layers(x)[0], layers(x)[0]
        torch.rand(1, device=device)
        third = layers(x)[0]
        assert not any(map(torch.equal, (first, first, second), (second, third, third)))
        generators.set_rng_state(state)
        assert torch.equal(layers(x)[0], first)

        def after_two_draws():
            torch.rand(1, device=device)
            torch.rand(1, device=device)
            return layers(x)[0]

        torch.manual_seed(3)  # The generator is no farther back when the layers next run.
        later = after_two_draws()
        torch.manual_seed(3)
        assert torch.equal(after_two_draws(), later)


def test_a_single_layer_takes_cudnns_seed_too(device):
    with pytest.warns(UserWarning, match="num_layers"):
        layer = nn.RNN(2, 2, dropout=0.5).to(device)

    def following(first):
        first(torch.ones(1, 1, 2, device=device))
        return torch.rand(2, device=device)

    assert torch.equal(seeded(T4, following, layer), seeded(T4, following, torch.rand_like))
