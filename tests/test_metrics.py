"""What an operator sees: metrics, logs, the health port, the load generator and the flags."""

import json
import re
import shutil
import subprocess
import urllib.parse
import urllib.request

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from tensorand.v1 import service_pb2_grpc

from tests.calls import MIB, Space, uniform
from tests.harness import BIN, ROOT, clean_environment, refusal_to_start, refused
from tests.postgres import free_port, wait_until

SECRET = "correct-horse-battery-staple"
PROGRAM = BIN / "tensorand-server"
MANUAL = ROOT / "docs/operations.md"


def lines_of(server, event):
    return [line for line in map(json.loads, server.log().splitlines()) if line["event"] == event]


def fetch(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, timeout=30) as reply:
        return reply.read().decode()


def samples_at(address):
    lines = fetch(f"http://{address}/metrics").splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith(("#", "exposer_")))
    return {series: float(value) for series, value in pairs}


def metrics_address(server):
    return lines_of(server, "started")[0]["metrics_listen"]


def scrape(server):
    return samples_at(metrics_address(server))


def dashboard_queries():
    dashboard = json.loads((ROOT / "deploy/grafana-dashboard.json").read_text())
    return [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]


@pytest.fixture
def observed(start_server):
    return start_server("--metrics-listen=127.0.0.1:0")


def test_metrics_count_calls_bytes_and_commits(observed):
    space = Space(observed.stub)
    space.draw(uniform(100))
    space.DrawBatch(draws=[{"tensor": uniform(5)}] * 2)
    list(space.StreamDraw(tensor=uniform(MIB)))
    space.Hold(draw={"tensor": uniform(MIB)})
    with refused("INVALID_ARGUMENT", "shape: "):
        space.draw(uniform(-1))

    expected = {
        'tensorand_calls_total{code="OK",method="Draw"}': 1,
        'tensorand_calls_total{code="INVALID_ARGUMENT",method="Draw"}': 1,
        'tensorand_call_seconds_count{method="Draw"}': 2,
        'tensorand_sent_bytes_total{device="cpu"}': 4 * (100 + 10 + MIB),
        "tensorand_commit_seconds_count": 4,
        "tensorand_held_bytes": 4 * MIB,
        "tensorand_calls_in_flight": 0,
        "tensorand_fallbacks_total": 0,
        "tensorand_store_up": 1,
    }
    samples = scrape(observed)
    assert {series: samples[series] for series in expected} == expected
    assert samples["process_resident_memory_bytes"] > 10 * MIB


def test_gauges_follow_a_stalled_stream(observed):
    stream = Space(observed.stub).StreamDraw(tensor=uniform(1 << 30))
    next(stream)
    samples = scrape(observed)
    assert samples["tensorand_streams"] == samples["tensorand_calls_in_flight"] == 1
    assert samples["tensorand_memory_used_bytes"] > 0
    stream.cancel()
    wait_until(lambda: scrape(observed)["tensorand_calls_in_flight"] == 0)
    assert scrape(observed)['tensorand_calls_total{code="CANCELLED",method="StreamDraw"}'] == 1


def test_bytes_go_to_the_device_that_made_them(start_server):
    plugin = f"--plugin={BIN / 'libtensorand_opencl.so'}"
    server = start_server("--metrics-listen=127.0.0.1:0", plugin)
    space = Space(server.stub)
    space.draw(uniform(8), source={"device": "opencl:0"})
    lacking = {"tensor": {"shape": [3], "permutation": {}}, "source": {"device": "opencl:0"}}
    space.Draw(**lacking)
    list(space.StreamDraw(**lacking))
    samples = scrape(server)
    assert samples['tensorand_sent_bytes_total{device="opencl:0"}'] == 32
    assert samples['tensorand_sent_bytes_total{device="cpu"}'] == 48
    assert samples["tensorand_fallbacks_total"] == 2


def test_no_name_that_a_client_chooses_makes_a_series(observed):
    before = scrape(observed).keys()
    for i in range(20):
        space = Space(observed.stub, f'space"{i}')
        space.draw(request_id=str(i), source={"device": f"made:{i}"}, delivery={"run_on": "cpu"})
    assert scrape(observed).keys() == before


def test_the_dashboard_and_the_manual_name_the_metrics_that_there_are(observed):
    def families(text):
        names = re.findall(r"\b(?:tensorand|process)_[a-z_]+", text)
        return {re.sub(r"_(bucket|sum|count)$", "", name) for name in names}

    served = families(" ".join(scrape(observed)))
    assert families(" ".join(dashboard_queries())) == served - {"tensorand_build_info"}
    assert families(MANUAL.read_text()) >= served


