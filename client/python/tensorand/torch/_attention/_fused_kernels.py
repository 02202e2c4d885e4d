"""Triton kernels for attention whose dropout mask is given. They make no random numbers.

The softmax is taken a tile of keys at a time, as in FlashAttention (Dao and others, 2022), so the
weights are never stored. A program owns its part of each result, so results do not vary by run.

Tensors are [batch, head, position, feature], each with a tuple of its strides. `kept` is
[batch and head, word, query], and bit j of word w tells whether key 32w + j is kept.
"""

from __future__ import annotations

import triton
import triton.language as tl

_LOG2_E = tl.constexpr(1.4426950408889634)
_NOTHING = tl.constexpr(float("-inf"))


@triton.jit
def _place(length: tl.tensor, step: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """This program's head, counted through the batch, and its first position."""
    tiles = tl.cdiv(length, step)
    return (tl.program_id(0) // tiles).to(tl.int64), tl.program_id(0) % tiles * step


@triton.jit
def _head(tensor: tl.tensor, strides: tl.tuple, head: tl.tensor, heads: tl.tensor) -> tl.tensor:
    return tensor + head // heads * strides[0] + head % heads * strides[1]


@triton.jit
def _rows(
    base: tl.tensor,
    strides: tl.tuple,
    first: tl.tensor,
    length: tl.tensor,
    count: tl.constexpr,
    width: tl.constexpr,
    padded: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """The addresses of `count` positions' features, and which of them exist."""
    rows, features = tl.arange(0, count)[:, None], tl.arange(0, padded)[None, :]
    start = base + tl.cast(first, tl.int64) * strides[2]
    inside = (first + rows < length) & (features < width)
    return start + (rows.to(tl.int64) * strides[2] + features.to(tl.int64) * strides[3]), inside


@triton.jit
def _load(place: tl.tuple, ragged: tl.constexpr) -> tl.tensor:
    return tl.load(place[0], place[1], 0.0) if ragged else tl.load(place[0])


@triton.jit
def _load_each(
    vector: tl.tensor, positions: tl.tensor, length: tl.tensor, ragged: tl.constexpr
) -> tl.tensor:
    return _load((vector + positions, positions < length), ragged)


@triton.jit
def _product(left: tl.tensor, right: tl.tensor, total: tl.tensor | None = None) -> tl.tensor:
    # Three TF32 products are as precise as float32. The choice means nothing for 16 bits.
    return tl.dot(left.to(right.dtype), right, total, input_precision="tf32x3")


@triton.jit
def _shown(
    scores: tl.tensor,
    bias: tl.tensor | None,
    strides: tl.tuple,
    query: tl.tensor,
    key: tl.tensor,
    queries: tl.tensor,
    keys: tl.tensor,
    scale: tl.tensor,
    causal: tl.constexpr,
    ragged: tl.constexpr,
) -> tl.tensor:
    """Hides what a query may not see. Without a bias, scaling is left to the exponential."""
    if bias is not None:
        place = bias + query.to(tl.int64) * strides[2] + key.to(tl.int64) * strides[3]
        scores = scores * scale + _load((place, (query < queries) & (key < keys)), ragged)
    if causal:
        scores = tl.where(key <= query, scores, _NOTHING)
    if ragged:
        scores = tl.where(key < keys, scores, _NOTHING)
    return scores


@triton.jit
def _is_kept(
    kept: tl.tensor,
    positions: tl.tensor,
    first_key: tl.tensor,
    queries: tl.tensor,
    keys: tl.tensor,
    key_step: tl.constexpr,
    key_axis: tl.constexpr,
    ragged: tl.constexpr,
) -> tl.tensor:
    key = tl.expand_dims(tl.arange(0, key_step), 1 - key_axis)
    chosen = tl.zeros_like(tl.expand_dims(positions, key_axis) + key)
    for i in tl.static_range(key_step // 32):
        row = kept + tl.cast(first_key // 32 + i, tl.int64) * queries
        words = _load_each(row, positions, tl.where(first_key + 32 * i < keys, queries, 0), ragged)
        chosen = tl.where(key // 32 == i, tl.expand_dims(words, key_axis), chosen)
    return (chosen & (1 << (key % 32))) != 0


@triton.jit
def clear(word: tl.tensor) -> None:
    tl.store(word, 0)


@triton.jit
def forward(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    bias: tl.tensor | None,
    kept: tl.tensor,
    tops: tl.tensor | None,
    log_totals: tl.tensor,
    q_strides: tl.tuple,
    k_strides: tl.tuple,
    v_strides: tl.tuple,
    out_strides: tl.tuple,
    bias_strides: tl.tuple,
    heads: tl.tensor,
    queries: tl.tensor,
    keys: tl.tensor,
    scale: tl.tensor,
    share_kept: tl.tensor,
    width: tl.constexpr,
    padded: tl.constexpr,
    causal: tl.constexpr,
    ragged: tl.constexpr,
    query_step: tl.constexpr,
    key_step: tl.constexpr,
) -> None:
    """Also saves what makes each row's weights sum to 1.

    Beside a huge bias the logarithm of the total would be rounded away, so there the row's
    greatest score is saved apart from it.
    """
    head, first = _place(queries, query_step)
    q, out = _head(q, q_strides, head, heads), _head(out, out_strides, head, heads)
    k, v = _head(k, k_strides, head, heads), _head(v, v_strides, head, heads)
    if bias is not None:
        bias = _head(bias, bias_strides, head, heads)
    kept += head * tl.cdiv(keys, 32) * queries
    factor = _LOG2_E if bias is not None else scale * _LOG2_E
    query = first + tl.arange(0, query_step)
    q_tile = _load(_rows(q, q_strides, first, queries, query_step, width, padded), ragged)

    top = tl.full([query_step], _NOTHING, tl.float32)
    total = tl.zeros([query_step], tl.float32)
    mixed = tl.zeros([query_step, padded], tl.float32)
    for start in range(0, tl.minimum(keys, first + query_step) if causal else keys, key_step):
        key = start + tl.arange(0, key_step)
        k_tile = _load(_rows(k, k_strides, start, keys, key_step, width, padded), ragged)
        v_tile = _load(_rows(v, v_strides, start, keys, key_step, width, padded), ragged)
        is_kept = _is_kept(kept, query, start, queries, keys, key_step, 1, ragged)
        scores = _shown(
            _product(q_tile, tl.trans(k_tile)),
            bias, bias_strides, query[:, None], key[None, :], queries, keys, scale, causal, ragged,
        )  # fmt: skip
        new_top = tl.maximum(top, tl.max(scores, 1))
        shift = tl.where(new_top == _NOTHING, 0.0, new_top)
        if bias is not None:
            weights = tl.exp2((scores - shift[:, None]) * factor)
        else:
            weights = tl.exp2(scores * factor - (shift * factor)[:, None])
        shrink = tl.exp2((top - shift) * factor)
        total = total * shrink + tl.sum(weights, 1)
        mixed = _product(tl.where(is_kept, weights, 0.0), v_tile, mixed * shrink[:, None])
        top = new_top

    # A query that sees no key gives zeros, as in PyTorch.
    top, total = tl.where(top == _NOTHING, 0.0, top), tl.where(total == 0, 1.0, total)
    place, inside = _rows(out, out_strides, first, queries, query_step, width, padded)
    tl.store(place, mixed * (1 / (total * share_kept))[:, None], inside)
    log_total = tl.log2(total)
    if bias is not None:
        tl.store(tops + head * queries + query, top, query < queries)
    else:
        log_total += top * factor
    tl.store(log_totals + head * queries + query, log_total, query < queries)


@triton.jit
def _weights(
    scores: tl.tensor,
    tops: tl.tensor | None,
    log_totals: tl.tensor,
    row: tl.tensor,
    positions: tl.tensor,
    queries: tl.tensor,
    scale: tl.tensor,
    key_axis: tl.constexpr,
    ragged: tl.constexpr,
) -> tl.tensor:
    """The softmax again, from what `forward` saved."""
    log_total = tl.expand_dims(_load_each(log_totals + row, positions, queries, ragged), key_axis)
    if tops is not None:
        top = tl.expand_dims(_load_each(tops + row, positions, queries, ragged), key_axis)
        exponent = (scores - top) * _LOG2_E - log_total
    else:
        exponent = scores * (scale * _LOG2_E) - log_total
    return tl.exp2(exponent)


@triton.jit
def query_gradient(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    d_out: tl.tensor,
    d_q: tl.tensor,
    bias: tl.tensor | None,
    kept: tl.tensor,
    tops: tl.tensor | None,
    log_totals: tl.tensor,
    means: tl.tensor,
    q_strides: tl.tuple,
    k_strides: tl.tuple,
    v_strides: tl.tuple,
    out_strides: tl.tuple,
    d_out_strides: tl.tuple,
    d_q_strides: tl.tuple,
    bias_strides: tl.tuple,
    heads: tl.tensor,
    queries: tl.tensor,
    keys: tl.tensor,
    scale: tl.tensor,
    share_kept: tl.tensor,
    width: tl.constexpr,
    padded: tl.constexpr,
    causal: tl.constexpr,
    ragged: tl.constexpr,
    query_step: tl.constexpr,
    key_step: tl.constexpr,
) -> None:
    """Also saves each row's weighted mean of its weights' gradients, for `key_gradients`."""
    head, first = _place(queries, query_step)
    q, d_q = _head(q, q_strides, head, heads), _head(d_q, d_q_strides, head, heads)
    k, v = _head(k, k_strides, head, heads), _head(v, v_strides, head, heads)
    out, d_out = _head(out, out_strides, head, heads), _head(d_out, d_out_strides, head, heads)
    if bias is not None:
        bias = _head(bias, bias_strides, head, heads)
    kept += head * tl.cdiv(keys, 32) * queries
    query, row = first + tl.arange(0, query_step), head * queries
    q_tile = _load(_rows(q, q_strides, first, queries, query_step, width, padded), ragged)
    out_tile = _load(_rows(out, out_strides, first, queries, query_step, width, padded), ragged)
    d_tile = _load(_rows(d_out, d_out_strides, first, queries, query_step, width, padded), ragged)
    mean = tl.sum(out_tile.to(tl.float32) * d_tile.to(tl.float32), 1) * share_kept
    tl.store(means + row + query, mean, query < queries)

    total = tl.zeros([query_step, padded], tl.float32)
    for start in range(0, tl.minimum(keys, first + query_step) if causal else keys, key_step):
        key = start + tl.arange(0, key_step)
        k_tile = _load(_rows(k, k_strides, start, keys, key_step, width, padded), ragged)
        v_tile = _load(_rows(v, v_strides, start, keys, key_step, width, padded), ragged)
        is_kept = _is_kept(kept, query, start, queries, keys, key_step, 1, ragged)
        scores = _shown(
            _product(q_tile, tl.trans(k_tile)),
            bias, bias_strides, query[:, None], key[None, :], queries, keys, scale, causal, ragged,
        )  # fmt: skip
        d_weights = _product(d_tile, tl.trans(v_tile))
        weights = _weights(scores, tops, log_totals, row, query, queries, scale, 1, ragged)
        total = _product(
            weights * (tl.where(is_kept, d_weights, 0.0) - mean[:, None]), k_tile, total
        )

    place, inside = _rows(d_q, d_q_strides, first, queries, query_step, width, padded)
    tl.store(place, total * (scale / share_kept), inside)


@triton.jit
def key_gradients(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    d_out: tl.tensor,
    d_k: tl.tensor,
    d_v: tl.tensor,
    bias: tl.tensor | None,
    kept: tl.tensor,
    tops: tl.tensor | None,
    log_totals: tl.tensor,
    means: tl.tensor,
    q_strides: tl.tuple,
    k_strides: tl.tuple,
    v_strides: tl.tuple,
    d_out_strides: tl.tuple,
    d_k_strides: tl.tuple,
    d_v_strides: tl.tuple,
    bias_strides: tl.tuple,
    heads: tl.tensor,
    queries: tl.tensor,
    keys: tl.tensor,
    scale: tl.tensor,
    share_kept: tl.tensor,
    width: tl.constexpr,
    padded: tl.constexpr,
    causal: tl.constexpr,
    ragged: tl.constexpr,
    query_step: tl.constexpr,
    key_step: tl.constexpr,
) -> None:
    """Of the keys and the values. Its tiles have a row for each key."""
    head, first = _place(keys, key_step)
    q, d_out = _head(q, q_strides, head, heads), _head(d_out, d_out_strides, head, heads)
    k, d_k = _head(k, k_strides, head, heads), _head(d_k, d_k_strides, head, heads)
    v, d_v = _head(v, v_strides, head, heads), _head(d_v, d_v_strides, head, heads)
    if bias is not None:
        bias = _head(bias, bias_strides, head, heads)
    kept += head * tl.cdiv(keys, 32) * queries
    key, row = first + tl.arange(0, key_step), head * queries
    k_tile = _load(_rows(k, k_strides, first, keys, key_step, width, padded), ragged)
    v_tile = _load(_rows(v, v_strides, first, keys, key_step, width, padded), ragged)

    k_total = tl.zeros([key_step, padded], tl.float32)
    v_total = tl.zeros([key_step, padded], tl.float32)
    for start in range(first // query_step * query_step if causal else 0, queries, query_step):
        query = start + tl.arange(0, query_step)
        q_tile = _load(_rows(q, q_strides, start, queries, query_step, width, padded), ragged)
        d_tile = _load(
            _rows(d_out, d_out_strides, start, queries, query_step, width, padded), ragged
        )
        is_kept = _is_kept(kept, query, first, queries, keys, key_step, 0, ragged)
        mean = _load_each(means + row, query, queries, ragged)
        scores = _shown(
            _product(k_tile, tl.trans(q_tile)),
            bias, bias_strides, query[None, :], key[:, None], queries, keys, scale, causal, ragged,
        )  # fmt: skip
        d_weights = _product(v_tile, tl.trans(d_tile))
        weights = _weights(scores, tops, log_totals, row, query, queries, scale, 0, ragged)
        v_total = _product(tl.where(is_kept, weights, 0.0), d_tile, v_total)
        d_scores = weights * (tl.where(is_kept, d_weights, 0.0) - mean[None, :])
        k_total = _product(d_scores, q_tile, k_total)

    place, inside = _rows(d_k, d_k_strides, first, keys, key_step, width, padded)
    tl.store(place, k_total * (scale / share_kept), inside)
    place, inside = _rows(d_v, d_v_strides, first, keys, key_step, width, padded)
    tl.store(place, v_total * (1 / share_kept), inside)
