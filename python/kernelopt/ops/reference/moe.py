"""What the ops of a mixture of experts compute. Their arguments are taken to be valid."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np

from kernelopt.ops.moe import FusedMapping

Array = np.ndarray[Any, Any]

_SATURATES_AT = {"float8_e4m3fn": 448, "float8_e5m2": 57344}


def get_fused_mapping(
    topk_idx: Array,
    num_experts: int,
    num_expanded_tokens: int,
    alignment: int,
    force_no_sync: bool = False,
) -> FusedMapping:
    choices = [np.flatnonzero(topk_idx == expert) for expert in range(num_experts)]
    counts = np.array([-(-len(each) // alignment) * alignment for each in choices], np.int32)
    ends = np.cumsum(counts, dtype=np.int32)
    starts = ends - counts
    waits = num_expanded_tokens == 0 and not force_no_sync

    to_expert, to_token, to_choice = np.full(
        (3, ends[-1] if waits else num_expanded_tokens), -1, np.int32
    )
    positions = np.full(topk_idx.shape, -1, np.int32)
    for expert, its in enumerate(choices):
        rows = starts[expert] + np.arange(len(its))
        to_expert[rows], to_token[rows], to_choice[rows] = expert, its // topk_idx.shape[1], its
        positions.flat[its] = rows
    listed = counts.tolist() if waits else []
    return FusedMapping(to_expert, to_token, to_choice, positions, starts, ends, counts, listed)


def expand_to_fused(x: Array, token_topk_to_pos: Array, pos_to_expert: Array) -> Array:
    out = np.zeros((len(pos_to_expert), x.shape[1]), x.dtype)
    tokens, slots = np.nonzero(token_topk_to_pos >= 0)
    out[token_topk_to_pos[tokens, slots]] = x[tokens]
    return out


def expand_to_fused_with_sf(
    x: tuple[Array, Array],
    num_per_channels: int,
    token_topk_to_pos: Array,
    pos_to_expert: Array,
    use_tma_aligned_col_major_sf: bool = False,
) -> tuple[Array, Array]:
    """The scales' values, whatever their layout."""
    data, scales = (expand_to_fused(each, token_topk_to_pos, pos_to_expert) for each in x)
    return data, scales


def reduce_fused(
    x: Array | tuple[Array, Array],
    topk_weights: Array | None,
    token_topk_to_pos: Array,
    fp8_format: str = "",
    sf: Array | None = None,
) -> Array:
    data, scales = x if isinstance(x, tuple) else (x, np.ones(len(x), np.float32))
    ones: Array = np.ones(token_topk_to_pos.shape, np.float32)
    weights = ones if topk_weights is None else topk_weights
    total = np.zeros((len(token_topk_to_pos), data.shape[1]), np.float32)
    for positions, weight in zip(token_topk_to_pos.T, weights.T, strict=True):
        routed = positions >= 0
        rows = positions[routed]
        total[routed] = _fma(data[rows], (weight[routed] * scales[rows])[:, None], total[routed])
    if sf is not None:
        total *= sf
    dtype = np.dtype(ml_dtypes.float8_e4m3fn) if fp8_format else data.dtype
    if largest := _SATURATES_AT.get(dtype.name):
        total = np.clip(total, -largest, largest)
    return total.astype(dtype)


def _fma(a: Array, b: Array, c: Array) -> Array:
    """a * b + c in float32, rounded once.

    The product is exact in float64. An inexact sum is moved to its odd neighbour, so that the
    rounding to float32 cannot take it for a tie.
    """
    product = a.astype(np.float64) * b
    total = product + c
    with np.errstate(invalid="ignore"):
        from_c = total - product
        error = (product - (total - from_c)) + (c - from_c)
        moves = (np.abs(error) > 0) & (total.view(np.int64) % 2 == 0)
    return np.where(moves, np.nextafter(total, np.copysign(np.inf, error)), total).astype(
        np.float32
    )
