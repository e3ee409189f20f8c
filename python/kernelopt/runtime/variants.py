"""The kernels that are compiled for one choice of types and constants."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kernelopt import _native, forks, frontend
from kernelopt.checking import launches as checked_launches
from kernelopt.frontend import dtypes
from kernelopt.frontend.specialization import (
    Argument,
    Constant,
    Form,
    Group,
    Scalar,
    Tensor,
)
from kernelopt.runtime import assumptions, devices, races, serving
from kernelopt.runtime.compiled import CompiledKernel, Request

#: An argument or a member of a tuple, as native/Specializer.cpp describes it.
Node = tuple[Any, ...]
Path = tuple[int, ...]


class Variant(NamedTuple):
    """A loaded kernel, and how the native launcher is to call it."""

    kernel: CompiledKernel
    function: _native.Function
    #: Whether it refuses some launches that the guarded variant takes.
    is_optimistic: bool
    #: The numbers of the launches that broke a check, and to which it is tailored.
    launches: tuple[int, ...] = ()
    #: For each argument: its node, form and dimension, and whether it is an i64, and written.
    operands: Sequence[tuple[int, int, int, bool, bool]] = ()
    #: Called once a launch of it has been accepted, and has a block.
    on_first_run: Callable[[], None] | None = None
    #: In check mode, called before each launch.
    prepare_check: checked_launches.Preparer | None = None

    @staticmethod
    def load(request: Request, device: int, warned: set[str], may_check: bool = True) -> Variant:
        """Compiles for `device`, whatever target the request names."""
        is_simulated = device == _native.SIMULATOR
        check = checked_launches.get_option() if may_check else None
        is_audited = os.environ.get("KERNELOPT_AUDIT", "") not in ("", "0")
        request = request._replace(
            arch=devices.get_architecture(device),
            shared_bytes=_native.get_shared_bytes(device),
            for_simulator=is_simulated,
            audit=is_simulated and is_audited and check is None,
            check=check,
        )
        kernel = CompiledKernel(request, warned)
        function = devices.load(device, kernel.code, kernel.description_json)
        is_optimistic = any(each["optimistic"] for each in kernel.description["requirements"])
        variant = Variant(
            kernel,
            function,
            is_optimistic,
            request.launches,
            on_first_run=kernel.warn_of_dropped_stages,
        )
        if check is None:
            return variant

        def load_checked(words: str) -> _native.Function:
            other = CompiledKernel(request._replace(check=check + words), warned)
            return devices.load(device, other.code, other.description_json)

        prepare = checked_launches.Preparer(kernel.description, device, function, load_checked)
        return variant._replace(prepare_check=prepare)

    def bind(self, operands: Sequence[tuple[int, Form, int]]) -> Variant:
        """Says of each argument which node it comes from, in which form, and of which dimension."""
        pairs = zip(operands, self.kernel.description["arguments"], strict=True)
        return self._replace(
            operands=[
                (node, form.value, dimension, each["type"] == "i64", each.get("written", False))
                for (node, form, dimension), each in pairs
            ]
        )


class Specialization:
    """Lowers at once, so that all variants see the same `captures`, and compiles on demand."""

    def __init__(
        self,
        function: frontend.KernelFunction,
        nodes: Sequence[Node],
        options: Mapping[str, Any],
        device: int,
        earlier: list[assumptions.Assumptions],
    ) -> None:
        """`earlier` holds what the function's other specializations assume, and gets ours."""
        self._device, self._races = device, races.get_number(getattr(function, "races", None))
        self._warned = function.warned
        #: Whoever calls a shipped op has not chosen its stages.
        self.is_shipped = function.__module__.startswith("kernelopt.ops.")
        self._may_check = not function.__module__.startswith("kernelopt.checking.")
        self._positions: dict[Path, int] = {}
        remaining = iter(nodes)
        # Kept, since the dispatcher knows the classes of tuples by their addresses.
        self._arguments = [self._read(remaining, (n,)) for n in range(len(function.parameters))]
        assumed = assumptions.describe(
            dict(zip(function.arg_names, self._arguments, strict=True)),
            {**options, "the device": "the CPU" if device == _native.SIMULATOR else device},
        )
        if not serving.may_compile():
            reason = assumptions.explain_novelty(assumed, earlier)
            raise serving.refuse_compile(f"{function.__name__}()", reason)
        self._lowered = frontend.lower(function, self._arguments, **options)
        earlier.append(assumed)
        self._variants: dict[tuple[int, bool, tuple[int, ...]], Variant] = {}
        self._lock = forks.ProcessLock()
        self.captures = self._lowered.captures
        self.grid_factor = self._lowered.grid_factor

    def compile(self, arch: str | None = None, *, guarded: bool = False) -> CompiledKernel:
        """To PTX, whatever the device."""
        room = 0 if arch else _native.get_shared_bytes(self._device)
        arch = arch or devices.get_architecture(self._device)
        request = Request(self._lowered.text, arch, optimistic=not guarded, shared_bytes=room)
        return CompiledKernel(request._replace(races=self._races), self._warned)

    def find_loaded(self) -> CompiledKernel | None:
        """Any one of the variants, if there is one."""
        with self._lock.get():
            return next((each.kernel for each in self._variants.values()), None)

    def load(self, overlapping: int, guarded: bool, launches: tuple[int, ...] = ()) -> Variant:
        """The variant makes no optimistic check that `launches` break."""
        with self._lock.get():
            overlapping = serving.choose_overlaps(overlapping, {each[0] for each in self._variants})
            key = overlapping, guarded, launches
            if (
                launches
                and (overlapping, True, ()) in self._variants
                and not serving.is_warming_up()
            ):
                return self._variants[overlapping, True, ()]
            if key not in self._variants:
                self._variants[key] = self._load(*key)
            return self._variants[key]

    def _load(self, overlapping: int, guarded: bool, launches: tuple[int, ...]) -> Variant:
        lowered = self._lowered
        text = lowered.get_text(overlapping)
        request = Request(
            text, devices.DEFAULT_ARCHITECTURE, optimistic=not guarded, launches=launches
        )
        operands = [
            (self._positions[each.path], each.form, each.dimension) for each in lowered.operands
        ]
        request = request._replace(races=self._races)
        variant = Variant.load(request, self._device, self._warned, self._may_check).bind(operands)
        return variant._replace(on_first_run=None) if self.is_shipped else variant

    def _read(self, nodes: Iterator[Node], path: Path) -> Argument:
        self._positions[path] = len(self._positions)
        kind, *fields = next(nodes)
        if kind == "constant":
            return Constant(fields[0])
        if kind == "group":
            return Group(tuple(self._read(nodes, (*path, n)) for n in range(fields[1])), fields[0])
        if kind == "scalar":
            return Scalar(dtypes.BY_NAME[fields[0]], fields[1])
        dtype, aligned, shape, strides, has_offset = fields
        shape, strides = _read_measures(shape), _read_measures(strides)
        return Tensor(dtypes.BY_NAME[dtype], aligned, shape, strides, has_offset)


def _read_measures(
    measures: list[tuple[bool, bool, bool]] | None,
) -> tuple[Constant | Scalar, ...] | None:
    if measures is None:
        return None
    return tuple(
        Constant(1) if is_one else Scalar(dtypes.int64 if is_wide else dtypes.int32, is_divisible)
        for is_one, is_wide, is_divisible in measures
    )
