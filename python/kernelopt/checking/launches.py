"""What a launch does first in check mode.

A kernel is compiled for what its tensors are like: which overlap, which have gaps, and which are
read while partly unwritten. Most launches have none of these, and pay nothing for them.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from kernelopt import _native, forks
from kernelopt.checking import marks, pytorch, settings

_MOST_GAP_LEVELS = 4
#: A `KernelArgumentCheck`.
_CHECK = struct.Struct(f"Q{2 * _MOST_GAP_LEVELS}q")


class Operand(NamedTuple):
    """A tensor, as native/Dispatcher.cpp describes it."""

    tensor: object = None
    #: The addresses that the kernel may reach.
    start: int = 0
    end: int = 0
    itemsize: int = 1
    #: The stride in bytes and the extent of each axis; none if the kernel may go anywhere.
    axes: Sequence[tuple[int, int]] = ()


def get_option() -> str | None:
    """The compiler's option `check`, for tensors that are like most."""
    if not settings.is_on():
        return None
    pytorch.watch()
    return "races" if settings.simulates_gpu_method() else ""


def find_gaps(itemsize: int, axes: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Periods in bytes, the longest first, each with how much of it the elements reach into.

    A view whose axes interleave has none, and is not checked.
    """
    levels, filled, whole = [], itemsize, itemsize
    for stride, extent in sorted(each for each in axes if each[0] and each[1] > 1):
        if stride < filled:
            return []
        if stride != whole:
            levels.append((stride, filled))
        filled, whole = filled + stride * (extent - 1), stride * extent
    return levels[::-1][:_MOST_GAP_LEVELS]


def _find_groups(operands: Sequence[Operand]) -> list[int]:
    """For each, the first among those that it overlaps, directly or not."""
    runs: list[list[int]] = []
    end = 0
    for number in sorted(range(len(operands)), key=lambda each: operands[each].start):
        if operands[number].start >= end:
            runs.append([])
        runs[-1].append(number)
        end = max(end, operands[number].end)
    groups = {number: min(run) for run in runs for number in run}
    return [groups[number] for number in range(len(operands))]


class Preparer:
    """Gives the function to launch, its `KernelArgumentCheck`s, and what those point at."""

    def __init__(
        self,
        description: Mapping[str, Any],
        device: int,
        usual: _native.Function,
        load: Callable[[str], _native.Function],
    ) -> None:
        """`load` compiles the kernel with more words in its option."""
        self._device, self._load, self._functions = device, load, {"": usual}
        self._may_alias = description["may_alias"]
        buffers = [each for each in description["check"]["buffers"] if not each["workspace"]]
        self._read = {each["index"] for each in buffers if each["read"]}
        self._written = {n for n, x in enumerate(description["arguments"]) if x.get("written")}
        self._lock = forks.ProcessLock()

    def __call__(
        self, given: Sequence[tuple[Any, ...] | None], is_undone: bool
    ) -> tuple[_native.Function, bytes, object]:
        """The writes of a launch that `is_undone` do not count, so it is given no marks."""
        operands = [Operand(*each or ()) for each in given]
        groups = _find_groups(operands) if self._may_alias else [0] * len(operands)
        words, checks, kept = [], b"", []
        for number, (tensor, start, end, itemsize, axes) in enumerate(operands):
            is_read, found, gaps = number in self._read, None, []
            if start < end and (is_read or number in self._written):
                gaps = find_gaps(itemsize, axes)
                if not is_undone:
                    found = marks.locate(tensor, start, end, self._device, is_read)
            words.append(f" {groups[number]},{len(gaps)},{int(is_read and bool(found))}")
            padded = gaps + [(0, 0)] * (_MOST_GAP_LEVELS - len(gaps))
            checks += _CHECK.pack(found[1] if found else 0, *sum(padded, ()))
            kept.append(found)
        key = "" if set(words) <= {" 0,0,0"} else "".join(words)
        with self._lock.get():
            if key not in self._functions:
                self._functions[key] = self._load(key)
            return self._functions[key], checks, kept
