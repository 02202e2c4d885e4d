"""`tensorand diff`: reads two traces, lines their draws up, and says where and why they part."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from tensorand._core._errors import InvalidArgumentError
from tensorand._intercept._diff import _report
from tensorand._intercept._diff._compare import compare


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("traces", nargs=2, type=Path, metavar="TRACE")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="TEXT",
        help="leave out the draws whose library, line, module or process has this text",
    )


def main(flags: argparse.Namespace) -> int:
    comparison = compare(flags.traces[0], flags.traces[1], flags.ignore)
    if flags.json:
        print(json.dumps(_report.as_json(comparison), indent=1))
    else:
        print(_report.as_text(comparison))
    for trace in comparison.traces:
        if not trace.is_whole:
            raise InvalidArgumentError(
                f"{trace.path}: has no end, so it was cut short, or its run was killed or is still "
                "going; the report covers only what is there"
            )
    return 1 if comparison.findings else 0
