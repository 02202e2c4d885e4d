"""The facts of the programs' commands and flags, as --help gives them."""

import re
import subprocess
import sys

from tests.harness import BIN, clean_environment
from tests.release.facts import REQUIRES

_VALUE = re.compile(r"(TEXT|U?INT|FLOAT|BYTES|TIME|ENUM)\b")
# The help of these is prose. results.py pins their defaults by what they draw.
_PARAMETERS = {"--low", "--high", "--mean", "--std", "--p", "--diag-val"}
_IN_PYTHON = {"run", "diff"}  # Their help has another form.


def _entries(text):
    """Each entry of each section, on one line."""
    for heading, body in re.findall(r"^(\S[^\n]*):\n((?: .*\n)+)", text, re.MULTILINE):
        for entry in re.split(r"\n(?= {2,12}\S)", body):
            yield heading, " ".join(entry.split())


def _flag(name, rest):
    has_value = _VALUE.match(rest) or name == "--config"  # The help shows no type for it.
    facts = {"takes a value" if has_value else "is a switch"}
    if re.match(r"[A-Z]+ (\[\S*\] )?\.\.\.", rest):
        facts.add("may be repeated")
    if choices := re.match(r"\w+:\{(\S+)\}", rest):
        facts |= {f"may be {choice}" for choice in choices[1].split(",")}
    if variable := re.search(r"\(Env:(\w+)\)", rest):
        facts.add(f"comes from {variable[1]}")
    default = re.match(r"\S+ \[(\S+)\]", rest) or re.search(
        r"\b(\d\w*) (?:if not given|by default)", rest
    )
    if default and name not in _PARAMETERS:
        facts.add(f"defaults to {default[1]}")
    return facts


def _in_python(command):
    text = subprocess.check_output([sys.executable, "-m", "tensorand", command, "-h"], text=True)
    return {f"tensorand {command}": set()} | {
        f"tensorand {command} {name}": {"takes a value" if value else "is a switch"}
        for name, value in re.findall(r"^  (-[\w-]+)( \S+)?", text, re.MULTILINE)
    }


def _takes(program, words, flags):
    """An error names the first flag that the command does not know."""
    given = [name + "=1" * ("takes a value" in facts) for name, facts in flags.items()]
    command = [BIN / program, *words, *given, "--unknown"]
    refused = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
    return "--unknown" in refused.stderr and not any(name in refused.stderr for name in flags)


def _command(program, *words, connection=None):
    """Only the program's own help lists the flags for a `connection`."""
    environment = clean_environment(HOME="~", XDG_STATE_HOME="")
    text = subprocess.check_output([BIN / program, *words, "--help"], env=environment, text=True)
    command = " ".join([program, *words])
    found, positionals = {command: set()}, 0
    if connection and _takes(program, words, connection):
        found |= {f"{command} {name}": facts for name, facts in connection.items()}
    connection = dict(connection or {})
    for heading, entry in _entries(text):
        if heading == "SUBCOMMANDS":
            if (name := entry.split()[0]) in _IN_PYTHON:
                found |= _in_python(name)
            else:
                found |= _command(program, *words, name, connection=connection)
            continue
        if heading == "POSITIONALS":
            positionals += 1
            names, rest = [f"argument {positionals}"], entry
            found[command].add(f"takes {names[0]}")
        else:
            listed, rest = re.match(r"((?:-[\w-]+,? ?)+)(.*)", entry).groups()
            names = re.findall(r"-[\w-]+", listed)
            found |= {f"{command} {name}": _flag(name, rest) for name in names}
            if heading == "Connection":
                connection |= {name: _flag(name, rest) for name in names}
        if " REQUIRED" in rest:
            found[command].add(REQUIRES + names[-1])
    return found


def facts():
    return _command("tensorand-server") | _command("tensorand")
