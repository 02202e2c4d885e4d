"""Prices an option in float64, with more paths than the card has threads."""

import math

import torch

torch.manual_seed(3)
device = "cuda" if torch.cuda.is_available() else "cpu"

paths, steps, rate, volatility = 300_000, 4, 0.03, 0.2
price = torch.full((paths,), 100.0, dtype=torch.float64, device=device)
for step in range(steps):
    shock = torch.randn_like(price) * volatility / math.sqrt(steps)
    crash = torch.empty_like(price).exponential_(0.1) < 1 / steps
    price = price * torch.exp((rate - volatility**2 / 2) / steps + shock - 0.2 * crash.double())
    print("step", step, "mean", price.mean().item())
print("call", math.exp(-rate) * (price - 100).clamp(min=0).mean().item())
