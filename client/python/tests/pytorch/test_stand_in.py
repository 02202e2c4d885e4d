"""What a program sees on a stand-in. card_runs/ compares whole runs with a real card's."""

import copy
import gc
import io
import pickle
import queue
import re
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tensorand
import torch
from tensorand.torch import UnservedError, _releases, stand_in, use
from torch import nn
from torch.backends import cuda
from torch.jit._script import script  # PyTorch 2.16 hides it, and still uses it.
from torch.nn import functional as F
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.profiler import ProfilerActivity, profile
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a real GPU")

STREAM = "torch-cuda@2.11:a100"
CARD = torch.device("cuda", 0)


@pytest.fixture
def card():
    with stand_in(STREAM):
        torch.manual_seed(7)
        yield


@pytest.fixture
def two_cards(card, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    torch.manual_seed(7)


def first_uniforms(count, seed=7):
    return tensorand.Generator(seed, stream=STREAM).uniform(count).tolist()


def test_the_host_keeps_its_own_numbers_and_position(card):
    expected = torch.rand(3, generator=torch.Generator().manual_seed(7))
    assert torch.equal(torch.rand(3), expected)
    torch.rand(3, generator=torch.Generator("cpu"))
    assert torch.rand(3, device="cuda").tolist() == first_uniforms(3)


def test_seeding_the_card_leaves_the_host_alone(card):
    before = torch.get_rng_state()
    torch.cuda.manual_seed(9)
    assert torch.rand(3, device=0).tolist() == first_uniforms(3, seed=9)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_seed_from_before_the_block_counts_once():
    torch.manual_seed(7)
    with stand_in(STREAM):
        first = torch.rand(3).cuda().uniform_().tolist()
    with stand_in(STREAM):
        assert torch.cuda.default_generators[0].get_offset() == 4
    assert first == first_uniforms(3)


@pytest.mark.parametrize(
    ("name", "product", "capability", "processors"),
    [
        ("a100", "NVIDIA A100-SXM4-80GB", (8, 0), 108),
        ("NVIDIA A100-SXM4-40GB", "NVIDIA A100-SXM4-40GB", (8, 0), 108),
        ("h200", "NVIDIA H200", (9, 0), 132),
        ("p100", "Tesla P100-PCIE-16GB", (6, 0), 56),
        ("l40s", "NVIDIA L40S", (8, 9), 142),
        ("40x1024", "Tesla T4", (7, 5), 40),
        ("42x2048", "NVIDIA 42x2048", (8, 0), 42),
    ],
)
def test_the_program_sees_the_named_card(name, product, capability, processors):
    with stand_in("rtx4090"), stand_in(name):
        assert torch.cuda.is_available()
        assert torch.accelerator.current_accelerator(check_available=True).type == "cuda"
        assert torch.cuda.get_device_name() == product
        assert torch.cuda.get_device_capability() == capability
        assert torch.cuda.get_device_properties(0).multi_processor_count == processors
        assert torch.cuda.is_bf16_supported(including_emulation=False) == (capability >= (8, 0))


def namespaces():
    modules = [one for name, one in sys.modules.items() if name.partition(".")[0] == "torch"]
    classes = [torch.Tensor, torch.UntypedStorage, threading.Thread, *torch.autograd.Function.mro()]
    return {one: dict(vars(one)) for one in (*modules, *classes)}


def test_the_card_has_every_property_that_pytorch_declares(card):
    stubs = Path(torch.__file__).with_name("_C").joinpath("__init__.pyi").read_text()
    declared = stubs.partition("class _CudaDeviceProperties:")[2].partition("\n\n")[0]
    names = re.findall(r"(\w+):", declared)
    assert "major" in names
    assert [name for name in names if not hasattr(torch.cuda.get_device_properties(), name)] == []


def test_a_saved_tensor_stays_on_the_card(card):
    x = torch.ones(3, device="cuda")
    torch.save(x, io.BytesIO())
    gc.collect()
    assert x.device == CARD


def test_a_release_that_would_lose_track_of_tensors_is_refused(monkeypatch):
    monkeypatch.setattr(_releases, "INSTALLED", (2, 9))
    with pytest.raises(tensorand.FailedPreconditionError, match=r"needs PyTorch 2\.10"):
        stand_in(STREAM).start()
    assert not torch.cuda.is_available()


@pytest.mark.filterwarnings("ignore:torch.set_default_tensor_type")
def test_no_trace_is_left():
    def program():
        with stand_in(STREAM):
            torch.set_default_tensor_type(torch.cuda.DoubleTensor)
            assert torch.Tensor(2).is_cuda
            torch.set_default_tensor_type(torch.FloatTensor)
            return torch.ones(2).cuda(), torch.cuda.is_available

    program()  # It imports modules.
    before = namespaces()
    tensor, imported_meanwhile = program()
    changed = [
        (owner.__name__, name)
        for owner, old in before.items()
        for name in {*old, *vars(owner)}
        if old.get(name) is not vars(owner).get(name)
    ]
    assert changed == []
    assert tensor.device.type == "cpu"
    assert not imported_meanwhile()
    assert not torch.overrides.has_torch_function((tensor,))


def test_the_default_device_may_be_set_before_or_inside_the_block():
    torch.set_default_device("meta")
    try:
        with stand_in(STREAM):
            assert torch.ones(1).is_meta
            torch.set_default_device("cuda")
            assert nn.Linear(1, 1).weight.device == torch.get_default_device() == CARD
            with torch.device("cpu"):
                assert torch.ones(1).is_cpu
    finally:
        torch.set_default_device(None)
    assert not torch.overrides.has_torch_function((torch.ones(1),))


def test_a_thread_sees_the_card(card):
    drawn = []
    thread = threading.Thread(target=lambda: drawn.append(torch.rand(3, device="cuda") * 1))
    thread.start()
    thread.join()
    assert drawn[0].is_cuda
    assert drawn[0].tolist() == first_uniforms(3)


def test_a_pool_from_before_the_block_sees_the_card_during_it():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with stand_in(STREAM):
            assert pool.submit(lambda: torch.ones(1).cuda().exp()).result().is_cuda
        assert not pool.submit(torch.overrides.has_torch_function, [torch.ones(1)]).result()


def test_a_draw_in_a_thread_from_before_the_block_is_refused():
    tensors, errors = queue.Queue(), []

    def work():
        with pytest.raises(UnservedError, match="started before the block") as error:
            F.dropout(tensors.get() * 2)
        errors.append(error)

    thread = threading.Thread(target=work)
    thread.start()
    with stand_in(STREAM):
        tensors.put(torch.ones(3).cuda())
        thread.join()
    assert len(errors) == 1


def test_a_custom_operator_draws_on_each_device(card):
    @torch.library.custom_op("stand_in_test::noisy", mutates_args=())
    def noisy(x: torch.Tensor) -> torch.Tensor:
        return torch.cat([torch.rand_like(x), torch.rand(3).to(x.device)])

    on_host = torch.rand(3, generator=torch.Generator().manual_seed(7)).tolist()
    assert noisy(torch.ones(3).cuda()).tolist() == first_uniforms(3) + on_host


def draws_beside(x):
    return torch.rand(x.shape, device=x.device) + 0 * F.dropout(torch.zeros(3).to(x.device))


def draws_on_the_host(x):
    return x + torch.rand(3).to(x.device)


def draws_in_a_host_tensor(x):
    for _ in range(2):
        x = x * torch.empty(3, device="cpu").uniform_()[0].item()
    return x


def draws_in_an_argument(x, other):
    return x + torch.rand_like(other).to(x.device)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_torchscript_draws_on_the_card_or_is_refused(card):
    x = torch.ones(3).cuda()
    assert script(draws_beside)(x).tolist() == first_uniforms(3)
    script(draws_on_the_host)(x.cpu())
    script(draws_in_an_argument)(x, x)
    for function, *rest in [
        [draws_on_the_host],
        [draws_in_a_host_tensor],
        [draws_in_an_argument, x.cpu()],
    ]:
        with pytest.raises(UnservedError, match="PYTORCH_JIT=0"):
            script(function)(x, *rest)


def test_a_deferred_model_is_made_on_the_card(card):
    def build():
        return nn.Sequential(
            nn.Linear(3, 3, device="cuda"), nn.Linear(3, 3).cuda(), nn.Linear(3, 3)
        )

    with use("native"):
        torch.manual_seed(7)
        deferred = tensorand.torch.materialize(tensorand.torch.defer(build))
        torch.manual_seed(7)
        for made, eager in zip(deferred.parameters(), build().parameters(), strict=True):
            assert (made.device, made.tolist()) == (eager.device, eager.tolist())


def test_gradients_reach_hooks_and_custom_functions_on_their_own_device(card):
    seen = {}

    class Noted(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, name):
            ctx.name = name
            return x * 2

        @staticmethod
        def backward(ctx, gradient):
            seen[ctx.name] = gradient.device.type
            return gradient * 2, None

    layer = nn.Linear(3, 3)
    layer.bias.register_hook(lambda gradient: torch.rand_like(gradient))
    layer.cuda().register_full_backward_hook(lambda _, x, y: seen.update(module=y[0].device.type))
    x = torch.ones(2, 3, requires_grad=True)
    y = Noted.apply(layer(Noted.apply(x, "before").exp().cuda()), "on the card")
    y.cpu().square().sum().backward()
    assert seen == {"before": "cpu", "on the card": "cuda", "module": "cuda"}
    assert layer.bias.grad.tolist() == first_uniforms(3)
    assert (x.grad.device.type, layer.weight.grad.device.type) == ("cpu", "cuda")


@pytest.mark.parametrize("way", [{}, {"foreach": False}, {"fused": True}])
def test_an_optimiser_takes_parameters_of_both_devices(card, way):
    parameters = [nn.Parameter(torch.ones(2, device=device)) for device in ("cpu", "cuda", "cpu")]
    optimiser = torch.optim.AdamW(parameters, lr=0.5, weight_decay=0, **way)
    for parameter in parameters:
        parameter.sum().backward()
    nn.utils.clip_grad_norm_(parameters, 1.0)
    optimiser.step()
    for parameter in parameters:
        assert parameter.tolist() == pytest.approx([0.5, 0.5])
        assert optimiser.state[parameter]["exp_avg"].device == parameter.device


def test_a_checkpoint_names_the_card_as_a_real_one_does(card):
    file = io.BytesIO()
    torch.save(nn.Linear(1, 1).cuda().state_dict(), file)
    assert b"cuda:0" in zipfile.ZipFile(file).read("archive/data.pkl")


def test_a_copy_of_a_model_keeps_its_gradients_and_attributes_on_the_card(card):
    tensor = torch.ones(2, device="cuda", requires_grad=True)
    tensor.sum().backward()
    tensor.note = torch.ones(1, device="cuda")
    twin = copy.deepcopy(tensor)
    assert (twin.device, twin.grad.device, twin.note.device) == (CARD, CARD, CARD)


def test_a_tensor_stays_on_the_card_through_a_queue(card):
    queue = torch.multiprocessing.SimpleQueue()
    queue.put((torch.ones(2).cuda(), torch.ones(2)))
    assert [one.device.type for one in queue.get()] == ["cuda", "cpu"]


def test_saved_tensors_can_be_offloaded(card):
    x = torch.ones(2, device="cuda", requires_grad=True)
    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        y = (x * x).sum()
    y.backward()
    assert x.grad.tolist() == [2, 2]


def test_autocast_follows_the_policies_in_pytorchs_header():
    """The dispatcher says which operators are cast, but not to what."""
    from tensorand.torch._stand_in import _autocast

    folders = Path(torch.__file__).resolve().parents
    (header, *_) = (
        path for folder in folders if (path := folder / "include/ATen/autocast_mode.h").exists()
    )

    def listed(macro):
        (text,) = re.findall(rf"#define AT_FORALL_{macro}\(_\)((?:.*\\\n)+.*)", header.read_text())
        return set(re.findall(r"_\((\w+)", text))

    assert listed("LOWER_PRECISION_FP") == _autocast.LOWER
    assert listed("PROMOTE") == _autocast.WIDEST
    assert listed("FP32_SET_OPT_DTYPE") == _autocast.BY_DEFAULT


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    "function", [lambda x: x @ x.mT, lambda x: F.conv2d(x, x), lambda x: F.avg_pool3d(x, 2)]
)
def test_16_bits_are_summed_in_32_even_where_the_cpu_lacks_the_operator(card, dtype, function):
    x = torch.randn(2, 2, 8, 8).to("cuda", dtype).requires_grad_()
    wide = x.detach().float().requires_grad_()
    result, expected = function(x), function(wide)
    (result.sum() + expected.sum()).backward()
    assert torch.equal(result, expected.to(dtype))
    torch.testing.assert_close(x.grad, wide.grad.to(dtype), rtol=0.02, atol=0.1)


