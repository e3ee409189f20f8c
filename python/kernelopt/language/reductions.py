"""Reductions and scans, with built-in combiners or the user's."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.arithmetic import choose_by_kind, where
from kernelopt.frontend.branches import become, can_become
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert, widen_bfloat16
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.dialects.syntax import Op, Region
from kernelopt.frontend.function import KernelFunction
from kernelopt.frontend.values import (
    Shape,
    as_tuple,
    expect_element,
    method,
    tensor,
    to_tensor,
)
from kernelopt.sizes import is_power_of_2

#: A kind of the dialect, or a function from two elements of each tile to one.
_Combiner = kernel.CombineKind | Callable[..., Any]

#: The kinds for signed integers, for unsigned ones, and for floats.
EXTREMES: dict[str, tuple[kernel.CombineKind, ...]] = {
    "max": ("max", "umax", "maxnum"),
    "min": ("min", "umin", "minnum"),
}


def _write_combiner(combine: Callable[..., Any], inputs: Sequence[tensor]) -> Region:
    builder = get_builder()
    region = builder.make_region(isolated=True)
    arguments = [tensor(builder.make_name(), x.dtype) for x in (*inputs, *inputs)]
    region.arguments = arguments
    with builder.enter(region), builder.go_branchless(is_in_combiner=True):
        results = as_tuple(combine(*arguments))
        expected = arguments[: len(inputs)]
        if len(results) != len(expected) or not all(map(can_become, results, expected)):
            raise SourceError(
                f"the combiner must return {tuple(expected)}, but returns {results}",
                "cast its results, or the inputs, with .to()",
            )
        builder.write(kernel.yield_([*map(become, results, expected)]))
    return region


def _write_collective(
    verb: str, emit: Callable[..., Op], combiner: _Combiner, inputs: Sequence[tensor], dims: Shape
) -> list[tensor]:
    """`emit` takes the kind or the combiner, and each result has the shape `dims`."""
    for value in inputs:
        if value.dtype.is_ptr() or value.dims != inputs[0].dims:
            raise SourceError(f"cannot {verb} {tuple(inputs)}: give numbers of one shape")
    if isinstance(combiner, str):
        op = emit(kind=combiner)
    else:
        op = emit(combiner=_write_combiner(combiner, inputs))
    builder = get_builder()
    results = [tensor(builder.make_name(), x.dtype, dims) for x in inputs]
    write = builder.write if builder.is_in_combiner else builder.perform
    write(op, [result.ssa for result in results])
    return results


def _scan(
    combiner: _Combiner, inputs: Sequence[tensor], axis: int, reverse: bool, exclusive: bool = False
) -> list[tensor]:
    dims = inputs[0].dims
    axis = tiles.expect_axis(axis, len(dims))
    emit = functools.partial(kernel.scan, inputs, axis, exclusive=exclusive, reverse=bool(reverse))
    return _write_collective("scan", emit, combiner, inputs, dims)


def _reduce(
    combiner: _Combiner, inputs: Sequence[tensor], axis: int | None, keep_dims: bool
) -> list[tensor]:
    dims = inputs[0].dims
    if axis is None:
        axis, kept = 0, (1,) * len(dims)
        # Flattening such a tile would move its elements.
        while not all(map(is_power_of_2, inputs[0].dims[1:])):
            inputs = _reduce(combiner, inputs, 0, keep_dims=False)
        inputs = [tiles.reshape(x, (x.numel,)) for x in inputs]
    else:
        axis = tiles.expect_axis(axis, len(dims))
        kept = (*dims[:axis], 1, *dims[axis + 1 :])
    left = inputs[0].dims[:axis] + inputs[0].dims[axis + 1 :]
    types = [dtypes.spell(x.dtype, left) for x in inputs]
    emit = functools.partial(kernel.reduce, inputs, axis, types)
    results = _write_collective("reduce", emit, combiner, inputs, left)
    return [tiles.reshape(x, kept) for x in results] if keep_dims else results


def reduce_by(
    kind: kernel.CombineKind, value: tensor, axis: int | None, keep_dims: bool = False
) -> tensor:
    """Reduces by a kind of the dialect, in the value's own type."""
    return _reduce(kind, [value], axis, keep_dims)[0]


def scan_by(
    kind: kernel.CombineKind, value: tensor, axis: int, *, reverse: bool, exclusive: bool = False
) -> tensor:
    """Scans by a kind of the dialect, in the value's own type."""
    return _scan(kind, [value], axis, reverse, exclusive)[0]


def _wrap(combine_fn: KernelFunction) -> Callable[..., Any]:
    return lambda *arguments: get_builder().inline(combine_fn, arguments, {})


@method
def reduce(
    input: tensor | tuple[tensor, ...],
    axis: int | None,
    combine_fn: KernelFunction,
    keep_dims: bool = False,
) -> tensor | tuple[tensor, ...]:
    """Reduces by a function, which should be associative and commutative."""
    inputs = [to_tensor(each) for each in as_tuple(input)]
    results = _reduce(_wrap(combine_fn), inputs, axis, keep_dims)
    return tuple(results) if isinstance(input, tuple) else results[0]


@method
def associative_scan(
    input: tensor | tuple[tensor, ...],
    axis: int,
    combine_fn: KernelFunction,
    reverse: bool = False,
) -> tensor | tuple[tensor, ...]:
    """An inclusive scan by a function, whose first arguments come earlier."""
    inputs = [to_tensor(each) for each in as_tuple(input)]
    results = _scan(_wrap(combine_fn), inputs, axis, reverse)
    return tuple(results) if isinstance(input, tuple) else results[0]


