"""A three-layer LSTM with dropout between its layers, which cuDNN draws."""

import torch
from torch import nn

torch.manual_seed(13)
torch.backends.cudnn.allow_tf32 = False
device = "cuda" if torch.cuda.is_available() else "cpu"


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(30, 16)
        self.dropout = nn.Dropout(0.2)
        self.lstm = nn.LSTM(16, 24, num_layers=3, dropout=0.4, batch_first=True)
        self.head = nn.Linear(24, 30)

    def forward(self, tokens):
        states, _ = self.lstm(self.dropout(self.embedding(tokens)))
        return self.head(self.dropout(states))


model = Model().to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=1.0)

for step in range(4):
    tokens = torch.randint(30, (5, 13)).to(device)
    logits = model(tokens[:, :-1])
    loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("step", step, "loss", loss.item(), "logits", logits[0, -1, :3].tolist())
