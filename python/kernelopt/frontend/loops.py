"""Run-time loops, and the search for the values that they carry.

A loop must name what it carries before its body is lowered, yet only lowering shows
what the body changes: an assignment may stand under a constexpr that is false. So
the first attempt carries every run-time value of a variable that the body assigns,
and the body is lowered again whenever the guess proves wrong. Carrying too much
would hide from the prover that a pointer or a bound stays the same.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from kernelopt.frontend import dtypes, ranges
from kernelopt.frontend.branches import (
    become,
    can_become,
    is_same,
    spell_operands,
    to_condition,
)
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert, promote
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.structures import Unavailable, flatten, get_outline, unflatten
from kernelopt.frontend.values import Number, Value, tensor, to_tensor

Variables = dict[str, Any]

#: A variable, and the position of a leaf in it.
_Slot = tuple[str, int]


class _Carried:
    """The current guess at what one loop carries."""

    def __init__(self, variables: Variables, assigned: Iterable[str]) -> None:
        self._variables = variables
        self._before = dict(variables)
        self._assigned = list(assigned)
        self._line = get_builder().location.line
        self._live = [name for name in self._assigned if name in variables]
        self._initial: dict[_Slot, tensor] = {
            (name, position): leaf
            for name in self._live
            for position, leaf in enumerate(flatten(variables[name]))
            if isinstance(leaf, tensor)
        }
        #: Seen to change, and so never dropped again: this ends the search.
        self._pinned: set[_Slot] = set()

    @property
    def initial(self) -> list[tensor]:
        return list(self._initial.values())

    def bind(self) -> list[tensor]:
        """Resets the variables, with a new name for each carried value."""
        fresh = {}
        for slot, like in self._initial.items():
            fresh[slot] = tensor(get_builder().make_name(), like.dtype, like.dims)
            fresh[slot].guarded = like.guarded
        self._variables.clear()
        self._variables.update(self._before)
        for name in self._live:
            leaves = enumerate(flatten(self._before[name]))
            self._variables[name] = unflatten(
                self._before[name], (fresh.get((name, at), x) for at, x in leaves)
            )
        self._entry = dict(self._variables)
        return list(fresh.values())

    def confirm(self) -> bool:
        """Whether the guess fits the body just lowered. If not, it is revised."""
        verdicts = [self._confirm_variable(name) for name in self._live]
        return all(verdicts)

    def _confirm_variable(self, name: str) -> bool:
        entry, final = self._entry[name], self._variables[name]
        if isinstance(entry, Unavailable):
            return True
        if get_outline(entry) != get_outline(final):
            return self._abandon(name)
        holds = True
        pairs = zip(flatten(entry), flatten(final), strict=True)
        for position, (old, new) in enumerate(pairs):
            slot = (name, position)
            if is_same(old, new):
                if slot in self._initial and slot not in self._pinned:
                    del self._initial[slot]
                    holds = False
                continue
            if isinstance(old, Number) and isinstance(new, tensor | Number):
                like = to_tensor(new)
                old = become(old, like) if can_become(old, like) else to_tensor(old)
            if not isinstance(old, tensor) or not can_become(new, old):
                return self._abandon(name)
            self._pinned.add(slot)
            holds &= slot in self._initial
            self._initial.setdefault(slot, old)
        return holds

    def _abandon(self, name: str) -> bool:
        """Leaves a variable out. That is an error only if something reads it."""
        final = self._variables[name]
        if not isinstance(final, Unavailable):
            final = Unavailable(
                f"is {self._before[name]!r} before the loop on line {self._line}, "
                f"but {final!r} after an iteration",
                "start it with its final type and shape, for instance by tl.zeros",
            )
        self._before[name] = final
        self._initial = {s: x for s, x in self._initial.items() if s[0] != name}
        return False

    def write_yield(self) -> None:
        values = [
            become(flatten(self._variables[name])[position], like)
            for (name, position), like in self._initial.items()
        ]
        get_builder().write(f"scf.yield{spell_operands(values)}")

    def finish(self, op: str) -> None:
        """Writes the loop, and binds the variables to its results."""
        names = ", ".join(result.ssa for result in self.bind())
        get_builder().perform(f"{names} = {op}" if names else op)
        for name in self._assigned:
            self._variables.setdefault(
                name,
                Unavailable(
                    f"is set only inside the loop on line {self._line}",
                    "give it a value before the loop",
                ),
            )


def _spell_bindings(arguments: list[tensor], initial: list[tensor]) -> str:
    pairs = zip(arguments, initial, strict=True)
    return f"({', '.join(f'{name.ssa} = {value.use()}' for name, value in pairs)})"


def _spell_types(values: list[tensor]) -> str:
    return f"({', '.join(value.mlir for value in values)})"


def _get_bounds(loop: ranges.range) -> tuple[tensor, tensor, tensor]:
    bounds = [to_tensor(bound) for bound in (loop.start, loop.end, loop.step)]
    widest = to_tensor(0)
    for bound in bounds:
        if bound.dims or not bound.dtype.is_int():
            raise SourceError(f"a loop's bounds must be scalar integers, not {bound}")
        widest = promote(widest, bound)[0]
    start, end, step = (convert(bound, widest.dtype) for bound in bounds)
    return start, end, step


def write_for(
    loop: ranges.range,
    variables: Variables,
    assigned: Iterable[str],
    lower_body: Callable[[tensor], None],
) -> None:
    builder = get_builder()
    location = builder.location
    start, end, step = _get_bounds(loop)
    dtype = start.dtype
    # scf.for compares as signed, which only a wider type makes right for uint32.
    counter_type = dtypes.int64 if dtype.is_int_unsigned() else dtype
    start, end = convert(start, counter_type), convert(end, counter_type)
    literal = to_tensor(loop.step).constant
    if literal == 0:
        raise SourceError("a loop's step must not be zero")
    descends = literal is not None and literal < 0
    step = convert(-literal if literal and descends else step, counter_type)

    carried = _Carried(variables, assigned)
    while True:
        body = builder.make_region()
        counter = tensor(builder.make_name(), counter_type)
        arguments = carried.bind()
        with builder.enter(body):
            lower_body(convert(start - (counter - end) if descends else counter, dtype))
        builder.location = location
        if carried.confirm():
            break
    with builder.enter(body):
        carried.write_yield()

    low, high = (end, start) if descends else (start, end)
    op = f"scf.for {counter.ssa} = {low.use()} to {high.use()} step {step.use()}"
    if arguments:
        bindings = _spell_bindings(arguments, carried.initial)
        op += f" iter_args{bindings} -> {_spell_types(arguments)}"
    stages = "" if loop.stages is None else f" {{kernel.stages = {max(loop.stages, 1):d}}}"
    carried.finish(f"{op} : {counter.mlir} {body}{stages}")


def write_while(
    variables: Variables,
    assigned: Iterable[str],
    lower_condition: Callable[[], Value],
    lower_body: Callable[[], None],
) -> None:
    builder = get_builder()
    location = builder.location
    carried = _Carried(variables, assigned)
    while True:
        body = builder.make_region()
        arguments = carried.bind()
        with builder.enter(body):
            lower_body()
        builder.location = location
        if carried.confirm():
            break
    with builder.enter(body):
        carried.write_yield()
    if arguments:
        declared = ", ".join(f"{each.ssa}: {each.mlir}" for each in arguments)
        body.lines.insert(0, f"{'  ' * (body.depth - 1)}^bb0({declared}):")

    test = builder.make_region()
    tested = carried.bind()
    with builder.enter(test):
        condition = to_condition(lower_condition())
        builder.write(f"scf.condition({condition.use()}){spell_operands(tested)}")
    builder.location = location
    bindings = _spell_bindings(tested, carried.initial) if tested else ""
    types = _spell_types(tested)
    carried.finish(f"scf.while {bindings} : {types} -> {types} {test} do {body}")
