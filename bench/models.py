"""The models whose training steps are timed."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional


class _Block(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, nn.Dropout(dropout)
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        wide = nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        self.think = nn.Sequential(nn.LayerNorm(width), *wide)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in self.project(x).chunk(3, 2)
        )
        seen = functional.scaled_dot_product_attention(
            q, k, v, dropout_p=self.dropout.p, is_causal=True
        )
        x = x + self.dropout(self.mix(seen.transpose(1, 2).flatten(2)))
        result: Tensor = x + self.dropout(self.think(x))
        return result


def small_gpt_step(device: str, dropout: float) -> Callable[[], None]:
    """With the sizes that nanoGPT suggests for a CPU."""
    width, layers, heads, batch, length, letters = 128, 4, 4, 12, 64, 65
    blocks = (_Block(width, heads, dropout) for _ in range(layers))
    ends = nn.LayerNorm(width), nn.Linear(width, letters)
    model = nn.Sequential(nn.Embedding(letters, width), *blocks, *ends).to(device)
    optimiser = torch.optim.AdamW(model.parameters())
    text = torch.arange(batch * length, device=device).view(batch, length) % letters

    def train() -> None:
        loss = functional.cross_entropy(model(text).flatten(0, 1), text.flatten())
        torch.autograd.backward(loss)
        optimiser.step()
        optimiser.zero_grad()

    return train
