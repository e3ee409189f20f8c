"""One kernel in Triton's IR, and the source that each of its variants is compiled from.

docs/triton-ir.md says what the compiler makes of that source.
"""

from __future__ import annotations

import json
import re
import urllib.parse
from typing import NamedTuple

from kernelopt.runtime import races
from kernelopt.runtime.compiled import Request
from kernelopt.runtime.devices import DEFAULT_ARCHITECTURE

_MODULE = re.compile(r"^module (?:attributes \{(.*)\} )?\{$", re.MULTILINE)
_ENTRY = re.compile(r"^\s*tt\.func public .*\n", re.MULTILINE)
#: An argument's name and, if it is a pointer, its type and attributes.
_ARGUMENT = re.compile(r"%([\w$.-]+): (?:(!tt\.ptr<[^>]*>)( \{[^}]*\})?)?")
#: The first such alias is that of the kernel's definition.
_FILE_AND_LINE = re.compile(r'^#loc\d* = loc\("(.*)":(\d+):\d+\)$', re.MULTILINE)

#: The warnings that this process has given, so that no other variant repeats one.
warned: set[str] = set()


class Offset(NamedTuple):
    """A pointer that is passed as its offset in a buffer, in elements, and then that buffer."""

    #: Among the arguments of the `tt.func`.
    position: int
    #: Of the number, if the buffer is aligned to 16 bytes; 0 if it is not.
    divisor: int


class Passing(NamedTuple):
    """What a kernel's code depends on that only its arguments tell, and Triton's key does not."""

    offsets: tuple[Offset, ...] = ()
    #: The positions of the descriptors that pad with NaN.
    nan_padding: tuple[int, ...] = ()
    #: The positions of those whose addresses wrap around.
    wrapping: tuple[int, ...] = ()

    def move(self, positions: tuple[int, ...]) -> list[int]:
        """Where those arguments are once the offsets stand among them."""
        return [at + sum(each.position < at for each in self.offsets) for at in positions]


class Program(NamedTuple):
    """As JSON, it is what Triton caches and loads as the kernel's binary."""

    ir: str
    version: str
    options: dict[str, int | bool]

    def encode(self) -> bytes:
        return json.dumps(self._asdict()).encode()

    @staticmethod
    def decode(binary: bytes) -> Program:
        return Program(**json.loads(binary))

    def make_request(self, passing: Passing, overlapping: int, guarded: bool) -> Request:
        options = {**self.options, "nan_padding": passing.move(passing.nan_padding)}
        if passing.wrapping:
            options["wrapping"] = passing.move(passing.wrapping)
        if overlapping:
            options |= {"may_alias": True, "overlapping": overlapping}
        spelled = ", ".join(f"{name} = {json.dumps(value)}" for name, value in options.items())
        ours = f"tt.version = {json.dumps(self.version)}, kernel.triton = {{{spelled}}}"
        text = _MODULE.sub(
            lambda head: f"module attributes {{{', '.join(filter(None, (head[1], ours)))}}} {{",
            self.ir,
            count=1,
        )
        if passing.offsets:
            text = _ENTRY.sub(lambda head: _add_offsets(head[0], passing.offsets), text, count=1)
        return Request(text, DEFAULT_ARCHITECTURE, optimistic=not guarded, races=races.get_number())


def locate(ir: str) -> str:
    """The "file:line" at which the kernel is defined; empty if the IR does not say."""
    found = _FILE_AND_LINE.search(ir)
    if not found:
        return ""
    # MLIR writes an unusual byte as a backslash and two hexadecimal digits.
    escaped = found[1].replace("%", "%25").replace("\\\\", "%5C").replace("\\", "%")
    return f"{urllib.parse.unquote(escaped, errors='surrogateescape')}:{found[2]}"


def _add_offsets(head: str, offsets: tuple[Offset, ...]) -> str:
    """Rewrites the head of a `tt.func`, and starts its body by adding each offset to its buffer."""
    arguments = list(_ARGUMENT.finditer(head))
    for position, divisor in reversed(offsets):
        argument = arguments[position]
        name, pointer, attributes = argument.groups("")
        hint = f" {{tt.divisibility = {divisor} : i32}}" if divisor else ""
        head = (
            f'{head[: argument.start()]}%{name}.offset: i64{hint} loc("{name}.offset"), '
            f"%{name}.buffer: {pointer}{attributes if divisor else ''}{head[argument.end() :]}"
            f"%{name} = tt.addptr %{name}.buffer, %{name}.offset : {pointer}, i64 loc(unknown)\n"
        )
    return head
