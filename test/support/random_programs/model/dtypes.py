"""Element types, and Triton's rules for combining them."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from support.elements import Array, decode, encode


@dataclass(frozen=True)
class DType:
    #: Its name in `tl`.
    name: str
    storage: Any
    #: For a float, its name in `elements`.
    element: str = ""

    def __str__(self) -> str:
        return f"tl.{self.name}"

    @property
    def is_float(self) -> bool:
        return bool(self.element)

    @property
    def is_signed(self) -> bool:
        return bool(np.issubdtype(self.storage, np.signedinteger))

    @property
    def bits(self) -> int:
        return 1 if self == int1 else 8 * int(np.dtype(self.storage).itemsize)

    @property
    def limits(self) -> tuple[int, int]:
        least = -(1 << self.bits - 1) if self.is_signed else 0
        return least, least + (1 << self.bits) - 1

    def holds(self, number: int) -> bool:
        return self.limits[0] <= number <= self.limits[1]

    def convert(self, numbers: Array) -> Array:
        """What a cast to this type gives. The model keeps every float in a `float64`."""
        if self.is_float:
            return decode(encode(numbers, self.element), self.element)
        if numbers.dtype.kind == "f" and self != int1:
            numbers = np.clip(numbers, *self.limits)
        return numbers.astype(self.storage)


int1 = DType("int1", np.bool_)
SIGNED = int8, int16, int32, int64 = [DType(f"int{8 * n}", np.dtype(f"i{n}")) for n in (1, 2, 4, 8)]
UNSIGNED = uint8, uint16, uint32, uint64 = [
    DType(f"uint{8 * n}", np.dtype(f"u{n}")) for n in (1, 2, 4, 8)
]
float8e4nv = DType("float8e4nv", ml_dtypes.float8_e4m3fn, "f8E4M3FN")
float8e5 = DType("float8e5", ml_dtypes.float8_e5m2, "f8E5M2")
float16 = DType("float16", np.float16, "f16")
bfloat16 = DType("bfloat16", ml_dtypes.bfloat16, "bf16")
float32 = DType("float32", np.float32, "f32")
float64 = DType("float64", np.float64, "f64")

INTEGERS = [*SIGNED, *UNSIGNED]
ALL = [int1, *INTEGERS, float8e4nv, float8e5, float16, bfloat16, float32, float64]


def of_array(array: Array) -> DType:
    return next(each for each in ALL if np.dtype(each.storage) == array.dtype)


def of_literal(number: float) -> DType:
    if isinstance(number, float):
        return float32
    return next(each for each in (int32, uint32, int64, uint64) if each.holds(int(number)))


def of_argument(number: float) -> DType:
    """Unlike a literal, an argument is never a `uint32`."""
    return int64 if of_literal(number) == uint32 else of_literal(number)


def promote(left: DType, right: DType) -> DType:
    """The type in which two run-time values are combined."""
    if left == right:
        return left
    if left.is_float or right.is_float:
        return next(each for each in (float64, float32, float16) if each in (left, right))
    if left.is_signed == right.is_signed:
        return left if left.bits > right.bits else right
    signed, unsigned = (left, right) if left.is_signed else (right, left)
    return unsigned if unsigned.bits >= signed.bits else signed


def of_sum(element: DType) -> DType:
    if element.is_float or element.bits >= 32:
        return element
    return int32 if element.is_signed else uint32


def of_extreme(element: DType) -> DType:
    if element.bits >= 32:
        return element
    return float32 if element.is_float else int32


def of_product(operand: DType) -> DType:
    return {int8: int32, float64: float64}.get(operand, float32)
