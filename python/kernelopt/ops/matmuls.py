"""The matmul, and the launches of every op that shares its main loop."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from kernelopt.errors import LaunchError
from kernelopt.ops.kernels.matmuls import (
    SUMMED_SIDE,
    Plan,
    matmul_kernel,
    pad_rows_kernel,
    sum_splits_kernel,
)
from kernelopt.ops.operators import Out, launch, operator
from kernelopt.ops.plans import planned
from kernelopt.ops.tensors import (
    Tensor,
    check_choice,
    check_tensor,
    empty,
    get_dtype,
    get_strides,
    starts_aligned,
)
from kernelopt.ops.tilings import EPILOGUE_BYTES, Problem, Tiling, choose_tiling, describe_card
from kernelopt.sizes import cdiv

FLOAT8 = ("float8_e4m3fn", "float8_e5m2")
FLOATS = ("bfloat16", "float16", "float32")
#: The rows of a padded copy begin at cache lines, and a block copies a box of this shape.
_LINE_BYTES, _PADDED_BOX = 128, (16, 256)


class MatmulLaunch(NamedTuple):
    """How to launch a kernel that calls `multiply_tiles(a, b, ..., plan)`."""

    a: Tensor
    b: Tensor
    plan: Plan
    tiling: Tiling

    @property
    def options(self) -> dict[str, Any]:
        return {"num_warps": self.tiling.tile.warps, "num_stages": self.tiling.stages}


def check_operands(a: Tensor, b: Tensor) -> tuple[int, ...]:
    """Refuses operands that do not go together, and gives the shape of the result."""
    check_tensor("a", a, None, (*FLOATS, *FLOAT8, "int8"))
    check_tensor("b", b, None, FLOAT8 if get_dtype(a) in FLOAT8 else get_dtype(a), like=a)
    for name, operand in (("a", a), ("b", b)):
        if operand.ndim not in (2, 3):
            raise LaunchError(
                f"argument '{name}' has rank {operand.ndim}; it must have rank 2 or 3"
            )
    batch = tuple(a.shape[:-2]) if a.ndim == 3 else tuple(b.shape[:-2])
    check_tensor("b", b, (*batch, a.shape[-1], None)[-b.ndim :])
    return (*batch, a.shape[-2], b.shape[-1])


def is_aligned(tensor: Tensor) -> bool:
    """Whether every row is a multiple of 16 bytes from the first."""
    return all(stride * tensor.itemsize % 16 == 0 for stride in get_strides(tensor)[:-1])


def orient(operand: Tensor) -> tuple[Tensor, bool]:
    """The operand, or its transpose if that makes the last dimension the contiguous one."""
    *_, down, across = get_strides(operand)
    if down == 1 and (across != 1 or operand.shape[-1] == 1):
        return operand.swapaxes(-1, -2), True
    return operand, False


def _is_ragged(operand: Tensor) -> bool:
    """Whether its address or its strides rule out TMA, and every other load of 16 bytes."""
    return not (starts_aligned(operand) and is_aligned(operand) and get_strides(operand)[-1] == 1)


def _as_batch(tensor: Tensor) -> Tensor:
    return tensor if tensor.ndim == 3 else tensor[None]


def align_rows(x: Tensor) -> Tensor:
    """`x`, or if it is ragged a copy, whose rows zeros fill up to a multiple of 16 elements."""
    if not _is_ragged(x):
        return x
    length, line = x.shape[-1], _LINE_BYTES // x.itemsize
    padded = empty(x, (*x.shape[:-1], cdiv(length, line) * line))[..., : cdiv(length, 16) * 16]
    out = _as_batch(padded)
    blocks = len(out) * math.prod(map(cdiv, out.shape[1:], _PADDED_BOX))
    launch(pad_rows_kernel, blocks, _as_batch(x), out, *_PADDED_BOX, num_warps=8)
    return padded


def prepare_matmul(
    a: Tensor, b: Tensor, *, tf32: bool = False, least: tuple[int, int] = (1, 1)
) -> MatmulLaunch:
    """Chooses tiles of at least `least` rows and columns, and copies the operands that gain by it.

    No extent may be zero.
    """
    (left, transposed_a), (right, transposed_b) = orient(a), orient(b)
    problem = Problem(
        batches=math.prod(a.shape[:-2] or b.shape[:-2]),
        m=a.shape[-2],
        n=b.shape[-1],
        k=a.shape[-1],
        dtype=get_dtype(a),
        itemsize=a.itemsize,
        tf32=tf32,
        transposed_a=transposed_a,
        ragged_a=_is_ragged(left),
        ragged_b=_is_ragged(right),
        least=least,
    )
    tiling = choose_tiling(problem, describe_card(a))
    if tiling.pads:
        left, right = align_rows(left), align_rows(right)
    plan = Plan(
        rows=tiling.tile.rows,
        columns=tiling.tile.columns,
        inner=tiling.tile.inner_bytes // a.itemsize,
        transposed_a=transposed_a,
        transposed_b=transposed_b,
        aligned_a=is_aligned(left),
        aligned_b=is_aligned(right),
        precision="tf32" if tf32 else "ieee",
        overlaps=problem.overlaps(tiling.tile),
    )
    return MatmulLaunch(left, right, plan, tiling)


def choose_store_width(rows: int, columns: int, itemsize: int) -> int:
    """The widest power of two that divides a tile, and fits the epilogue's shared memory."""
    return math.gcd(columns, EPILOGUE_BYTES // (rows * itemsize))


def _multiply(matmul: MatmulLaunch, out: Out, steps: int | None) -> None:
    a, b, plan, tiling = matmul
    width = choose_store_width(plan.rows, plan.columns, out.itemsize)
    aligned = out.shape[-1] * out.itemsize % 16 == 0
    launch(matmul_kernel, tiling.blocks, a, b, out, steps, plan, width, aligned, **matmul.options)


def multiply_splits(matmul: MatmulLaunch, shape: Sequence[int]) -> tuple[Tensor, int]:
    """The products of the splits of K, and the grid of a kernel that calls `sum_splits` on them."""
    batches, rows, columns = math.prod(shape[:-2]), shape[-2], cdiv(shape[-1], 16) * 16
    dtype = "int32" if get_dtype(matmul.a) == "int8" else "float32"
    parts = empty(matmul.a, (batches, matmul.tiling.splits, rows, columns), dtype)
    _multiply(matmul, parts.reshape(-1, rows, columns), matmul.tiling.steps)
    return parts, batches * cdiv(rows, SUMMED_SIDE) * cdiv(columns, SUMMED_SIDE)


@operator
def _matmul(a: Tensor, b: Tensor, out: Out, tf32: bool) -> None:
    if 0 in out.shape:
        return
    if a.shape[-1] == 0:
        out[...] = 0
        return
    matmul = prepare_matmul(a, b, tf32=tf32)
    if matmul.tiling.splits == 1:
        _multiply(matmul, out, None)
    else:
        parts, grid = multiply_splits(matmul, out.shape)
        launch(sum_splits_kernel, grid, parts, _as_batch(out), num_warps=8)


@planned
def matmul(a: Tensor, b: Tensor, *, out_dtype: Any = None, tf32: bool = False) -> Tensor:
    """`a @ b`, for `a` of shape `[M, K]` and `b` of `[K, N]`; either or both may be a batch.

    The accumulator is float32, or int32 for int8, and is rounded once to `out_dtype`. That is by
    default the operands' type, but bfloat16 for 8-bit floats and int32 for int8. With `tf32`,
    float32 operands lose their low 13 bits and go to the tensor cores.
    """
    shape = check_operands(a, b)
    dtype = get_dtype(a)
    choices = ("int32",) if dtype == "int8" else FLOATS
    result = (
        (dtype if dtype in choices else choices[0]) if out_dtype is None else get_dtype(out_dtype)
    )
    check_choice("out_dtype", result, choices)
    out = empty(a, shape, result)
    _matmul(a, b, out, bool(tf32))
    return out
