"""GPU kernels in Python, in which memory bugs do not compile."""

from kernelopt import language
from kernelopt.checking import find_unwritten, mark_unwritten
from kernelopt.errors import (
    CompileError,
    CompileForbidden,
    CompileWarning,
    Error,
    KernelFault,
    LaunchError,
    PerformanceWarning,
    RaceWarning,
)
from kernelopt.language.descriptors import TensorDescriptor
from kernelopt.runtime.autotune import Config, autotune, heuristics
from kernelopt.runtime.compiled import CompiledKernel
from kernelopt.runtime.devices import synchronize
from kernelopt.runtime.jit import JITFunction, jit
from kernelopt.runtime.mlir import MLIRKernel
from kernelopt.runtime.serving import forbid_compiles, warm_up
from kernelopt.sizes import cdiv, constexpr_function, next_power_of_2
from kernelopt.triton_backend import install_triton_backend

__version__ = "0.2.0"

__all__ = [
    "CompileError",
    "CompileForbidden",
    "CompileWarning",
    "CompiledKernel",
    "Config",
    "Error",
    "JITFunction",
    "KernelFault",
    "LaunchError",
    "MLIRKernel",
    "PerformanceWarning",
    "RaceWarning",
    "TensorDescriptor",
    "autotune",
    "cdiv",
    "constexpr_function",
    "find_unwritten",
    "forbid_compiles",
    "heuristics",
    "install_triton_backend",
    "jit",
    "language",
    "mark_unwritten",
    "next_power_of_2",
    "synchronize",
    "warm_up",
]
