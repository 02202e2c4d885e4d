"""multinomial with replacement. Without it, PyTorch's own kernel calls our `exponential_`."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from tensorand.torch._call import Call
from tensorand.torch._fill import fill


def draws_exponentials(_: Tensor, samples: int, replacement: bool = False) -> bool:
    return samples == 1 or not replacement


def differs_from_the_card(
    call: Call, weights: Tensor, samples: int, replacement: bool = False
) -> bool:
    """In 16 bits, the choices hang on how the card rounds its sums and orders its ties."""
    if call.source.name != "torch-cuda" or call.source.is_own(call.device):
        return False
    is_narrow = weights.dtype in (torch.float16, torch.bfloat16)
    return is_narrow and samples > 1 and (replacement or not weights.is_cuda)


def _check(weights: Tensor, samples: int) -> None:
    if weights.ndim not in (1, 2) or not weights.is_floating_point() or samples < 1:
        raise RuntimeError("multinomial takes 1 or 2 dimensions of floats, and at least 1 sample")
    if not bool((weights.isfinite() & (weights >= 0)).all() & (weights > 0).any(-1).all()):
        raise RuntimeError(
            "invalid multinomial distribution (a probability is negative, inf or nan, "
            "or their sum is 0)"
        )


def multinomial(
    call: Call, weights: Tensor, samples: int, _: bool, out: Tensor | None = None
) -> Tensor:
    """Sums on the CPU, in order, so that every device chooses alike."""
    _check(weights, samples)
    rows = weights.detach().cpu().reshape(-1, weights.shape[-1])
    wide = rows.to(torch.promote_types(rows.dtype, torch.float32))
    sums = torch.from_numpy(np.cumsum(wide.numpy(), axis=1))
    sums = sums / sums[:, -1:]
    thresholds = sums.new_empty((len(rows), samples), dtype=torch.float64)
    fill(call, thresholds, {"threshold": {"samples": samples}})
    # A threshold of 0 must not choose a first category of no weight.
    chosen = torch.searchsorted(sums.double().contiguous(), thresholds.clamp_(min=1e-300))
    chosen = chosen.reshape(*weights.shape[:-1], samples).to(weights.device)
    return chosen if out is None else out.resize_(chosen.shape).copy_(chosen)
