"""The C API, and the part of a launch that must be quick."""

from collections.abc import Callable, Sequence
from typing import Any

from kernelopt.runtime.compiled import CompiledKernel, Request
from kernelopt.runtime.launchable import Grid

#: In place of a GPU's ordinal.
SIMULATOR: int
#: Differs between any two builds of the compiler.
BUILD_ID: str

def compile(request: Request, /) -> dict[str, bytes]:
    """Every artifact by its name. "code" is empty if the source was refused."""

def get_architecture(device: int, /) -> str | None:
    """The target to compile for; None for the simulator."""

def get_shared_bytes(device: int, /) -> int:
    """The shared memory that one block may have; 0 for the simulator."""

def synchronize(device: int, /) -> None:
    """Waits for a device, and raises a fault if one is pending."""

def observe_launches(observer: Callable[[Any], None] | None, /) -> None:
    """Has every launch show its specialization to `observer` before it runs."""

def fail_at_exit() -> None:
    """Gives the process the exit status of a fault, once Python has shut down."""

class Function:
    """A kernel that is loaded on a device."""

    def __init__(self, device: int, code: bytes, description: str, /) -> None: ...
    def get_usage(self) -> tuple[int, int]:
        """The registers of each thread on a GPU, and its bytes of local memory."""

class Dispatcher:
    """Binds arguments, finds their compiled kernel and launches it."""

    def __init__(
        self,
        name: str,
        parameters: Sequence[Any],
        uses_shapes: bool,
        adapt: Callable[[Any, str, int | None], object],
        identify: Callable[[Any], int],
        /,
    ) -> None: ...

class Binder:
    """Makes `self.bind(grid)(...)` launch through the `Dispatcher` in `self._dispatcher`."""

    def bind(self, grid: Grid, /) -> Callable[..., CompiledKernel]: ...

def bind_measure(owner: Binder, grid: Grid, /) -> Callable[..., float | None]:
    """As `owner[grid]`, but the result times the launch."""

def bind_triton(owner: object, device: int, /) -> Callable[..., None]:
    """A launcher for Triton, through `owner._dispatcher`. Its `function` gives the variants."""

def bind_specialize(owner: Binder, /) -> Callable[..., Any]:
    """The result takes the kernel's arguments, and gives their specialization."""
