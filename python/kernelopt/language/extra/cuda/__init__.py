"""Triton's other home for `libdevice`."""

import sys

from kernelopt.language.extra import libdevice

# So that `from kernelopt.language.extra.cuda.libdevice import tanh` works too.
sys.modules[f"{__name__}.libdevice"] = libdevice

__all__ = ["libdevice"]
