"""The GPUs that have been used, and their pending faults."""

import atexit
import contextlib
import os
import sys
import warnings
from collections.abc import Callable

from kernelopt import _native, forks
from kernelopt.errors import KernelFault, LaunchError, RaceWarning
from kernelopt.frontend import quote_source

DEFAULT_ARCHITECTURE = "sm_90a"

_used: set[int] = set()
#: Each is shown every fault, just before it is raised.
fault_observers: list[Callable[[KernelFault], None]] = []


def get_architecture(device: int) -> str:
    return _native.get_architecture(device) or DEFAULT_ARCHITECTURE


def load(device: int, code: bytes, description: str) -> _native.Function:
    with forks.postponed():
        function = _native.Function(device, code, description)
    if device != _native.SIMULATOR:
        _used.add(device)
    return function


def warn_of_race(message: str) -> None:
    """The native launcher calls this for what the simulator has found."""
    warnings.warn(quote_source(message), RaceWarning, stacklevel=2)


def synchronize() -> None:
    """Waits for every GPU that has run a kernel, and raises a fault if one is pending."""
    for device in sorted(_used):
        _native.synchronize(device)


@atexit.register
def print_pending_faults() -> int:
    """Waits for every GPU, prints the faults that nothing has raised, and counts them."""
    count = 0
    for device in sorted(_used):
        # Such an error means that the context is broken or gone, and its owner has been told.
        with contextlib.suppress(LaunchError):
            while fault := _take_fault(device):
                message = f"kernelopt: a kernel faulted, and nothing raised it:\n{fault}"
                print(message, file=sys.stderr)
                count += 1
    return count


def _take_fault(device: int) -> KernelFault | None:
    try:
        _native.synchronize(device)
    except KernelFault as fault:
        return fault
    return None


# A child cannot use its parent's contexts.
os.register_at_fork(after_in_child=_used.clear)
