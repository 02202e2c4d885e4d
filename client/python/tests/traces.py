"""Makes and compares traces in the tests' own process."""

import argparse
import contextlib
import io
import json

from tensorand._intercept import _diff
from tensorand._intercept._children import passed_on
from tensorand._intercept._choice import choose


def traced(path):
    """What `tensorand run --trace` does for a program that imports no framework."""
    return passed_on("torch", choose(trace=path))


def printed(*arguments):
    parser = argparse.ArgumentParser()
    _diff.add_arguments(parser)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = _diff.main(parser.parse_args(map(str, arguments)))
    return status, output.getvalue()


def diff(*arguments):
    status, text = printed(*arguments, "--json")
    report = json.loads(text)
    assert status == (0 if report["same"] else 1) == printed(*arguments)[0]
    return report


def found(report):
    """The kind and the causes of each finding that does not just follow from another."""
    return [(one["kind"], *one["causes"]) for one in report["findings"] if not one["may_follow"]]


def draws_in(path):
    return [one for one in map(json.loads, path.read_text().splitlines()) if "draw" in one]
