"""The matmul, and the choice of tiles for every op that shares its main loop."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from kernelopt.errors import LaunchError
from kernelopt.ops.kernels.matmuls import Plan, matmul_kernel
from kernelopt.ops.operators import Out, launch, operator
from kernelopt.ops.plans import planned
from kernelopt.ops.tensors import (
    Tensor,
    check_choice,
    check_tensor,
    count_multiprocessors,
    empty,
    get_dtype,
    get_shared_bytes,
    get_strides,
    multiplies_float8,
)
from kernelopt.sizes import cdiv

_FLOAT8 = ("float8_e4m3fn", "float8_e5m2")
_FLOATS = ("bfloat16", "float16", "float32")

#: Rows, columns and warps; and the share of the tensor cores' rate that such tiles reach.
_TILES = {(128, 256, 8): 1.0, (128, 128, 8): 0.8, (64, 128, 4): 0.6, (64, 64, 4): 0.4}
#: One step along K takes this much of each row, which is the widest swizzle.
_INNER_BYTES = 128
_MOST_STAGES = 6
#: Shared memory for an epilogue's tiles, and for barriers and alignment.
EPILOGUE_BYTES, _SPARE_BYTES = 32 << 10, 3 << 10


class MatmulLaunch(NamedTuple):
    """How to launch a kernel that calls `multiply_tiles(a, b, ..., plan)`."""

    a: Tensor
    b: Tensor
    plan: Plan
    grid: int
    options: dict[str, Any]


def check_operands(a: Tensor, b: Tensor) -> tuple[int, ...]:
    """Refuses operands that do not go together, and gives the shape of the result."""
    check_tensor("a", a, None, (*_FLOATS, *_FLOAT8, "int8"))
    check_tensor("b", b, None, _FLOAT8 if get_dtype(a) in _FLOAT8 else get_dtype(a), like=a)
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


def _orient(operand: Tensor) -> tuple[Tensor, bool]:
    """The operand, or its transpose if that makes the last dimension the contiguous one."""
    *_, down, across = get_strides(operand)
    if down == 1 and across != 1:
        return operand.swapaxes(-1, -2), True
    return operand, False


def plan_matmul(
    a: Tensor, b: Tensor, *, epilogue_bytes: int = EPILOGUE_BYTES, tf32: bool = False
) -> MatmulLaunch:
    """Chooses the tiles that finish soonest. No extent may be zero."""
    batches = math.prod(a.shape[:-2] or b.shape[:-2])
    multiprocessors = count_multiprocessors(a)
    room = get_shared_bytes(a) - _SPARE_BYTES

    def count_tiles(tile: tuple[int, int, int]) -> int:
        return int(batches * cdiv(a.shape[-2], tile[0]) * cdiv(b.shape[-1], tile[1]))

    def count_stages(tile: tuple[int, int, int]) -> int:
        stage = (tile[0] + tile[1]) * _INNER_BYTES
        # The main loop's scratch is free again by the time of the epilogue.
        scratch = 0
        if get_dtype(a) == "float32" and not tf32:
            scratch = tile[0] * tile[1] * a.itemsize  # As large as the accumulator.
        elif get_dtype(a) in _FLOAT8 and not multiplies_float8(a):
            scratch = 2 * stage  # The operands, as float16.
        return min((room - max(scratch, epilogue_bytes)) // stage, _MOST_STAGES)

    def estimate(tile: tuple[int, int, int]) -> tuple[bool, float]:
        waves = cdiv(count_tiles(tile), multiprocessors)
        return count_stages(tile) < 3, waves * tile[0] * tile[1] / _TILES[tile]

    rows, columns, warps = tile = min(_TILES, key=estimate)
    (left, transposed_a), (right, transposed_b) = _orient(a), _orient(b)
    plan = Plan(
        rows=rows,
        columns=columns,
        inner=_INNER_BYTES // a.itemsize,
        transposed_a=transposed_a,
        transposed_b=transposed_b,
        aligned_a=is_aligned(left),
        aligned_b=is_aligned(right),
        precision="tf32" if tf32 else "ieee",
    )
    options = {"num_warps": warps, "num_stages": max(count_stages(tile), 1)}
    # The fewest blocks that need no extra wave: they share more of their operands.
    blocks = cdiv(count_tiles(tile), cdiv(count_tiles(tile), multiprocessors))
    return MatmulLaunch(left, right, plan, blocks, options)


@operator
def _matmul(a: Tensor, b: Tensor, out: Out, tf32: bool) -> None:
    if 0 in out.shape:
        return
    if a.shape[-1] == 0:
        out[...] = 0
        return
    a, b, plan, grid, options = plan_matmul(a, b, tf32=tf32)
    width = min(plan.columns, EPILOGUE_BYTES // (plan.rows * out.itemsize))
    aligned = out.shape[-1] * out.itemsize % 16 == 0
    launch(matmul_kernel, grid, a, b, out, plan, width, aligned, **options)


@planned
def matmul(a: Tensor, b: Tensor, *, out_dtype: Any = None, tf32: bool = False) -> Tensor:
    """`a @ b`, for `a` of shape `[M, K]` and `b` of `[K, N]`; either or both may be a batch.

    The accumulator is float32, or int32 for int8, and is rounded once to `out_dtype`. That is by
    default the operands' type, but bfloat16 for 8-bit floats and int32 for int8. With `tf32`,
    float32 operands lose their low 13 bits and go to the tensor cores.
    """
    shape = check_operands(a, b)
    dtype = get_dtype(a)
    choices = ("int32",) if dtype == "int8" else _FLOATS
    result = (
        (dtype if dtype in choices else choices[0]) if out_dtype is None else get_dtype(out_dtype)
    )
    check_choice("out_dtype", result, choices)
    out = empty(a, shape, result)
    _matmul(a, b, out, bool(tf32))
    return out
