"""Rules about which part of the package may know what, checked on its source."""

import ast
from pathlib import Path

import pytest
import tensorand

PACKAGE = Path(tensorand.__file__).parent
SOURCES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text())
    for path in PACKAGE.rglob("*.py")
    if path.parent.name != "v1"
}
# Of the standard library, of NumPy and of Paddle.
OTHER_LIBRARIES = {"_asdict", "_at_fork_reinit", "_fields", "_getframe", "_name", "_replace"} | {
    "_bit_generator",
    "_is_initialized",
    "_DataLoaderIterMultiProcess",
    "_worker_loop",
}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def defined(tree):
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name
            case ast.Name(name, ast.Store()) | ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


OURS = {name for path, tree in SOURCES.items() if "_compat" not in path for name in defined(tree)}


def foreign_private_names(tree):
    """An object's class is unknown here, so a private attribute is foreign unless we define it."""
    for name in imported(tree):
        if name.startswith("torch.") and any(map(is_private, name.split("."))):
            yield name
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(_, name) | ast.Call(
                ast.Name("getattr" | "hasattr" | "setattr"), [_, ast.Constant(str(name)), *_]
            ) if is_private(name) and name not in OURS | OTHER_LIBRARIES:
                yield name


@pytest.mark.parametrize(
    "line",
    [
        "import torch._dynamo",
        "from torch.utils import _pytree",
        "torch._C.DispatchKey",
        "generator._cdata",
        "getattr(tensor, '_local_tensor', None)",
    ],
)
def test_a_private_name_is_noticed(line):
    assert list(foreign_private_names(ast.parse(line)))


def test_pytorchs_private_names_are_in_compat_alone():
    found = {
        path: names
        for path, tree in SOURCES.items()
        if not path.startswith("torch/_compat/") and (names := set(foreign_private_names(tree)))
    }
    assert found == {}


def test_interception_knows_no_framework_and_nothing_is_mocked():
    for path, tree in SOURCES.items():
        barred = {"unittest"}
        if path.startswith("_intercept/"):
            barred |= {"torch", "paddle", "jax"}
        assert not barred & {part for name in imported(tree) for part in name.split(".")}, path
