"""Block-scaled formats. Matrices are float32, and codes and scales are bytes."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np

Array = np.ndarray[Any, Any]


def get_largest(format: str) -> np.float32:
    return np.float32({"float8_e4m3fn": 448, "float8_e5m2": 57344, "float4_e2m1fn": 6}[format])


def decode(codes: Array, format: str) -> Array:
    """E2M1 has two codes a byte, with the even column's in the low half."""
    if format == "float4_e2m1fn":
        codes = np.stack([codes & 15, codes >> 4], -1).reshape(*codes.shape[:-1], -1)
    return np.asarray(codes.view(getattr(ml_dtypes, format)), np.float32)


def encode(values: Array, format: str) -> Array:
    """To nearest even, saturating. A NaN becomes 0x7F, or +6 in E2M1, which has none."""
    largest = get_largest(format)
    with np.errstate(invalid="ignore"):
        nearest = np.clip(values, -largest, largest).astype(getattr(ml_dtypes, format))
    if format != "float4_e2m1fn":
        return np.where(np.isnan(values), np.uint8(0x7F), nearest.view(np.uint8))
    codes = np.where(np.isnan(values), np.uint8(7), nearest.view(np.uint8))
    return np.asarray(codes[..., ::2] | codes[..., 1::2] << 4)


def round_up_to_e8m0(scales: Array) -> Array:
    """The least power of two that is not smaller, from 2^-127 to 2^127."""
    powers = np.ldexp(1.0, np.arange(-127, 127))
    return np.searchsorted(powers, scales.astype(np.float64)).astype(np.uint8)


def find_amax(values: Array, block: tuple[int, int]) -> Array:
    """Over blocks of that shape, which may overhang the last two axes. NaNs are passed over."""
    amax = np.where(np.isnan(values), np.float32(0), np.abs(values))
    for axis, size in zip((-2, -1), block, strict=True):
        amax = np.maximum.reduceat(amax, np.arange(0, amax.shape[axis], size), axis)
    return amax


def spread(scales: Array, block: tuple[int, int], shape: tuple[int, ...]) -> Array:
    """Gives each element of a matrix of `shape` the scale of its block."""
    return scales.repeat(block[0], -2).repeat(block[1], -1)[..., : shape[-2], : shape[-1]]


def quantize(
    values: Array, block: tuple[int, int], format: str, scale_format: str = "float8_e8m0fnu"
) -> tuple[Array, Array]:
    """The codes, and a scale for each block."""
    ideal = find_amax(values, block) * (np.float32(1) / get_largest(format))
    is_power = scale_format == "float8_e8m0fnu"
    scales = round_up_to_e8m0(ideal) if is_power else encode(ideal, scale_format)
    with np.errstate(all="ignore"):
        inverse = np.minimum(1 / decode(scales, scale_format), np.finfo(np.float32).max)
        return encode(values * spread(inverse, block, values.shape), format), scales


def dequantize(
    codes: Array,
    scales: Array,
    block: tuple[int, int],
    format: str,
    scale_format: str = "float8_e8m0fnu",
) -> Array:
    values = decode(codes, format)
    with np.errstate(all="ignore"):
        return np.asarray(values * spread(decode(scales, scale_format), block, values.shape))
