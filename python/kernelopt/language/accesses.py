"""Loads, stores and atomics."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeVar, get_args

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.arithmetic import is_pointer
from kernelopt.frontend.buffers import expect_writable
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.values import Value, expect_int, method, perform, tensor, to_tensor
from kernelopt.language.block_pointers import BlockPointer

_T = TypeVar("_T")
_Hints = dict[str, kernel.CacheHint | None]

_MODIFIERS: _Hints = {"": None, ".cg": "l2_only", ".cs": "streaming"}
_LOAD_MODIFIERS: _Hints = {".ca": None, **_MODIFIERS, ".cv": None}
_STORE_MODIFIERS: _Hints = {".wb": None, **_MODIFIERS, ".wt": None}
_EVICTIONS: _Hints = {"": None, "evict_first": "evict_first", "evict_last": "evict_last"}
_PADDINGS = {"": 0, "zero": 0, "nan": float("nan")}
_ORDERINGS: dict[str, kernel.Ordering] = {
    "": "acq_rel",
    **{x: x for x in get_args(kernel.Ordering)},
}
_SCOPES: dict[str, kernel.Scope] = {"": "device", "gpu": "device", "cta": "block", "sys": "system"}


def _look_up(what: str, choice: str | None, table: Mapping[str, _T]) -> _T:
    if (choice or "") not in table:
        known = ", ".join(repr(name) for name in table if name)
        raise SourceError(f"{what} must be one of {known}, not {choice!r}")
    return table[choice or ""]


def choose_cache_hint(
    eviction: str, by_modifier: kernel.CacheHint | None = None
) -> kernel.CacheHint | None:
    return _look_up("eviction_policy", eviction, _EVICTIONS) or by_modifier


class _Access:
    """Pointers and a mask, with the data of one access broadcast to their shape."""

    def __init__(self, pointer: object, mask: Value | None, *data: Value | None) -> None:
        if not is_pointer(pointer):
            raise SourceError(
                f"expected a pointer, but got {pointer!r}",
                "pass a tensor argument plus offsets, tl.global_ptr or tl.local_ptr",
            )
        pointers = to_tensor(pointer)
        assert isinstance(pointers.dtype, dtypes.pointer_type)
        self.dtype = pointers.dtype.element_ty
        enabled = None if mask is None else to_tensor(mask)
        if enabled is not None and not enabled.dtype.is_bool():
            raise SourceError(f"a mask must be boolean, not {enabled}", "compare it to 0")
        operands = [enabled, *(x if x is None else convert(x, self.dtype) for x in data)]
        self.dims = pointers.dims
        for operand in operands:
            if operand is not None and operand.dims and not pointers.dims:
                raise SourceError(
                    f"one pointer cannot be accessed with {operand}",
                    "add a tile of offsets to the pointer, or reduce the tile",
                )
            if operand is not None:
                self.dims = tiles.join_shapes(self.dims, operand.dims)
        self.pointer = tiles.broadcast_to(pointers, self.dims)
        self.mask, *self.data = (
            None if x is None else tiles.broadcast_to(x, self.dims) for x in operands
        )

    def is_guarded(self, asked: bool | None) -> bool:
        if asked is not None:
            return bool(asked)
        rule = get_builder().unproved
        return self.pointer.guarded if rule is None else rule == "guard"

    def get_written(self) -> tensor:
        """The value of an access that writes."""
        expect_writable(self.pointer)
        if self.data[0] is None:
            raise SourceError("the value to write is None")
        return self.data[0]


def _expect_width(vector: int | None) -> int | None:
    return None if vector is None else expect_int(vector, "vector") or None


def _resolve(
    pointer: tensor | BlockPointer, mask: Value | None, boundary_check: object
) -> tuple[tensor, Value | None]:
    """Turns a block pointer into a tile of pointers and a mask."""
    if not isinstance(pointer, BlockPointer):
        if boundary_check:
            raise SourceError("only a block pointer takes boundary_check", "use a mask")
        return pointer, mask
    if mask is not None:
        raise SourceError("a block pointer takes no mask", "use boundary_check")
    return pointer.expand(boundary_check)


def load(
    pointer: tensor | BlockPointer,
    mask: Value | None = None,
    other: Value | None = None,
    boundary_check: object = (),
    padding_option: str = "",
    cache_modifier: str = "",
    eviction_policy: str = "",
    volatile: bool = False,
    *,
    guarded: bool | None = None,
    vector: int | None = None,
) -> tensor:
    """Reads where the mask holds; elsewhere the result is `other`, or zero.

    `guarded` says whether an access that is not proved in bounds is checked on the
    device or refused. `vector` demands that many elements in each instruction.
    """
    if other is not None and mask is None:
        raise SourceError("'other' needs a mask")
    padding = _look_up("padding_option", padding_option, _PADDINGS)
    if padding_option and not isinstance(pointer, BlockPointer):
        raise SourceError("only a block pointer takes padding_option", "use 'other'")
    access = _Access(*_resolve(pointer, mask, boundary_check), padding or other)
    if padding and not access.dtype.is_floating():
        raise SourceError(f"cannot pad {access.dtype} with NaN")
    (other,) = access.data
    is_volatile = bool(volatile) or cache_modifier == ".cv"
    modifier = _look_up("cache_modifier", cache_modifier, _LOAD_MODIFIERS)
    op = kernel.load(
        access.pointer,
        mask=access.mask,
        other=other,
        cache=choose_cache_hint(eviction_policy, modifier),
        is_volatile=is_volatile,
        guarded=access.is_guarded(guarded),
        vector=_expect_width(vector),
    )
    return perform(op, access.dtype, access.dims)


@method
def store(
    pointer: tensor | BlockPointer,
    value: Value,
    mask: Value | None = None,
    boundary_check: object = (),
    cache_modifier: str = "",
    eviction_policy: str = "",
    *,
    guarded: bool | None = None,
    unordered: bool = False,
    vector: int | None = None,
) -> None:
    """Writes `value`, converted to the pointers' type, where the mask holds.

    `unordered` stores may interleave with each other, so no barrier separates them.
    """
    access = _Access(*_resolve(pointer, mask, boundary_check), value)
    modifier = _look_up("cache_modifier", cache_modifier, _STORE_MODIFIERS)
    op = kernel.store(
        access.pointer,
        access.get_written(),
        mask=access.mask,
        cache=choose_cache_hint(eviction_policy, modifier),
        unordered=bool(unordered),
        guarded=access.is_guarded(guarded),
        vector=_expect_width(vector),
    )
    get_builder().perform(op)


def choose_atomic_kind(kind: kernel.AtomicKind, dtype: dtypes.dtype) -> kernel.AtomicKind:
    if kind in ("max", "min") and dtype.is_int_unsigned():
        return "umax" if kind == "max" else "umin"
    return kind


def _write_atomic(
    kind: kernel.AtomicKind,
    access: _Access,
    sem: str | None,
    scope: str | None,
    guarded: bool | None,
) -> tensor:
    op = kernel.atomic(
        choose_atomic_kind(kind, access.dtype),
        access.pointer,
        access.get_written(),
        expected=access.data[1] if kind == "cas" else None,
        mask=access.mask,
        ordering=_look_up("sem", sem, _ORDERINGS),
        scope=_look_up("scope", scope, _SCOPES),
        guarded=access.is_guarded(guarded),
    )
    return perform(op, access.dtype, access.dims)


def _define_atomic(name: str, kind: kernel.AtomicKind) -> Callable[..., tensor]:
    def atomic(
        pointer: tensor,
        val: Value,
        mask: Value | None = None,
        sem: str | None = None,
        scope: str | None = None,
        *,
        guarded: bool | None = None,
    ) -> tensor:
        """Updates each enabled element atomically, and gives what it held."""
        access = _Access(pointer, mask, val)
        return _write_atomic(kind, access, sem, scope, guarded)

    atomic.__name__ = atomic.__qualname__ = name
    return method(atomic)


atomic_add = _define_atomic("atomic_add", "add")
atomic_max = _define_atomic("atomic_max", "max")
atomic_min = _define_atomic("atomic_min", "min")
atomic_and = _define_atomic("atomic_and", "and")
atomic_or = _define_atomic("atomic_or", "or")
atomic_xor = _define_atomic("atomic_xor", "xor")
atomic_xchg = _define_atomic("atomic_xchg", "exchange")


@method
def atomic_cas(
    pointer: tensor,
    cmp: Value,
    val: Value,
    sem: str | None = None,
    scope: str | None = None,
    *,
    mask: Value | None = None,
    guarded: bool | None = None,
) -> tensor:
    """Writes `val` where memory holds the bits of `cmp`, and gives what it held."""
    if cmp is None:
        raise SourceError("the value to compare with is None")
    access = _Access(pointer, mask, val, cmp)
    return _write_atomic("cas", access, sem, scope, guarded)
