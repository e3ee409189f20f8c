"""Libraries beyond the core language."""

from kernelopt.language.extra import cuda, libdevice

__all__ = ["cuda", "libdevice"]
