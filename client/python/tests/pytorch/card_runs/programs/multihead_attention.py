"""nn.MultiheadAttention across two sequences, with and without its weights."""

import torch
from torch import nn

torch.manual_seed(9)
device = "cuda" if torch.cuda.is_available() else "cpu"

attention = nn.MultiheadAttention(32, 4, dropout=0.3).to(device)
optimizer = torch.optim.SGD(attention.parameters(), lr=0.3)
padding = (torch.arange(19) >= torch.tensor([19, 7, 12])[:, None]).to(device)

for need_weights in (True, False):
    for mask in (None, padding):
        query, memory = torch.randn(11, 3, 32).to(device), torch.randn(19, 3, 32).to(device)
        y, _ = attention(query, memory, memory, key_padding_mask=mask, need_weights=need_weights)
        loss = nn.functional.mse_loss(y, query)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print("loss", loss.item(), "output", y[4, 1, :3].tolist())
