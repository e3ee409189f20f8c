"""What a specialization assumes of a launch, in words, to say why another launch needs its own."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator, Mapping, Sequence

from kernelopt.frontend.specialization import Argument, Constant, Group, Scalar

#: What is assumed of each subject, as in {"x.shape[0]": "int32 and a multiple of 16"}.
Assumptions = dict[str, str]

_REPR = reprlib.Repr()
_REPR.maxother = _REPR.maxstring = 200


def describe(arguments: Mapping[str, Argument], options: Mapping[str, object]) -> Assumptions:
    described = dict(pair for item in arguments.items() for pair in _describe(*item))
    return {name: repr(value) for name, value in options.items()} | described


def _describe(name: str, argument: Argument) -> Iterator[tuple[str, str]]:
    if isinstance(argument, Constant):
        yield name, _REPR.repr(argument.value)
    elif isinstance(argument, Scalar):
        yield name, f"{argument.dtype}{' and a multiple of 16' * argument.divisible}"
    elif isinstance(argument, Group):
        yield name, f"a {argument.kind.__name__} of {len(argument.members)}"
        for position, member in enumerate(argument.members):
            yield from _describe(f"{name}[{position}]", member)
    else:
        rank = "" if argument.shape is None else f" and rank {len(argument.shape)}"
        yield name, f"a tensor of {argument.dtype}{rank}"
        yield f"the address of {name}", "aligned to 16 bytes" if argument.aligned else "unaligned"
        yield f"the offset of {name}", "passed" if argument.has_offset else "not passed"
        for axis, extent in enumerate(argument.shape or ()):
            yield from _describe(f"{name}.shape[{axis}]", extent)
        for axis, stride in enumerate(argument.strides or ()):
            yield from _describe(f"{name}.stride({axis})", stride)


def explain_novelty(new: Assumptions, earlier: Sequence[Assumptions]) -> str:
    """How `new` differs from the nearest of `earlier`."""
    if not earlier:
        return "it has not been launched before"

    def compare(old: Assumptions) -> list[str]:
        return [f"{x} is {new[x]}, but was {old[x]}" for x in new if x in old and old[x] != new[x]]

    differences = min(map(compare, earlier), key=len)
    return "; ".join(differences) or "a value that it reads from outside, or a constant, is new"
