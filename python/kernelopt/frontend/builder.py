"""Writes ops as text, each with the Python location that is being lowered."""

from __future__ import annotations

import contextlib
import contextvars
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from kernelopt.frontend.captures import Captures
from kernelopt.frontend.diagnostics import Location, SourceError
from kernelopt.frontend.function import KernelFunction

#: The compiler's limits on ops and nesting, met here before the text grows.
MOST_STEPS = 200_000
_DEEPEST = 120

_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]')

_current: contextvars.ContextVar[Builder] = contextvars.ContextVar("builder")


def get_builder() -> Builder:
    """The builder of the kernel that this thread is lowering."""
    builder = _current.get(None)
    if builder is None:
        raise RuntimeError("kernelopt.language works only inside a @kernelopt.jit function")
    return builder


def quote(text: str) -> str:
    """`text` as an MLIR string."""
    data = text.encode(errors="backslashreplace")
    escaped = _NEEDS_ESCAPE.sub(lambda match: b"\\%02X" % match[0][0], data)
    return f'"{escaped.decode()}"'


def spell_attributes(**attributes: str | int | None) -> str:
    """An attribute dictionary and a space before it. True is a unit attribute."""
    entries = [
        name if value is True else f"{name} = {quote(value) if isinstance(value, str) else value}"
        for name, value in attributes.items()
        if value
    ]
    return f" {{{', '.join(entries)}}}" if entries else ""


class Region:
    """The lines of one block, and the pure ops that are in scope there."""

    def __init__(self, known: dict[str, str], depth: int) -> None:
        self.lines: list[str] = []
        self.known = known
        self.depth = depth

    def __str__(self) -> str:
        return "\n".join(["{", *self.lines, "  " * (self.depth - 1) + "}"])


class Builder:
    """The state of one kernel's lowering."""

    def __init__(
        self,
        location: Location,
        inline: Callable[[KernelFunction, Sequence[Any], dict[str, Any]], Any],
        *,
        unproved: str | None,
        contract: bool,
        cluster_size: int = 1,
        types_ones: bool = True,
    ) -> None:
        self.location = location
        #: Lowers a call. The language reaches the interpreter only through this.
        self.inline = inline
        self.unproved = unproved
        self.cluster_size = cluster_size
        #: Whether an argument or a stride of 1 is an int32, as any other would be, or Python's 1.
        self.types_ones = types_ones
        self.has_typed_one = False
        self.contract = " fastmath<contract>" if contract else ""
        #: The variable being assigned, after which a new buffer is named.
        self.label = ""
        #: Inside a combiner only arithmetic is allowed, so branches are selects.
        self.is_branchless = False
        self.captures = Captures()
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
    def go_branchless(self) -> Iterator[None]:
        outer, self.is_branchless = self.is_branchless, True
        yield
        self.is_branchless = outer

    def count_step(self) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise SourceError(
                f"the kernel grows past {MOST_STEPS} ops and unrolled iterations",
                "use range in place of tl.static_range",
                tag="limit",
            )

    def write(self, op: str, results: int = 0) -> list[str]:
        """Appends an op, and gives the names of its results."""
        self.count_step()
        names = [self.make_name() for _ in range(results)]
        if names:
            op = f"{', '.join(names)} = {op}"
        indent = "  " * self.region.depth
        self.region.lines.append(f"{indent}{op} loc({self.get_alias(self.location)})")
        return names

    def compute(self, op: str) -> str:
        """The result of a pure op, which is written unless it is in scope."""
        name = self.region.known.get(op)
        if name is None:
            name = self.region.known[op] = self.write(op, 1)[0]
        return name

    def perform(self, op: str, results: int = 0) -> list[str]:
        """Appends an op that is more than elementwise arithmetic."""
        if self.is_branchless:
            raise SourceError(
                "a combiner or an elementwise function may hold only arithmetic and branches",
                tag="unsupported",
            )
        return self.write(op, results)

    def get_alias(self, location: Location) -> str:
        alias = self._aliases.get(location)
        if alias is None:
            text = f"{quote(location.filename)}:{location.line}:{location.column}"
            if location.caller is not None:
                text = f"callsite({text} at {self.get_alias(location.caller)})"
            alias = self._aliases[location] = f"#loc{len(self._aliases)}"
            self._definitions.append(f"{alias} = loc({text})\n")
        return alias

    def spell_aliases(self) -> str:
        return "".join(self._definitions)
