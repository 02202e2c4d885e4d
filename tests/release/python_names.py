"""The facts of the Python SDK: its public names, and how each can be called."""

import dis
import importlib
import importlib.util
import inspect
import typing

import tensorand

from tests.release.facts import REQUIRES

# The rest come only from calls.
_MADE_BY_USERS = {
    "AsyncClient",
    "Client",
    "Coo",
    "Csr",
    "Generator",
    "Shard",
    "State",
    "numpy.BitGenerator",
}
_OPAQUE = {"Spec"}
_PROTOCOLS = {
    f"__{name}__"
    for name in ("enter", "exit", "aenter", "aexit", "dlpack", "dlpack_device", "eq", "hash")
}


def _signature(function):
    facts = {"is a coroutine" if inspect.iscoroutinefunction(function) else "is a function"}
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, p in enumerate(parameters):
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            facts.add("takes *" if p.kind == p.VAR_POSITIONAL else "takes **")
            continue
        facts.add(REQUIRES + p.name if p.default is p.empty else f"{p.name}={p.default!r}")
        if p.kind != p.KEYWORD_ONLY:
            facts.add(f"{p.name} at {place}")
        if p.kind != p.POSITIONAL_ONLY:
            facts.add(f"takes {p.name}=")
    return facts


def _attributes(cls):
    """Those that the SDK's own classes define, declare, or set in their constructors."""
    names = set()
    for base in cls.__mro__:
        if base.__module__.startswith("tensorand"):
            names |= {*vars(base), *inspect.get_annotations(base)}
            if inspect.isfunction(constructor := vars(base).get("__init__")):
                steps = dis.get_instructions(constructor)
                names |= {step.argval for step in steps if step.opname == "STORE_ATTR"}
    return {name for name in names if not name.startswith("_") or name in _PROTOCOLS}


def _members(name, cls):
    for attribute in _attributes(cls):
        member = getattr(cls, attribute, None)
        if attribute in _PROTOCOLS:
            if member is not None:
                yield f"{name}.{attribute}", set()
        elif inspect.isfunction(member) or inspect.ismethod(member):
            yield f"{name}.{attribute}", _signature(member)
        else:
            yield f"{name}.{attribute}", {"is a value"}


def _is_public(cls):
    return not cls.__module__.startswith(("tensorand", "abc", "typing")) or hasattr(
        tensorand, cls.__name__
    )


def _named(name, value):
    if typing.is_typeddict(value):
        keys = {f"has {key}" for key in value.__annotations__}
        yield name, keys | {REQUIRES + key for key in value.__required_keys__}
    elif inspect.isfunction(value):
        yield name, _signature(value)
    elif inspect.isclass(value):
        bases = {
            f"derives from {base.__name__}" for base in value.__mro__[1:-1] if _is_public(base)
        }
        yield name, bases | (_signature(value) if name in _MADE_BY_USERS else set())
        if name not in _OPAQUE:
            yield from _members(name, value)
    else:
        yield from _members(name, type(value))


def facts():
    found = {}
    modules = {"": tensorand} | {
        f"{name}.": importlib.import_module(f"tensorand.{name}")
        for name in ("numpy", "paddle", "torch")
        if importlib.util.find_spec(f"tensorand.{name}")
    }
    for prefix, module in modules.items():
        for name in module.__all__:
            found.update(_named(prefix + name, getattr(module, name)))
    return found