@pytest.mark.parametrize("name", ["mm", "addmm", "bmm", "baddbmm"])
def test_a_product_of_16_bits_can_be_left_unrounded(card, name):
    product, shape = getattr(torch, name), (2, 8, 8) if name.startswith("b") else (8, 8)
    operands = list(torch.randn(2 + ("add" in name), *shape, device="cuda").bfloat16())
    expected = product(*(one.float() for one in operands))
    with torch.autocast("cuda"):
        result = product(*operands, out_dtype=torch.float32)
    assert result.device == CARD
    assert torch.equal(result, expected)
    assert torch.equal(product(*operands, out_dtype=torch.float32, out=result.zero_()), expected)
    with pytest.raises(RuntimeError, match="out_dtype"):
        product(*operands, out_dtype=torch.float16)
    with pytest.raises(NotImplementedError):
        product(*(one.cpu() for one in operands), out_dtype=torch.float32)


def test_integers_have_a_histogram(card):
    counts = torch.histc(torch.tensor([0, 2, 2], dtype=torch.int32).cuda(), bins=4, min=0, max=3)
    assert (counts.tolist(), counts.dtype, counts.device) == ([1, 0, 2, 0], torch.int32, CARD)


def test_a_decomposition_may_name_its_driver(card):
    matrix = torch.randn(4, 4, device="cuda")
    values = torch.linalg.svd(matrix, driver="gesvd").S
    assert values.device == CARD
    torch.testing.assert_close(values, torch.linalg.svdvals(A=matrix, driver="gesvdj"))


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("name", "device", "dtype", "expected"),
    [
        ("a100", "cuda", torch.half, [True, True]),
        ("a100", "cuda", torch.float32, [False, True]),
        ("a100", "cpu", torch.half, [False, False]),
        ("t4", "cuda", torch.half, [False, True]),
        ("t4", "cuda", torch.bfloat16, [False, False]),
    ],
)
def test_a_program_is_told_which_attention_kernels_fit(name, device, dtype, expected, compiled):
    def ask(x):
        parameters = cuda.SDPAParams(x, x, x, None, 0.1, True, False)
        answers = cuda.can_use_flash_attention, cuda.can_use_efficient_attention
        return [x + 1 if answer(parameters) else x for answer in answers]

    torch.compiler.reset()
    with stand_in(name):
        assert cuda.is_flash_attention_available()
        x = torch.zeros(1, 2, 8, 16, dtype=dtype, device=device)
        results = (torch.compile(ask, backend="eager", fullgraph=True) if compiled else ask)(x)
        assert [bool(one.any()) for one in results] == expected


