"""Grouped MXFP8, one matrix at a time. The arrays that describe the members are trusted."""

from __future__ import annotations

from typing import Any

import numpy as np

from kernelopt.ops.mxfp8 import GroupedTensor, MXFP8Quantizer
from kernelopt.ops.reference import block_scales
from kernelopt.ops.reference.block_scales import Array
from kernelopt.ops.tensors import get_dtype

ROWWISE, COLUMNWISE, SQUARE = (1, 32), (32, 1), (32, 32)


def list_matrices(group: GroupedTensor) -> list[tuple[int, int]]:
    """The shapes of the matrices that each have a matrix of scales."""
    if group.last_dims is None:
        return [group.logical_shape]
    rows = group.logical_shape[0] if group.first_dims is None else group.first_dims
    return [(int(m), int(k)) for m, k in np.broadcast(rows, group.last_dims)]


def get_scale_shape(shape: tuple[int, int], block: tuple[int, int]) -> tuple[int, int]:
    return -(-shape[0] // 128) * 128 // block[0], -(-shape[1] // 128) * 128 // block[1]


def _split(flat: Array, shapes: list[tuple[int, int]]) -> list[Array]:
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    parts = np.split(flat.reshape(-1), ends[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _quantize(
    x: Array, group: GroupedTensor, block: tuple[int, int], is_square: bool
) -> tuple[Array, Array]:
    """Padding is zeros. So are spare rows, which the op leaves as they were."""
    shapes = list_matrices(group)
    data = np.zeros(x.size, np.uint8)
    scale_shapes = [get_scale_shape(shape, block) for shape in shapes]
    scales = np.zeros(sum(rows * columns for rows, columns in scale_shapes), np.uint8)
    used = None
    if group.first_dims is not None and group.last_dims is None:
        used = int(group.first_dims.sum())
    for source, codes, exponents in zip(
        _split(x, shapes), _split(data, shapes), _split(scales, scale_shapes), strict=True
    ):
        values = source[:used].astype(np.float32)
        if not values.size:
            continue
        codes[:used], found = block_scales.quantize(
            values, SQUARE if is_square else block, group.fp8_dtype
        )
        if is_square:
            found = block_scales.spread(found, SQUARE, values.shape)[:: block[0], :: block[1]]
        exponents[: found.shape[0], : found.shape[1]] = found
    return data, scales


def group_quantize(
    tensor: Array,
    quantizer: MXFP8Quantizer,
    num_tensors: int,
    first_dims: Array | None = None,
    last_dims: Array | None = None,
) -> GroupedTensor:
    rows, columns = tensor.shape
    group = GroupedTensor(num_tensors, (rows, columns), first_dims=first_dims, last_dims=last_dims)
    group.fp8_dtype = get_dtype(quantizer.fp8_dtype)
    if first_dims is not None or last_dims is not None:
        sizes = rows if first_dims is None else first_dims
        sizes = sizes * (columns if last_dims is None else last_dims)
        group.tensor_offsets = np.cumsum(np.append(0, sizes))
    is_square = quantizer.with_2d_quantization
    if quantizer.rowwise:
        group.rowwise_data, group.scale_inv = _quantize(tensor, group, ROWWISE, is_square)
    if quantizer.columnwise:
        found = _quantize(tensor, group, COLUMNWISE, is_square)
        group.columnwise_data, group.columnwise_scale_inv = found
    return group


def group_dequantize(input: GroupedTensor, otype: Any) -> GroupedTensor:
    data: Any = input.rowwise_data
    scales: Any = input.scale_inv
    block = ROWWISE
    if data is None:
        data, scales, block = input.columnwise_data, input.columnwise_scale_inv, COLUMNWISE
    shapes = list_matrices(input)
    scale_shapes = [get_scale_shape(shape, block) for shape in shapes]
    parts = [
        block_scales.dequantize(codes, exponents, block, get_dtype(input.fp8_dtype)).reshape(-1)
        for codes, exponents in zip(_split(data, shapes), _split(scales, scale_shapes), strict=True)
    ]
    with np.errstate(over="ignore"):
        out = np.concatenate(parts).astype(get_dtype(otype))
    return GroupedTensor(
        input.num_tensors,
        input.logical_shape,
        out,
        first_dims=input.first_dims,
        last_dims=input.last_dims,
        tensor_offsets=input.tensor_offsets,
    )
