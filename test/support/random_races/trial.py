"""Runs one seed's kernel in check mode, and holds the outcome to the model's."""

import linecache
from typing import Any

import numpy as np

import kernelopt

from .generate import generate
from .program import Program

AGREEMENTS = ("clean", "race")


def _launch(program: Program, device: str) -> None:
    source, name = str(program), f"<races {hash(str(program))}>"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    names: dict[str, Any] = {"__name__": "races"}
    exec(compile(source, name, "exec"), names)

    arrays: list[Any] = []
    for dtype in program.dtypes:
        length = (program.blocks - 1) * program.pitch + program.width
        arrays += [np.zeros(length, dtype), np.zeros(program.blocks, np.int32)]
    arrays.append(np.zeros(program.blocks * program.tile, np.float32))
    if device == "cuda":
        import torch

        arrays = [torch.from_numpy(each).cuda() for each in arrays]
    options = {"num_warps": program.warps, "cluster_size": program.cluster_size}
    names["meet"][program.grid](*arrays, program.width, program.pitch, **options)
    kernelopt.synchronize()


def try_seed(device: str, seed: int) -> str:
    """One of `AGREEMENTS`, or else what went wrong. The process must be in check mode."""
    program, races = generate(seed)
    try:
        _launch(program, device)
    except kernelopt.Error as error:
        if error.tag != "race" or "nothing orders that" not in str(error):
            return f"error: {error}"
        return "race" if races else f"false alarm: {error}"
    return "miss" if races else "clean"
