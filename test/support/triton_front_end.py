"""Runs a kernel from Triton's own front end, with no back end of Triton's involved."""

import numpy as np
import pytest

import kernelopt

triton = pytest.importorskip("triton")

NAMES = {"float16": "fp16", "float32": "fp32", "float64": "fp64", "bfloat16": "bf16", "bool": "u1"}
NAMES |= {"float8_e5m2": "fp8e5", "float8_e4m3fn": "fp8e4nv"}


class Descriptor:
    """A host descriptor of all of `base`."""

    def __init__(self, base, box, padding="zero"):
        self.base, self.box, self.padding = base, box, padding


def name_type(dtype):
    return NAMES.get(dtype.name) or f"{dtype.kind}{8 * dtype.itemsize}"


def describe(argument):
    if isinstance(argument, Descriptor):
        return f"tensordesc<{name_type(argument.base.dtype)}{list(argument.box)}>"
    if isinstance(argument, np.ndarray):
        return "*" + name_type(argument.dtype)
    return "fp32" if isinstance(argument, float) else "i32"


def is_aligned(argument):
    number = argument.ctypes.data if isinstance(argument, np.ndarray) else argument
    return isinstance(number, int) and number % 16 == 0


def write_ir(kernel, arguments, constants, *, optimised=False, debug=False):
    target = triton.backends.compiler.GPUTarget("cuda", 90, 32)
    backend = triton.compiler.make_backend(target)
    options = backend.parse_options({"enable_fp_fusion": True, "debug": debug})
    context = triton._C.libtriton.ir.context()
    triton._C.libtriton.ir.load_dialects(context)
    backend.load_dialects(context)
    signature = dict(zip(kernel.arg_names, map(describe, arguments), strict=False))
    aligned = {
        (position,): [["tt.divisibility", 16]]
        for position, each in enumerate(arguments)
        if is_aligned(each)
    }
    source = triton.compiler.ASTSource(
        kernel, signature | dict.fromkeys(constants, "constexpr"), constants, aligned
    )
    functions = backend.get_codegen_implementation(options)
    module = source.make_ir(target, options, functions, backend.get_module_map(), context)
    if optimised:
        backend.make_ttir(module, {}, options, target.arch)
    return str(module)


def flatten(array):
    """The launcher takes each tensor as a vector, and its integers have no sign."""
    flat = array.reshape(-1)
    return flat.view(f"i{flat.itemsize}") if flat.dtype.kind == "u" else flat


def launch(kernel, *arguments, grid=(1,), optimised=False, debug=False, **constants):
    text = write_ir(kernel, arguments, constants, optimised=optimised, debug=debug)
    passed, padded = [], []
    for each in arguments:
        if isinstance(each, Descriptor):
            padded += [len(passed)] * (each.padding == "nan")
            strides = [stride // each.base.itemsize for stride in each.base.strides]
            passed += [flatten(each.base), *each.base.shape, *strides]
        else:
            passed.append(flatten(each) if isinstance(each, np.ndarray) else each)
    attributes = f'tt.version = "{triton.__version__}", kernel.triton = {{nan_padding = {padded}}}'
    imported = kernelopt.MLIRKernel(
        text.replace("module {", f"module attributes {{{attributes}}} {{", 1)
    )
    imported[grid](*passed)
    return imported.compiled
