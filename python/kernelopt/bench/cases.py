"""What a family of ops gives the benchmark."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

OURS = "kernelopt"


@dataclass(frozen=True)
class Case:
    """One problem. Its tensors are made on PyTorch's default device."""

    name: str
    #: Gives the arguments. They are made once, and then copied.
    make: Callable[[], tuple[Any, ...]]
    #: By name, ours first. Each takes the arguments, and allocates and returns its results.
    contenders: Mapping[str, Callable[..., Any]]
    #: Takes a result and then the arguments, and says whether the result is right.
    check: Callable[..., bool]
    #: Takes the arguments, and gives the fewest bytes that must be read and written.
    count_bytes: Callable[..., int]
    #: For a case that arithmetic bounds, rather than memory.
    flops: int = 0


def optional(module: str, name: str) -> Callable[..., Any]:
    """A peer that is left out where its module, or one that it imports, is not installed."""
    return lambda *args: getattr(importlib.import_module(module), name)(*args)


def map_tensors(convert: Callable[[Any], Any], value: Any) -> Any:
    """Converts the tensors in nested tuples, lists and dataclasses."""
    if isinstance(value, torch.Tensor):
        return convert(value)
    if isinstance(value, tuple | list):
        members = [map_tensors(convert, each) for each in value]
        return type(value)(*members) if hasattr(value, "_fields") else type(value)(members)
    if hasattr(value, "__dataclass_fields__"):
        return type(value)(**{key: map_tensors(convert, each) for key, each in vars(value).items()})
    return value


def list_tensors(value: Any) -> list[Any]:
    found: list[Any] = []

    def note(tensor: Any) -> Any:
        found.append(tensor)
        return tensor

    map_tensors(note, value)
    return found


def get_bits(tensor: Any) -> Any:
    return tensor.view(getattr(torch, f"int{8 * tensor.element_size()}"))


def have_same_bits(ours: Any, theirs: Any) -> bool:
    """Of two tensors, or two structures of them."""
    pairs = zip(list_tensors(ours), list_tensors(theirs), strict=True)
    return all(a.dtype == b.dtype and torch.equal(get_bits(a), get_bits(b)) for a, b in pairs)
