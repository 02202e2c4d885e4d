"""Prints the millions of values a second that JAX draws: python -m bench.jax_on_one_core NAME SIZE.

JAX sizes its thread pool as it starts, and its idle threads spin. So it is timed in a process of
its own, which has only ever had one core.
"""

import importlib
import os
import sys

from bench.harness import microseconds


def main(name: str, size: int) -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    os.environ["JAX_PLATFORMS"] = "cpu"
    jax = importlib.import_module("jax")
    draw, key = jax.jit(lambda key: getattr(jax.random, name)(key, (size,))), jax.random.key(1)
    print(size / microseconds(lambda: draw(key).block_until_ready()))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
