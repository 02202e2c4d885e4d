"""A whole training step is captured once and replayed, with eager draws in between."""

import torch
from torch import nn

torch.manual_seed(19)

model = nn.Sequential(nn.Linear(16, 64), nn.ReLU(), nn.Dropout(0.3), nn.Linear(64, 4)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
x, y = torch.randn(32, 16, device="cuda"), torch.randn(32, 4, device="cuda")


def train_step():
    loss = nn.functional.mse_loss(model(x + 0.1 * torch.randn_like(x)), y)
    loss.backward()
    optimizer.step()
    return loss.detach()


stream = torch.cuda.Stream()
stream.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(stream):
    for _ in range(3):
        optimizer.zero_grad(set_to_none=True)
        print("warm-up loss", train_step().item())
torch.cuda.current_stream().wait_stream(stream)

graph = torch.cuda.CUDAGraph()
optimizer.zero_grad(set_to_none=True)
with torch.cuda.graph(graph):
    loss = train_step()

for step in range(5):
    if step == 3:
        torch.cuda.manual_seed(1919)
    x.copy_(torch.randn(32, 16, device="cuda"))
    graph.replay()
    print("step", step, "loss", loss.item())
