"""The kernels behind an op, compiled or written out without running them."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kernelopt.ops.operators import record_launches
from kernelopt.runtime.compiled import CompiledKernel


def compile_kernels(op: Callable[..., Any], /, *args: Any, **kwargs: Any) -> list[CompiledKernel]:
    """What `op(*args, **kwargs)` would launch, in order. The tensors' contents do not matter."""
    with record_launches() as launches:
        op(*args, **kwargs)
    return [each.compile() for each in launches]


def export(
    folder: str | os.PathLike[str], op: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> list[Path]:
    """Writes each of those kernels to `folder` as NAME.mlir, and returns the paths."""
    sources = {each.source: each.name for each in compile_kernels(op, *args, **kwargs)}
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths: list[Path] = []
    for source, name in sources.items():
        path = Path(folder, f"{name}.mlir")
        paths.append(path.with_stem(f"{name}-{len(paths)}") if path in paths else path)
        paths[-1].write_text(source)
    return paths
