"""Python's conditions on run-time values: `and`, `or`, `not`, and comparisons of tuples."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

from kernelopt.frontend.arithmetic import to_boolean
from kernelopt.frontend.branches import Branch
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.structures import flatten
from kernelopt.frontend.values import tensor


def is_dynamic(values: Iterable[object]) -> bool:
    return any(isinstance(leaf, tensor) for leaf in flatten(tuple(values)))


def negate(value: Any) -> Any:
    return ~to_boolean(value) if isinstance(value, tensor) else not value


def _fold(values: Iterable[Any], *, decisive: bool) -> Any:
    dynamic = []
    for value in values:
        if isinstance(value, tensor):
            dynamic.append(to_boolean(value))
        elif bool(value) == decisive:
            return decisive
    combine = operator.or_ if decisive else operator.and_
    return functools.reduce(combine, dynamic) if dynamic else not decisive


def holds_for_all(values: Iterable[Any]) -> Any:
    return _fold(values, decisive=False)


def holds_for_any(values: Iterable[Any]) -> Any:
    return _fold(values, decisive=True)


def _are_dynamic_tuples(left: object, right: object) -> bool:
    return isinstance(left, tuple) and isinstance(right, tuple) and is_dynamic((left, right))


def is_equal(left: Any, right: Any) -> Any:
    if left is None or right is None:
        return left is right
    if _are_dynamic_tuples(left, right):
        return len(left) == len(right) and holds_for_all(map(is_equal, left, right))
    return left == right


def is_unequal(left: Any, right: Any) -> Any:
    if left is None or right is None or _are_dynamic_tuples(left, right):
        return negate(is_equal(left, right))
    return left != right


def is_member(item: Any, items: Any) -> Any:
    if isinstance(items, tuple) and is_dynamic((item, items)):
        return holds_for_any(is_equal(item, each) for each in items)
    return item in items


def short_circuit(first: tensor, evaluate_rest: Callable[[], Any], *, decisive: bool) -> Any:
    """`first or rest` if `decisive`, else `first and rest`.

    A tile decides nothing for the whole block, so after one the rest always runs. So does mere
    arithmetic, which keeps a condition on launch values one that the launcher can compute.
    """
    builder = get_builder()
    location = builder.location
    if first.dims or builder.is_branchless:
        rest = evaluate_rest()
    else:
        branch = Branch(first)
        with builder.enter(branch.arms[decisive]):
            rest = evaluate_rest()
            if isinstance(rest, tensor):
                rest = to_boolean(rest)
        if not branch.run_anyway():
            if isinstance(rest, tensor):
                rest = branch.merge(True, rest) if decisive else branch.merge(rest, False)
            branch.close()
    builder.location = location
    if isinstance(rest, tensor):
        return _fold((first, rest), decisive=decisive)
    return rest if bool(rest) == decisive else first
