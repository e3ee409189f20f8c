"""Errors that point into Python source, in the compiler's own format."""

from __future__ import annotations

import linecache
import re
from collections.abc import Iterator
from typing import NamedTuple

from kernelopt.errors import CompileError

_POSITION = re.compile(r"(.+?):(\d+):(\d+): ")


class Location(NamedTuple):
    """A place in a file; `column` counts bytes from 1, as MLIR's does."""

    filename: str
    line: int
    column: int
    caller: Location | None = None

    def __str__(self) -> str:
        return f"{self.filename}:{self.line}:{self.column}"

    def get_callers(self) -> Iterator[Location]:
        caller = self.caller
        while caller is not None:
            yield caller
            caller = caller.caller


class SourceError(Exception):
    """The construct being lowered is wrong. `lower` adds the location."""

    def __init__(self, message: str, remedy: str = "", *, tag: str = "invalid") -> None:
        super().__init__(message)
        self.remedy = remedy
        self.tag = tag

    def locate(self, location: Location) -> CompileError:
        lines = [f"{location}: error: {self} [{self.tag}]"]
        if self.remedy:
            lines.append(f"{location}: note: {self.remedy}")
        # Runaway recursion names the same few calls over and over.
        callers = dict.fromkeys(map(str, location.get_callers()))
        lines += [f"{caller}: note: called from here" for caller in callers]
        return CompileError(quote_source("\n".join(lines)), tag=self.tag)


def quote_source(diagnostics: str) -> str:
    """Puts the source line and a caret under each new `file:line:column:`."""
    result = []
    previous = None
    for text in diagnostics.splitlines():
        result.append(text)
        position = _POSITION.match(text)
        if position is None or position.groups() == previous:
            continue
        previous = position.groups()
        line = linecache.getline(position[1], int(position[2])).rstrip()
        if line:
            # Triton gives a definition the column 0.
            before = line.encode()[: max(int(position[3]) - 1, 0)].decode(errors="ignore")
            result.append("    " + line.lstrip())
            result.append("    " + " " * len(before.lstrip()) + "^")
    return "\n".join(result)
