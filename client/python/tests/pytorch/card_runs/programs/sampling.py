"""Samples tokens with a temperature, top-k and top-p, and then a weighted batch."""

import torch
from torch import nn

torch.manual_seed(12)
device = "cuda" if torch.cuda.is_available() else "cpu"

model = nn.Sequential(nn.Embedding(1000, 16), nn.Linear(16, 1000)).to(device).eval()
tokens = torch.zeros(3, 1, dtype=torch.long, device=device)
with torch.inference_mode():
    for _ in range(10):
        logits, candidates = (model(tokens[:, -1]) / 0.7).topk(50)
        probabilities = logits.softmax(-1)
        probabilities[probabilities.cumsum(-1) - probabilities > 0.9] = 0
        tokens = torch.cat([tokens, candidates.gather(1, torch.multinomial(probabilities, 1))], 1)
print(tokens.tolist())

weights = torch.rand(300, device=device)
print(torch.multinomial(weights, 12, replacement=True).tolist())
print(torch.multinomial(weights, 12).tolist())
print(torch.multinomial(weights.cpu(), 12).tolist())
