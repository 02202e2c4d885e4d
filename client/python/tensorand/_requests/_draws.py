"""The distributions, once for everything that can draw."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from tensorand._core import _arguments
from tensorand._core._arguments import ShapeLike
from tensorand._core._errors import InvalidArgumentError
from tensorand._requests import _parameters, _specs
from tensorand._requests._draw_methods import Like, check_not_items, like, numpy_order_checked
from tensorand._requests._specs import DrawOptions, Spec

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Drawn = TypeVar("_Drawn")


class _Tensor(Protocol):
    @property
    def ndim(self) -> int: ...


# A number, or a tensor of them that is broadcast to the shape.
Reals = float | Sequence[Any] | _Tensor
Integers = int | Sequence[Any] | _Tensor


class Draws(ABC, Generic[_Drawn]):
    """Each method takes the keywords of DrawOptions. With `out=`, it fills and returns `out`.

    With no dtype, a draw has the one that its stream's library gives.

    The `*_like` methods take a tensor, or a list of them, in place of a shape. It gives the dtype,
    device, layout and kind that the keywords leave out, and the result is of its library.
    """

    @abstractmethod
    def _draw(self, spec: Spec) -> Any: ...

    def _sample(self, name: str, shape: Any, options: DrawOptions, **parameters: Any) -> _Drawn:
        tensor = _parameters.to_proto(name, parameters)
        sizes, examples = (None, shape.tensors) if isinstance(shape, Like) else (shape, None)
        if shape is None and (options.get("out") is None or options.get("select") is not None):
            sizes = _parameters.joint_shape(name, parameters)
        drawn: _Drawn = self._draw(_specs.for_draw(tensor, sizes, examples, options))
        return drawn

    @numpy_order_checked
    def uniform(
        self,
        shape: ShapeLike | None = None,
        low: Reals = 0.0,
        high: Reals = 1.0,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """Reals with low <= x < high."""
        return self._sample("uniform", shape, options, low=low, high=high)

    uniform_like = like(uniform)

    @numpy_order_checked
    def randint(
        self,
        shape: ShapeLike | None = None,
        low: Integers = 0,
        high: Integers | None = None,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """Integers with low <= x < high."""
        if high is None:
            raise InvalidArgumentError(f"high: is required; {_arguments.SHAPE_COMES_FIRST}")
        if isinstance(low, Integral) and isinstance(high, Integral) and int(high) <= int(low):
            raise InvalidArgumentError(f"high: {high} is exclusive, so it must be above low, {low}")
        return self._sample("randint", shape, options, low=low, high=high)

    randint_like = like(randint)

    @numpy_order_checked
    def normal(
        self,
        shape: ShapeLike | None = None,
        mean: Reals = 0.0,
        std: Reals = 1.0,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """Each part of a complex number has half of the variance."""
        return self._sample("normal", shape, options, mean=mean, std=std)

    normal_like = like(normal)

    def truncated_normal(
        self,
        shape: ShapeLike | None = None,
        mean: Reals = 0.0,
        std: Reals = 1.0,
        low: Reals | None = None,
        high: Reals | None = None,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """A normal conditioned on low <= x <= high, which are not multiples of std."""
        return self._sample(
            "truncated_normal", shape, options, mean=mean, std=std, low=low, high=high
        )

    truncated_normal_like = like(truncated_normal)

    def bernoulli(
        self, shape: ShapeLike | None = None, p: Reals = 0.5, **options: Unpack[DrawOptions]
    ) -> _Drawn:
        """Ones with probability p, and zeros; bool by default."""
        return self._sample("bernoulli", shape, options, p=p)

    bernoulli_like = like(bernoulli)

    def permutation(self, shape: ShapeLike | None = None, **options: Unpack[DrawOptions]) -> _Drawn:
        """A shuffle of 0 .. n-1, where n is the number of elements."""
        check_not_items(shape, "a permutation", "items[permutation(len(items))]")
        return self._sample("permutation", shape, options)

    permutation_like = like(permutation)

    @numpy_order_checked
    def exponential(
        self, shape: ShapeLike | None = None, rate: Reals = 1.0, **options: Unpack[DrawOptions]
    ) -> _Drawn:
        """Waiting times with the mean 1 / rate, which NumPy calls scale."""
        return self._sample("exponential", shape, options, rate=rate)

    exponential_like = like(exponential)

    def dropout(
        self,
        shape: ShapeLike | None = None,
        p: Reals = 0.5,
        pack: int = 0,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """Dropout's mask: zeros with probability p, and ones; bool by default."""
        return self._sample("dropout", shape, options, p=p, pack=pack)

    dropout_like = like(dropout)

    def flash_attention_dropout(
        self, shape: ShapeLike | None = None, p: float = 0.5, **options: Unpack[DrawOptions]
    ) -> _Drawn:
        """FlashAttention's mask, of the shape [..., queries, keys]. On `native`, dropout's."""
        return self._sample("flash_attention_dropout", shape, options, p=p)

    flash_attention_dropout_like = like(flash_attention_dropout)

    def efficient_attention_dropout(
        self, shape: ShapeLike | None = None, p: float = 0.5, **options: Unpack[DrawOptions]
    ) -> _Drawn:
        """As `flash_attention_dropout`, for PyTorch's memory-efficient kernel."""
        return self._sample("efficient_attention_dropout", shape, options, p=p)

    efficient_attention_dropout_like = like(efficient_attention_dropout)

    def cudnn_attention_dropout(
        self, shape: ShapeLike | None = None, p: float = 0.5, **options: Unpack[DrawOptions]
    ) -> _Drawn:
        """As `flash_attention_dropout`, for cuDNN's kernel on Hopper cards."""
        return self._sample("cudnn_attention_dropout", shape, options, p=p)

    cudnn_attention_dropout_like = like(cudnn_attention_dropout)

    def threshold(
        self, shape: ShapeLike | None = None, samples: int = 0, **options: Unpack[DrawOptions]
    ) -> _Drawn:
        """What PyTorch's bernoulli, or multinomial of `samples`, compares probabilities with."""
        return self._sample("threshold", shape, options, samples=samples)

    threshold_like = like(threshold)

    def bits(self, shape: ShapeLike | None = None, **options: Unpack[DrawOptions]) -> _Drawn:
        """The engine's own words."""
        return self._sample("bits", shape, options)

    bits_like = like(bits)

    @numpy_order_checked
    def gamma(
        self,
        shape: ShapeLike | None = None,
        concentration: Reals | None = None,
        scale: Reals = 1.0,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """With the mean concentration * scale."""
        return self._sample("gamma", shape, options, concentration=concentration, scale=scale)

    gamma_like = like(gamma)

    @numpy_order_checked
    def beta(
        self,
        shape: ShapeLike | None = None,
        a: Reals | None = None,
        b: Reals | None = None,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """From 0 to 1, with the mean a / (a + b); float32 by default."""
        return self._sample("beta", shape, options, a=a, b=b)

    beta_like = like(beta)

    @numpy_order_checked
    def poisson(
        self,
        shape: ShapeLike | None = None,
        rate: Reals | None = None,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """Counts with the mean `rate`; int64 by default."""
        return self._sample("poisson", shape, options, rate=rate)

    poisson_like = like(poisson)

    def binomial(
        self,
        shape: ShapeLike | None = None,
        n: Integers | None = None,
        p: Reals = 0.5,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """How many of n trials succeed; int64 by default."""
        return self._sample("binomial", shape, options, n=n, p=p)

    binomial_like = like(binomial)

    @numpy_order_checked
    def log_normal(
        self,
        shape: ShapeLike | None = None,
        mean: Reals = 0.0,
        std: Reals = 1.0,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """e to the power of a normal with this mean and deviation; float32 by default."""
        return self._sample("log_normal", shape, options, mean=mean, std=std)

    log_normal_like = like(log_normal)

    @numpy_order_checked
    def gumbel(
        self,
        shape: ShapeLike | None = None,
        loc: Reals = 0.0,
        scale: Reals = 1.0,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """The distribution of a maximum, with the mode `loc`; float32 by default."""
        return self._sample("gumbel", shape, options, loc=loc, scale=scale)

    gumbel_like = like(gumbel)

    @numpy_order_checked
    def laplace(
        self,
        shape: ShapeLike | None = None,
        loc: Reals = 0.0,
        scale: Reals = 1.0,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """An exponential with a random sign; float32 by default."""
        return self._sample("laplace", shape, options, loc=loc, scale=scale)

    laplace_like = like(laplace)

    def cauchy(
        self,
        shape: ShapeLike | None = None,
        loc: Reals = 0.0,
        scale: Reals = 1.0,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """The tangent of a uniform angle, with the median `loc`; float32 by default."""
        return self._sample("cauchy", shape, options, loc=loc, scale=scale)

    cauchy_like = like(cauchy)

    def geometric(
        self, shape: ShapeLike | None = None, p: Reals = 0.5, **options: Unpack[DrawOptions]
    ) -> _Drawn:
        """The number of the first trial that succeeds, from 1; int64 by default."""
        return self._sample("geometric", shape, options, p=p)

    geometric_like = like(geometric)

    def slope(
        self,
        shape: ShapeLike | None = None,
        low: float = 1 / 8,
        high: float = 1 / 3,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """Uniform values, rounded as PyTorch's rrelu rounds its slopes; float32 by default."""
        return self._sample("slope", shape, options, low=low, high=high)

    slope_like = like(slope)

    def dirichlet(
        self,
        shape: ShapeLike | None = None,
        concentration: Reals | None = None,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """Shares that sum to 1 along the last dimension; float32 by default."""
        return self._sample("dirichlet", shape, options, concentration=concentration)

    dirichlet_like = like(dirichlet)

    def categorical(
        self,
        shape: ShapeLike | None = None,
        weights: Reals | None = None,
        replace: bool = True,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """Indices into a row of weights; int64 by default. The last dimension has the samples."""
        return self._sample("categorical", shape, options, weights=weights, replace=replace)

    categorical_like = like(categorical)

    def sample(
        self,
        shape: ShapeLike | None = None,
        n: int | None = None,
        shuffle: bool = True,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """Integers from 0 below n, no two of which are the same; int64 by default."""
        check_not_items(shape, "a sample", "items[sample(k, len(items))]")
        return self._sample("sample", shape, options, n=n, shuffle=shuffle)

    sample_like = like(sample)

    def multinomial(
        self,
        shape: ShapeLike | None = None,
        n: Integers | None = None,
        p: Reals | None = None,
        **options: Unpack[DrawOptions],
    ) -> _Drawn:
        """How many of n trials fall in each category of the last dimension, on NumPy's streams."""
        if p is None and n is not None:
            raise InvalidArgumentError(f"p: is required; {_arguments.SHAPE_COMES_FIRST}")
        return self._sample("multinomial", shape, options, n=n, p=p)

    multinomial_like = like(multinomial)


class Specs(Draws[Spec]):
    """Writes a draw down, for a client's `draw`, `batch`, `reserve`, `hold` or `explain`."""

    def _draw(self, spec: Spec) -> Spec:
        return spec
