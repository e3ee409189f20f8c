"""A block's place in the grid, barriers, and hints."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, get_args

from kernelopt.frontend import dtypes
from kernelopt.frontend.arithmetic import minimum
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.dialects.syntax import PureOp
from kernelopt.frontend.values import Value, compute, expect_int, tensor

_T = TypeVar("_T")


def _query_grid(emit: Callable[[kernel.GridAxis], PureOp], axis: int) -> tensor:
    if expect_int(axis, "an axis of the grid") not in (0, 1, 2):
        raise SourceError(f"the grid's axes are 0, 1 and 2, not {axis}")
    return compute(emit(get_args(kernel.GridAxis)[axis]), dtypes.int32, ())


def program_id(axis: int) -> tensor:
    """This block's position along an axis of the grid."""
    return _query_grid(kernel.program_id, axis)


def num_programs(axis: int) -> tensor:
    """The number of blocks along an axis of the grid."""
    return _query_grid(kernel.num_programs, axis)


def swizzle2d(
    i: tensor, j: tensor, size_i: Value, size_j: Value, size_g: Value
) -> tuple[tensor, tensor]:
    """Renumbers a row-major grid so that it runs down groups of `size_g` rows."""
    number = i * size_j + j
    group_size = size_g * size_j
    first_row = number // group_size * size_g
    rows = minimum(size_i - first_row, size_g)
    within = number % group_size
    return first_row + within % rows, within // rows


def debug_barrier() -> None:
    """A barrier. Only relaxed atomics and unordered stores ever need one."""
    get_builder().perform(kernel.barrier())


def grid_barrier() -> None:
    """Waits for every block, and orders all their accesses. They must all fit the GPU at once."""
    get_builder().perform(kernel.grid_barrier())


def multiple_of(input: _T, values: object) -> _T:
    """Gives `input`. No hint is trusted, so a false one does no harm."""
    return input


max_contiguous = max_constancy = multiple_of


def assume(cond: object) -> None:
    """Does nothing. `require` and `device_assert` state facts that are checked."""


def condition(arg1: _T, disable_licm: bool = False) -> _T:
    """Gives `arg1`, the condition of a `while` loop."""
    return arg1
