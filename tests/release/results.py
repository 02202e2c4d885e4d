"""The facts of what names and defaults mean: cards, forks, and commands that leave flags out."""

import hashlib
import shlex

from tests.calls import Space, own_seed, uniform

_CARDS = """t4 p100 a30 l4 rtx2080ti a10 rtx4080 h20 a10g v100 rtx3090 a40 rtx-a6000 a100 a800
    h100-pcie rtx4090 h100-sxm h800-sxm h200 gh200 l40 l40s rtx6000-ada b200 rtx5090"""
_STREAMS = [
    *("", "native", "torch-cpu", "paddle-cpu", "paddle-xpu", "paddle-gpu:v100"),
    *(f"torch-cuda:{card}" for card in _CARDS.split()),
]

# In order, on a new server. Every draw's output is its raw bytes.
_COMMANDS = """
seed 7
draw uniform --shape=9
draw normal --shape=9
draw truncated-normal --shape=99
draw bernoulli --shape=99
draw permutation --shape=9
draw randint --shape=9 --high=1000
draw uniform --shape=9 --namespace=default --device=cpu --index=0
state fork worker
draw uniform --shape=9 --index=1
state register
draw uniform --shape=5
state use 0
draw uniform --shape=6
draw uniform --shape=4,4 --diag-num=4 --diag-step=4
draw uniform --shape=4,4 --diag-num=3 --diag-step=4 --diag-val=5 --dtype=bf16
draw uniform --shape=9 --seed=1 --offset=3
draw uniform --shape=9 --seed=1 --offset=3 --stream=torch-cpu
draw uniform --shape=9 --seed=1 --offset=8 --stream=torch-cuda:a100
draw uniform --shape=9 --seed=1 --label=a
draw uniform --shape=9 --seed=1 --label=a --stream=torch-cuda:a100
draw uniform --shape=9 --seed=1 --label=a --stream=paddle-gpu:a100
draw normal --shape=99 --seed=1 --stream=torch-cuda:a100
draw uniform --shape=4,6 --seed=1 --slice=1:3,2:
draw uniform --shape=4,6 --seed=1 --rows=3,0,3
draw uniform --shape=4,6 --seed=1 --coo=0,0,2/1,3,0
draw uniform --shape=3,6 --seed=1 --csr=0,2,2,3/1,3,0
draw uniform --shape=9,6 --seed=1 --mesh=2,2 --shard=0,0 --rank=1
draw uniform --shape=4,6 --seed=1 --layout=column-major
draw uniform --shape=2,3,4 --seed=1 --layout=channels-last
draw uniform --like='dtype=fp16 shape=3,4' --seed=1
seed 8 --stream=torch-cpu
draw normal --shape=3
state get --framework-bytes
"""
# For what the first release lacked.
_LATER_COMMANDS = """
seed 9
draw exponential --shape=9
draw dropout --shape=99
draw threshold --shape=9
draw bits --shape=9
draw gamma --shape=9 --concentration=2
draw beta --shape=9 --a=2 --b=3
draw poisson --shape=3,3 --rate='[0.5, 3, 40]'
draw binomial --shape=9 --n=20
draw log-normal --shape=9
draw gumbel --shape=9
draw laplace --shape=9
draw dirichlet --shape=2,3 --concentration=1
draw categorical --shape=9 --weights='[1, 2, 3]'
draw uniform --shape=9 --seed=1 --stream=numpy
draw normal --shape=9 --seed=1 --stream=numpy-legacy
draw randint --shape=9 --high=1000 --seed=1 --stream=numpy --label=a
draw uniform --shape=9 --seed=1 --stream=jax --label=3
draw randint --shape=9 --high=1000 --seed=1 --stream=jax
draw uniform --shape=9 --seed=1700000000123 --stream=jax
draw uniform --shape=9 --seed=-1 --stream=torch-cuda:A100-SXM4-80GB
draw bernoulli --shape=9 --seed=1 --dtype=i8
seed 8 --stream=numpy
draw permutation --shape=9
state get --framework-bytes
"""

# The commands that now give something else, and how CHANGELOG.md says to get what they gave.
UPGRADES = {
    "draw normal --shape=99 --seed=1 --stream=torch-cuda:a100": "--arithmetic=portable",
    "draw uniform --shape=9 --seed=1 --stream=numpy": "--dtype=float32",
    "draw normal --shape=9 --seed=1 --stream=numpy-legacy": "--dtype=float32",
    "draw randint --shape=9 --high=1000 --seed=1 --stream=jax": "--dtype=int64",
    "draw uniform --shape=9 --seed=1700000000123 --stream=jax": "--seed=[395,3487918203]",
    "draw bernoulli --shape=9 --seed=1 --dtype=i8": "--dtype=int8",
}


def _upgraded(command, flag):
    words = shlex.split(command)
    if flag is None:
        return words
    return [*(word for word in words if word.split("=")[0] != flag.split("=")[0]), flag]


def facts(server, upgrades=None):
    found, space, cli = {}, Space(server.stub), server.cli("")
    for stream in _STREAMS:
        drawn = space.Draw(tensor=uniform(1), source=own_seed(stream=stream))
        found[f"stream {stream!r}"] = {f"is {drawn.info.recipe.stream}"}
    commands = _COMMANDS + (_LATER_COMMANDS if "numpy" in cli("kernels") else "")
    for command in filter(None, commands.splitlines()):
        raw = ["--out=-"] if command.startswith("draw") else []
        printed = cli.raw(*_upgraded(command, (upgrades or {}).get(command)), *raw)
        found.setdefault(command, set()).add(f"prints {hashlib.sha256(printed).hexdigest()[:16]}")
    return found
