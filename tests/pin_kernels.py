"""Pins the kernels that have no hash which holds everywhere, by what they give today.

`python -m tests.pin_kernels` appends to its file, and changes no line. It is for kernels whose
library is only close on another machine, once the differential test has passed them.
"""

import json

from tests.differential.service import Service
from tests.harness import Server
from tests.release import bits

pinned = bits.pinned_in(bits.VECTORS.glob("*.jsonl"))
with Server() as server, (bits.VECTORS / "own-output.jsonl").open("a") as file:
    for case in bits.cases(server.stub, Service(server.channel), "the kernels' output", pinned):
        print(json.dumps(case), file=file)
