"""Checks that ranks agree, through their store. No rank waits for another, so none can hang."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Iterator
from typing import Any

import torch
import torch.distributed as dist

from tensorand._core._errors import FailedPreconditionError
from tensorand._intercept._patches import patched
from tensorand.torch._compat.steps import count_collectives, default_store

_rounds: collections.Counter[str] = collections.Counter()
_uses: collections.Counter[str] = collections.Counter()
_agreed: dict[str, int] = {}  # the seed of each group of ranks, until the program sets one


def is_one_of_several() -> bool:
    return dist.is_available() and dist.is_initialized() and dist.get_world_size() > 1


def has_other_ranks() -> bool:
    """Simulated ones do not count, since they share no store."""
    return is_one_of_several() and dist.get_backend() != "fake"


def next_round(topic: str) -> str:
    """A name that ranks share if they have come to `topic` equally often."""
    _rounds[topic] += 1
    return f"{topic}/{_rounds[topic]}"


def first_said(name: str, word: str) -> str:
    """What the first rank to come here under this name said."""
    first: bytes = default_store().compare_set(f"tensorand/{name}", "", word)
    return first.decode()


def check_seed(caller: str, seed: int, ranks: str, moment: int) -> None:
    """`moment` is the same on all the `ranks`. Of two that differ, the later one is refused."""
    if _agreed.get(ranks) == seed or not has_other_ranks():
        return
    # Each collective brings into line again those that have run something alone.
    rank, name = dist.get_rank(), next_round(f"seed/{ranks}/{moment}/{count_collectives()}")
    first, other = first_said(name, f"{rank} {seed}").split()
    if int(other) != seed:
        raise FailedPreconditionError(
            f"{caller}: rank {rank} has the seed {seed}, and rank {first} has {other}; "
            "call torch.manual_seed with one seed on every rank"
        )
    _agreed[ranks] = seed


def check_seed_on(caller: str, seed: int, mesh: Any) -> None:
    ranks = f"mesh {hash(tuple(mesh.mesh.flatten().tolist()))}"
    _uses[ranks] += 1
    check_seed(caller, seed, ranks, _uses[ranks])


@contextlib.contextmanager
def checked_seeds() -> Iterator[None]:
    """A rank that sets its old seed again must still show it to those that set another."""
    seed_all = torch.cuda.manual_seed_all  # which `torch.manual_seed` calls, with or without a GPU

    def seed_and_forget(seed: int) -> None:
        _agreed.clear()
        seed_all(seed)

    _agreed.clear()
    with patched(torch.cuda, manual_seed_all=seed_and_forget):
        yield
