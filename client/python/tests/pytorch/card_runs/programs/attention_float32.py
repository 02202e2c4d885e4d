"""Attention dropout in float32: plain, causal, and with boolean and additive masks."""

import torch
from torch import nn
from torch.nn import functional as F

torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"

batch, length, heads, width = 3, 37, 4, 16
projection = nn.Linear(heads * width, 3 * heads * width).to(device)
optimizer = torch.optim.SGD(projection.parameters(), lr=0.5)
positions = torch.arange(length, device=device)
lengths = torch.tensor([37, 20, 29], device=device)
variants = {
    "plain": {},
    "causal": {"is_causal": True},
    "padded": {"attn_mask": (positions < lengths[:, None])[:, None, None, :]},
    "biased": {"attn_mask": -0.2 * (positions - positions[:, None]).abs()},
}

for step in range(2):
    for name, options in variants.items():
        x = torch.randn(batch, length, heads * width).to(device)
        q, k, v = projection(x).view(batch, length, 3, heads, width).permute(2, 0, 3, 1, 4)
        y = F.scaled_dot_product_attention(q, k, v, dropout_p=0.2, **options)
        y = F.dropout(y, 0.1).transpose(1, 2).reshape_as(x)
        loss = F.mse_loss(y, x)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print("step", step, name, "loss", loss.item(), "output", y[1, 5, :3].tolist())
