"""Which bytes of a storage nothing has written.

Each byte has a mark, which kernels set as they write it. Nothing else knows of the marks, so
unwritten memory is also filled with poison, and what no longer holds that has been written. A
storage is forgotten once all of it has been, and from then on costs nothing.
"""

from __future__ import annotations

import threading
import weakref
from typing import Any

from kernelopt.checking import patterns
from kernelopt.checking.storages import Storage

#: As floats of 16, 32 or 64 bits, its parts are NaNs that no arithmetic makes. They differ, so
#: that filling an array of smaller integers with one value cannot match it.
_POISON = 0x7FF7_7FE9_7FD3_7FF5
#: As patterns. A mark is 0, or has every bit set.
_UNWRITTEN, _WRITTEN = 0, -1
#: The kernel reads marks by the same vectors as it does their bytes.
_ALIGNMENT = 16


class _Record:
    def __init__(self, storage: Storage, unit: int, initial: int) -> None:
        self.bounds = storage.start, storage.end
        #: A change to any of so many bytes counts as a write of them all.
        self.unit = unit
        self._initial = initial
        self._marks: Any = None

    def get_marks(self, storage: Storage) -> Any:
        """Most of what PyTorch allocates reaches no kernel, so they are made when first needed."""
        if self._marks is None:
            size = storage.end - storage.start
            room = storage.allocate(size + _ALIGNMENT)
            patterns.fill(storage, room, self._initial)
            storage.wait()
            skipped = (storage.start - storage.get_address(room)) % _ALIGNMENT
            self._marks = room[skipped : skipped + size]
        return self._marks

    def refresh(self, storage: Storage, start: int, end: int) -> bool:
        """Marks what others have written between two addresses, and says whether any is left."""
        data, marks = storage.get_bytes(), self.get_marks(storage)
        first = (start - storage.start) // _ALIGNMENT * _ALIGNMENT
        last = min(-((storage.start - end) // _ALIGNMENT) * _ALIGNMENT, len(data))
        part = slice(first, last)
        is_left = patterns.mark_changes(storage, data[part], marks[part], _POISON, self.unit)
        if not is_left and last - first == len(data):
            forget(storage)
        return is_left


#: By the identity of the storage's owner.
_records: dict[int, _Record] = {}
_lock = threading.RLock()


def _choose_unit(tensor: Any) -> int:
    """An ordinary value of a small type could equal its part of the poison."""
    is_float = "float" in str(tensor.dtype)
    is_small = tensor.itemsize < (2 if is_float else 4)
    return patterns.WORD if is_small else min(int(tensor.itemsize), patterns.WORD)


def _look_up(storage: Storage) -> _Record | None:
    record = _records.get(id(storage.owner))
    # A storage that was resized has moved.
    return record if record and record.bounds == (storage.start, storage.end) else None


def _remember(storage: Storage, record: _Record) -> _Record:
    _records[id(storage.owner)] = record
    weakref.finalize(storage.owner, _records.pop, id(storage.owner), None).atexit = False
    return record


def _expect_storage(tensor: Any) -> Storage:
    storage = Storage.find(tensor)
    if storage is None or not hasattr(tensor, "itemsize"):
        raise TypeError(
            "check mode follows NumPy arrays and PyTorch tensors on the CPU or a GPU, "
            f"and not this {type(tensor).__name__}"
        )
    return storage


def forget(storage: Storage) -> None:
    _records.pop(id(storage.owner), None)


def mark_new(tensor: Any) -> None:
    """Marks the whole storage of a tensor that has just been allocated."""
    storage = Storage.find(tensor)
    if storage is None or storage.start == storage.end or storage.is_captured():
        return
    patterns.fill(storage, storage.get_bytes(), _POISON)
    storage.wait()
    _remember(storage, _Record(storage, _choose_unit(tensor), _UNWRITTEN))


def mark(tensor: Any) -> None:
    storage = _expect_storage(tensor)
    if storage.device is None and (tensor.dtype.hasobject or not tensor.flags.writeable):
        raise ValueError("only an array of numbers that can be written can be marked as unwritten")
    if 0 in tensor.shape or storage.is_captured():
        return
    with _lock:
        record = _look_up(storage) or _remember(storage, _Record(storage, 1, _WRITTEN))
        record.unit = max(record.unit, _choose_unit(tensor))
        poison = storage.allocate(storage.end - storage.start)
        patterns.fill(storage, poison, _POISON)
        storage.select(storage.get_bytes(), tensor)[...] = storage.select(poison, tensor)
        storage.select(record.get_marks(storage), tensor)[...] = _UNWRITTEN
        storage.wait()


def find(tensor: Any) -> Any:
    storage = _expect_storage(tensor)
    with _lock:
        record = _look_up(storage)
        if record is None or 0 in tensor.shape:
            return storage.library.zeros_like(tensor, dtype=bool)
        record.refresh(storage, storage.start, storage.end)
        return (storage.select(record.get_marks(storage), tensor) == _UNWRITTEN).any(-1)


def locate(tensor: Any, start: int, end: int, device: int, is_read: bool) -> tuple[Any, int] | None:
    """The marks that a kernel on `device` needs for the bytes between two addresses.

    They come with the address of the first byte's.
    """
    storage = Storage.find(tensor) if _records and start < end else None
    if storage is None or storage.ordinal != device:
        return None
    with _lock:
        record = _look_up(storage)
        if record is None or start < storage.start or storage.end < end:
            return None
        if storage.is_captured():
            forget(storage)
            return None
        if is_read and not record.refresh(storage, start, end):
            return None
        marks = record.get_marks(storage)
        storage.lend(marks)
        return marks, storage.get_address(marks) + start - storage.start
