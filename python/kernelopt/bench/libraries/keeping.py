"""The files of `--keep`, from which either back end can compile a kernel again without a GPU.

NAME.ttir   Triton's raw IR
NAME.json   the options, the grid and the arguments
NAME.mlir   the source of our variant that ran, whose first line has the options of its compile
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import torch

from kernelopt.bench.libraries.backends import get_options
from kernelopt.bench.libraries.recording import Launch
from kernelopt.runtime.variants import Variant


def keep_launch(folder: Path, launch: Launch) -> None:
    values = launch.arguments.rebuild(launch.arguments.buffers)
    storages = [each.data_ptr() for each in launch.arguments.buffers]
    names = launch.kernel.src.fn.arg_names
    described = {
        "options": get_options(launch.kernel),
        "grid": [int(each) for each in launch.grid],
        "arguments": {
            name: _describe(value, storages) for name, value in zip(names, values, strict=False)
        },
    }
    _write(folder, launch, "ttir", launch.ir)
    _write(folder, launch, "json", json.dumps(described, default=str))


def keep_variant(folder: Path, launch: Launch, variant: Variant) -> None:
    options = {"optimistic": variant.is_optimistic, "launches": variant.launches}
    _write(folder, launch, "mlir", f"// {json.dumps(options)}\n{variant.kernel.source}")


def _write(folder: Path, launch: Launch, suffix: str, text: str) -> None:
    (folder / f"{launch.name}.{launch.key[:8]}.{suffix}").write_text(text)


def _describe(value: Any, storages: list[int]) -> object:
    if isinstance(value, tuple):
        return [_describe(each, storages) for each in value]
    if not isinstance(value, torch.Tensor):
        base = getattr(value, "base", None)
        return _describe(base, storages) if isinstance(base, torch.Tensor) else value
    last = sum((size - 1) * step for size, step in zip(value.shape, value.stride(), strict=True))
    address = value.untyped_storage().data_ptr()
    return {
        "dtype": str(value.dtype).removeprefix("torch."),
        "shape": list(value.shape),
        "strides": list(value.stride()),
        "span": last + 1 if value.numel() else 0,
        "storage": storages.index(address) if address in storages else None,
        "offset": value.storage_offset(),
    }
