"""Loads, stores and atomics."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.arithmetic import is_pointer
from kernelopt.frontend.buffers import expect_writable
from kernelopt.frontend.builder import get_builder, spell_attributes
from kernelopt.frontend.casts import convert
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.values import Value, expect_int, method, tensor, to_tensor
from kernelopt.language.block_pointers import BlockPointer

_LOAD_MODIFIERS = {"": "", ".ca": "", ".cg": "l2_only", ".cs": "streaming", ".cv": ""}
_STORE_MODIFIERS = {"": "", ".wb": "", ".cg": "l2_only", ".cs": "streaming", ".wt": ""}
_EVICTIONS = {"": "", "evict_first": "evict_first", "evict_last": "evict_last"}
_PADDINGS = {"": 0, "zero": 0, "nan": float("nan")}
_ORDERINGS = {"": "acq_rel"} | {name: name for name in ("relaxed", "acquire", "release", "acq_rel")}
_SCOPES = {"": "device", "gpu": "device", "cta": "block", "sys": "system"}


def _look_up(what: str, choice: str | None, table: Mapping[str, Any]) -> Any:
    if (choice or "") not in table:
        known = ", ".join(repr(name) for name in table if name)
        raise SourceError(f"{what} must be one of {known}, not {choice!r}")
    return table[choice or ""]


def spell_cache(eviction: str, by_modifier: str = "") -> str:
    hint = _look_up("eviction_policy", eviction, _EVICTIONS) or by_modifier
    return f" cache {hint}" if hint else ""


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
            "" if x is None else tiles.broadcast_to(x, self.dims).use() for x in operands
        )
        self.mask = self.mask and f" mask {self.mask}"

    def spell_ending(self, guarded: bool | None, vector: int | None, **flags: bool) -> str:
        if guarded is None:
            rule = get_builder().unproved
            guarded = self.pointer.guarded if rule is None else rule == "guard"
        width = None if vector is None else expect_int(vector, "vector")
        attributes = spell_attributes(guarded=bool(guarded), vector=width, **flags)
        return f"{attributes} : {self.pointer.mlir}"

    def perform(self, op: str) -> tensor:
        return tensor(get_builder().perform(op, 1)[0], self.dtype, self.dims)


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
    (fill,) = access.data
    is_volatile = bool(volatile) or cache_modifier == ".cv"
    modifier = _look_up("cache_modifier", cache_modifier, _LOAD_MODIFIERS)
    return access.perform(
        f"kernel.load {access.pointer.use()}{access.mask}{fill and f' other {fill}'}"
        f"{spell_cache(eviction_policy, modifier)}"
        f"{access.spell_ending(guarded, vector, is_volatile=is_volatile)}"
    )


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
    access = _Access(*_resolve(pointer, mask, boundary_check), _expect_value(value))
    expect_writable(access.pointer)
    modifier = _look_up("cache_modifier", cache_modifier, _STORE_MODIFIERS)
    get_builder().perform(
        f"kernel.store {access.pointer.use()}, {access.data[0]}{access.mask}"
        f"{spell_cache(eviction_policy, modifier)}"
        f"{access.spell_ending(guarded, vector, unordered=bool(unordered))}"
    )


def _expect_value(value: Value | None) -> Value:
    if value is None:
        raise SourceError("the value to write is None")
    return value


def _write_atomic(
    kind: str, access: _Access, sem: str | None, scope: str | None, guarded: bool | None
) -> tensor:
    expect_writable(access.pointer)
    if kind in ("max", "min") and access.dtype.is_int_unsigned():
        kind = f"u{kind}"
    return access.perform(
        f"kernel.atomic {kind} {access.pointer.use()}, {' expected '.join(access.data)}"
        f"{access.mask} ordering {_look_up('sem', sem, _ORDERINGS)}"
        f" scope {_look_up('scope', scope, _SCOPES)}{access.spell_ending(guarded, None)}"
    )


def _define_atomic(name: str, kind: str) -> Callable[..., tensor]:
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
        access = _Access(pointer, mask, _expect_value(val))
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
    access = _Access(pointer, mask, _expect_value(val), _expect_value(cmp))
    return _write_atomic("cas", access, sem, scope, guarded)
