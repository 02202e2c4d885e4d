"""The licences of the conda packages that are shipped with the programs.

notices.py keep ENVIRONMENT: saves them in it; conda leaves them in a cache that users clear.
notices.py print ENVIRONMENT... < LIBRARIES: prints those of the libraries and of compiled-in code.
"""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# Headers and static libraries.
_COMPILED_IN = {
    "cli11",
    "cuda-cudart-static_linux-64",
    "indicators",
    "libabseil-static",
    "nlohmann_json",
}
# GCC's libraries come with their exception to the GPL, but not with the GPL.
_GPL = Path(sys.prefix, "licenses/ld_impl_linux-64/COPYING3")
# Licences of compiled-in code that is not conda's, and which parent folder names the package.
_OTHERS = {
    "lib/python*/site-packages/nanobind-*/licenses/LICENSE": 1,
    "usr/share/doc/*/copyright": 0,
}
_PUBLIC_DOMAIN = "blessing"

_PREAMBLE = """\
Tensorand's programs and libraries contain or load the packages below, from conda-forge, PyPI or
Debian. A shared library is changed only in its names and search paths, and may be replaced with
another build. The recipe of each package, there, names its source code.
"""


def _packages(environment: Path) -> Iterator[dict[str, Any]]:
    return (json.loads(path.read_text()) for path in sorted(environment.glob("conda-meta/*.json")))


def keep(environment: Path) -> None:
    for package in _packages(environment):
        unpacked = Path(package["link"]["source"])
        if not unpacked.is_dir():
            sys.exit(f"{unpacked} is gone; delete {environment}, so that it is made again")
        if (texts := unpacked / "info/licenses").is_dir():
            shutil.copytree(texts, environment / "licenses" / package["name"])


def _notice(environment: Path, package: dict[str, Any]) -> str:
    name, terms = package["name"], package["license"]
    paths = [path for path in (environment / "licenses" / name).rglob("*") if path.is_file()]
    paths += [environment / file for file in package["files"] if file.startswith("share/licenses/")]
    if not paths and terms != _PUBLIC_DOMAIN:
        sys.exit(f"{name} comes without the text of its licence")
    if terms.startswith("GPL-3.0"):
        paths.append(_GPL)
    texts = dict.fromkeys(path.read_text(errors="replace") for path in sorted(paths))
    return "\n\n".join([f"{'=' * 80}\n{name} {package['version']} ({terms})", *texts])


def notices(environments: list[Path], libraries: set[str]) -> str:
    found, unclaimed = [_PREAMBLE], set(libraries)
    for environment in environments:
        for package in _packages(environment):
            own = libraries.intersection(file.removeprefix("lib/") for file in package["files"])
            if own & unclaimed or package["name"] in _COMPILED_IN:
                found.append(_notice(environment, package))
            unclaimed -= own
        for pattern, level in _OTHERS.items():
            for path in sorted(environment.glob(pattern)):
                name = re.sub(r"-([\d.]+)\.dist-info", r" \1", path.parents[level].name)
                found.append(f"{'=' * 80}\n{name}\n\n{path.read_text()}")
    if unclaimed:
        sys.exit(f"no package has {', '.join(sorted(unclaimed))}")
    return "\n\n".join(found)


if __name__ == "__main__":
    folders = [Path(word) for word in sys.argv[2:]]
    if sys.argv[1] == "keep":
        keep(*folders)
    else:
        sys.stdout.buffer.write(notices(folders, set(sys.stdin.read().split())).encode())
