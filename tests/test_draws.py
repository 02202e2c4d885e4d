"""The drawing calls, through stock stubs."""

import concurrent.futures
import json
import subprocess
import sys

import google_crc32c
import grpc
import numpy as np
import pytest
from google.protobuf import descriptor_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc
from tensorand.v1 import service_pb2 as api
from tensorand.v1 import tensor_pb2 as values

from tests.calls import MIB, Space, array, box, gathered, own_seed, uniform
from tests.harness import ROOT, refused

DECLARATIONS = {"message_type", "nested_type", "enum_type", "field", "value", "service", "method"}


def test_a_seeded_generator_gives_what_an_own_seed_gives_at_each_offset(space):
    for offset in range(3):
        assert np.array_equal(space.draw(), space.draw(source=own_seed(7, offset=offset)))
    assert space.state().offset == 3


def test_unary_streamed_batched_and_expanded_draws_agree(space):
    tensor = values.TensorSpec(shape=[300, 1000], normal={"std": 2})
    draw = {"tensor": tensor, "source": own_seed()}
    reply = space.Draw(**draw)
    recipe = space.Reserve(**draw)
    assert recipe == reply.info.recipe
    assert reply.crc32c == google_crc32c.value(reply.data)
    for other in (
        gathered(space.StreamDraw(**draw)),
        array(space.DrawBatch(draws=[draw]).tensors[0]),
        array(space.Expand(recipe=recipe)),
        gathered(space.StreamExpand(recipe=recipe)),
    ):
        assert np.array_equal(other, array(reply))


@pytest.mark.parametrize("shape", [(43, 3, 256, 256), (600_000_000,)])
def test_large_tensors_reach_a_client_with_default_limits(space, shape):
    received, last = 0, None
    for last in space.StreamDraw(tensor=uniform(*shape)):
        assert last.start_byte == received
        assert last.HasField("info") == (received == 0)
        assert last.crc32c == google_crc32c.value(last.data)
        received += len(last.data)
    assert received == 4 * np.prod(shape)
    count = int(np.prod(shape))
    tail = {"selection": box((count - 8, count))}
    assert last.data[-32:] == space.draw(uniform(count), source=own_seed(), delivery=tail).tobytes()


def test_a_stream_resumes_at_any_element(space):
    recipe = space.Reserve(tensor=uniform(MIB))
    whole = gathered(space.StreamExpand(recipe=recipe)).tobytes()
    for start in (4, MIB + 12, 4 * MIB):
        rest = space.StreamExpand(recipe=recipe, start_byte=start)
        assert b"".join(chunk.data for chunk in rest) == whole[start:]
    for start in (-4, 2, 4 * MIB + 4):
        with refused("INVALID_ARGUMENT", "start_byte:"):
            list(space.StreamExpand(recipe=recipe, start_byte=start))


def test_empty_tensors_leave_the_state_alone_and_a_scalar_does_not(space):
    assert space.draw(uniform(0)).shape == (0,)
    assert gathered(space.StreamDraw(tensor=uniform(2, 0, 3))).shape == (2, 0, 3)
    assert space.state().offset == 0
    assert space.draw(uniform()).shape == ()
    assert space.state().offset == 1


def test_the_state_afterwards_does_not_depend_on_the_selection(space):
    for selection in (box((0, 0)), box((1, 2), (0, 3)), {"rows": {"ids": [7, 7]}}):
        space.draw(uniform(8, 6), delivery={"selection": selection})
    assert space.state().offset == 3


def test_a_slice_of_an_enormous_tensor_is_drawn_at_once(space):
    corner = {"selection": box((2**31 - 2, 2**31), (2**31 - 3, 2**31))}
    reply = space.Draw(tensor=uniform(2**31, 2**31), delivery=corner, timeout=30)
    assert array(reply).shape == (2, 3)
    assert list(reply.info.origin) == [2**31 - 2, 2**31 - 3]


