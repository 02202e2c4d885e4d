"""The cards that streams name."""

Capability = tuple[int, int]

# The driver's name, the geometry, the compute capability and the GiB of memory. A bare geometry
# stands for the first card that has it.
MODELS = {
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

# By the threads of a multiprocessor, with the likeliest first.
_CAPABILITIES = {
    1024: [(7, 5)],
    1536: [(8, 6), (8, 9), (12, 0)],
    2048: [(8, 0), (6, 0), (7, 0), (9, 0), (10, 0)],
}


def capabilities_of(geometry: str) -> list[Capability]:
    """Those that a card with a geometry such as 108x2048 may have."""
    known = [capability for _, own, capability, _ in MODELS.values() if own == geometry]
    threads = int(geometry.partition("x")[2])
    return list(dict.fromkeys(known)) or _CAPABILITIES.get(threads, _CAPABILITIES[2048])
