"""What Triton launches a kernel through.

Triton makes a launcher from a kernel's signature, loads its binary to get a function, and passes
the function to the launcher with every launch. Ours is the native `Dispatcher`, which turns to
the `Function` for a variant that it has not used before.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from triton.runtime.errors import OutOfResources

from kernelopt import _native, forks
from kernelopt.errors import CompileError, Error, LaunchError
from kernelopt.frontend import dtypes
from kernelopt.frontend.specialization import Form
from kernelopt.runtime import arguments, serving
from kernelopt.runtime.compiled import CompiledKernel
from kernelopt.runtime.jit import NativeParameter, Role
from kernelopt.runtime.variants import Node, Variant
from kernelopt.triton_backend import program, settings, summary
from kernelopt.triton_backend.compiler import TOO_LARGE
from kernelopt.triton_backend.program import Offset, Passing, Program

#: Each type as a signature spells it: in Triton's words, or in MLIR's if it came from a file.
_TYPES = {
    **{each.mlir: each for each in (*dtypes.SIGNED.values(), *dtypes.FLOATS, dtypes.int1)},
    **{f"u{bits}": each for bits, each in dtypes.UNSIGNED.items()},
    **{each.name: each for each in dtypes.FLOATS},
    "B": dtypes.int1,
    # Triton's front end converts it by hand, and its IR has bytes.
    "fp8e4b15": dtypes.int8,
}
_DESCRIPTOR = re.compile(r"tensordesc<(\w+)\[([\d, ]+)\]>")
_PADDINGS = ("zero", "nan")
_FITS, _WRAPS = "fits", "wraps"


class TooLarge(CompileError, OutOfResources):  # type: ignore[misc]
    """A kernel that does not fit. Triton's and Inductor's tuners pass over it."""

    def __init__(self, message: str, tag: str | None = None) -> None:
        # `super` would reach Triton's class, which takes other arguments.
        Exception.__init__(self, message)
        sizes = re.search(r"needs (\d+) bytes.* has (\d+)", message)
        self.required = int(sizes[1]) if sizes else None
        self.limit = int(sizes[2]) if sizes else None
        self.name = "shared memory" if sizes else "the compiler's limits"
        self.tag = tag

    def __str__(self) -> str:
        return f"out of resource: {self.name}\n{self.args[0]}"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.args[0], self.tag)


class Function:
    """What Triton keeps as a compiled kernel's `function`: its variants, loaded on demand."""

    def __init__(self, binary: bytes, device: int) -> None:
        self._program = Program.decode(binary)
        self._variants: dict[tuple[int, Passing, int, bool, tuple[int, ...]], Variant] = {}
        self._lock = forks.ProcessLock()
        self._device = device

    @property
    def compiled(self) -> CompiledKernel:
        """The variant that a launch tries first, with its report and the IR of each stage."""
        return self.load_first().kernel

    @property
    def variants(self) -> list[Variant]:
        """Those that have been loaded, the latest last."""
        return list(self._variants.values())

    def load_first(self) -> Variant:
        return self.load(self._device, Passing(), overlapping=0, guarded=False)

    def load(
        self,
        device: int,
        passing: Passing,
        overlapping: int,
        guarded: bool,
        launches: tuple[int, ...] = (),
    ) -> Variant:
        with self._lock.get():
            compiled = {each[2] for each in self._variants if each[:2] == (device, passing)}
            overlapping = serving.choose_overlaps(overlapping, compiled)
            key = device, passing, overlapping, guarded, launches
            general = device, passing, overlapping, True, ()
            if launches and general in self._variants and not serving.is_warming_up():
                return self._variants[general]
            if key not in self._variants:
                self._variants[key] = self._load(*key)
            return self._variants[key]

    def _load(
        self,
        device: int,
        passing: Passing,
        overlapping: int,
        guarded: bool,
        launches: tuple[int, ...],
    ) -> Variant:
        request = self._program.make_request(passing, overlapping, guarded)._replace(
            launches=launches
        )
        try:
            variant = Variant.load(request, device, program.warned)
        except Error as error:
            if error.tag in TOO_LARGE:
                raise TooLarge(str(error), error.tag) from None
            raise
        note = functools.partial(summary.note_run, variant.kernel, self._program.ir)
        return variant._replace(on_first_run=note)

    def _specialize(
        self, nodes: list[Node], named: dict[str, Any], options: dict[str, Any], device: int
    ) -> _Specialization:
        return _Specialization(self, nodes, device)


