"""What each ported kernel must give, in PyTorch and in float64.

A reference takes the kernel's arguments without its outputs, and gives those outputs.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from kernelopt.bench.cases import agrees
from kernelopt.ops.tensors import Tensor


def _swiglu(x: Tensor, *_: Any) -> Tensor:
    gate, value = x.chunk(2, 1)
    return gate * gate.sigmoid() * value


def _get_scale(x: Tensor) -> Tensor:
    return (x.square().mean(1, keepdim=True) + 1e-5).rsqrt()


def _rms_norm(x: Tensor, weight: Tensor, *_: Any) -> Tensor:
    return x * _get_scale(x) * weight


def _sum_bands(x: Tensor, rows: int) -> Tensor:
    return torch.stack([band.sum(0) for band in x.split(rows)])


def _rms_norm_backward(x: Tensor, weight: Tensor, dy: Tensor, *sizes: int) -> tuple[Tensor, ...]:
    _, _, _, share, _ = sizes
    normal = x * _get_scale(x)
    across = dy * weight - normal * (dy * weight * normal).mean(1, keepdim=True)
    return across * _get_scale(x), _sum_bands(dy * normal, share)


def _cross_entropy(logits: Tensor, labels: Tensor, *_: Any) -> Tensor:
    chosen = logits.log_softmax(1).gather(1, labels.clamp(min=0)[:, None])
    return torch.where(labels < 0, 0, -chosen[:, 0])


def _rope(x: Tensor, cosines: Tensor, sines: Tensor, positions: Tensor, *_: Any) -> Tensor:
    first, second = x.chunk(2, 2)
    cosine, sine = cosines[positions][:, None], sines[positions][:, None]
    return torch.cat([first * cosine - second * sine, second * cosine + first * sine], 2)


_REFERENCES: dict[str, Callable[..., Any]] = {
    "add": lambda x, y, *_: x + y,
    "swiglu": _swiglu,
    "rms_norm": _rms_norm,
    "rms_norm_backward": _rms_norm_backward,
    "layer_norm": lambda x, weight, bias, *_: _rms_norm(x - x.mean(1, True), weight) + bias,
    "softmax": lambda x, *_: x.softmax(1),
    "cross_entropy": _cross_entropy,
    "rope": _rope,
    "gather_rows": lambda table, ids, *_: table[ids],
    "scatter_add": lambda x, ids, *_: torch.zeros_like(x).index_add_(0, ids, x),
    "transpose": lambda x, *_: x.T,
    "cumulative_sum": lambda x, *_: x.cumsum(1),
    "argmax": lambda x, *_: x.argmax(1).int(),
    "column_sums": lambda x, rows, columns, steps, _: _sum_bands(x, 16 * steps),
}


def _agrees_up_to_rounding(result: Tensor, expected: Tensor) -> bool:
    if not result.is_floating_point():
        return agrees(result, expected)
    tolerance = 2e-3 if result.dtype == torch.float16 else 2e-5
    return agrees(result, expected, tolerance, tolerance * float(expected.abs().mean()))


def _is_dropout(out: Tensor, x: Tensor, count: int, rate: float, *_: Any) -> bool:
    """Any elements may be dropped, but their share is within five deviations of the rate."""
    dropped = out == 0
    is_fair = abs(int(dropped.sum()) - rate * count) <= 5 * (rate * (1 - rate) * count) ** 0.5
    return is_fair and _agrees_up_to_rounding(out, torch.where(dropped, 0, x / (1 - rate)))


def _is_quantized(codes: Tensor, scales: Tensor, x: Tensor, count: int, group: int, _: int) -> bool:
    """Division is approximate, so a value may go to either neighbour, a part in 16 away."""
    groups = torch.nn.functional.pad(x.flatten(), (0, -count % group)).view(-1, group)
    expected = groups.abs().amax(1).clamp(min=1e-6) / 448
    exact = (groups / expected[:, None]).flatten()[:count]
    values = codes.view(torch.float8_e4m3fn).flatten()
    return _agrees_up_to_rounding(scales, expected) and agrees(values, exact, 1 / 16, 2**-9)


def is_right(name: str, outputs: list[Tensor], *inputs: Any) -> bool:
    wide = [x.double() if torch.is_tensor(x) and x.is_floating_point() else x for x in inputs]
    checks: dict[str, Callable[..., bool]] = {"dropout": _is_dropout, "quantize": _is_quantized}
    if name in checks:
        return checks[name](*outputs, *wide)
    expected = _REFERENCES[name](*wide)
    pairs = zip(outputs, expected if isinstance(expected, tuple) else [expected], strict=True)
    return all(_agrees_up_to_rounding(*pair) for pair in pairs)
