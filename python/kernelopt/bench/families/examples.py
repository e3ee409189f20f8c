"""The dialect's examples that only move memory."""

from __future__ import annotations

import functools
from collections.abc import Iterator

import torch

from kernelopt import MLIRKernel, cdiv
from kernelopt.bench import sources
from kernelopt.bench.cases import OURS, Case, agrees
from kernelopt.bench.families import moe
from kernelopt.ops.tensors import Tensor


def get_cases(small: bool) -> Iterator[Case]:
    rows, columns = (128, 256) if small else (8192, 16384)
    yield _make_copy(rows * columns + 1)
    yield _make_expansion(*((8, 112, 2) if small else (16384, 7168, 128)))
    yield _make_transpose("transpose_aligned", rows, columns)
    yield _make_transpose("transpose", rows, columns)
    yield _make_transpose("transpose", rows - 1, columns + 1)


@functools.cache
def _load(file: str, kernel: str) -> MLIRKernel:
    return MLIRKernel((sources.FOLDER / file).read_text(), kernel=kernel)


def _make_copy(length: int) -> Case:
    def ours(x: Tensor) -> Tensor:
        out = torch.empty_like(x)
        _load("masked-copy.mlir", "masked_copy")[(cdiv(length, 1024),)](x, out)
        return out

    return Case(
        f"masked_copy {length}",
        lambda: (torch.randn(length),),
        {OURS: ours},
        agrees,
        lambda x: 2 * int(x.nbytes),
    )


def _make_expansion(tokens: int, hidden: int, alignment: int) -> Case:
    def ours(x: Tensor, positions: Tensor, experts: Tensor) -> Tensor:
        out = x.new_empty(len(experts), hidden)
        grid = (max(tokens, cdiv(len(experts), 8)), cdiv(hidden, 4096))
        _load("moe-expand.mlir", "moe_expand")[grid](x, positions, experts, out)
        return out

    return Case(
        f"moe_expand {tokens}x{hidden}",
        lambda: (torch.randn(tokens, hidden).bfloat16(), *moe.draw_routes(tokens, alignment)),
        {OURS: ours},
        lambda result, *arguments: agrees(result, moe.expand(*arguments)),
        lambda _, positions, experts: moe.count_expanded(2 * hidden, positions, experts),
    )


def _make_transpose(kernel: str, rows: int, columns: int) -> Case:
    def ours(x: Tensor) -> Tensor:
        out = x.new_empty(columns, rows)
        _load("transpose.mlir", kernel)[cdiv(rows, 128), cdiv(columns, 128)](x, out)
        return out

    return Case(
        f"{kernel} {rows}x{columns}",
        lambda: (torch.randn(rows, columns),),
        {OURS: ours},
        lambda result, x: agrees(result, x.T),
        lambda x: 2 * int(x.nbytes),
    )