class _Specialization:
    """The variants of a function for one kind of arguments."""

    captures = ()

    def __init__(self, function: Function, nodes: Sequence[Node], device: int) -> None:
        self._function, self._device = function, device
        self._operands: list[tuple[int, Form, int]] = []
        offsets: list[Offset] = []
        # For each word that may come before a descriptor, the positions of those that it does.
        marked: dict[str, list[int]] = {word: [] for word in (*_PADDINGS, _FITS, _WRAPS)}
        for number, (kind, *fields) in enumerate(nodes):
            position = len(self._operands) - len(offsets)
            if kind == "scalar":
                self._operands.append((number, Form.SCALAR, 0))
            elif kind == "tensor":
                dtype, is_aligned, _, _, has_offset = fields
                if has_offset:
                    divisor = 16 // dtypes.BY_NAME[dtype].itemsize if is_aligned else 0
                    offsets.append(Offset(position, divisor))
                    self._operands.append((number, Form.OFFSET, 0))
                self._operands.append((number, Form.SPAN, 0))
            elif isinstance(fields[0], str) and fields[0] in marked:
                marked[fields[0]].append(position)
            else:
                raise LaunchError(f"the kernel takes a number, and is given {fields[0]!r}")
        self._passing = Passing(tuple(offsets), tuple(marked["nan"]), tuple(marked[_WRAPS]))

    def load(self, overlapping: int, guarded: bool, launches: tuple[int, ...] = ()) -> Variant:
        variant = self._function.load(self._device, self._passing, overlapping, guarded, launches)
        return variant.bind(self._operands)


class _Signature:
    """Owns the dispatcher of one compiled kernel."""

    def __init__(self, source: Any) -> None:
        names = getattr(getattr(source, "fn", None), "arg_names", ())
        constants = getattr(source, "constants", {})
        parameters = [
            _describe(str(name), kind, (names.index(name) if names else name,), constants)
            for name, kind in source.signature.items()
        ]
        self._dispatcher = _native.Dispatcher(
            source.name, parameters, False, arguments.adapt, arguments.Identities()
        )


def make_launcher(source: Any, device: int) -> Callable[..., None]:
    """A launch runs on `device`, unless its tensors are on the CPU."""
    return _native.bind_triton(_Signature(source), device)


def _describe(
    name: str, kind: Any, path: tuple[int, ...], constants: Mapping[tuple[int, ...], object]
) -> NativeParameter:
    if path in constants or kind == "constexpr":
        return NativeParameter(name, Role.UNUSED)
    if isinstance(kind, tuple):
        members = [
            _describe(f"{name}[{position}]", member, (*path, position), constants)
            for position, member in enumerate(kind)
        ]
        return NativeParameter(name, Role.TUPLE, members=members)
    if descriptor := _DESCRIPTOR.fullmatch(kind):
        axes = range(descriptor[2].count(",") + 1)
        members = [
            NativeParameter(f"{name}.padding", Role.CONSTEXPR),
            NativeParameter(f"{name}.addressing", Role.CONSTEXPR),
            _describe_pointer(f"{name}.base", Role.BASE, descriptor[1]),
            *(NativeParameter(f"{name}.shape[{axis}]", Role.ANY, "int32") for axis in axes),
            *(NativeParameter(f"{name}.strides[{axis}]", Role.ANY, "int64") for axis in axes),
        ]
        return NativeParameter(name, Role.TUPLE, members=members, unpack=_unpack_descriptor)
    if kind.startswith("*"):
        return _describe_pointer(name, Role.POINTER, kind[1:].removeprefix("k"))
    return NativeParameter(name, Role.ANY, _name_type(name, kind))


def _describe_pointer(name: str, role: Role, pointee: str) -> NativeParameter:
    return NativeParameter(
        name,
        role,
        _name_type(name, pointee),
        specializes_value=True,
        specializes_alignment=True,
        is_bounded_by_storage=settings.get().bounds == "storage",
    )


def _name_type(name: str, kind: str) -> str:
    if kind not in _TYPES:
        raise LaunchError(f"argument '{name}' has the type {kind}, which kernels do not take")
    return arguments.get_dtype_name(_TYPES[kind])


def _unpack_descriptor(descriptor: Any) -> tuple[object, ...]:
    if getattr(descriptor, "round_f32_to_tf32", False):
        raise LaunchError("a descriptor cannot round_f32_to_tf32", tag="unsupported")
    shape, strides = descriptor.shape, descriptor.strides
    # `triton.tools.ragged_tma` puts an axis in front whose stride only makes sense modulo 2^64.
    addressing = _WRAPS if int(shape[0]) * int(strides[0]) >> 63 else _FITS
    return descriptor.padding, addressing, descriptor.base, *shape, *strides
