"""Calls that move, mix, copy and save tensors: each one's result, or the kind of its error."""

import copy
import io
import pickle

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils import rnn


def saved(thing, **options):
    file = io.BytesIO()
    torch.save(thing, file)
    file.seek(0)
    return torch.load(file, **options)


def generator():
    return torch.Generator("cuda").manual_seed(1)


def gradient(x, function):
    x = x.clone().requires_grad_()
    function(x).sum().backward()
    return x.grad


def cast(device, function, *operands):
    with torch.autocast(device):
        return function(*operands).dtype


@torch.no_grad()
def encoded():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 8, batch_first=True), 1)
    padding = torch.tensor([[False, False, False], [False, True, True]])
    x = torch.randn(2, 3, 8).cuda()
    return encoder.cuda().eval()(x, src_key_padding_mask=padding.cuda())[1, :, 0]


# `c` is on the card and `h` on the host. `ci` and `hi` are indices.
CALLS = [
    lambda: (c, c.double(), f"{c} {c[0]:.2f}", nn.Parameter(c), c.to_sparse(), c[:0]),
    lambda: (c.get_device(), c.type(), c.is_cuda, c.is_cpu, torch.device(0)),
    lambda: (c + h[0], h[0] * c, h[0] + c[0], torch.where(c > 1, c, h[0]), c.add_(h[0])),
    lambda: c + h,
    lambda: h + c[0],
    lambda: c @ h,
    lambda: torch.cat([c, h]),
    lambda: nn.Linear(3, 1)(c),
    lambda: h[ci],
    lambda: c.numpy(),
    lambda: np.asarray(c),
    lambda: (c[hi], h[ci[0]], c[h > 1], h[: ci[1]], h.view(ci[1] + 2), c.numpy(force=True)),
    lambda: (h.copy_(c), c.copy_(h), h.view_as(c), h.expand_as(c), h.fill_(c[0])),
    lambda: (h.type_as(c), c.type_as(h), h.to(c), c.to(h), c.to("meta"), h.cuda(0)),
    lambda: (h.to("cuda", torch.half, True), h.to(device=0, dtype=torch.half), h.cuda("cuda:0")),
    lambda: (c.cuda() is c, c.to(0) is c, h.cpu() is h, c.to("cuda", copy=True) is c),
    lambda: h.cuda("cpu"),
    lambda: (torch.tensor([c[0], c[1]]), torch.as_tensor(c), torch.as_tensor(c, device="cpu")),
    lambda: (torch.as_tensor(h, device="cuda").zero_(), h, torch.as_tensor(np.ones(2), device=0)),
    lambda: (torch.cuda.FloatTensor([1, 2]), torch.cuda.LongTensor(np.arange(2)), torch.Tensor(c)),
    lambda: torch.cuda.FloatTensor(h),
    lambda: (isinstance(c, torch.cuda.FloatTensor), isinstance(h, torch.cuda.FloatTensor)),
    lambda: (h.type(torch.cuda.HalfTensor), h.type(c.type()), c.type(torch.LongTensor)),
    lambda: (torch.zeros(ci[1]), torch.full((2,), c[0]), torch.randperm(ci[2] + 2)),
    lambda: (torch.normal(c, 1.0), torch.normal(c[0], c[1], size=(2,)), torch.rand(3, out=c)),
    lambda: (torch.zeros_like(c, device="cpu"), torch.rand_like(h, device="cuda"), c.new([1])),
    lambda: (c.new_zeros(2, device="cpu"), h.new_tensor(c), c.new_tensor(h)),
    lambda: (h.pin_memory().is_pinned(), h.is_pinned(), torch.ones(2, pin_memory=True).is_pinned()),
    lambda: c.pin_memory(),
    lambda: (nn.Linear(1, 1).to(0).bias, nn.Linear(1, 1).to(c).bias, nn.LazyLinear(2).cuda()(c)),
    lambda: nn.Linear(1, 1, device="meta").to_empty(device="cuda").bias.device,
    lambda: (generator().device, torch.Generator(0).device, torch.Generator("cuda").initial_seed()),
    lambda: generator().manual_seed(-1).set_offset(8).get_state(),
    lambda: generator().set_offset(3),
    lambda: generator().set_state(torch.get_rng_state()),
    lambda: generator().set_state(generator().get_state().cuda()),
    lambda: torch.rand(2, generator=generator()),
    lambda: torch.rand(2, device="cuda", generator=torch.Generator()),
    lambda: torch.rand(2, device="cuda", generator=pickle.loads(pickle.dumps(generator()))),
    lambda: torch.rand(2, device="cuda", generator=generator().clone_state()),
    lambda: (saved(c), saved(c, map_location="cpu"), saved(h, map_location="cuda")),
    lambda: (saved(c, map_location={"cuda:0": "cpu"}), saved(nn.Parameter(c)), saved(c[:0])),
    lambda: saved(c, map_location=lambda storage, place: storage),
    lambda: saved(h, map_location=lambda storage, place: storage.cuda(0)),
    lambda: (pickle.loads(pickle.dumps(c)), copy.deepcopy(c), copy.copy(c)),
    lambda: (gradient(h, lambda x: x.cuda() * 2), gradient(c, lambda x: x.cpu() * 2)),
    lambda: (torch.func.grad(lambda x: (x * x).sum())(c), torch.func.jacfwd(torch.square)(c)),
    lambda: torch.vmap(lambda x: x + torch.rand_like(x), randomness="different")(c),
    lambda: torch.jit.trace(nn.Dropout(), c, check_trace=False)(c),
    lambda: (cast("cuda", torch.matmul, c, c), cast("cuda", torch.matmul, h, h)),
    lambda: (cast("cpu", torch.matmul, c, c), cast("cuda", torch.dot, c, c.half())),
    lambda: (cast("cuda", torch.sum, c.half()), cast("cuda", torch.norm, c.half())),
    lambda: cast("cuda", F.binary_cross_entropy, c / 9, c / 9),
    lambda: rnn.pad_packed_sequence(rnn.pack_sequence([c[:1], c], enforce_sorted=False)),
    lambda: (nn.DataParallel(nn.Dropout())(h), F.gumbel_softmax(c), F.dropout(c, inplace=True)),
    lambda: F.fractional_max_pool2d(torch.arange(25.0).view(1, 1, 5, 5).cuda(), 2, 3),
    lambda: nn.init.orthogonal_(torch.empty(2, 2, device="cuda")),
    encoded,
]

torch.set_printoptions(precision=6)
for number, call in enumerate(CALLS):
    torch.manual_seed(number)
    h, hi = torch.tensor([1.0, 2.0, 3.0]), torch.arange(3)
    c, ci = h.cuda(), hi.cuda()
    try:
        print(number, *repr(call()).split())
    except (RuntimeError, TypeError) as error:
        print(number, type(error).__name__)