def test_stand_ins_that_end_out_of_order_leave_pytorch_its_own_answers():
    before = torch._C._can_use_flash_attention
    first, second = stand_in("a100"), stand_in("t4")
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        for thread in (one, other):  # Each starts before the blocks.
            thread.submit(int).result()
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        other.submit(second.__exit__, None, None, None).result()
    assert torch._C._can_use_flash_attention is before


def test_streams_and_events(card):
    start, end = torch.cuda.Event(enable_timing=True), torch.Event(enable_timing=True)
    side = torch.cuda.Stream()
    start.record()
    with torch.cuda.stream(side):
        assert torch.cuda.current_stream() == torch.accelerator.current_stream() == side
        torch.ones(1).cuda().record_stream(side)
    end.record()
    assert torch.cuda.current_stream() == torch.cuda.default_stream() != side
    assert start.elapsed_time(end) > 0


@pytest.mark.filterwarnings("ignore:.*Profiler clears events")
@pytest.mark.parametrize("others", [[], [ProfilerActivity.CPU]])
def test_a_profile_of_the_card_shows_the_hosts_work(card, others, capfd):
    with profile(activities=[ProfilerActivity.CUDA, *others]) as profiled:
        x = torch.rand(2, 2, device="cuda")
        x @ x
    assert "aten::mm" in profiled.key_averages().table(sort_by="cuda_time_total")
    assert "CUDA" not in capfd.readouterr().err
    assert x.flatten().tolist() == first_uniforms(4)


