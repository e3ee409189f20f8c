"""What a family gives the benchmark, and what it means for two results to agree."""

from __future__ import annotations

import functools
import importlib
import importlib.metadata
from collections.abc import Callable, Mapping, Sequence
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
    #: Every contender is timed with each of these sets of keywords, and its best time counts.
    configurations: Sequence[Mapping[str, Any]] = ({},)
    #: PyTorch's, when the arguments are made.
    seed: int = 0


def optional(module: str, name: str, major: tuple[str, int] | None = None) -> Callable[..., Any]:
    """A peer that is left out where its module, or one that it imports, is not installed.

    `major` names a package, and the one major version of it that has the peer.
    """

    @functools.cache
    def find() -> Any:
        if major:
            # If there is none, this raises a `ModuleNotFoundError` too.
            found = importlib.metadata.version(major[0])
            if found.partition(".")[0] != str(major[1]):
                raise ImportError(f"install {major[0]}=={major[1]}.*; {found} has no {name}")
        return getattr(importlib.import_module(module), name)

    return lambda *args: find()(*args)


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


def agrees(result: Any, expected: Any, rtol: float = 0, atol: float = 0) -> bool:
    """Compares two tensors, or two structures of them, which must have the same shapes.

    With no tolerance, the types and the bits must be equal. With one, each element must be within
    `atol + rtol * abs(expected)` of what is expected, and no NaN agrees with anything.
    """

    def compare(a: Any, b: Any) -> bool:
        if rtol or atol:
            return a.shape == b.shape and bool(torch.allclose(a.float(), b.float(), rtol, atol))
        return a.dtype == b.dtype and bool(torch.equal(get_bits(a), get_bits(b)))

    pairs = zip(list_tensors(result), list_tensors(expected), strict=True)
    return all(compare(a, b) for a, b in pairs)
