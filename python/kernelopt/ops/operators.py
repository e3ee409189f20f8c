"""The part of an op that launches kernels, which `torch.compile` takes as one opaque step.

An op is a plain function that checks its arguments, allocates its results and calls an operator:

    @operator
    def _double(x: Tensor, out: Out) -> None:
        launch(double_kernel, (cdiv(len(x), 1024),), x, out, BLOCK=1024)

    @planned
    def double(x: Tensor) -> Tensor:
        check_tensor("x", x, (None,), "float32")
        out = empty(x, x.shape)
        _double(x, out)
        return out

The compiler traces `double`, so it learns the results' shapes from the code that allocates them.
Choices of tiles and grids belong in the operator, where they cause no recompiles. In eager
mode, `planned` spares most calls both the checks and those choices.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, ParamSpec, TypeAlias

from kernelopt.runtime.compiled import CompiledKernel
from kernelopt.runtime.jit import JITFunction, jit
from kernelopt.runtime.launchable import Grid

#: Annotates a tensor that an operator writes.
Out: TypeAlias = Any

Parameters = ParamSpec("Parameters")

_PLAIN_TYPES = frozenset({int, float, bool, str, list, type(None)})

#: Every operator, by its name in `torch.ops.kernelopt`.
OPERATORS: dict[str, Callable[..., None]] = {}


def operator(function: Callable[Parameters, None]) -> Callable[Parameters, None]:
    """Makes `function` an operator. Its first parameter is a tensor, and it returns nothing.

    Parameters are annotated `Tensor`, `Out`, `int`, `float`, `bool`, `str` or `list[int]`,
    each optionally with `| None`, in a module that postpones its annotations.
    """
    name = function.__name__.lstrip("_")
    if name in OPERATORS:
        raise ValueError(f"there is an operator '{name}' already")
    OPERATORS[name] = function
    if pytorch := sys.modules.get("kernelopt.ops.pytorch"):
        pytorch.register(name, function)

    @functools.wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> None:
        torch = sys.modules.get("torch")
        # Eager calls go around PyTorch's dispatcher, which costs more than a launch.
        if torch is None or not (torch.compiler.is_compiling() or _is_observed(torch, args)):
            return function(*args, **kwargs)
        # The tracer really runs an import, so this registers the operators in time.
        import kernelopt.ops.pytorch  # noqa: F401

        getattr(torch.ops.kernelopt, name)(*args, **kwargs)
        return None

    return call


def _is_observed(torch: Any, args: tuple[Any, ...]) -> bool:
    """Whether a mode, a tracer or a subclass of tensor, which may have no data, must see a call."""
    if not isinstance(args[0], torch.Tensor) or _performer.get():
        return False
    others = set(map(type, args)).difference(_PLAIN_TYPES, (torch.Tensor, torch.nn.Parameter))
    if any(hasattr(kind, "__array_interface__") for kind in others):
        return False  # PyTorch's dispatcher takes no NumPy array.
    return bool(
        _has_mode(torch)
        or args[0].is_meta
        or any(issubclass(kind, torch.Tensor) for kind in others)
    )


def _has_mode(torch: Any) -> bool:
    core = torch._C
    return bool(
        core._len_torch_dispatch_stack()
        or core._is_torch_function_mode_enabled()
        or core._are_functorch_transforms_active()
        or core._is_tracing()
    )


def is_intercepted(torch: Any) -> bool:
    """Whether anything watches the steps of an op."""
    return _has_mode(torch) or _recorded.get() is not None


class Launch(NamedTuple):
    """A launch that was recorded rather than made."""

    kernel: JITFunction
    grid: Grid
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def compile(self, arch: str | None = None, *, guarded: bool = False) -> CompiledKernel:
        return self.kernel.compile(*self.args, arch=arch, guarded=guarded, **self.kwargs)


_recorded: contextvars.ContextVar[list[Launch] | None]
_recorded = contextvars.ContextVar("recorded", default=None)

#: Takes a function, its arguments and its keywords, and calls it.
Performer = Callable[[Callable[..., object], tuple[Any, ...], dict[str, Any]], None]
_performer: contextvars.ContextVar[Performer | None]
_performer = contextvars.ContextVar("performer", default=None)


def perform(step: Callable[..., object], /, *args: Any, **kwargs: Any) -> None:
    """Calls `step`, which a plan must call again each time: it uses addresses or contents."""
    if performer := _performer.get():
        performer(step, args, kwargs)
    else:
        step(*args, **kwargs)


@contextlib.contextmanager
def send_steps_to(performer: Performer) -> Iterator[None]:
    token = _performer.set(performer)
    try:
        yield
    finally:
        _performer.reset(token)


def launch(kernel: JITFunction, grid: Grid, /, *args: Any, **kwargs: Any) -> None:
    """`kernel[grid](...)`, unless launches are being recorded."""
    recorded = _recorded.get()
    if recorded is None:
        perform(kernel.bind(grid), *args, **kwargs)
    else:
        recorded.append(Launch(kernel, grid, args, kwargs))


@contextlib.contextmanager
def record_launches() -> Iterator[list[Launch]]:
    """Inside, ops run nothing and leave their results unwritten; the list gets their launches."""
    recorded: list[Launch] = []
    token = _recorded.set(recorded)
    try:
        yield recorded
    finally:
        _recorded.reset(token)


@jit
def _nothing(tensor: Any) -> None:
    pass


def raise_pending_fault(tensor: Any) -> None:
    """For an op that has just waited for `tensor`. Unlike `synchronize`, other streams go on."""
    # Every launch first raises what is pending, even one with no blocks.
    _nothing[0](tensor)
