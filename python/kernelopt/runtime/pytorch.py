"""A launch as a step of a graph that `torch.compile` or `torch.export` traces.

It goes through three forms:

1. `trace_launch` is traced. It calls the grid's function and the heuristics, and takes the
   arguments apart, since a graph holds only tensors, numbers and strings.
2. `_record_launch` is not traced, but is run on tensors that have no data. It compiles the kernel
   to learn which of them are written.
3. The operator `torch.ops.kernelopt.launch` takes the written tensors, the other tensors, the
   symbolic integers, and a string that stands for all the rest. It makes the real launch.
"""

from __future__ import annotations

import base64
import dataclasses
import enum
import pickle
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from kernelopt.errors import CompileError, CompileForbidden, LaunchError
from kernelopt.frontend import dtypes
from kernelopt.frontend.constexpr import constexpr
from kernelopt.frontend.equality import fingerprint
from kernelopt.runtime import launchable
from kernelopt.runtime.arguments import Layout, StandIn
from kernelopt.runtime.compiled import CompiledKernel
from kernelopt.runtime.launchable import Grid, Launchable, Named

_LEAVES = (torch.Tensor, int, float, torch.SymInt, torch.SymFloat, torch.SymBool)
#: Stands for a size that depends on data, when a kernel is compiled to see what it writes.
_SOME_SIZE = 1024
_WRITTEN, _READ, _INTEGERS = range(3)

#: The classes, functions and members of enumerations that graphs name, by their `id`.
_kept: dict[int, object] = {}


def trace_launch(kernel: Launchable, grid: Grid, /, *args: Any, **kwargs: Any) -> Any:
    """Gives None, since what is compiled may depend on sizes that are not known yet."""
    choices = kernel.list_choices(args, kwargs)
    grids = [grid(kernel.name_arguments(args, x)) for x in choices] if callable(grid) else [grid]
    leaves: list[Any] = []
    form = _take_apart((args, kwargs, choices, grids), leaves)
    _record_launch(id(kernel), form, leaves)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _keep(value: object) -> str:
    _kept[id(value)] = value
    return str(id(value))


def _take_apart(value: Any, leaves: list[Any]) -> tuple[Any, ...]:
    """Nested tuples of strings and numbers, from which `_put_together` makes `value` again."""
    if isinstance(value, (enum.Enum, type, types.FunctionType, torch.dtype)):
        return "kept", _keep(value)
    if isinstance(value, _LEAVES):
        leaves.append(value)
        return "leaf", len(leaves) - 1
    if value is None or type(value) is str:
        return "plain", value
    if isinstance(value, dict):
        return "dict", *[(key, _take_apart(each, leaves)) for key, each in value.items()]
    if isinstance(value, (tuple, list)):
        kind = None if type(value) in (tuple, list, torch.Size) else _keep(type(value))
        return "tuple", kind, *[_take_apart(each, leaves) for each in value]
    if isinstance(value, constexpr):
        return "constexpr", _take_apart(value.value, leaves)
    if type(value) is dtypes.dtype:
        return "dtype", value.name
    if isinstance(value, Launchable):
        return "kernel", id(value)
    if hasattr(value, "__dataclass_fields__"):
        fields = {name: getattr(value, name) for name in type(value).__dataclass_fields__}
        return "dataclass", _keep(type(value)), _take_apart(fields, leaves)
    raise TypeError(f"a traced launch cannot take a {type(value).__name__}")


def _put_together(form: Sequence[Any], leaves: Sequence[Any]) -> Any:
    match form:
        case "leaf", number:
            return leaves[number]
        case "plain", value:
            return value
        case "dict", *items:
            return {key: _put_together(each, leaves) for key, each in items}
        case "tuple", kind, *members:
            made: Any = tuple if kind is None else _kept[int(kind)]
            return tuple.__new__(made, [_put_together(each, leaves) for each in members])
        case "constexpr", value:
            return constexpr(_put_together(value, leaves))
        case "dtype", name:
            return next(each for each in dtypes.ELEMENTS if each.name == name)
        case "kernel", number:
            return launchable.instances[number]
        case "dataclass", kind, fields:
            made = _kept[int(kind)]
            value = object.__new__(made)
            for name, each in _put_together(fields, leaves).items():
                object.__setattr__(value, name, each)
            return value
    return _kept[int(form[1])]


