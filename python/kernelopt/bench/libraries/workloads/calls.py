"""Making a workload's inputs, and calling an entry point forward and backward."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from typing import Any

import torch

from kernelopt.bench.cases import list_tensors


def normal(*shape: int, dtype: Any = torch.bfloat16, scale: float = 1) -> Any:
    return (scale * torch.randn(shape)).to(dtype).requires_grad_()


def uniform(*shape: int, dtype: Any = torch.bfloat16, low: float = 0.05, high: float = 0.95) -> Any:
    return torch.empty(shape).uniform_(low, high).to(dtype).requires_grad_()


def indices(bound: int, *shape: int, dtype: Any = torch.int64) -> Any:
    return torch.randint(bound, shape, dtype=dtype)


def run_backward(results: Any) -> None:
    if outputs := [each for each in list_tensors(results) if each.requires_grad]:
        torch.autograd.backward(outputs, [torch.randn_like(each) for each in outputs])


def forward(name: str, *arguments: Any, **keywords: Any) -> None:
    """Calls the function "module:name"."""
    with torch.no_grad():
        pkgutil.resolve_name(name)(*arguments, **keywords)


def train(function: str | Callable[..., Any], *arguments: Any, **keywords: Any) -> None:
    """Calls the function, or that of "module:name", and then its backward pass."""
    call = pkgutil.resolve_name(function) if isinstance(function, str) else function
    run_backward(call(*arguments, **keywords))
