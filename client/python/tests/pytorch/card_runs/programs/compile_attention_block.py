"""A compiled attention block under autocast, with a graph break between its dropouts."""

import torch
from torch import nn
from torch.nn import functional as F

torch.manual_seed(21)
device = "cuda" if torch.cuda.is_available() else "cpu"


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.projection = nn.Linear(64, 192)
        self.output = nn.Linear(64, 64)

    def forward(self, x):
        q, k, v = self.projection(F.dropout(x, 0.1)).view(2, 32, 3, 2, 32).permute(2, 0, 3, 1, 4)
        y = F.scaled_dot_product_attention(q, k, v, dropout_p=0.25, is_causal=True)
        y = y.transpose(1, 2).flatten(2)
        print("attended")
        return F.dropout(self.output(y), 0.2)


block = Block().to(device)
block.compile()
optimizer = torch.optim.SGD(block.parameters(), lr=0.5)

for step in range(3):
    x = torch.randn(2, 32, 64).to(device)
    with torch.autocast(device, torch.bfloat16):
        y = block(x)
    loss = F.mse_loss(y.float(), x)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("step", step, "loss", loss.item(), "output", y[1, 5, :4].tolist())
