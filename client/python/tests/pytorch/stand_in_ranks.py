"""Run by test_stand_in.py as two ranks, which ask for NCCL and a card each."""

import copy
import os

import torch
from torch import distributed, nn

rank = int(os.environ["LOCAL_RANK"])
torch.cuda.set_device(rank)
distributed.init_process_group("nccl", device_id=torch.device("cuda", rank))
distributed.barrier(device_ids=[rank])

torch.manual_seed(0)
whole = nn.Sequential(nn.Conv1d(2, 3, 1, bias=False), nn.BatchNorm1d(3), nn.Softplus())
shared = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(whole)).cuda()
batch = torch.randn(4, 2, 5)
whole(batch).square().mean().backward()
model = nn.parallel.DistributedDataParallel(shared, device_ids=[rank])
model(batch.chunk(2)[rank]).square().mean().backward()

for ours, expected in zip(shared.parameters(), whole.parameters(), strict=True):
    assert ours.grad.device == torch.device("cuda", rank)
    torch.testing.assert_close(ours.grad.cpu(), expected.grad)
torch.testing.assert_close(shared.state_dict(), whole.state_dict(), check_device=False)

torch.rand(3, device="cuda")
assert [one.get_offset() for one in torch.cuda.default_generators] == [4 - 4 * rank, 4 * rank]
distributed.destroy_process_group()
