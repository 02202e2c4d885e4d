"""Between layouts and strides, which count elements."""

from collections.abc import Sequence

from tensorand.v1 import tensor_pb2


def strides(shape: Sequence[int], layout: int) -> tuple[int, ...]:
    fastest_first = list(range(len(shape)))
    if layout == tensor_pb2.LAYOUT_CHANNELS_LAST:
        fastest_first = [1, *fastest_first[:1:-1], 0]
    elif layout != tensor_pb2.LAYOUT_COLUMN_MAJOR:
        fastest_first.reverse()
    result, step = [0] * len(shape), 1
    for dimension in fastest_first:
        result[dimension] = step
        step *= max(shape[dimension], 1)
    return tuple(result)


def same_order(shape: Sequence[int], ours: Sequence[float], theirs: Sequence[float]) -> bool:
    return 0 in shape or all(
        size == 1 or one == other for size, one, other in zip(shape, ours, theirs, strict=True)
    )


def recognise(shape: Sequence[int], actual: Sequence[float]) -> tensor_pb2.Layout | None:
    """None if the elements have gaps between them, or come in another order."""
    candidates = [tensor_pb2.LAYOUT_ROW_MAJOR, tensor_pb2.LAYOUT_COLUMN_MAJOR]
    if len(shape) >= 3:
        candidates.insert(1, tensor_pb2.LAYOUT_CHANNELS_LAST)
    return next((c for c in candidates if same_order(shape, strides(shape, c), actual)), None)


def memory_order(shape: Sequence[int], actual: Sequence[float]) -> tuple[int, ...]:
    """The dimensions, slowest first, as PyTorch walks them. One that does not move stays put."""
    moving = [i for i, size in enumerate(shape) if size > 1 and actual[i] != 0]
    ordered = iter(sorted(moving, key=lambda i: (-abs(actual[i]), -shape[i])))
    return tuple(next(ordered) if i in moving else i for i in range(len(shape)))


def may_overlap(shape: Sequence[int], actual: Sequence[float]) -> bool:
    """False only if no two elements share memory."""
    reach = 1.0
    for stride, size in sorted(zip(map(abs, actual), shape, strict=True)):
        if size > 1 and stride < reach:
            return 0 not in shape
        reach += stride * (size - 1)
    return False
