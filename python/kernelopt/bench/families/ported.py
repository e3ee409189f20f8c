"""Sixteen ordinary kernels, from one source under both compilers."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import Any

import torch

from kernelopt.bench import sources
from kernelopt.bench.cases import OURS, Case
from kernelopt.bench.draws import Draws
from kernelopt.bench.ported_launches import SIZES, Array, Launch, describe_launches
from kernelopt.bench.ported_references import is_right
from kernelopt.ops.tensors import Tensor


def get_cases(small: bool) -> Iterator[Case]:
    sizes = {"odd": (3, 133)} if small else SIZES
    launches = {size: describe_launches(*extents) for size, extents in sizes.items()}
    for name in launches["odd"]:
        for size in sizes:
            yield make_case(name, size, launches[size][name])


def draw_case(draws: Draws) -> Case:
    rows, columns = draws.size(16, 16384), draws.width(128, 8192)
    name, launch = draws.choice(list(describe_launches(rows, columns).items()))
    return make_case(name, f"{rows} x {columns}", launch)


def _is_output(description: object) -> bool:
    return isinstance(description, Array) and description.is_output


def _make_argument(description: Array | int | float) -> Any:
    if not isinstance(description, Array):
        return description
    dtype = getattr(torch, description.dtype)
    if description.is_output:
        allocate = torch.zeros if description.is_added_to else torch.empty
        return allocate(description.shape, dtype=dtype)
    if description.bounds:
        return torch.randint(*description.bounds, description.shape, dtype=dtype)
    return torch.randn(description.shape, dtype=dtype)


def make_case(name: str, size: str, launch: Launch) -> Case:
    def call(compiler: str, *inputs: Any) -> list[Tensor]:
        given = iter(inputs)
        arguments = [_make_argument(x) if _is_output(x) else next(given) for x in launch.arguments]
        kernel = getattr(sources.load("ported_kernels", compiler), name)
        kernel[launch.grid](*arguments, num_warps=launch.num_warps)
        return [x for x, each in zip(arguments, launch.arguments, strict=True) if _is_output(each)]

    arrays = [each for each in launch.arguments if isinstance(each, Array)]
    return Case(
        f"{name}, {size}",
        lambda: tuple(_make_argument(each) for each in launch.arguments if not _is_output(each)),
        {OURS: functools.partial(call, "kernelopt"), "Triton": functools.partial(call, "triton")},
        functools.partial(is_right, name),
        lambda *_: sum(math.prod(x.shape) * getattr(torch, x.dtype).itemsize for x in arrays),
    )
