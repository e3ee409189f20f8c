"""Launching a kernel that is written in the `kernel` dialect."""

from __future__ import annotations

import functools
import os
from typing import Any, Literal

from kernelopt import _native
from kernelopt.errors import LaunchError
from kernelopt.frontend import dtypes
from kernelopt.frontend.specialization import Form
from kernelopt.runtime import arguments, devices
from kernelopt.runtime.compiled import CompiledKernel, Request
from kernelopt.runtime.jit import NativeParameter, Role
from kernelopt.runtime.launchable import Grid, Launchable, Named
from kernelopt.runtime.races import Races, expect_races, get_number
from kernelopt.runtime.variants import Node, Variant


class MLIRKernel(_native.Binder, Launchable):
    """A `kernel.func`, launched as `kernel[grid](...)` with a tensor for each `memref`.

    `source` is MLIR text, or the path of a file of text or bytecode. It is compiled at once,
    for `arch`, and again for the device of a launch if that differs. Nothing is specialised.
    """

    def __init__(
        self,
        source: str | os.PathLike[str],
        *,
        kernel: str = "",
        unproved: Literal["error", "guard"] = "error",
        races: Races | None = None,
        arch: str = devices.DEFAULT_ARCHITECTURE,
    ) -> None:
        if unproved not in ("error", "guard"):
            raise ValueError(f"unproved is 'error' or 'guard', not {unproved!r}")
        name = "<source>"
        if not isinstance(source, str):
            with open(source, "rb") as file:
                name, source = os.fspath(source), file.read().decode(errors="surrogateescape")
        self._races = expect_races(races)
        self._request = Request(
            source, arch, name, kernel, guard_unproved=unproved == "guard", races=get_number(races)
        )
        self._warned: set[str] = set()
        self.compiled = CompiledKernel(self._request, self._warned)
        self._arguments = self.compiled.description["arguments"]
        self.__name__ = self.compiled.name
        self.arg_names = [argument["name"] for argument in self._arguments]
        self.defaults = {}
        self._loaded: dict[int, _Loaded] = {}
        parameters = [_describe(argument) for argument in self._arguments]
        self._dispatcher = _native.Dispatcher(
            self.compiled.name, parameters, False, arguments.adapt, arguments.Identities()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        source, arch, _, kernel = self._request[:4]
        unproved: Any = "guard" if self._request.guard_unproved else "error"
        return functools.partial(
            type(self), kernel=kernel, unproved=unproved, races=self._races, arch=arch
        ), (source,)

    def measure(self, *args: Any, grid: Grid, **kwargs: Any) -> float | None:
        """As `JITFunction.measure`."""
        return _native.bind_measure(self, grid)(*args, **kwargs)

    def compile_choice(self, args: tuple[Any, ...], choice: Named) -> CompiledKernel:
        return self.compiled

    def _specialize(
        self, nodes: list[Node], named: dict[str, Any], options: dict[str, Any], device: int
    ) -> _Loaded:
        if options:
            raise TypeError(f"{self.compiled.name}() has no parameter '{next(iter(options))}'")
        forms: list[tuple[int, Form, int]] = []
        for argument, node in zip(self._arguments, nodes, strict=False):
            kind = "tensor" if "extents" in argument else "scalar"
            if node[0] != kind:
                raise LaunchError(f"argument '{argument['name']}' must be a {kind}")
            forms.append((len(forms), Form.SHAPED if kind == "tensor" else Form.SCALAR, 0))
        if device not in self._loaded:
            variant = Variant.load(self._request, device, self._warned)
            self._loaded[device] = _Loaded(variant.bind(forms))
        return self._loaded[device]


class _Loaded:
    """A specialization with only one variant."""

    captures = ()

    def __init__(self, variant: Variant) -> None:
        self._variant = variant

    def load(self, overlapping: int, guarded: bool) -> Variant:
        return self._variant


def _describe(argument: dict[str, Any]) -> NativeParameter:
    # The signed types come first.
    dtype = next(each for each in dtypes.ELEMENTS if each.mlir == argument["type"])
    return NativeParameter(argument["name"], Role.ANY, arguments.get_dtype_name(dtype))
