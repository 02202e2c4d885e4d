"""The samplers behind `torch.distributions`, `rrelu` and `multinomial`, on every stream."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import tensorand
import torch
from tensorand.torch import UnservedError, _card_orders, use
from torch.nn import functional

from client.python.tests.pytorch.card_runs.calls import CALLS, two_tiers
from client.python.tests.pytorch.programs import FLOATS, INTEGERS, Program, card_stream, digest
from client.python.tests.traces import draws_in

HERE = Path(__file__).parent
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
RECORDED = [
    json.loads(line)
    for name in ("samplers", "multinomial")
    for line in (HERE / f"card_runs/operators/{name}.jsonl").read_text().splitlines()
]


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["name"])
def test_calls_recorded_on_a_gpu(case, device, ours_only):
    with use(case["stream"]):
        torch.manual_seed(case["seed"])
        for call in case["calls"]:
            where = {"dtype": getattr(torch, call["dtype"]), "device": device}
            result = CALLS[call["call"]](**call["arguments"], **where)
            assert digest(result) == call["sha256"], call
            assert result.is_contiguous() or list(result.stride()) == call["strides"]


class Samplers(Program):
    """`wide` has the dtypes of the samplers that reject, and `floats` those of the others."""

    def __init__(self, number, device, wide=FLOATS, floats=FLOATS, most=3000):
        super().__init__(number, device, most)
        self.wide, self.floats = wide, floats

    def parameters(self, greatest_power):
        tensor = self.tensor(self.wide)
        most = 4 if tensor.dtype == torch.float16 else greatest_power
        return tensor.mul_(10 ** self.rng.uniform(-2, most))

    def gamma(self):
        return torch._standard_gamma(self.parameters(6))

    def dirichlet(self):
        return torch._sample_dirichlet(self.tensor(self.wide).mul_(self.rng.choice([0.01, 1, 9])))

    def poisson(self):
        return torch.poisson(self.parameters(6))

    def binomial(self):
        count = self.parameters(6).floor_()
        p = self.tensor([count.dtype], count.shape[self.rng.randint(0, 1) :])
        return torch.binomial(count, p)

    def cauchy(self):
        return self.tensor(self.floats).cauchy_(self.rng.random(), 3 * self.rng.random())

    def log_normal(self):
        return self.tensor(self.floats).log_normal_(self.rng.random(), 3 * self.rng.random())

    def geometric(self):
        return self.tensor([*FLOATS, *INTEGERS]).geometric_(10 ** self.rng.uniform(-3, 0))

    def rrelu(self):
        x = self.tensor([*self.wide, torch.bfloat16]).sub_(0.5)
        return functional.rrelu(x, 0.1, self.rng.uniform(0.1, 2), True, self.rng.random() < 0.5)

    def multinomial(self):
        shape = [self.rng.randint(1, 40), self.rng.randint(2, 1700)][self.rng.randint(0, 1) :]
        weights, replacement = self.tensor(self.floats, shape), self.rng.random() < 0.5
        samples = self.rng.randint(2, 40 if replacement else min(shape[-1], 40))
        return torch.multinomial(weights, samples, replacement)

    def run(self):
        torch.manual_seed(self.rng.getrandbits(63))
        kinds = "gamma dirichlet poisson binomial cauchy log_normal geometric rrelu multinomial"
        results = [(name, getattr(self, name)()) for name in self.rng.sample(kinds.split(), 4)]
        return [*results, ("the end", torch.rand(4, device=self.device))]


def test_fresh_programs_against_plain_pytorch_on_the_cpu(ours_only):
    wide = [torch.float32, torch.float64]
    plain = [Samplers(number, "cpu", wide).run() for number in range(300)]
    with use("torch-cpu"):
        for number, results in enumerate(plain):
            ours = Samplers(number, "cpu", wide).run()
            for (name, got), (_, expected) in zip(ours, results, strict=True):
                rounds = name in ("gamma", "dirichlet", "cauchy", "log_normal")
                close = 1e-12 if rounds and got.dtype == torch.float64 else 0
                absolute = close if name == "cauchy" else 0
                torch.testing.assert_close(
                    got, expected, rtol=close, atol=absolute, check_stride=got.numel() > 1
                )


def test_float64_on_the_cpu_is_pytorchs_own_and_is_traced(tmp_path):
    def drawn():
        torch.manual_seed(1)
        x = torch.full((999,), 0.7, dtype=torch.float64)
        draws = torch._standard_gamma(x), torch._sample_dirichlet(x), x.clone().cauchy_()
        return torch.stack([*draws, x.log_normal_()])

    plain = drawn()
    with use("torch-cpu", trace=tmp_path / "trace"):
        assert torch.equal(drawn(), plain)
    assert [one["draw"]["distribution"] for one in draws_in(tmp_path / "trace")].count("gamma") == 2


@needs_gpu
def test_fresh_programs_against_plain_pytorch_on_the_gpu(device, ours_only):
    plain = [Samplers(number, "cuda", most=100_000).digests() for number in range(300)]
    with use(card_stream()):
        for number, digests in enumerate(plain):
            assert Samplers(number, device, most=100_000).digests() == digests, number


@needs_gpu
def test_every_stream_draws_alike_on_both_devices(stream, ours_only):
    wide = [torch.float32, torch.float64]
    with use(stream):
        for number in range(100):
            on_cpu, on_gpu = (Samplers(number, one, wide).digests() for one in ("cpu", "cuda"))
            assert on_cpu == on_gpu, number


@needs_gpu
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_one_row_is_summed_in_the_cards_deterministic_order(dtype):
    row = (torch.rand(1, 4096, device="cuda") / 4096).to(dtype)
    torch.use_deterministic_algorithms(True)
    try:
        assert torch.equal(_card_orders.running_sums(row.cpu(), (2, 11)), row.cumsum(1).cpu())
    finally:
        torch.use_deterministic_algorithms(False)


@needs_gpu
@pytest.mark.parametrize("size", [1, 2, 300, 50_000, 80_000, 5_000_000])
def test_randperm_on_the_gpu_is_the_cards(size, ours_only):
    def permutations():
        torch.manual_seed(size)
        return torch.stack([torch.randperm(size, device="cuda") for _ in range(30)])

    plain = permutations()
    with use(card_stream()):
        assert torch.equal(permutations(), plain)


def test_native_serves_the_generators_own_distributions(device):
    given, kinds = [[0.5, 2.0, 30.0]] * 2, torch.distributions
    x, generator = torch.tensor(given, device=device, requires_grad=True), tensorand.Generator(3)
    with use("native"):
        torch.manual_seed(3)
        gamma = kinds.Gamma(x, 1.0).rsample()
        assert gamma.tolist() == generator.gamma(concentration=given).tolist()
        shares = kinds.Dirichlet(x).rsample()
        assert shares.tolist() == generator.dirichlet(concentration=given).tolist()
        assert torch.poisson(x).tolist() == generator.poisson(rate=given).tolist()
        counts = kinds.Binomial(50, x.detach() / 40).sample()
        assert counts.tolist() == generator.binomial(n=50, p=x.detach().cpu() / 40).tolist()
        assert x.new_empty(9).log_normal_().tolist() == generator.log_normal(9, 1.0, 2.0).tolist()
        assert x.new_empty(9).cauchy_(1, 2).tolist() == generator.cauchy(9, 1, 2).tolist()
        assert x.new_empty(9).geometric_(0.1).tolist() == generator.geometric(9, 0.1).tolist()
        slopes = -functional.rrelu(-x.new_ones(9), training=True)
        assert slopes.tolist() == generator.uniform(9, 1 / 8, 1 / 3).tolist()
    assert (torch.autograd.grad(gamma.sum(), x)[0] > 0).all()


@pytest.mark.parametrize("in_place", [False, True])
def test_rrelus_gradient_is_its_slopes(stream, device, in_place):
    x = torch.tensor([-2.0, 3.0, -0.5, -4.0], device=device, requires_grad=True)
    with use(stream):
        out = functional.rrelu(x.clone(), training=True, inplace=in_place)
        assert torch.equal(functional.rrelu(x), functional.leaky_relu(x, (1 / 8 + 1 / 3) / 2))
    (gradient,) = torch.autograd.grad(out.sum(), x)
    assert torch.equal(gradient, out / x)
    assert len(gradient.unique()) == 4


def test_native_chooses_small_weights_after_large_ones(device):
    with use("native"):
        torch.manual_seed(0)
        chosen = two_tiers(200_000, device=device)
        assert 571 - 4 * 24 < (chosen >= 70_000).sum() < 571 + 4 * 24
        # Nor is one of no weight ever chosen, however far apart the others are.
        weights = torch.tensor([0, 1e-30, 0, 3e38, 3e38, 0], device=device)
        assert torch.multinomial(weights, 999, True).unique().tolist() == [3, 4]


def test_the_exponential_is_that_of_the_release(device):
    def drawn(release, dtype):
        with use(f"torch-cuda@{release}:a100"):
            torch.manual_seed(4)
            waits = torch.empty(999, dtype=dtype, device=device).exponential_()
            torch.manual_seed(4)
            return waits, torch.rand(999, dtype=dtype, device=device)

    waits, u = drawn("2.15", torch.float32)
    torch.testing.assert_close((-waits).exp(), u)
    waits, u = drawn("2.16", torch.float32)
    torch.testing.assert_close((-waits).exp(), 1 - u)
    assert torch.equal(drawn("2.16", torch.float64)[0], drawn("2.11", torch.float64)[0])


BAD_CALLS = [
    lambda x: x.uniform_(3, -1),
    lambda x: x.log_normal_(0, 0),
    lambda x: x.normal_(0, -1),
    lambda x: x.cauchy_(0, 0),
    lambda x: x.geometric_(1),
    lambda x: x.bool().geometric_(0.5),
    lambda x: x.exponential_(0),
    lambda x: x.bernoulli_(1.5),
    lambda x: x.bernoulli_(x.expand(2, 3)),
    lambda x: x.int().normal_(),
    lambda x: x.char().random_(0, 999),
    lambda x: x.bool().random_(0, 9),
    lambda x: x[:1].expand(3).uniform_(),
    lambda x: x[:1].expand(3).geometric_(0.5),
    lambda x: torch.normal(x, -x),
    lambda x: torch.normal(x, x[:2]),
    lambda x: torch.bernoulli(x + 1),
    lambda x: torch.poisson(-x),
    lambda x: torch.poisson(x.long()),
    lambda x: torch.binomial(x, x.double()),
    lambda x: torch._standard_gamma(x.int()),
    lambda x: torch.rrelu(x.long(), training=True),
    lambda x: torch.multinomial(x * 0, 2, True),
    lambda x: torch.multinomial(-x, 2),
    lambda x: torch.multinomial(x, 4),
    lambda x: torch.randperm(300, dtype=torch.uint8),
    lambda x: torch.randperm(3000, dtype=torch.float16),
]


@pytest.mark.parametrize("call", BAD_CALLS)
def test_bad_arguments_raise_pytorchs_error_and_change_nothing(call, stream, ours_only):
    x = torch.ones(3)
    with pytest.raises(RuntimeError) as plain:
        call(x)
    with use(stream):
        before = torch.get_rng_state()
        with pytest.raises(plain.type, match=f"^{re.escape(str(plain.value))}"):
            call(x)
        assert torch.equal(torch.get_rng_state(), before)
    assert x.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: torch.binomial(x / 2, x / 2), "binomial: .* not whole"),
        (lambda x: torch._standard_gamma(-x), "_standard_gamma: .* negative"),
        (lambda x: x.geometric_(1e-9), "geometric_: .* a card rounds 1e-09"),
    ],
)
def test_what_pytorch_takes_and_we_cannot_match_is_refused_by_name(call, cause):
    x = torch.ones(3)
    with use("torch-cuda:a100"), pytest.raises(UnservedError, match=cause):
        call(x)
    assert x.tolist() == [1, 1, 1]


def test_pytorchs_own_samples_and_bad_inputs():
    ran = subprocess.run([sys.executable, HERE / "op_info.py"], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout[-200:] + ran.stderr
    samples, errors = map(int, re.findall(r"\d+", ran.stdout.splitlines()[-1]))
    assert samples > 500
    assert errors > 20
