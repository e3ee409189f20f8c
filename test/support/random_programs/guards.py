"""Loops whose tiles are gathered or scattered through tables, many of which hold bad entries.

Each index is formed from its entry by signed sums and products alone. So the model knows just
which elements overflow, as well as which are outside, and predicts all that a faulting launch does.
"""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from .model import dtypes
from .model.dtypes import DType
from .program import Draft, Program

ELEMENTS = [dtypes.int32, dtypes.float32, dtypes.float16, dtypes.int8, dtypes.int64]
ENTRIES = {dtypes.int32: 5, dtypes.int64: 3, dtypes.int16: 1, dtypes.uint8: 1, dtypes.uint32: 1}


class Guards:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.multiplies = draft.chance(0.25)
        sides = [16, 32, 64] + [128] * draft.large
        self.height = draft.pick(sides if self.multiplies else [1, 4, 8, 24, *sides])
        self.width = draft.pick(sides if self.multiplies else [1, 4, 8, 48, *sides])
        self.trips = draft.pick([1, 2, 3, 5])
        #: The rows of each tensor that is indexed.
        self.rows = self.height * draft.pick([2, 4])
        self.bad_chance = draft.pick([0, 0.5, 0.9])
        #: By how much a size misses a whole tile. Only whole vectors are copied through a ring.
        self.misfits = [0, 0, 0, 16] + [1, 3, 4] * draft.chance(0.5)
        #: The lines that end the loop's body.
        self.advances: list[str] = []

    def write_program(self) -> Program:
        draft, shape = self.draft, (self.height, self.width)
        draft.head += [f"i, j = tl.arange(0, {self.height}), tl.arange(0, {self.width})"]
        draft.head += [f"total = tl.zeros({shape}, tl.float32)"]
        draft.add_number("trips", self.trips * draft.chance(0.95), constant=draft.chance(0.3))
        draft.head += ["step = pid * 0"]
        if self.trips == 1 and draft.chance(0.7):
            self._write_body()
        elif draft.chance(0.1):
            self.advances.append("step += 1")
            with draft.nest("while step < trips:"):
                self._write_body()
        else:
            stages = draft.pick(["", "", ", num_stages=2", ", num_stages=4"])
            with draft.nest(f"for step in tl.range(trips{stages}):"):
                self._write_body()
        draft.add_tensor("out", np.zeros((draft.blocks, *shape), np.float32))
        place = f"(pid * {self.height} + i[:, None]) * {self.width} + j[None, :]"
        draft.write(f"tl.store(out + {place}, total)")
        program = draft.finish(
            num_warps=draft.pick([1, 1, 2, 4]), num_stages=draft.pick([1, 2, 3, 3])
        )
        return replace(program, overflows_fault=True)

    def _write_body(self) -> None:
        draft = self.draft
        if self.multiplies:
            self._write_product()
        writers = {self._write_gather: 3, self._write_scatter: 1, self._write_atomic: 1}
        writers |= {self._write_two_loads: 1, self._write_narrow_gather: 1}
        for _ in range(draft.pick([0, 0, 1] if self.multiplies else [1, 1, 2])):
            with draft.nest("if step != 1:") if draft.chance(0.1) else nullcontext():
                draft.pick(writers)()
        for line in self.advances:
            draft.write(line)

    def _write_gather(self) -> None:
        self.draft.write(f"total += {self._load(self.draft.pick(ELEMENTS))}.to(tl.float32)")

    def _write_two_loads(self) -> None:
        """They share a test of their indices, but not a mask."""
        pointer, keywords = self._point("source", dtypes.float32)
        name = self.draft.define("pointers", pointer)
        other = self._draw_mask(self.draft.pick(["i[:, None] - 1", "2 - i[:, None]"]))
        other += ", guarded=True" * ("guarded" in keywords)
        self.draft.write(f"total += tl.load({name}{keywords}) * 3 + tl.load({name}{other})")

    def _write_narrow_gather(self) -> None:
        """A narrow offset for each element, from a scalar that moves."""
        draft, dtype = self.draft, self.draft.pick(dtypes.SIGNED[:3])
        offsets = draft.numbers.integers(-8, 100, (self.height, self.width)).astype(dtype.storage)
        if draft.chance(self.bad_chance):
            offsets.flat[draft.random.randrange(offsets.size)] = draft.pick([-9, *dtype.limits])
        table = draft.add_tensor(draft.name("table"), offsets)
        loaded = f"tl.load({table} + i[:, None] * {self.width} + j[None, :])"
        name = draft.define("offsets", loaded, in_head=draft.chance(0.7))
        start = self._look_up("step", self.trips, 4, 8, in_head=False)
        source = draft.add_tensor(draft.name("source"), np.arange(132, dtype=np.float32))
        draft.write(f"total += tl.load({source} + {start} * 8 + 8 + {name}{self._draw_mask(name)})")

    def _write_product(self) -> None:
        factor = f"((j[:, None] + 3 * j[None, :]) % 4).to({dtypes.float16})"
        factor = self.draft.define("factor", factor, in_head=True)
        self.draft.write(f"total = tl.dot({self._load(dtypes.float16)}, {factor}, total)")

    def _write_scatter(self) -> None:
        """Rows that meet store equal values."""
        pointer, keywords = self._point("target", self.draft.pick(ELEMENTS))
        self.draft.write(f"tl.store({pointer}, j[None, :] % 50 + i[:, None] * 0 + 9{keywords})")

    def _write_atomic(self) -> None:
        pointer, keywords = self._point("sums", self.draft.pick(ELEMENTS[:2]))
        self.draft.write(f"tl.atomic_add({pointer}, j[None, :] + i[:, None] + 1{keywords})")

    def _load(self, dtype: DType) -> str:
        pointer, keywords = self._point("source", dtype)
        other = ", other=5" * ("mask=" in keywords and self.draft.chance(0.4))
        return f"tl.load({pointer}{keywords}{other})"

    def _look_up(self, at: str, length: int, extent: int, scale: int, in_head: bool) -> str:
        """Entries below `extent`, which their access multiplies by `scale`."""
        draft = self.draft
        dtype = draft.pick({x: weight for x, weight in ENTRIES.items() if x.holds(extent)})
        entries = draft.numbers.integers(0, extent, length).astype(dtype.storage)
        # The last of these land inside again if they are scaled in 32 bits, or in 64.
        bad = [-1, extent, extent, -extent, 2**20, *dtype.limits]
        bad += [-(-(2**bits) // scale) + 1 for bits in (32, 32, 64)]
        for _ in range(draft.pick([1, 1, 3]) * draft.chance(self.bad_chance)):
            place = draft.pick([0, length - 1, draft.random.randrange(length)])
            entries[place] = draft.pick([x for x in bad if dtype.holds(x)])
        if length > 1 and draft.chance(0.04):
            entries = entries[:-1]
        table = draft.add_tensor(draft.name("table"), entries)
        casts = [".to(tl.int64)", ".to(tl.int32)" * (dtype.bits < 32 or not dtype.is_signed)]
        return draft.define("entry", f"tl.load({table} + {at}){draft.pick(casts)}", in_head)

    def _draw_rows(self, pitch: int, moves: bool) -> str:
        """The row of each of a tile's rows. It is known before the loop unless it `moves`."""
        draft, height = self.draft, self.height
        step, trips = ("step", self.trips) if moves else ("pid", draft.blocks)
        source = draft.pick({"rows": 3, "page": 3, "pages": 2, "twice": 1, "counter": 1})
        if source == "counter":
            return f"({step} * {height} + i)"
        if source == "rows":
            at = f"{step} * {height} + i"
            return self._look_up(at, trips * height, self.rows, pitch, not moves)
        if source == "pages" and height % 4 == 0:
            at = f"({step} * {height} + i) // 4"
            page = self._look_up(at, trips * height // 4, self.rows // 4, 4 * pitch, not moves)
            return f"({page} * 4 + i % 4)"
        if source == "twice":
            step, trips = self._look_up(step, trips, 4, 1, not moves), 4
        page = self._look_up(step, trips, self.rows // height, height * pitch, not moves)
        return f"({page} * {height} + i)"

    def _draw_mask(self, rows: str) -> str:
        draft, tests = self.draft, []
        limits = {"step": self.trips, "i[:, None]": self.height, "j[None, :]": self.width}
        for position, extent in limits.items():
            if draft.chance(0.25):
                cut = draft.pick(self.misfits if position.startswith("j") else [0, 1, 1, 3])
                limit = max(extent - cut, 1)
                tests.append(f"({position} < {draft.add_number(draft.name('limit'), limit)})")
        if draft.chance(0.2):
            tests.append(f"({rows} >= 0)")
        if draft.chance(0.1):
            tests.append(f"((i[:, None] + j[None, :] + step) % {draft.pick([2, 3])} != 0)")
        return f", mask={' & '.join(tests)}" if tests else ""

    def _point(self, stem: str, dtype: DType) -> tuple[str, str]:
        """A tile of pointers into a new tensor, and the keywords of the access."""
        draft, width = self.draft, self.width
        spelling = draft.pick({"flat": 4, "summed": 3, "based": 2, "advanced": 2, "shaped": 2})
        moves = spelling != "advanced" and draft.chance(0.7)
        pitch = width * (1 if moves else self.trips) + draft.pick(self.misfits)
        data = draft.numbers.integers(-2, 3, (self.rows, pitch)).astype(dtype.storage)
        rows = f"{self._draw_rows(pitch, moves)}[:, None]"
        columns = "j[None, :]" if moves else f"(step * {width} + j[None, :])"
        keywords = self._draw_mask(rows)
        if spelling == "shaped":
            data = np.ascontiguousarray(data[:, : max(pitch - draft.pick(self.misfits), 1)])
            tensor = draft.add_tensor(draft.name(stem), data)
            return f"tl.global_ptr({tensor}, ({rows}, {columns}))", f"{keywords}, guarded=True"

        data = data.reshape(-1)[: max(data.size - draft.pick(self.misfits), 1)]
        tensor = draft.add_tensor(draft.name(stem), data)
        if spelling == "based":
            # The rows run backwards from the last.
            last = draft.add_number(draft.name("last"), (self.rows - 1) * pitch)
            tensor, pitch = f"{tensor} + {last}", -pitch
        starts = f"{rows} * {draft.add_number(draft.name('pitch'), pitch, draft.chance(0.5))}"
        if spelling == "advanced":
            pointers = draft.define("pointers", f"{tensor} + {starts} + j[None, :]", in_head=True)
            self.advances.append(f"{pointers} += {width}")
            return pointers, keywords
        offsets = f"{starts} + {columns}"
        return f"{tensor} + {f'({offsets})' if spelling == 'summed' else offsets}", keywords
