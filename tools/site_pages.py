"""Gathers the manual's pages, and writes the reference from the code and the built programs."""

import collections
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_LINK = re.compile(r"\[([^]]*)\]\((?!http|#)([^)#\s]+)(#[^)\s]*)?\)")
_MODULES = ("tensorand", "tensorand.torch", "tensorand.paddle", "tensorand.numpy")
_LANGUAGES = {".cc": "cpp", ".h": "cpp", ".hpp": "cpp", ".proto": "protobuf"}


def _listing(file: Path, level: str = "##") -> str:
    language = _LANGUAGES.get(file.suffix, file.suffix[1:])
    return f"{level} {file.relative_to(ROOT)}\n\n`````{language}\n{file.read_text('utf-8')}`````\n"


def _printed(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, env={"HOME": "~"})


def _helps(program: Path, *words: str) -> Iterator[str]:
    """Those of `run` and `diff` would need the Python package, and have pages of their own."""
    text = _printed(program, *words, "--help").replace(str(program), program.name)
    yield f"## {' '.join([program.name, *words])}\n\n```text\n{text.strip()}\n```\n"
    for name in re.findall(r"^  (\S+)", text.partition("SUBCOMMANDS:")[2], re.MULTILINE):
        if name not in ("run", "diff", "help"):
            yield from _helps(program, *words, name)


def _kernels(programs: Path) -> list[dict[str, str]]:
    command = [str(programs / "tensorand-server"), "--listen=127.0.0.1:0", "--state=memory"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout is not None
            address = server.stdout.readline().split()[-1]
            listed = _printed(programs / "tensorand", f"--server={address}", "kernels", "--json")
        finally:
            server.terminate()
    return list(json.loads(listed))


def _streams(programs: Path) -> Iterator[str]:
    yield (
        "This page lists the server's kernels. A name with `@` is another release of its library. "
        "[Framework streams](../docs/framework-streams.md#what-matches) and "
        "[NumPy and JAX](../docs/numpy-and-jax.md) say how closely each draw matches.\n"
    )
    streams: dict[str, dict[str, list[dict[str, str]]]] = collections.defaultdict(dict)
    for kernel in _kernels(programs):
        streams[kernel["stream"]].setdefault(kernel["distribution"], []).append(kernel)
    for stream, distributions in streams.items():
        yield f"## {stream}\n\n| Distribution | Runs on | Dtypes |\n|---|---|---|"
        for name, kernels in distributions.items():
            cells = (dict.fromkeys(one[key] for one in kernels) for key in ("backend", "dtype"))
            yield f"| `{name}` | {' | '.join(map(', '.join, cells))} |"
        yield ""


def _reference(programs: Path) -> dict[str, list[str]]:
    headers = sorted(ROOT.glob("client/c/tensorand_core.h*"))
    return {
        "streams": ["# What each stream draws\n", *_streams(programs)],
        "python": ["# Python names\n", *(f"::: {module}\n" for module in _MODULES)],
        "c": ["# C headers\n", *map(_listing, headers)],
        "proto": ["# The wire contract\n", *map(_listing, sorted(ROOT.glob("proto/**/*.proto")))],
        "flags": [
            "# Commands and flags\n",
            *_helps(programs / "tensorand"),
            *_helps(programs / "tensorand-server"),
        ],
    }


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8")


def _copy_page(page: Path, site: Path, manual: list[Path]) -> None:
    """A source file that it links to gets a page too. A link to a folder becomes its text."""
    top = "../" * (len(page.relative_to(ROOT).parts) - 1)

    def relink(link: re.Match[str]) -> str:
        target = (page.parent / link[2]).resolve()
        if target in manual or not target.exists():
            return link[0]
        if target.is_dir():
            return link[1]
        listing = f"source/{target.relative_to(ROOT)}.md"
        _write(site / listing, _listing(target, "#"))
        return f"[{link[1]}]({top}{listing})"

    _write(site / page.relative_to(ROOT), _LINK.sub(relink, page.read_text("utf-8")))


def main(programs: Path, site: Path) -> None:
    shutil.copytree(ROOT / "docs", site / "docs")
    manual = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").iterdir()]
    for page in manual:
        if page.suffix == ".md":
            _copy_page(page, site, manual)
    for name, parts in _reference(programs).items():
        _write(site / f"reference/{name}.md", "\n".join(parts))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