def _map(convert: Callable[[str, Any], Any], name: str, value: Any) -> Any:
    """Converts the members of nested tuples. Each has the name that the compiler gives it."""
    if not isinstance(value, tuple):
        return convert(name, value)
    members = [_map(convert, f"{name}[{position}]", each) for position, each in enumerate(value)]
    return tuple.__new__(type(value), members)


def _map_call(
    convert: Callable[[str, Any], Any], kernel: Launchable, args: tuple[Any, ...], kwargs: Named
) -> tuple[tuple[Any, ...], Named]:
    # The launcher refuses a surplus of arguments in its own words.
    names = [*kernel.arg_names, *[""] * len(args)]
    return (
        tuple(_map(convert, name, each) for name, each in zip(names, args, strict=False)),
        {name: _map(convert, name, each) for name, each in kwargs.items()},
    )


def _fix(value: Any) -> Any:
    """Makes the graph valid only for the present value of a symbolic number."""
    if isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
        return value.node.pytype(value)
    if isinstance(value, constexpr):
        return constexpr(_map(lambda _, each: _fix(each), "", value.value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        for field in dataclasses.fields(value):
            fixed = _map(lambda _, each: _fix(each), "", getattr(value, field.name))
            object.__setattr__(value, field.name, fixed)
    return value


def _guess(number: Any) -> int:
    """The value that a symbolic integer has while it is traced, though never a special 1."""
    if not isinstance(number, torch.SymInt):
        return int(number)
    hint = number.node.hint
    return _SOME_SIZE if hint in (None, 1) else int(hint)


def _stand_in(_: str, value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return _guess(value) if isinstance(value, torch.SymInt) else value
    dimensions = zip(map(_guess, value.shape), map(_guess, value.stride()), strict=True)
    # With the GPU's own target, the first real launch finds this compile in the cache.
    gpu = value.device.index if value.is_cuda and torch.cuda.is_available() else None
    layout = Layout(tuple(dimensions), _guess(value.storage_offset()) * value.itemsize, gpu)
    return StandIn(str(value.dtype).removeprefix("torch."), layout)


def _list_written(compiled: CompiledKernel) -> Iterator[str]:
    return (each["name"] for each in compiled.description["arguments"] if each.get("written"))


def _find_written(kernel: Launchable, args: tuple[Any, ...], choices: list[Named]) -> set[str]:
    """The tensors that any choice writes. One that cannot be compiled will not run either."""
    written: set[str] = set()
    refusals: list[Exception] = []
    for choice in choices:
        try:
            compiled = kernel.compile_choice(*_map_call(_stand_in, kernel, args, choice))
            written.update(_list_written(compiled))
        except (CompileError, CompileForbidden) as refusal:
            refusals.append(refusal)
    if len(refusals) == len(choices):
        raise refusals[0]
    return written


@dataclasses.dataclass(frozen=True)
class _Slot:
    """A place in one of the operator's three lists."""

    which: int
    position: int


class _Plan(NamedTuple):
    """All of a launch but its tensors and symbolic integers, for which it has `_Slot`s."""

    kernel: Launchable
    args: tuple[Any, ...]
    kwargs: Named
    #: One, or one for each of `choices`.
    grids: tuple[Any, ...]
    #: The constants that tell each choice from the others.
    choices: list[Named]
    written: tuple[str, ...]


_plans: dict[str, _Plan] = {}
_names: dict[Any, str] = {}


def _name_plan(plan: _Plan) -> str:
    """The kernel's name, a number that is ours alone, and for other processes a pickle."""
    key = fingerprint(plan)
    if key not in _names:
        try:
            pickled = base64.b64encode(pickle.dumps(plan)).decode()
        except (pickle.PicklingError, AttributeError, TypeError):
            pickled = ""
        name = f"{plan.kernel.__name__} {len(_plans)} {pickled}"
        _plans[name], _names[key] = plan, name
    return _names[key]


def _find_plan(name: str) -> _Plan:
    if name not in _plans:
        kernel, _, pickled = name.split(" ")
        if not pickled:
            raise LaunchError(
                f"{kernel}() was traced in another process, and cannot be found by name; "
                "define it, and the classes of its arguments, at the top of a module"
            )
        _plans[name] = pickle.loads(base64.b64decode(pickled))
    return _plans[name]


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _record_launch(number: int, form: tuple[Any, ...], leaves: list[Any]) -> None:
    kernel = launchable.instances[number]
    args, kwargs, choices, grids = _put_together(form, leaves)

    def fix(name: str, value: Any) -> Any:
        varies = kernel.takes_at_run_time(name.partition("[")[0])
        return value if varies and isinstance(value, torch.SymInt) else _fix(value)

    args, kwargs = _map_call(fix, kernel, args, kwargs)
    choices = [_map_call(fix, kernel, (), each)[1] for each in choices]
    if not _is_traced(leaves):
        _run(kernel, grids, _keep_constants(kernel, choices), args, kwargs)
        return

    written = _find_written(kernel, args, choices)
    lists: tuple[list[Any], ...] = ([], [], [])

    def take_out(name: str, value: Any) -> Any:
        if not isinstance(value, torch.Tensor | torch.SymInt):
            return value
        which = _WRITTEN if name in written else _READ
        which = _INTEGERS if isinstance(value, torch.SymInt) else which
        lists[which].append(value)
        return _Slot(which, len(lists[which]) - 1)

    plan = _Plan(
        kernel,
        *_map_call(take_out, kernel, args, kwargs),
        _map(take_out, "", grids),
        _keep_constants(kernel, choices),
        tuple(sorted(written)),
    )
    torch.ops.kernelopt.launch(*lists, _name_plan(plan))


def _is_traced(leaves: list[Any]) -> bool:
    """False where a graph is run as it was traced, or another thread does the tracing."""
    plain = (torch.Tensor, torch.nn.Parameter, int, float, bool)
    return any(type(each) not in plain for each in leaves) or bool(
        torch._C._len_torch_dispatch_stack()
    )


def _keep_constants(kernel: Launchable, choices: list[Named]) -> list[Named]:
    return [
        {name: value for name, value in each.items() if not kernel.takes_at_run_time(name)}
        for each in choices
    ]


def _run(
    kernel: Launchable,
    grids: tuple[Any, ...],
    choices: list[Named],
    args: tuple[Any, ...],
    kwargs: Named,
) -> CompiledKernel:
    def find_grid(named: Named) -> Any:
        return next(
            grid
            for grid, choice in zip(grids, choices, strict=True)
            if all(name in named and named[name] == value for name, value in choice.items())
        )

    return kernel.bind(grids[0] if len(grids) == 1 else find_grid)(*args, **kwargs)


def _launch(written: list[Any], read: list[Any], integers: list[int], name: str) -> None:
    plan, lists = _find_plan(name), (written, read, integers)

    def fill(value: Any) -> Any:
        if type(value) is _Slot:
            return lists[value.which][value.position]
        return tuple.__new__(type(value), map(fill, value)) if isinstance(value, tuple) else value

    kwargs = {keyword: fill(value) for keyword, value in plan.kwargs.items()}
    compiled = _run(plan.kernel, fill(plan.grids), plan.choices, fill(plan.args), kwargs)
    for argument in _list_written(compiled):
        if argument not in plan.written:
            raise RuntimeError(
                f"{compiled.name}() has written '{argument}', which it did not when it was "
                "traced; trace it again"
            )


_library = torch.library.Library("kernelopt", "FRAGMENT")
# A kernel may have been given strides as numbers, so no compiler may change them.
_library.define(
    "launch(Tensor(a!)[] written, Tensor[] read, SymInt[] integers, str plan) -> ()",
    tags=[getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order)],
)
_library.impl("launch", _launch, "CompositeExplicitAutograd")
torch.library.register_fake("kernelopt::launch", lambda *args: None, lib=_library)
# One that writes nothing may still assert or print.
torch.fx.node.has_side_effect(torch.ops.kernelopt.launch.default)
