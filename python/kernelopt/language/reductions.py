"""Reductions and scans, with built-in combiners or the user's."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.arithmetic import choose_by_kind, where
from kernelopt.frontend.branches import become, can_become, spell_operands
from kernelopt.frontend.builder import get_builder, spell_attributes
from kernelopt.frontend.casts import convert, widen_bfloat16
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.function import KernelFunction
from kernelopt.frontend.values import (
    Shape,
    as_tuple,
    expect_element,
    method,
    tensor,
    to_tensor,
)

#: A kind of the dialect, or a function from two elements of each tile to one.
_Combiner = str | Callable[..., Any]


def _write_combiner(combine: Callable[..., Any], inputs: Sequence[tensor]) -> str:
    builder = get_builder()
    region = builder.make_region(isolated=True)
    arguments = [tensor(builder.make_name(), x.dtype) for x in (*inputs, *inputs)]
    declared = ", ".join(f"{each.ssa}: {each.mlir}" for each in arguments)
    region.lines.append(f"{'  ' * builder.region.depth}^bb0({declared}):")
    with builder.enter(region), builder.go_branchless():
        results = as_tuple(combine(*arguments))
        expected = arguments[: len(inputs)]
        if len(results) != len(expected) or not all(map(can_become, results, expected)):
            raise SourceError(
                f"the combiner must return {tuple(expected)}, but returns {results}",
                "cast its results, or the inputs, with .to()",
            )
        builder.write(f"kernel.yield{spell_operands([*map(become, results, expected)])}")
    return f" {region}"


def _write_collective(
    name: str,
    combiner: _Combiner,
    inputs: Sequence[tensor],
    axis: int,
    dims: Shape,
    attributes: str = "",
) -> list[tensor]:
    for value in inputs:
        if value.dtype.is_ptr() or value.dims != inputs[0].dims:
            raise SourceError(f"cannot {name} {tuple(inputs)}: give numbers of one shape")
    kind = f" {combiner}" if isinstance(combiner, str) else ""
    op = (
        f"kernel.{name}{kind} {', '.join(x.use() for x in inputs)} axis {axis}"
        f"{attributes} : {', '.join(x.mlir for x in inputs)}"
    )
    if name == "reduce":
        op += f" -> {', '.join(dtypes.spell(x.dtype, dims) for x in inputs)}"
    if not isinstance(combiner, str):
        op += _write_combiner(combiner, inputs)
    names = get_builder().perform(op, len(inputs))
    return [tensor(ssa, x.dtype, dims) for ssa, x in zip(names, inputs, strict=True)]


def _reduce(
    combiner: _Combiner, inputs: Sequence[tensor], axis: int | None, keep_dims: bool
) -> list[tensor]:
    dims = inputs[0].dims
    if axis is None:
        kept = (1,) * len(dims)
        inputs = [tiles.reshape(x, (x.numel,)) for x in inputs]
        results = _write_collective("reduce", combiner, inputs, 0, ())
    else:
        axis = tiles.expect_axis(axis, len(dims))
        kept = (*dims[:axis], 1, *dims[axis + 1 :])
        left = dims[:axis] + dims[axis + 1 :]
        results = _write_collective("reduce", combiner, inputs, axis, left)
    return [tiles.reshape(x, kept) for x in results] if keep_dims else results


def reduce_by(kind: str, value: tensor, axis: int | None, keep_dims: bool = False) -> tensor:
    """Reduces by a kind of the dialect, in the value's own type."""
    return _reduce(kind, [value], axis, keep_dims)[0]


def scan_by(
    kind: str, value: tensor, axis: int, *, reverse: bool, exclusive: bool = False
) -> tensor:
    """Scans by a kind of the dialect, in the value's own type."""
    axis = tiles.expect_axis(axis, len(value.dims))
    flags = spell_attributes(exclusive=exclusive, reverse=bool(reverse))
    return _write_collective("scan", kind, [value], axis, value.dims, flags)[0]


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
    dims = inputs[0].dims
    axis = tiles.expect_axis(axis, len(dims))
    flags = spell_attributes(reverse=bool(reverse))
    results = _write_collective("scan", _wrap(combine_fn), inputs, axis, dims, flags)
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


def _reduce_bits(kind: str, input: tensor, axis: int | None, keep_dims: bool) -> tensor:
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
    kinds = (kind, f"u{kind}", f"{kind}num")
    return convert(reduce_by(choose_by_kind(value.dtype, kinds), value, axis, keep_dims), wide)


def _locate_extreme(
    kind: str, input: tensor, axis: int | None, keep_dims: bool
) -> tuple[tensor, ...]:
    value = widen_bfloat16(to_tensor(input))
    if axis is None:
        positions = tiles.reshape(tiles.make_iota((value.numel,)), value.dims)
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