@pytest.mark.parametrize(
    ("fields", "code", "message"),
    [
        ({"tensor": {"shape": [2]}}, "INVALID_ARGUMENT", "distribution: is required"),
        ({"tensor": uniform(-1)}, "INVALID_ARGUMENT", "shape:"),
        ({"tensor": uniform(2**40, 2**40)}, "INVALID_ARGUMENT", "shape:"),
        ({"tensor": uniform(0, 2**40, 2**40)}, "INVALID_ARGUMENT", "shape:"),
        ({"tensor": uniform(*[1] * 33)}, "INVALID_ARGUMENT", "shape: rank 33"),
        ({"tensor": uniform(2**35)}, "INVALID_ARGUMENT", "shape: 137438953472 bytes are above"),
        ({"tensor": uniform(2 * MIB)}, "INVALID_ARGUMENT", "shape: a reply of"),
        ({"tensor": uniform(MIB)}, "INVALID_ARGUMENT", "shape: a reply of"),
        ({"tensor": uniform(2, dtype="DTYPE_INT32")}, "INVALID_ARGUMENT", "dtype: native has no"),
        ({"tensor": uniform(2, dtype=99)}, "INVALID_ARGUMENT", "dtype: 99"),
        ({"tensor": {"uniform": {"low": 2}}}, "INVALID_ARGUMENT", "high:"),
        ({"tensor": {"randint": {"low": 2}}}, "INVALID_ARGUMENT", "high_inclusive:"),
        ({"tensor": {"normal": {"std": -1}}}, "INVALID_ARGUMENT", "std:"),
        ({"tensor": {"bernoulli": {"p": float("nan")}}}, "INVALID_ARGUMENT", "p:"),
        ({"tensor": uniform(2, 2, diagonal={"num": 3, "step": 2})}, "INVALID_ARGUMENT", "diag"),
        ({"source": {"index": 5}}, "NOT_FOUND", "index:"),
        ({"source": {"op_seed": 5}}, "INVALID_ARGUMENT", "op_seed:"),
        ({"source": {"device": "gpu:x"}}, "INVALID_ARGUMENT", "device:"),
        ({"source": {"device": "gpu:63"}}, "NOT_FOUND", "device:"),
        ({"source": {"own_seed": {}}}, "INVALID_ARGUMENT", "seed: is required"),
        ({"source": own_seed(stream="mt")}, "INVALID_ARGUMENT", "stream:"),
        ({"source": own_seed(offset=2**48)}, "INVALID_ARGUMENT", "offset:"),
        ({"delivery": {"run_on": "gpu:63"}}, "NOT_FOUND", "run_on:"),
        ({"delivery": {"selection": box((0, 5))}}, "OUT_OF_RANGE", "slice:"),
        ({"delivery": {"layout": 9}}, "INVALID_ARGUMENT", "layout:"),
        ({"request_id": "x" * 129}, "INVALID_ARGUMENT", "request_id:"),
        ({"request_id_ttl": {"seconds": 7200}}, "INVALID_ARGUMENT", "request_id_ttl:"),
        ({"namespace": "a\nb"}, "INVALID_ARGUMENT", "namespace:"),
    ],
)
def test_a_refused_draw_names_the_field_and_changes_nothing(space, fields, code, message):
    with refused(code, message):
        space.Draw(**{"tensor": uniform(4)} | fields)
    assert space.state().offset == 0


def test_a_field_from_a_later_release_is_refused_rather_than_ignored(space):
    tensor = values.TensorSpec.FromString(uniform(4).SerializeToString() + b"\xf8\x07\x01")
    with refused("INVALID_ARGUMENT", "tensor: has field number 127"):
        space.draw(tensor)


def test_a_request_above_the_limit_is_refused(space):
    rows = {"rows": {"ids": np.full(2 * MIB, 2**61)}}
    with refused("RESOURCE_EXHAUSTED", "") as caught:
        space.draw(uniform(2**62), delivery={"selection": rows})
    assert str(16 * MIB) in caught.value.details()


