"""`step` in one process. The tests on several ranks are in ../layouts."""

import copy
import hashlib
import itertools
import threading

import numpy as np
import pytest
import tensorand
import torch
from tensorand.torch import UnservedError, declare, step, use
from torch import nn
from torch.nn.functional import dropout, scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

PARTS = [range(3, 7), [7], [2, 0], range(1, 12, 7), [11, 9, 10]]  # of 12 rows


@pytest.fixture(autouse=True, scope="module")
def native():
    with use("native"):
        yield


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


def run(model, x, rows=None, n=5):
    with step(model, n, rows=range(len(x)) if rows is None else rows):
        return model(x)


def assert_alike_in_parts(model, x, dim=0, tolerance=0):
    whole = run(model, x, range(12))
    for rows in PARTS:
        index = torch.tensor(rows, device=x.device)
        part = run(model, x.index_select(dim, index), rows)
        torch.testing.assert_close(part, whole.index_select(dim, index), rtol=0, atol=tolerance)
    assert not torch.allclose(whole, run(model, x, range(12), n=6), rtol=0, atol=tolerance)
    return whole


DRAWS = {
    "dropout": lambda x: dropout(x),
    "dropout in place": lambda x: dropout(x.clone(), inplace=True),
    "dropout of a transposed tensor": lambda x: dropout(x.mT),
    "dropout of channels": lambda x: nn.functional.dropout1d(x),
    "stochastic depth": lambda x: x.new_empty(len(x), 1, 1).uniform_(),
    "normal": lambda x: torch.normal(x, x),
    "complex": lambda x: torch.randn_like(x, dtype=torch.complex128),
    "randint": lambda x: torch.randint_like(x, 1000),
    "bernoulli": torch.bernoulli,
    "gumbel_softmax": lambda x: nn.functional.gumbel_softmax(x, hard=True).round(),
    "rrelu": lambda x: nn.functional.rrelu(-x, training=True),
    "multinomial": lambda x: torch.multinomial(x[:, 0], 3),
    "multinomial with replacement": lambda x: torch.multinomial(x[:, 0], 9, replacement=True),
    "poisson": lambda x: torch.poisson(x * 100),
    "gamma": lambda x: torch.distributions.Gamma(x, 1).sample(),
}


@pytest.mark.parametrize("name", DRAWS)
def test_a_value_belongs_to_its_row_however_the_batch_is_cut_or_padded(name, device):
    model, x = Calling(DRAWS[name]), torch.full((12, 5, 16), 0.5, device=device)
    whole = assert_alike_in_parts(model, x)
    assert len({str(row.tolist()) for row in whole}) > 6
    if "multinomial" not in name:
        padded = run(model, torch.cat([x, x], 1))
        assert torch.equal(padded[tuple(map(slice, whole.shape))], whole)


def test_a_value_is_as_the_manual_defines_it():
    torch.manual_seed(7)
    model = nn.ModuleDict({"noise": Calling(torch.rand_like)})
    with step(model, 3, rows=[8192 + 5]):
        drawn = [model.noise(torch.ones(1, 2, 4)) for _ in range(2)][1]
    digest = int.from_bytes(hashlib.sha256(b"7 3 .noise 1 (1, 0, 0)").digest(), "little")
    tile = tensorand.Generator(digest % 2**64).uniform(
        (8192, 2**24, 2**24), select=np.s_[:1, :1, :1]
    )
    recipe = tile.info.recipe.to_proto()
    recipe.offset = (digest >> 64) % 2**47
    recipe.ClearField("checksum")
    recipe = tensorand.Recipe.from_proto(recipe)
    assert drawn.tolist() == tensorand.expand(recipe, select=np.s_[5:6, :2, :4]).tolist()


def test_rows_and_indices_past_a_tile_go_on_in_the_next(device):
    model, x = nn.Dropout(), torch.ones(4, 1, 2, 2**16 + 64, device=device)
    whole = run(model, x, range(8190, 8194))
    assert torch.equal(whole[2:, ..., :70], run(model, x[2:, ..., :70], [8192, 8193]))
    assert not torch.equal(whole[2:], run(model, x[:2]))
    assert not torch.equal(whole[..., :64], whole[..., -64:])
    declare(model, "batch _ _ width", width=range(2**16 - 8, 2**16 + 64))
    assert torch.equal(whole[..., -72:], run(model, x[..., -72:], range(8190, 8194)))


