"""Each distribution against SciPy's, which must accept ours and reject a planted bias."""

import numpy as np
import pytest
import tensorand
from scipy import special, stats

N = 200_000
ACCEPTED, REJECTED = 1e-4, 1e-6


def draw(name, dtype, shape=(N,), **parameters):
    return np.asarray(getattr(tensorand.Generator(2026), name)(shape, dtype=dtype, **parameters))


def cell_fit(values, edges, masses_below):
    """Chi-squared over cells that end at the edges, so that rounding and ties do no harm."""
    expected = np.diff([0, *masses_below, 1]) * len(values)
    seen = np.bincount(np.searchsorted(edges, values), minlength=len(expected))
    assert len(expected) > 1
    assert expected.min() > 5
    return stats.chisquare(seen, expected).pvalue


def fit(values, law):
    edges = np.unique(law.ppf([1e-4, 1e-3, *np.linspace(0.02, 0.98, 49), 0.999, 0.9999]))
    if values.dtype.kind == "f":  # halfway between two of the dtype's values
        near = np.unique(edges.astype(values.dtype))
        edges = near / 2 + np.nextafter(near, np.inf).astype(float) / 2
        edges = edges[(edges > 1e-35) | (edges < 0)]
    below = law.cdf(edges)
    kept = (np.diff([0, *below]) > 5e-5) & (below < 1 - 5e-5)
    return cell_fit(values, edges[kept], below[kept])


CONTINUOUS = [
    *[
        ("gamma", {"concentration": a, "scale": s}, stats.gamma(a, scale=s))
        for a, s in [
            (0.02, 1),
            (0.3, 5),
            (0.999, 1),
            (1, 1),
            (2.5, 1e-20),
            (77, 1),
            (1e6, 1),
            (1e11, 1e9),
        ]
    ],
    *[
        ("beta", {"a": a, "b": b}, stats.beta(a, b))
        for a, b in [
            (0.03, 0.05),
            (0.5, 0.5),
            (0.2, 7),
            (1, 1),
            (2, 5),
            (1e5, 3e5),
            (2, 1e9),
            (40, 0.7),
        ]
    ],
    *[
        ("log_normal", {"mean": m, "std": s}, stats.lognorm(s, scale=np.exp(m)))
        for m, s in [(0, 1), (-3, 8), (60, 1e-4)]
    ],
    ("gumbel", {"loc": -2, "scale": 3}, stats.gumbel_r(-2, 3)),
    ("gumbel", {"loc": 0, "scale": 1e30}, stats.gumbel_r(0, 1e30)),
    ("laplace", {"loc": 5, "scale": 0.1}, stats.laplace(5, 0.1)),
    ("cauchy", {"loc": 0, "scale": 1}, stats.cauchy(0, 1)),
    ("cauchy", {"loc": -3, "scale": 1e20}, stats.cauchy(-3, 1e20)),
    ("slope", {"low": 0.1, "high": 0.4}, stats.uniform(0.1, 0.3)),
    ("exponential", {"rate": 1e-20}, stats.expon(scale=1e20)),
]
COUNTS = [
    *[("geometric", {"p": p}, stats.geom(p)) for p in (0.4, 0.01, 1e-12)],
    *[
        ("poisson", {"rate": rate}, stats.poisson(rate))
        for rate in (0.01, 1, 9.99, 10, 10.5, 33.3, 1e3, 1e7)
    ],
    *[
        ("binomial", {"n": n, "p": p}, stats.binom(n, p))
        for n, p in [
            (1, 0.3),
            (19, 0.5),
            (20, 0.5),
            (21, 0.52),
            (100, 0.93),
            (1000, 0.011),
            (10**6, 0.3),
            (10**12, 2e-11),
            (10**15, 3e-15),
        ]
    ],
]
CASES = [(*case, dtype) for case in CONTINUOUS for dtype in ("float32", "float64")]
CASES += [(*case, "int64") for case in COUNTS]


