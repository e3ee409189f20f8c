"""One specialization of a kernel under each back end, in one process."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import triton
from triton.backends.nvidia.compiler import CUDAOptions

from kernelopt.triton_backend import compiler, driver

#: Takes the grid, and the arguments with the constants among them.
Launcher = Callable[[Sequence[int], Sequence[Any]], None]

_MOST_WARPS = 32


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


def get_options(kernel: Any) -> dict[str, int | str]:
    given = kernel.metadata._asdict()
    names = (each.name for each in dataclasses.fields(CUDAOptions))
    return {name: given[name] for name in names if isinstance(given[name], int | str)}


def vary(kernel: Any) -> Iterator[Launcher]:
    """The kernel, and Triton's other compilations of it that may round differently."""
    yield get_launcher(kernel)
    options, warps = get_options(kernel), kernel.metadata.num_warps
    changes = [{"num_warps": each} for each in (warps // 2, warps * 2) if 1 <= each <= _MOST_WARPS]
    for change in [*changes, {"enable_fp_fusion": False}]:
        with contextlib.suppress(triton.OutOfResources):
            yield get_launcher(triton.compile(kernel.src, kernel.metadata.target, options | change))


class Ours:
    """kernelopt's back end, which takes Triton's place only while it compiles and loads."""

    def __init__(self) -> None:
        self._driver = driver.Driver()

    def compile(self, kernel: Any) -> Any:
        """Compiles and loads the source of one of Triton's kernels, with the same options."""
        entry = triton.backends.Backend(compiler.Backend, driver.Driver)
        with (
            mock.patch.dict(triton.backends.backends, nvidia=entry),
            mock.patch.object(triton.runtime.driver, "_active", self._driver),
        ):
            ours = triton.compile(kernel.src, kernel.metadata.target, get_options(kernel))
            ours._init_handles()
        return ours


class CompileClock:
    """The seconds that Triton takes to compile and load each kernel that no cache had, by its hash.

    The C compiler's time for its launcher is left out.
    """

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._began = 0.0
        # A process hashes Triton's own files once, which is no part of any kernel's time.
        triton.runtime.cache.triton_key()
        triton.knobs.compilation.listener = self._note_compile
        triton.knobs.runtime.kernel_load_start_hook.add(self._begin_load)
        triton.knobs.runtime.kernel_load_end_hook.add(self._end_load)

    def _note_compile(self, *, metadata: Any, times: Any, cache_hit: bool, **_: Any) -> None:
        if not cache_hit:
            self.seconds[metadata["hash"]] = times.total / 1e6

    def _begin_load(self, *_: Any) -> None:
        self._began = time.perf_counter()

    def _end_load(self, *words: Any) -> None:
        if (key := words[-1]) in self.seconds:
            self.seconds[key] += time.perf_counter() - self._began
