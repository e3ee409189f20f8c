"""The dialect's total arithmetic on NumPy arrays, whose integers are held as signed."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .ir import Array

Binary = Callable[[Array, Array], Any]


def _unsigned(x: Array) -> Array:
    return x.astype(f"u{x.itemsize}")


def _as_unsigned(function: Binary) -> Binary:
    return lambda a, b: function(_unsigned(a), _unsigned(b))


# NumPy's floor division already gives 0 for x / 0 and INT_MIN for INT_MIN / -1, and its shifts
# saturate where the count, read as unsigned, reaches the width.
def _remainder(a: Array, b: Array) -> Array:
    return np.where(b == 0, a, np.fmod(a, b))


def _quotient(a: Array, b: Array) -> Any:
    return (a - _remainder(a, b)) // b


def _ceiling(a: Array, b: Array) -> Any:
    return a // b + (a % b != 0)


BINARY: dict[str, Binary] = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "maxsi": np.maximum,
    "minsi": np.minimum,
    "maxui": _as_unsigned(np.maximum),
    "minui": _as_unsigned(np.minimum),
    "divsi": _quotient,
    "divui": _as_unsigned(np.floor_divide),
    "floordivsi": np.floor_divide,
    "ceildivsi": _ceiling,
    "ceildivui": _as_unsigned(_ceiling),
    "remsi": _remainder,
    "remui": _as_unsigned(_remainder),
    "shli": np.left_shift,
    "shrsi": np.right_shift,
    "shrui": _as_unsigned(np.right_shift),
    "addf": np.add,
    "subf": np.subtract,
    "mulf": np.multiply,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
}

_ORDERS = ("lt", "le", "gt", "ge")
PREDICATES: dict[str, Binary] = {
    "eq": operator.eq,
    "ne": operator.ne,
    **{f"{family}{order}": getattr(operator, order) for order in _ORDERS for family in "so"},
    **{f"u{order}": _as_unsigned(getattr(operator, order)) for order in _ORDERS},
}

#: The kinds of reductions, scans and atomics.
COMBINERS: dict[str, Binary] = {
    "add": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
    "umax": BINARY["maxui"],
    "umin": BINARY["minui"],
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "exchange": lambda old, new: new,
}


def identity(kind: str, dtype: np.dtype[Any]) -> int:
    """What an exclusive scan of integers starts with."""
    limits = np.iinfo(dtype)
    return {"mul": 1, "max": limits.min, "min": limits.max, "umin": -1, "and": -1}.get(kind, 0)


def convert(name: str, x: Array, dtype: np.dtype[Any]) -> Array:
    if name == "extui":
        return _unsigned(x).astype(dtype)
    if name != "fptosi":
        return x.astype(dtype)
    limits, wide = np.iinfo(dtype), x.astype(np.float64)
    inside = np.where(np.abs(wide) < -float(limits.min), wide, 0).astype(dtype)
    inside = np.where(wide >= -float(limits.min), limits.max, inside)
    return np.where(wide <= limits.min, limits.min, inside)
