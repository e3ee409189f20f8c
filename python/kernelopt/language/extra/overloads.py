"""Calls of libdevice, whose symbol is chosen by the types of the arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.casts import convert
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.values import Value, compute, tensor, to_tensor

_TYPES = {
    "f": dtypes.float32,
    "d": dtypes.float64,
    "i": dtypes.int32,
    "u": dtypes.uint32,
    "l": dtypes.int64,
    "L": dtypes.uint64,
}


class _Overload(NamedTuple):
    symbol: str
    parameters: list[dtypes.dtype]
    result: dtypes.dtype

    def count_conversions(self, arguments: Sequence[Value]) -> int | None:
        """None unless each argument keeps its value, or for an integer its bits."""
        if len(arguments) != len(self.parameters):
            return None
        pairs = list(zip(arguments, self.parameters, strict=True))
        if not all(_can_pass(argument, parameter) for argument, parameter in pairs):
            return None
        return sum(isinstance(x, tensor) and x.dtype != parameter for x, parameter in pairs)


def _can_pass(argument: Value, parameter: dtypes.dtype) -> bool:
    if not isinstance(argument, tensor):
        return parameter.is_floating() or (isinstance(argument, int) and parameter.holds(argument))
    own = argument.dtype
    if own.is_ptr() or own.is_floating() != parameter.is_floating():
        return False
    return own.primitive_bitwidth <= parameter.primitive_bitwidth


def define(name: str, **signatures: str) -> Callable[..., tensor]:
    """Each keyword is a symbol without `__nv_`, and has a letter for each type: "fi:f"."""
    overloads = [
        _Overload(f"__nv_{symbol}", [_TYPES[x] for x in letters[:-2]], _TYPES[letters[-1]])
        for symbol, letters in signatures.items()
    ]

    def function(*arguments: Value) -> tensor:
        values = [x if isinstance(x, int | float) else to_tensor(x) for x in arguments]
        costs = [(each.count_conversions(values), each) for each in overloads]
        fitting = [(cost, each) for cost, each in costs if cost is not None]
        if not fitting:
            known = " or ".join(str(tuple(each.parameters)) for each in overloads)
            raise SourceError(f"libdevice.{name} takes {known}, not {arguments}")
        _, chosen = min(fitting, key=lambda pair: pair[0])
        inputs = tiles.broadcast(*map(convert, values, chosen.parameters))
        dims = inputs[0].dims
        op = kernel.intrinsic(chosen.symbol, inputs, dtypes.spell(chosen.result, dims))
        return compute(op, chosen.result, dims)

    function.__name__ = function.__qualname__ = name
    return function


def define_real(name: str, letters: str = "r:r") -> Callable[..., tensor]:
    """A function of float32 or float64, for which `r` stands, with C's names for the two."""
    return define(name, **{f"{name}f": letters.replace("r", "f"), name: letters.replace("r", "d")})


def define_roundings(name: str, **signatures: str) -> list[Callable[..., tensor]]:
    """The functions that round to nearest, toward zero, down and up."""
    return [
        define(name + mode, **{symbol + mode: letters for symbol, letters in signatures.items()})
        for mode in ("_rn", "_rz", "_rd", "_ru")
    ]


def define_conversions(name: str, letters: str) -> list[Callable[..., tensor]]:
    """`define_roundings` for a function of one symbol."""
    return define_roundings(name, **{name: letters})
