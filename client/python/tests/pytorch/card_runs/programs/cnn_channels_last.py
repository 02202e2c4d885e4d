"""A channels-last network with mixup, stochastic depth and several kinds of dropout."""

import torch
from torch import nn

torch.manual_seed(5)
torch.backends.cudnn.allow_tf32 = False
device = "cuda" if torch.cuda.is_available() else "cpu"


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1, bias=False),
            nn.BatchNorm2d(8),
            nn.RReLU(),
            nn.Dropout(0.1),
        )
        self.block = nn.Sequential(
            nn.Conv2d(8, 8, 3, padding=1), nn.GroupNorm(2, 8), nn.Dropout(0.2), nn.Dropout2d(0.2)
        )
        self.head = nn.Sequential(nn.Flatten(), nn.SELU(), nn.AlphaDropout(0.1), nn.Linear(800, 5))

    def forward(self, x):
        x = self.stem(x)
        survives = x.new_empty(len(x), 1, 1, 1).bernoulli_(0.8)
        return self.head(x + self.block(x) * survives / 0.8)


model = Net().to(device, memory_format=torch.channels_last)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
criterion = nn.CrossEntropyLoss()

for step in range(4):
    x = torch.rand(12, 3, 10, 10).to(device, memory_format=torch.channels_last)
    y = torch.randint(5, (12,)).to(device)
    share = torch.distributions.Beta(0.4, 0.4).sample().item()
    other = torch.randperm(12, device=device)
    logits = model(share * x + (1 - share) * x[other])
    loss = share * criterion(logits, y) + (1 - share) * criterion(logits, y[other])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("step", step, "loss", loss.item())
