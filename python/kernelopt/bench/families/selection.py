"""Top-k of whole rows of float32."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

import torch

from kernelopt import ops
from kernelopt.bench.cases import OURS, Case, agrees, optional
from kernelopt.bench.draws import Draws
from kernelopt.ops.tensors import Tensor

#: Rows, their length, and k.
SHAPES = [
    (64, 32768, 2048),
    (1, 131072, 2048),
    (256, 131072, 2048),
    (4096, 8192, 2048),
    (1, 129280, 1024),
]
#: Lengths at which another schedule takes over, or that are odd.
BETWEEN = [
    (4096, 8208, 2048),
    (4096, 12304, 2048),
    (1024, 20001, 2048),
    (512, 65552, 2048),
    (16383, 4095, 512),
]

INPUTS: dict[str, Callable[[int, int], Tensor]] = {
    "normal": torch.randn,
    # These share their top 22 bits.
    "clustered": lambda *shape: (
        torch.randint(1024, shape, dtype=torch.int32).add_(0x3F900000).view(torch.float32)
    ),
    "uniform": torch.rand,
    "sorted": lambda *shape: torch.randn(shape).sort().values,
    "equal": torch.ones,
    # Neighbours have much the same value, as the scores of neighbouring tokens do.
    "runs": lambda *shape: torch.randn(shape).cumsum(1),
}


def get_cases(small: bool) -> Iterator[Case]:
    for shape, kind in itertools.product([(2, 600, 16)] if small else SHAPES, INPUTS):
        yield make_case(*shape, kind)
    for shape in () if small else BETWEEN:
        yield make_case(*shape, "normal")


def draw_case(draws: Draws) -> Case:
    length = draws.width(512, 1 << 20)
    rows = draws.size(1, min(16384, (1 << 26) // length))
    k = min(draws.size(8, 8192, draws.choice((64, 1))), length // 2)
    return make_case(rows, length, k, draws.choice(list(INPUTS)))


def _check(columns: Tensor, x: Tensor, starts: Tensor, ends: Tensor, k: int) -> bool:
    columns = columns.long().sort().values
    if columns.min() < 0 or columns.max() >= x.shape[1] or (columns.diff() == 0).any():
        return False
    return agrees(x.gather(1, columns).sort(descending=True).values, x.topk(k).values)


def make_case(rows: int, length: int, k: int, kind: str) -> Case:
    flashinfer = optional("flashinfer", "top_k")
    return Case(
        f"topk {rows}x{length} k={k} {kind}",
        lambda: (
            INPUTS[kind](rows, length),
            torch.zeros(rows, dtype=torch.int32),
            torch.full((rows,), length, dtype=torch.int32),
            k,
        ),
        {
            OURS: ops.topk,
            "PyTorch": lambda x, *_: x.topk(k, sorted=False).indices,
            "Triton": optional("kernelopt.bench.triton_peers.selection", "topk"),
            "FlashInfer": lambda x, *_: flashinfer(x, k)[1],
        },
        _check,
        lambda *_: 4 * rows * (length + k),
    )
