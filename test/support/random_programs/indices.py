"""Integer programs that also index memory by tables, collectives and arbitrary arithmetic."""

from collections.abc import Callable

import numpy as np

from .expressions import Expression, draw_integers
from .integers import Integers
from .model import dtypes
from .program import Draft
from .tables import add_table

SLOTS = 8


class Indices(Integers):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        #: The extent of each indexed tensor. Sums of `counts` nearly always stay below it.
        self.size = max(64, 2 * self.width) + draft.pick([0, 0, 1, 16, 36])
        self.ring: Expression | None = None

    def get_statements(self) -> dict[Callable[[], None], float]:
        accesses = {self._write_gather: 7, self._write_scatter: 3, self._write_slot_access: 2}
        return {**super().get_statements(), **accesses}

    def write_inputs(self) -> None:
        super().write_inputs()
        draft = self.draft
        draft.add_number("size", self.size, constant=draft.chance(0.4))
        dtype = draft.pick(dtypes.INTEGERS)
        counts = draft.numbers.integers(0, 4, self.width).astype(dtype.storage)
        loaded = f"tl.load({draft.add_tensor('counts', counts)} + lane)"
        self.counts = self.define(
            Expression(loaded + " & 3" * draft.chance(0.5), dtype, True), "count"
        )

    def _draw_index(self, tile: bool) -> tuple[Expression, bool]:
        """An index, and whether it is likely to be inside."""
        draft, expressions = self.draft, self.expressions
        source = draft.pick({"table": 3, "collective": 4, "arithmetic": 2})
        if source == "arithmetic":
            return expressions.draw(tile), False
        if source == "table":
            table, dtype = add_table(draft, self.width, self.size, dtypes.INTEGERS)
            at = "lane" if tile else f"({expressions.draw(False, 1)} & (BLOCK - 1))"
            return Expression(f"tl.load({table} + {at})", dtype, tile), True
        if draft.chance(0.5):
            return expressions.draw_collective(tile, 0, self.counts), True
        # One element of a scan, picked out by a reduction: a segment's start.
        starts = self.define(expressions.draw_collective(True, 0, self.counts), "starts")
        start = expressions.draw_collective(False, 0, starts)
        if not tile:
            return start, False
        text = f"({start} + {draft.pick(['lane', 'lane * 0'])})"
        return Expression(text, dtypes.promote(start.dtype, dtypes.int32), True), False

    def _draw_access(self, tensor: str, tile: bool) -> tuple[str, Expression, str]:
        """The pointer, its index, and the keywords of an access to a tensor of `size` elements."""
        draft = self.draft
        drawn, is_likely_inside = self._draw_index(tile)
        index = self.define(drawn, "index")
        bound = draft.pick({"none": 6 if is_likely_inside else 1, "mask": 2, "and": 1, "clamp": 1})
        masks = [self.expressions.draw_condition(tile, 0)] * draft.chance(0.3)
        if bound == "mask":
            masks.append(f"({index} >= 0) & ({index} < size)")
        elif bound == "and":
            index = self.define(index._replace(text=f"{index} & 63"), "index")
        elif bound == "clamp":
            text = f"tl.minimum(tl.maximum({index}, 0), size - 1)"
            index = self.define(
                Expression(text, dtypes.promote(index.dtype, dtypes.int32), tile), "index"
            )
        keywords = f", mask={' & '.join(masks)}" if masks else ""
        if draft.chance(0.55):
            return f"{tensor} + {index}", index, keywords
        draft.head.append(f"tl.require({tensor}.shape[0] == size and size >= 64, 'its size')")
        if bound == "none" and draft.chance(0.85):
            keywords += ", guarded=True"
        elif bound == "none":
            draft.unprovable = True
        return f"tl.global_ptr({tensor}, ({index},))", index, keywords

    def _write_gather(self) -> None:
        draft, tile = self.draft, self.draft.chance(0.7)
        dtype = draft.pick(dtypes.INTEGERS)
        tensor = draft.add_tensor(draft.name("source"), draw_integers(draft, dtype, (self.size,)))
        pointer, _, keywords = self._draw_access(tensor, tile)
        other = ", other=5" * ("mask=" in keywords and draft.chance(0.5))
        self.observe(self.define(Expression(f"tl.load({pointer}{keywords}{other})", dtype, tile)))

    def _write_scatter(self) -> None:
        """Writes that meet, in one block or in two, store equal values or add atomically."""
        draft, tile = self.draft, self.draft.chance(0.7)
        tensor = draft.add_tensor(draft.name("target"), np.zeros(self.size, np.int32))
        pointer, index, keywords = self._draw_access(tensor, tile)
        if draft.chance(0.5):
            draft.write(f"tl.store({pointer}, {index.to(dtypes.int32)} + 1{keywords})")
        else:
            value = self.expressions.draw(tile, 1).to(dtypes.int32)
            draft.write(f"tl.atomic_add({pointer}, {value}{keywords})")

    def _write_slot_access(self) -> None:
        """Writes one slot of a shared buffer, and reads one in another order."""
        draft, expressions = self.draft, self.expressions
        if self.ring is None:
            self.ring = Expression("ring", draft.pick(dtypes.INTEGERS), True)
            draft.head += [
                f"ring = tl.local_alloc(({SLOTS}, BLOCK), {self.ring.dtype})",
                f"for slot in tl.static_range({SLOTS}):",
                "    tl.store(tl.local_ptr(ring, (slot, lane)), lane + 9 * slot)",
            ]

        def point(column: str) -> str:
            slot = f"{expressions.draw(False, 1)} & {SLOTS - 1}"
            forms = [f"ring.slot({slot}), ({column},)", f"ring, ({slot}, {column})"]
            return f"tl.local_ptr({draft.pick(forms)})"

        draft.write(f"tl.store({point('lane')}, {expressions.draw(True, 1)})")
        column = f"{self._draw_index(True)[0]} & (BLOCK - 1)"
        self.observe(self.define(self.ring._replace(text=f"tl.load({point(column)})")))
