"""Runs Python statements, unrolling what is static and inlining calls."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from kernelopt.frontend import checks, loops, ranges
from kernelopt.frontend.builder import MOST_STEPS, get_builder
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.exits import LoopWithExits
from kernelopt.frontend.expressions import Evaluator, import_value, refuse_syntax
from kernelopt.frontend.function import KernelFunction
from kernelopt.frontend.paths import BREAK, CONTINUE, RETURN, Jumps, Path
from kernelopt.frontend.values import tensor

_DEEPEST_CALL = 48


class Interpreter(Evaluator):
    """Lowers the body of one call of one function."""

    def run(self) -> Any:
        """Gives what the function returns."""
        whole = Path(self.builder.region, self.variables)
        self._run(self.function.tree.body, whole)
        return whole.finish()

    def _run(self, statements: list[ast.stmt], start: Path) -> None:
        builder = self.builder
        outer = builder.region, self.variables
        for statement in statements:
            self.locate(statement)
            for path in start.resume():
                builder.region, self.variables = path.region, path.variables
                self._run_statement(statement, path)
        builder.region, self.variables = outer

    def _run_statement(self, node: ast.stmt, path: Path) -> None:
        if isinstance(node, ast.If):
            self._run_if(node, path)
        elif isinstance(node, ast.For | ast.While):
            self._run_loop(node, path)
        elif isinstance(node, ast.Return):
            path.value = None if node.value is None else self.evaluate(node.value)
            path.jumps = RETURN
        elif isinstance(node, ast.Break | ast.Continue):
            path.jumps = BREAK if isinstance(node, ast.Break) else CONTINUE
        else:
            self._run_simple(node)

    def _run_simple(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Assign):
            value = self._evaluate_for(node.targets[0], node.value)
            for target in node.targets:
                self.bind(target, value, is_static=False)
        elif isinstance(node, ast.AnnAssign):
            if node.value is not None:
                value = self._evaluate_for(node.target, node.value)
                is_static = "constexpr" in ast.unparse(node.annotation)
                self.bind(node.target, value, is_static=is_static)
        elif isinstance(node, ast.AugAssign):
            operands = self.evaluate(node.target), self.evaluate(node.value)
            self.bind(node.target, self.apply(node, node.op, *operands), is_static=False)
        elif isinstance(node, ast.Expr):
            self.evaluate(node.value)
        elif isinstance(node, ast.Assert):
            condition = self.evaluate_whole(node.test)
            message = self.evaluate(node.msg) if node.msg else ast.unparse(node.test)
            self.locate(node)
            if isinstance(condition, tensor) or not condition:
                holds = condition if isinstance(condition, tensor) else False
                checks.device_assert(holds, message)
        elif not isinstance(node, ast.Pass):
            self.locate(node)
            raise refuse_syntax(node)

    def _evaluate_for(self, target: ast.expr, node: ast.expr) -> Any:
        """Evaluates the right of an assignment, whose buffers take the left's name."""
        outer = self.builder.label
        self.builder.label = target.id if isinstance(target, ast.Name) else ""
        value = self.evaluate(node)
        self.builder.label = outer
        return value

    def _run_if(self, node: ast.If, path: Path) -> None:
        condition = self.evaluate_whole(node.test)
        if isinstance(condition, tensor) and isinstance(condition.constant, int):
            condition = condition if condition.dims else condition.constant
        if not isinstance(condition, tensor):
            self._run(node.body if condition else node.orelse, path)
            return
        self.locate(node)
        for arm, body in zip(path.fork(condition), (node.body, node.orelse), strict=True):
            self._run(body, arm)

    def _unroll(self, node: ast.For, items: Iterable[Any], start: Path) -> None:
        # One more than can be unrolled, so that the limit is what is reported.
        for item in list(itertools.islice(items, MOST_STEPS + 1)):
            self.locate(node)
            self.builder.count_step()
            start.limit_depth()
            if not (going := start.resume()):
                break
            for path in going:
                self.builder.region, self.variables = path.region, path.variables
                self.bind(node.target, self._import(item), is_static=True)
            self._run(node.body, start)
            for end in start.find_ends():
                end.land(end.jumps._replace(skips=end.jumps.breaks))
        for end in start.find_ends():
            end.land(Jumps(*[end.jumps.returns] * 3))

    def _run_loop(self, node: ast.For | ast.While, path: Path) -> None:
        items: Any = self.evaluate_whole(node.iter) if isinstance(node, ast.For) else None
        self.locate(node)
        if node.orelse:
            raise SourceError("a loop cannot have an 'else'", tag="unsupported")
        if isinstance(items, tensor):
            raise SourceError(f"cannot loop over {items}", "loop over a range")
        if isinstance(node, ast.For) and type(items) is not ranges.range:
            self._unroll(node, items, path)
            return

        loop = LoopWithExits(path, self._get_scope(node), lambda body: self._run(node.body, body))
        if isinstance(node, ast.While):
            is_entered = isinstance(node.test, ast.Constant) and bool(node.test.value)
            loop.write_while(lambda: self.evaluate(node.test), is_entered=is_entered)
        elif isinstance(node.target, ast.Name):
            loop.write_for(items, node.target.id)
        else:
            raise SourceError(f"cannot unpack a range's number into '{ast.unparse(node.target)}'")

    def _get_scope(self, loop: ast.stmt) -> loops.Scope:
        names = [each for each in ast.walk(loop) if isinstance(each, ast.Name)]
        assigned = dict.fromkeys(each.id for each in names if isinstance(each.ctx, ast.Store))
        mentioned = dict.fromkeys(each.id for each in names)
        return loops.Scope(self.variables, list(assigned), list(mentioned), self.globals_read)


def inline(function: KernelFunction, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Lowers a call of a helper at the builder's location."""
    builder = get_builder()
    caller = builder.location
    if not isinstance(function, KernelFunction):
        raise SourceError(f"expected a @kernelopt.jit function, but got {function!r}")
    if len(list(caller.get_callers())) >= _DEEPEST_CALL:
        raise SourceError(
            f"calls are nested over {_DEEPEST_CALL} deep",
            "recursion must end by a condition that is known at compile time",
            tag="limit",
        )
    builder.count_step()
    try:
        bound = function.signature.bind(*args, **kwargs)
    except TypeError as error:
        raise SourceError(f"in the call of '{function.__name__}': {error}") from None
    given = set(bound.arguments)
    bound.apply_defaults()
    interpreter = Interpreter(function, caller)
    interpreter.variables = {
        name: x if name in given else import_value(x, builder.captures)
        for name, x in bound.arguments.items()
    }
    result = interpreter.run()
    builder.location = caller
    return result
