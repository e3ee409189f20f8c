"""Well-typed expressions of mixed integers, over scalars and tiles of `BLOCK` elements."""

from typing import NamedTuple

import numpy as np

from support.elements import Array

from .model import dtypes
from .model.dtypes import DType
from .program import Draft


class Expression(NamedTuple):
    text: str
    dtype: DType
    is_tile: bool = False

    def __str__(self) -> str:
        return self.text

    def to(self, dtype: DType) -> "Expression":
        if dtype == self.dtype:
            return self
        return Expression(f"{self}.to({dtype})", dtype, self.is_tile)


def draw_integers(draft: Draft, dtype: DType, shape: tuple[int, ...]) -> Array:
    """Numbers near zero, near the ends and the middle of the type, and anywhere."""
    least, most = dtype.limits
    near = draft.numbers.choice(np.array([0, 0, least, most, most // 2], dtype.storage), shape)
    near += draft.numbers.integers(-3, 6, shape).astype(dtype.storage)
    anywhere = draft.numbers.integers(least, most, shape, dtype.storage, endpoint=True)
    return np.where(draft.numbers.random(shape) < 0.7, near, anywhere)


class Expressions:
    def __init__(self, draft: Draft, width: int) -> None:
        self.draft, self.width = draft, width
        #: The run-time values in scope.
        self.values: list[Expression] = []
        #: The names in scope of small compile-time values.
        self.constants: list[str] = []

    def draw(self, tile: bool, depth: int = 2) -> Expression:
        draft = self.draft
        if depth == 0 or draft.chance(0.15):
            return draft.pick([each for each in self.values if each.is_tile == tile])
        forms = {
            self._draw_binary: 8,
            self._draw_unary: 1,
            self._draw_cast: 2,
            self._draw_choice: 2,
            self.draw_collective: 1,
        }
        return draft.pick(forms)(tile, depth - 1)

    def draw_condition(self, tile: bool, depth: int = 1) -> str:
        draft, left = self.draft, self.draw(tile, depth)
        right = self._draw_literal(dtypes.int32) if draft.chance(0.3) else self.draw(False, depth)
        test = f"({left} {draft.pick(['<', '<=', '>', '>=', '<', '>=', '==', '!='])} {right})"
        if draft.chance(0.25):
            test = f"(({left} & {draft.pick([1, 2, 3])}) != 0)"
        if depth and draft.chance(0.2):
            return f"({test} {draft.pick('&|^')} {self.draw_condition(tile, 0)})"
        return test

    def _draw_literal(self, dtype: DType) -> str:
        if self.constants and self.draft.chance(0.4):
            return self.draft.pick(self.constants)
        choices = [0, 1, 2, 3, 5, 7, 16, 31, 100, 200, 40503, 1103515245, -1, -3, *dtype.limits]
        return f"{self.draft.pick([each for each in choices if dtype.holds(each)])}"

    def _draw_pair(self, tile: bool, depth: int) -> list[Expression]:
        pair = [self.draw(tile, depth), self.draw(tile and self.draft.chance(0.5), depth)]
        self.draft.random.shuffle(pair)
        return pair

    def _draw_binary(self, tile: bool, depth: int) -> Expression:
        draft = self.draft
        sign = draft.pick(["+", "+", "-", "-", "*", "//", "%", "&", "|", "^", "<<", ">>"])
        if draft.chance(0.35):
            value = self.draw(tile, depth)
            literal = self._draw_literal(value.dtype)
            if sign in ("<<", ">>"):
                literal = str(draft.random.randrange(value.dtype.bits))
            elif draft.chance(0.25):
                return Expression(f"({literal} {sign} {value})", value.dtype, tile)
            return Expression(f"({value} {sign} {literal})", value.dtype, tile)
        left, right = self._draw_pair(tile, depth)
        if sign in ("//", "%") and left.dtype.is_signed != right.dtype.is_signed:
            right = right.to(draft.pick(dtypes.SIGNED if left.dtype.is_signed else dtypes.UNSIGNED))
        if sign in ("<<", ">>") and draft.chance(0.8):
            right = right._replace(text=f"({right} & {draft.pick([3, 7, 63])})")
        return Expression(f"({left} {sign} {right})", dtypes.promote(left.dtype, right.dtype), tile)

    def _draw_unary(self, tile: bool, depth: int) -> Expression:
        value = self.draw(tile, depth)
        return value._replace(text=self.draft.pick(["(-{})", "(~{})", "tl.abs({})"]).format(value))

    def _draw_cast(self, tile: bool, depth: int) -> Expression:
        dtype = self.draft.pick(dtypes.INTEGERS)
        if self.draft.chance(0.2):
            return Expression(self.draw_condition(tile, depth), dtypes.int1, tile).to(dtype)
        return self.draw(tile, depth).to(dtype)

    def _draw_choice(self, tile: bool, depth: int) -> Expression:
        left, right = self._draw_pair(tile, depth)
        form = self.draft.pick(["where", "where", "minimum", "maximum", "if"])
        if form == "if" and left.is_tile == right.is_tile:
            test = self.draw_condition(False, 0)
            return left._replace(text=f"({left} if {test} else {right.to(left.dtype)})")
        opening = f"{form}(" if "mum" in form else f"where({self.draw_condition(tile, 0)}, "
        common = dtypes.promote(left.dtype, right.dtype)
        return Expression(f"tl.{opening}{left}, {right})", common, tile)

    def draw_collective(self, tile: bool, depth: int, of: Expression | None = None) -> Expression:
        """A reduction or a scan, often of the elements that a `tl.where` picks."""
        draft, value = self.draft, of or self.draw(True, depth)
        if draft.chance(0.5):
            position = f"({self.draw(False, 0)} & (BLOCK - 1))"
            tests = [f"lane == {position}", f"lane < {position}", self.draw_condition(True, 0)]
            value = value._replace(text=f"tl.where({draft.pick(tests)}, {value}, 0)")
        if tile and (self.width > 32 or draft.chance(0.7)):
            reverse = ", reverse=True" * draft.chance(0.2)
            scan = f"tl.cumsum({value}, 0{reverse})"
            text = f"({scan} - {value})" if draft.chance(0.4) else scan
            return Expression(text, dtypes.of_sum(value.dtype), True)
        operand, axis = value.text, 0
        if tile:
            order, axis = draft.pick(["<", "==", ">="]), draft.pick([0, 1])
            operand = f"tl.where(lane[:, None] {order} lane[None, :], {value}[None, :], 0)"
        name = draft.pick(["sum", "sum", "max", "min", "argmax", "argmin"])
        dtype = (dtypes.of_sum if name == "sum" else dtypes.of_extreme)(value.dtype)
        text = f"tl.{name}({operand}, {axis})"
        return Expression(text, dtypes.int32 if "arg" in name else dtype, tile)
