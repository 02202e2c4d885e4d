"""Tokens and TLS keys stay out of pickles, and still reach the workers that need them."""

import asyncio
import copy
import io
import json
import pickle

import pytest
import tensorand
from tensorand import Generator, spec

from client.python.tests.checks import assert_same
from client.python.tests.test_access import SECRET, self_signed
from tests.harness import ROOT


@pytest.fixture
def tokens(tmp_path):
    token = {"name": "tests", "secret": SECRET, "namespaces": ["default"]}
    (tmp_path / "tokens.json").write_text(json.dumps({"tokens": [token]}))
    return f"--tokens={tmp_path}/tokens.json"


@pytest.fixture
def guarded(start_server, tokens, tmp_path):
    """A Client's arguments, for a server that asks for a token and a certificate."""
    certificate, key = self_signed(tmp_path, "server")
    ours, our_key = self_signed(tmp_path, "client")
    flags = [f"--tls-cert={certificate}", f"--tls-key={key}", f"--tls-client-ca={ours}"]
    files = {"tls_ca": str(certificate), "tls_cert": str(ours), "tls_key": str(our_key)}
    return {"server": start_server(tokens, *flags).address, "token": SECRET, **files}


def test_nothing_that_is_saved_or_shown_has_a_secret(guarded, tmp_path, torch):
    key = (tmp_path / "client.key").read_bytes().splitlines()[1]
    with tensorand.Client(**guarded) as client, client.hold(spec.normal(3, seed=1)) as held:
        holders = [client, client.in_namespace("a"), tensorand.AsyncClient(**guarded)]
        holders += [held, client.generator(), copy.deepcopy(client)]
        torch.save(holders, saved := io.BytesIO())
        shown = repr([holders, [vars(one) for one in holders], vars(client._connection)])
        for data in (saved.getvalue(), pickle.dumps(holders, 0), shown.encode()):
            assert SECRET.encode() not in data
            assert key not in data
        # In the process that has the secrets, a copy finds them.
        assert_same(pickle.loads(pickle.dumps(held)).read(), Generator(1).normal(3))


LOAD = """
    import os, pickle, tensorand
    with open({path!r}, "rb") as file:
        client = pickle.load(file)
    for variables in {steps!r}:
        os.environ.update(variables)
        try:
            print(client.get_state().seed)
        except tensorand.UnauthenticatedError as error:
            assert "a pickled client holds no secret" in str(error)
            print(error.field)
"""


def test_another_process_reads_the_secrets_as_a_new_client_would(guarded, tmp_path, run_python):
    def load(client, *steps):
        (path := tmp_path / "client.pickle").write_bytes(pickle.dumps(client))
        return run_python(LOAD.format(path=str(path), steps=steps)).stdout.split()

    (tmp_path / "token").write_text(SECRET)
    with tensorand.Client(**guarded | {"token": None, "token_file": tmp_path / "token"}) as client:
        client.seed(7)
        assert load(client, {}) == ["7"]
    client = tensorand.Client(**guarded)
    moved = (tmp_path / "client.key").rename(tmp_path / "moved.key")
    key = {"TENSORAND_TLS_KEY": str(moved), "TENSORAND_TLS_CERT": guarded["tls_cert"]}
    assert load(client, {}, {"TENSORAND_TOKEN": SECRET}, key) == ["token", "tls_key", "7"]


WORKERS = """
    import multiprocessing, os, tensorand
    from concurrent.futures import ProcessPoolExecutor

    def keep(client):
        global kept
        kept = client

    def seed_of(client):
        try:
            return client.get_state().seed
        except tensorand.UnauthenticatedError as error:
            return "initargs" in str(error) and error.field

    if __name__ == "__main__":
        client = tensorand.Client(**{options!r})
        client.seed(7)
        context = multiprocessing.get_context({start!r})
        with ProcessPoolExecutor(1, context) as pool:
            print(pool.submit(seed_of, client).result())
        os.remove({options!r}["tls_key"])
        with context.Pool(1, keep, [client]) as pool:
            print(pool.apply(seed_of, [client]))
"""


@pytest.mark.parametrize("start", ["fork", "spawn", "forkserver"])
def test_secrets_go_with_a_workers_start_and_not_with_its_tasks(guarded, run_python, start):
    given = run_python(WORKERS.format(options=guarded, start=start)).stdout.split()
    assert given == ["7" if start == "fork" else "token", "7"]


def test_a_loaders_spawned_workers_have_the_secrets(guarded, run_python):
    run_python(f"""
        import tensorand, torch

        class Noise(torch.utils.data.Dataset):
            def __init__(self):
                self.blocks = tensorand.Client(**{guarded!r}).generator()
            def __len__(self):
                return 2
            def __getitem__(self, i):
                return float(self.blocks.normal(()))

        if __name__ == "__main__":
            first, second = torch.utils.data.DataLoader(
                Noise(), num_workers=1, multiprocessing_context="spawn"
            )
            assert first != second
    """)


def test_pickles_of_the_first_release_work_and_lose_their_secrets(
    start_server, tokens, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    start_server(tokens, listen="unix:socket")
    stored = (ROOT / "tests/fixtures/python-0.1.0/clients.pickle").read_bytes()
    loaded = pickle.loads(stored)
    assert SECRET.encode() in stored
    assert b"PRIVATE KEY" in stored
    again = pickle.dumps(loaded)
    assert SECRET.encode() not in again
    assert b"PRIVATE KEY" not in again

    for seed in (1, 2):
        loaded["client"].seed(seed)
        assert_same(loaded["blocks"].normal(3), Generator(seed).normal(3))
    assert asyncio.run(loaded["async"].get_state()).seed == 2
    with pytest.raises(tensorand.NotFoundError, match="is not held"):
        loaded["held"].read()