def test_no_two_draws_are_alike():
    shared, outsider = nn.Dropout(), nn.Dropout()
    model = nn.ModuleList([shared, nn.Dropout(), Calling(lambda x: outsider(x)), Calling(shared)])
    x, masks = torch.ones(1, 200), []
    for seed, n, row in itertools.product([0, 1], [0, 1], [0, 1]):
        torch.manual_seed(seed)
        with step(model, n, rows=[row]):
            masks += [one(x) for one in [*model, outsider, dropout] * 2]
    assert len({tuple(one[0].tolist()) for one in masks}) == len(masks) == 96


def test_a_step_neither_reads_nor_moves_the_generators_position():
    model, x, before = nn.Dropout(), torch.ones(2, 99), torch.get_rng_state()
    first = run(model, x)
    assert torch.equal(torch.get_rng_state(), before)
    torch.rand(3)
    assert torch.equal(run(model, x), first)


def test_a_stage_that_keeps_its_names_has_the_whole_models_masks():
    shared = nn.Dropout()
    whole, x = nn.Sequential(*(nn.Sequential(shared) for _ in range(3))), torch.ones(2, 99)
    assert torch.equal(run(whole[1:], run(whole[:1], x)), run(whole, x))


def test_a_draw_with_no_batch_is_the_same_in_every_part():
    layer = nn.Linear(3, 5)
    layer.forward = lambda: torch.randn_like(layer.weight)

    def draws(rows):
        with step(layer, 0, rows=rows):
            found = [
                torch.rand(()),
                torch.rand(1),
                layer(),
                torch.distributions.Beta(2, 2).sample(),
            ]
            with declare("..."):
                return [*found, torch.randn(4, 3), torch.randperm(40)]

    torch.testing.assert_close(draws(range(4)), draws([9, 7]), rtol=0, atol=0)


def test_noise_in_the_training_loop_belongs_to_its_rows():
    def draws(rows):
        with step(nn.Identity(), 0, rows=rows):
            shares = torch.distributions.Beta(2, 2).sample([len(rows)])
            return torch.stack([torch.randint(1000, (len(rows),)), shares], 1)

    assert torch.equal(draws([5, 1, 2]), draws(range(6))[[5, 1, 2]])


def test_a_generator_of_its_own_and_a_loader_are_left_alone():
    def draws():
        loader = torch.utils.data.DataLoader(range(50), 50, shuffle=True)
        return torch.rand(7, generator=torch.Generator().manual_seed(1)), next(iter(loader))

    outside = draws()
    torch.manual_seed(0)
    with step(nn.Identity(), 0, rows=range(2)):
        torch.testing.assert_close(draws(), outside, rtol=0, atol=0)


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("kind", ["encoder", "decoder", "attention", "lstm"])
def test_pytorchs_layers_need_no_declaration(kind, batch_first, device):
    """There are as many tokens as rows in one part, and as many heads as rows in another."""
    options = {"dropout": 0.4, "batch_first": batch_first}
    layer = {
        "encoder": nn.TransformerEncoderLayer(8, 2, 16, **options),
        "decoder": nn.TransformerDecoderLayer(8, 2, 16, **options),
        "attention": nn.MultiheadAttention(8, 2, **options),
        "lstm": nn.LSTM(8, 8, 2, **options),
    }[kind].to(device, torch.float64)
    model = Calling(lambda x: layer(*[x] * {"decoder": 2, "attention": 3}.get(kind, 1)))
    model.layer = layer
    model.register_forward_hook(lambda _, __, out: out[0] if isinstance(out, tuple) else out)
    x = torch.randn((12, 4, 8) if batch_first else (4, 12, 8), device=device).double()
    assert_alike_in_parts(model, x, 0 if batch_first else 1, 1e-12)


@pytest.mark.parametrize(
    ("pattern", "to", "back"),
    [
        ("_ batch _", lambda x: x.transpose(0, 1), lambda y: y.transpose(0, 1)),
        ("(batch _) _", lambda x: x.flatten(0, 1), lambda y: y.view(-1, 4, 16)),
        (
            "(_ batch) ...",
            lambda x: x.transpose(0, 1).flatten(0, 1),
            lambda y: y.view(4, -1, 16).transpose(0, 1),
        ),
    ],
)
def test_a_declared_batch_has_the_masks_of_one_that_is_first(pattern, to, back, device):
    model, x = Calling(lambda x: back(dropout(to(x)))), torch.ones(12, 4, 16, device=device)
    declare(model, pattern)
    assert torch.equal(assert_alike_in_parts(copy.deepcopy(model), x), run(nn.Dropout(), x))


