"""The C API, and the part of a launch that must be quick."""

from collections.abc import Callable, Sequence
from typing import Any

from kernelopt.runtime.compiled import Request

#: In place of a GPU's ordinal.
SIMULATOR: int
#: Differs between any two builds of the compiler.
BUILD_ID: str

def compile(request: Request, /) -> dict[str, bytes]:
    """Every artifact by its name. "code" is empty if the source was refused."""

def get_architecture(device: int, /) -> str | None:
    """The target to compile for; None for the simulator."""

def synchronize(device: int, /) -> None:
    """Waits for a device, and raises a fault if one is pending."""

class Function:
    """A kernel that is loaded on a device."""

    def __init__(self, device: int, code: bytes, description: str, /) -> None: ...

class Dispatcher:
    """Binds arguments, finds their compiled kernel and launches it."""

    def __init__(
        self,
        name: str,
        parameters: Sequence[Any],
        uses_shapes: bool,
        adapt: Callable[[Any, str], object],
        identify: Callable[[Any], int],
        /,
    ) -> None: ...
    def bind_launch(self, owner: Any, /) -> Callable[[Any], Callable[..., Any]]:
        """Takes a grid, and then the kernel's arguments; so do the two below."""

    def bind_measure(self, owner: Any, /) -> Callable[[Any], Callable[..., float | None]]: ...
    def bind_specialize(self, owner: Any, /) -> Callable[[Any], Callable[..., Any]]: ...
