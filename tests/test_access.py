"""TLS, tokens and quotas."""

import json

import grpc
import pytest
from tensorand.v1 import service_pb2 as api

from tests.calls import MIB, Space, own_seed, uniform
from tests.certificates import issue
from tests.harness import Cli, refusal_to_start, refused

ALICE, ADMIN = "secret-of-team-a-0123456789", "secret-of-the-admin-0123456789"
TOKENS = [
    {"name": "team-a", "secret": ALICE, "namespaces": ["a", "a/*"]},
    {"name": "admin", "secret": ADMIN, "namespaces": ["*"]},
]


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    authority, stranger = issue(folder, "ca"), issue(folder, "other-ca")
    issue(folder, "server", authority)
    issue(folder, "client", authority)
    issue(folder, "stranger", stranger)
    return folder


def tls(pem, name):
    return [f"--tls-cert={pem}/{name}.pem", f"--tls-key={pem}/{name}.key"]


def token_flag(folder, tokens=TOKENS):
    (folder / "tokens.json").write_text(json.dumps({"tokens": tokens}))
    return f"--tokens={folder}/tokens.json"


def bearer(server, secret, namespace):
    return Space(server.stub, namespace, [("authorization", f"Bearer {secret}")])


def test_tls_serves_only_clients_that_trust_it(start_server, pem):
    cli = start_server(*tls(pem, "server")).cli()
    assert "cpu" in cli("devices", f"--tls-ca={pem}/ca.pem")
    for flags in ([], [f"--tls-ca={pem}/other-ca.pem"]):
        assert "is not available" in cli.error("devices", "--retry-for=0", *flags)
    assert cli.error("devices", f"--tls-ca={pem}/missing.pem").startswith("tls_ca: cannot read")


def test_mutual_tls_serves_only_the_authoritys_clients(start_server, pem):
    server = start_server(*tls(pem, "server"), f"--tls-client-ca={pem}/ca.pem")
    cli = server.cli(TENSORAND_TLS_CA=f"{pem}/ca.pem")
    assert "cpu" in cli("devices", *tls(pem, "client"))
    for flags in ([], tls(pem, "stranger")):
        assert "is not available" in cli.error("devices", "--retry-for=0", *flags)


def test_every_call_needs_a_token(start_server, tmp_path):
    server = start_server(token_flag(tmp_path))
    for method in api.DESCRIPTOR.services_by_name["Tensorand"].methods:
        request = getattr(api, method.input_type.name, api.SeedResponse)()
        send = server.channel.stream_stream(f"/tensorand.v1.Tensorand/{method.name}")
        for secret in (None, ALICE[:-1], ALICE + "0"):
            metadata = [("authorization", f"Bearer {secret}")] if secret else []
            with refused("UNAUTHENTICATED", "token:"):
                list(send(iter([request.SerializeToString()]), metadata=metadata))
    assert ALICE[:-1] not in server.log()


def test_every_call_with_a_namespace_keeps_to_the_tokens_own(start_server, tmp_path):
    server = start_server(token_flag(tmp_path))
    bearer(server, ADMIN, "ab").Seed(seed=1)
    outside, draw = bearer(server, ALICE, "ab"), {"tensor": uniform(4)}
    for method in api.DESCRIPTOR.services_by_name["Tensorand"].methods:
        fields = method.input_type.fields_by_name
        if "draw" in fields:
            arguments = {"draw": {"namespace": "ab", **draw}}
        elif "namespace" in fields:
            arguments = (
                draw if "tensor" in fields else {"draws": [draw]} if "draws" in fields else {}
            )
            arguments = {"size": 4} if "size" in fields else arguments
        else:
            continue
        with refused("PERMISSION_DENIED", 'namespace: the token "team-a" may not use "ab"'):
            if method.client_streaming:
                pages = iter([api.ImportNamespaceRequest(namespace="ab")])
                server.stub.ImportNamespace(pages, metadata=outside.metadata)
            list(getattr(outside, method.name)(**arguments))
    for name in ("a", "a/1"):
        bearer(server, ALICE, name).draw()
    assert outside.draw(source=own_seed()).size == 4
    assert outside.names() == ["a", "a/1"]
    assert bearer(server, ADMIN, "").names() == ["a", "a/1", "ab"]


