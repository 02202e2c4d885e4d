"""A compiled model with noise and two dropouts; the last batch has another size."""

import torch
from torch import nn

torch.manual_seed(20)
device = "cuda" if torch.cuda.is_available() else "cpu"


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(16, 48), nn.ReLU(), nn.Dropout(0.4), nn.Linear(48, 1)
        )

    def forward(self, x):
        return self.layers(x + 0.1 * torch.randn_like(x))


model = torch.compile(Model().to(device))
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)

for step, size in enumerate([32, 32, 32, 20]):
    x = torch.randn(size, 16, device=device)
    loss = nn.functional.mse_loss(model(x), x[:, :1])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("step", step, "loss", loss.item())
