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

# The driver's name, the geometry, the compute capability and the GiB of memory. A bare geometry
# stands for the first card that has it.
_MODELS = {
    "a100": ("NVIDIA A100-SXM4-80GB", "108x2048", (8, 0), 80),
    "a800": ("NVIDIA A800-SXM4-80GB", "108x2048", (8, 0), 80),
    "a30": ("NVIDIA A30", "56x2048", (8, 0), 24),
    "p100": ("Tesla P100-PCIE-16GB", "56x2048", (6, 0), 16),
    "v100": ("Tesla V100-SXM2-32GB", "80x2048", (7, 0), 32),
    "t4": ("Tesla T4", "40x1024", (7, 5), 16),
    "a10": ("NVIDIA A10", "72x1536", (8, 6), 24),
    "a10g": ("NVIDIA A10G", "80x1536", (8, 6), 24),
    "a40": ("NVIDIA A40", "84x1536", (8, 6), 48),
    "a6000": ("NVIDIA RTX A6000", "84x1536", (8, 6), 48),
    "l4": ("NVIDIA L4", "58x1536", (8, 9), 24),
    "l40": ("NVIDIA L40", "142x1536", (8, 9), 48),
    "l40s": ("NVIDIA L40S", "142x1536", (8, 9), 48),
    "6000": ("NVIDIA RTX 6000 Ada Generation", "142x1536", (8, 9), 48),
    "h20": ("NVIDIA H20", "78x2048", (9, 0), 96),
    "h100pcie": ("NVIDIA H100 PCIe", "114x2048", (9, 0), 80),
    "h100": ("NVIDIA H100 80GB HBM3", "132x2048", (9, 0), 80),
    "h800": ("NVIDIA H800", "132x2048", (9, 0), 80),
    "h200": ("NVIDIA H200", "132x2048", (9, 0), 140),
    "gh200": ("NVIDIA GH200 480GB", "132x2048", (9, 0), 96),
    "b200": ("NVIDIA B200", "148x2048", (10, 0), 180),
    "2080ti": ("NVIDIA GeForce RTX 2080 Ti", "68x1024", (7, 5), 11),
    "3090": ("NVIDIA GeForce RTX 3090", "82x1536", (8, 6), 24),
    "4080": ("NVIDIA GeForce RTX 4080", "76x1536", (8, 9), 16),
    "4090": ("NVIDIA GeForce RTX 4090", "128x1536", (8, 9), 24),
    "5090": ("NVIDIA GeForce RTX 5090", "170x1536", (12, 0), 32),
}
_USUAL_CAPABILITY = {1024: (7, 5), 1536: (8, 6)}  # by the threads of a multiprocessor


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
    is_integrated: int = 0
    is_multi_gpu_board: int = 0
    uuid: uuid.UUID = uuid.UUID(int=0)  # noqa: RUF009

    @property
    def gcnArchName(self) -> str:
        return self.name


def properties_of(written: str, geometry: str) -> Properties:
    """`written` is the user's name for the card, which tells cards of one geometry apart."""
    processors, threads = map(int, geometry.split("x"))
    alike = [model for model, row in _MODELS.items() if row[1] == geometry]
    named = [model for model in alike if model in written.lower()]
    if alike:
        name, _, capability, memory = _MODELS[max(named, key=len, default=alike[0])]
    else:
        name, capability, memory = f"NVIDIA {geometry}", _USUAL_CAPABILITY.get(threads, (8, 0)), 16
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
