"""Weights, data and masks are all made on the device."""

import torch
from torch import nn

torch.manual_seed(1)
device = "cuda" if torch.cuda.is_available() else "cpu"

x = torch.randn(512, 24, device=device)
y = torch.sin(x[:, :1]) + 0.1 * torch.rand(512, 1, device=device)
model = nn.Sequential(
    nn.Linear(24, 96, device=device), nn.GELU(), nn.Dropout(0.25), nn.Linear(96, 1, device=device)
)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)

for step in range(6):
    batch = torch.randint(len(x), (64,), device=device)
    loss = nn.functional.mse_loss(model(x[batch]), y[batch])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("step", step, "loss", loss.item())
