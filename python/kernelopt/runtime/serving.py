"""Doing all of a server's compiles before its first request."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from kernelopt import _native, overlaps
from kernelopt.errors import CompileError, CompileForbidden

_lock = threading.Lock()
_warm_ups = 0
_is_forbidden = False


@contextlib.contextmanager
def warm_up() -> Iterator[None]:
    """Inside, a launch from any thread also compiles and loads the variants that it does not need.

    So no launch with the same kind of arguments will compile, whatever their values and overlaps.
    Compiles are allowed here even after `forbid_compiles`.
    """
    _count_warm_ups(1)
    try:
        yield
    finally:
        _count_warm_ups(-1)


def _count_warm_ups(change: int) -> None:
    global _warm_ups
    with _lock:
        _warm_ups += change
        _native.observe_launches(load_every_variant if _warm_ups else None)


def load_every_variant(specialization: Any) -> None:
    for overlapping in (overlaps.NONE, overlaps.ALL):
        # A variant that is refused is an error only for a launch that needs it.
        with contextlib.suppress(CompileError):
            if specialization.load(overlapping, False).is_optimistic:
                specialization.load(overlapping, True)


def choose_overlaps(found: int, compiled: set[int]) -> int:
    """The set of overlapping arguments to compile for. Past a few sets, it is all of them."""
    most = 3
    if found == overlaps.NONE or (found in compiled and may_compile()):
        return found
    is_needed = overlaps.ALL not in compiled or is_warming_up()
    has_room = len(compiled - {overlaps.NONE, overlaps.ALL}) < most
    return found if is_needed and has_room and may_compile() else overlaps.ALL


def forbid_compiles(forbidden: bool = True) -> None:
    """From now on, a launch in any thread that would compile raises `CompileForbidden` instead."""
    global _is_forbidden
    _is_forbidden = bool(forbidden)


def is_warming_up() -> bool:
    return _warm_ups > 0


def may_compile() -> bool:
    return not _is_forbidden or is_warming_up()


def refuse_compile(kernel: str, reason: str) -> CompileForbidden:
    return CompileForbidden(f"{kernel} would be compiled, and compiles are forbidden: {reason}")
