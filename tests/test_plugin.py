"""Custom devices: the OpenCL plug-in on two PoCL devices, and plug-ins that must be refused."""

import itertools
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from tensorand.v1 import service_pb2 as pb

from tests.harness import BIN, ROOT, Server, refusal_to_start, refused

OPENCL = BIN / "libtensorand_opencl.so"
SOURCES = ROOT / "kernels/backends/plugin"
DEVICES = ["opencl:0", "opencl:1"]
DTYPES = ["DTYPE_FLOAT32", "DTYPE_FLOAT16", "DTYPE_BFLOAT16", "DTYPE_COMPLEX64"]
SMALL = {"shape": [5], "uniform": {}}


@pytest.fixture(scope="module")
def stub():
    with Server(f"--plugin={OPENCL}", environment={"POCL_DEVICES": "cpu cpu"}) as server:
        yield server.stub


@pytest.fixture
def build(tmp_path):
    """Compiles example.c as a vendor would, after replacing some of its text."""
    numbers = itertools.count()

    def compile_example(*replacements):
        text = (SOURCES / "example.c").read_text()
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        library = tmp_path / f"libexample{next(numbers)}.so"
        flags = ["-std=c99", "-pedantic-errors", "-shared", "-fPIC", "-ffp-contract=off"]
        command = ["gcc", *flags, f"-I{SOURCES}", "-xc", "-", "-lm", "-o", library]
        subprocess.run(command, input=text, text=True, check=True)
        return library

    return compile_example


def draw(stub, tensor, run_on, seed=7, stream="native", offset=0, **delivery):
    source = {"own_seed": {"seed": seed, "stream": stream, "offset": offset}}
    request = pb.DrawRequest(tensor=tensor, source=source, delivery={"run_on": run_on, **delivery})
    return stub.Draw(request)


def test_each_opencl_device_is_listed(stub):
    devices = stub.ListDevices(pb.ListDevicesRequest()).devices
    listed = [device for device in devices if device.backend == "opencl"]
    assert [device.name for device in listed] == DEVICES
    assert all(device.description and device.memory_bytes > 0 for device in listed)


def some_selection(rng, rows, columns):
    start = rng.randrange(rows - 40)
    first = rng.randrange(columns)
    box = [{"start": start, "stop": start + rng.randint(0, 40)}, {"start": first}]
    points = [{"indices": [rng.randrange(size) for _ in range(50)]} for size in (rows, columns)]
    return rng.choice(
        [
            {"box": {"ranges": box}},
            {"box": {"ranges": box[:1]}},
            {"rows": {"ids": [rng.randrange(rows) for _ in range(9)] * 2}},
            {"coo": {"dimensions": points}},
        ]
    )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("stream", ["native", "paddle-xpu"])
