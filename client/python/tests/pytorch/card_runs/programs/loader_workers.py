"""A shuffled loader whose workers augment the data, with pinned memory."""

import random

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, random_split


class Signals(Dataset):
    def __init__(self):
        self.signals = torch.randn(60, 16)

    def __len__(self):
        return len(self.signals)

    def __getitem__(self, index):
        signal = self.signals[index] + 0.3 * torch.randn(16)
        if random.random() < 0.5:
            signal = signal.flip(0)
        return signal * np.random.uniform(0.5, 1.5), index % 3


def main():
    torch.manual_seed(17)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    train, _ = random_split(Signals(), [48, 12])
    loader = DataLoader(train, batch_size=16, shuffle=True, num_workers=2, pin_memory=True)
    model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Dropout(), nn.Linear(32, 3)).to(device)
    optimizer = torch.optim.RMSprop(model.parameters(), lr=3e-3)
    for epoch in range(2):
        for x, y in loader:
            x, y = x.to(device, non_blocking=True), y.to(device, non_blocking=True)
            loss = nn.functional.cross_entropy(model(x), y)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            print("epoch", epoch, "loss", loss.item())


if __name__ == "__main__":
    main()
