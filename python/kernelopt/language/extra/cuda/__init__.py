"""What only NVIDIA's GPUs have, and Triton's other home for `libdevice`."""

import sys

from kernelopt.frontend import dtypes
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.values import perform, tensor
from kernelopt.language.extra import libdevice

# So that `from kernelopt.language.extra.cuda.libdevice import tanh` works too.
sys.modules[f"{__name__}.libdevice"] = libdevice


def num_warps() -> int:
    """The warps in a block, at compile time."""
    return get_builder().num_warps


def num_threads() -> int:
    """The threads in a block, at compile time."""
    return 32 * num_warps()


def globaltimer() -> tensor:
    """The GPU's time in nanoseconds, as one thread of the block reads it."""
    return perform(kernel.special_register("%globaltimer", dtypes.int64.mlir), dtypes.int64, ())


def smid() -> tensor:
    """The number of the multiprocessor that runs the block."""
    return perform(kernel.special_register("%smid", dtypes.int32.mlir), dtypes.int32, ())


def gdc_wait() -> None:
    """Does nothing: a kernel that starts early waits for the one before it at its first op."""


def gdc_launch_dependents() -> None:
    """Does nothing: the next kernel may start as this one's blocks end."""


__all__ = [
    "gdc_launch_dependents",
    "gdc_wait",
    "globaltimer",
    "libdevice",
    "num_threads",
    "num_warps",
    "smid",
]
