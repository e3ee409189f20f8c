"""One matmul in each spelling of its pointers, with one configuration under both compilers."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from kernelopt.bench import sources
from kernelopt.bench.cases import OURS, Case
from kernelopt.bench.families.matmul import is_matmul
from kernelopt.ops.tensors import Tensor


class Spelling(NamedTuple):
    edge: str
    gathers_rows: bool = False
    chooses_matrices: bool = False
    confine: bool = False


SPELLINGS = {
    "whole columns": Spelling("whole"),
    "wrapped columns": Spelling("wrapped"),
    "masked columns": Spelling("masked"),
    "a table of matrices": Spelling("wrapped", chooses_matrices=True),
    "a table of rows": Spelling("wrapped", gathers_rows=True),
    "both tables": Spelling("wrapped", gathers_rows=True, chooses_matrices=True),
    "both tables, confined": Spelling("wrapped", True, True, confine=True),
}
#: Rows, columns and the inner extent of a tile, and the warps.
TILES = [((128, 256, 64), 8), ((64, 128, 64), 4)]
MATRICES = 4


def get_cases(small: bool) -> Iterator[Case]:
    for tile, warps in [((32, 32, 32), 2)] if small else TILES:
        for name in SPELLINGS:
            yield _make_case(64 if small else 4096, name, tile, warps)


def _make_case(extent: int, name: str, tile: tuple[int, int, int], warps: int) -> Case:
    spelling = SPELLINGS[name]
    matrices = MATRICES if spelling.chooses_matrices else 1

    def make() -> tuple[Any, ...]:
        chosen = torch.randint(matrices, (extent // tile[0],), dtype=torch.int32).sort().values
        return (
            torch.randn(extent, extent, dtype=torch.bfloat16),
            torch.randn(matrices, extent, extent, dtype=torch.bfloat16),
            torch.randperm(extent, dtype=torch.int32) if spelling.gathers_rows else None,
            chosen if spelling.chooses_matrices else None,
        )

    def call(compiler: str, a: Tensor, b: Tensor, *tables: Tensor | None) -> Tensor:
        c = torch.empty_like(a)
        sources.load("pointer_matmuls", compiler).matmul(
            a, b, c, *tables, spelling.edge, spelling.confine, tile, num_warps=warps, num_stages=3
        )
        return c

    def check(c: Tensor, a: Tensor, b: Tensor, rows: Tensor | None, chosen: Tensor | None) -> bool:
        a = a if rows is None else a[rows]
        if chosen is None:
            return is_matmul(c, a, b[0].T)
        owner = chosen.repeat_interleave(tile[0])
        return all(is_matmul(c[owner == n], a[owner == n], b[n].T) for n in range(matrices))

    return Case(
        f"{extent}^3 in {tile[0]} x {tile[1]} tiles, {name}",
        make,
        {OURS: functools.partial(call, "kernelopt"), "Triton": functools.partial(call, "triton")},
        check,
        lambda a, b, *_: int(2 * a.nbytes + b.nbytes),
        flops=2 * extent**3,
    )
