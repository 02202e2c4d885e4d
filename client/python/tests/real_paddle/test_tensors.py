"""DLPack, examples and `out=` with Paddle's tensors."""

import paddle

from client.python.tests.checks import assert_same
from client.python.tests.test_other_libraries import DTYPES, sample


def test_results_pass_by_dlpack_without_a_copy(client, local):
    for dtype in DTYPES:
        drawn = sample(client, dtype, local=local)
        tensor = paddle.from_dlpack(drawn)
        assert tensor.data_ptr() == drawn.ctypes.data
        assert str(tensor.dtype).endswith(dtype)
        assert tuple(tensor.shape) == (3, 5)


def test_examples_and_out(client, local):
    like = paddle.zeros([4, 3], "float64").T
    drawn = client.uniform_like(like, local=local)
    assert (type(drawn), drawn.strides) == (paddle.Tensor, like.strides)
    assert_same(drawn.numpy(), client.uniform((3, 4), dtype=paddle.float64, seed=7))
    client.uniform(out=like, seed=7, local=local)
    assert_same(like.numpy(), drawn.numpy())
