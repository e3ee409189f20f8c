"""What `torch.compile` generates for common layers, losses and optimizers, and FlexAttention."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from kernelopt.bench.libraries.catalog import Workload
from kernelopt.bench.libraries.workloads.calls import indices, normal, train

#: One config for each kernel, compiled in this process and launched through Triton.
_OPTIONS = {
    "compile_threads": 1,
    "use_static_cuda_launcher": False,
    "dynamic_scale_rblock": False,
    "shape_padding": False,
    "triton.autotune_pointwise": False,
}


def _train(function: Callable[..., Any], *arguments: Any, dynamic: bool = False) -> None:
    from torch._inductor import config

    torch.compiler.reset()
    with config.patch(_OPTIONS):
        train(torch.compile(function, dynamic=dynamic), *arguments)


def _hidden() -> Any:
    return normal(8, 512, 1024)


def _images() -> Any:
    return normal(32, 64, 56, 56)


def _encoder() -> None:
    layer = nn.TransformerEncoderLayer(1024, 16, 4096, activation="gelu", batch_first=True)
    _train(layer.bfloat16(), _hidden())


def _convolutions(norm: Callable[[], Any], activation: Any, resize: Any) -> None:
    layers = nn.Conv2d(64, 64, 3, padding=1), norm(), activation, resize
    _train(nn.Sequential(*layers).bfloat16(), _images())


def _language_model(ids: Any, table: Any, scale: Any, up: Any, labels: Any) -> Any:
    x = functional.embedding(ids, table)
    gate, value = (functional.rms_norm(x, (1024,), scale) @ up).chunk(2, -1)
    logits = (x + functional.silu(gate) * value) @ table.T
    return functional.cross_entropy(logits.float(), labels)


def _predict(dynamic: bool) -> None:
    weights = normal(32000, 1024, scale=0.02), normal(1024), normal(1024, 2048, scale=0.02)
    _train(_language_model, indices(32000, 2000), *weights, indices(32000, 2000), dynamic=dynamic)


def _rotate_and_attend(q: Any, k: Any, angles: Any) -> Any:
    q, k = (x * angles.cos() + x.roll(32, -1) * angles.sin() for x in (q, k))
    is_later = torch.ones(512, 512, dtype=torch.bool).triu(1)
    return functional.dropout((q @ k.mT / 8).masked_fill(is_later, -torch.inf).softmax(-1), 0.1)


def _route(x: Any, scores: Any) -> Any:
    weights, experts = scores.softmax(-1).sort(-1, descending=True)
    order = experts[:, :2].flatten().argsort() // 2
    counts = functional.one_hot(experts[:, 0], 16).cumsum(0)
    return torch.zeros_like(x).index_add(0, order, x[order] * weights[order, :1]), counts


def _describe(x: Any) -> Any:
    return x.var(0), x.argmax(1), x.logsumexp(-1), x.norm()


def _scan(x: Any) -> Any:
    return x.cumsum(-1), x.sigmoid().cumprod(1), x.flatten().cumsum(0)


def _optimize(kind: Any) -> None:
    weights = [normal(*shape, dtype=torch.float32) for shape in ((4096, 1024), (1024,), (999, 77))]
    for each in weights:
        each.grad = torch.randn_like(each)
    _train(kind(weights, lr=1e-3, foreach=True).step)


def _flex(queries: int, change: Any = None, window: int = 0) -> None:
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    def is_seen(batch: Any, head: Any, query: Any, key: Any) -> Any:
        return (key <= query) & (query - key < window)

    mask = create_block_mask(is_seen, None, None, queries, 2048) if window else None
    inputs = normal(4, 16, queries, 64), normal(4, 4, 2048, 64), normal(4, 4, 2048, 64)
    attend = functools.partial(flex_attention, score_mod=change, block_mask=mask, enable_gqa=True)
    _train(attend, *(each.requires_grad_(queries > 1) for each in inputs))


WORKLOADS: dict[str, Workload] = {
    "flex_causal": lambda: _flex(2048, window=2048),
    "language_model": lambda: _predict(dynamic=False),
    "encoder": _encoder,
    "batch_norm": lambda: _convolutions(lambda: nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(3, 2)),
    "attention": lambda: _train(
        _rotate_and_attend, normal(4, 16, 512, 64), normal(4, 16, 512, 64), normal(512, 64)
    ),
    "routing": lambda: _train(_route, normal(4096, 1024), normal(4096, 16)),
    "statistics": lambda: _train(_describe, normal(8, 512, 1024, dtype=torch.float32)),
    "scans": lambda: _train(_scan, torch.randn(8, 512, 1024)),
    "adamw": lambda: _optimize(torch.optim.AdamW),
    "flex_decode": lambda: _flex(1),
    "flex_capped_window": lambda: _flex(2048, lambda x, *_: 30 * torch.tanh(x / 30), window=512),
    "group_norm": lambda: _convolutions(
        lambda: nn.GroupNorm(8, 64), nn.SiLU(), nn.Upsample(scale_factor=2, mode="bilinear")
    ),
    "instance_norm": lambda: _convolutions(
        lambda: nn.InstanceNorm2d(64, affine=True), nn.Mish(), nn.AvgPool2d(2)
    ),
    "language_model_dynamic": lambda: _predict(dynamic=True),
}
