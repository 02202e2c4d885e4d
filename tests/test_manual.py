"""Runs every snippet of the README and of docs/, a page at a time and in order.

A comment before a fence changes that: `file: NAME` saves it for the snippets that follow,
`excerpt: PATH` finds it in that file, and `needs: WHAT` runs it only on a machine that has that.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.harness import BIN, ROOT, clean_environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"(?:^<!-- (\w+): (.*?) -->\n)?^```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
NOT_SNIPPETS = {"text", "coefficients"}
# These are run as far as they can be by the tests of the image, the chart and the wheel, or are
# ./dev itself, so here they are only parsed.
ELSEWHERE = {"build", "cluster", "docker"}


class Shell:
    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        for target in ("out/dist", "docs", "examples", "kernels"):
            (folder / Path(target).name).symlink_to(ROOT / target)
        self.environment = clean_environment(
            PATH=f"{BIN}:{os.environ['PATH']}",
            TENSORAND_BIN=str(BIN),
            TENSORAND_SERVER=server.address,
            POCL_DEVICES="cpu",
        )

    def run(self, command, text):
        """A snippet that starts a server gets an address of its own, and loses it at its end."""
        environment = dict(self.environment)
        if re.search(r"tensorand-server .*&$", text, re.MULTILINE):
            socket = f"unix:{self.folder}/socket"
            environment |= {"TENSORAND_SERVER": socket, "TENSORAND_SERVER_LISTEN": socket}
            environment["XDG_STATE_HOME"] = str(self.folder)
        text = text.replace("127.0.0.1:50051", self.server.address)
        (script := self.folder / "snippet").write_text(text.replace("[::]:50051", "127.0.0.1:0"))
        with tempfile.TemporaryFile("w+") as output:
            options = {"stdout": output, "stderr": output, "start_new_session": True}
            process = subprocess.Popen(
                [*command, script], cwd=self.folder, env=environment, **options
            )
            try:
                process.wait(timeout=300)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            output.seek(0)
            printed = output.read()
        assert process.returncode == 0, f"{text}\n{printed[-3000:]}"
        return printed


def check(shell, marker, argument, language, text):
    if marker == "file":
        (shell.folder / argument).write_text(text)
    elif marker == "excerpt":
        assert text in (ROOT / argument).read_text()
    elif marker == "needs" and (argument in ELSEWHERE or "gpu:0" not in shell.server.devices()):
        assert argument in {*ELSEWHERE, "gpu"}
        shell.run(["bash", "-n"] if language == "sh" else [sys.executable, "-m", "ast"], text)
    elif language == "json":
        json.loads(text)
    elif language == "console":
        for command, expected in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
            assert shell.run(["bash", "-e"], command) == expected
    elif language not in NOT_SNIPPETS:
        shell.run({"sh": ["bash", "-e"], "python": [sys.executable]}[language], text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_snippet_runs(page, start_server):
    snippets = FENCE.findall(page.read_text())
    assert 2 * len(snippets) == page.read_text().count("```") > 0
    folder = Path(tempfile.mkdtemp())  # short enough for a socket
    shell = Shell(folder, start_server())
    for snippet in snippets:
        check(shell, *snippet)
    shutil.rmtree(folder)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