def test_a_program_that_measures_the_card_finds_it_idle_and_empty(card, tmp_path):
    torch.cuda.memory._record_memory_history(max_entries=10)
    with torch.cuda.profiler.profile(), torch.autograd.profiler.emit_nvtx():
        assert torch.rand(3, device="cuda").tolist() == first_uniforms(3)
    torch.cuda.memory._dump_snapshot(tmp_path / "snapshot")
    torch.cuda.memory._record_memory_history(None)
    assert pickle.loads((tmp_path / "snapshot").read_bytes())["segments"] == []
    assert torch.cuda.utilization() == torch.cuda.power_draw(0) == torch.cuda.memory_reserved() == 0
    assert torch.cuda.clock_rate() == 1410


def test_each_card_has_a_generator(two_cards):
    with torch.cuda.device(1):
        on_second = torch.rand(3, device="cuda")
    on_first = torch.rand(3, device="cuda")
    assert (on_first.device.index, on_second.device.index) == (0, 1)
    assert on_first.tolist() == on_second.tolist() == first_uniforms(3)
    with pytest.raises(RuntimeError, match="cuda:0 and cuda:1"):
        on_first + on_second
    with pytest.raises(RuntimeError, match="CUDA_VISIBLE_DEVICES"):
        on_first.to(2)


