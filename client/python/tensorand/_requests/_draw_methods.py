"""What is added to a distribution's one method: its `_like` form, and a check of its order."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Concatenate, NamedTuple, ParamSpec, Protocol, TypeVar, cast

from tensorand._core._arguments import SHAPE_COMES_FIRST
from tensorand._core._errors import HabitWarning

_P = ParamSpec("_P")
_Method = TypeVar("_Method", bound=Callable[..., Any])


class Like(NamedTuple):
    """Stands in a shape's place."""

    tensors: Any


class _LikeMethod(Protocol[_P]):
    def __call__(self, like: Any, *args: _P.args, **kwargs: _P.kwargs) -> Any: ...
    def __get__(self, owner: object, _: type) -> _LikeMethod[_P]: ...


def like(method: Callable[Concatenate[Any, Any, _P], Any]) -> _LikeMethod[_P]:
    def draw_like(self: Any, like: Any, *args: _P.args, **kwargs: _P.kwargs) -> Any:
        return method(self, Like(() if like is None else like), *args, **kwargs)

    signature = inspect.signature(method)
    this, shape, *rest = signature.parameters.values()
    examples = shape.replace(name="like", default=shape.empty, annotation="Any")
    draw_like.__dict__["__signature__"] = signature.replace(parameters=[this, examples, *rest])
    draw_like.__name__ = f"{method.__name__}_like"
    draw_like.__qualname__ = f"{method.__qualname__}_like"
    draw_like.__doc__ = f"`{method.__name__}`, like a tensor or a list of them."
    return cast("_LikeMethod[_P]", draw_like)


def reads_as_numpys(name: str, first: Any = None, second: Any = None, third: Any = None) -> bool:
    if not (isinstance(first, Integral) and isinstance(second, Real)):
        return False
    if first == 0:
        return True
    if name in ("exponential", "poisson"):
        return isinstance(second, Integral) and int(second) > int(first)
    least = int(first) if name in ("uniform", "randint") else 0
    return isinstance(third, Integral) and int(third) > int(first) and float(second) > least


def _listed(args: tuple[Any, ...]) -> str:
    return ", ".join(map(str, args))


def _as_meant(name: str, args: tuple[Any, ...]) -> str:
    """NumPy's call with these arguments, written as ours."""
    count = 1 if name in ("exponential", "poisson") else 2
    inverse = "1 / " if name == "exponential" else ""
    return f"{name}({args[count:]}, {inverse}{_listed(args[:count])})"


def numpy_order_checked(method: _Method) -> _Method:
    """Refuses positional arguments that would be a likelier call of NumPy's function."""
    name = method.__name__

    @functools.wraps(method)
    def checked(self: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) > 1 and reads_as_numpys(name, *args[:3]):
            raise HabitWarning(
                f"shape: {SHAPE_COMES_FIRST}; write it as a tuple, as in "
                f"{_as_meant(name, args)} or {name}({(args[0],)}, {_listed(args[1:])})"
            )
        return method(self, *args, **kwargs)

    return cast("_Method", checked)


def check_not_items(shape: Any, draw: str, instead: str) -> None:
    if (isinstance(shape, list | range) or getattr(shape, "ndim", 0) > 0) and len(shape) > 0:
        raise HabitWarning(
            f"shape: in the argument order here {draw} takes a shape, not the items to "
            f"shuffle; write {instead}, or give the shape as a tuple",
        )
