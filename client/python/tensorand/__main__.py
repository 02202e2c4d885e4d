"""`tensorand run` and `tensorand diff`, which the command-line program hands over to Python."""

import argparse
import atexit
import contextlib
import dataclasses
import importlib.util
import os
import runpy
import sys

import tensorand
from tensorand._intercept import _diff
from tensorand._intercept._children import attach
from tensorand._intercept._choice import Choice, choose_for_program
from tensorand._intercept._frameworks import FRAMEWORKS
from tensorand._intercept._report import Report, say


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tensorand")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", description="Runs a PyTorch or Paddle program on a stream.")
    source = run.add_mutually_exclusive_group()
    source.add_argument(
        "--stream",
        help="native, torch-cpu, paddle-cpu, paddle-gpu:CARD, "
        "or torch-cuda:CARD to stand in for that card",
    )
    source.add_argument("--server", help="draw from this server's generator instead")
    run.add_argument("--namespace", help="on the server")
    run.add_argument("--run", help="with --server, a name that the ranks of one job share")
    run.add_argument("--cpu", help="a stream for CPU tensors alone")
    run.add_argument("--cuda", help="a stream for the tensors of a GPU alone")
    run.add_argument(
        "--unserved",
        choices=["raise", "warn"],
        default="raise",
        help="with warn, the framework makes the draws that the stream lacks",
    )
    run.add_argument("--trace", help="a file in which to record every draw, for diff")
    run.add_argument("-m", dest="is_module", action="store_true", help="the program is a module")
    run.add_argument("program")
    run.add_argument("arguments", nargs=argparse.REMAINDER)
    _diff.add_arguments(commands.add_parser("diff", description="Shows where two runs part."))
    return parser


def _why_unserved(choice: Choice) -> str:
    message, gpus = "no draw came from the stream", choice.streams.get("cuda")
    if "cpu" in choice.streams or not isinstance(gpus, str):
        return message
    return f"{message}, as none was made on a GPU; --cpu={gpus} gives CPU tensors its numbers"


def _attach(flags: argparse.Namespace) -> Report | None:
    if not flags.trace and not any(map(importlib.util.find_spec, FRAMEWORKS)):
        missing = " or ".join(FRAMEWORKS)
        raise tensorand.FailedPreconditionError(f"run: {sys.executable} has no {missing}")
    stream = tensorand.Client(flags.server, flags.namespace) if flags.server else flags.stream
    options = {name: vars(flags)[name] for name in ("cpu", "cuda", "unserved", "trace", "run")}
    choice = choose_for_program(stream, **options)
    if choice.streams:
        report = Report()
        atexit.register(report.finish, _why_unserved(choice))
        choice = dataclasses.replace(choice, report=report)
    for framework in FRAMEWORKS:
        attach(framework, [choice])
    return choice.report


def _run(flags: argparse.Namespace) -> None:
    """As Python itself would."""
    sys.argv = [flags.program, *flags.arguments]
    if flags.is_module:
        runpy.run_module(flags.program, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(flags.program))
        runpy.run_path(os.path.abspath(flags.program), run_name="__main__")


def main() -> int:
    flags = _parser().parse_args()
    try:
        if flags.command == "diff":
            return _diff.main(flags)
        if not flags.is_module:
            os.stat(flags.program)
        report = _attach(flags)
    except (tensorand.Error, OSError) as error:
        say(str(error))
        return 2
    with report.unless_it_fails() if report else contextlib.nullcontext():
        _run(flags)
    return 0


if __name__ == "__main__":
    sys.exit(main())
