"""Evaluates Python expressions: in Python where it can, and else as ops."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import operator
import re
import types
from collections.abc import Callable, Iterator
from typing import Any

from kernelopt.frontend import arithmetic, checks, conditions, dtypes, ranges
from kernelopt.frontend.branches import Branch
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.captures import Captures, is_ours
from kernelopt.frontend.conditions import is_dynamic
from kernelopt.frontend.constexpr import constexpr
from kernelopt.frontend.diagnostics import Location, SourceError
from kernelopt.frontend.equality import is_numpy
from kernelopt.frontend.function import KernelFunction
from kernelopt.frontend.structures import Unavailable, flatten, make_like
from kernelopt.frontend.values import tensor, to_tensor

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Not: conditions.negate,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: conditions.is_equal,
    ast.NotEq: conditions.is_unequal,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: conditions.is_member,
    ast.NotIn: lambda item, items: conditions.negate(conditions.is_member(item, items)),
}


def _make_extreme(static: Callable[..., Any], dynamic: Callable[..., tensor]) -> Callable[..., Any]:
    def choose(*values: Any, **options: Any) -> Any:
        if not is_dynamic(values):
            return static(*values, **options)
        if len(flatten(values)) < 2:
            name = static.__name__
            raise SourceError(f"{name} needs two values", f"tl.{name} reduces a tile")
        return functools.reduce(functools.partial(dynamic, **options), flatten(values))

    return choose


def _is_instance(value: object, kind: Any) -> bool:
    return not is_dynamic([value]) if kind is constexpr else isinstance(value, kind)


_BUILTINS: dict[str, object] = {
    **vars(builtins),
    "range": ranges.range,
    "print": checks.device_print,
    "min": _make_extreme(min, arithmetic.minimum),
    "max": _make_extreme(max, arithmetic.maximum),
    "abs": lambda x: x.abs() if isinstance(x, tensor) else abs(x),
    "all": conditions.holds_for_all,
    "any": conditions.holds_for_any,
    "isinstance": _is_instance,
}

#: Python's functions that take run-time values without computing with them.
_STRUCTURAL = (len, getattr, hasattr, tuple, list, zip, enumerate, reversed, sum, type)


#: The commonest types of those that `import_value` leaves as they are.
_UNCHANGED = frozenset(
    {
        tensor,
        int,
        bool,
        float,
        str,
        dtypes.dtype,
        types.NoneType,
        types.ModuleType,
        types.FunctionType,
        types.MethodType,
    }
)


def import_value(value: Any, captures: Captures | None) -> Any:
    """A value from outside the kernel, in the form that it has inside.

    An argument needs no `captures`: all that it holds selects the specialization.
    """
    if type(value) in _UNCHANGED:
        return value
    if isinstance(value, constexpr):
        value = captures.read_attribute(value, "value") if captures else value.value
    if hasattr(type(value), "enter_kernel"):
        raise SourceError(
            "every launch on every stream would share this descriptor",
            "pass it as an argument, or make it in the kernel",
            tag="mutable-global",
        )
    if isinstance(value, tuple | list):
        if captures and isinstance(value, list):
            captures.watch_contents(value)
        members = [import_value(member, captures) for member in value]
        # A class of tuple, such as `torch.Size`, may have methods or a constructor of its own.
        is_same = isinstance(value, tuple) and all(map(operator.is_, members, value))
        return value if is_same else make_like(type(value), members)
    if is_numpy(value, "ndarray") and not value.shape:
        return (captures.watch_contents(value) if captures else value).item()
    return value.item() if is_numpy(value, "generic") else value


def refuse_syntax(node: ast.AST) -> SourceError:
    text = ast.unparse(node).splitlines()[0]
    return SourceError(
        f"'{text}' is not supported in a kernel ({type(node).__name__})",
        tag="unsupported",
    )


class Evaluator:
    """The variables of one call of one function, and expressions over them."""

    def __init__(self, function: KernelFunction, caller: Location | None) -> None:
        self.function = function
        self.variables: dict[str, Any] = {}
        self.builder = get_builder()
        self._caller = caller
        self._cells = function.get_cells()
        self._captures = self.builder.captures
        #: The globals that were read. Assigning to one of these names makes a variable.
        self.globals_read: dict[str, Any] = {}

    def locate(self, node: ast.expr | ast.stmt | ast.arg) -> None:
        """Gives the next ops and errors this node's position."""
        self.builder.location = Location(
            self.function.filename, node.lineno, node.col_offset + 1, self._caller
        )

    def evaluate(self, node: ast.expr) -> Any:
        handler = _HANDLERS.get(type(node))
        if handler is None:
            self.locate(node)
            raise refuse_syntax(node)
        return handler(self, node)

    def apply(self, node: ast.expr | ast.stmt, op: ast.AST, *operands: Any) -> Any:
        self.locate(node)
        if isinstance(op, ast.Pow | ast.MatMult) and is_dynamic(operands):
            raise SourceError(
                f"'{'**' if isinstance(op, ast.Pow) else '@'}' does not take tensors",
                "multiply, or use libdevice.pow",
                tag="unsupported",
            )
        if not _UNCHANGED.issuperset(map(type, operands)) and type(op) not in (ast.Is, ast.IsNot):
            self._captures.watch_contents(operands)
        return _OPERATORS[type(op)](*operands)

    def bind(self, target: ast.expr, value: Any, *, is_static: bool) -> None:
        """Assigns. As in Triton, a variable is a run-time value unless it is static."""
        self.locate(target)
        if isinstance(target, ast.Name):
            is_number = isinstance(value, int | float) and not is_static
            self.variables[target.id] = to_tensor(value) if is_number else value
            return
        if not isinstance(target, ast.Tuple | ast.List):
            raise SourceError(
                f"cannot assign to '{ast.unparse(target)}': values are immutable",
                "use tl.store to write memory, and tl.where to change elements",
                tag="unsupported",
            )
        names, members = list(target.elts), value
        for at, each in enumerate(target.elts):
            if isinstance(each, ast.Starred) and isinstance(value, tuple):
                end = max(at, len(value) - (len(names) - at - 1))
                names[at], members = each.value, (*value[:at], value[at:end], *value[end:])
        if not isinstance(members, tuple) or len(members) != len(names):
            raise SourceError(f"cannot unpack {value!r} into {len(names)} names")
        for each, member in zip(names, members, strict=True):
            self.bind(each, member, is_static=is_static)

    def evaluate_whole(self, node: ast.expr) -> Any:
        """Evaluates what Python is to test, format or iterate."""
        return self._captures.watch_contents(self.evaluate(node))

    def _import(self, value: Any) -> Any:
        return import_value(value, self._captures)

    def _evaluate_all(self, nodes: list[ast.expr]) -> Iterator[Any]:
        for node in nodes:
            if isinstance(node, ast.Starred):
                yield from self.evaluate_whole(node.value)
            else:
                yield self.evaluate(node)

    def _evaluate_Constant(self, node: ast.Constant) -> Any:
        return node.value

    def _evaluate_Name(self, node: ast.Name) -> Any:
        name = node.id
        if name in self.variables:
            value = self.variables[name]
            if isinstance(value, Unavailable):
                self.locate(node)
                raise SourceError(f"'{name}' {value.reason}", value.remedy)
            return value
        if name in self._cells:
            with contextlib.suppress(ValueError):  # The cell is still empty.
                return self._import(
                    self._captures.read_attribute(self._cells[name], "cell_contents")
                )
        elif name in self.function.fn.__globals__:
            value = self._import(self._captures.read_item(self.function.fn.__globals__, name))
            self.globals_read[name] = value
            return value
        if name in _BUILTINS:
            return _BUILTINS[name]
        self.locate(node)
        raise SourceError(f"'{name}' is not defined")

    def _evaluate_Attribute(self, node: ast.Attribute) -> Any:
        owner = self.evaluate(node.value)
        self.locate(node)
        is_our_module = isinstance(owner, types.ModuleType) and is_ours(owner.__name__)
        if is_our_module and not hasattr(owner, node.attr):
            raise SourceError(
                f"{ast.unparse(node)} is not supported",
                "docs/python.md lists what is",
                tag="unsupported",
            )
        # A constexpr has lost its wrapper.
        if node.attr == "value" and not hasattr(owner, "value"):
            return owner
        if isinstance(owner, int | float) and not hasattr(owner, node.attr):
            owner = to_tensor(owner)
        return self._import(self._captures.read_attribute(owner, node.attr))

    def _evaluate_Subscript(self, node: ast.Subscript) -> Any:
        owner, key = self.evaluate(node.value), self.evaluate(node.slice)
        self.locate(node)
        if isinstance(owner, tuple) and isinstance(key, tensor):
            raise SourceError(
                "a tuple's subscript must be known at compile time",
                "loop with tl.static_range",
            )
        return self._import(self._captures.read_item(owner, key))

    def _evaluate_Slice(self, node: ast.Slice) -> slice:
        parts = (node.lower, node.upper, node.step)
        return slice(*(part and self.evaluate(part) for part in parts))

    def _evaluate_Tuple(self, node: ast.Tuple | ast.List) -> tuple[Any, ...]:
        return tuple(self._evaluate_all(node.elts))

    _evaluate_List = _evaluate_Tuple

    def _evaluate_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Any:
        def generate(clauses: list[ast.comprehension]) -> Iterator[Any]:
            if not clauses:
                yield self.evaluate(node.elt)
                return
            for item in self.evaluate_whole(clauses[0].iter):
                self.builder.count_step()
                self.bind(clauses[0].target, self._import(item), is_static=True)
                if all(self.evaluate_whole(test) for test in clauses[0].ifs):
                    yield from generate(clauses[1:])

        outer, self.variables = self.variables, dict(self.variables)
        result = tuple(generate(node.generators))
        self.variables = outer
        return result

    _evaluate_GeneratorExp = _evaluate_ListComp

    def _evaluate_JoinedStr(self, node: ast.JoinedStr) -> str:
        return "".join(self._evaluate_all(node.values))

    def _evaluate_FormattedValue(self, node: ast.FormattedValue) -> str:
        value = self.evaluate_whole(node.value)
        if isinstance(value, tensor):
            self.locate(node)
            raise SourceError(
                f"a string cannot hold the run-time value '{ast.unparse(node.value)}'",
                "pass it to tl.device_print after the label",
            )
        text = repr(value) if node.conversion == ord("r") else value
        return format(text, self.evaluate(node.format_spec) if node.format_spec else "")

    def _evaluate_UnaryOp(self, node: ast.UnaryOp) -> Any:
        return self.apply(node, node.op, self.evaluate(node.operand))

    def _evaluate_BinOp(self, node: ast.BinOp) -> Any:
        left, right = self.evaluate(node.left), self.evaluate(node.right)
        return self.apply(node, node.op, left, right)

    def _evaluate_Compare(self, node: ast.Compare) -> Any:
        def compare_each() -> Iterator[Any]:
            left = self.evaluate(node.left)
            for op, comparator in zip(node.ops, node.comparators, strict=True):
                right = self.evaluate(comparator)
                yield self.apply(node, op, left, right)
                left = right

        return self._combine(node, compare_each(), len(node.ops), decisive=False)

    def _evaluate_BoolOp(self, node: ast.BoolOp) -> Any:
        operands = map(self.evaluate_whole, node.values)
        return self._combine(node, operands, len(node.values), decisive=isinstance(node.op, ast.Or))

    def _combine(
        self, node: ast.expr, operands: Iterator[Any], count: int, *, decisive: bool
    ) -> Any:
        """`and` or `or` of `count` operands, each evaluated as it is drawn."""
        first = next(operands)
        if count == 1 or (not isinstance(first, tensor) and bool(first) == decisive):
            return first

        def evaluate_rest() -> Any:
            return self._combine(node, operands, count - 1, decisive=decisive)

        if not isinstance(first, tensor):
            return evaluate_rest()
        self.locate(node)
        return conditions.short_circuit(first, evaluate_rest, decisive=decisive)

    def _evaluate_IfExp(self, node: ast.IfExp) -> Any:
        condition = self.evaluate_whole(node.test)
        if not isinstance(condition, tensor):
            return self.evaluate(node.body if condition else node.orelse)
        self.locate(node)
        branch = Branch(condition)
        values = []
        for arm, expression in zip(branch.arms, (node.body, node.orelse), strict=True):
            with self.builder.enter(arm):
                values.append(self.evaluate(expression))
        result = branch.merge(*values)
        branch.close()
        return result

    def _evaluate_Call(self, node: ast.Call) -> Any:
        callee = self.evaluate(node.func)
        args = list(self._evaluate_all(node.args))
        kwargs: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            kwargs.update(
                {keyword.arg: value} if keyword.arg else self._captures.watch_contents(value)
            )
        self.locate(node)
        if isinstance(callee, KernelFunction):
            return self.builder.inline(callee, args, kwargs)
        module = getattr(callee, "__module__", None)
        if str(module).startswith("triton.") or type(callee).__name__ == "JITFunction":
            raise SourceError(
                f"'{ast.unparse(node.func)}' is Triton's",
                "import kernelopt and kernelopt.language in its place",
            )
        takes_tensors = is_ours(module) or callee in _STRUCTURAL or hasattr(callee, "_fields")
        if not takes_tensors and is_dynamic([*args, *kwargs.values()]):
            raise SourceError(
                f"'{ast.unparse(node.func)}' runs at compile time, so it cannot take "
                "a run-time value",
                "use a function of tl, a cast by .to(), or a helper with @kernelopt.jit",
            )
        given = (*args, *kwargs.values())
        if not is_ours(module):
            self._captures.watch_call(callee, given)
        elif not _UNCHANGED.issuperset(map(type, given)):
            self._captures.watch_contents(given)
        # A list that the call makes is nobody else's to change.
        return import_value(callee(*args, **kwargs), None)


_HANDLERS: dict[type, Callable[[Evaluator, Any], Any]] = {
    getattr(ast, name.removeprefix("_evaluate_")): handler
    for name, handler in vars(Evaluator).items()
    if re.match("_evaluate_[A-Z]", name)
}
