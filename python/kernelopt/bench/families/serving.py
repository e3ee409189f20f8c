"""Kernels that index through tables, ported and proved, beside the ported source under Triton.

Both spellings of a problem have the same tiles, warps and stages as Triton has.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention

from kernelopt import cdiv
from kernelopt.bench import sources
from kernelopt.bench.cases import OURS, Case, agrees
from kernelopt.bench.families import moe
from kernelopt.bench.families.matmul import is_matmul
from kernelopt.ops.tensors import Tensor

PAGE = 16


def get_cases(small: bool) -> Iterator[Case]:
    if small:
        yield from _make_decode(2, 70, heads=2, key_heads=1, width=16)
        yield from _make_varlen(2, 40, heads=1, width=16, tile=(32, 32), warps=2)
        yield from _make_moe(9, 2, experts=3, n=48, k=32, tile=(16, 32, 32), warps=2)
        return
    yield from _make_decode(64, 4096, heads=32, key_heads=8, width=128)
    yield from _make_decode(256, 1024, heads=32, key_heads=4, width=64)
    yield from _make_varlen(16, 2048, heads=16, width=128, tile=(128, 64), warps=8)
    yield from _make_varlen(64, 512, heads=16, width=64, tile=(64, 64), warps=4)
    yield from _make_moe(4096, 2, experts=8, n=4096, k=4096, tile=(128, 256, 64), warps=8)
    yield from _make_moe(256, 8, experts=64, n=1024, k=2048, tile=(64, 128, 64), warps=4)


def _spell(
    case: Case, function: str, allocate: Callable[..., Tensor], **options: Any
) -> Iterator[Case]:
    """Gives `case` its contenders. The proved `function` is in the example of that name."""

    def call(module: str, compiler: str, *inputs: Any) -> Tensor:
        out = allocate(*inputs)
        getattr(sources.load(module, compiler), function)(*inputs, out, num_stages=3, **options)
        return out

    for spelling, module in (("ported", "ported_serving"), ("proved", function)):
        contenders: dict[str, Callable[..., Any]] = {
            OURS: functools.partial(call, module, "kernelopt"),
            "Triton": functools.partial(call, "ported_serving", "triton"),
        }
        yield dataclasses.replace(case, name=f"{case.name}, {spelling}", contenders=contenders)


def _draw_lengths(count: int, longest: int) -> list[int]:
    """From a quarter of the longest up to it, and the same in every run."""
    generator = torch.Generator("cpu").manual_seed(count)
    drawn = torch.randint(longest // 4, longest, (count - 1,), generator=generator, device="cpu")
    return [*drawn.tolist(), longest]


def _is_attention(result: Tensor, q: Tensor, k: Tensor, v: Tensor, *, is_causal: bool) -> bool:
    """Of one sequence, whose tensors are [tokens, heads, width]."""
    k, v = (each.repeat_interleave(q.shape[1] // each.shape[1], 1) for each in (k, v))
    by_head = [each.transpose(0, 1).float() for each in (q, k, v)]
    expected = scaled_dot_product_attention(*by_head, is_causal=is_causal)
    return agrees(result, expected.transpose(0, 1), 5e-3, 5e-3)


def _make_decode(
    batch: int, longest: int, heads: int, key_heads: int, width: int
) -> Iterator[Case]:
    lengths, pages = _draw_lengths(batch, longest), batch * cdiv(longest, PAGE)

    def make() -> tuple[Tensor, ...]:
        return (
            torch.randn(batch, heads, width, dtype=torch.float16),
            *(torch.randn(pages, PAGE, key_heads, width, dtype=torch.float16) for _ in "kv"),
            torch.randperm(pages, dtype=torch.int32).view(batch, -1),
            torch.tensor(lengths, dtype=torch.int32),
        )

    def check(out: Tensor, q: Tensor, keys: Tensor, values: Tensor, table: Tensor, _: Any) -> bool:
        def is_right(s: int) -> bool:
            k, v = (cache[table[s]].flatten(0, 1)[: lengths[s]] for cache in (keys, values))
            return _is_attention(out[s, None], q[s, None], k, v, is_causal=False)

        return all(map(is_right, range(batch)))

    moved = 4 * width * (sum(lengths) * key_heads + batch * heads)
    name = f"paged decode, {batch} of up to {longest}, {heads}/{key_heads} heads of {width}"
    case = Case(name, make, {}, check, lambda *_: moved)
    return _spell(case, "paged_decode", lambda q, *_: torch.empty_like(q), tile=64, num_warps=4)


def _make_varlen(
    batch: int, longest: int, heads: int, width: int, tile: tuple[int, int], warps: int
) -> Iterator[Case]:
    lengths = _draw_lengths(batch, longest)
    offsets = [0, *itertools.accumulate(lengths)]

    def make() -> tuple[Any, ...]:
        packed = [torch.randn(offsets[-1], heads, width, dtype=torch.float16) for _ in "qkv"]
        return *packed, torch.tensor(offsets, dtype=torch.int32), longest

    def check(out: Tensor, q: Tensor, k: Tensor, v: Tensor, *_: Any) -> bool:
        sequences = zip(*(each.split(lengths) for each in (out, q, k, v)), strict=True)
        return all(_is_attention(*each, is_causal=True) for each in sequences)

    name = f"varlen attention, {batch} of up to {longest}, {heads} heads of {width}"
    flops = 2 * heads * width * sum(length**2 for length in lengths)
    case = Case(name, make, {}, check, lambda q, *_: 4 * int(q.nbytes), flops)
    return _spell(
        case, "varlen_attention", lambda q, *_: torch.empty_like(q), tile=tile, num_warps=warps
    )


def _make_moe(
    tokens: int, slots: int, experts: int, n: int, k: int, tile: tuple[int, int, int], warps: int
) -> Iterator[Case]:
    def make() -> tuple[Tensor, ...]:
        chosen = torch.rand(tokens, experts).topk(slots).indices
        rows = (cdiv(tokens * slots, tile[0]) + experts) * tile[0]
        owners, _, choices, *_ = moe.route(chosen, experts, rows, tile[0])
        x = torch.randn(tokens, k, dtype=torch.bfloat16)
        return x, torch.randn(experts, n, k, dtype=torch.bfloat16), choices, owners

    def check(out: Tensor, x: Tensor, weights: Tensor, choices: Tensor, owners: Tensor) -> bool:
        by_expert = (choices[owners == expert] for expert in range(experts))
        return all(
            is_matmul(out.flatten(0, 1)[own], x[own // slots], matrix.T)
            for own, matrix in zip(by_expert, weights, strict=True)
        )

    name = f"MoE matmul, {tokens} tokens to {slots} of {experts} experts of {n} x {k}"
    moved = 2 * (tokens * (k + slots * n) + experts * n * k)
    case = Case(name, make, {}, check, lambda *_: moved, 2 * tokens * slots * n * k)
    return _spell(
        case, "moe_matmul", lambda x, *_: x.new_empty(tokens, slots, n), tile=tile, num_warps=warps
    )
