"""The syntax `kernel[grid](...)`, in a form that PyTorch's compiler can follow."""

from __future__ import annotations

import functools
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Self

from kernelopt.runtime.compiled import CompiledKernel

#: One to three counts of blocks, or a function from the arguments by name to those.
Grid = int | Sequence[int] | Callable[[dict[str, Any]], int | Sequence[int]]
Named = dict[str, Any]

#: By `id`, which a traced graph can hold where it cannot hold the object.
instances: weakref.WeakValueDictionary[int, Launchable] = weakref.WeakValueDictionary()


class Launchable:
    """A kernel, or a decorator around one. `kernelopt.runtime.pytorch` needs all of this."""

    __name__: str
    arg_names: list[str]
    defaults: Named

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        instances[id(self)] = self
        return self

    def __getitem__(self, grid: Grid) -> Callable[..., CompiledKernel]:
        compiler = sys.modules.get("torch.compiler")
        if compiler is not None and compiler.is_compiling():
            # The tracer really runs an import, so this registers the operator in time.
            from kernelopt.runtime import pytorch

            return functools.partial(pytorch.trace_launch, self, grid)
        return self.bind(grid)

    def bind(self, grid: Grid, /) -> Callable[..., CompiledKernel]:
        """`self[grid]`, which no tracer sees."""
        raise NotImplementedError

    def name_arguments(self, args: tuple[Any, ...], kwargs: Named) -> Named:
        named = self.defaults | kwargs
        named.update(zip(self.arg_names, args, strict=False))
        return named

    def list_choices(self, args: tuple[Any, ...], kwargs: Named) -> list[Named]:
        """Each set of keywords with which a launch might reach the kernel itself."""
        return [kwargs]

    def takes_at_run_time(self, name: str) -> bool:
        """Whether an argument or keyword is neither a constexpr nor an option."""
        return name in self.arg_names

    def compile_choice(self, args: tuple[Any, ...], choice: Named) -> CompiledKernel:
        """The kernel itself, for one of `list_choices`."""
        raise NotImplementedError
