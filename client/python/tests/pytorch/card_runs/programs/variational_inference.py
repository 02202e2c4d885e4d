"""Fits a gamma and a Dirichlet posterior through reparameterised samples."""

import torch
from torch import distributions as D

torch.manual_seed(15)
device = "cuda" if torch.cuda.is_available() else "cpu"

counts = torch.poisson(torch.tensor([2.0, 5.0, 13.0], device=device).expand(40, 3))
log_gamma = torch.tensor([3.0, 0.0], device=device, requires_grad=True)
log_concentration = torch.ones(3, device=device, requires_grad=True)
optimizer = torch.optim.Adam([log_gamma, log_concentration], lr=0.05)

for step in range(5):
    total, shares = D.Gamma(*log_gamma.exp()), D.Dirichlet(log_concentration.exp())
    rates = total.rsample((16, 1, 1)) * shares.rsample((16, 1))
    likelihood = D.Poisson(rates).log_prob(counts).sum((1, 2)).mean()
    loss = -(likelihood + total.entropy() + shares.entropy())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("step", step, "loss", loss.item())
