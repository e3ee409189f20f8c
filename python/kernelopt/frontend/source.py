"""Noticing that a function's file no longer holds the source that Python compiled it from."""

from __future__ import annotations
import __future__

import functools
import importlib.machinery
import os
import time
import types
from collections.abc import Iterator

#: A file that last changed before this is as it was imported. The margin is for what a module
#: imports before kernelopt.
_SETTLED = time.time() - 120
_FUTURE_FLAGS = __future__.annotations.compiler_flag


def was_edited(fn: types.FunctionType, lines: list[str], name: str) -> bool:
    """Whether the definition of `name` that `lines` have at the place of `fn` is another."""
    code = fn.__code__
    try:
        if os.stat(code.co_filename).st_ctime < _SETTLED:
            return False
    except OSError:
        return False  # A notebook's cell, which never changes.
    # Another loader, such as pytest's, may have rewritten the code.
    if type(fn.__globals__.get("__loader__")) not in (
        importlib.machinery.SourceFileLoader,
        types.NoneType,
    ):
        return name != code.co_name
    codes = _compile("".join(lines), code.co_flags & _FUTURE_FLAGS)
    return code not in codes if codes else name != code.co_name


@functools.lru_cache(maxsize=8)
def _compile(text: str, flags: int) -> frozenset[types.CodeType]:
    """All the code in a module; none if it has an error, as it may while it is being edited."""
    try:
        return frozenset(_find_code(compile(text, "", "exec", flags, dont_inherit=True)))
    except SyntaxError:
        return frozenset()


def _find_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _find_code(constant)
