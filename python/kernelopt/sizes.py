"""Arithmetic for grids and tile sizes, on the host and on a kernel's constants."""

from typing import TypeVar

F = TypeVar("F")


def cdiv(dividend: int, divisor: int) -> int:
    """The quotient, rounded up."""
    return (dividend + divisor - 1) // divisor


def next_power_of_2(number: int) -> int:
    """The least power of two that is at least `number`; 0 for 0, as in Triton."""
    return 1 << int(number - 1).bit_length() if number > 0 else 0


def is_power_of_2(number: int) -> bool:
    return number > 0 and number.bit_count() == 1


def previous_power_of_2(number: int) -> int:
    """The greatest power of two that is at most `number`, which is positive."""
    return 1 << (number.bit_length() - 1)


def constexpr_function(function: F) -> F:
    """Marks a function that kernels call on constants, as they may any function."""
    return function
