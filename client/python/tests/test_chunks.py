import numpy as np
from tensorand._remote._chunks import Chunk
from tensorand.v1 import service_pb2, tensor_pb2


def test_a_servers_full_chunks_are_not_copied_and_all_read_as_protobuf_reads_them(server):
    stream = server.channel.unary_stream("/tensorand.v1.Tensorand/StreamDraw")
    request = service_pb2.DrawRequest(tensor={"shape": [900_000], "uniform": {}})
    shared = []
    for message in stream(request.SerializeToString()):
        fields, data = Chunk.parse(message)
        fields.data = data.tobytes()
        assert fields == tensor_pb2.TensorChunk.FromString(message)
        shared.append(np.shares_memory(data, np.frombuffer(message, np.uint8)))
    assert shared == [False, True, True, False]
