"""A model that is built on the meta device, and made later, equals its eager construction."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import tensorand
import torch
from tensorand.torch import _history, _materialize, defer, materialize, use
from torch import nn

from client.python.tests.pytorch import models


class Awkward(nn.Module):
    """Initialised in the ways that real models are."""

    def __init__(self):
        super().__init__()
        layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.lstm, self.norm = nn.LSTM(4, 4), nn.BatchNorm1d(3)
        self.embedding = nn.Embedding(11, 6, padding_idx=4)
        self.head = nn.Linear(6, 11).to(torch.float64)
        self.tied = self.embedding.weight
        self.conv = nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
        nn.init.kaiming_uniform_(self.conv.weight)
        self.token = nn.Parameter(nn.init.trunc_normal_(torch.zeros(9, 8)))
        self.square = nn.Parameter(nn.init.orthogonal_(torch.empty(5, 5)))
        self.scaled = nn.Parameter(torch.randn(7, 5) * 0.02 + torch.tensor([1.0, 2, 3, 4, 5]))
        self.rates = [rate.item() for rate in torch.linspace(0, 0.1, 3)] + torch.rand(2).tolist()
        self.tables = {"order": torch.randperm(6), "mask": torch.ones(4, 4).tril() > 0}
        angles = torch.arange(6.0).outer(1 / 100 ** (torch.arange(2) / 2))
        table = torch.zeros(6, 4)
        table[:, 0::2], table[:, 1::2] = angles.sin(), angles.cos()
        self.register_buffer("table", table, persistent=False)
        self.register_buffer("before", self.embedding.weight.detach().clone())
        self.embedding.weight.data.mul_(3)
        self.spectral = nn.utils.parametrizations.spectral_norm(nn.Linear(4, 4))


def tensors(model):
    extras = getattr(model, "tables", {}), getattr(model, "rates", [])
    return dict(model.named_parameters()), dict(model.named_buffers()), extras


@pytest.mark.parametrize("build", [Awkward, models.language_model, models.unet])
def test_a_whole_model(build, stream, device):
    with use(stream), torch.device(device):
        torch.manual_seed(0)
        eager, after = build(), torch.rand(3)
        torch.manual_seed(0)
        model = defer(build)
        assert torch.equal(torch.rand(3), after)
    assert sum(one.numel() for one in model.parameters() if not one.is_meta) < 50
    torch.testing.assert_close(tensors(materialize(model)), tensors(eager), rtol=0, atol=0)


def test_any_rows_of_any_tensor(stream):
    with use(stream):
        torch.manual_seed(0)
        eager = Awkward().state_dict()
        torch.manual_seed(0)
        deferred = defer(Awkward).state_dict()
    for name, tensor in deferred.items():
        if tensor.is_meta and tensor.ndim:
            for rows in (range(2), range(1, len(tensor)), range(0)):
                view = _materialize.view_of(tensor)
                part = _materialize._block(view, [rows, *map(range, tensor.shape[1:])])
                assert torch.equal(part, eager[name][rows.start : rows.stop]), name


def test_a_part_is_all_that_is_made():
    def build():
        table = nn.Embedding(2**36, 16, padding_idx=2**35)
        table.weight.data.normal_().mul_(0.5)
        return table

    with use("native"):
        torch.manual_seed(0)
        view = _materialize.view_of(defer(build).weight)
    drawn = tensorand.Generator().normal(2**40, seed=0, offset=1, select=slice(2**39, 2**39 + 32))
    assert _history.Replay().part(view, range(2**39, 2**39 + 32)).tolist() == (drawn / 2).tolist()


def test_misuse_is_named():
    with pytest.raises(tensorand.FailedPreconditionError, match=r"^defer: needs a stream"):
        defer(nn.Linear, 2, 2)
    with pytest.raises(tensorand.InvalidArgumentError, match="weight was not made inside defer"):
        materialize(nn.Linear(2, 2, device="meta"))


def test_two_ranks_equal_one_process(tmp_path):
    program, environment = Path(__file__).parent / "ranks.py", {"GLOO_SOCKET_IFNAME": "lo"}
    ranks = [
        subprocess.Popen(
            [sys.executable, program, rank, tmp_path / "store"], env=os.environ | environment
        )
        for rank in "01"
    ]
    try:
        assert [rank.wait(timeout=600) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
