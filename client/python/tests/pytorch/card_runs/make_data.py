"""Writes small data sets for nanoGPT and for PyTorch's mnist and vae examples."""

import argparse
import pickle
import random
import struct
from pathlib import Path

# Only `random()` is used, because Python keeps its sequence the same in every release.


def write_text(folder: Path) -> None:
    """Lines of made-up words, as nanoGPT's character-level tokens."""
    uniform = random.Random(0).random
    alphabet = "\n abcdefghijklmnopqrstuvwxyz"
    words = [[2 + int(26 * uniform()) for _ in range(2 + int(6 * uniform()))] for _ in range(40)]
    folder.mkdir(parents=True, exist_ok=True)
    for split, count in (("train", 4000), ("val", 400)):
        tokens = []
        for _ in range(count):
            tokens += [*words[int(len(words) * uniform() ** 2)], int(uniform() > 0.1)]
        (folder / f"{split}.bin").write_bytes(struct.pack(f"<{len(tokens)}H", *tokens))
    meta = {
        "vocab_size": len(alphabet),
        "itos": dict(enumerate(alphabet)),
        "stoi": {letter: token for token, letter in enumerate(alphabet)},
    }
    (folder / "meta.pkl").write_bytes(pickle.dumps(meta))


def write_images(folder: Path) -> None:
    """Noisy images with a bright bar whose height is the label, in MNIST's files."""
    uniform = random.Random(1).random
    folder.mkdir(parents=True, exist_ok=True)
    for split, count in (("train", 256), ("t10k", 128)):
        labels = bytes(int(10 * uniform()) for _ in range(count))
        pixels = bytes(
            int(64 * uniform()) + 190 * (row // 2 == label + 2)
            for label in labels
            for row in range(28)
            for _ in range(28)
        )
        (folder / f"{split}-labels-idx1-ubyte").write_bytes(
            struct.pack(">2I", 2049, count) + labels
        )
        (folder / f"{split}-images-idx3-ubyte").write_bytes(
            struct.pack(">4I", 2051, count, 28, 28) + pixels
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upstream", type=Path, help="the folder that holds nanoGPT/ and examples/")
    upstream = parser.parse_args().upstream
    write_text(upstream / "nanoGPT/data/words")
    write_images(upstream / "examples/data/MNIST/raw")
