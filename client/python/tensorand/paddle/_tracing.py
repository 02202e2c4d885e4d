"""What a trace is told of Paddle, beside the recipes."""

from __future__ import annotations

from typing import Any

import paddle
from paddle.io.dataloader import dataloader_iter, worker

from tensorand._intercept._trace import Framework


def _children_of(layer: Any) -> dict[str, Any]:
    return dict(vars(layer).get("_sub_layers", {}))


def described() -> Framework:
    loader = dataloader_iter._DataLoaderIterMultiProcess
    return Framework(paddle.nn.Layer, _children_of, loader, "_reset", worker._worker_loop)
