"""Loads and stores of the matrices of a product, in each spelling that kernels use."""

from dataclasses import dataclass

import numpy as np

from .model import dtypes
from .model.dtypes import DType
from .program import Draft
from .tables import add_table

Shape = tuple[int, int]
TABLE_TYPES = [dtypes.int32, dtypes.int32, dtypes.int64, dtypes.int16, dtypes.uint8, dtypes.uint32]


@dataclass
class _Axis:
    """One axis of a matrix in memory, along which a tile of `tile` elements lies."""

    tile: int
    extent: int
    #: The parameter that holds the extent.
    limit: str
    #: Where the tile begins in the first iteration, and how far each iteration moves it.
    first: str
    stride: int
    is_ragged: bool

    @property
    def origin(self) -> str:
        terms = [self.first, f"step * {self.stride}" if self.stride else ""]
        return " + ".join(filter(None, terms)) or "0"

    def spell_indices(self, origin: str) -> str:
        positions = f"tl.arange(0, {self.tile})"
        return positions if origin in ("", "0") else f"{origin} + {positions}"


class Transfers:
    """Writes accesses inside a loop over `step`. What comes before the loop goes in the head."""

    def __init__(self, draft: Draft, iterations: int) -> None:
        self.draft, self.iterations = draft, iterations
        #: The lines that end the loop's body.
        self.advances: list[str] = []
        # Most kernels keep to one spelling, and only then are they free of guards and masks.
        self.spellings = {"flat": 3, "advanced": 2, "proved": 1, "descriptor": 2, "carried": 0.5}
        if draft.chance(0.5):
            self.spellings = {draft.pick(self.spellings): 1}
        self.table_chance = draft.pick([0, 0, 0.6])
        self.ragged_chance = draft.pick([0, 0, 0.5])

    def _draw_axis(self, tile: int, per_block: bool, moves: bool) -> _Axis:
        draft = self.draft
        share = tile * (self.iterations if moves else 1)
        cuts = [1, 3, 8, 16] if tile > 16 else [1, 8]
        cut = draft.pick(cuts) if draft.chance(self.ragged_chance) else 0
        extent = share * (draft.blocks if per_block else 1) - cut
        limit = draft.add_number(draft.name("extent"), extent, constant=draft.chance(0.3))
        first = f"pid * {share}" if per_block else ""
        return _Axis(tile, extent, limit, first, tile * moves, bool(cut) or draft.chance(0.1))

    def load(self, shape: Shape, dtype: DType, in_loop: bool) -> str:
        """An expression for a tile of small integers, which may lie transposed in memory."""
        draft = self.draft
        order = draft.pick({"plain": 5, ".T": 3, "strides": 1})
        rows, columns = shape if order == "plain" else shape[::-1]
        moving = draft.pick([0, 0, 1]) if in_loop else None
        axes = [
            self._draw_axis(rows, draft.chance(0.5), moving == 0),
            self._draw_axis(columns, False, moving == 1),
        ]
        data = draft.numbers.integers(-2, 3, [axis.extent for axis in axes]).astype(dtype.storage)
        spelling = draft.pick(self.spellings)
        if spelling in ("flat", "advanced", "carried") and draft.chance(0.02):
            data = data[:-1]
        tensor = draft.add_tensor(draft.name("matrix"), data, spelling != "descriptor")
        if spelling == "descriptor":
            box = self._describe(tensor, axes)
            origins = [axis.origin for axis in axes]
            if draft.chance(self.table_chance):
                origins[0] = f"{self._look_up_page(axes[0], in_loop)}.to(tl.int32)"
            return f"{box}.load(({', '.join(origins)})){'.T' * (order != 'plain')}"
        uses_table = draft.chance(self.table_chance)
        pointer, keywords = self._point(
            tensor, axes, spelling, in_loop, order == "strides", uses_table
        )
        other = ", other=0.0" * ("mask=" in keywords and dtype.is_float and draft.chance(0.5))
        return f"tl.load({pointer}{keywords}{other}){'.T' * (order == '.T')}"

    def store(self, value: str, shape: Shape, dtype: DType, in_loop: bool) -> None:
        draft = self.draft
        axes = [self._draw_axis(shape[0], True, in_loop), self._draw_axis(shape[1], False, False)]
        spelling = draft.pick(self.spellings)
        data = np.full([axis.extent for axis in axes], -7, dtype.storage)
        tensor = draft.add_tensor(draft.name("out"), data, spelling != "descriptor")
        if spelling == "descriptor":
            draft.write(f"{self._describe(tensor, axes)}.store(({axes[0].origin}, 0), {value})")
            return
        pointer, keywords = self._point(tensor, axes, spelling, in_loop)
        draft.write(f"tl.store({pointer}, {value}{keywords})")

    def _describe(self, tensor: str, axes: list[_Axis]) -> str:
        rows, columns = axes
        layout = f"({rows.limit}, {columns.limit}), ({columns.limit}, 1)"
        made = f"tl.make_tensor_descriptor({tensor}, {layout}, ({rows.tile}, {columns.tile}))"
        return self.draft.define("descriptor", made, in_head=True)

    def _look_up_page(self, axis: _Axis, in_loop: bool) -> str:
        """The first row of a tile, from a table of pages."""
        length = self.iterations if in_loop else self.draft.blocks
        table, _ = add_table(self.draft, length, max(axis.extent // axis.tile, 1), TABLE_TYPES[:3])
        page = f"tl.load({table} + {'step' if in_loop else 'pid'}) * {axis.tile}"
        return self.draft.define("page", page, in_head=not in_loop)

    def _look_up_rows(self, axis: _Axis, in_loop: bool) -> str:
        draft = self.draft
        if draft.chance(0.4):
            rows = axis.spell_indices(self._look_up_page(axis, in_loop))
            return draft.define("rows", rows, in_head=not in_loop)
        table, dtype = add_table(
            draft, -(-axis.extent // axis.tile) * axis.tile, axis.extent, TABLE_TYPES
        )
        rows = f"tl.load({table} + {axis.spell_indices(axis.origin)})"
        rows += ".to(tl.int32)" * (dtype.bits < 32)
        return draft.define("rows", rows, in_head=not axis.stride)

    def _point(
        self,
        tensor: str,
        axes: list[_Axis],
        spelling: str,
        in_loop: bool,
        transposed: bool = False,
        uses_table: bool = False,
    ) -> tuple[str, str]:
        """A tile of pointers, and the keywords of the access."""
        draft, pitch = self.draft, axes[1].limit
        spreads = ["[:, None]", "[None, :]"][:: -1 if transposed else 1]
        indices = []
        for axis, spread in zip(axes, spreads, strict=True):
            if uses_table and axis is axes[0]:
                name = self._look_up_rows(axis, in_loop)
            elif axis.stride and spelling == "carried":
                name = draft.define("at", axis.spell_indices(axis.first), in_head=True)
                self.advances.append(f"{name} += {axis.stride}")
            else:
                name = draft.define("at", axis.spell_indices(axis.origin), in_head=not axis.stride)
            indices.append(name + spread)
        tests = [f"({i} < {x.limit})" for i, x in zip(indices, axes, strict=True) if x.is_ragged]
        keywords = f", mask={' & '.join(tests)}" if tests else ""

        if spelling == "proved":
            draft.head.append(
                f"tl.require({tensor}.shape[0] == {axes[0].limit} and {tensor}.shape[1] == {pitch}"
                ", 'its shape')"
            )
            tests = [f"({i} >= 0) & ({i} < {x.limit})" for i, x in zip(indices, axes, strict=True)]
            if not uses_table and draft.chance(0.7):
                return (
                    f"tl.global_ptr({tensor}, ({', '.join(indices)}))",
                    f", mask={' & '.join(tests)}",
                )
            return f"tl.global_ptr({tensor}, ({', '.join(indices)}))", f"{keywords}, guarded=True"
        if spelling == "advanced" and in_loop and not uses_table:
            rows, columns = (
                f"({axis.spell_indices(axis.first)}){spread}"
                for axis, spread in zip(axes, spreads, strict=True)
            )
            name = draft.define("pointers", f"{tensor} + {rows} * {pitch} + {columns}", True)
            distance = f"{axes[0].stride} * {pitch}" if axes[0].stride else axes[1].stride
            self.advances.append(f"{name} += {distance}")
            return name, keywords
        offsets = f"{indices[0]} * {pitch} + {indices[1]}"
        return f"{tensor} + {f'({offsets})' if draft.chance(0.3) else offsets}", keywords
