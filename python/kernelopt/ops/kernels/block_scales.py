"""Quantizing a matrix in registers, where each block of elements shares a scale.

A block is SIZE consecutive elements along AXIS: 1 for part of a row, 0 for part of a column.
"""

import kernelopt.language as tl
from kernelopt import jit

#: The largest finite value of each format.
LARGEST = {"float8_e4m3fn": 448.0, "float8_e5m2": 57344.0, "float4_e2m1fn": 6.0}
LARGEST_FLOAT32 = 3.4028234663852886e38
#: The bits of 2^-127, which is subnormal in float32.
LEAST_SCALE = 0x00400000


@jit
def max_of_blocks(values, AXIS: tl.constexpr, SIZE: tl.constexpr):
    """NaNs are passed over."""
    rows: tl.constexpr = values.shape[0]
    columns: tl.constexpr = values.shape[1]
    if AXIS == 1:
        return tl.max(values.reshape(rows, columns // SIZE, SIZE), 2)
    return tl.max(values.reshape(rows // SIZE, SIZE, columns), 1)


@jit
def spread(scales, AXIS: tl.constexpr, SIZE: tl.constexpr):
    """Gives each element its block's value."""
    rows: tl.constexpr = scales.shape[0]
    columns: tl.constexpr = scales.shape[1]
    if AXIS == 1:
        return scales[:, :, None].broadcast_to(rows, columns, SIZE).reshape(rows, columns * SIZE)
    return scales[:, None, :].broadcast_to(rows, SIZE, columns).reshape(rows * SIZE, columns)


@jit
def power_of_two(exponent):
    """2^(exponent - 127), for exponents from 0 to 254."""
    return tl.maximum(exponent << 23, LEAST_SCALE).to(tl.float32, bitcast=True)


@jit
def decode_e8m0(scales):
    exponent = scales.to(tl.int32)
    return tl.where(exponent == 255, float("nan"), power_of_two(exponent))


@jit
def choose_e8m0(amax, FORMAT: tl.constexpr):
    """The least power of two that brings `amax` into range: its byte, and its reciprocal."""
    ideal = amax * (1 / LARGEST[FORMAT])
    rounded_up = (ideal.to(tl.int32, bitcast=True) + 0x7FFFFF) >> 23
    # A block of nothing but NaNs fails the comparison, and counts as zeros.
    least = tl.cast(LEAST_SCALE, tl.float32, bitcast=True)
    exponent = tl.where(ideal > least, tl.minimum(rounded_up, 254), 0)
    return exponent.to(tl.uint8), power_of_two(254 - exponent)


@jit
def choose_e4m3(amax, FORMAT: tl.constexpr):
    """The nearest scale: its byte, and the reciprocal of what that byte holds."""
    scales = (tl.maximum(amax, 0.0) * (1 / LARGEST[FORMAT])).to(tl.float8e4nv)
    inverse = tl.minimum(tl.div_rn(1.0, scales.to(tl.float32)), LARGEST_FLOAT32)
    return scales.to(tl.uint8, bitcast=True), inverse


@jit
def encode_e2m1(values):
    """Two codes a byte, with the even column's in the low half."""
    size = tl.minimum(tl.abs(values), 6.0)
    binade = tl.maximum(size, 1.0).to(tl.int32, bitcast=True) >> 23
    # Adding a number whose last place is the format's step does the rounding.
    steps = size + ((binade + 22) << 23).to(tl.float32, bitcast=True)
    codes = (steps.to(tl.int32, bitcast=True) & 7) + 2 * (binade - 127)
    codes |= (values.to(tl.int32, bitcast=True) >> 28) & 8
    pairs = codes.reshape(values.shape[0], values.shape[1] // 2, 2)
    return tl.reduce_or(pairs << (4 * tl.arange(0, 2)), 2).to(tl.uint8)


@jit
def encode(values, FORMAT: tl.constexpr):
    """Bytes that hold the nearest values of the format, saturating."""
    if FORMAT == "float4_e2m1fn":
        return encode_e2m1(values)
    narrow: tl.constexpr = tl.float8e5 if FORMAT == "float8_e5m2" else tl.float8e4nv
    return values.to(narrow).to(tl.uint8, bitcast=True)
