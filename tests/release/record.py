"""Rewrites the expectations. TENSORAND_BIN and the `tensorand` package must be the release's."""

import json

from tests.differential.service import Service
from tests.harness import Server
from tests.release import bits, facts, flags, python_names, results, wire

if __name__ == "__main__":
    facts.write("wire", wire.facts())
    facts.write("flags", flags.facts())
    facts.write("python", python_names.facts())
    with Server() as server:
        facts.write("results", results.facts(server))
        cases = bits.cases(server.stub, Service(server.channel))
        bits.FILE.write_text("".join(json.dumps(case) + "\n" for case in cases))
