"""What the matrix product computes. Its arguments are taken to be valid."""

from __future__ import annotations

from typing import Any

import ml_dtypes  # noqa: F401
import numpy as np

Array = np.ndarray[Any, Any]


def matmul(a: Array, b: Array, out_dtype: str) -> Array:
    """Sums in float64, so the op equals it wherever its own sums are exact."""
    sums = a.astype(np.float64) @ b.astype(np.float64)
    wide = sums.astype(np.int64) if out_dtype == "int32" else sums.astype(np.float32)
    result: Array = wide.astype(out_dtype)
    return result
