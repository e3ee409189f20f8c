"""Inline PTX on registers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.values import Value, as_tuple, expect_element, expect_int, tensor, to_tensor


def inline_asm_elementwise(
    asm: str,
    constraints: str,
    args: Sequence[Value],
    dtype: dtypes.dtype | Sequence[dtypes.dtype],
    is_pure: bool,
    pack: int,
) -> Any:
    """Runs `asm` on each `pack` consecutive elements, and gives a result for each `dtype`.

    The compiler reads the text, so it needs no `is_pure`.
    """
    if not isinstance(asm, str) or not isinstance(constraints, str):
        raise SourceError(f"asm and constraints must be strings, not {asm!r} and {constraints!r}")
    if not as_tuple(dtype):
        raise SourceError("inline PTX needs at least one dtype for its results")
    builder = get_builder()
    inputs = tiles.broadcast(*map(to_tensor, as_tuple(args)))
    dims = inputs[0].dims if inputs else ()
    results = [tensor(builder.make_name(), expect_element(x), dims) for x in as_tuple(dtype)]
    types = [result.mlir for result in results]
    op = kernel.inline_asm(asm, constraints, inputs, types, pack=expect_int(pack, "pack"))
    builder.write(op, [result.ssa for result in results])
    return tuple(results) if isinstance(dtype, tuple | list) else results[0]
