"""The dtype and the order in memory of layers' results, both of which the next mask follows."""

import torch
from torch import nn
from torch.nn import functional as F

torch.manual_seed(28)

LAST = {"memory_format": torch.channels_last}
LAYERS = {
    (8, 8): [nn.Linear(8, 4), nn.BatchNorm1d(8), nn.BatchNorm1d(8, affine=False), nn.GRUCell(8, 4)],
    (2, 8, 6): [
        *(nn.Conv1d(8, 8, 1), nn.ConvTranspose1d(8, 8, 2), nn.BatchNorm1d(8), nn.MaxPool1d(2)),
        *(nn.AvgPool1d(2), nn.LayerNorm(6), nn.Softmax(1), nn.GLU(1), nn.PReLU(8)),
        *(nn.LSTM(6, 4, batch_first=True), nn.GRU(6, 4, bidirectional=True), nn.Softplus()),
    ],
    (2, 8, 6, 6): [
        *(nn.Conv2d(8, 8, 3), nn.Conv2d(8, 8, 1).to(**LAST), nn.Conv2d(8, 8, 3, groups=8)),
        *(nn.Conv2d(8, 8, 3).to(**LAST), nn.ConvTranspose2d(8, 8, 2, 2), nn.GroupNorm(2, 8)),
        *(nn.BatchNorm2d(8), nn.BatchNorm2d(8, affine=False).eval(), nn.InstanceNorm2d(8)),
        *(nn.MaxPool2d(2), nn.AdaptiveAvgPool2d(2), nn.Upsample(scale_factor=2, mode="bilinear")),
        *(nn.ReflectionPad2d(1), nn.ReplicationPad2d(1), nn.ZeroPad2d(1), nn.CircularPad2d(1)),
        *(nn.PixelShuffle(2), nn.PixelUnshuffle(2), nn.LogSigmoid(), nn.GELU(), F.normalize),
        lambda x: x.roll((1, 1), (2, 3)),
        lambda x: torch.cat([x, x], 1),
        lambda x: x.cumsum(1),
    ],
    (2, 8, 4, 4, 4): [nn.Conv3d(8, 8, 1), nn.Conv3d(8, 8, 3), nn.BatchNorm3d(8), nn.MaxPool3d(2)],
}


def described(layer, x):
    y = layer(x)
    y = y[0] if isinstance(y, tuple) else y
    order = "".join(map(str, sorted(range(y.ndim), key=y.stride, reverse=True)))
    return f"{str(y.dtype).removeprefix('torch.')}/{order}"


for shape, layers in LAYERS.items():
    plain = torch.rand(shape).cuda()
    inputs = [plain, plain.movedim(1, -1).contiguous().movedim(-1, 1), plain.mT.contiguous().mT]
    for layer in layers:
        is_module = isinstance(layer, nn.Module)
        if is_module:
            layer.cuda()
        results = [described(layer, x) for x in inputs]
        with torch.autocast("cuda", torch.bfloat16):
            results += [described(layer, x.bfloat16()) for x in inputs]
        if is_module:
            layer.double()
        results += [described(layer, x.double()) for x in inputs]
        print(type(layer).__name__, *results)
