"""Runs cases on four ranks, which are forked so that the libraries are imported once."""

import json
import os
import sys
import tempfile
import traceback
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
from tensorand.torch import use

RANKS = 4


def _run_rank(rank, folder, work):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    store, timeout = f"file://{folder}/store", timedelta(minutes=5)
    dist.init_process_group("gloo", store, timeout, RANKS, rank)
    with use("native"):
        results = work(rank, folder)
    (folder / f"{rank}.json").write_text(json.dumps(results))
    dist.barrier()


def on_four_ranks(work):
    """The union of the dictionaries that `work(rank, folder)` returns."""
    with tempfile.TemporaryDirectory() as name:
        ranks, folder = [], Path(name)
        for rank in range(RANKS):
            if (process := os.fork()) == 0:
                try:
                    _run_rank(rank, folder, work)
                except BaseException:
                    traceback.print_exc()
                    os._exit(1)
                os._exit(0)
            ranks.append(process)
        if {os.waitpid(process, 0)[1] for process in ranks} != {0}:
            sys.exit("a rank has failed")
        results = [json.loads(path.read_text()) for path in folder.glob("?.json")]
    return {name: value for one in results for name, value in one.items()}
