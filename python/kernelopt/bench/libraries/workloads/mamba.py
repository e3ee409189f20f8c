"""mamba-ssm: the scans of Mamba-2 and Mamba-3, a step of decoding, and the norms."""

from __future__ import annotations

from typing import Any

import torch

from kernelopt.bench.libraries.catalog import Workload
from kernelopt.bench.libraries.workloads.calls import forward, normal, train, uniform

_OPS = "mamba_ssm.ops.triton"
_BATCH, _STEPS, _HEADS, _WIDTH, _STATE = 2, 2048, 32, 64, 128


def _rates(*shape: int) -> Any:
    return uniform(*shape, dtype=torch.float32, low=0.01, high=0.1)


def _values() -> Any:
    return normal(_BATCH, _STEPS, _HEADS, _WIDTH)


def _projections() -> tuple[Any, ...]:
    return tuple(normal(_BATCH, _STEPS, 1, _STATE, scale=0.1) for _ in range(2))


def _scan(name: str) -> None:
    steps = _rates(_BATCH, _STEPS, _HEADS), -10 * _rates(_HEADS)
    inputs = _values(), *steps, *_projections()
    train(f"{_OPS}.ssd_combined:{name}", *inputs, 256, D=_rates(_HEADS), z=_values())


def _scan_3() -> None:
    steps = _rates(_BATCH, _HEADS, _STEPS)
    train(
        f"{_OPS}.mamba3.mamba3_siso_combined:mamba3_siso_combined",
        *(*_projections(), _values(), -steps, steps, uniform(_BATCH, _HEADS, _STEPS)),
        *(_rates(_HEADS, _STATE), _rates(_HEADS, _STATE), _rates(_BATCH, _STEPS, _HEADS, 32)),
        D=_rates(_HEADS),
        Z=_values(),
    )


def _step() -> None:
    x, state = normal(64, 2048), normal(64, 2048, 16)
    inputs = x, _rates(64, 2048), -_rates(2048, 16), normal(64, 16), normal(64, 16)
    name = f"{_OPS}.selective_state_update:selective_state_update"
    forward(name, state, *inputs, D=_rates(2048), z=x, dt_bias=_rates(2048), dt_softplus=True)


def _hidden() -> Any:
    return normal(_BATCH, _STEPS, 2048)


WORKLOADS: dict[str, Workload] = {
    "scan": lambda: _scan("mamba_chunk_scan_combined"),
    "scan_3": _scan_3,
    "scan_in_parts": lambda: _scan("mamba_chunk_scan"),
    "step": _step,
    "norm": lambda: train(
        f"{_OPS}.layer_norm:rms_norm_fn", _hidden(), normal(2048), None, _hidden(), prenorm=True
    ),
    "gated_norm": lambda: train(
        f"{_OPS}.layernorm_gated:rmsnorm_fn", _hidden(), normal(2048), None, _hidden()
    ),
    "swiglu": lambda: train(f"{_OPS}.k_activations:swiglu", _hidden()),
}
