"""The exceptions that kernelopt raises."""

import re

#: Where a diagnostic begins. The source lines that are quoted under one are indented.
_HEAD = re.compile(r"^(?:\S.*?: )?(error|warning|note|remark): ", re.MULTILINE)


class Error(Exception):
    """What the others have in common."""

    def __init__(self, *args: object, tag: str | None = None) -> None:
        super().__init__(*args)
        #: The first error's stable tag, such as "out-of-bounds", if it has one.
        self.tag = tag or None


class CompileError(Error):
    """A kernel was refused. The text points at its Python source."""

    def __init__(self, *args: object, tag: str | None = None) -> None:
        super().__init__(*args)
        self.tag = tag or _find_tag(str(self))


def _find_tag(diagnostics: str) -> str | None:
    """The compiler ends an error with its tag, after any lines of the author's message."""
    _, *parts = _HEAD.split(diagnostics)
    for severity, text in zip(parts[::2], parts[1::2], strict=True):
        tags = re.findall(r"^(?:\S.*)? \[([a-z-]+)\]$", text, re.MULTILINE)
        if severity == "error" and tags:
            return str(tags[-1])
    return None


class CompileForbidden(Error):
    """A launch needed a compile after `forbid_compiles`. The text says why. Nothing ran."""


class LaunchError(Error):
    """The arguments or the grid were refused, or the device failed. Nothing ran."""


class KernelFault(Error):
    """A kernel failed a guard or an assert in `block`. The device stays usable."""

    def __init__(
        self, message: str, block: tuple[int, int, int] = (0, 0, 0), *, tag: str | None = None
    ) -> None:
        super().__init__(message, tag=tag)
        self.block = block


class CompileWarning(UserWarning):
    """A kernel compiled, but probably does not do what its author meant."""


class PerformanceWarning(CompileWarning):
    """A kernel is right, but did not get the stages that its author asked for."""


class RaceWarning(UserWarning):
    """The simulator has seen two blocks race. In check mode that is a fault."""
