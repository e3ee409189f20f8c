"""From a Python function's source to text in the `kernel` dialect.

The function's syntax tree is interpreted. Compile-time values are ordinary Python
objects and are computed on the spot; run-time values are `tensor`s, and computing
with them writes ops. Helpers are inlined as they are called.
"""

from kernelopt.frontend.captures import Capture
from kernelopt.frontend.constexpr import constexpr, unwrap
from kernelopt.frontend.diagnostics import quote_source
from kernelopt.frontend.function import KernelFunction, Parameter
from kernelopt.frontend.lowering import lower
from kernelopt.frontend.specialization import (
    Argument,
    Constant,
    Form,
    Group,
    Lowered,
    Operand,
    Scalar,
    Tensor,
)

__all__ = [
    "Argument",
    "Capture",
    "Constant",
    "Form",
    "Group",
    "KernelFunction",
    "Lowered",
    "Operand",
    "Parameter",
    "Scalar",
    "Tensor",
    "constexpr",
    "lower",
    "quote_source",
    "unwrap",
]