@pytest.mark.skipif(not shutil.which("prometheus"), reason="prometheus is not on PATH")
def test_prometheus_answers_every_query_of_the_dashboard(observed, tmp_path):
    job = {"job_name": "t", "static_configs": [{"targets": [metrics_address(observed)]}]}
    settings = {"global": {"scrape_interval": "200ms"}, "scrape_configs": [job]}
    (tmp_path / "prometheus.yml").write_text(json.dumps(settings))
    address = f"127.0.0.1:{free_port()}"
    space = Space(observed.stub)

    def answer(query):
        space.draw()
        with refused("INVALID_ARGUMENT", "shape: "):
            space.draw(uniform(-1))
        query = re.sub(r"\$(job|instance)", ".+", query).replace("$__rate_interval", "1m")
        reply = fetch(f"http://{address}/api/v1/query?query={urllib.parse.quote(query)}")
        return json.loads(reply)["data"]["result"]

    command = ["prometheus", f"--web.listen-address={address}"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as prometheus:
        try:
            assert any("ready to receive" in line for line in prometheus.stderr)
            for query in dashboard_queries():
                wait_until(lambda: answer(query))  # noqa: B023
        finally:
            prometheus.kill()


def test_logs_have_request_ids_and_never_a_token(start_server, tmp_path):
    tokens = tmp_path / "tokens.json"
    tokens.write_text(
        json.dumps({"tokens": [{"name": "ci", "secret": SECRET, "namespaces": ["*"]}]})
    )
    tracing = {"GRPC_TRACE": "http", "GRPC_VERBOSITY": "debug"}
    server = start_server(f"--tokens={tokens}", "--log-calls=all", environment=tracing)
    awkward = 'a"b\\\n{"event":"forged"}\u00e9'
    space = Space(server.stub, "team", [("authorization", f"Bearer {SECRET}")])
    space.draw(request_id=awkward)
    with refused("INVALID_ARGUMENT", "shape: "):
        space.draw(uniform(-1), request_id="early")
    with refused("UNAUTHENTICATED", "token: "):
        Space(server.stub, "\u00e9" * 5000, [("authorization", f"Bearer {SECRET}x")]).draw()
    server.stop()

    drawn, invalid, stranger = lines_of(server, "call")
    expected = {"method": "Draw", "code": "OK", "namespace": "team", "token_name": "ci"}
    assert drawn.items() >= (expected | {"request_id": awkward}).items()
    assert (invalid["level"], invalid["request_id"]) == ("warning", "early")
    assert stranger["code"] == "UNAUTHENTICATED"
    assert "namespace" not in stranger  # Its request was never read.
    assert (drawn["recipe"]["tensor"]["shape"], drawn["recipe"]["stream"]) == (["4"], "native")
    assert SECRET not in server.log()
    assert len(lines_of(server, "draining")) == len(lines_of(server, "stopped")) == 1


@pytest.mark.parametrize(("flags", "lines"), [([], 1), (["--log-calls=none"], 0)])
def test_only_failed_calls_are_logged_by_default(start_server, flags, lines):
    server = start_server(*flags)
    Space(server.stub).draw()
    with refused("NOT_FOUND", "index: "):
        Space(server.stub).state(index=9)
    assert len(lines_of(server, "call")) == lines


def test_a_log_that_nobody_reads_does_not_stop_the_server():
    flags = "--state=memory --listen=127.0.0.1:0 --metrics-listen=127.0.0.1:0 --log-calls=all"
    command = [PROGRAM, *flags.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=clean_environment()) as process:
        try:
            started = json.loads(process.stderr.readline())
            with grpc.insecure_channel(started["listen"]) as channel:
                for _ in range(300):
                    Space(service_pb2_grpc.TensorandStub(channel), "n" * 255).draw(timeout=30)
            assert samples_at(started["metrics_listen"])["tensorand_dropped_log_lines_total"] > 0
        finally:
            process.kill()


def test_the_health_port_says_only_whether_the_server_serves(start_server):
    server = start_server("--health-listen=127.0.0.1:0", "--drain-delay=1m")
    address = lines_of(server, "started")[0]["health_listen"]
    check = ["--check-health", f"--health-listen={address}"]
    subprocess.run([PROGRAM, *check], check=True, env=clean_environment())
    with grpc.insecure_channel(address) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert reply.status == reply.SERVING
        with refused("UNIMPLEMENTED", ""):
            Space(service_pb2_grpc.TensorandStub(channel)).draw()

    server.process.terminate()
    wait_until(lambda: lines_of(server, "draining"))
    assert refusal_to_start(*check) == "check-health: the server is not serving"
    assert Space(server.stub).draw().shape == (4,)
    server.kill()
    assert refusal_to_start(*check).startswith("check-health: ")


def test_bad_addresses_are_refused_by_name(observed):
    for flag in ["metrics-listen", "health-listen"]:
        for address in [metrics_address(observed), "127.0.0.1:port", "127.0.0.1:65536"]:
            error = refusal_to_start(
                "--state=memory", "--listen=127.0.0.1:0", f"--{flag}={address}"
            )
            assert error.lstrip("-").startswith(f"{flag}: ")


def test_a_flag_overrides_the_file_which_overrides_the_environment(start_server, tmp_path):
    file = tmp_path / "server.toml"
    file.write_bytes(
        b'\xef\xbb\xbfmemory-budget = "32MiB"\r\n# a comment\r\nmetrics-listen = "127.0.0.1:0"\r\n'
    )
    environment = {
        "TENSORAND_SERVER_MEMORY_BUDGET": "64MiB",
        "TENSORAND_SERVER_METRICS_LISTEN": "127.0.0.1:0",
    }
    for flags, budget in [
        ([], 64),
        ([f"--config={file}"], 32),
        ([f"--config={file}", "--memory-budget=16MiB"], 16),
    ]:
        server = start_server(*flags, environment=environment)
        assert scrape(server)["tensorand_memory_budget_bytes"] == budget * MIB

    file.write_text("memory_limit = 1\n")
    error = refusal_to_start("--state=memory", "--listen=127.0.0.1:0", f"--config={file}")
    assert error == "config: there is no setting memory_limit"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_the_file_may_have_any_line_ending(start_server, tmp_path, ending):
    lines = ["# a comment", 'memory-budget = "32MiB"', 'metrics-listen = "127.0.0.1:0"']
    (tmp_path / "server.toml").write_bytes(ending.join(lines).encode())
    server = start_server(f"--config={tmp_path}/server.toml")
    assert scrape(server)["tensorand_memory_budget_bytes"] == 32 * MIB


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("MEMORY_BUDGET", "plenty", "--memory-budget: "),
        ("MAX_STREAMS", "0", "--max-streams: "),
        ("LOG_CALLS", "some", "--log-calls: "),
        ("MAX_LEASE", "5", "--max-lease: "),
        ("CONFIG", "/missing.toml", "/missing.toml was not readable"),
    ],
)
def test_a_bad_variable_is_refused_and_not_passed_over(name, value, error):
    setting = {f"TENSORAND_SERVER_{name}": value}
    assert refusal_to_start("--state=memory", "--listen=127.0.0.1:0", **setting).startswith(error)


