"""Marking what PyTorch's `empty` family returns, from as soon as PyTorch is imported."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from kernelopt.checking import marks, settings

_FUNCTIONS = ("empty", "empty_like", "empty_permuted", "empty_strided")
_METHODS = ("new_empty", "new_empty_strided")


def _has_memory(torch: Any, tensor: Any) -> bool:
    """Not so for what a tracer or a transform makes, which would also record the marking."""
    return (
        type(tensor) is torch.Tensor
        and tensor.layout == torch.strided
        and not (tensor.is_quantized or tensor.is_nested or torch._is_functional_tensor(tensor))
        and not torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        and not (torch._C._len_torch_dispatch_stack() or torch.jit.is_tracing())
    )


def _wrap(torch: Any, allocate: Callable[..., Any], path: str) -> Callable[..., Any]:
    """`path` leads from PyTorch to the function, which is how it is pickled."""

    @functools.wraps(allocate)
    def allocate_and_mark(*args: Any, **kwargs: Any) -> Any:
        tensor = allocate(*args, **kwargs)
        if torch.compiler.is_compiling():
            return tensor
        if settings.is_on() and kwargs.get("out") is None and _has_memory(torch, tensor):
            marks.mark_new(tensor)
        return tensor

    allocate_and_mark.__module__, allocate_and_mark.__qualname__ = "torch", path
    return allocate_and_mark


@functools.cache
def _patch(torch: Any) -> None:
    # A default device applies to the functions that this finds when it is first called.
    importlib.import_module("torch.utils._device")._device_constructors()
    for name in _FUNCTIONS:
        wrapper = _wrap(torch, getattr(torch, name), name)
        torch.jit._builtins._register_builtin(wrapper, f"aten::{name}")
        setattr(torch, name, wrapper)
    for name in _METHODS:
        setattr(torch.Tensor, name, _wrap(torch, getattr(torch.Tensor, name), f"Tensor.{name}"))


class _Finder:
    """Lets the other finders find PyTorch, and follows its loader."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if name == "torch" else []
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_patch(module: ModuleType) -> None:
                load(module)
                if module.__name__ == "torch":
                    _patch(module)

            spec.loader.exec_module = load_and_patch  # type: ignore[method-assign]
        return spec


_finder = _Finder()


def watch() -> None:
    torch = sys.modules.get("torch")
    if torch is None:
        if _finder not in sys.meta_path:
            sys.meta_path.insert(0, _finder)
    elif not getattr(torch.__spec__, "_initializing", False):
        _patch(torch)
