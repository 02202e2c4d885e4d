"""Enters and leaves the pretence."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

import torch

from tensorand._intercept._imports import while_imported
from tensorand.torch import _releases
from tensorand.torch._compat import stand_in as private
from tensorand.torch._sources import source_of
from tensorand.torch._stand_in import _layouts  # noqa: F401 (it adds rules)
from tensorand.torch._stand_in._autocast import autocast
from tensorand.torch._stand_in._autograd import gradients
from tensorand.torch._stand_in._callbacks import callbacks
from tensorand.torch._stand_in._cards import pretended, properties_of
from tensorand.torch._stand_in._generator import generators
from tensorand.torch._stand_in._gpu_code import without_gpu_code
from tensorand.torch._stand_in._graphs import graphs
from tensorand.torch._stand_in._instruments import instruments
from tensorand.torch._stand_in._mode import modes, seeing_the_card
from tensorand.torch._stand_in._parallel import parallel
from tensorand.torch._stand_in._products import products
from tensorand.torch._stand_in._runtime import runtime
from tensorand.torch._stand_in._spectra import spectra
from tensorand.torch._stand_in._storages import storages
from tensorand.torch._stand_in._streams import streams
from tensorand.torch._stand_in._tensor_types import tensor_types


def _compiled() -> contextlib.AbstractContextManager[None]:
    from tensorand.torch._stand_in._compiled import compiled

    return compiled()


_PARTS = (
    *(runtime, instruments, streams, generators, graphs, tensor_types, without_gpu_code),
    *(modes, callbacks, gradients, autocast, products, spectra, storages, parallel),
    lambda: while_imported(private.COMPILER, _compiled),
)

_OLDEST = (2, 10)  # In 2.9 the garbage collector takes the mark off a storage that is in use.

_lock = threading.Lock()
_installed = contextlib.ExitStack()


def has_real_gpu() -> bool:
    # Unlike is_available, this does not start the driver, which would fix CUDA_VISIBLE_DEVICES.
    return not pretended and torch.cuda.device_count() > 0


@contextlib.contextmanager
def pretend(stream: str) -> Iterator[None]:
    """Makes this thread, and those that start meanwhile, see the card of a `torch-cuda` stream."""
    _releases.require(_OLDEST, "standing in for a GPU")
    card = properties_of(stream.partition(":")[2], source_of(stream).stream.partition(":")[2])
    try:
        with _lock:
            pretended.append(card)
            if len(pretended) == 1:
                for part in _PARTS:
                    _installed.enter_context(part())
        with seeing_the_card():
            yield
    finally:
        with _lock:
            del pretended[next(i for i, one in enumerate(pretended) if one is card)]
            if not pretended:
                _installed.close()
