"""Grouped MXFP8 between bfloat16 and E4M3: one tensor, and 64 members of differing shapes."""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Iterator
from typing import Any

import torch

from kernelopt import ops
from kernelopt.bench.cases import OURS, Case, agrees
from kernelopt.bench.draws import Draws
from kernelopt.ops.tensors import Tensor

Shapes = list[tuple[int, int]]
#: The axes along which blocks lie.
DIRECTIONS = {"rows": (1,), "columns": (0,), "both": (1, 0)}


def get_cases(small: bool) -> Iterator[Case]:
    groups = {"one tensor": [(16384, 7168)], "64 members": _draw_shapes(64, 128, 2816)}
    if small:
        groups = {"2 members": [(128, 256), (256, 128)]}
    for (name, shapes), direction in itertools.product(groups.items(), DIRECTIONS):
        yield _make_quantization(f"quantize {direction}, {name}", shapes, DIRECTIONS[direction])
    for (name, shapes), direction in itertools.product(groups.items(), ("rows", "columns")):
        yield _make_dequantization(
            f"dequantize {direction}, {name}", shapes, *DIRECTIONS[direction]
        )


def draw_case(draws: Draws) -> Case:
    count = draws.size(1, 32)
    shapes = [(draws.size(128, 4096, 128), draws.size(128, 4096, 128)) for _ in range(count)]
    group = f"{count} members of {sum(rows * columns for rows, columns in shapes)} elements"
    direction = draws.choice(list(DIRECTIONS))
    if direction != "both" and draws.random() < 0.5:
        name = f"dequantize {direction}, {group}"
        return _make_dequantization(name, shapes, *DIRECTIONS[direction])
    return _make_quantization(f"quantize {direction}, {group}", shapes, DIRECTIONS[direction])


def _draw_shapes(count: int, least: int, most: int) -> Shapes:
    draw = functools.partial(random.Random(0).randrange, least, most + 1, 128)
    return [(draw(), draw()) for _ in range(count)]


def _get_power(exponents: Tensor) -> Tensor:
    return (exponents.int() << 23).view(torch.float32)


def quantize(x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """For matrices whose blocks are finite and not tiny."""
    blocks = x.unflatten(axis, (-1, 32))
    ideal = blocks.abs().amax(axis + 1, keepdim=True).float() * (1 / 448)
    exponents = (ideal.view(torch.int32) + 0x7FFFFF) >> 23
    codes = (blocks * _get_power(254 - exponents)).to(torch.float8_e4m3fn)
    return codes.view(torch.uint8).flatten(), exponents.to(torch.uint8).flatten()


def dequantize(codes: Tensor, scales: Tensor, axis: int) -> Tensor:
    blocks = codes.view(torch.float8_e4m3fn).unflatten(axis, (-1, 32)).float()
    factors = _get_power(scales.view(torch.uint8)).view(blocks.narrow(axis + 1, 0, 1).shape)
    return (blocks * factors).view(codes.shape)


def _split(flat: Tensor, shapes: Shapes) -> list[Tensor]:
    parts = flat.flatten().split([rows * columns for rows, columns in shapes])
    return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]


def _make_group(shapes: Shapes) -> tuple[Any, ...]:
    """The tensor, and then what `group_quantize` takes after the quantizer."""
    if len(shapes) == 1:
        return torch.randn(shapes[0], dtype=torch.bfloat16), 1
    offsets = [0, *itertools.accumulate(rows * columns for rows, columns in shapes)]
    x = torch.randn(1, offsets[-1], dtype=torch.bfloat16)
    return x, len(shapes), *torch.tensor(shapes).T.contiguous(), torch.tensor(offsets)


def _quantize_group(x: Tensor, *layout: Any, axes: tuple[int, ...], **options: Any) -> Any:
    quantizer = ops.MXFP8Quantizer(rowwise=1 in axes, columnwise=0 in axes)
    return ops.group_quantize(x, quantizer, *layout, **options)


def _list_payloads(group: ops.GroupedTensor) -> list[Tensor]:
    rowwise = [group.rowwise_data, group.scale_inv]
    columnwise = [group.columnwise_data, group.columnwise_scale_inv]
    return [each for each in rowwise + columnwise if each is not None]


def _make_quantization(name: str, shapes: Shapes, axes: tuple[int, ...]) -> Case:
    def ours(*arguments: Any, **options: Any) -> list[Tensor]:
        return _list_payloads(_quantize_group(*arguments, axes=axes, **options))

    def pytorch(x: Tensor, *_: Any) -> list[Tensor]:
        results = ([quantize(member, axis) for member in _split(x, shapes)] for axis in axes)
        return [torch.cat(parts) for each in results for parts in zip(*each, strict=True)]

    descriptors = functools.partial(ours, path="descriptors")
    return Case(
        name,
        lambda: _make_group(shapes),
        {OURS: ours, "descriptors": descriptors, "PyTorch": pytorch},
        lambda result, x, *_: agrees(result, pytorch(x)),
        lambda x, *_: int(x.nbytes + len(axes) * x.numel() * 33 // 32),
    )


def _make_dequantization(name: str, shapes: Shapes, axis: int) -> Case:
    def ours(group: ops.GroupedTensor, **options: Any) -> Tensor:
        return ops.group_dequantize(group, torch.bfloat16, **options).rowwise_data

    def pytorch(group: ops.GroupedTensor) -> Tensor:
        data, scales = _list_payloads(group)
        parts = zip(
            _split(data, shapes), scales.split([m * k // 32 for m, k in shapes]), strict=True
        )
        return torch.cat([dequantize(*part, axis).bfloat16().flatten() for part in parts])

    descriptors = functools.partial(ours, path="descriptors")
    return Case(
        name,
        lambda: (_quantize_group(*_make_group(shapes), axes=(axis,)),),
        {OURS: ours, "descriptors": descriptors, "PyTorch": pytorch},
        lambda result, group: agrees(result, pytorch(group)),
        lambda _: sum(m * k for m, k in shapes) * (33 + 64) // 32,
    )