def test_opencl_gives_the_bytes_of_the_cpu(stub, stream, dtype):
    rng = random.Random(stream + dtype)
    for _ in range(25):
        shape = [rng.choice([41, 10**6, 10**15]), rng.randint(1, 300)]
        low = rng.uniform(-10, 10)
        tensor = {"shape": shape, "dtype": dtype, "uniform": {"low": low, "high": low + 3}}
        if rng.random() < 0.3:
            tensor["diagonal"] = {"num": shape[0] * shape[1] // 7, "step": 6, "value": -20}
        state = {"seed": rng.getrandbits(64), "stream": stream, "offset": rng.randrange(999)}
        options = state | {"selection": some_selection(rng, *shape), "no_fallback": True}
        device = rng.choice(DEVICES)
        drawn = draw(stub, tensor, device, **options)
        assert drawn.info.device == device
        assert drawn.data == draw(stub, tensor, "cpu", **options).data, (tensor, options)


@pytest.mark.parametrize("layout", ["LAYOUT_COLUMN_MAJOR", "LAYOUT_CHANNELS_LAST"])
def test_opencl_gives_other_layouts(stub, layout):
    tensor = {"shape": [2, 3, 5, 7], "uniform": {}}
    on_cpu = draw(stub, tensor, "cpu", layout=layout).data
    assert on_cpu != draw(stub, tensor, "cpu").data
    assert draw(stub, tensor, "opencl:1", layout=layout, no_fallback=True).data == on_cpu


def test_large_tensors_stream_from_both_devices_at_once(stub):
    def stream(run_on):
        request = pb.DrawRequest(
            tensor={"shape": [1_500_001], "uniform": {}},
            source={"own_seed": {"seed": 1}},
            delivery={"run_on": run_on, "no_fallback": True},
        )
        return b"".join(chunk.data for chunk in stub.StreamDraw(request))

    with ThreadPoolExecutor(5) as pool:
        assert len(set(pool.map(stream, ["cpu", *DEVICES, *DEVICES]))) == 1


def test_a_draw_longer_than_one_call_to_the_plugin(stub):
    tensor = {"shape": [2**20 + 77], "dtype": "DTYPE_BFLOAT16", "uniform": {}}
    assert draw(stub, tensor, "opencl:0").data == draw(stub, tensor, "cpu").data


@pytest.mark.parametrize(
    ("tensor", "stream", "lacks"),
    [
        ({"shape": [9], "normal": {}}, "native", "native normal in float32"),
        (SMALL | {"dtype": "DTYPE_FLOAT64"}, "native", "native uniform in float64"),
        (SMALL, "paddle-cpu", "paddle-cpu uniform in float32"),
    ],
)
def test_what_opencl_lacks_falls_back_and_says_so(stub, tensor, stream, lacks):
    reason = f"opencl:1 has no kernel for {lacks}"
    drawn = draw(stub, tensor, "opencl:1", stream=stream)
    assert (drawn.info.device, drawn.info.fallback_reason) == ("cpu", reason)
    assert drawn.data == draw(stub, tensor, "cpu", stream=stream).data
    with refused("FAILED_PRECONDITION", f"no_fallback: {reason}"):
        draw(stub, tensor, "opencl:1", stream=stream, no_fallback=True)


def test_a_device_beyond_the_last_is_refused(stub):
    with refused("NOT_FOUND", "run_on: there is no opencl:2"):
        draw(stub, SMALL, "opencl:2")


@pytest.mark.parametrize("stream", ["native", "paddle-xpu"])
def test_each_device_has_its_own_generator_and_state_lists_cover_both(stub, namespace, stream):
    kind = {"namespace": namespace, "kind": "opencl"}

    def take(device):
        request = pb.DrawRequest(namespace=namespace, tensor=SMALL, source={"device": device})
        drawn = stub.Draw(request)
        assert drawn.info.device == device
        return drawn.data

    def states():
        return [entry.state for entry in stub.GetState(pb.GetStateRequest(**kind)).states]

    first, second, third = (
        draw(stub, SMALL, "cpu", seed=5, stream=stream, offset=k).data for k in range(3)
    )
    stub.Seed(pb.SeedRequest(**kind, seed=5, stream=stream))
    assert take("opencl:0") == first
    saved = states()
    assert [take(device) for device in DEVICES] == [second, first]

    stub.SetState(pb.SetStateRequest(**kind, states=saved[::-1]))
    assert [take(device) for device in DEVICES] == [first, second]

    assert stub.RegisterState(pb.RegisterStateRequest(**kind, states=saved)).indices == [1, 1]
    stub.SetStateIndex(pb.SetStateIndexRequest(**kind, indices=[1, 0]))
    assert stub.GetStateIndex(pb.GetStateIndexRequest(**kind)).indices == [1, 0]
    assert [take(device) for device in DEVICES] == [second, third]

    before = states()
    with refused("INVALID_ARGUMENT", "states: "):
        stub.SetState(pb.SetStateRequest(**kind, states=saved[:1]))
    with refused("NOT_FOUND", ""):
        stub.SetStateIndex(pb.SetStateIndexRequest(**kind, indices=[0, 9]))
    assert states() == before


def test_two_plugins_serve_side_by_side(build, start_server):
    server = start_server(f"--plugin={build()}", "--plugin", build(('"example"', '"xpu"')))
    assert server.devices()[-2:] == ["example:0", "xpu:0"]
    tensor = SMALL | {"dtype": "DTYPE_COMPLEX64"}
    for device in ("example:0", "XPU"):
        drawn = draw(server.stub, tensor, device, stream="paddle-xpu", no_fallback=True)
        assert drawn.data == draw(server.stub, tensor, "cpu", stream="paddle-xpu").data


def test_a_device_that_fails_later_loses_no_draw(build, start_server, namespace):
    fails = 'if (uniform->key == 13) return *error = (TensorandError){"too\\nhot"}, 1;'
    stub = start_server(f"--plugin={build(('(void)device;', fails))}").stub
    stub.Seed(pb.SeedRequest(namespace=namespace, seed=13))
    with refused("INTERNAL", "device: example:0 reports too\\nhot") as caught:
        stub.Draw(pb.DrawRequest(namespace=namespace, tensor=SMALL, source={"device": "example"}))
    request = pb.ExpandRequest()
    request.recipe.ParseFromString(dict(caught.value.trailing_metadata())["tensorand-recipe-bin"])
    assert stub.Expand(request).data == draw(stub, SMALL, "cpu", seed=13).data


WRONG = "example:0 gives a wrong answer for "
FAULTS = {
    "nine rounds": ("round < 10", "round < 9", WRONG + "native uniform in float32 with the unit"),
    "an unfused multiply-add": (
        "fmaf(steps * (float)u->unit, (float)u->width, (float)u->low)",
        "steps * (float)u->unit * (float)u->width + (float)u->low",
        "fused multiply-add",
    ),
    "no upper clamp": ("(float)u->greatest < x", "0", "two values apart"),
    "no lower clamp": ("x > (float)u->least", "1", "between values"),
    "flushed subnormals": ("  x = x >", "  if (fabsf(x) < 1e-38f) x = 0;\n  x = x >", "subnormal"),
    "a fixed unit": ("(float)u->unit", "0x1p-24f", "the widest bounds"),
    "32-bit positions": ("uint64_t position", "uint32_t position", "positions above 2^32"),
    "a 32-bit offset": ("(uint32_t)(offset >> 32)", "0", "an offset above 2^32"),
    "one run only": ("run < runs->count", "run < 1", "runs that start inside a block"),
    "one key": ("u->key + position % u->key_count", "u->key", "paddle-xpu uniform in complex64"),
    "an unwritten type": ("= TENSORAND_FLOAT32", "= TENSORAND_FLOAT64", "in float64"),
    "a failing kernel": ("return 0;", "return 1;", "example:0 reports a failure, without its"),
    "a later version": ("= TENSORAND_PLUGIN_VERSION", "= 2", "is for version 2 of the interface"),
    "a reserved kind": ('"example"', '"cuda"', '"cuda" cannot be a kind of device'),
    "the CPU's kind": ('"example"', '"cpu"', '"cpu" cannot be a kind of device'),
    "a kind that is no word": ('"example"', '"x:1"', '"x:1" cannot be a kind of device'),
    "no kind": ('"example"', "0", '"" cannot be a kind of device'),
    "no devices": ("device_count = 1", "device_count = 0", "has no devices"),
    "too many devices": ("device_count = 1", "device_count = 5000", "has 5000 devices"),
    "no kernels": ("= TENSORAND_FLOAT32", "= 0", "has no kernels"),
    "no entry": ("tensorand_plugin_open", "other", "it has no tensorand_plugin_open"),
    "no driver": (
        "return &kPlugin;",
        '*error = (TensorandError){"no driver"};\nreturn 0;',
        "reports no driver",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_plugin_is_refused_with_the_cause(build, fault):
    old, new, cause = FAULTS[fault]
    library = build((old, new))
    line = refusal_to_start("--listen=127.0.0.1:0", "--state=memory", f"--plugin={library}")
    assert f"plugin: {library}: " in line
    assert cause in line


def test_a_fault_on_the_second_device_is_found(build):
    library = build(
        ('{{.description = "An example"}}', "{{0}, {0}}"),
        ("device_count = 1", "device_count = 2"),
        ("+ i);", "+ i + device);"),
    )
    assert "example:1 gives a wrong answer" in refusal_to_start(
        "--state=memory", "--plugin", library
    )


def test_files_that_are_not_plugins_and_repeated_kinds_are_refused(build, tmp_path):
    def refusal(*files, **environment):
        flags = (f"--plugin={file}" for file in files)
        return refusal_to_start("--listen=127.0.0.1:0", "--state=memory", *flags, **environment)

    assert "No such file" in refusal(tmp_path / "missing.so")
    assert "No such file" in refusal("libm.so.6")  # A bare name is a file here, not a search.
    assert "invalid ELF header" in refusal(SOURCES / "example.c")
    assert "another plug-in has added the kind example" in refusal(build(), build())
    assert "no OpenCL device" in refusal(OPENCL, OCL_ICD_VENDORS=str(tmp_path))
