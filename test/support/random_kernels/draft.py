"""A kernel while it is being drawn: its arguments, and the values and buffers in scope."""

import math
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from .builder import I32, Builder
from .ir import DTYPES, Argument, Array, Block, BufferType, Program, Shape, Type, Value

T = TypeVar("T")

ELEMENTS = {"i32": 10, "i8": 2, "i16": 2, "i64": 2, "f16": 1, "f32": 2, "f64": 1, "i1": 0.5}
WARPS = {1: 3, 2: 4, 4: 6, 8: 2, 16: 0.6, 32: 0.6}
#: A tile's elements over the block's threads.
FILLS = {1 / 32: 1, 1 / 8: 1, 1 / 2: 2, 1: 5, 2: 3, 4: 3, 8: 0.7}
MOST_ELEMENTS = 2048
#: What makes the tiles of an irregular kernel no powers of two. Some are split, and some padded.
ODD_FACTORS = {(3,): 4, (5,): 2, (7,): 2, (3, 3): 2, (3, 5): 1, (11,): 1, (5, 5): 1}


@dataclass(frozen=True)
class Extent:
    #: What it will be in the launch.
    size: int
    #: The kernel's i32 for it, if it is not static.
    value: Value | None = None

    @property
    def operand(self) -> Value | int:
        return self.value or self.size


@dataclass
class Buffer:
    value: Value
    #: Those of the dimensions that follow `prefix`.
    extents: list[Extent]
    #: Leading indices that keep each block to a part of its own.
    prefix: list[Value] = field(default_factory=list)
    writable: bool = True
    align: int | None = None
    is_view: bool = False

    @property
    def element(self) -> str:
        return self.value.type.element


@dataclass
class Scope:
    values: list[Value] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)


