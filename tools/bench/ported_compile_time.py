"""Times both compilers from the ported kernels' Python source to PTX for sm_90a.

Needs Triton 3.6 and no GPU. Each sample compiles a freshly loaded function with no cache, so it
covers parsing and, for kernelopt, every proof and the re-check. Neither side runs ptxas. A time
is the least of its samples, in processor time, after one compile that loads each compiler.
"""

import argparse
import os
import time
from collections.abc import Callable
from typing import Any

from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend

from kernelopt.bench import sources
from kernelopt.bench.ported_launches import SIZES, Array, Launch, describe_launches
from kernelopt.bench.ratios import summarize_ratios
from kernelopt.frontend.dtypes import BY_NAME

Compile = Callable[[Any, Launch], str]


def compile_with_kernelopt(kernel: Any, launch: Launch, *, guarded: bool = False) -> str:
    arguments = [BY_NAME[x.dtype] if isinstance(x, Array) else x for x in launch.arguments]
    compiled = kernel.compile(
        *arguments, arch="sm_90a", guarded=guarded, num_warps=launch.num_warps
    )
    return str(compiled.ptx)


def specialize_for_triton(kernel: Any, launch: Launch) -> Any:
    """The types and facts that a launch would give Triton."""
    signature, constants, facts = {}, {}, {}
    for parameter, value in zip(kernel.params, launch.arguments, strict=True):
        if parameter.is_constexpr:
            signature[parameter.name], constants[parameter.name] = "constexpr", value
            continue
        if isinstance(value, Array):
            element = BY_NAME[value.dtype]
            prefix = {"float": "fp", "int": "i", "uint": "u"}[element.kind]
            signature[parameter.name] = f"*{prefix}{element.primitive_bitwidth}"
        else:
            signature[parameter.name] = "i32" if isinstance(value, int) else "fp32"
        if isinstance(value, Array) or (isinstance(value, int) and value % 16 == 0):
            facts[parameter.num,] = [["tt.divisibility", 16]]
    return ASTSource(kernel, signature, constants, facts)


def compile_with_triton(kernel: Any, launch: Launch) -> str:
    """Runs Triton's stages up to PTX, without its hashing and its cache files."""
    source = specialize_for_triton(kernel, launch)
    target = GPUTarget("cuda", 90, 32)
    backend = make_backend(target)
    options = backend.parse_options({"num_warps": launch.num_warps})
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    codegen = backend.get_codegen_implementation(options)
    module = source.make_ir(target, options, codegen, backend.get_module_map(), context)
    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, source.language)
    metadata = {"target": target, **vars(options)}
    for stage in ("ttir", "ttgir", "llir", "ptx"):
        module = stages[stage](module, metadata)
    return str(module)


def measure(compiler: str, compile_to_ptx: Compile, name: str, launch: Launch) -> float:
    kernel = getattr(sources.load_anew("ported_kernels", compiler), name)
    start = time.process_time()
    ptx = compile_to_ptx(kernel, launch)
    elapsed = time.process_time() - start
    if ".entry" not in ptx:
        raise RuntimeError(f"{compiler} gave no PTX for {name}")
    return elapsed * 1e3


def main() -> None:
    known = list(describe_launches(1, 1))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", nargs="+", choices=known, default=known)
    parser.add_argument("--samples", type=int, default=3)
    options = parser.parse_args()
    os.environ["KERNELOPT_CACHE_DIR"] = ""
    columns: list[tuple[str, Compile]] = [
        ("kernelopt", compile_with_kernelopt),
        ("triton", compile_with_triton),
        ("kernelopt", lambda kernel, launch: compile_with_kernelopt(kernel, launch, guarded=True)),
    ]
    for column in columns:
        measure(*column, "add", describe_launches(1, 2)["add"])

    print("| Kernel | Size | Ours, ms | Triton, ms | Ratio | Our fallback with every guard, ms |")
    print("|---" * 6 + "|")
    ratios = {}
    for name in options.kernels:
        for size, extents in SIZES.items():
            launch = describe_launches(*extents)[name]
            ours, theirs, guarded = (
                min(measure(*column, name, launch) for _ in range(options.samples))
                for column in columns
            )
            ratios[f"{name}, {size}"] = ours / theirs
            print(
                f"| {name} | {size} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} "
                f"| {guarded:.0f} |",
                flush=True,
            )
    print(f"\nOver Triton: {summarize_ratios(ratios)}")


if __name__ == "__main__":
    main()
