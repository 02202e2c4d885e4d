"""Eight query heads share two key heads, in both precisions and with a chosen kernel."""

import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

torch.manual_seed(8)
device = "cuda" if torch.cuda.is_available() else "cpu"

projection = nn.Linear(128, 12 * 16).to(device)
optimizer = torch.optim.SGD(projection.parameters(), lr=0.5)


def step(name, half):
    x = torch.randn(2, 40, 128, device=device)
    with torch.autocast(device, torch.bfloat16, enabled=half):
        q, k, v = projection(x).view(2, 40, 12, 16).transpose(1, 2).split([8, 2, 2], dim=1)
        y = F.scaled_dot_product_attention(q, k, v, dropout_p=0.25, is_causal=True, enable_gqa=True)
    loss = F.mse_loss(y.transpose(1, 2).flatten(2).float(), x)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(name, "loss", loss.item(), "output", y[1, 5, 9, :3].tolist())


for _ in range(2):
    step("float32", half=False)
    step("bfloat16", half=True)
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]):
        step("flash", half=True)
