"""GPU kernels in Python, in which memory bugs do not compile."""

from kernelopt import language
from kernelopt.errors import CompileError, CompileWarning, Error, KernelFault, LaunchError
from kernelopt.language.descriptors import TensorDescriptor
from kernelopt.runtime.autotune import Config, autotune, heuristics
from kernelopt.runtime.compiled import CompiledKernel
from kernelopt.runtime.devices import synchronize
from kernelopt.runtime.jit import JITFunction, jit
from kernelopt.runtime.mlir import MLIRKernel
from kernelopt.sizes import cdiv, constexpr_function, next_power_of_2
from kernelopt.triton_backend import install_triton_backend

__version__ = "0.1.0"

__all__ = [
    "CompileError",
    "CompileWarning",
    "CompiledKernel",
    "Config",
    "Error",
    "JITFunction",
    "KernelFault",
    "LaunchError",
    "MLIRKernel",
    "TensorDescriptor",
    "autotune",
    "cdiv",
    "constexpr_function",
    "heuristics",
    "install_triton_backend",
    "jit",
    "language",
    "next_power_of_2",
    "synchronize",
]
