"""Blocks are computed again in the backward pass, and must get the same masks."""

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

torch.manual_seed(16)
device = "cuda" if torch.cuda.is_available() else "cpu"

blocks = nn.ModuleList(
    nn.Sequential(nn.Linear(24, 48), nn.GELU(), nn.Dropout(0.3), nn.Linear(48, 24))
    for _ in range(3)
).to(device)
optimizer = torch.optim.SGD(blocks.parameters(), lr=0.3)

for step in range(4):
    x = torch.randn(16, 24).to(device).requires_grad_()
    for block in blocks:
        if torch.rand([]) < 0.2:  # LayerDrop, decided on the CPU
            continue
        x = x + checkpoint(block, x, use_reentrant=step % 2 == 1)
    loss = x.square().mean()
    optimizer.zero_grad()
    loss.backward()
    norm = nn.utils.clip_grad_norm_(blocks.parameters(), 1.0)
    optimizer.step()
    print("step", step, "loss", loss.item(), "gradient", norm.item())