def test_data_parallel_draws_on_each_card(two_cards):
    model = nn.Sequential(nn.PReLU(), nn.Dropout()).cuda()
    y = nn.DataParallel(model)(-torch.ones(2, 64))
    y.sum().backward()
    assert torch.equal(y[0], y[1])
    assert [one.get_offset() for one in torch.cuda.default_generators] == [4, 4]
    assert model[0].weight.grad.item() == 4 * y.sum().item()


def test_ranks_that_ask_for_nccl_train_as_one_process_would(card):
    launch = "-m torch.distributed.run --standalone --local-addr=127.0.0.1 --nproc-per-node=2"
    script = Path(__file__).with_name("stand_in_ranks.py")
    subprocess.run([sys.executable, *launch.split(), script], check=True, timeout=300)


def test_another_stream_can_be_used_inside(card):
    with use("native"):
        drawn = torch.rand(3, device="cuda")
    assert drawn.is_cuda
    assert drawn.tolist() == tensorand.Generator(7).uniform(3).tolist()


def test_a_compiled_function_sees_the_card_and_is_compiled_again_for_the_host(card):
    @torch.compile(backend="eager", fullgraph=True)
    def noise(x):
        return torch.rand(3, device=x.device) + torch.zeros(3).to("cuda" if x.is_cuda else "cpu")

    assert noise(torch.ones(1)).is_cpu
    assert noise(torch.ones(1).cuda()).tolist() == first_uniforms(3)
    assert noise(torch.ones(1)).is_cpu