def test_a_batch_is_its_draws_in_order(space):
    tensors = [uniform(size) for size in (3, 0, 5, 1)]
    batch = space.DrawBatch(draws=[{"tensor": tensor} for tensor in tensors]).tensors
    after = space.state()
    space.Seed(seed=7)
    assert [reply.data for reply in batch] == [space.draw(t).tobytes() for t in tensors]
    assert space.state() == after


@pytest.mark.parametrize(
    ("last", "code", "message"),
    [
        ({"tensor": uniform(-1)}, "INVALID_ARGUMENT", "draws[2].shape:"),
        ({"tensor": uniform(1), "source": {"index": 9}}, "NOT_FOUND", "draws[2].index:"),
        ({"tensor": uniform(MIB // 2)}, "INVALID_ARGUMENT", "draws[2].shape: a reply of"),
    ],
)
def test_a_batch_is_refused_as_a_whole(space, last, code, message):
    with refused(code, message):
        space.DrawBatch(draws=[{"tensor": uniform(MIB // 4)}] * 2 + [last])
    assert space.state().offset == 0


def test_the_largest_batch_fits_a_default_client(space):
    assert len(space.DrawBatch(draws=[{"tensor": uniform(16)}] * 10_000).tensors) == 10_000
    with refused("INVALID_ARGUMENT", "draws: 10001"):
        space.DrawBatch(draws=[{"tensor": uniform(16)}] * 10_001)


def test_a_repeated_request_id_gives_the_same_tensor_and_advances_once(space):
    first = space.draw(request_id="a")
    space.draw()
    assert np.array_equal(space.draw(request_id="a"), first)
    assert np.array_equal(gathered(space.StreamDraw(tensor=uniform(4), request_id="a")), first)
    assert space.Reserve(tensor=uniform(4), request_id="a").offset == 0
    assert space.state().offset == 2


@pytest.mark.parametrize(
    "other",
    [
        {"tensor": uniform(5)},
        {"tensor": uniform(4, dtype="DTYPE_FLOAT64")},
        {"tensor": {"shape": [4], "normal": {}}},
        {"tensor": uniform(4), "source": {"index": 0}},
        {"tensor": uniform(4), "source": {"device": "gpu:0"}, "delivery": {"run_on": "cpu"}},
    ],
)
def test_a_request_id_is_refused_for_another_reservation(space, other):
    space.draw(request_id="a")
    with refused("ALREADY_EXISTS", "request_id:"):
        space.Draw(request_id="a", **other)


def test_request_ids_belong_to_their_namespace(space, stub):
    other = Space(stub, space.namespace + "-other")
    other.Seed(seed=8)
    assert not np.array_equal(space.draw(request_id="a"), other.draw(request_id="a"))


def test_concurrent_draws_each_get_a_position_of_their_own(space):
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        offsets = pool.map(lambda _: space.Reserve(tensor=uniform(4)).offset, range(400))
    assert sorted(offsets) == list(range(400))


def test_a_recipe_that_was_damaged_or_is_newer_is_refused(space):
    recipe = space.Reserve(tensor=uniform(4))
    recipe.offset += 1
    with refused("INVALID_ARGUMENT", "checksum: the recipe is damaged"):
        space.Expand(recipe=recipe)
    recipe.ClearField("checksum")
    assert np.array_equal(array(space.Expand(recipe=recipe)), space.draw())
    recipe.format_version = 2
    with refused("INVALID_ARGUMENT", "format_version: 2 is newer"):
        space.Expand(recipe=recipe)


@pytest.mark.parametrize(
    ("flag", "shape", "message"),
    [
        ("--max-rank=2", (1, 1, 1), "shape: rank 3 is above the limit of 2"),
        ("--max-elements=10", (11,), "shape: [11] is above the limit of 10"),
        ("--max-call-bytes=40", (11,), "shape: 44 bytes are above the limit of 40"),
        ("--max-sequential-words=10", (11,), "shape: this draw would step through 11"),
    ],
)
def test_limits_are_flags(start_server, flag, shape, message):
    space = Space(start_server(flag).stub)
    space.Seed(seed=7, stream="torch-cpu")
    before = space.state()
    with refused("INVALID_ARGUMENT", message):
        space.draw(uniform(*shape))
    assert space.state() == before
    assert space.draw(uniform(10)).size == 10


def test_the_thread_count_does_not_change_the_bytes(start_server):
    draw = {"tensor": {"shape": [1_000_003], "normal": {}}, "source": own_seed()}
    one, eight = (Space(start_server(f"--threads={n}").stub).Draw(**draw).data for n in (1, 8))
    assert one == eight


def test_a_gpu_gives_the_cpus_bytes(space, gpu):
    tensor = values.TensorSpec(shape=[3, 1_000_003], normal={}, dtype="DTYPE_BFLOAT16")
    chunks = list(space.StreamDraw(tensor=tensor, source={"device": gpu}))
    assert chunks[0].info.device == gpu
    assert gathered(chunks).tobytes() == gathered(space.StreamDraw(tensor=tensor)).tobytes()


def test_a_gpu_without_the_kernel_falls_back_unless_forbidden(space, gpu):
    draw = {"tensor": uniform(4), "source": own_seed(stream="torch-cpu")}
    reply = space.Draw(**draw, delivery={"run_on": gpu})
    assert (reply.info.device, reply.data) == ("cpu", space.Draw(**draw).data)
    assert "has no kernel" in reply.info.fallback_reason
    with refused("FAILED_PRECONDITION", "no_fallback:"):
        space.Draw(**draw, delivery={"run_on": gpu, "no_fallback": True})


def test_grpcurl_draws_by_reflection_alone(server, space):
    request = {"tensor": {"shape": [2, 3], "uniform": {}}, "source": own_seed()}
    command = ["grpcurl", "-plaintext", "-d", json.dumps(request), server.address]
    reply = json.loads(subprocess.check_output([*command, "tensorand.v1.Tensorand/Draw"]))
    assert reply["crc32c"] == space.Draw(**request).crc32c


def test_health_is_serving(server):
    health = health_pb2_grpc.HealthStub(server.channel)
    for service in ("", "tensorand.v1.Tensorand"):
        reply = health.Check(health_pb2.HealthCheckRequest(service=service))
        assert reply.status == reply.SERVING


def test_a_unix_socket_serves(start_server, tmp_path):
    server = start_server(listen=f"unix:{tmp_path}/socket")
    assert server.cli()("draw", "uniform", "--shape=2").startswith("float32 [2]")


def test_lists_come_in_pages(stub):
    def listed(page_size):
        paged, request = [], api.ListKernelsRequest(page_size=page_size)
        while not paged or request.page_token:
            page = stub.ListKernels(request)
            paged += page.kernels
            request.page_token = page.next_page_token
        return paged

    whole = listed(0)
    assert listed(7) == whole
    assert len(whole) > 7
    with pytest.raises(grpc.RpcError, match="page_token"):
        stub.ListKernels(api.ListKernelsRequest(page_token="?"))


def test_everything_in_the_proto_has_a_comment(tmp_path):
    sources = [str(path) for path in (ROOT / "proto/tensorand/v1").glob("*.proto")]
    out = tmp_path / "descriptors"
    flags = [f"-I{ROOT}/proto", "--include_source_info", f"-o{out}"]
    # Not in this process: its protobuf clashes with that of a library that is not from the wheel.
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *flags, *sources], check=True)

    def bare(node, path, commented):
        for field, value in node.ListFields():
            if field.name in DECLARATIONS:
                for i, child in enumerate(value):
                    place = (*path, field.number, i)
                    yield from [child.name] * (place not in commented)
                    yield from bare(child, place, commented)

    for file in descriptor_pb2.FileDescriptorSet.FromString(out.read_bytes()).file:
        places = {tuple(at.path) for at in file.source_code_info.location if at.leading_comments}
        assert list(bare(file, (), places)) == []
        assert list(bare(file, (), set())) != []