def test_declared_splits_have_their_part_of_the_whole_mask(device):
    model, x = nn.Sequential(nn.Dropout()), torch.ones(3, 4, 16, 24, device=device)
    whole, zigzag = run(model, x), [2, 3, 12, 13]
    declare(model, "batch heads length _", heads=range(2, 4), length=torch.tensor(zigzag))
    assert torch.equal(run(model, x[:, :2, :4]), whole[:, 2:, zigzag])
    with pytest.raises(UnservedError, match=r"does not fit .* length of 4"):
        run(model, x[:, :2])
    with pytest.raises(UnservedError, match="no pattern has 3 dimensions"):
        run(model, x[:, 0])
    declare(model[0], "(batch heads) _ width", heads=[1, 2], width=range(5, 24))
    assert torch.equal(
        run(model, x[:, :2, :, 5:].flatten(0, 1), range(3)), whole[:, 1:3, :, 5:].flatten(0, 1)
    )


def test_one_value_for_each_row_is_the_same_on_each_part_of_the_sequence():
    model, x = Calling(torch.rand_like), torch.ones(3, 1, 1)
    with declare("batch length _", length=range(4, 8)):
        part = run(model, x)
    assert torch.equal(part, run(model, x))


@pytest.mark.parametrize(
    ("shape", "rows", "cause", "pattern"),
    [
        ((7, 4, 16), 4, "first dimension is not", "_ batch _"),
        ((8, 5, 5), 4, "first dimension is not", r"\(batch _\) _ _"),
        ((1, 5, 16), 4, "first dimension is not", "_ _ _"),
        ((7,), 4, "first dimension is not", "_"),
        ((4, 4, 16), 4, "either of its first two", "batch _ _"),
        ((1,), 1, "the one row, or for the whole batch", "batch"),
    ],
)
def test_an_unclear_batch_is_refused_with_the_module_and_a_declaration(shape, rows, cause, pattern):
    model = nn.ModuleDict({"inner": nn.Sequential(nn.Dropout())})
    wanted = (
        rf'(?s)"inner\.0" makes .*{cause}.*declare\(model.get_submodule\("inner.0"\), "{pattern}"\)'
    )
    with step(model, 0, rows=range(rows)), pytest.raises(UnservedError, match=wanted):
        model.inner(torch.ones(shape))


def test_a_tie_is_settled_by_the_input_or_by_an_earlier_draw():
    model = nn.Sequential(nn.Linear(3, 4), nn.Dropout())
    assert torch.equal(run(model, torch.ones(4, 3)) == 0, run(model, torch.ones(5, 3))[:4] == 0)
    model = nn.Dropout()
    assert torch.equal(run(model, torch.ones(4, 9))[:, :4], run(model, torch.ones(4, 4)))


