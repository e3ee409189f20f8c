"""Routing, expanding and reducing, with each token choosing 8 of 256 experts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import torch

from kernelopt import cdiv, ops
from kernelopt.bench.cases import OURS, Case, agrees, get_bits, optional
from kernelopt.bench.draws import Draws
from kernelopt.ops.tensors import Tensor

SLOTS, EXPERTS = 8, 256


def get_cases(small: bool) -> Iterator[Case]:
    for tokens in (40,) if small else (1, 16, 128, 4096, 32768):
        yield _make_routing(tokens)
    shapes = [(8, 576)] if small else [(4096, 7168), (4096, 576), (32768, 576)]
    for scales in (None, "fp32", "packed"):
        for tokens, hidden in shapes:
            yield _make_expansion(tokens, hidden, scales, 2 if small else 16)
    for tokens, hidden in shapes:
        yield _make_reduction(tokens, hidden)


def draw_case(draws: Draws) -> Case:
    tokens, hidden = draws.size(1, 16384), draws.width(256, 8192)
    scales, alignment = draws.choice((None, "fp32", "packed")), draws.choice((4, 16))
    return draws.choice(
        [
            _make_routing(tokens),
            _make_expansion(tokens, hidden, scales, alignment),
            _make_reduction(tokens, hidden),
        ]
    )


def _list_contenders(name: str, pytorch: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return {
        OURS: getattr(ops, name),
        "PyTorch": pytorch,
        "Triton": optional("kernelopt.bench.triton_peers.moe", name),
        "TileLang": optional("tile_kernels.moe", name, major=("tile-kernels", 1)),
    }


def _choose(tokens: int) -> Tensor:
    return torch.rand(tokens, EXPERTS).topk(SLOTS).indices


def _get_capacity(tokens: int, alignment: int) -> int:
    return (tokens * SLOTS + (alignment - 1) * EXPERTS) // alignment * alignment


def route(choices: Tensor, experts: int, rows: int, alignment: int) -> tuple[Tensor, ...]:
    """By a stable sort. Every choice must name an expert."""
    expert, order = choices.flatten().int().sort(stable=True)
    bounds = torch.searchsorted(
        expert, torch.arange(experts + 1, dtype=torch.int32), out_int32=True
    )
    sizes = (bounds.diff() + alignment - 1) // alignment * alignment
    ends = sizes.cumsum(0, dtype=torch.int32)
    row = torch.arange(len(order), dtype=torch.int32) + (ends - sizes - bounds[:-1])[expert]
    maps = torch.full((3, rows), -1, dtype=torch.int32)
    maps[:, row] = torch.stack([expert, order.int() // choices.shape[1], order.int()])
    positions = torch.empty_like(row).scatter_(0, order, row).view(choices.shape)
    return *maps, positions, ends - sizes, ends, sizes


def _make_routing(tokens: int, alignment: int = 128) -> Case:
    rows = _get_capacity(tokens, alignment)
    contenders = _list_contenders("get_fused_mapping", route)
    # Its order is not stable, so it does not solve this problem.
    del contenders["TileLang"]
    return Case(
        f"route {tokens}",
        lambda: (_choose(tokens), EXPERTS, rows, alignment),
        contenders,
        lambda result, *arguments: agrees(result, route(*arguments)),
        lambda *_: tokens * SLOTS * (8 + 4) + (rows + EXPERTS) * 3 * 4,
    )


def draw_routes(tokens: int, alignment: int) -> tuple[Tensor, Tensor]:
    """Each choice's row, and each row's expert."""
    mapping = route(_choose(tokens), EXPERTS, _get_capacity(tokens, alignment), alignment)
    return mapping[3], mapping[0][: int(mapping[5][-1])].clone()


def expand(x: Tensor, positions: Tensor, experts: Tensor) -> Tensor:
    out = x.new_zeros(len(experts), x.shape[1])
    get_bits(out)[positions] = get_bits(x)[:, None]
    return out


def _expand_with_scales(
    x: tuple[Tensor, Tensor], channels: int, positions: Tensor, experts: Tensor, by_column: bool
) -> tuple[Tensor, Tensor]:
    data, scales = (expand(each, positions, experts) for each in x)
    return data, scales.T.contiguous().T if by_column else scales


def _make_expansion(tokens: int, hidden: int, scales: str | None, alignment: int) -> Case:
    if scales is None:
        return Case(
            f"expand {tokens}x{hidden} bf16",
            lambda: (torch.randn(tokens, hidden).bfloat16(), *draw_routes(tokens, alignment)),
            _list_contenders("expand_to_fused", expand),
            lambda result, *arguments: agrees(result, expand(*arguments)),
            lambda x, positions, experts: count_expanded(2 * hidden, positions, experts),
        )

    is_packed = scales == "packed"
    width = cdiv(hidden, 512 if is_packed else 128)

    def make() -> tuple[Any, ...]:
        data, sf = torch.randn(tokens, hidden).to(torch.float8_e4m3fn), torch.rand(tokens, width)
        x = data, get_bits(sf) if is_packed else sf
        return x, 128, *draw_routes(tokens, alignment), is_packed

    return Case(
        f"expand {tokens}x{hidden} fp8, {scales} scales",
        make,
        _list_contenders("expand_to_fused_with_sf", _expand_with_scales),
        lambda result, *arguments: agrees(result, _expand_with_scales(*arguments)),
        lambda x, _, positions, experts, __: count_expanded(hidden + 4 * width, positions, experts),
    )


def count_expanded(row_bytes: int, positions: Tensor, experts: Tensor) -> int:
    return int((len(positions) + len(experts)) * row_bytes + positions.nbytes + experts.nbytes)


def _reduce(x: Tensor, weights: Tensor, positions: Tensor) -> Tensor:
    return (x[positions] * weights[:, :, None]).sum(1).to(x.dtype)


def _make_reduction(tokens: int, hidden: int) -> Case:
    def make() -> tuple[Any, ...]:
        x = torch.randn(tokens * SLOTS, hidden, dtype=torch.bfloat16)
        return x, torch.rand(tokens, SLOTS), draw_routes(tokens, 1)[0]

    def check(result: Tensor, *arguments: Tensor) -> bool:
        """To the last place but one, since PyTorch sums in another order."""
        return agrees(result, _reduce(*arguments), 2**-7, 1e-5)

    contenders = _list_contenders("reduce_fused", _reduce)
    if hidden % 256:
        del contenders["TileLang"]
    return Case(
        f"reduce {tokens}x{hidden} bf16",
        make,
        contenders,
        check,
        lambda *_: tokens * ((SLOTS + 1) * 2 * hidden + SLOTS * 8),
    )
