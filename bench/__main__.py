"""Measures Tensorand side by side with its peers, and prints each ratio beside its target."""

import argparse
import importlib
import os
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

from bench import peers
from bench.harness import Programs, Row, UnavailableError
from bench.results import TABLE_HEADER, Result, Run, save


def all_rows(programs: Programs, modules: re.Pattern[str]) -> Iterator[Row]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name.endswith("_rows") and modules.search(module.name):
            yield from importlib.import_module(f"bench.{module.name}").rows(programs)


def measure(row: Row) -> Result:
    rounds = [(row.ours(), row.theirs()) for _ in range(row.rounds)]
    # A shared host's speed can double between rounds, so a round's two figures stay together.
    ours, theirs = sorted(rounds, key=lambda pair: pair[0] / pair[1])[len(rounds) // 2]
    return Result(row.work, row.peer, row.unit, ours, theirs, row.at_least, row.at_most)


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of built programs")
    parser.add_argument("--only", type=pattern, default="", help="a regex for 'WORK | PEER'")
    parser.add_argument("--modules", type=pattern, default="", help="a regex for modules of rows")
    parser.add_argument("--json", type=Path, help="where to save the results")
    args = parser.parse_args()

    os.environ["TENSORAND_BIN"] = str(args.bin.resolve())
    run = Run(peers.describe_machine(), [])
    print(run.machine, TABLE_HEADER, sep="\n\n", flush=True)
    chosen = failed = 0
    for row in all_rows(Programs(args.bin.resolve()), args.modules):
        if not args.only.search(f"{row.work} | {row.peer}"):
            continue
        chosen += 1
        try:
            run.results.append(measure(row))
        except UnavailableError as reason:
            print(f"| {row.work} | skipped: {reason} | {row.peer} | | | | |", flush=True)
        except Exception:  # One broken row should not cost the rest of a long run.
            failed += 1
            print(f"{row.work}: {traceback.format_exc()}", file=sys.stderr)
        else:
            print(run.results[-1].table_line(), flush=True)
            if args.json:
                save([run], args.json)
    if chosen == 0:
        parser.error("--only and --modules leave no row")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
