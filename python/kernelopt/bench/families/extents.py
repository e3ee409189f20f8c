"""Kernels written with their true extents, beside the same ones padded or split by hand."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from kernelopt import next_power_of_2
from kernelopt.bench import sources
from kernelopt.bench.cases import OURS, Case, agrees
from kernelopt.ops.tensors import Tensor

#: By the width of a query: that of a value, and the queries, keys, warps and stages to try.
ATTENTIONS = {
    96: (96, [(128, 128, 8, 2), (128, 64, 8, 3), (64, 64, 4, 2)]),
    192: (192, [(128, 64, 8, 2), (64, 32, 4, 2)]),
    576: (512, [(64, 32, 8, 2)]),
}


def get_cases(small: bool) -> Iterator[Case]:
    yield _make_rms_norm(*((2, 112) if small else (8192, 7168)))
    for width in (96,) if small else ATTENTIONS:
        yield _make_attention(*((1, 128) if small else (32, 2048)), width)


def _list_contenders(name: str, width: int, pads: bool = True) -> dict[str, Callable[..., Any]]:
    def call(parts: object, *inputs: Tensor, **options: Any) -> Any:
        return getattr(sources.load("extents", "kernelopt"), name)(*inputs, parts, **options)

    bits = [1 << bit for bit in reversed(range(width.bit_length())) if width >> bit & 1]
    parts = {
        OURS: None,
        "split": tuple((sum(bits[:number]), size) for number, size in enumerate(bits)),
        **({"padded": ((0, next_power_of_2(width)),)} if pads else {}),
    }
    return {contender: functools.partial(call, each) for contender, each in parts.items()}


def _make_rms_norm(rows: int, width: int) -> Case:
    def check(result: Tensor, x: Tensor, weight: Tensor) -> bool:
        expected = torch.nn.functional.rms_norm(x.float(), (width,), weight.float(), 1e-6)
        return agrees(result, expected, 1e-2, 1e-3)

    return Case(
        f"RMSNorm {rows} x {width}",
        lambda: (torch.randn(rows, width).bfloat16(), torch.randn(width).bfloat16()),
        _list_contenders("rms_norm", width),
        check,
        lambda x, weight: int(2 * x.nbytes + weight.nbytes),
        configurations=[{"num_warps": warps} for warps in (4, 8, 16)],
    )


def _make_attention(heads: int, length: int, width: int) -> Case:
    value_width, choices = ATTENTIONS[width]

    def check(result: Tensor, *inputs: Tensor) -> bool:
        expected = torch.nn.functional.scaled_dot_product_attention(*(x[None] for x in inputs))
        return agrees(result, expected[0], 5e-3, 5e-3)

    names = ("queries", "keys", "num_warps", "num_stages")
    return Case(
        f"attention, {heads} heads of {length} x {width}",
        lambda: tuple(torch.randn(heads, length, n).half() for n in (width, width, value_width)),
        # Padded to 1024, the queries and two stages of keys would not fit in shared memory.
        _list_contenders("attention", width, pads=width < 512),
        check,
        lambda q, k, v: int(q.nbytes + k.nbytes + 2 * v.nbytes),
        flops=2 * heads * length**2 * (width + value_width),
        configurations=[dict(zip(names, each, strict=True)) for each in choices],
    )