def test_the_cli_sends_a_token_but_not_unencrypted_beyond_loopback(start_server, pem, tmp_path):
    server = start_server(token_flag(tmp_path), *tls(pem, "server"))
    trusting = {"TENSORAND_TLS_CA": f"{pem}/ca.pem"}
    server.cli("a", TENSORAND_TOKEN=ALICE, **trusting)("seed", 1)
    (tmp_path / "token").write_bytes(f"{ALICE}\r\n".encode("utf-8-sig"))
    server.cli("a", **trusting)("seed", 1, f"--token-file={tmp_path}/token")
    assert server.cli("a", **trusting).error("seed", 1).startswith("token:")
    # The flag is refused before anything is dialled, and the name cannot resolve.
    remote = Cli(TENSORAND_TOKEN=ALICE).error("--server=server.invalid:1", "devices")
    assert remote.startswith('token: would travel to "server.invalid:1" unencrypted')


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", "127.0.0.1.invalid:0"])
def test_listening_beyond_loopback_needs_protection(pem, tmp_path, address):
    for flags in ([], tls(pem, "server"), [token_flag(tmp_path)]):
        message = refusal_to_start(f"--listen={address}", "--state=memory", *flags)
        assert message.startswith("listen:")
        assert "--insecure" in message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'{{"tokens": [{{"secret": "{ALICE}" oops', "tokens:"),
        (f'{{"tokens": [{{"{ALICE}": 1}}]}}', "tokens:"),
        ("{}", "tokens:"),
        (json.dumps({"tokens": [TOKENS[0] | {"secret": "short"}]}), "tokens[0].secret:"),
        (json.dumps({"tokens": [TOKENS[0] | {"namespaces": []}]}), "tokens[0].namespaces:"),
        (json.dumps({"tokens": [TOKENS[0], TOKENS[1] | {"secret": ALICE}]}), "tokens[1].secret:"),
    ],
)
def test_a_bad_token_file_is_refused_without_showing_a_secret(tmp_path, text, message):
    (tmp_path / "t.json").write_text(text)
    error = refusal_to_start(
        "--listen=127.0.0.1:0", "--state=memory", f"--tokens={tmp_path}/t.json"
    )
    assert error.startswith(message)
    assert ALICE not in error


def test_a_certificate_with_the_wrong_key_is_refused(pem):
    flags = [f"--tls-cert={pem}/server.pem", f"--tls-key={pem}/client.key"]
    assert "do not match" in refusal_to_start("--listen=127.0.0.1:0", "--state=memory", *flags)


def test_a_token_has_a_quota_of_namespaces_and_of_held_bytes(start_server, tmp_path):
    tokens = [TOKENS[0] | {"max_namespaces": 1}, TOKENS[1]]
    server = start_server(token_flag(tmp_path, tokens), "--token-held-bytes=1MiB")
    draw = {"namespace": "a", "tensor": uniform(MIB // 4)}
    bearer(server, ALICE, "a").Hold(draw=draw)
    with refused("RESOURCE_EXHAUSTED", 'quota: the token "team-a" is at its limit of 1 '):
        bearer(server, ALICE, "a/2").draw()
    with refused("RESOURCE_EXHAUSTED", "server:"):
        bearer(server, ALICE, "a").Hold(draw=draw)
    bearer(server, ADMIN, "a/2").draw()
    bearer(server, ADMIN, "a").Hold(draw=draw)


def test_live_ids_are_never_evicted_to_fit_the_quota_of_stored_bytes(start_server, tmp_path):
    server = start_server(token_flag(tmp_path, [TOKENS[0] | {"max_stored_bytes": 4000}, TOKENS[1]]))
    space, recipes = bearer(server, ALICE, "a"), []

    def reserve(number):
        return space.Reserve(tensor=uniform(4), request_id=str(number))

    with pytest.raises(grpc.RpcError, match="RESOURCE_EXHAUSTED"):
        recipes.extend(map(reserve, range(1000)))
    assert len(recipes) == space.state().offset > 5
    assert list(map(reserve, range(len(recipes)))) == recipes
    bearer(server, ADMIN, "b").draw(request_id="1")
    space.DeleteNamespace(request_id="giving up is always allowed")
    assert space.names() == []
