"""The matmul of a mixture of experts, in bfloat16 and in 8-bit floats with block scales."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from typing import Any

import torch

from kernelopt import ops
from kernelopt.bench.cases import OURS, Case, agrees
from kernelopt.bench.draws import Draws
from kernelopt.ops.tensors import Tensor

#: Experts, rows in all, N and K.
SHAPES = [
    (1, 4096, 7168, 2048),
    (1, 4096, 4096, 7168),
    (1, 128, 4096, 7168),
    (8, 19200, 4096, 7168),
    (32, 8576, 7168, 2048),
]
_SIDE = 128


def get_cases(small: bool) -> Iterator[Case]:
    for shape in [(2, 256, 128, 128)] if small else SHAPES:
        for scaled in (True, False):
            yield make_case(*shape, scaled)


def draw_case(draws: Draws) -> Case:
    experts = draws.choice((1, 2, 8, 32))
    rows = draws.size(128, 32768, _SIDE)
    n, k = draws.size(512, 8192, _SIDE), draws.size(512, 8192, 4 * _SIDE)
    return make_case(experts, rows, n, k, scaled=draws.random() < 0.5)


def _draw_ends(experts: int, rows: int) -> list[int]:
    """Each expert has a tile of rows while they last, and the rest go to any."""
    tiles, draws = rows // _SIDE, random.Random(rows)
    owners = [tile if tile < experts else draws.randrange(experts) for tile in range(tiles)]
    return [_SIDE * sum(owner <= expert for owner in owners) for expert in range(experts)]


def make_case(experts: int, rows: int, n: int, k: int, scaled: bool) -> Case:
    ends = _draw_ends(experts, rows)
    ranges = list(zip([0, *ends], ends, strict=False))

    def make() -> tuple[Any, ...]:
        """The last two arguments are for PyTorch: the experts' ends, and each one's scales."""
        a = torch.randn(rows, k, dtype=torch.bfloat16)
        b = torch.randn(experts, n, k, dtype=torch.bfloat16).mT
        offsets = torch.tensor(ends, dtype=torch.int32)
        owners = torch.bucketize(torch.arange(rows), offsets, right=True, out_int32=True)
        if not scaled:
            return a, b, owners, offsets, []
        a_sf = torch.rand(k // _SIDE, rows).T + 0.5
        b_sf = torch.rand(experts, n // _SIDE, k // _SIDE).mT + 0.5
        own = [a_sf[start:end].T.contiguous().T for start, end in ranges]
        narrow = torch.float8_e4m3fn
        return (a.to(narrow), a_sf), (b.to(narrow), b_sf), owners, offsets, own

    def check(result: Any, a: Any, b: Any, *_: Any) -> bool:
        """Every 31st row of each expert is near the float32 result."""
        result = torch.cat(result) if isinstance(result, list) else result
        for e, (start, end) in enumerate(ranges):
            some = slice(start, end, 31)
            if scaled:
                left = a[0][some].float() * a[1][some].repeat_interleave(_SIDE, 1)
                scales = b[1][e].repeat_interleave(_SIDE, 0).repeat_interleave(_SIDE, 1)
                exact = left @ (b[0][e].float() * scales)
            else:
                exact = a[some].float() @ b[e].float()
            if not agrees(result[some], exact, rtol=2**-7, atol=k**0.5 * 2**-8):
                return False
        return True

    def multiply_each(a: Any, b: Any, owners: Tensor, offsets: Tensor, own: Any) -> list[Tensor]:
        """PyTorch has no grouped matmul with these scales, so each expert is a call."""
        return [
            torch._scaled_mm(a[0][start:end], b[0][e], own[e], b[1][e], out_dtype=torch.bfloat16)
            for e, (start, end) in enumerate(ranges)
            if start < end
        ]

    contenders: dict[str, Callable[..., Any]] = {
        OURS: lambda a, b, owners, *_: ops.grouped_matmul(a, b, owners)
    }
    if scaled and torch.cuda.is_available():
        contenders["_scaled_mm"] = multiply_each
    elif not scaled:
        contenders["_grouped_mm"] = lambda a, b, _, offsets, own: torch._grouped_mm(a, b, offsets)
    weights = sum(start < end for start, end in ranges) * k * n
    return Case(
        f"{rows} x {n} x {k}, E = {experts}, {'FP8' if scaled else 'bf16'}",
        make,
        contenders,
        check,
        lambda *_: (rows * k + weights) * (1 if scaled else 2) + 2 * rows * n,
        flops=2 * rows * n * k,
    )
