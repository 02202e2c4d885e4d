"""Adds the generated stubs to the wheel, and the programs and kernels where they can be built."""

import os
import platform
import shutil
import subprocess
import sysconfig
import tempfile
from importlib import resources
from pathlib import Path
from typing import Any

from grpc_tools import protoc
from hatchling.builders.config import BuilderConfig
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_GLIBC = (2, 28)  # that of the sysroot in environment.yml
_NOTICES = "THIRD_PARTY_NOTICES.txt"
_COMMANDS = ("tensorand", "tensorand-server")
_MACHINES = {62: "x86_64", 183: "aarch64"}  # by their numbers in an ELF header
_COMMAND = """#!python
from tensorand._core import _programs

_programs.become({name!r})
"""


def _why_client_only() -> str | None:
    if os.environ.get("TENSORAND_CLIENT_ONLY", "").lower() not in ("", "0", "false", "no"):
        return "TENSORAND_CLIENT_ONLY is set"
    if (platform.system(), platform.machine()) == ("Linux", "aarch64"):
        return "the kernels for arm64 are in the wheel that `./dev arm64` builds on x86-64"
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return "this is not Linux on x86-64"
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "this is a free-threaded build of Python"
    library, version = platform.libc_ver()
    if library != "glibc" or tuple(map(int, version.split("."))) < _GLIBC:
        return "this system does not have glibc {}.{} or later".format(*_GLIBC)
    if not any(map(shutil.which, ("micromamba", "mamba", "conda"))):
        return "none of micromamba, mamba and conda is on PATH"
    return None


def _machine_of(library: Path) -> str:
    with library.open("rb") as file:
        return _MACHINES[int.from_bytes(file.read(20)[18:], "little")]


class Hook(BuildHookInterface[BuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        scratch = Path(self._scratch.name)
        if version == "editable":
            self._generate_stubs(Path(self.root, "client/python"))
            return
        self._generate_stubs(scratch)
        build_data["force_include"][str(scratch / "tensorand/v1")] = "tensorand/v1"

        if ready := os.environ.get("TENSORAND_WHEEL_BUNDLE"):
            self._add_bundle(Path(ready), scratch, build_data)
        elif reason := _why_client_only():
            self.app.display_warning(f"Building only the remote client: {reason}.")
        else:
            self._compile(scratch / "bundle")
            self._add_bundle(scratch / "bundle", scratch, build_data)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _generate_stubs(self, folder: Path) -> None:
        protos = Path(self.root, "proto")
        includes = [f"-I{protos}", f"-I{resources.files('grpc_tools') / '_proto'}"]
        outputs = [f"--{kind}_out={folder}" for kind in ("python", "pyi", "grpc_python")]
        sources = sorted(map(str, protos.glob("tensorand/v1/*.proto")))
        if protoc.main(["protoc", *includes, *outputs, *sources]) != 0:
            raise RuntimeError(f"protoc could not compile {protos}")

    def _compile(self, bundle: Path) -> None:
        # pip isolates this build through PYTHONPATH, which would also hide conda's own modules.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        command = ["bash", str(Path(self.root, "dev")), "wheel-bundle", str(bundle)]
        if subprocess.run(command, env=environment).returncode != 0:
            raise RuntimeError(
                "the server and the kernels could not be built, for the reason above; "
                "TENSORAND_CLIENT_ONLY=1 installs the remote client without them"
            )

    def _add_bundle(self, bundle: Path, scratch: Path, build_data: dict[str, Any]) -> None:
        machine = _machine_of(bundle / "lib/libtensorand_python.so")
        build_data["tag"] = "cp310-abi3-manylinux_{}_{}_{}".format(*_GLIBC, machine)
        build_data["pure_python"] = False
        build_data["dependencies"].append("nanobind-backend>=1.0")
        licenses = f"tensorand-{self.metadata.version}.dist-info/licenses"
        build_data["force_include"] |= {
            str(bundle / "bin"): "tensorand/_bundle/bin",
            str(bundle / "lib"): "tensorand/_bundle/lib",
            str(bundle / _NOTICES): f"{licenses}/{_NOTICES}",
        }
        for name in _COMMANDS:
            command = scratch / f"{name}.command"
            command.write_text(_COMMAND.format(name=name))
            command.chmod(0o755)
            build_data["shared_scripts"][str(command)] = name
