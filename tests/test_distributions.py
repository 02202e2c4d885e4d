"""A distribution that is missing from Python or from the manual, or differs there, fails here."""

import inspect

import pytest
import tensorand
from tensorand.v1 import tensor_pb2

from tests.harness import BIN, ROOT, needs_libraries

FIELDS = tensor_pb2.TensorSpec.DESCRIPTOR.oneofs_by_name["distribution"].fields[:]
REQUIRED = {
    "randint": {"high": 9},
    "gamma": {"concentration": 2},
    "beta": {"a": 2, "b": 3},
    "poisson": {"rate": 4},
    "binomial": {"n": 9},
    "dirichlet": {"concentration": 2},
    "categorical": {"weights": [1, 2, 3]},
    "sample": {"n": 20},
    "multinomial": {"n": 9, "p": 0.25},
}


@needs_libraries
@pytest.mark.parametrize("field", FIELDS, ids=lambda field: field.name)
def test_python_has_its_parameters_and_defaults(field, cli, monkeypatch):
    monkeypatch.setenv("TENSORAND_BIN", str(BIN))
    method = getattr(tensorand.spec, field.name)
    _, *parameters, _ = inspect.signature(method).parameters
    names = [one.name for one in field.message_type.fields if not one.name.endswith("_unsigned")]
    assert parameters == [name.removesuffix("_inclusive") for name in names]
    assert hasattr(tensorand.spec, f"{field.name}_like")

    required = REQUIRED.get(field.name, {})
    flags = [f"--{name}={value}" for name, value in required.items()]
    stream = "numpy" if field.name == "multinomial" else "native"
    source = ["--seed=1", f"--stream={stream}"]
    expected = cli.raw("draw", field.name, "--shape=3,4", *source, "--out=-", *flags)
    with tensorand.Client(cli.environment["TENSORAND_SERVER"]) as client:
        assert client.draw(method((3, 4), seed=1, stream=stream, **required)).tobytes() == expected
    assert (
        getattr(tensorand.Generator(1, stream), field.name)((3, 4), **required).tobytes()
        == expected
    )


@pytest.mark.parametrize("field", FIELDS, ids=lambda field: field.name)
def test_the_manual_lists_it(field):
    assert f"| `{field.name}(shape" in (ROOT / "docs/python.md").read_text()
    assert f"| `{field.name.replace('_', '-')}` |" in (ROOT / "docs/cli.md").read_text()
