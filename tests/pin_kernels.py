"""Pins the kernels that have no hash which holds everywhere, by what they give today.

`python -m tests.pin_kernels` appends to its file, and changes no line. It is for kernels whose
library is only close on another machine, once the differential test has passed them.
"""

import json

from tests.differential.service import Service
from tests.harness import ROOT, Server
from tests.release import bits

VECTORS = ROOT / "tests/vectors"

pinned = {
    (case["stream"].partition(":")[0], draw["op"], draw["dtype"])
    for path in VECTORS.glob("*.jsonl")
    for case in map(json.loads, path.read_text().splitlines())
    for draw in case["draws"]
    if draw.get("sha256") and "hash_binds" not in draw
}
with Server() as server, (VECTORS / "own-output.jsonl").open("a") as file:
    for case in bits.cases(server.stub, Service(server.channel), "the kernels' output", pinned):
        print(json.dumps(case), file=file)
