"""Printing, and conditions checked at compile time, at launch or on the device."""

from __future__ import annotations

from typing import TextIO

from kernelopt.frontend.arithmetic import to_boolean
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.values import Value, tensor, to_tensor


def _expect_text(text: object, what: str) -> str:
    if not isinstance(text, str):
        raise SourceError(f"{what} must be a string, not {text!r}")
    return text


def device_print(prefix: str, *args: Value, hex: bool = False) -> None:
    """Prints each element of each value once, after the block and the prefix."""
    builder = get_builder()
    label = _expect_text(prefix, "the first argument of a print").rstrip(": ")
    if not args:
        builder.perform(kernel.print(label))
    for position, value in enumerate(map(to_tensor, args)):
        if value.dtype.is_ptr():
            raise SourceError("a pointer cannot be printed", "print its offset", tag="unsupported")
        text = f"{label} (operand {position})" if len(args) > 1 else label
        is_unsigned = value.dtype.is_int_unsigned()
        builder.perform(kernel.print(text, value=value, as_unsigned=is_unsigned, hex=bool(hex)))


def device_assert(cond: Value, msg: str = "", mask: Value | None = None) -> None:
    """Ends the block with a fault unless `cond` holds, wherever `mask` does."""
    message = _expect_text(msg, "a message") or "assertion failed"
    holds = to_boolean(cond)
    if mask is not None:
        holds |= ~to_boolean(mask)
    if holds.constant is True:
        return
    for condition, is_taken in get_builder().region.path:
        holds |= ~to_tensor(condition) if is_taken else to_tensor(condition)
    get_builder().write(kernel.assert_(holds, message))


def require(cond: Value, msg: str = "") -> None:
    """Makes the launcher refuse a launch unless `cond` holds. Proofs may use it."""
    message = _expect_text(msg, "a message") or "requirement failed"
    holds = to_boolean(cond)
    if holds.dims:
        raise SourceError(
            f"tl.require takes a scalar, not {holds}", "use tl.device_assert for a tile"
        )
    get_builder().perform(kernel.require(holds, message))


def static_assert(cond: object, msg: str = "") -> None:
    """Refuses to compile unless `cond`, a compile-time value, is true."""
    if isinstance(cond, tensor):
        raise SourceError(
            "tl.static_assert needs a condition that is known at compile time",
            "use tl.require for arguments, and tl.device_assert for data",
        )
    if not cond:
        suffix = f": {msg}" if msg else ""
        raise SourceError(f"static assertion failed{suffix}", tag="assert")


def static_print(
    *values: object,
    sep: str = " ",
    end: str = "\n",
    file: TextIO | None = None,
    flush: bool = False,
) -> None:
    """Prints while compiling. A run-time value shows as its type."""
    print(*values, sep=sep, end=end, file=file, flush=flush)
