"""The usual way: build on the CPU, move to the device, and go on drawing on both."""

import torch
from torch import nn

torch.manual_seed(0)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

features = torch.randn(256, 20)
labels = (features[:, :3].sum(1) > 0).long()
model = nn.Sequential(
    nn.Linear(20, 64),
    nn.ReLU(),
    nn.Dropout(0.3),
    nn.Linear(64, 33),
    nn.Tanh(),
    nn.Dropout(0.1),
    nn.Linear(33, 2),
).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

for epoch in range(2):
    for batch in torch.randperm(len(features)).split(100):
        x, y = features[batch].to(device), labels[batch].to(device)
        loss = nn.functional.cross_entropy(model(x + 0.1 * torch.randn_like(x)), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print("epoch", epoch, "loss", loss.item())
