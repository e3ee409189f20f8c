"""Writes ops as text, each with the Python location that is being lowered."""

from __future__ import annotations

import contextlib
import contextvars
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from kernelopt.frontend.captures import Captures
from kernelopt.frontend.diagnostics import Location, SourceError
from kernelopt.frontend.dialects.arith import FastMathFlags
from kernelopt.frontend.dialects.syntax import Op, PureOp, Region, quote
from kernelopt.frontend.function import KernelFunction

#: The compiler's limits on ops and nesting, met here before the text grows.
MOST_STEPS = 200_000
_DEEPEST = 120

_current: contextvars.ContextVar[Builder] = contextvars.ContextVar("builder")


def get_builder() -> Builder:
    """The builder of the kernel that this thread is lowering."""
    builder = _current.get(None)
    if builder is None:
        raise RuntimeError("kernelopt.language works only inside a @kernelopt.jit function")
    return builder


class Builder:
    """The state of one kernel's lowering."""

    def __init__(
        self,
        location: Location,
        inline: Callable[[KernelFunction, Sequence[Any], dict[str, Any]], Any],
        *,
        unproved: str | None,
        contract: bool,
        num_warps: int = 4,
        cluster_size: int = 1,
        types_ones: bool = True,
    ) -> None:
        self.location = location
        #: Lowers a call. The language reaches the interpreter only through this.
        self.inline = inline
        self.unproved = unproved
        self.num_warps = num_warps
        self.cluster_size = cluster_size
        #: The blocks that each point of the grid stands for: a cluster's, if a mesh asks for those.
        self.grid_factor = 1
        #: Whether an argument or a stride of 1 is an int32, as any other would be, or Python's 1.
        self.types_ones = types_ones
        self.has_typed_one = False
        self.contract: FastMathFlags | None = "contract" if contract else None
        #: The variable being assigned, after which a new buffer is named.
        self.label = ""
        #: Inside a combiner only arithmetic is allowed, so branches are selects.
        self.is_branchless = False
        #: Whether that is so for a combiner, whose scalars are not whole tiles in disguise.
        self.is_in_combiner = False
        self.captures = Captures()
        #: What each nested loop carried when it was last lowered. See loops.py.
        self.loop_guesses: dict[Hashable, Any] = {}
        self.region = Region({}, depth=1)
        self._aliases: dict[Location, str] = {}
        self._definitions: list[str] = []
        self._numbers = itertools.count()
        self._steps = 0

    @contextlib.contextmanager
    def activate(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def make_number(self) -> int:
        """One that this kernel has not had before."""
        return next(self._numbers)

    def make_name(self) -> str:
        return f"%{next(self._numbers)}"

    def make_region(self, *, isolated: bool = False) -> Region:
        if self.region.depth >= _DEEPEST:
            raise SourceError(f"code is nested over {_DEEPEST} deep", tag="limit")
        return Region({} if isolated else dict(self.region.known), self.region.depth + 1)

    @contextlib.contextmanager
    def enter(self, region: Region) -> Iterator[None]:
        outer, self.region = self.region, region
        yield
        self.region = outer

    @contextlib.contextmanager
    def go_branchless(self, *, is_in_combiner: bool = False) -> Iterator[None]:
        outer = self.is_branchless, self.is_in_combiner
        self.is_branchless, self.is_in_combiner = True, is_in_combiner
        yield
        self.is_branchless, self.is_in_combiner = outer

    def count_step(self) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise SourceError(
                f"the kernel grows past {MOST_STEPS} ops and unrolled iterations",
                "use range in place of tl.static_range",
                tag="limit",
            )

    def write(self, op: Op, results: Sequence[str] = ()) -> None:
        """Appends an op, whose results have those names."""
        self.count_step()
        indent = "  " * self.region.depth
        start = f"{indent}{', '.join(results)} = " if results else indent
        self.region.lines.append(f"{start}{op.spell()} loc({self.get_alias(self.location)})")

    def compute(self, op: PureOp) -> str:
        """The result of a pure op, which is written unless it is in scope."""
        name = self.region.known.get(op.key)
        if name is None:
            name = self.region.known[op.key] = self.make_name()
            self.write(op, (name,))
        return name

    def perform(self, op: Op, results: Sequence[str] = ()) -> None:
        """Appends an op that is more than elementwise arithmetic."""
        if self.is_branchless:
            raise SourceError(
                "a combiner or an elementwise function may hold only arithmetic and branches",
                tag="unsupported",
            )
        self.write(op, results)

    def get_alias(self, location: Location) -> str:
        alias = self._aliases.get(location)
        if alias is None:
            text = f"{quote(location.filename)}:{location.line}:{location.column}"
            if location.caller is not None:
                text = f"callsite({text} at {self.get_alias(location.caller)})"
            alias = self._aliases[location] = f"#loc{len(self._aliases)}"
            self._definitions.append(f"{alias} = loc({text})\n")
        return alias

    def spell_module(self, function: Op, location: Location) -> str:
        alias = self.get_alias(location)
        return f"{''.join(self._definitions)}{function.spell()} loc({alias})\n"
