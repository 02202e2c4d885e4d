"""The runs that are recorded: each of our programs, and other people's with their commands."""

import hashlib
import itertools
import math
import re
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE / "programs"
RECORDS = HERE / "records"
NANOGPT_SPEED = re.compile(r", time \S+ms, mfu \S+%")
FRACTION = re.compile(r"-?\d+\.\d+(?:e[-+]\d+)?")


def sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def differences(ours: list[str], recorded: list[str], tolerance: float) -> list[tuple[str, str]]:
    """The printed lines that differ, other than by rounding in their decimal fractions."""

    def agree(one: str, other: str) -> bool:
        pairs = zip(FRACTION.findall(one), FRACTION.findall(other), strict=True)
        return FRACTION.split(one) == FRACTION.split(other) and all(
            math.isclose(float(a), float(b), rel_tol=tolerance, abs_tol=tolerance) for a, b in pairs
        )

    lines = itertools.zip_longest(ours, recorded, fillvalue="(no line)")
    return [pair for pair in lines if not agree(*pair)]


@dataclass(frozen=True)
class Run:
    command: str
    # For other people's programs: their repository and commit, and where the command runs.
    upstream: str = ""
    folder: str = ""
    # A command that makes what this one reads.
    after: str = ""


OURS = {path.stem: Run(path.name) for path in sorted(PROGRAMS.glob("*.py"))} | {
    "hf_trainer_resumed": Run("hf_trainer.py --resume=checkpoint-3"),
}

NANOGPT = "github.com/karpathy/nanoGPT@3adf61e154c3fe3fca428ad6bc3818b27a3b8291"
EXAMPLES = "github.com/pytorch/examples@77f55b912142e11fcfdf5b530231fb9c52f181e8"
TRAIN = (
    "train.py --dataset=words --n_layer=2 --n_head=2 --n_embd=64 --block_size=32 --batch_size=8"
    " --gradient_accumulation_steps=1 --dropout=0.2 --learning_rate=3e-3 --warmup_iters=2"
    " --max_iters=6 --eval_interval=6 --eval_iters=2"
)
TRAIN_FLOAT32 = f"{TRAIN} --compile=False --dtype=float32"
SAMPLE = "sample.py --dtype=float32 --num_samples=2 --max_new_tokens=12"
THEIRS = {
    "nanogpt_compiled": Run(TRAIN, NANOGPT, "nanoGPT"),
    "nanogpt_bfloat16": Run(f"{TRAIN} --compile=False", NANOGPT, "nanoGPT"),
    "nanogpt_float16": Run(f"{TRAIN} --compile=False --dtype=float16", NANOGPT, "nanoGPT"),
    "nanogpt_float32": Run(TRAIN_FLOAT32, NANOGPT, "nanoGPT"),
    "nanogpt_sample": Run(SAMPLE, NANOGPT, "nanoGPT", after=TRAIN_FLOAT32),
    "examples_mnist": Run("main.py --epochs=2 --log-interval=1", EXAMPLES, "examples/mnist"),
    "examples_vae": Run("main.py --epochs=2 --log-interval=1", EXAMPLES, "examples/vae"),
}
