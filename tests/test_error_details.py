"""Errors carry a google.rpc.ErrorInfo that Google's own classes read."""

import json
import subprocess

import grpc
import pytest
from google.rpc import error_details_pb2, status_pb2

from tests.calls import Space, uniform


def detail_of(error):
    """The reason and the field, after the checks that grpcio-status makes."""
    trailers = dict(error.trailing_metadata())
    status = status_pb2.Status.FromString(trailers["grpc-status-details-bin"])
    assert (status.code, status.message) == (error.code().value[0], error.details())
    info = error_details_pb2.ErrorInfo()
    (packed,) = status.details
    assert packed.Unpack(info)
    assert info.domain == "tensorand"
    return info.reason, info.metadata.get("field")


def refusal(call, **fields):
    with pytest.raises(grpc.RpcError) as caught:
        list(call(**fields))
    return detail_of(caught.value)


def test_a_bad_field_is_named_in_every_kind_of_call(space):
    assert refusal(space.Draw, tensor=uniform(-1)) == ("INVALID_FIELD", "shape")
    assert refusal(space.StreamDraw, tensor=uniform(-1)) == ("INVALID_FIELD", "shape")
    draws = [{"tensor": uniform(1)}, {"tensor": uniform(-1)}]
    assert refusal(space.DrawBatch, draws=draws) == ("INVALID_FIELD", "draws[1].shape")


def test_grpcurl_shows_the_details(server):
    request = json.dumps({"tensor": {"shape": [-1], "uniform": {}}})
    command = ["grpcurl", "-plaintext", "-d", request, server.address]
    done = subprocess.run(
        [*command, "tensorand.v1.Tensorand/Draw"], capture_output=True, text=True, timeout=60
    )
    assert json.loads(done.stderr[done.stderr.index("{") :]) == {
        "@type": "type.googleapis.com/google.rpc.ErrorInfo",
        "reason": "INVALID_FIELD",
        "domain": "tensorand",
        "metadata": {"field": "shape"},
    }


def test_an_oversized_reply_has_advice_that_fits_the_call(space):
    for call, fields, advice in [
        (space.Draw, {"tensor": uniform(2**21)}, "use a streaming call"),
        (space.DrawBatch, {"draws": [{"tensor": uniform(2**21)}]}, "split the batch"),
    ]:
        with pytest.raises(grpc.RpcError, match=advice) as caught:
            call(**fields)
        assert detail_of(caught.value) == ("REPLY_TOO_LARGE", "shape")


def test_refusals_of_access_have_reasons(start_server, tmp_path):
    token = {"name": "ci", "secret": "s" * 16, "namespaces": ["ci"]}
    (tmp_path / "tokens.json").write_text(json.dumps({"tokens": [token]}))
    stub = start_server(f"--tokens={tmp_path}/tokens.json").stub
    for secret, expected in [
        (None, ("TOKEN_MISSING", "token")),
        ("t" * 16, ("TOKEN_UNKNOWN", "token")),
        ("s" * 16, ("NAMESPACE_NOT_ALLOWED", "namespace")),
    ]:
        metadata = secret and [("authorization", f"Bearer {secret}")]
        assert refusal(Space(stub, "other", metadata).Draw, tensor=uniform(1)) == expected