def map_elementwise(scalar_fn: KernelFunction, *args: tensor, pack: int = 1) -> Any:
    """Applies a function of scalars, which may branch, to each element."""
    if pack != 1:
        raise SourceError("tl.map_elementwise takes only pack=1", tag="unsupported")
    inputs = tiles.broadcast(*map(to_tensor, args))
    with get_builder().go_branchless():
        result = _wrap(scalar_fn)(*inputs)
    outputs = [tiles.broadcast_to(to_tensor(x), inputs[0].dims) for x in as_tuple(result)]
    return tuple(outputs) if isinstance(result, tuple) else outputs[0]


def widen_for_sum(value: tensor, dtype: dtypes.dtype | None) -> tensor:
    """Unless a type is given, narrow integers are summed in 32 bits."""
    if dtype is not None:
        return convert(value, expect_element(dtype))
    if value.dtype.is_int() and value.dtype.int_bitwidth < 32:
        signed = value.dtype.is_int_signed()
        return convert(value, dtypes.int32 if signed else dtypes.uint32)
    return value


@method
def sum(
    input: tensor,
    axis: int | None = None,
    keep_dims: bool = False,
    dtype: dtypes.dtype | None = None,
) -> tensor:
    return reduce_by("add", widen_for_sum(to_tensor(input), dtype), axis, keep_dims)


def _reduce_bits(
    kind: kernel.CombineKind, input: tensor, axis: int | None, keep_dims: bool
) -> tensor:
    value = to_tensor(input)
    if not value.dtype.is_int():
        raise SourceError(f"a reduction by '{kind}' takes integers, not {value}")
    return reduce_by(kind, value, axis, keep_dims)


@method
def xor_sum(input: tensor, axis: int | None = None, keep_dims: bool = False) -> tensor:
    return _reduce_bits("xor", input, axis, keep_dims)


@method
def reduce_or(input: tensor, axis: int | None, keep_dims: bool = False) -> tensor:
    return _reduce_bits("or", input, axis, keep_dims)


def _keep_better(kind: str, a: tensor, i: tensor, b: tensor, j: tensor) -> tuple[tensor, tensor]:
    wins = (a > b if kind == "max" else a < b) | ((a == b) & (i < j))
    if a.dtype.is_floating():
        # A NaN loses, as it does without indices; else the order would matter.
        wins |= (b != b) & ((a == a) | (i < j))
    return where(wins, a, b), where(wins, i, j)


def _find_extreme(kind: str, input: tensor, axis: int | None, keep_dims: bool) -> tensor:
    value = to_tensor(input)
    if value.dtype.is_ptr():
        raise SourceError(f"cannot take the {kind} of {value}")
    wide = value.dtype
    if wide.primitive_bitwidth < 32:
        wide = dtypes.float32 if wide.is_floating() else dtypes.int32
    # Widening keeps the order, and 16-bit floats are compared two at a time.
    if value.dtype not in (dtypes.float16, dtypes.bfloat16):
        value = convert(value, wide)
    return convert(
        reduce_by(choose_by_kind(value.dtype, EXTREMES[kind]), value, axis, keep_dims), wide
    )


def _locate_extreme(
    kind: str, input: tensor, axis: int | None, keep_dims: bool
) -> tuple[tensor, ...]:
    value = widen_bfloat16(to_tensor(input))
    if axis is None:
        positions = tiles.reshape(tiles.make_iota(value.dims or (1,)), value.dims)
    else:
        along = tiles.expect_axis(axis, len(value.dims))
        positions = tiles.make_positions(value.dims, along)
    inputs = tiles.broadcast(value, positions)
    return tuple(_reduce(functools.partial(_keep_better, kind), inputs, axis, keep_dims))


@method
def max(
    input: tensor,
    axis: int | None = None,
    return_indices: bool = False,
    return_indices_tie_break_left: bool = True,
    keep_dims: bool = False,
) -> Any:
    """The largest element, ignoring NaNs, and optionally its first position."""
    find = _locate_extreme if return_indices else _find_extreme
    return find("max", input, axis, keep_dims)


@method
def min(
    input: tensor,
    axis: int | None = None,
    return_indices: bool = False,
    return_indices_tie_break_left: bool = True,
    keep_dims: bool = False,
) -> Any:
    """The smallest element, ignoring NaNs, and optionally its first position."""
    find = _locate_extreme if return_indices else _find_extreme
    return find("min", input, axis, keep_dims)


@method
def argmax(
    input: tensor, axis: int | None, tie_break_left: bool = True, keep_dims: bool = False
) -> tensor:
    return _locate_extreme("max", input, axis, keep_dims)[1]


@method
def argmin(
    input: tensor, axis: int | None, tie_break_left: bool = True, keep_dims: bool = False
) -> tensor:
    return _locate_extreme("min", input, axis, keep_dims)[1]


@method
def cumsum(
    input: tensor,
    axis: int = 0,
    reverse: bool = False,
    dtype: dtypes.dtype | None = None,
) -> tensor:
    value = widen_for_sum(widen_bfloat16(to_tensor(input)), dtype)
    return scan_by("add", value, axis, reverse=reverse)


@method
def cumprod(input: tensor, axis: int = 0, reverse: bool = False) -> tensor:
    return scan_by("mul", widen_bfloat16(to_tensor(input)), axis, reverse=reverse)
