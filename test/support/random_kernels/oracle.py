"""Runs a program as the dialect defines it: block after block, and op after op over whole tiles.

An element that leaves its buffer is skipped, as a guard would skip it, and unwritten shared memory
reads as zeros. Both are noted in the prediction.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .arithmetic import BINARY, COMBINERS, PREDICATES, convert, identity
from .ir import DTYPES, DYNAMIC, Array, Block, BufferType, Op, Program, Shape, Type, Value
from .memory import AmbiguousError, Buffer, Storage

MAX_RANK = 3
MAX_TRIPS = 200
#: A buffer's number and its indices, the last of them last.
POINTER = np.dtype([("buffer", np.int64), ("indices", np.int64, MAX_RANK)])


@dataclass
class Prediction:
    #: Each argument after the launch.
    arguments: list[Array] = field(default_factory=list)
    #: The tags of the faults that happen; the host hears of any one of them.
    faults: set[str] = field(default_factory=set)
    #: An access that is not `{guarded}` left its buffer, so the kernel must not compile.
    leaves_bounds: bool = False
    reads_unwritten: bool = False


class BlockEndedError(Exception):
    """An assert or a view failed."""


def predict(program: Program) -> Prediction:
    return Oracle(program).launch()


class Oracle:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.prediction = Prediction()
        #: An array for each value; for a buffer, its number.
        self.values: dict[Value, Any] = {}
        self.buffers: list[Buffer] = []
        self.block = 0
        self.position: Shape = ()

    @np.errstate(all="ignore")
    def launch(self) -> Prediction:
        finals = []
        for argument in self.program.arguments:
            data = self.values[argument.value] = argument.data
            if isinstance(argument.value.type, BufferType):
                storage = Storage(data)
                self.values[argument.value] = self.add(Buffer(storage, data.dtype, data.shape))
                data = storage.bytes.view(data.dtype).reshape(data.shape)
            finals.append(data)
        for block, position in enumerate(itertools.product(*map(range, self.program.grid))):
            self.block, self.position = block, position
            try:
                self.run(self.program.body, [])
            except BlockEndedError:
                continue
        self.prediction.arguments = finals
        return self.prediction

    def add(self, buffer: Buffer) -> int:
        self.buffers.append(buffer)
        return len(self.buffers) - 1

    def run(self, block: Block, arguments: list[Any]) -> list[Any]:
        self.values.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops:
            operands = [self.values[value] for value in op.operands]
            name = op.name.partition(".")[2]
            if op.name.startswith("arith."):
                results = [self.compute(name, op, *operands)]
            else:
                results = getattr(self, f"run_{name}")(op, *operands)
            for value, result in zip(op.results, results, strict=True):
                self.values[value] = result if value.type.space else _as(value.type, result)
        return [self.values[value] for value in block.yields]

    def compute(self, name: str, op: Op, *operands: Array) -> Any:
        type = op.results[0].type
        if name == "constant":
            return np.full(type.shape, op.attributes["value"])
        if name == "select":
            return np.where(operands[0], operands[1], operands[2])
        if name.startswith("cmp"):
            return PREDICATES[op.attributes["predicate"]](*operands)
        if name in BINARY:
            return BINARY[name](*operands)
        return convert(name, operands[0], DTYPES[type.element])

    # Control flow.

    def run_if(self, op: Op, condition: Array) -> list[Any]:
        return self.run(op.regions[0 if condition else 1], [])

    def run_call(self, op: Op) -> list[Any]:
        return self.run(op.regions[0], [])

    def run_for(self, op: Op, begin: Array, end: Array, step: Array, *initial: Any) -> list[Any]:
        if step <= 0 or len(trips := range(int(begin), int(end), int(step))) > MAX_TRIPS:
            raise AmbiguousError("a loop runs too long")
        carried = list(initial)
        for counter in trips:
            carried = self.run(op.regions[0], [np.array(counter, begin.dtype), *carried])
        return carried

    def run_while(self, op: Op, *initial: Any) -> list[Any]:
        carried = list(initial)
        for _ in range(MAX_TRIPS):
            again, *carried = self.run(op.regions[0], carried)
            if not again:
                return carried
            carried = self.run(op.regions[1], carried)
        raise AmbiguousError("a loop runs too long")

    def run_require(self, op: Op, condition: Array) -> list[Any]:
        if not condition:
            raise AmbiguousError("the launch is not valid")
        return []

    def run_assert(self, op: Op, condition: Array) -> list[Any]:
        if not condition.all():
            self.prediction.faults.add("assert")
            raise BlockEndedError
        return []

    def run_barrier(self, op: Op) -> list[Any]:
        return []

    # Launch values and tiles.

    def run_program_id(self, op: Op) -> list[Any]:
        return [self.position[op.attributes["axis"]]]

    def run_num_programs(self, op: Op) -> list[Any]:
        return [self.program.grid[op.attributes["axis"]]]

    def run_dim(self, op: Op, buffer: int) -> list[Any]:
        return [self.buffers[buffer].shape[op.attributes["dimension"]]]

    def run_iota(self, op: Op) -> list[Any]:
        shape = op.results[0].type.shape
        return [np.arange(math.prod(shape)).reshape(shape)]

    def run_broadcast(self, op: Op, source: Array) -> list[Any]:
        return [np.broadcast_to(source, op.results[0].type.shape)]

    run_splat = run_broadcast

    def run_reshape(self, op: Op, source: Array) -> list[Any]:
        return [source.reshape(op.results[0].type.shape)]

    def run_transpose(self, op: Op, source: Array) -> list[Any]:
        return [source.transpose(op.attributes["permutation"])]

    def run_extract(self, op: Op, source: Array) -> list[Any]:
        axis, start, step = (op.attributes[name] for name in ("axis", "start", "step"))
        return [source.take(start + step * np.arange(op.results[0].type.shape[axis]), axis)]

    def run_reduce(self, op: Op, *inputs: Array) -> list[Any]:
        return [x.take(-1, op.attributes["axis"]) for x in self.run_scan(op, *inputs)]

    def run_scan(self, op: Op, *inputs: Array) -> list[Any]:
        axis, kind = op.attributes["axis"], op.attributes.get("kind")
        direction = -1 if op.attributes.get("reverse") else 1
        rows = [np.moveaxis(x, axis, 0)[::direction].copy() for x in inputs]
        for step in (1 << bit for bit in range((len(rows[0]) - 1).bit_length())):
            pairs = [x[:-step] for x in rows] + [x[step:] for x in rows]
            combined = [COMBINERS[kind](*pairs)] if kind else self.run(op.regions[0], pairs)
            for x, later in zip(rows, combined, strict=True):
                x[step:] = later
        if op.attributes.get("exclusive"):
            rows[0] = np.roll(rows[0], 1, axis=0)
            rows[0][0] = identity(op.attributes["kind"], rows[0].dtype)
        return [np.moveaxis(x[::direction], 0, axis) for x in rows]

    def run_dot(self, op: Op, a: Array, b: Array, c: Array) -> list[Any]:
        a = a.T if op.attributes["transpose_a"] else a
        b = b.T if op.attributes["transpose_b"] else b
        return [c + a.astype(c.dtype) @ b.astype(c.dtype)]

    # Buffers and pointers.

    def run_local_alloc(self, op: Op) -> list[Any]:
        type = op.results[0].type
        blank = np.zeros(type.shape, DTYPES[type.element])
        return [self.add(Buffer(Storage(blank, written=False), blank.dtype, type.shape))]

    def run_workspace(self, op: Op, *extents: Array) -> list[Any]:
        result = op.results[0]
        if result in self.values:
            return [self.values[result]]
        zeros = np.zeros(_resolve(result.type, extents), DTYPES[result.type.element])
        return [self.add(Buffer(Storage(zeros), zeros.dtype, zeros.shape))]

    def run_view(self, op: Op, number: int, offset: Array, *extents: Array) -> list[Any]:
        source, type = self.buffers[number], op.results[0].type
        assert isinstance(type, BufferType)
        skipped = int(offset) * source.dtype.itemsize
        dtype, shape = DTYPES[type.element], _resolve(type, extents)
        view = Buffer(source.storage, dtype, shape, type.strides, source.begin + skipped)
        if min(skipped, *shape) < 0 or skipped + view.count_bytes() > source.count_bytes():
            self.prediction.faults.add("out-of-bounds")
            raise BlockEndedError
        if view.begin % (op.attributes.get("align") or dtype.itemsize):
            self.prediction.faults.add("misaligned-vector")
            raise BlockEndedError
        return [self.add(view)]

    def run_global_ptr(self, op: Op, buffer: int, *indices: Array) -> list[Any]:
        pointers = np.zeros(op.results[0].type.shape, POINTER)
        pointers["buffer"] = buffer
        for position, index in enumerate(indices, start=-len(indices)):
            pointers["indices"][..., position] = index
        return [pointers]

    run_local_ptr = run_global_ptr

    def run_addptr(self, op: Op, pointers: Array, offset: Array) -> list[Any]:
        moved = pointers.copy()
        moved["indices"][..., -1] += offset
        return [moved]

    # Accesses.

    def resolve(self, op: Op, pointers: Array) -> Iterator[tuple[Buffer, Array, Array]]:
        """For each buffer that is accessed: the numbers of the elements, and their bytes."""
        flat, enabled = pointers.reshape(-1), self.get_optional(op, "mask", default=True)
        for number in np.unique(flat["buffer"][enabled]):
            buffer = self.buffers[number]
            elements = np.flatnonzero(enabled & (flat["buffer"] == number))
            indices = flat["indices"][elements, -len(buffer.shape) :]
            inside = buffer.contains(indices)
            if not inside.all():
                self.prediction.faults.add("out-of-bounds")
                self.prediction.leaves_bounds |= not op.attributes.get("guarded")
            yield buffer, elements[inside], buffer.locate(indices[inside])

    def get_optional(self, op: Op, word: str, default: Any) -> Any:
        value = self.values[op.optional[word]] if word in op.optional else default
        return np.broadcast_to(value, op.operands[0].type.shape).flatten()

    def run_load(self, op: Op, pointers: Array) -> list[Any]:
        result = _as(op.results[0].type, self.get_optional(op, "other", default=0))
        for buffer, elements, where in self.resolve(op, pointers):
            buffer.storage.note_read(where, self.block)
            self.prediction.reads_unwritten |= not buffer.storage.written[where].all()
            result[elements] = buffer.read(where)
        return [result.reshape(pointers.shape)]

    def run_store(self, op: Op, pointers: Array, values: Array) -> list[Any]:
        for buffer, elements, where in self.resolve(op, pointers):
            buffer.storage.note_write(where, self.block)
            buffer.write(where, values.reshape(-1)[elements])
        return []

    def clip(self, buffer: Buffer, origin: tuple[Array, ...], box: Shape) -> tuple[Array, Array]:
        """Which elements of a box are inside the buffer, and their bytes."""
        indices = np.indices(box).reshape(len(box), -1).T + np.array(origin)
        inside = buffer.contains(indices)
        return inside, buffer.locate(indices[inside])

    def run_descriptor_load(self, op: Op, number: int, *origin: Array) -> list[Any]:
        buffer, box = self.buffers[number], op.results[0].type.shape
        inside, where = self.clip(buffer, origin, box)
        buffer.storage.note_read(where, self.block)
        result = np.zeros(len(inside), buffer.dtype)
        result[inside] = buffer.read(where)
        return [result.reshape(box)]

    def run_descriptor_store(self, op: Op, number: int, *operands: Array) -> list[Any]:
        buffer, origin, values = self.buffers[number], operands[:-1], operands[-1]
        if min(map(int, origin)) < 0:
            self.prediction.faults.add("out-of-bounds")
            raise BlockEndedError
        inside, where = self.clip(buffer, origin, values.shape)
        buffer.storage.note_write(where, self.block)
        buffer.write(where, values.reshape(-1)[inside])
        return []

    def run_atomic(self, op: Op, pointers: Array, values: Array) -> list[Any]:
        """Applies the elements in order. The generator uses only what any order would give."""
        values, expected = values.reshape(-1), self.get_optional(op, "expected", default=0)
        old = np.zeros_like(values)
        combine: Callable[[Array, Array], Array] | None = COMBINERS.get(op.attributes["kind"])
        for buffer, elements, where in self.resolve(op, pointers):
            self.prediction.reads_unwritten |= not buffer.storage.written[where].all()
            if not op.attributes.get("across_blocks"):
                buffer.storage.note_write(where, self.block)
            for turn in _take_turns(where[:, 0]):
                if op.attributes.get("distinct") and len(turn) < len(elements):
                    raise AmbiguousError("the order of an atomic's elements shows")
                these = elements[turn]
                old[these] = buffer.read(where[turn])
                if combine:
                    new = combine(old[these], values[these])
                else:
                    new = np.where(old[these] == expected[these], values[these], old[these])
                buffer.write(where[turn], new.astype(values.dtype))
        return [old.reshape(pointers.shape)]


def _take_turns(addresses: Array) -> Iterator[Array]:
    """The positions of each address's first occurrence, then of its second, and so on."""
    order = np.argsort(addresses, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(addresses[order], addresses[order])
    for rank in range(ranks.max(initial=-1) + 1):
        yield order[ranks == rank]


def _as(type: Type, result: Any) -> Array:
    return np.asarray(result).astype(DTYPES[type.element], copy=False)


def _resolve(type: Type, extents: tuple[Array, ...]) -> Shape:
    given = iter(extents)
    return tuple(int(next(given)) if extent == DYNAMIC else extent for extent in type.shape)
