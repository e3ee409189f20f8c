"""Top-k, by sorting. Of equal values the first are taken, though any would be right."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float32]
Indices = NDArray[np.int32]


def _select(values: Values, k: int) -> Indices:
    """Largest first, with NaN above infinity."""
    is_nan = np.isnan(values)
    return np.lexsort((-np.where(is_nan, 0, values), ~is_nan))[:k].astype(np.int32)


def topk(input: Values, starts: Indices, ends: Indices, topk: int, *, pad: int = -1) -> Indices:
    out = np.full((len(input), topk), pad, np.int32)
    for row, start, end, result in zip(input, starts.clip(0), ends.clip(0), out, strict=True):
        chosen = start + _select(row[start:end], topk)
        result[: len(chosen)] = chosen
    return out


def top_k_per_row_prefill(logits: Values, starts: Indices, ends: Indices, top_k: int) -> Indices:
    columns = topk(logits, starts, ends, top_k)
    return np.where(columns < 0, columns, columns - starts[:, None])


def top_k_per_row_decode(logits: Values, next_n: int, seq_lens: Indices, top_k: int) -> Indices:
    row = np.arange(len(logits), dtype=np.int32)
    if seq_lens.ndim == 2:
        ends = seq_lens[row // next_n, row % next_n]
    else:
        ends = seq_lens[row // next_n] - next_n + row % next_n + 1
    return topk(logits, np.zeros_like(ends), ends, top_k)
