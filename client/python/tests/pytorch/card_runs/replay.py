"""Repeats recorded runs on a stand-in for their card, and says how each differs from its record."""

import argparse
import contextlib
import io
import json
import multiprocessing
import os
import runpy
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import tensorand.torch
import torch
from tensorand.torch._stand_in import card_generator, card_of
from tensorand.torch._stand_in._marks import mark
from tensorand.torch._stand_in._mode import seeing_the_card

from client.python.tests.pytorch.card_runs import observe
from client.python.tests.pytorch.card_runs.runs import (
    NANOGPT_SPEED,
    OURS,
    PROGRAMS,
    RECORDS,
    THEIRS,
    differences,
)

# Float32 losses agree to 1e-5. These runs round more coarsely: in 16 bits, or in the card's TF32.
TOLERANCES = dict.fromkeys(THEIRS, 2e-3) | {
    "attention_bfloat16": 2e-2,
    "attention_grouped_queries": 1e-2,
    "autocast_grad_scaler": 1e-3,
    "compile_attention_block": 1e-2,
    "examples_mnist": 2e-2,
    "hf_bert_padded": 1e-2,
    "transformer_encoder": 2e-2,
}

# Each run has a process of its own, forked from one that has done the slow imports.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__spec__.name, "transformers.modeling_utils"])


class Watcher(observe.Watcher):
    """A dispatch mode is below the stand-in, and sees CPU tensors unless it asks."""

    def describe(self, name: str, arguments: dict[str, Any], result: Any) -> str:
        card = card_of(result if isinstance(result, torch.Tensor) else result[0])
        if card is not None:
            mark((result, arguments.get("noise")), card)
            arguments["generator"] = card_generator(card, arguments.get("generator"))
        with seeing_the_card(), torch._C._EnableTorchFunction():
            return super().describe(name, arguments, result)

    def is_on_card(self, tensor: torch.Tensor) -> bool:
        return card_of(tensor) is not None


def _run(command: str, folder: Path, card: str, watch: bool) -> dict[str, Any]:
    os.chdir(folder)
    multiprocessing.set_start_method("fork", force=True)  # as where the records were made
    torch.jit.trace = torch.jit._trace.trace  # which a program calls, and PyTorch 2.16 hides
    sys.argv = command.split()
    sys.path.insert(0, str(folder))
    watcher, printed = Watcher(), io.StringIO()
    with tensorand.torch.stand_in(card):
        with contextlib.redirect_stdout(printed), watcher if watch else contextlib.nullcontext():
            runpy.run_path(sys.argv[0], run_name="__main__")
        return {
            "generators": observe.generators(),
            "printed": NANOGPT_SPEED.sub("", printed.getvalue()).splitlines(),
            "draws": watcher.draws,
            "scalars": watcher.scalars,
        }


def _in_new_process(*arguments: Any) -> dict[str, Any]:
    with ProcessPoolExecutor(1, PROCESSES) as process:
        return process.submit(_run, *arguments).result()


def _comparable(name: str, draws: list[str]) -> list[str]:
    """Fused kernels, and cuDNN's seed, show only in the offsets of the draws after them."""
    fused = ("_scaled_dot_product", "_cudnn_", "recurrent_masks", "random_ cuda int64[] ")
    draws = [draw for draw in draws if not draw.startswith(fused)]
    if name == "variational_inference":  # Its draws' parameters are learnt, and so are rounded.
        return [draw.rpartition(" ")[0] for draw in draws]
    return draws


def faults_of(name: str, upstream: Path | None = None) -> list[Any]:
    """What differs from the record, as pairs of ours and the card's."""
    run, record = (OURS | THEIRS)[name], json.loads((RECORDS / f"{name}.json").read_text())
    card = f"torch-cuda@2.11:{record['card']['name']}"
    # What is drawn inside a compiled graph or a CUDA graph shows only in what the program prints.
    watch = "draws" in record and "compile" not in name and name != "cuda_graph"
    with tempfile.TemporaryDirectory() as scratch:
        source = upstream if upstream and run.upstream else PROGRAMS
        folder = shutil.copytree(source, Path(scratch, "copy")) / run.folder
        if run.after:
            _in_new_process(run.after, folder, card, False)
        ours = _in_new_process(run.command, folder, card, watch)

    tolerance = TOLERANCES.get(name, 1e-5)
    printed = record["printed"]
    if torch.__version__ >= "2.15":  # A linear layer's result for a vector has another node.
        printed = [line.replace("<ViewBackward0>", "<UnsafeViewBackward0>") for line in printed]
    faults: list[Any] = differences(ours["printed"], printed, tolerance)
    if ours["generators"] != record["generators"]:
        faults.append((ours["generators"], record["generators"]))
    if watch:
        faults += differences(*(_comparable(name, one["draws"]) for one in (ours, record)), 0)
    if watch and "scalars" in record:
        scalars = ([str(one) for one in report["scalars"]] for report in (ours, record))
        faults += differences(*scalars, tolerance)
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the runs to repeat; all by default")
    parser.add_argument("--upstream", type=Path, help="the folder with nanoGPT/ and examples/")
    args = parser.parse_args()
    status = 0
    for name in args.names or (THEIRS if args.upstream else {}) | OURS:
        faults = faults_of(name, args.upstream)
        print(name, f"differs in {len(faults)} places" if faults else "agrees", flush=True)
        for ours, recorded in faults[:3]:
            print(f"  here: {ours}\n  card: {recorded}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
