"""Check mode, which makes faults of the bugs that no proof of bounds sees.

docs/check-mode.md says what those are.
"""

from __future__ import annotations

import os
from typing import Any, TypeVar

from kernelopt.checking import marks, pytorch, settings

_Tensor = TypeVar("_Tensor")


def turn_on() -> None:
    """For kernels that have not yet been launched, here and in child processes."""
    if not settings.is_on():
        os.environ[settings.VARIABLE] = "1"
    pytorch.watch()


def mark_unwritten(tensor: _Tensor) -> _Tensor:
    """Declares that a NumPy array or a PyTorch tensor holds nothing yet, and returns it.

    In check mode its elements are overwritten, and a kernel that uses one before something has
    written it faults. Outside check mode this does nothing.
    """
    if settings.is_on():
        marks.mark(tensor)
    return tensor


def find_unwritten(tensor: Any) -> Any:
    """Booleans of the tensor's shape, which are true where it is marked and still unwritten."""
    if not settings.is_on():
        raise RuntimeError(f"only check mode knows what is unwritten; set {settings.VARIABLE}=1")
    return marks.find(tensor)


if settings.is_on():
    pytorch.watch()
