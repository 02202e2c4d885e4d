"""A Langevin sampler, compiled in the mode that replays CUDA graphs."""

import torch

torch.manual_seed(22)
device = "cuda" if torch.cuda.is_available() else "cpu"


@torch.compile(mode="reduce-overhead")
def move(x):
    proposal = x - 0.1 * x**3 + 0.45 * torch.randn_like(x)
    return torch.where(torch.rand_like(x) < 0.9, proposal, x)


x = torch.rand(500, device=device)
for step in range(6):
    x = move(x).clone()
    print("step", step, "mean", x.mean().item(), "variance", x.var().item())
