"""The examples' matmul and attention, from one source under both compilers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from kernelopt.bench import sources
from kernelopt.bench.cases import OURS, Case, agrees
from kernelopt.bench.families.matmul import is_matmul
from kernelopt.ops.tensors import Tensor

MATMULS: list[dict[str, Any]] = [{"num_stages": 3}, {"num_stages": 4}]
ATTENTIONS = [
    {"queries": 128, "keys": 128, "num_warps": 8, "num_stages": 2},
    {"queries": 128, "keys": 64, "num_warps": 8, "num_stages": 3},
    {"queries": 64, "keys": 64, "num_warps": 4, "num_stages": 2},
    {"queries": 64, "keys": 64, "num_warps": 4, "num_stages": 3},
]


def get_cases(small: bool) -> Iterator[Case]:
    heads, length = (1, 64) if small else (32, 4096)
    for wrap in (True, False):
        yield Case(
            f"matmul {length} x {length} x {length}, {'wrapped' if wrap else 'masked'} edges",
            functools.partial(_make_inputs, 2, length, length),
            _list_contenders("ported_matmul", "matmul"),
            is_matmul,
            _count_bytes,
            flops=2 * length**3,
            configurations=[{**each, "wrap": wrap} for each in MATMULS],
        )
    for width in (64,) if small else (64, 128):
        yield Case(
            f"attention, {heads} heads of {length} x {width}",
            functools.partial(_make_inputs, 3, heads, length, width),
            _list_contenders("attention", "attention"),
            _is_attention,
            _count_bytes,
            flops=2 * heads * length**2 * width,
            configurations=ATTENTIONS,
        )


def _list_contenders(module: str, function: str) -> dict[str, Callable[..., Any]]:
    def call(compiler: str, *inputs: Tensor, **options: Any) -> Tensor:
        out = inputs[0].new_empty(*inputs[0].shape[:-1], inputs[-1].shape[-1])
        getattr(sources.load(module, compiler), function)(*inputs, out, **options)
        return out

    return {OURS: functools.partial(call, "kernelopt"), "Triton": functools.partial(call, "triton")}


def _is_attention(result: Tensor, *inputs: Tensor) -> bool:
    batch = [each[None] for each in inputs]
    expected = torch.nn.functional.scaled_dot_product_attention(*batch, is_causal=True)
    return agrees(result, expected[0], 5e-3, 5e-3)


def _make_inputs(count: int, *shape: int) -> tuple[Tensor, ...]:
    return tuple(torch.randn(shape, dtype=torch.float16) for _ in range(count))


def _count_bytes(*inputs: Tensor) -> int:
    return int(inputs[0].nbytes) * (len(inputs) + 1)
