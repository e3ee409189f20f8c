"""The exceptions that kernelopt raises."""

import re


class Error(Exception):
    """What the others have in common."""

    @property
    def tag(self) -> str | None:
        """The first error's stable tag, such as "out-of-bounds", if it has one."""
        found = re.search(r"error: .* \[([a-z-]+)\]$", str(self), re.MULTILINE)
        return found[1] if found else None


class CompileError(Error):
    """A kernel was refused. The text points at its Python source."""


class LaunchError(Error):
    """The arguments or the grid were refused, or the device failed. Nothing ran."""


class KernelFault(Error):
    """A kernel failed a guard or an assert in `block`. The device stays usable."""

    def __init__(self, message: str, block: tuple[int, int, int] = (0, 0, 0)) -> None:
        super().__init__(message)
        self.block = block


class CompileWarning(UserWarning):
    """A kernel compiled, but probably does not do what its author meant."""
