"""Recording the launches that a workload makes, whichever of Triton's interfaces it uses."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from triton.compiler import CompiledKernel
from triton.runtime import Autotuner

from kernelopt.bench.libraries.backends import Launcher
from kernelopt.bench.libraries.snapshot import Snapshot

#: A launcher takes the grid, the stream, the function, two kinds of metadata and two hooks first.
_FIRST_ARGUMENT = 9
_USUAL_WARPS = 4


class Launch:
    def __init__(self, kernel: Any, grid: Sequence[int], arguments: Sequence[Any]) -> None:
        self.kernel, self.grid, self.arguments = kernel, grid, Snapshot(arguments)
        self.name = f"{kernel.name[:100]}.{kernel.src.fn.cache_key[:6]}"
        self.key: str = kernel.hash
        self.ir: str = kernel.asm["source"]

    def replay(self, launcher: Launcher, *buffers: Any) -> None:
        launcher(self.grid, self.arguments.rebuild(buffers))


class Recorder:
    """Keeps the first launch of each specialization whose hash `is_new`, for good."""

    def __init__(self, is_new: Callable[[str], bool]) -> None:
        self._is_new = is_new
        self._launches: list[Launch] | None = None
        # Callers keep a kernel's launcher, so this is not undone.
        get = CompiledKernel.run.fget
        CompiledKernel.run = property(lambda x: functools.partial(self._launch, x, get(x)))

    @contextlib.contextmanager
    def record(self) -> Iterator[list[Launch]]:
        self._launches = []
        try:
            yield self._launches
        finally:
            self._launches = None

    def _launch(self, kernel: Any, run: Callable[..., None], *words: Any) -> None:
        if self._launches is not None and all(words[:3]) and self._is_new(kernel.hash):
            self._launches.append(Launch(kernel, words[:3], words[_FIRST_ARGUMENT:]))
        run(*words)


def cut_tuners() -> None:
    """Tuners that are made from now on try nothing, and so leave nothing in their caches.

    Of the configs that their own pruning leaves, they take the first with the usual number of
    warps, or the nearest to that.
    """
    initialize = Autotuner.__init__

    def run(tuner: Any, *arguments: Any, **keywords: Any) -> Any:
        configs = tuner.configs
        tuner.nargs = dict(zip(tuner.arg_names, arguments, strict=False))
        left = tuner.prune_configs(keywords) if len(configs) > 1 else configs
        tuner.configs = [min(left, key=lambda each: abs(each.num_warps - _USUAL_WARPS))]
        try:
            return type(tuner).run(tuner, *arguments, **keywords)
        finally:
            tuner.configs = configs

    def initialize_and_cut(tuner: Any, *arguments: Any, **keywords: Any) -> None:
        initialize(tuner, *arguments, **keywords)
        tuner.run = functools.partial(run, tuner)

    Autotuner.__init__ = initialize_and_cut
