"""Release 0.1's name for `matmuls`."""

from kernelopt.ops.reference.matmuls import matmul

__all__ = ["matmul"]