def test_the_manual_lists_every_flag():
    usage = subprocess.check_output([PROGRAM, "--help"], text=True)
    flags = set(re.findall(r"^ +(?:-\w, +)?(--[a-z-]+)", usage, re.M)) - {"--help", "--version"}
    table = MANUAL.read_text().partition("## Flags")[2]
    assert set(re.findall(r"^\| `(--[a-z-]+)", table, re.M)) == flags


@pytest.mark.parametrize(
    ("work", "method", "size"),
    [("draw", "Draw", 40), ("reserve", "Reserve", 0), ("expand", "Expand", 40)],
)
def test_bench_reports_the_calls_that_the_server_saw(observed, work, method, size):
    flags = [f"--work={work}", "--shape=10", "--clients=3", "--duration=200ms", "--json"]
    (report,) = json.loads(observed.cli()("bench", "normal", *flags))
    seen = scrape(observed)[f'tensorand_calls_total{{code="OK",method="{method}"}}']
    assert report["calls"] == seen - 1  # One warms up.
    assert report["bytes_per_second"] == pytest.approx(size * report["calls_per_second"], abs=size)
    assert 0 < report["p50_us"] <= report["p99_us"] <= report["max_us"]
    assert Space(observed.stub).names() == []


def test_bench_keeps_to_a_rate_and_spreads_over_servers(observed, start_server):
    other = start_server("--metrics-listen=127.0.0.1:0")
    flags = [f"--server={observed.address},{other.address}", "--clients=2", "--json"]
    (report,) = json.loads(observed.cli()("bench", *flags, "--rate=20", "--duration=1s"))
    assert report["calls"] <= 20
    assert scrape(other)['tensorand_calls_total{code="OK",method="Draw"}'] > 0


@pytest.mark.parametrize(
    "flag", ["--clients=0", "--duration=1h", "--rate=0", "--work=x", "--shape=-1"]
)
def test_bench_refuses_by_name(cli, flag):
    assert cli.error("bench", flag).startswith(flag[2:].split("=")[0] + ": ")
