"""Runs PyTorch's own samples and bad inputs for its random operators, on each stream.

It is a program of its own, since importing PyTorch's test suite freezes `torch.backends`.
"""

import itertools
import re
import warnings

import pytest
import torch
from tensorand.torch import UnservedError, _sources, use
from torch.testing._internal.common_methods_invocations import op_db

STREAMS = ("native", "torch-cpu", "torch-cuda:a100")
NAMES = {
    *("bernoulli", "cauchy", "exponential", "geometric", "log_normal", "multinomial", "normal"),
    *("uniform", "rand_like", "randint", "randint_like", "randn", "randn_like"),
    *("pca_lowrank", "svd_lowrank"),
    *(f"nn.functional.{name}" for name in ("rrelu", "dropout", "dropout2d", "dropout3d")),
    *(f"nn.functional.{name}alpha_dropout" for name in ("", "feature_")),
}


def result_of(operator, sample):
    first = sample.input.clone() if isinstance(sample.input, torch.Tensor) else sample.input
    results = operator(first, *sample.args, **sample.kwargs)
    return results if isinstance(results, tuple) else (results,)


def check_samples(operator, dtype):
    samples = list(operator.sample_inputs("cpu", dtype))
    plain = [result_of(operator, sample) for sample in samples]
    for stream in STREAMS:
        if dtype.is_complex and operator.name == "nn.functional.dropout" and stream != "torch-cpu":
            with use(stream), pytest.raises(UnservedError, match=f"its input is of {dtype}"):
                operator(torch.ones(2, dtype=dtype))
            continue
        with use(stream):
            ours = [result_of(operator, sample) for sample in samples]
        for got, expected in zip(itertools.chain(*ours), itertools.chain(*plain), strict=True):
            assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
            assert got.isnan().any() <= expected.isnan().any()
            if stream == "torch-cpu" and got.is_cpu:  # With a GPU, some samples ask for it.
                close = 1e-9 if got.dtype in (torch.float64, torch.complex128) else 0
                torch.testing.assert_close(got, expected, rtol=close, atol=close, equal_nan=True)
    return len(samples)


def check_errors(operator):
    cases = list(operator.error_inputs("cpu")) if operator.error_inputs_func else []
    for case in cases:
        sample = case.sample_input
        with pytest.raises(case.error_type, match=case.error_regex) as plain:
            operator(sample.input, *sample.args, **sample.kwargs)
        message = re.escape(str(plain.value).splitlines()[0])
        for stream in STREAMS:
            with use(stream), pytest.raises(plain.type, match=f"^{message}"):
                operator(sample.input, *sample.args, **sample.kwargs)
    return len(cases)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    _sources._Twister.is_own = lambda *_: False  # so that PyTorch's kernels never draw for us
    operators = [operator for operator in op_db if operator.name in NAMES]
    assert {operator.name for operator in operators} == NAMES
    samples = errors = 0
    for operator in operators:
        print(operator.full_name)
        errors += check_errors(operator)
        for dtype in sorted(operator.supported_dtypes("cpu"), key=str):
            print(operator.full_name, dtype)
            samples += check_samples(operator, dtype)
    print(samples, "samples and", errors, "bad inputs passed")
