"""One specialization of a kernel under each back end, in one process."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import triton
from triton.backends.nvidia.compiler import CUDAOptions

from kernelopt.triton_backend import compiler, driver, settings

#: Takes the grid, and the arguments with the constants among them.
Launcher = Callable[[Sequence[int], Sequence[Any]], None]


def get_launcher(kernel: Any) -> Launcher:
    run, active = kernel.run, triton.runtime.driver.active
    device, fixed = active.get_current_device(), (kernel.function, kernel.packed_metadata)

    def launch(grid: Sequence[int], arguments: Sequence[Any]) -> None:
        run(*grid, active.get_current_stream(device), *fixed, None, None, None, *arguments)

    return launch


def interpret(kernel: Any) -> Launcher:
    """Triton's interpreter stands in for its back end where there is no GPU."""
    from triton.runtime.interpreter import InterpretedFunction, _patch_lang

    def call(function: Any, *arguments: Any, **keywords: Any) -> Any:
        # The interpreter's own call would leave the language patched, and spoil later compiles.
        scope = _patch_lang(function.fn)
        try:
            return InterpretedFunction(function.fn).rewrite()(*arguments, **keywords)
        finally:
            scope.restore()

    def launch(grid: Sequence[int], arguments: Sequence[Any]) -> None:
        with mock.patch.object(triton.JITFunction, "__call__", call):
            InterpretedFunction(kernel.src.fn.fn).run(*arguments, grid=grid, warmup=False)

    return launch


class Ours:
    """kernelopt's back end, which takes Triton's place only while it compiles and loads."""

    def __init__(self, folder: Path) -> None:
        self._driver = driver.Driver()
        self._journal = folder / f"{os.getpid()}.jsonl"
        self._journal.touch()
        settings.put(settings.Settings(journals=[str(self._journal)]))

    def compile(self, kernel: Any) -> Launcher:
        """Compiles the source of one of Triton's compiled kernels, with the same options."""
        self._journal.write_text("")
        given = kernel.metadata._asdict()
        options = {
            each.name: given[each.name]
            for each in dataclasses.fields(CUDAOptions)
            if isinstance(given[each.name], int | str)
        }
        entry = triton.backends.Backend(compiler.Backend, driver.Driver)
        with (
            mock.patch.dict(triton.backends.backends, nvidia=entry),
            mock.patch.object(triton.runtime.driver, "_active", self._driver),
        ):
            return get_launcher(triton.compile(kernel.src, kernel.metadata.target, options))

    def has_run_guards(self) -> bool:
        """Whether a launch since the last compile had guards, as the summary would say."""
        events = map(json.loads, self._journal.read_text().splitlines())
        return any(event["status"] == "guarded" for event in events)
