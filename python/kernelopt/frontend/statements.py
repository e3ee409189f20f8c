"""Runs Python statements, unrolling what is static and inlining calls.

The dialect has no jumps, so what follows a branch that may return is lowered inside
its arms. To that end the statements still to run are an explicit list, which both
arms can continue from.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from kernelopt.frontend import checks, loops, ranges
from kernelopt.frontend.branches import Branch
from kernelopt.frontend.builder import MOST_STEPS, get_builder
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.expressions import Evaluator, import_value, refuse_syntax
from kernelopt.frontend.function import KernelFunction
from kernelopt.frontend.structures import Unavailable
from kernelopt.frontend.values import tensor

_DEEPEST_CALL = 48


class _Iteration(NamedTuple):
    """The next turn of a loop that is being unrolled."""

    loop: ast.For
    items: Sequence[Any]
    position: int


class _Work(NamedTuple):
    """A linked list of what is still to run."""

    first: ast.stmt | _Iteration
    rest: _Work | None


def _prepend(statements: list[ast.stmt], rest: _Work | None) -> _Work | None:
    for statement in reversed(statements):
        rest = _Work(statement, rest)
    return rest


def _find_return(statements: list[ast.stmt]) -> ast.Return | None:
    for statement in statements:
        if isinstance(statement, ast.Return):
            return statement
        if isinstance(statement, ast.If | ast.For | ast.While) and (
            found := _find_return(statement.body + statement.orelse)
        ):
            return found
    return None


class Interpreter(Evaluator):
    """Lowers the body of one call of one function."""

    def run(self) -> Any:
        """Gives what the function returns."""
        return self._run(_prepend(self.function.tree.body, None))

    def _run(self, work: _Work | None) -> Any:
        while work is not None:
            step, work = work
            if isinstance(step, _Iteration):
                work = self._unroll(step, work)
            elif isinstance(step, ast.Return):
                return None if step.value is None else self.evaluate(step.value)
            elif isinstance(step, ast.For):
                work = self._run_for(step, work)
            elif isinstance(step, ast.If):
                condition = self.evaluate_whole(step.test)
                if isinstance(condition, tensor) and isinstance(condition.constant, int):
                    condition = condition if condition.dims else condition.constant
                if not isinstance(condition, tensor):
                    work = _prepend(step.body if condition else step.orelse, work)
                elif _find_return([step]):
                    return self._branch_to_end(step, condition, work)
                else:
                    self._branch(step, condition)
            else:
                self._run_simple(step)
        return None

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
        elif isinstance(node, ast.While):
            self._run_while(node)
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

    def _run_arms(
        self, node: ast.If, branch: Branch, rest: _Work | None
    ) -> list[tuple[Any, loops.Variables]]:
        """Gives what each arm returns, and the variables that it ends with."""
        outcomes = []
        outer = self.variables
        for arm, body in zip(branch.arms, (node.body, node.orelse), strict=True):
            self.variables = dict(outer)
            with self.builder.enter(arm):
                outcomes.append((self._run(_prepend(body, rest)), self.variables))
        self.variables = outer
        return outcomes

    def _branch_to_end(self, node: ast.If, condition: tensor, rest: _Work | None) -> Any:
        self.locate(node)
        branch = Branch(condition)
        (first, _), (second, _) = self._run_arms(node, branch, rest)
        result = branch.merge(first, second)
        branch.close()
        return result

    def _branch(self, node: ast.If, condition: tensor) -> None:
        self.locate(node)
        branch = Branch(condition)
        (_, first), (_, second) = self._run_arms(node, branch, None)
        place = f"the branch on line {node.lineno}"
        for name in {**first, **second}:
            if name not in first or name not in second:
                self.variables[name] = Unavailable(
                    f"is set in only one arm of {place}",
                    "give it a value before the branch, or in both arms",
                )
                continue
            left, right = first[name], second[name]
            if left is right or isinstance(left, Unavailable):
                self.variables[name] = left
            elif isinstance(right, Unavailable):
                self.variables[name] = right
            elif branch.can_merge(left, right):
                self.variables[name] = branch.merge(left, right)
            else:
                self.variables[name] = Unavailable(
                    f"is {left!r} after one arm of {place}, but {right!r} after the other",
                    "give both the same type and shape",
                )
        branch.close()

    def _unroll(self, step: _Iteration, rest: _Work | None) -> _Work | None:
        loop, items, position = step
        if position == len(items):
            return rest
        self.locate(loop)
        self.builder.count_step()
        self.bind(loop.target, self._import(items[position]), is_static=True)
        return _prepend(loop.body, _Work(_Iteration(loop, items, position + 1), rest))

    def _run_for(self, node: ast.For, rest: _Work | None) -> _Work | None:
        items = self.evaluate_whole(node.iter)
        self.locate(node)
        if node.orelse:
            raise SourceError("a loop cannot have an 'else'", tag="unsupported")
        if isinstance(items, tensor):
            raise SourceError(f"cannot loop over {items}", "loop over a range")
        if type(items) is not ranges.range:
            # One more than can be unrolled, so that the limit is what is reported.
            unrolled = list(itertools.islice(items, MOST_STEPS + 1))
            return _Work(_Iteration(node, unrolled, position=0), rest)

        def lower_body(counter: tensor) -> None:
            self.bind(node.target, counter, is_static=False)
            self._run(_prepend(node.body, None))

        self._refuse_return(node)
        self.variables.pop(ast.unparse(node.target), None)
        loops.write_for(items, self._get_scope(node), lower_body)
        return rest

    def _run_while(self, node: ast.While) -> None:
        self.locate(node)
        if node.orelse:
            raise SourceError("a loop cannot have an 'else'", tag="unsupported")
        self._refuse_return(node)
        loops.write_while(
            self._get_scope(node),
            lambda: self.evaluate(node.test),
            lambda: self._run(_prepend(node.body, None)),
        )

    def _get_scope(self, loop: ast.stmt) -> loops.Scope:
        names = [each for each in ast.walk(loop) if isinstance(each, ast.Name)]
        assigned = dict.fromkeys(each.id for each in names if isinstance(each.ctx, ast.Store))
        mentioned = dict.fromkeys(each.id for each in names)
        return loops.Scope(self.variables, list(assigned), list(mentioned), self.globals_read)

    def _refuse_return(self, loop: ast.stmt) -> None:
        if found := _find_return([loop]):
            self.locate(found)
            raise SourceError(
                "cannot return from inside a run-time loop",
                "end a while loop through its condition, and return after it",
                tag="unsupported",
            )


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
