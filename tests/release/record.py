"""Records a release. TENSORAND_BIN and the `tensorand` package must be those of its commit."""

import json
import sys

from tests.differential.service import Service
from tests.harness import Server
from tests.release import bits, facts, flags, python_names, results, wire

if __name__ == "__main__":
    release = sys.argv[1]
    names = list(facts.RELEASES)
    earlier = [bits.VECTORS / facts.RELEASES[name] for name in names[: names.index(release)]]
    facts.write(release, "wire", wire.facts())
    facts.write(release, "flags", flags.facts())
    facts.write(release, "python", python_names.facts())
    with Server() as server:
        facts.write(release, "results", results.facts(server))
        source, pinned = f"release {len(earlier) + 1}", bits.pinned_in(earlier)
        cases = bits.cases(server.stub, Service(server.channel), source, pinned)
        lines = "".join(json.dumps(case) + "\n" for case in cases)
        (bits.VECTORS / facts.RELEASES[release]).write_text(lines)