class Draft(Builder):
    def __init__(self, key: str, *, irregular: bool = False) -> None:
        super().__init__()
        self.random = random.Random(key)
        self.bits = np.random.RandomState(self.random.getrandbits(32))
        self.warps = self.choose(WARPS)
        self.axis = self.choose({0: 6, 1: 1, 2: 1})
        self.blocks = self.choose({1: 3, 2: 3, 3: 1})
        self.odd_factors: tuple[int, ...] = self.choose(ODD_FACTORS) if irregular else ()
        self.sizes = [self._draw_size() for _ in range(2)]
        self.elements = [self.choose(ELEMENTS) for _ in range(2)]
        self.arguments: list[Argument] = []
        #: The start of the kernel, where launch values and `require`s go.
        self.prologue = Block()
        self.scopes = [Scope()]
        self.unused: set[Value] = set()
        #: Loop counters in scope, each with a number that it stays below.
        self.counters: list[tuple[Value, int]] = []
        #: How many chances of a mistake to pass up before making one; negative for never.
        self.chances = self.random.randrange(6) if self.chance(0.3) else -1
        self.safe = True
        with self.inside(self.prologue):
            self.block_id = self.make("kernel.program_id", [], I32, axis=self.axis)
            self.block_count = self.make("kernel.num_programs", [], I32, axis=self.axis)

    def finish(self, name: str, flags: list[str]) -> Program:
        grid = tuple(self.blocks if axis == self.axis else 1 for axis in range(3))
        body = Block(ops=self.prologue.ops + self.block.ops)
        return Program(name, self.warps, grid, self.arguments, body, self.safe, flags)

    # Choices.

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def choose(self, weights: Mapping[T, float]) -> T:
        return self.random.choices(list(weights), list(weights.values()))[0]

    def slip(self) -> bool:
        """Whether to make the kernel's one mistake here."""
        self.chances -= 1
        self.safe &= self.chances != -1
        return self.chances == -1

    def _draw_size(self) -> int:
        size, odd = int(self.warps * 32 * self.choose(FILLS)), count(self.odd_factors)
        return max(min(size, MOST_ELEMENTS) // round_up(odd), 1) * odd

    def shrink_extent(self, extent: int) -> int:
        """In an irregular kernel, often some eighths less."""
        if not self.odd_factors or self.chance(0.4):
            return extent
        return max(extent * self.random.randint(5, 7) // 8 - self.chance(0.2), 1)

    def draw_element(self) -> str:
        return self.random.choice(self.elements)

    def draw_shape(self, rank: int | None = None, size: int | None = None) -> Shape:
        size = size or self.random.choice(self.sizes)
        rank = self.choose({0: 1, 1: 8, 2: 4, 3: 0.5}) if rank is None else rank
        bits = (size & -size).bit_length()
        edges = [0, *sorted(self.random.randrange(bits) for _ in range(rank - 1)), bits - 1]
        shape = [1 << edges[d + 1] - edges[d] for d in range(rank)]
        odd = size >> bits - 1
        while shape and odd > 1:
            factor = next(n for n in range(3, odd + 1) if odd % n == 0)
            shape[self.random.randrange(rank)] *= factor
            odd //= factor
        return tuple(shape)

    def draw_length(self, near: int) -> int:
        """An extent that is exact, generous, a multiple of four, or odd."""
        odd = self.random.randint(near // 2 + 1, 2 * near + 1)
        return self.choose({near: 3, 2 * near: 2, odd: 3, (odd + 3) & ~3: 1})

    def draw_data(self, element: str, shape: Shape) -> Array:
        """Integers of any size, and floats that are small whole numbers."""
        if element.startswith("f") or element == "i1" or self.chance(0.3):
            numbers = self.bits.randint(
                0 if element == "i1" else -9, 2 if element == "i1" else 99, shape
            )
        else:
            numbers = self.bits.randint(-(2**63), 2**63 - 1, shape, np.int64)
        return np.asarray(numbers).astype(DTYPES[element])

    # Arguments and launch values.

    def add_argument(self, stem: str, type: Type, data: Array, align: int | None = None) -> Value:
        self.arguments.append(Argument(self.name(type, stem), data, align))
        return self.arguments[-1].value

    def measure(self, buffer: Value, dimension: int) -> Value:
        with self.inside(self.prologue):
            return self.make("kernel.dim", [buffer], I32, dimension=dimension)

    def require(self, predicate: str, left: Value | int, right: Value | int) -> None:
        with self.inside(self.prologue):
            holds = self.compare(predicate, left, right)
            self.emit("kernel.require", [holds], message="the launch is as drawn")

    def add_table(self, stem: str, data: Array, element: str) -> Value:
        """A buffer argument with a static shape."""
        type = BufferType(element, data.shape, "global")
        return self.add_argument(stem, type, data.astype(DTYPES[element]), 16)

    # Scopes.

    @contextmanager
    def region(self, *types: Type) -> Iterator[Block]:
        self.scopes.append(Scope())
        counters = [*self.counters]
        with self.inside(Block([self.name(type, "b") for type in types])) as block:
            yield block
        self.counters = counters
        self.scopes.pop()

    def offer(self, *values: Value) -> None:
        """Lets later statements use the values. Those that none does are written out."""
        self.scopes[-1].values += values
        self.unused.update(values)

    def get_values(self) -> list[Value]:
        return [value for scope in self.scopes for value in scope.values]

    def get_buffers(self) -> list[Buffer]:
        return [buffer for scope in self.scopes for buffer in scope.buffers]

    def take(self, candidates: list[Value]) -> Value:
        """One of them; more likely one that is recent or not yet used."""
        weights = {x: (n + 1) * (4 if x in self.unused else 1) for n, x in enumerate(candidates)}
        value = self.choose(weights)
        self.unused.discard(value)
        return value


def count(shape: Shape) -> int:
    return math.prod(shape)


def round_up(number: int) -> int:
    """To a power of two."""
    return 1 << max(number - 1, 0).bit_length()
