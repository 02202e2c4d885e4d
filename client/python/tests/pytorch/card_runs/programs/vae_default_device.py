"""A variational autoencoder under `torch.set_default_device`."""

import torch
from torch import nn

torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
torch.manual_seed(2)

encoder = nn.Sequential(nn.Linear(40, 32), nn.SiLU(), nn.Linear(32, 12))
decoder = nn.Sequential(nn.Linear(6, 32), nn.SiLU(), nn.Linear(32, 40))
optimizer = torch.optim.AdamW([*encoder.parameters(), *decoder.parameters()], lr=3e-3)
pixels = torch.rand(96, 40)

for step in range(5):
    x = torch.bernoulli(pixels)
    mean, log_variance = encoder(x).chunk(2, dim=1)
    z = mean + torch.randn_like(mean) * (0.5 * log_variance).exp()
    error = nn.functional.binary_cross_entropy_with_logits(decoder(z), x, reduction="sum")
    divergence = -0.5 * (1 + log_variance - mean**2 - log_variance.exp()).sum()
    loss = (error + divergence) / len(x)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("step", step, "loss", loss.item(), "divergence", divergence.item())
