"""A bfloat16 matmul that leaves as MXFP8, beside the plain matmul and the two steps apart."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch

from kernelopt import ops
from kernelopt.bench.cases import OURS, Case, agrees
from kernelopt.bench.draws import Draws
from kernelopt.bench.families.matmul import SHAPES
from kernelopt.bench.families.mxfp8 import dequantize
from kernelopt.ops.tensors import Tensor


def get_cases(small: bool) -> Iterator[Case]:
    for shape in [(128, 128, 64)] if small else SHAPES:
        yield _make_case(*shape)


def draw_case(draws: Draws) -> Case:
    # The check reads scales that have no padding.
    return _make_case(
        draws.size(128, 8192, 128), draws.size(256, 16384, 128), draws.width(256, 16384)
    )


def _multiply_then_quantize(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    group = ops.group_quantize(a @ b, ops.MXFP8Quantizer(columnwise=False), 1)
    return group.rowwise_data, group.scale_inv


def _check(result: Any, a: Tensor, b: Tensor) -> bool:
    """E4M3 rounds by up to a part in 16, and the accumulator may have been rounded to bfloat16."""
    expected = (a @ b).float()
    if isinstance(result, tuple):
        result = dequantize(result[-2].view(expected.shape), result[-1], 1)
    return agrees(result, expected, 0.075, 1e-3 * a.shape[1] ** 0.5)


def _make_case(m: int, n: int, k: int) -> Case:
    return Case(
        f"{m} x {n} x {k}",
        lambda: (
            torch.randn(m, k, dtype=torch.bfloat16),
            torch.randn(n, k, dtype=torch.bfloat16).T,
        ),
        {
            OURS: ops.gemm_quantize,
            "cuBLAS": torch.matmul,
            "cuBLAS+quantize": _multiply_then_quantize,
        },
        _check,
        lambda a, b: int(a.nbytes + b.nbytes) + m * n * 33 // 32,
        2 * m * n * k,
    )
