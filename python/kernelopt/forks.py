"""Keeping a forked child from inheriting a lock that no thread of its own will release."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")

_entry = threading.RLock()
#: Each is held by a thread that is in the compiler.
_running: set[threading.RLock] = set()


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """A fork waits until other threads have left this. It is for C++, whose locks are not ours."""
    running = threading.RLock()
    try:
        with _entry:
            running.acquire()
            _running.add(running)
        yield
    finally:
        if running in _running:
            _running.remove(running)
            running.release()


def _wait_for_running() -> None:
    _entry.acquire()
    for running in list(_running):
        with running:
            pass


os.register_at_fork(
    before=_wait_for_running, after_in_parent=_entry.release, after_in_child=_entry.release
)


class ProcessLock:
    """Gives each process a lock of its own, so that a child finds it free."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.RLock] = {}

    def get(self) -> threading.RLock:
        return self._locks.setdefault(os.getpid(), threading.RLock())


class cached_property(Generic[_T]):
    """That of `functools`, without the lock that Python 3.11 holds for the whole class."""

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        if instance is None:
            return self  # type: ignore[return-value]
        value: _T = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value
