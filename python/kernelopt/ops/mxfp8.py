"""Grouped MXFP8: many matrices in one buffer, with a power-of-two scale for each 32 elements."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, NamedTuple

from kernelopt.errors import LaunchError
from kernelopt.ops.kernels import members, mxfp8, mxfp8_descriptors
from kernelopt.ops.kernels.members import BLOCK, PADDING, Group
from kernelopt.ops.operators import Out, launch, operator
from kernelopt.ops.plans import planned
from kernelopt.ops.tensors import (
    Tensor,
    check_choice,
    check_integer,
    check_tensor,
    count_multiprocessors,
    empty,
    get_dtype,
    get_strides,
    reinterpret,
)

NARROW = ("float8_e4m3fn", "float8_e5m2")
WIDE = ("float32", "bfloat16", "float16")
PATHS = ("views", "descriptors")
#: Extents are 32-bit on the device, even once they are padded.
LARGEST_EXTENT = 2**31 - PADDING
#: With so many elements, even the widest tiles fill the GPU.
_LARGE_GROUP = 2**24


@dataclasses.dataclass(frozen=True)
class MXFP8Quantizer:
    """What `group_quantize` makes. `with_2d_quantization` gives each 32 x 32 square one scale."""

    fp8_dtype: Any = "float8_e4m3fn"
    _: dataclasses.KW_ONLY
    rowwise: bool = True
    columnwise: bool = True
    with_2d_quantization: bool = False


@dataclasses.dataclass
class GroupedTensor:
    """Row-major matrices back to back in flat tensors; docs/ops.md gives the layout.

    With an `fp8_dtype`, data and scales are uint8. Without, `rowwise_data` holds plain floats.
    """

    num_tensors: int
    logical_shape: tuple[int, int]
    rowwise_data: Tensor | None = None
    columnwise_data: Tensor | None = None
    scale_inv: Tensor | None = None
    columnwise_scale_inv: Tensor | None = None
    first_dims: Tensor | None = None
    last_dims: Tensor | None = None
    tensor_offsets: Tensor | None = None
    fp8_dtype: Any = None


@planned
def group_quantize(
    tensor: Tensor,
    quantizer: MXFP8Quantizer,
    num_tensors: int,
    first_dims: Tensor | None = None,
    last_dims: Tensor | None = None,
    tensor_offsets: Tensor | None = None,
    noop_flag: Tensor | None = None,
    output: GroupedTensor | None = None,
    *,
    path: str = "views",
) -> GroupedTensor:
    """Quantizes the members of `tensor`, whose shape is the logical one.

    `tensor_offsets` is computed if it is left out. Nothing is written if `noop_flag[0]` is 1.
    The result uses the data and scales of `output`, if that is given.
    """
    check_tensor("tensor", tensor, (None, None), WIDE)
    _check_contiguous("tensor", tensor)
    check_choice("path", path, PATHS)
    if not isinstance(quantizer, MXFP8Quantizer):
        raise TypeError("argument 'quantizer' must be an MXFP8Quantizer")
    narrow = get_dtype(quantizer.fp8_dtype)
    check_choice("quantizer.fp8_dtype", narrow, NARROW)
    if not (quantizer.rowwise or quantizer.columnwise):
        raise LaunchError("argument 'quantizer' must be rowwise, columnwise or both")
    if noop_flag is not None:
        check_tensor("noop_flag", noop_flag, (1,), "float32", like=tensor)
    if output is not None and not isinstance(output, GroupedTensor):
        raise TypeError("argument 'output' must be a GroupedTensor")

    rows, columns = tensor.shape
    result = GroupedTensor(num_tensors, (rows, columns), fp8_dtype=narrow)
    result.first_dims, result.last_dims = first_dims, last_dims
    result.tensor_offsets = tensor_offsets
    spans_rows = quantizer.columnwise or quantizer.with_2d_quantization
    _check_shapes(result, tensor, "", "tensor", spans_rows)
    for wanted, names in ((quantizer.rowwise, _ROWWISE), (quantizer.columnwise, _COLUMNWISE)):
        for name, size in zip(names, _count_bytes(result), strict=True):
            if wanted and output is None:
                setattr(result, name, empty(tensor, (size,), "uint8"))
            elif wanted:
                _check_bytes(f"output.{name}", getattr(output, name), size, tensor)
                setattr(result, name, getattr(output, name))
    result.tensor_offsets = _find_offsets(result)
    _group_quantize(
        tensor,
        result.rowwise_data,
        result.scale_inv,
        result.columnwise_data,
        result.columnwise_scale_inv,
        first_dims,
        last_dims,
        result.tensor_offsets,
        noop_flag,
        narrow,
        quantizer.with_2d_quantization,
        path,
    )
    return result


@planned
def group_dequantize(input: GroupedTensor, otype: Any, *, path: str = "views") -> GroupedTensor:
    """The same members in `otype`, in `rowwise_data`. `input` has data in one direction."""
    if not isinstance(input, GroupedTensor):
        raise TypeError("argument 'input' must be a GroupedTensor")
    check_choice("input.fp8_dtype", get_dtype(input.fp8_dtype), NARROW)
    check_choice("otype", get_dtype(otype), WIDE)
    check_choice("path", path, PATHS)
    rowwise = input.rowwise_data is not None
    if rowwise == (input.columnwise_data is not None):
        raise LaunchError(
            "argument 'input' must have exactly one of rowwise_data and columnwise_data; "
            "drop the other with dataclasses.replace"
        )
    names = _ROWWISE if rowwise else _COLUMNWISE
    data, scales = getattr(input, names[0]), getattr(input, names[1])
    check_tensor(f"input.{names[0]}", data)
    _check_shapes(input, data, "input.", "input.logical_shape", not rowwise)
    for name, size in zip(names, _count_bytes(input), strict=True):
        _check_bytes(f"input.{name}", getattr(input, name), size, data)

    out = empty(data, data.shape, get_dtype(otype))
    result = GroupedTensor(input.num_tensors, input.logical_shape, out)
    result.first_dims, result.last_dims = input.first_dims, input.last_dims
    result.tensor_offsets = _find_offsets(input)
    _group_dequantize(
        data,
        scales,
        out,
        list(input.logical_shape),
        input.first_dims,
        input.last_dims,
        result.tensor_offsets,
        get_dtype(input.fp8_dtype),
        rowwise,
        path,
    )
    return result


_ROWWISE = ("rowwise_data", "scale_inv")
_COLUMNWISE = ("columnwise_data", "columnwise_scale_inv")


def _check_contiguous(name: str, tensor: Tensor) -> None:
    step = 1
    for extent, stride in reversed(list(zip(tensor.shape, get_strides(tensor), strict=True))):
        if extent > 1 and stride != step and 0 not in tensor.shape:
            raise LaunchError(f"argument '{name}' must be contiguous")
        step *= extent


def _check_bytes(name: str, tensor: Tensor, size: int, like: Tensor) -> None:
    check_tensor(name, tensor, (size,), "uint8", like=like)
    _check_contiguous(name, tensor)


def _check_shapes(
    group: GroupedTensor, like: Tensor, prefix: str, shape_name: str, spans_rows: bool
) -> None:
    """What the host can know. The kernels check what the arrays hold."""
    count = group.num_tensors
    check_integer(f"{prefix}num_tensors", count, 1)
    for name, size in (("first_dims", count), ("last_dims", count), ("tensor_offsets", count + 1)):
        if getattr(group, name) is not None:
            check_tensor(prefix + name, getattr(group, name), (size,), "int64", like=like)

    def demand(holds: bool, rule: str) -> None:
        if not holds:
            raise LaunchError(f"argument '{shape_name}' gives {list(group.logical_shape)}; {rule}")

    demand(len(group.logical_shape) == 2, "a logical shape has two extents")
    rows, columns = group.logical_shape
    check_integer(shape_name, rows, 0, LARGEST_EXTENT)
    check_integer(shape_name, columns, 0, LARGEST_EXTENT if group.last_dims is None else None)
    if group.last_dims is not None and group.first_dims is not None:
        demand(rows == 1 or rows * columns == 0, "where both dimensions vary, it is one row")
        demand(columns % PADDING**2 == 0, "members whose extents are multiples of 128 must fill it")
    elif group.last_dims is not None:
        demand(columns % PADDING == 0, "varying last dimensions add up to a multiple of 128")
    elif group.first_dims is None:
        demand(rows % count == 0, f"its rows must divide among {count} members")
        demand(
            not spans_rows or count == 1 or rows // count % BLOCK == 0,
            "a member's rows must be a multiple of 32, or blocks would span two members",
        )


def _pad(extent: int) -> int:
    return (extent + PADDING - 1) // PADDING * PADDING


def _count_padded(rows: int, columns: int, both_vary: bool) -> int:
    return rows * columns if both_vary else _pad(rows) * _pad(columns)


def _count_bytes(group: GroupedTensor) -> tuple[int, int]:
    """Of the data and of the scales, in either direction."""
    rows, columns = group.logical_shape
    both_vary = group.first_dims is not None and group.last_dims is not None
    return rows * columns, _count_padded(rows, columns, both_vary) // BLOCK


def _find_offsets(group: GroupedTensor) -> Tensor | None:
    dims = group.last_dims if group.first_dims is None else group.first_dims
    if dims is None or group.tensor_offsets is not None:
        return group.tensor_offsets
    offsets = empty(dims, (group.num_tensors + 1,))
    _sum_member_sizes(offsets, list(group.logical_shape), group.first_dims, group.last_dims)
    return offsets


@operator
def _sum_member_sizes(
    offsets: Out, shape: list[int], first_dims: Tensor | None, last_dims: Tensor | None
) -> None:
    launch(members.sum_sizes, 1, Group(shape[0], shape[1], first_dims, last_dims, offsets))


class Tiling(NamedTuple):
    rows: int
    columns: int
    warps: int
    #: For descriptors: the tiles that a block has in flight, and the blocks to a multiprocessor.
    stages: int = 1
    blocks: int = 0


_DESCRIBED = Tiling(rows=64, columns=128, warps=4, stages=3, blocks=4)
#: Those along which the elements that share a scale lie.
Axes = tuple[int, ...]


def choose_tile(group: Group, padded: int, wide: Tensor, axes: Axes, widens: bool) -> Tiling:
    """For the views of `padded` elements. `widens` tells dequantizing from quantizing."""
    rows, columns, _, last_dims, _ = group
    is_large = padded >= _LARGE_GROUP and wide.itemsize == 2
    if axes == (1,):
        # Where most traffic is writing, memory does best with few blocks that keep in step.
        in_step = widens and is_large and padded == rows * columns
        if in_step:
            return Tiling(rows=128, columns=128, warps=32)
        return Tiling(rows=16, columns=128, warps=4)
    width = PADDING
    if last_dims is None and columns % PADDING == 0 and padded >= _LARGE_GROUP:
        # Wide tiles write whole sectors of scales along rows. With wider elements they would spill.
        width = math.gcd(columns, 1024 if is_large and (widens or 1 in axes) else 256)
    return Tiling(BLOCK, width, width // (128 if width > 256 and not widens else 64))


def _launch_tiles(
    kernel: Any, path: str, group: Group, wide: Tensor, axes: Axes, *args: Any, widens: bool
) -> None:
    rows, columns, first_dims, last_dims, _ = group
    if first_dims is None and last_dims is None:
        group = group._replace(offsets=None)
    padded = _count_padded(rows, columns, first_dims is not None and last_dims is not None)
    if not padded:
        return
    is_described = path == "descriptors"
    tiling = _DESCRIBED if is_described else choose_tile(group, padded, wide, axes, widens)
    blocks = tiles = padded // (tiling.rows * tiling.columns)
    if is_described:
        blocks = min(tiles, tiling.blocks * count_multiprocessors(wide))
        args = (*args, tiles)
    else:
        args = (*args, axes == (1,) and padded == rows * columns)
    options = {"num_warps": tiling.warps, "num_stages": tiling.stages}
    launch(kernel, blocks, group, *args, tiling.rows, tiling.columns, **options)


@operator
def _group_quantize(
    x: Tensor,
    rowwise_data: Out | None,
    rowwise_scales: Out | None,
    columnwise_data: Out | None,
    columnwise_scales: Out | None,
    first_dims: Tensor | None,
    last_dims: Tensor | None,
    offsets: Tensor | None,
    noop_flag: Tensor | None,
    narrow: str,
    square: bool,
    path: str,
) -> None:
    group = Group(x.shape[0], x.shape[1], first_dims, last_dims, offsets)
    data, scales = (columnwise_data, rowwise_data), (columnwise_scales, rowwise_scales)
    axes = tuple(axis for axis in (0, 1) if data[axis] is not None or (square and axis == 0))
    arguments = (x.reshape(-1), data, scales, noop_flag, narrow, square)
    kernel = mxfp8.quantize if path == "views" else mxfp8_descriptors.quantize_described
    _launch_tiles(kernel, path, group, x, axes, *arguments, widens=False)


@operator
def _group_dequantize(
    data: Tensor,
    scales: Tensor,
    out: Out,
    shape: list[int],
    first_dims: Tensor | None,
    last_dims: Tensor | None,
    offsets: Tensor | None,
    narrow: str,
    rowwise: bool,
    path: str,
) -> None:
    group = Group(shape[0], shape[1], first_dims, last_dims, offsets)
    arguments = (reinterpret(data, narrow), scales, out, int(rowwise))
    kernel = mxfp8.dequantize if path == "views" else mxfp8_descriptors.dequantize_described
    _launch_tiles(kernel, path, group, out, (int(rowwise),), *arguments, widens=True)
