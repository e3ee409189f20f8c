"""liger-kernel, at the sizes of a language model of some billions of parameters."""

from __future__ import annotations

from typing import Any

import torch

from kernelopt.bench.libraries.catalog import Workload
from kernelopt.bench.libraries.workloads.calls import indices, normal, train, uniform

_TOKENS, _WIDTH, _VOCABULARY, _ROWS = 4096, 4096, 32000, 1024


def _train(name: str, *arguments: Any, **keywords: Any) -> None:
    train(f"liger_kernel.transformers.functional:liger_{name}", *arguments, **keywords)


def _hidden() -> Any:
    return normal(2, _TOKENS // 2, _WIDTH)


def _weight() -> Any:
    return normal(_WIDTH)


def _head() -> tuple[Any, Any]:
    return normal(_ROWS, 2048), normal(_VOCABULARY, 2048, scale=0.02)


def _labels() -> Any:
    return indices(_VOCABULARY, _ROWS)


def _distribution() -> Any:
    return torch.randn(_ROWS, _VOCABULARY).softmax(-1)


def _log_distribution() -> Any:
    return _distribution().log().requires_grad_()


def _queries_and_keys() -> tuple[Any, Any]:
    return normal(2, 2048, 32, 128).transpose(1, 2), normal(2, 2048, 8, 128).transpose(1, 2)


def _angles(*shape: int) -> tuple[Any, Any]:
    angles = torch.randn(*shape, 2048, 128, dtype=torch.bfloat16)
    return angles.cos(), angles.sin()


def _experts() -> None:
    weights, chosen = torch.randn(_TOKENS, 16).softmax(-1).topk(2)
    train(
        "liger_kernel.ops.fused_moe:LigerFusedMoEFunction.apply",
        normal(_TOKENS, 2048),
        normal(16, 2 * 768, 2048, scale=0.02),
        normal(16, 2048, 768, scale=0.02),
        chosen.int(),
        weights.bfloat16().requires_grad_(),
    )


def _hyper_connections() -> None:
    scales = (uniform(dtype=torch.float32) for _ in range(3))
    coefficients = normal(4 * 1024, 24, scale=0.02), normal(24, dtype=torch.float32)
    _train("mhc_forward", normal(2, 1024, 4, 1024), torch.tanh, *coefficients, *scales)


def _small(*shape: int) -> Any:
    return normal(*shape, dtype=torch.float32)


WORKLOADS: dict[str, Workload] = {
    "rms_norm": lambda: _train("rms_norm", _hidden(), _weight(), 1e-6),
    "rms_norm_heads": lambda: _train("rms_norm", normal(_TOKENS, 32, 128), normal(128), 1e-6),
    "add_rms_norm": lambda: _train("fused_add_rms_norm", _hidden(), _hidden(), _weight(), 1e-6),
    "modulated_rms_norm": lambda: _train(
        "modulated_rms_norm", _hidden(), _weight(), normal(2, _WIDTH), normal(2, _WIDTH)
    ),
    "layer_norm": lambda: _train("layer_norm", _hidden(), _weight(), _weight(), 1e-6),
    "group_norm": lambda: _train(
        "group_norm", normal(16, 256, 1024), normal(256), normal(256), 256, 32, 1e-6
    ),
    "poly_norm": lambda: _train("poly_norm", _hidden(), normal(3), normal()),
    "dyt": lambda: _train("dyt", _hidden(), normal(1), _weight(), _weight()),
    "swiglu": lambda: _train("swiglu", _hidden(), _hidden()),
    "geglu": lambda: _train("geglu", _hidden(), _hidden()),
    "relu_squared": lambda: _train("relu_squared", _hidden()),
    "softmax": lambda: _train("softmax", _hidden()),
    "sparsemax": lambda: _train("sparsemax", _small(_ROWS, _WIDTH)),
    "rope": lambda: _train("rope", *_queries_and_keys(), *_angles(1)),
    "mrope": lambda: _train("qwen2vl_mrope", *_queries_and_keys(), *_angles(3, 2), [16, 24, 24]),
    "cross_entropy": lambda: _train("cross_entropy", normal(_ROWS, _VOCABULARY), _labels()),
    "linear_cross_entropy": lambda: _train(
        "fused_linear_cross_entropy", *_head(), _labels(), label_smoothing=0.1, softcap=30.0
    ),
    "linear_jsd": lambda: _train("fused_linear_jsd", *_head(), *(x.detach() for x in _head())),
    "linear_kl_div": lambda: _train("fused_linear_kl_div", *_head(), _distribution()),
    "jsd": lambda: _train("jsd", _log_distribution(), _distribution().log()),
    "kl_div": lambda: _train("kl_div", _log_distribution(), _distribution()),
    "tvd": lambda: _train("tvd", _distribution().requires_grad_(), _distribution()),
    "embedding": lambda: train(
        "liger_kernel.ops.experimental.embedding:LigerEmbeddingFunction.apply",
        _small(_VOCABULARY, 1024),
        indices(_VOCABULARY, _TOKENS),
    ),
    "multi_token_attention": lambda: _train(
        "multi_token_attention", normal(2, 8, 512, 512), normal(8, 8, 3, 3), padding=1
    ),
    "neighborhood_attention": lambda: _train(
        "fused_neighborhood_attention", *(_small(2, 8, 512, 64) for _ in range(3))
    ),
    "attention_residuals": lambda: _train(
        "attn_res", normal(4, 2, 512, _WIDTH), normal(_WIDTH, scale=0.02), _weight()
    ),
    "hyper_connections": _hyper_connections,
    "experts": _experts,
}

SMALL_WORKLOADS: dict[str, Workload] = {
    "rope": lambda: _train("rope", _small(1, 3, 2, 8), _small(1, 2, 2, 8), *torch.rand(2, 1, 2, 8)),
    "softmax": lambda: _train("softmax", _small(5, 40)),
    "relu_squared": lambda: _train("relu_squared", _small(5, 40)),
}