@pytest.mark.parametrize(
    ("name", "parameters", "law", "dtype"),
    CASES,
    ids=[f"{c[0]}-{[*c[1].values()]}-{c[3]}" for c in CASES],
)
def test_it_has_scipys_distribution(name, parameters, law, dtype):
    values = draw(name, dtype, **parameters)
    assert fit(values, law) > ACCEPTED
    biased = values.copy()
    if law.cdf(0) > 0.9 and dtype == "int64":
        biased[: N // 5] = 0
    else:
        biased[: N // 25] = np.sort(values)[: N // 2 : 12][: N // 25]
    assert fit(biased, law) < REJECTED


@pytest.mark.parametrize(
    ("name", "parameters", "mean", "variance"),
    [
        ("poisson", {"rate": 9.2e18}, int(9.2e18), 9.2e18),
        ("binomial", {"n": 2**63 - 1, "p": 0.25}, 2**61, 2**63 * 3 / 16),
        ("binomial", {"n": 2**62, "p": 1 - 2**-30}, 2**62 - 2**32, 2**32),
    ],
)
def test_huge_counts_are_normal_down_to_their_last_digits(name, parameters, mean, variance):
    values = draw(name, "int64", **parameters)
    standard = (values - mean) / variance**0.5
    assert stats.kstest(standard, "norm").pvalue > ACCEPTED
    assert stats.kstest(standard + 0.02, "norm").pvalue < REJECTED
    assert stats.chisquare(np.bincount(values % 64)).pvalue > ACCEPTED
    assert stats.chisquare(np.bincount(values // 2 * 2 % 64, minlength=64)).pvalue < REJECTED


def test_a_huge_gamma_is_normal():
    standard = (draw("gamma", "float64", concentration=1e24) - 1e24) / 1e12
    assert stats.kstest(standard, "norm").pvalue > ACCEPTED
    assert stats.kstest(standard * 1.03, "norm").pvalue < REJECTED


@pytest.mark.parametrize(("dtype", "a"), [("float32", 1e-3), ("float64", 1e-4)])
def test_a_tiny_gamma_is_right_down_to_the_least_normal_number(dtype, a):
    values = draw("gamma", dtype, concentration=a)
    edges = np.geomspace(float(np.finfo(dtype).tiny), 1e-3, 12)
    assert cell_fit(values, edges, special.gammainc(a, edges)) > ACCEPTED
    assert cell_fit(values, edges, special.gammainc(1.1 * a, edges)) < REJECTED


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("tiny", [1e-12, 1e-300])
def test_vanishing_concentrations_choose_a_corner_in_proportion(dtype, tiny):
    beta = draw("beta", dtype, a=tiny, b=3 * tiny)
    shares = draw("dirichlet", dtype, (N, 2), concentration=[tiny, 3 * tiny])
    for values in (beta, shares[:, 0]):
        assert set(values) == {0, 1}
        assert stats.binomtest(int(values.sum()), N, 0.25).pvalue > ACCEPTED
        assert stats.binomtest(int(values.sum()), N, 0.26).pvalue < REJECTED


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("weights", [[0.5, 2, 7], [0.05, 0.1, 0.02], [1e4, 1, 3e4]])
def test_dirichlet_has_beta_margins_and_an_independent_rest(dtype, weights):
    shares = draw("dirichlet", dtype, (N, 3), concentration=weights)
    assert np.abs(shares.sum(1, float) - 1).max() < 2 * np.finfo(dtype).eps
    for column, a in zip(shares.T, weights, strict=True):
        assert fit(column, stats.beta(a, sum(weights) - a)) > ACCEPTED
        assert fit(column, stats.beta(1.05 * a, sum(weights) - a)) < REJECTED
    rows = shares[(shares[:, 0] < 0.99)].astype(float)
    assert stats.spearmanr(rows[:, 0], rows[:, 1] / rows[:, 1:].sum(1)).pvalue > ACCEPTED


def test_categorical_follows_its_weights():
    weights = np.array([3, 0, 0.5, 1e-3, 7, 0, 2])
    seen = np.bincount(draw("categorical", "int64", weights=weights * 1e300), minlength=7)
    assert not seen[weights == 0].any()
    for bias, holds in ((1, True), (1.05, False)):
        expected = (weights * [bias, 1, 1, 1, 1, 1, 1])[weights > 0]
        p = stats.chisquare(seen[weights > 0], expected / expected.sum() * N).pvalue
        assert p > ACCEPTED if holds else p < REJECTED


def test_categorical_without_replacement_draws_one_after_another():
    w = np.array([1, 2, 3, 10.0]) / 16
    pairs = draw("categorical", "int64", (N, 2), weights=w, replace=False)
    seen = np.bincount(pairs @ [4, 1], minlength=16).reshape(4, 4)
    assert not seen.diagonal().any()
    apart = ~np.eye(4, dtype=bool)
    in_turn, redrawn = np.outer(w / (1 - w), w)[apart], np.outer(w, w)[apart]
    assert stats.chisquare(seen[apart], in_turn * N).pvalue > ACCEPTED
    assert stats.chisquare(seen[apart], redrawn / redrawn.sum() * N).pvalue < REJECTED


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("gamma", {"concentration": [0.5, 3]}),
        ("poisson", {"rate": [3, 30]}),
        ("beta", {"a": [1, 2], "b": 1}),
        ("randint", {"high": [9, 2**40]}),
    ],
)
def test_neighbours_with_other_parameters_are_independent(name, parameters):
    values = draw(name, None, (N, 2), **parameters)
    for first, second in (values.T, (values[1:, 0], values[:-1, 1])):
        assert stats.spearmanr(first, second).pvalue > ACCEPTED
    leaky = np.where(
        np.arange(N) % 30,
        values[:, 1],
        np.sort(values[:, 1])[stats.rankdata(values[:, 0], "ordinal").astype(int) - 1],
    )
    assert stats.spearmanr(values[:, 0], leaky).pvalue < REJECTED
