"""Run-time values and their operators. A Python number stands for a compile-time value."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from support.elements import Array

from . import dtypes
from .dtypes import DType

Operation = Callable[[Array, Array], Any]
_MAY_OVERFLOW = (operator.add, operator.sub, operator.mul)


class UnsuitableError(Exception):
    """The program has more than one right result, or takes too long. Another is drawn."""


def _divide(a: Array, b: Array) -> Array:
    """Rounds towards zero, and gives zero for a divisor of zero."""
    rounded_down = (a % b != 0) & ((a < 0) != (b < 0))
    return np.asarray(a // b + rounded_down.astype(a.dtype))


def _take_remainder(a: Array, b: Array) -> Array:
    return np.asarray(a - _divide(a, b) * b)


def _arithmetic(operation: Operation) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """An operator, and the same with its operands exchanged."""

    def apply(left: Any, right: Any) -> Any:
        if not all(isinstance(each, Tensor | int | float) for each in (left, right)):
            return NotImplemented
        a, b = promote(left, right)
        result = np.asarray(operation(a.data, b.data))
        # Whether `a * b + c` is fused would show in a result that was rounded.
        if a.dtype.is_float and (a.dtype.convert(result) != result).any():
            raise UnsuitableError("float arithmetic rounds")
        if operation not in _MAY_OVERFLOW or not a.dtype.is_signed:
            return Tensor(result, a.dtype)
        exact = operation(a.data.astype(float), b.data.astype(float))
        wraps = abs(exact - result) > 2.0 ** (a.dtype.bits - 1)
        return Tensor(result, a.dtype, a.overflowed | b.overflowed | wraps)

    return apply, lambda right, left: apply(left, right)


def _comparison(operation: Operation) -> Callable[..., Any]:
    def apply(left: Tensor, right: Any) -> Tensor:
        # Here a Python number has a type of its own.
        a, b = promote(left, to_tensor(right))
        return Tensor(operation(a.data, b.data), dtypes.int1)

    return apply


class Tensor:
    def __init__(self, data: Any, dtype: DType, overflowed: Any = False) -> None:
        self.data: Array = np.asarray(data, np.float64 if dtype.is_float else dtype.storage)
        self.dtype = dtype
        #: For each element, whether signed arithmetic wrapped on the way. A guard may fault then.
        self.overflowed: Array = np.broadcast_to(overflowed, self.data.shape)

    def to(self, dtype: DType) -> Tensor:
        if dtype == self.dtype:
            return self
        return Tensor(dtype.convert(self.data), dtype, self.overflowed)

    @property
    def T(self) -> Tensor:
        return Tensor(self.data.T, self.dtype, self.overflowed.T)

    def __getitem__(self, axes: Any) -> Tensor:
        return Tensor(self.data[axes], self.dtype, self.overflowed[axes])

    def __bool__(self) -> bool:
        return bool(self.data)

    def __int__(self) -> int:
        return int(self.data)

    def __neg__(self) -> Any:
        return 0 - self

    def __invert__(self) -> Tensor:
        return Tensor(~self.data, self.dtype)

    def __rshift__(self, count: Any) -> Tensor:
        """The left operand's own type says whether the sign is shifted in."""
        a, b = promote(self, count)
        view = f"{'i' if self.dtype.is_signed else 'u'}{a.dtype.bits // 8}"
        return Tensor((a.data.astype(view) >> b.data.astype(view)).astype(a.data.dtype), a.dtype)

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic(_divide)
    __mod__, __rmod__ = _arithmetic(_take_remainder)
    __and__, __rand__ = _arithmetic(operator.and_)
    __or__, __ror__ = _arithmetic(operator.or_)
    __xor__, __rxor__ = _arithmetic(operator.xor)
    __lshift__, __rlshift__ = _arithmetic(operator.lshift)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)


def to_tensor(value: Any) -> Any:
    """Makes a run-time value of a Python number, also in a tuple, and leaves the rest."""
    if isinstance(value, tuple):
        return tuple(map(to_tensor, value))
    return Tensor(value, dtypes.of_literal(value)) if isinstance(value, int | float) else value


def promote(left: Any, right: Any) -> tuple[Tensor, Tensor]:
    """A Python number takes the other operand's type, unless it is a float beside integers."""
    a, b = to_tensor(left), to_tensor(right)
    common = dtypes.promote(a.dtype, b.dtype) if a is left and b is right else None
    if common is None:
        strong, weak = (a.dtype, b.dtype) if a is left else (b.dtype, a.dtype)
        common = weak if weak.is_float and not strong.is_float else strong
    return a.to(common), b.to(common)
