"""What the grouped matmul computes. Its arguments are taken to be valid."""

from __future__ import annotations

from typing import Any

import ml_dtypes  # noqa: F401
import numpy as np

Array = np.ndarray[Any, Any]
Operand = Array | tuple[Array, Array]


def _dequantize(operand: Operand, axes: tuple[int, ...]) -> Array:
    """Each scale covers 128 elements along each of `axes`."""
    if not isinstance(operand, tuple):
        return operand.astype(np.float64)
    data, scales = operand
    for axis in axes:
        scales = scales.take(np.arange(data.shape[axis]) // 128, axis)
    scaled: Array = data.astype(np.float64) * scales
    return scaled


def grouped_matmul(a: Operand, b: Operand, pos_to_expert: Array, out_dtype: str) -> Array:
    """Accumulates in float64. The padding rows of `a` are taken to be zero."""
    rows, matrices = _dequantize(a, (1,)), _dequantize(b, (1, 2))
    acc = np.zeros((len(rows), matrices.shape[2]))
    for expert, matrix in enumerate(matrices):
        acc[pos_to_expert == expert] = rows[pos_to_expert == expert] @ matrix
    result: Array = acc.astype(np.float32).astype(out_dtype)
    return result
