"""Matmuls, of bfloat16 matrices unless a case says otherwise, beside cuBLAS."""

from __future__ import annotations

from collections.abc import Iterator

import torch

from kernelopt import ops
from kernelopt.bench.cases import OURS, Case, agrees
from kernelopt.bench.draws import Draws
from kernelopt.ops.tensors import Tensor

SHAPES = [(4096, 4096, 4096), (8192, 8192, 8192), (4096, 7168, 2048)]
#: N and K of the weights of language models, and the numbers of tokens that meet each.
_WEIGHTS = [
    (7168, 2048),
    (2048, 7168),
    (4096, 4096),
    (14336, 4096),
    (4096, 14336),
    (18432, 7168),
    (7168, 18432),
]
_TOKENS = (1, 16, 64, 128, 512, 1000, 4096)
#: Small results with a long K, rows that are not aligned, and tiles that fill no whole wave.
_AWKWARD = [
    (128, 128, 65536),
    (16, 256, 7168),
    (4096, 4096, 4100),
    (4096, 576, 7168),
    (1024, 1024, 1024),
    (3072, 3072, 3072),
]


def get_cases(small: bool) -> Iterator[Case]:
    for shape in [(80, 96, 128)] if small else SHAPES:
        for by_columns in (True, False):
            yield make_case(*shape, by_columns)
    if not small:
        for shape in [(m, n, k) for m in _TOKENS for n, k in _WEIGHTS] + _AWKWARD:
            if shape not in SHAPES:
                yield make_case(*shape, by_columns=True)
        yield make_case(1024, 1024, 1024, by_columns=True, dtype="float32")


def draw_case(draws: Draws) -> Case:
    shape = draws.size(1, 8192), draws.width(256, 16384), draws.width(256, 16384)
    return make_case(*shape, by_columns=draws.random() < 0.5)


def is_matmul(result: Tensor, a: Tensor, b: Tensor) -> bool:
    """Every 7th row is within a rounding of the float32 result, so no tile goes unchecked."""
    exact = a[::7].float() @ b.float()
    return agrees(result[::7], exact, rtol=2**-7, atol=a.shape[1] * 2**-18)


def make_case(m: int, n: int, k: int, by_columns: bool, dtype: str = "bfloat16") -> Case:
    element = getattr(torch, dtype)

    def make() -> tuple[Tensor, Tensor]:
        b = torch.randn((n, k) if by_columns else (k, n), dtype=element)
        return torch.randn(m, k, dtype=element), b.T if by_columns else b

    return Case(
        f"{m} x {n} x {k}, b by {'columns' if by_columns else 'rows'}"
        + f", {dtype}" * (dtype != "bfloat16"),
        make,
        {OURS: ops.matmul, "cuBLAS": torch.matmul},
        is_matmul,
        lambda a, b: a.itemsize * (m * k + k * n + m * n),
        flops=2 * m * n * k,
    )
