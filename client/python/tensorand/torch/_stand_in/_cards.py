"""Which cards the program sees."""

from __future__ import annotations

import functools
import os
import re
import threading
import uuid
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import torch

from tensorand.torch._gpu_models import MODELS, capabilities_of


@dataclass(frozen=True)
class Properties:
    """What `torch.cuda.get_device_properties` gives."""

    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int
    max_threads_per_multi_processor: int
    warp_size: int = 32
    max_threads_per_block: int = 1024
    regs_per_multiprocessor: int = 65536
    shared_memory_per_block: int = 49152
    # Libraries tune themselves by these, which change no draw. They are an A100's.
    shared_memory_per_block_optin: int = 163 * 2**10
    shared_memory_per_multiprocessor: int = 164 * 2**10
    L2_cache_size: int = 40 * 2**20
    clock_rate: int = 1_410_000
    memory_clock_rate: int = 1_593_000
    memory_bus_width: int = 5120
    pci_domain_id: int = 0
    pci_bus_id: int = 0
    pci_device_id: int = 0
    is_integrated: int = 0
    is_multi_gpu_board: int = 0
    xcc_count: None = None  # Only AMD's cards have one.
    uuid: uuid.UUID = uuid.UUID(int=0)  # noqa: RUF009

    @property
    def gcnArchName(self) -> str:
        return self.name


def properties_of(written: str, geometry: str) -> Properties:
    """`written` is the user's name for the card, which tells cards of one geometry apart."""
    processors, threads = map(int, geometry.split("x"))
    alike = [model for model, row in MODELS.items() if row[1] == geometry]
    named = [model for model in alike if model in written.lower()]
    if alike:
        name, _, capability, memory = MODELS[max(named, key=len, default=alike[0])]
    else:
        name, capability, memory = f"NVIDIA {geometry}", capabilities_of(geometry)[0], 16
    if stated := re.search(r"(\d+)gb", written.lower()):
        name, memory = re.sub(r"\d+GB", f"{stated[1]}GB", name), int(stated[1])
    return Properties(name, *capability, memory * 2**30, processors, threads)


pretended: list[Properties] = []  # innermost last


def count() -> int:
    """One, unless the environment lists more or a launcher has started more ranks here."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES", "").replace(",", " ").split()
    return max(len(listed), int(os.environ.get("LOCAL_WORLD_SIZE", "1")))


class _Current(threading.local):
    index = 0


current = _Current()


@functools.cache
def _numbered(index: int) -> torch.device:
    return torch.device("cuda", index)


def card_at(index: int | None) -> torch.device:
    """Always the same object, so that marks are compared by identity."""
    if index and not 0 <= index < count():
        raise RuntimeError(
            f"CUDA error: invalid device ordinal. There is no cuda:{index} among the {count()} "
            "of this stand-in; list more in CUDA_VISIBLE_DEVICES"
        )
    return _numbered(current.index if index is None else index)


def card_named(device: Any) -> torch.device | None:
    """For anything that PyTorch takes as a device. None if it is not a card."""
    if not isinstance(device, torch.device):
        if isinstance(device, Integral):
            return card_at(int(device))
        device = torch.device(device)
    return card_at(device.index) if device.type == "cuda" else None
