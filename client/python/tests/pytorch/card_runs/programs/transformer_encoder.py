"""A masked language model on nn.TransformerEncoder, in float32 and then under autocast."""

import torch
from torch import nn

torch.manual_seed(10)
device = "cuda" if torch.cuda.is_available() else "cpu"

embedding = nn.Embedding(50, 32)
layer = nn.TransformerEncoderLayer(32, 2, 64, dropout=0.1, batch_first=True)
encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
head = nn.Linear(32, 50)
model = nn.ModuleList([embedding, encoder, head]).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for step in range(4):
    tokens = torch.randint(1, 50, (4, 24)).to(device)
    padding = (torch.arange(24) >= torch.randint(12, 25, (4, 1))).to(device)
    hidden = torch.rand(tokens.shape, device=device) < 0.3
    with torch.autocast(device, torch.bfloat16, enabled=step >= 2):
        x = embedding(tokens.masked_fill(hidden, 0))
        logits = head(encoder(x, src_key_padding_mask=padding if step % 2 else None))
        loss = nn.functional.cross_entropy(logits[hidden], tokens[hidden])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("step", step, "loss", loss.item(), "logits", logits[0, 0, :3].tolist())
