"""The kernels that ship with kernelopt, for PyTorch tensors and NumPy arrays. See docs/ops.md."""

from kernelopt.ops.exports import compile_kernels, export

__all__ = [
    "compile_kernels",
    "export",
]
