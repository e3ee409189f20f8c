"""fla-core: linear attention in its chunked, parallel and recurrent forms, and its layers."""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Callable
from typing import Any

import torch

from kernelopt.bench.libraries.catalog import Workload
from kernelopt.bench.libraries.workloads.calls import forward, indices, normal, train, uniform

_STEPS, _HEADS, _WIDTH, _VOCABULARY = 2048, 16, 64, 32000
_GATES = 2, _STEPS, _HEADS
_VECTORS = *_GATES, _WIDTH
_HIDDEN = 2, _STEPS, 2048

#: The kinds of argument that the table below spells with a letter each.
_INPUTS: dict[str, Callable[[], Any]] = {
    "v": lambda: normal(*_VECTORS),
    # About of unit length, as the delta rules need.
    "k": lambda: normal(*_VECTORS, scale=0.1),
    "b": lambda: uniform(*_GATES),
    "B": lambda: uniform(*_VECTORS),
    # Logarithms of decays, for each head or each channel.
    "g": lambda: uniform(*_GATES, dtype=torch.float32, low=-0.2, high=-0.01),
    "G": lambda: uniform(*_VECTORS, dtype=torch.float32, low=-0.2, high=-0.01),
    "u": lambda: normal(_HEADS, _WIDTH),
    "x": lambda: normal(*_HIDDEN),
    "X": lambda: uniform(*_HIDDEN, low=-0.2, high=-0.01),
}

_MIXERS = {
    "gated_delta_rule:chunk_gated_delta_rule": "kkvgb",
    "gla:chunk_gla": "kkvG",
    "kda:chunk_kda": "kkvGb",
    "delta_rule:chunk_delta_rule": "kkvb",
    "attn:parallel_attn": "vvv",
    "hgrn:chunk_hgrn": "xX",
    "hgrn:fused_recurrent_hgrn": "xX",
    "gla:fused_recurrent_gla": "kkvG",
    "delta_rule:fused_recurrent_delta_rule": "kkvb",
    "rwkv6:fused_recurrent_rwkv6": "kkvGu",
    "rwkv6:chunk_rwkv6": "kkvGu",
    "rwkv7:chunk_rwkv7": "kGkvkk",
    "retention:chunk_retention": "kkv",
    "simple_gla:fused_chunk_simple_gla": "kkvg",
    "simple_gla:parallel_simple_gla": "kkvg",
    "forgetting_attn:parallel_forgetting_attn": "vvvg",
    "gsa:chunk_gsa": "kkvBG",
    "abc:chunk_abc": "kkvv",
    "gdn2:chunk_gdn2": "kkvGBB",
    "stickbreaking_attn:parallel_stickbreaking_attn": "vvv",
    "generalized_delta_rule:fused_recurrent_iplr_delta_rule": "kkvkk",
}
#: These have no backward pass, or one that the library refuses on Hopper with Triton 3.6.
_FORWARD_ONLY = {
    "comba:chunk_comba": "kkvkgb",
    "simple_gla:chunk_simple_gla": "kkvg",
    "gated_delta_rule:fused_recurrent_gated_delta_rule": "kkvg",
    "kda:fused_recurrent_kda": "kkvGb",
    "comba:fused_recurrent_comba": "kkkvgb",
    "rwkv7:fused_recurrent_rwkv7": "kGkvkk",
    "gdn2:fused_recurrent_gdn2": "kkvGBB",
    "generalized_delta_rule:chunk_iplr_delta_rule": "kkvkk",
    "utils:chunk_global_cumsum": "G",
    "utils:logsumexp_fwd": "x",
    "utils:softmax_fwd": "x",
}


def _mix(call: Callable[..., None], name: str, letters: str) -> None:
    call(f"fla.ops.{name}", *(_INPUTS[each]() for each in letters))


def _mix_ragged(name: str) -> None:
    """One batch of sequences of several lengths."""
    inputs = (_INPUTS[each]().flatten(0, 1)[None] for each in _MIXERS[name])
    train(f"fla.ops.{name}", *inputs, cu_seqlens=torch.tensor([0, 700, 715, 3000, 2 * _STEPS]))


def _layer(name: str, sizes: tuple[int, ...], letters: str) -> None:
    layer = pkgutil.resolve_name(f"fla.modules:{name}")(*sizes).bfloat16()
    train(layer, *(_INPUTS[each]() for each in letters))


def _activate(name: str, count: int) -> None:
    train(f"fla.modules.activations:{name}", *(normal(*_HIDDEN) for _ in range(count)))


def _head() -> tuple[Any, Any]:
    return normal(1024, 2048), normal(_VOCABULARY, 2048, scale=0.02)


def _linear_cross_entropy() -> None:
    x, weight = _head()
    loss = pkgutil.resolve_name("fla.modules:FusedLinearCrossEntropyLoss")()
    train(loss, x, indices(_VOCABULARY, 1024), weight)


def _kl_div() -> None:
    (x, weight), (target, other) = _head(), _head()
    loss = pkgutil.resolve_name("fla.modules:FusedKLDivLoss")()
    train(loss, x, target.detach(), weight, other.detach())


_partial = functools.partial
WORKLOADS: dict[str, Workload] = {
    **{name: _partial(_mix, train, name, letters) for name, letters in _MIXERS.items()},
    **{name: _partial(_mix, forward, name, letters) for name, letters in _FORWARD_ONLY.items()},
    **{f"{name}, ragged": _partial(_mix_ragged, name) for name in list(_MIXERS)[:2]},
    **{
        name: _partial(_layer, name, sizes, letters)
        for name, sizes, letters in (
            ("RMSNorm", (2048,), "x"),
            ("LayerNorm", (_WIDTH,), "v"),
            ("FusedRMSNormGated", (_WIDTH,), "vv"),
            ("L2Norm", (), "v"),
            ("ShortConvolution", (2048, 4), "x"),
            ("RotaryEmbedding", (_WIDTH,), "vv"),
            ("FusedBitLinear", (2048, 2048), "x"),
        )
    },
    **{name: _partial(_activate, name, 1) for name in ("sigmoid", "logsigmoid", "swish")},
    **{name: _partial(_activate, name, 2) for name in ("swiglu", "powglu")},
    "token_shift": lambda: train("fla.modules.token_shift:token_shift", normal(*_HIDDEN)),
    "mean_pooling": lambda: train("fla.ops.utils:mean_pooling", normal(*_VECTORS), 64),
    "cross_entropy": lambda: train(
        "fla.modules.fused_cross_entropy:cross_entropy_loss",
        normal(1024, _VOCABULARY),
        indices(_VOCABULARY, 1024),
    ),
    "linear_cross_entropy": _linear_cross_entropy,
    "kl_div": _kl_div,
}