def test_what_cannot_be_the_same_in_every_layout_is_refused():
    model, x = nn.Sequential(nn.Dropout()), torch.ones(4, 9, requires_grad=True)
    errors = []

    def in_another_thread():
        torch.rand(3)  # It is not the model's, so it is left alone.
        with pytest.raises(UnservedError, match='"0" draws in another thread') as error:
            model(x)
        errors.append(error)

    with step(model, 0, rows=range(4)):
        with pytest.raises(UnservedError, match="permutation of one part's rows"):
            torch.randperm(4)
        out = model(x)
        out.register_hook(lambda gradient: gradient + torch.randn_like(gradient))
        with pytest.raises(UnservedError, match="backward pass may draw only"):
            out.sum().backward()
        thread = threading.Thread(target=in_another_thread)
        thread.start()
        thread.join()
        assert errors
        with pytest.raises(tensorand.FailedPreconditionError, match="another step is open"):
            run(model, x)
        torch.manual_seed(1)
        with pytest.raises(UnservedError, match="seed was changed"):
            model(x)
    with use("torch-cpu"), pytest.raises(tensorand.FailedPreconditionError, match="needs `native`"):
        run(model, x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: run(m, torch.ones(2), [1, 1]), "rows: .* different indices"),
        (lambda m: run(m, torch.ones(2), range(-1, 1)), "rows: .* none negative"),
        (lambda m: run(m, torch.ones(2), 2), "rows: 2 is not"),
        (lambda m: run(m, torch.ones(2), n=0.5), "n: 0.5 is not an integer"),
        (lambda m: run(m.forward, torch.ones(2)), "model: .* is not a Module"),
        (lambda m: declare(m), "at least one"),
        (lambda m: declare(m, "batch (_"), "pattern: .* is not names"),
        (lambda m: declare(m, "batch batch"), "repeats a name"),
        (lambda m: declare(m, "(batch _ _)"), "two dimensions of unknown size"),
        (lambda m: declare(m, "batch _", heads=[0]), "heads: no pattern has"),
        (lambda m: declare(m, "batch _", batch=[0]), "`step` is given the batch's rows"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(tensorand.InvalidArgumentError, match=message):
        call(nn.Dropout())


class SavingItsState(torch.autograd.Function):
    """Recomputes as other libraries do."""

    @staticmethod
    def forward(context, function, x):
        context.saved = function, x.detach().requires_grad_(), torch.get_rng_state()
        return function(x)

    @staticmethod
    def backward(context, gradient):
        function, x, state = context.saved
        with torch.random.fork_rng([]), torch.enable_grad():
            torch.set_rng_state(state)
            out = function(x)
        return None, torch.autograd.grad(out, x, gradient)[0]


RECOMPUTERS = {
    "reentrant": lambda f, x: checkpoint(f, x, use_reentrant=True, preserve_rng_state=False),
    "with hooks": lambda f, x: checkpoint(f, x, use_reentrant=False, preserve_rng_state=False),
    "with a saved state": lambda f, x: checkpoint(f, x, use_reentrant=False),
    "nested": lambda f, x: checkpoint(
        lambda y: checkpoint(f, y, use_reentrant=False), x, use_reentrant=True
    ),
    "another library's": SavingItsState.apply,
}


@pytest.mark.parametrize("when", ["inside", "afterwards", "in another step", "in another thread"])
@pytest.mark.parametrize("name", RECOMPUTERS)
def test_a_recomputation_has_the_first_masks(name, when, device):
    def gradient(recompute):
        x, inner = torch.ones(9, 3, 16, device=device, requires_grad=True), nn.Dropout(0.2)

        def twice(x):
            for _ in range(2):
                x = recompute(lambda y: inner(dropout(y, 0.2)), dropout(x, 0.2))
            return x.sum()

        model = Calling(twice)
        model.inner = inner
        declare(model, "_ batch _")
        with step(model, 1, rows=range(4, 7)):
            loss = model(x)
            if when == "inside":
                loss.backward()
        if when == "afterwards":
            loss.backward()
        elif when == "in another step":
            with step(model, 2, rows=range(2)):
                loss.backward()
        elif when == "in another thread":
            thread = threading.Thread(target=loss.backward)
            thread.start()
            thread.join()
        return x.grad.tolist()

    assert gradient(RECOMPUTERS[name]) == gradient(lambda f, x: f(x))


def test_a_restored_state_repeats_its_draws():
    with step(nn.Identity(), 0, rows=range(3)):
        state, first, second = torch.get_rng_state(), torch.rand(3), torch.rand(3)
        torch.set_rng_state(state)
        assert torch.equal(torch.rand(3), first)
        assert not torch.equal(first, second)


def test_a_compiled_model_has_the_same_masks_and_is_still_compiled():
    graphs = []

    def back_end(graph, _):
        graphs.append(graph.code)
        return graph

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.dropout = nn.Dropout()

        def forward(self, x):
            x = scaled_dot_product_attention(x, x, x, dropout_p=0.2).sin()
            return self.dropout(self.dropout(x) + torch.rand_like(x)).cos()

    model, x = nn.Sequential(Block(), Block()), torch.randn(3, 2, 5, 4)
    wanted, compiled = run(model, x), torch.compile(model, backend=back_end)
    compiled(x)  # This graph holds the draws, so a step must not take it.
    graphs.clear()
    assert torch.equal(run(compiled, x), wanted)
    by_layers = nn.Sequential(*(torch.compile(one, backend=back_end) for one in model))
    assert torch.equal(run(by_layers, x), wanted)
    assert any("cos" in one for one in graphs)
    torch.compiler.reset()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_a_gpus_fused_kernels_have_the_cpus_masks(dtype):
    def kept(q, causal):
        """With equal weights, and the identity for values, the result shows the mask."""
        v = torch.eye(72, dtype=dtype, device=q.device).expand(*q.shape[:2], -1, -1)
        out = scaled_dot_product_attention(q, v * 0, v, dropout_p=0.3, is_causal=causal)
        assert ("Fused" in out.grad_fn.name()) == q.is_cuda
        return torch.stack([out != 0, dropout(torch.ones_like(q), 0.3) != 0], -1).cpu()

    model, q = Calling(kept), torch.zeros(12, 4, 72, 72, dtype=dtype, requires_grad=True)
    with step(model, 0, rows=range(12)):
        whole = model(q, False), model(q, True)
    splits = [
        (range(4), range(72)),
        (range(1, 3), range(72)),
        ([3, 0], [*range(9), *range(60, 72)]),
    ]
    for rows, (heads, queries) in itertools.product([range(12), *PARTS], splits):
        declare(model, "batch heads queries _", heads=heads, queries=queries)
        index = np.ix_(rows, heads, queries)
        with step(model, 0, rows=rows):
            part = model(q[index].cuda(), False), model(q[index].cuda(), True)
        assert torch.equal(part[0], whole[0][index])
        assert len(queries) < 72 or torch.equal(part[1], whole[1][index])
