"""paddle-gpu against the sums of whole tensors that Paddle's own tests hold from a V100.

Their single values are in tests/vectors/paddle-published.jsonl.
"""

import numpy as np
from tensorand import Generator

SHAPE = (32, 1024, 1024)


def index_sums(mask):
    counts = [mask.sum(others, np.int64) for others in ((1, 2), (0, 2), (0, 1))]
    return [int(count @ np.arange(count.size)) for count in counts]


def test_dropout():
    generator = Generator(100, "paddle-gpu:v100")
    generator.uniform(SHAPE, select=0)
    assert index_sums(generator.dropout(SHAPE, p=0.25)) == [390094540, 12871475125, 12872777397]
    generator.uniform(SHAPE, dtype="float64", select=0)
    assert index_sums(generator.dropout(SHAPE, p=0.5)) == [260065137, 8582636095, 8582219962]
    assert index_sums(generator.dropout(SHAPE, p=0.75)) == [130086900, 4291190105, 4292243807]


def test_bernoulli():
    generator = Generator(100, "paddle-gpu:v100")
    p = np.random.RandomState(100).rand(*SHAPE)
    generator.bernoulli(1, p=0.5)  # Paddle's first draw, whose size does not matter
    assert index_sums(generator.bernoulli(SHAPE, p=p)) == [260092343, 8583509076, 8582778540]


def test_multinomial_without_replacement():
    generator = Generator(100, "paddle-gpu:v100")
    weights = generator.randint((1024, 10000), low=0, high=100)
    one = generator.categorical((1024, 1), weights=weights, replace=False)
    assert one.sum() == 5187793
    assert one[100:110, 0].tolist() == [9982, 1655, 4741, 1323, 9319, 3298, 6473, 7477, 2507, 2628]
    half = generator.categorical((1024, 5000), weights=weights, replace=False)
    assert half.sum() == 25603962316
    assert half[100, 1000:1005].tolist() == [7300, 6055, 8714, 5401, 7360]
