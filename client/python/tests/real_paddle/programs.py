"""Ordinary Paddle programs. Each gives all that it learned."""

import numpy as np
import paddle
from paddle import nn
from paddle.distributed.fleet.utils import recompute
from paddle.vision import models, transforms


def train(model, batches):
    optimiser = paddle.optimizer.AdamW(parameters=model.parameters())
    losses = []
    for inputs, labels in batches:
        loss = nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimiser.step()
        optimiser.clear_grad()
        losses.append(loss.numpy())
    return losses + [one.numpy() for one in model.parameters()]


def noise(*shape):
    return [(paddle.randn([4, *shape]), paddle.randint(10, shape=[4])) for _ in range(3)]


def lenet():
    return train(models.LeNet(), noise(1, 28, 28))


def squeezenet():
    return train(models.squeezenet1_1(num_classes=10), noise(3, 32, 32)[:1])


class Encoder(nn.Layer):
    def __init__(self, recomputes):
        super().__init__()
        self.places = self.create_parameter([6, 16], nn.initializer.TruncatedNormal(std=0.02))
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, dropout=0.1), 2)
        self.head, self.recomputes = nn.Linear(16, 10), recomputes

    def forward(self, x):
        x = x + self.places
        for layer in self.encoder.layers:
            x = recompute(layer, x) if self.recomputes else layer(x)
        return self.head(x.mean(1))


def encoder(recomputes=False):
    return train(Encoder(recomputes), noise(6, 16))


class Pictures(paddle.io.Dataset):
    def __init__(self):
        self.images, self.labels = paddle.rand([12, 1, 28, 28]).numpy(), np.arange(12)[:, None] % 10
        self.erase = transforms.RandomErasing(value="random")

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        image = paddle.to_tensor(self.images[index]) + 0.1 * paddle.randn([1, 28, 28])
        return self.erase(image).numpy(), self.labels[index]


def loader():
    batches = paddle.io.DataLoader(Pictures(), batch_size=3, shuffle=True, num_workers=2)
    return train(models.LeNet(), (batch for _ in range(2) for batch in batches))


def fit():
    network = nn.Sequential(models.LeNet(), nn.Dropout(0.2), nn.Linear(10, 10))
    model = paddle.Model(network)
    model.prepare(paddle.optimizer.Adam(parameters=model.parameters()), nn.CrossEntropyLoss())
    model.fit(Pictures(), batch_size=4, epochs=2, num_workers=2, verbose=0)
    return [one.numpy() for one in network.parameters()]
