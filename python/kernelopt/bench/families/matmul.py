"""Matmuls of bfloat16 matrices, beside cuBLAS."""

from __future__ import annotations

from collections.abc import Iterator

import torch

from kernelopt import ops
from kernelopt.bench.cases import OURS, Case, agrees
from kernelopt.bench.draws import Draws
from kernelopt.ops.tensors import Tensor

SHAPES = [(4096, 4096, 4096), (8192, 8192, 8192), (4096, 7168, 2048)]


def get_cases(small: bool) -> Iterator[Case]:
    for shape in [(80, 96, 128)] if small else SHAPES:
        for by_columns in (True, False):
            yield make_case(*shape, by_columns)


def draw_case(draws: Draws) -> Case:
    shape = draws.size(1, 8192), draws.width(256, 16384), draws.width(256, 16384)
    return make_case(*shape, by_columns=draws.random() < 0.5)


def is_matmul(result: Tensor, a: Tensor, b: Tensor) -> bool:
    """Every 7th row is within a rounding of the float32 result, so no tile goes unchecked."""
    exact = a[::7].float() @ b.float()
    return agrees(result[::7], exact, rtol=2**-7, atol=a.shape[1] * 2**-18)


def make_case(m: int, n: int, k: int, by_columns: bool) -> Case:
    def make() -> tuple[Tensor, Tensor]:
        b = torch.randn((n, k) if by_columns else (k, n), dtype=torch.bfloat16)
        return torch.randn(m, k, dtype=torch.bfloat16), b.T if by_columns else b

    return Case(
        f"{m} x {n} x {k}, b by {'columns' if by_columns else 'rows'}",
        make,
        {OURS: ops.matmul, "cuBLAS": torch.matmul},
        is_matmul,
        lambda a, b: 2 * (m * k + k * n + m * n),
        flops=2 * m * n * k,
    )
