"""Dropout after Fourier transforms and an SVD, whose results a card lays out in its own way."""

import torch
from torch.nn import functional

torch.manual_seed(23)
x = torch.randn(4, 6, 10, 12).cuda()
weights = torch.linspace(0, 1, x.numel(), device="cuda")


def show(name, result):
    result = result.abs() if result.is_complex() else result
    kept = functional.dropout(result, 0.5) != 0
    print(name, result.stride(), (kept.flatten() * weights[: kept.numel()]).sum().item())


for layout, tensor in {"dense": x, "permuted": x.permute(2, 0, 3, 1)}.items():
    for dims in [(1,), (3,), (1, 2), (0, 1), (3, 1), (0, 1, 3), (0, 1, 2, 3)]:
        spectrum = torch.fft.rfftn(tensor, dim=dims)
        show(f"{layout} rfftn {dims}", spectrum)
        show(f"{layout} irfftn {dims}", torch.fft.irfftn(spectrum, dim=dims))
        show(f"{layout} fftn {dims}", torch.fft.fftn(torch.complex(tensor, tensor), dim=dims))
for name, factor in zip("USV", torch.linalg.svd(x[0], full_matrices=False), strict=True):
    show(name, factor)
