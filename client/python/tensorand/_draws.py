"""The distributions, once for everything that can draw."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from tensorand import _arguments, _specs
from tensorand._arguments import ShapeLike
from tensorand._draw_methods import Like, check_permuted, like, numpy_order_checked
from tensorand._errors import InvalidArgumentError
from tensorand._specs import DrawOptions, Spec
from tensorand.v1 import tensor_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Drawn = TypeVar("_Drawn")


def _reals(**values: float | None) -> dict[str, float]:
    return {name: _arguments.real(name, x) for name, x in values.items() if x is not None}


class Draws(ABC, Generic[_Drawn]):
    """Each method takes the keywords of DrawOptions. With `out=`, it fills and returns `out`.

    The `*_like` methods take a tensor, or a list of them, in place of a shape. It gives the dtype,
    device, layout and kind that the keywords leave out, and the result is of its library.
    """

    @abstractmethod
    def _draw(self, spec: Spec) -> Any: ...

    def _sample(self, shape: Any, options: DrawOptions, **distribution: Any) -> _Drawn:
        tensor = tensor_pb2.TensorSpec(**distribution)
        sizes, examples = (None, shape.tensors) if isinstance(shape, Like) else (shape, None)
        drawn: _Drawn = self._draw(_specs.for_draw(tensor, sizes, examples, options))
        return drawn

    @numpy_order_checked
    def uniform(
        self,
        shape: ShapeLike | None = None,
        low: float = 0.0,
        high: float = 1.0,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """Reals with low <= x < high; float32 by default."""
        return self._sample(shape, options, uniform=_reals(low=low, high=high))

    uniform_like = like(uniform)

    @numpy_order_checked
    def randint(
        self,
        shape: ShapeLike | None = None,
        low: int = 0,
        high: int | None = None,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """Integers with low <= x < high; int64 by default."""
        if high is None:
            raise InvalidArgumentError(f"high: is required; {_arguments.SHAPE_COMES_FIRST}")
        low = _arguments.integer("low", low)
        high = _arguments.integer("high", high, range(-(2**63), 2**63 + 1))
        if high <= low:
            raise InvalidArgumentError(f"high: {high} is exclusive, so it must be above low, {low}")
        return self._sample(shape, options, randint={"low": low, "high_inclusive": high - 1})

    randint_like = like(randint)

    @numpy_order_checked
    def normal(
        self,
        shape: ShapeLike | None = None,
        mean: float = 0.0,
        std: float = 1.0,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """float32 by default. Each part of a complex number has half of the variance."""
        return self._sample(shape, options, normal=_reals(mean=mean, std=std))

    normal_like = like(normal)

    def truncated_normal(
        self,
        shape: ShapeLike | None = None,
        mean: float = 0.0,
        std: float = 1.0,
        low: float | None = None,
        high: float | None = None,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """A normal conditioned on low <= x <= high, which are not multiples of std."""
        parameters = _reals(mean=mean, std=std, low=low, high=high)
        return self._sample(shape, options, truncated_normal=parameters)

    truncated_normal_like = like(truncated_normal)

    def bernoulli(
        self, shape: ShapeLike | None = None, p: float = 0.5, **options: Unpack[DrawOptions]
    ) -> _Drawn:
        """Ones with probability p, and zeros; bool by default."""
        return self._sample(shape, options, bernoulli=_reals(p=p))

    bernoulli_like = like(bernoulli)

    def permutation(self, shape: ShapeLike | None = None, **options: Unpack[DrawOptions]) -> _Drawn:
        """A shuffle of 0 .. n-1, where n is the number of elements; int64 by default."""
        check_permuted(shape)
        return self._sample(shape, options, permutation={})

    permutation_like = like(permutation)

    def exponential(
        self, shape: ShapeLike | None = None, rate: float = 1.0, **options: Unpack[DrawOptions]
    ) -> _Drawn:
        """Waiting times with the mean 1 / rate, which NumPy calls scale; float32 by default."""
        return self._sample(shape, options, exponential=_reals(rate=rate))

    exponential_like = like(exponential)

    def dropout(
        self,
        shape: ShapeLike | None = None,
        p: float = 0.5,
        pack: int = 0,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """Dropout's mask: zeros with probability p, and ones; bool by default."""
        parameters = {**_reals(p=p), "pack": _arguments.integer("pack", pack)}
        return self._sample(shape, options, dropout=parameters)

    dropout_like = like(dropout)

    def threshold(
        self, shape: ShapeLike | None = None, samples: int = 0, **options: Unpack[DrawOptions]
    ) -> _Drawn:
        """What PyTorch's bernoulli, or multinomial of `samples`, compares probabilities with."""
        parameters = {"samples": _arguments.integer("samples", samples)}
        return self._sample(shape, options, threshold=parameters)

    threshold_like = like(threshold)

    def bits(self, shape: ShapeLike | None = None, **options: Unpack[DrawOptions]) -> _Drawn:
        """The engine's own words, as int32."""
        return self._sample(shape, options, bits={})

    bits_like = like(bits)


class Specs(Draws[Spec]):
    """Writes a draw down, for a client's `draw`, `batch`, `reserve`, `hold` or `explain`."""

    def _draw(self, spec: Spec) -> Spec:
        return spec
