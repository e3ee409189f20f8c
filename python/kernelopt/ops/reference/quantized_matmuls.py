"""The block-scaled matmul, with its accumulator and its activation in float64."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from kernelopt.ops.quantized_matmuls import E2M1, QuantizedProduct
from kernelopt.ops.reference import block_scales
from kernelopt.ops.reference.block_scales import Array
from kernelopt.ops.tensors import get_dtype, reinterpret

ACTIVATIONS: dict[str | None, Callable[[Array], Array]] = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "swish": lambda x: x * np.exp(-np.logaddexp(0, -x)),
    "gelu": lambda x: x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2,
}


def swizzle_scales(scales: Array) -> Array:
    """From `[..., lines, blocks]` to atoms of 128 lines and 4 blocks, padded with zeros."""
    *batch, lines, blocks = scales.shape
    down, across = -(-lines // 128), -(-blocks // 4)
    i, j = np.indices((lines, blocks))
    flat = np.zeros((*batch, down * across * 512), scales.dtype)
    flat[..., (i // 128 * across + j // 4) * 512 + i % 32 * 16 + i % 128 // 32 * 4 + j % 4] = scales
    return flat.reshape(*batch, down * 128, across * 4)


def quantize(
    values: Array,
    *,
    q_dtype: Any = "float8_e4m3fn",
    scale_dtype: Any = "float8_e8m0fnu",
    block_size: int = 32,
    axis: int = -1,
    swizzle: bool = False,
) -> tuple[Array, Array]:
    """The data and the scales that go with a tap."""
    format, scale_format = get_dtype(q_dtype).removesuffix("_x2"), get_dtype(scale_dtype)
    along_rows = axis in (-1, 2)
    block = (1, block_size) if along_rows else (block_size, 1)
    codes, scales = block_scales.quantize(values.astype(np.float32), block, format, scale_format)
    if swizzle:
        scales = swizzle_scales(scales if along_rows else scales.swapaxes(-1, -2))
    data = codes if format == E2M1 else reinterpret(codes, format)
    return data, reinterpret(scales, scale_format)


def gemm_quantize(
    a: Array, b: Array, *, activation: str | None = None, tap_dtype: Any = None, **options: Any
) -> QuantizedProduct:
    # The accumulator starts from +0, so that no element is -0.
    acc = 0.0 + a.astype(np.float64) @ b.astype(np.float64)
    values = ACTIVATIONS[activation](acc).astype(np.float32)
    tap = None if tap_dtype is None else values.astype(get_dtype(tap_dtype))
    return QuantizedProduct(tap, *quantize(values if tap is None else tap, **options))