@pytest.mark.filterwarnings("ignore:flex_attention called without")
@pytest.mark.parametrize("compiled", [False, True])
def test_flex_attention_has_gradients(card, compiled):
    attend = torch.compile(flex_attention) if compiled else flex_attention
    x = torch.randn(1, 2, 128, 16, device="cuda", requires_grad=True)
    causal = create_block_mask(lambda b, h, i, j: i >= j, None, None, 128, 128, device="cuda")
    results = (
        attend(x, x, x, block_mask=causal),
        F.scaled_dot_product_attention(x, x, x, None, 0, True),
    )
    torch.testing.assert_close(*results)
    gradients = [torch.autograd.grad(one.square().sum(), x)[0] for one in results]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
    assert gradients[0].device == CARD


def test_a_training_step_can_be_compiled_whole(card):
    model = nn.Linear(2, 1).cuda()
    optimiser, before = torch.optim.SGD(model.parameters(), lr=1.0), model.bias.item()

    @torch.compile
    def step(x):
        model(x).sum().backward()
        optimiser.step()

    step(torch.ones(2, device="cuda"))
    assert model.bias.item() == pytest.approx(before - 1)


def checkpointed_attention(x):
    def attend(x):
        return F.scaled_dot_product_attention(x, x, x, dropout_p=0.5)

    return checkpoint(attend, x, use_reentrant=False)


@pytest.mark.parametrize(
    ("stream", "function", "cause"),
    [
        ("torch-cuda@2.13:a100", lambda x: F.dropout(x), "how Inductor fuses"),
        (STREAM, lambda x: F.dropout(x) + torch.empty_like(x).normal_(), "may move it"),
        (STREAM, lambda x: F.rrelu(x, training=True), "rrelu"),
        (STREAM, checkpointed_attention, "checkpointed"),
        (STREAM, lambda x: x * torch.rand(()), "draws on the CPU"),
        (STREAM, lambda x: F.dropout((x @ x.mT / 2).softmax(-1), 0.1) @ x, "fused attention"),
    ],
)
def test_a_compiled_draw_that_might_not_be_the_cards_is_refused(stream, function, cause):
    with stand_in(stream), pytest.raises(UnservedError, match=cause):
        torch.compile(function)(torch.ones(1, 1, 8, 8, device="cuda", dtype=torch.bfloat16))


def test_a_graph_replays_attention_and_its_gradient_with_new_masks(card):
    x = torch.randn(1, 2, 8, 8).cuda().requires_grad_()

    def gradient():
        y = F.scaled_dot_product_attention(x, x, x, dropout_p=0.5)
        return torch.autograd.grad(y.square().sum(), x)[0]

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = gradient()
    for seed in (1, 2):
        torch.manual_seed(seed)
        graph.replay()
        torch.manual_seed(seed)
        assert torch.equal(captured, gradient())


def test_capturing_a_graph_changes_nothing_and_each_replay_moves_on(card):
    total, graph = torch.zeros(3, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        assert torch.cuda.is_current_stream_capturing()
        drawn = torch.rand(3, device="cuda")
        total += 1
    graph.replay()
    assert drawn.tolist() == first_uniforms(3)
    graph.replay()
    assert drawn.tolist() != first_uniforms(3)
    assert total.tolist() == [2, 2, 2]
    with pytest.raises(RuntimeError, match="capturing"), torch.cuda.graph(graph):
        total[0].item()
