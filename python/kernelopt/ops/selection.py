"""The indices of each row's largest values."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from kernelopt.errors import LaunchError
from kernelopt.ops.kernels.topk import Plan, decode_kernel, prefill_kernel, topk_kernel
from kernelopt.ops.operators import Out, launch, operator
from kernelopt.ops.plans import planned
from kernelopt.ops.tensors import (
    Tensor,
    check_integer,
    check_tensor,
    count_multiprocessors,
    empty,
    get_strides,
    has_hopper_features,
)
from kernelopt.runtime.jit import JITFunction
from kernelopt.sizes import next_power_of_2

#: The chosen columns are gathered in shared memory, of which some targets have 99 KB.
LARGEST_K = 16384
#: A block cuts this many values in its registers, or half as many again.
_LONGEST_TILE = 8192
#: Columns are int32, with room to add a tile's length.
_WIDEST_ROW = 2**31 - 2**20


class Schedule(NamedTuple):
    plan: Plan
    num_warps: int
    cluster_size: int = 1
    maxnreg: int | None = None


def _clamp(value: int, low: int, high: int) -> int:
    return min(max(next_power_of_2(value), low), high)


def _cover(width: int) -> tuple[int, int]:
    """A tile and a tail, so that a row just past a power of two does not cost as much again."""
    tile = max(512, next_power_of_2(width))
    if tile <= 1024 or width > tile * 3 // 4:
        return tile, 0
    return tile // 2, max(next_power_of_2(width - tile // 2), tile // 16, 512)


def choose_schedule(rows: int, width: int, k: int, blocks: int, clusters: bool) -> Schedule:
    """For a device that has `blocks` multiprocessors.

    Few rows wait on latency, and want few rounds. Many want small blocks that take turns.
    """
    padded_k, are_few = _clamp(k, 128, LARGEST_K), rows <= blocks
    if width <= _LONGEST_TILE * 3 // 2:
        tile, tail = _cover(width)
        if are_few:
            digit_bits = 11 if tile > 2048 else 8
            plan = Plan(padded_k, tile, digit_bits, is_short=True, tail=tail)
            return Schedule(plan, num_warps=max(4, tile // 512))
        registers = 80 if tail == tile // 2 > 1024 else 64
        plan = Plan(padded_k, tile, digit_bits=8, is_short=True, tail=tail)
        return Schedule(plan, num_warps=max(4, tile // 1024), maxnreg=registers)
    if 2 * padded_k > _LONGEST_TILE:
        return Schedule(Plan(padded_k, _LONGEST_TILE, digit_bits=11, is_short=False), num_warps=16)

    # About 128 of the top k should be in the sample. The list then needs room for the margin
    # that the kernel adds, and for as much again.
    sample = _clamp(width * 128 // k, 1024, _LONGEST_TILE)
    hits = k * sample / width
    capacity = _clamp(int((hits + 9 * math.sqrt(hits) + 16) * width / sample), 1024, _LONGEST_TILE)
    capacity = max(capacity, 2 * padded_k)

    def plan_long_rows(tile: int, digit_bits: int) -> Plan:
        return Plan(padded_k, tile, digit_bits, is_short=False, sample=sample, capacity=capacity)

    if are_few:
        tile, size = 2 * _LONGEST_TILE, 1
        # A cluster costs what reading two tiles does, and crowded ones wait for room.
        while clusters and width > max(2, size) * tile and size < 8 and 4 * size * rows <= blocks:
            size *= 2
        return Schedule(plan_long_rows(tile, digit_bits=11), num_warps=16, cluster_size=size)
    if width <= 4 * _LONGEST_TILE and max(sample, capacity) <= 4096:
        return Schedule(plan_long_rows(tile=4096, digit_bits=10), num_warps=8, maxnreg=64)
    return Schedule(plan_long_rows(_LONGEST_TILE, digit_bits=11), num_warps=16, maxnreg=64)


def _launch(kernel: JITFunction, x: Tensor, out: Tensor, *args: Any) -> None:
    rows, k = out.shape
    if rows and k:
        plan, warps, size, registers = choose_schedule(
            rows, x.shape[1], k, count_multiprocessors(x), has_hopper_features(x)
        )
        options = {"num_warps": warps, "cluster_size": size, "maxnreg": registers}
        launch(kernel, rows * size, x, *args, PLAN=plan, **options)


@operator
def _topk(x: Tensor, starts: Tensor, ends: Tensor, out: Out, pad: int) -> None:
    _launch(topk_kernel, x, out, starts, ends, out, pad)


@operator
def _top_k_per_row_prefill(
    logits: Tensor, starts: Tensor, ends: Tensor, indices: Out, rows: int
) -> None:
    out = indices[:rows]
    _launch(prefill_kernel, logits, out, starts, ends, out)


@operator
def _top_k_per_row_decode(
    logits: Tensor, next_n: int, seq_lens: Tensor, indices: Out, rows: int
) -> None:
    out = indices[:rows]
    _launch(decode_kernel, logits, out, next_n, seq_lens, out)


def _check_values(name: str, values: Tensor) -> None:
    check_tensor(name, values, (None, None), "float32")
    if values.shape[1] > _WIDEST_ROW:
        raise LaunchError(
            f"argument '{name}' has rows of {values.shape[1]}; at most {_WIDEST_ROW} can be indexed"
        )


def _check_length(name: str, tensor: Tensor, least: int) -> None:
    if tensor.shape[0] < least:
        raise LaunchError(f"argument '{name}' has length {tensor.shape[0]}; it needs {least}")


def _check_rows(
    logits: Tensor, indices: Tensor, rows: int, strides: tuple[int, int], k: int
) -> None:
    _check_values("logits", logits)
    check_integer("num_rows", rows, 0, logits.shape[0])
    check_integer("top_k", k, 0, LARGEST_K)
    check_tensor("indices", indices, (None, k), "int32", like=logits)
    _check_length("indices", indices, rows)
    actual = get_strides(logits)
    for axis, extent in enumerate((rows, logits.shape[1])):
        check_integer(f"stride{axis}", strides[axis], 0)
        if strides[axis] != actual[axis] and extent > 1 and rows and logits.shape[1]:
            raise LaunchError(
                f"argument 'stride{axis}' is {strides[axis]}; "
                f"that stride of 'logits' is {actual[axis]}"
            )


@planned
def topk(input: Tensor, starts: Tensor, ends: Tensor, topk: int, *, pad: int = -1) -> Tensor:
    """The columns of the `topk` largest values of each row, in no particular order.

    Row `r` is searched from `starts[r]` up to `ends[r]`, clamped to the row. If that is fewer
    than `topk` columns, `pad` follows them. NaN ranks above infinity, and the zeros tie.
    """
    _check_values("input", input)
    check_tensor("starts", starts, input.shape[:1], "int32", like=input)
    check_tensor("ends", ends, input.shape[:1], "int32", like=input)
    check_integer("topk", topk, 0, LARGEST_K)
    check_integer("pad", pad, -(2**31), 2**31 - 1)
    out = empty(input, (input.shape[0], topk), "int32")
    _topk(input, starts, ends, out, pad)
    return out


@planned
def top_k_per_row_prefill(
    logits: Tensor,
    row_starts: Tensor,
    row_ends: Tensor,
    indices: Tensor,
    num_rows: int,
    stride0: int,
    stride1: int,
    top_k: int,
) -> None:
    """Fills `indices` as `topk` would, but counts from each row's start, and pads with -1.

    A range that leaves its row is a `KernelFault`.
    """
    _check_rows(logits, indices, num_rows, (stride0, stride1), top_k)
    for name, bounds in (("row_starts", row_starts), ("row_ends", row_ends)):
        check_tensor(name, bounds, (None,), "int32", like=logits)
        _check_length(name, bounds, num_rows)
    _top_k_per_row_prefill(logits, row_starts, row_ends, indices, num_rows)


@planned
def top_k_per_row_decode(
    logits: Tensor,
    next_n: int,
    seq_lens: Tensor,
    indices: Tensor,
    num_rows: int,
    stride0: int,
    stride1: int,
    top_k: int,
) -> None:
    """The same, where each sequence has `next_n` rows that start at column 0.

    `seq_lens` is either `[batch, next_n]`, with each row's length, or `[batch]`, with that of each
    sequence's last row; the earlier rows are then shorter by one column each.
    """
    _check_rows(logits, indices, num_rows, (stride0, stride1), top_k)
    check_integer("next_n", next_n, 1, 2**31 - 1)
    check_tensor("seq_lens", seq_lens, None, "int32", like=logits)
    check_tensor("seq_lens", seq_lens, (None, next_n) if seq_lens.ndim > 1 else (None,))
    _check_length("seq_lens", seq_lens, (num_rows + next_n - 1) // next_n)
    _top_k_per_row_decode(logits, next_n, seq_lens, indices, num_rows)
