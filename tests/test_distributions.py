"""A distribution that is missing from Python or from the manual, or differs there, fails here."""

import inspect

import pytest
import tensorand
from tensorand.v1 import tensor_pb2

from tests.harness import ROOT

FIELDS = tensor_pb2.TensorSpec.DESCRIPTOR.oneofs_by_name["distribution"].fields[:]


@pytest.mark.parametrize("field", FIELDS, ids=lambda field: field.name)
def test_python_has_its_parameters_and_defaults(field, cli):
    method = getattr(tensorand.spec, field.name)
    _, *parameters, _ = inspect.signature(method).parameters
    assert parameters == [one.name.removesuffix("_inclusive") for one in field.message_type.fields]
    assert hasattr(tensorand.spec, f"{field.name}_like")

    required = {"high": 9} if field.name == "randint" else {}
    flags = [f"--{name}={value}" for name, value in required.items()]
    expected = cli.raw("draw", field.name, "--shape=3,4", "--seed=1", "--out=-", *flags)
    with tensorand.Client(cli.environment["TENSORAND_SERVER"]) as client:
        assert client.draw(method((3, 4), seed=1, **required)).tobytes() == expected


@pytest.mark.parametrize("field", FIELDS, ids=lambda field: field.name)
def test_the_manual_lists_it(field):
    assert f"| `{field.name}(shape" in (ROOT / "docs/python.md").read_text()
    assert f"| `{field.name.replace('_', '-')}` |" in (ROOT / "docs/cli.md").read_text()
