"""Gathers the manual's pages, and writes the reference from the code and the built programs."""

import collections
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_LINK = re.compile(r"\[([^]]*)\]\((?!http|#)([^)#\s]+)(#[^)\s]*)?\)")
_MODULES = ("tensorand", "tensorand.torch", "tensorand.paddle", "tensorand.numpy")
_LIBRARIES = {
    "cinn": "Paddle's CINN",
    "jax": "JAX",
    "native": "no other library",
    "numpy": "NumPy",
    "paddle": "Paddle",
    "paddle-xpu": "Paddle's rules, but not the hardware's values",
    "python": "Python's `random`",
    "torch": "PyTorch",
    "triton": "Triton",
}
_Kernels = dict[str, list[dict[str, str]]]  # by distribution
_LANGUAGES = {".cc": "cpp", ".h": "cpp", ".hpp": "cpp", ".proto": "protobuf"}


def _listing(file: Path, level: str = "##") -> str:
    language = _LANGUAGES.get(file.suffix, file.suffix[1:])
    return f"{level} {file.relative_to(ROOT)}\n\n`````{language}\n{file.read_text('utf-8')}`````\n"


def _printed(*command: str | Path) -> str:
    """`run` and `diff` need the Python package."""
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH")}
    return subprocess.check_output(command, text=True, env={"HOME": "~", "COLUMNS": "100", **kept})


def _helps(program: Path, *words: str) -> Iterator[str]:
    text = _printed(program, *words, "--help").replace(str(program), program.name)
    shown = text.partition("Every command takes")[0] if words else text
    yield f"## {' '.join([program.name, *words])}\n\n```text\n{shown.strip()}\n```\n"
    for name in re.findall(r"^  (\S+)", text.partition("SUBCOMMANDS:")[2], re.MULTILINE):
        if name != "help":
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


def _releases(programs: Path, stream: str) -> list[str]:
    """The registry lists them when it refuses another. The first is the bare name's."""
    command = [str(programs / "tensorand"), "draw", "bits", "--shape=1", "--local", "--seed=0"]
    refused = subprocess.run(
        [*command, f"--stream={stream}@0"], capture_output=True, text=True, check=False
    )
    return re.findall(rf"{stream}@([\d.]+)", refused.stderr.split("there is")[1])


def _summary(programs: Path, stream: str, distributions: _Kernels) -> str:
    releases = _releases(programs, stream)
    in_order = sorted(releases, key=lambda release: [*map(int, release.split("."))])
    on_gpu = {
        name for name, its in distributions.items() for one in its if one["backend"] == "cuda"
    }
    cells = (
        f"[`{stream}`](#{stream})",
        _LIBRARIES.get(stream) or _LIBRARIES[stream.partition("-")[0]],
        ", ".join(f"**{one}**" if one == releases[0] else one for one in in_order),
        f"{len(distributions)}",
        f"{len(on_gpu)}",
    )
    return f"| {' | '.join(cells)} |"


def _streams(programs: Path) -> Iterator[str]:
    streams: dict[str, _Kernels] = collections.defaultdict(dict)
    for kernel in _kernels(programs):
        streams[kernel["stream"]].setdefault(kernel["distribution"], []).append(kernel)
    yield (
        "This page is made from the server's registry. A stream's bare name stands for the release "
        "in bold, and a name such as `torch-cpu@2.11` for another. "
        "[Framework streams](../docs/framework-streams.md#what-matches) and "
        "[NumPy and JAX](../docs/numpy-and-jax.md) say how closely each draw matches.\n\n"
        "| Stream | Follows | Releases | Distributions | Of those, with a GPU kernel |\n"
        "|---|---|---|--:|--:|"
    )
    yield from (_summary(programs, name, its) for name, its in streams.items() if "@" not in name)
    yield "\nA release is listed below only if it has kernels of its own.\n"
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
    shutil.copy(ROOT / "tools/site.css", site)
    manual = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").iterdir()]
    for page in manual:
        if page.suffix == ".md":
            _copy_page(page, site, manual)
    for name, parts in _reference(programs).items():
        _write(site / f"reference/{name}.md", "\n".join(parts))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
