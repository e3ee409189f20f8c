"""Filling bytes with a pattern, and finding where it has changed.

A pattern is a signed integer of `WORD` bytes. Each array lies on the device of `storage`.
"""

from __future__ import annotations

import importlib
from typing import Any

from kernelopt.checking.storages import Storage

WORD = 8
#: The most bytes that the host works on at once.
_CHUNK = 1 << 26


def _launch(name: str, count: int, *arguments: Any) -> None:
    # That module needs all of kernelopt, which imports this one.
    kernels = importlib.import_module("kernelopt.checking.kernels")
    getattr(kernels, name)[(-(-count // kernels.BLOCK),)](*arguments)


def _make(storage: Storage, count: int, pattern: int) -> Any:
    """Whole words, which hold at least `count` bytes."""
    array = storage.allocate(-(-count // WORD) * WORD)
    array.view(storage.library.int64)[:] = pattern
    return array


def fill(storage: Storage, data: Any, pattern: int) -> None:
    if storage.is_on_gpu:
        _launch("fill", len(data), data, len(data), pattern)
        return
    for low in range(0, len(data), _CHUNK):
        part = data[low : low + _CHUNK]
        part[:] = _make(storage, len(part), pattern)[: len(part)]


def mark_changes(storage: Storage, data: Any, marks: Any, poison: int, unit: int) -> bool:
    """Marks each `unit` bytes in which an unmarked one has changed. Says whether any is left."""
    if storage.is_on_gpu:
        flag = storage.allocate(1)
        fill(storage, flag, 0)
        _launch("mark_changes", len(data), data, marks, flag, len(data), poison, unit)
        return bool(flag.item())
    is_left = False
    for low in range(0, len(data), _CHUNK):
        part = slice(low, low + _CHUNK)
        if not (is_open := marks[part] == 0).any():
            continue
        count = len(is_open)
        changes = _make(storage, count, 0)
        changes[:count] = is_open & (data[part] != _make(storage, count, poison)[:count])
        units = changes.view(getattr(storage.library, f"int{8 * unit}"))
        units[:] = units != 0
        units *= -1
        marks[part] |= changes[:count]
        is_left |= bool((marks[part] == 0).any())
    return is_left
