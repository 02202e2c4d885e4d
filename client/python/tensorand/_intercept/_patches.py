"""Replaces another library's attributes or entries for the length of a block."""

import contextlib
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

_ABSENT = object()


@contextlib.contextmanager
def patched(owner: Any, /, **attributes: Any) -> Iterator[None]:
    """For a module, a class or an instance. What it only inherited is inherited again after."""
    with contextlib.ExitStack() as stack:
        for name, value in attributes.items():
            old = vars(owner).get(name, _ABSENT)
            setattr(owner, name, value)
            if old is _ABSENT:
                stack.callback(delattr, owner, name)
            else:
                stack.callback(setattr, owner, name, old)
        yield


@contextlib.contextmanager
def patched_entries(table: MutableMapping[Any, Any], entries: Mapping[Any, Any]) -> Iterator[None]:
    old = {key: table[key] for key in entries if key in table}
    table.update(entries)
    try:
        yield
    finally:
        for key in entries.keys() - old.keys():
            table.pop(key, None)
        table.update(old)
