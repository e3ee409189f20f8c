"""What the matmul computes. Its arguments are taken to be valid."""

from __future__ import annotations

from typing import Any

import ml_dtypes  # noqa: F401
import numpy as np

Array = np.ndarray[Any, Any]


def matmul(a: Array, b: Array, out_dtype: str) -> Array:
    """Accumulates in float64, so the op equals it wherever the op's accumulator is exact."""
    acc = a.astype(np.float64) @ b.astype(np.float64)
    wide = acc.astype(np.int64) if out_dtype == "int32" else acc.astype(np.float32)
    result: Array = wide.astype(out_dtype)
    return result
