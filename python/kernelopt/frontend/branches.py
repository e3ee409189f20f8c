"""Run-time branches: an `scf.if` whose results are what its arms disagree on."""

from __future__ import annotations

from typing import Any

from kernelopt.frontend.arithmetic import to_boolean, where
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import scf
from kernelopt.frontend.equality import fingerprint
from kernelopt.frontend.structures import flatten, get_outline, unflatten
from kernelopt.frontend.tiles import broadcast_to, reshape
from kernelopt.frontend.values import (
    Number,
    Value,
    infer_dtype,
    make_constant,
    tensor,
)


def to_condition(value: Value) -> tensor:
    """The scalar that a branch or a loop tests."""
    condition = to_boolean(value)
    if get_builder().is_branchless:
        return condition
    if condition.numel != 1:
        raise SourceError(
            f"a condition must be a scalar, but this is {condition}",
            "use tl.where or a mask for a choice in each element",
        )
    return reshape(condition, ())


def is_same(left: object, right: object) -> bool:
    """Whether two leaves are one value."""
    if isinstance(left, tensor) and isinstance(right, tensor):
        return left.ssa == right.ssa and left.dtype == right.dtype
    return left is right or fingerprint(left) == fingerprint(right)


def can_become(value: object, like: tensor) -> bool:
    """Whether a leaf has the type of `like`, or is a number that can take it."""
    if isinstance(value, tensor):
        return value.dtype == like.dtype and value.dims == like.dims
    if not isinstance(value, Number) or like.dtype.is_ptr():
        return False
    return like.dtype.is_floating() or (isinstance(value, int) and like.dtype.holds(value))


def become(value: Value, like: tensor) -> tensor:
    if isinstance(value, tensor):
        return value
    return make_constant(value, like.dtype, like.dims)


def _find_common_type(left: object, right: object) -> tensor | None:
    """A stand-in of the type that two leaves can both take."""
    if isinstance(left, Number) and isinstance(right, Number):
        # The wider type is tried first, since a float can become a narrower one.
        left, right = sorted((left, right), key=lambda x: -infer_dtype(x).primitive_bitwidth)
    for like, other in ((left, right), (right, left)):
        if isinstance(like, Number) and not isinstance(other, tensor):
            like = tensor("", infer_dtype(like))
        if isinstance(like, tensor) and can_become(other, like):
            return like
    return None


def can_merge(left: object, right: object) -> bool:
    """Whether one branch can give either value."""
    if get_outline(left) != get_outline(right):
        return False
    return all(
        is_same(a, b)
        or _find_common_type(a, b) is not None
        or (get_builder().is_branchless and tensor in (type(a), type(b)))
        for a, b in zip(flatten(left), flatten(right), strict=True)
    )


class Branch:
    """Lower each arm inside its region, `merge` their values, then `close`."""

    def __init__(self, condition: Value) -> None:
        self._builder = builder = get_builder()
        self._location = builder.location
        self._condition = to_condition(condition)
        self.arms = [
            builder.region.follow(self._condition, holds)
            if builder.is_branchless
            else builder.make_region()
            for holds in (True, False)
        ]
        self._results: list[tensor] = []
        #: For each pair that has been merged, by their ids: the result, and the pair itself.
        self._merged: dict[tuple[int, int], tuple[object, ...]] = {}
        self._yields: tuple[list[tensor], list[tensor]] = ([], [])

    def merge(self, left: object, right: object) -> Any:
        """The value that is `left` after the first arm, `right` after the second."""
        self._builder.location = self._location
        if not can_merge(left, right):
            raise SourceError(
                f"one arm of this branch gives {left!r}, and the other {right!r}",
                "give both the same type and shape",
            )
        pairs = zip(flatten(left), flatten(right), strict=True)
        return unflatten(left, (self._merge_leaves(a, b) for a, b in pairs))

    def merge_results(self, left: object, right: object) -> Any:
        """The same for what a function returns.

        Two literals may have been merged before the result that fixes their type was met.
        """
        if get_outline(left) != get_outline(right):
            return self.merge(left, right)
        sides = flatten(left), flatten(right)
        for arm, own, others in zip(self.arms, sides, reversed(sides), strict=True):
            for position, (leaf, other) in enumerate(zip(own, others, strict=True)):
                literals = getattr(leaf, "literals", ()) if isinstance(other, tensor) else ()
                is_loose = literals and not other.literals
                if is_loose and all(can_become(number, other) for number in literals):
                    with self._builder.enter(arm):
                        own[position] = broadcast_to(convert(leaf, other.dtype), other.dims)
        merged = self.merge(*(unflatten(left, iter(side)) for side in sides))
        for result, *pair in zip(flatten(merged), *sides, strict=True):
            choices = [(x,) if isinstance(x, Number) else getattr(x, "literals", ()) for x in pair]
            if any(result is x for x in self._results) and all(choices):
                result.literals = (*choices[0], *choices[1])
        return merged

    def _merge_leaves(self, left: Any, right: Any) -> object:
        if is_same(left, right):
            return left
        key = id(left), id(right)
        if key not in self._merged:
            self._merged[key] = self._choose(left, right), left, right
        return self._merged[key][0]

    def _choose(self, left: Any, right: Any) -> tensor:
        if isinstance(left, bool) and isinstance(right, bool):
            return self._condition if left else ~self._condition
        like = _find_common_type(left, right)
        if like is None or self._builder.is_branchless:
            return where(self._condition, left, right)
        result = tensor(self._builder.make_name(), like.dtype, like.dims)
        for arm, yields, leaf in zip(self.arms, self._yields, (left, right), strict=True):
            with self._builder.enter(arm):
                yields.append(become(leaf, like))
            result.derive_from(yields[-1])
        self._results.append(result)
        return result

    def run_anyway(self) -> bool:
        """Takes the place of `close` if the arms only compute, and says whether they do."""
        outer = self._builder.region
        if any(len(arm.lines) != len(arm.known) - len(outer.known) for arm in self.arms):
            return False
        for arm in self.arms:
            outer.lines += arm.lines
            outer.known.update(arm.known)
        return True

    def close(self) -> None:
        builder = self._builder
        builder.location = self._location
        if builder.is_branchless:
            return
        if self._results:
            for arm, yields in zip(self.arms, self._yields, strict=True):
                with builder.enter(arm):
                    builder.write(scf.yield_(yields))
        first, second = self.arms
        if not first.lines and not second.lines:
            return
        types = [result.mlir for result in self._results]
        op = scf.if_(self._condition, types, first, else_region=second if second.lines else None)
        builder.write(op, [result.ssa for result in self._results])
