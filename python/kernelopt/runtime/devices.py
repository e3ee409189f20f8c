"""The GPUs that have been used, and their pending faults."""

import atexit
import os
import sys

from kernelopt import _native, forks
from kernelopt.errors import KernelFault, LaunchError

DEFAULT_ARCHITECTURE = "sm_90a"

_used: set[int] = set()


def get_architecture(device: int) -> str:
    return _native.get_architecture(device) or DEFAULT_ARCHITECTURE


def load(device: int, code: bytes, description: str) -> _native.Function:
    with forks.postponed():
        function = _native.Function(device, code, description)
    if device != _native.SIMULATOR:
        _used.add(device)
    return function


def synchronize() -> None:
    """Waits for every GPU that has run a kernel, and raises a fault if one is pending."""
    for device in sorted(_used):
        _native.synchronize(device)


@atexit.register
def _print_pending_faults() -> None:
    while True:
        try:
            return synchronize()
        except KernelFault as fault:
            print(f"kernelopt: a kernel faulted, and nothing raised it:\n{fault}", file=sys.stderr)
        except LaunchError:
            return None  # The context is broken or gone, and its owner has been told.


# A child cannot use its parent's contexts.
os.register_at_fork(after_in_child=_used.clear)
