"""The ways through run-time branches, some of which end in `return`, `break` or `continue`.

The dialect has no jumps, so a branch stays open until it is known what follows it. If only one
way through it goes on, the next statements are lowered right there, where all its facts hold:

    if a: return            scf.if %a {} else { rest }
    rest

If several go on, they are joined first, and a flag says whether a jump was taken:

    if a:                   %left = scf.if %a { yield %b } else { yield false }
        if b: return        scf.if %left {} else { rest }
    rest

So each statement is lowered once. The exception is a value that no `scf.if` can give, such as a
buffer that each way makes for itself: what follows is then lowered for each of them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from kernelopt.frontend import dtypes
from kernelopt.frontend.branches import Branch, can_merge
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.conditions import is_dynamic
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects.syntax import Region
from kernelopt.frontend.function import KernelFunction
from kernelopt.frontend.structures import Unavailable, flatten, unflatten
from kernelopt.frontend.values import Number, make_constant, tensor

Variables: TypeAlias = dict[str, Any]
Flag: TypeAlias = "bool | tensor"

#: Past this many open branches around a statement, they are joined if they can be.
_DEEPEST_OPEN = 32


class Jumps(NamedTuple):
    """Whether a way has jumped. Each flag implies those before it."""

    #: Over the next statement.
    skips: Flag = False
    #: Out of the innermost loop.
    breaks: Flag = False
    #: Out of the function.
    returns: Flag = False


CONTINUE, BREAK, RETURN = Jumps(True), Jumps(True, True), Jumps(True, True, True)


def can_stand_in(value: object) -> bool:
    """Whether there is a value of this one's type for a way that has none."""
    plain = Number | str | dtypes.dtype | KernelFunction | None
    return all(
        not leaf.dtype.is_ptr() if isinstance(leaf, tensor) else isinstance(leaf, plain)
        for leaf in flatten(value)
    )


def make_stand_in(value: object) -> Any:
    if not can_stand_in(value):
        raise SourceError(
            f"cannot return {value!r} from inside a run-time loop",
            "return an offset or an index, and make the pointer after the call",
            tag="unsupported",
        )
    return unflatten(value, map(_make_zero, flatten(value)))


def _make_zero(like: object) -> object:
    if not isinstance(like, tensor):
        return like
    zero = make_constant(0, like.dtype, like.dims)
    zero.literals = like.literals
    return zero


def _is_set(value: object) -> bool:
    return not isinstance(value, Unavailable)


class _Fork(NamedTuple):
    branch: Branch
    arms: tuple[Path, Path]
    line: int


class Path:
    """One way through the branches: where its next op goes, and what it has done so far."""

    def __init__(self, region: Region, variables: Variables) -> None:
        self.region = region
        self.variables = variables
        self.jumps = Jumps()
        #: What it returns, where it does.
        self.value: Any = None
        #: What variables are where it has jumped, if they then hold only a stand-in.
        self._after_jump: dict[str, Unavailable] = {}
        #: The branch that it ends in, while that is open.
        self._fork: _Fork | None = None

    def fork(self, condition: tensor) -> tuple[Path, Path]:
        """Opens a branch, and gives the ways through its arms."""
        builder = get_builder()
        with builder.enter(self.region):
            branch = Branch(condition)
        first, second = (Path(arm, dict(self.variables)) for arm in branch.arms)
        self._fork = _Fork(branch, (first, second), builder.location.line)
        return first, second

    def find_ends(self) -> Iterator[Path]:
        if self._fork is None:
            yield self
            return
        for arm in self._fork.arms:
            yield from arm.find_ends()

    def land(self, jumps: Jumps) -> None:
        """Ends a jump, at the place that it leads to. `jumps` are those that go further."""
        if jumps.skips is not self.jumps.skips:
            self.variables.update(self._after_jump)
            self._after_jump = {}
        self.jumps = jumps

    def resume(self) -> list[Path]:
        """The ways in which the next statement is to be lowered: mostly one, or none."""
        if self._fork is None and self.jumps.skips is False:
            return [self]
        going = self._find_going()
        if len(going) > 1 and (common := self._find_common())._can_join():
            common.join()
            going = [common]
        return [path._leave_jumps() for path in going]

    def limit_depth(self) -> None:
        """Joins a long chain of open branches, such as an unrolled loop leaves."""
        deepest = max(end.region.depth for end in self.find_ends())
        if deepest > self.region.depth + _DEEPEST_OPEN and self._find_going() and self._can_join():
            self.join()

    def finish(self) -> Any:
        """Ends the function, and gives what it returns."""
        for end in list(self.find_ends()):
            last = end._leave_jumps() if end.value is not None else end
            if last.jumps.returns is not True:
                last.jumps, last.value = RETURN, None
        self.join()
        return self.value

    def _find_going(self) -> list[Path]:
        return [end for end in self.find_ends() if end.jumps.skips is not True]

    def _find_common(self) -> Path:
        """The last place that all ways which go on have passed."""
        arms = [arm for arm in self._fork.arms if arm._find_going()] if self._fork else []
        return arms[0]._find_common() if len(arms) == 1 else self

    def _leave_jumps(self) -> Path:
        """The way on which no jump has been taken."""
        jumps = self.jumps
        if not isinstance(jumps.skips, tensor):
            return self
        jumped, going = self.fork(jumps.skips)
        jumped.jumps = Jumps(*(True if flag is jumps.skips else flag for flag in jumps))
        jumped.value = self.value
        jumped.variables.update(self._after_jump)
        self.jumps, self.value = Jumps(), None
        return going

    def _can_join(self) -> bool:
        """Whether that loses nothing which the ways have apart."""
        ends, going = list(self.find_ends()), self._find_going()
        values = [end.value for end in ends if end.jumps.returns is not False]
        if not values:
            return True
        if not can_stand_in(values[0]) or not all(can_merge(values[0], x) for x in values):
            return False
        for name, first in going[0].variables.items():
            if not all(name in end.variables and _is_set(end.variables[name]) for end in going):
                continue
            for end in going if can_stand_in(first) else ends:
                other = end.variables.get(name)
                if other is not first and not can_merge(first, other):
                    return False
        return True

    def join(self) -> None:
        """Closes every branch that is open in this way."""
        if self._fork is None:
            return
        branch, (first, second), line = self._fork
        first.join()
        second.join()
        self._fork = None
        builder = get_builder()
        location = builder.location
        with builder.enter(self.region):
            self._after_jump = first._after_jump | second._after_jump
            if first.jumps.returns is not True or second.jumps.returns is not True:
                for name in {**first.variables, **second.variables}:
                    self.variables[name] = self._merge_variable(name, branch, first, second, line)
            self.value = _merge_results(branch, first, second)
            self.jumps = Jumps(*map(branch.merge, first.jumps, second.jumps))
            branch.close()
        builder.location = location

    def _merge_variable(
        self, name: str, branch: Branch, first: Path, second: Path, line: int
    ) -> object:
        place = f"the branch on line {line}"
        unset = Unavailable(
            f"is set in only one arm of {place}",
            "give it a value before the branch, or in both arms",
        )
        left, right = values = [arm.variables.get(name, unset) for arm in (first, second)]
        if left is right:
            return left
        for arm, other in ((first, right), (second, left)):
            if arm.jumps.returns is True and can_stand_in(other) and not is_dynamic([other]):
                return other
        if _is_set(left) and _is_set(right):
            if can_merge(left, right):
                return branch.merge(left, right)
            lost = Unavailable(
                f"is {left!r} after one arm of {place}, but {right!r} after the other",
                "give both the same type and shape",
            )
        else:
            lost = right if _is_set(left) else left
        for side, (arm, other) in enumerate(((first, right), (second, left))):
            if arm.jumps.skips is True and can_stand_in(other):
                if arm.jumps.returns is not True:
                    self._after_jump[name] = lost
                values[side] = make_stand_in(other)
                return branch.merge(*values)
        return lost


def _merge_results(branch: Branch, first: Path, second: Path) -> Any:
    values = [arm.value for arm in (first, second) if arm.jumps.returns is not False]
    if len(values) != 1:
        return branch.merge_results(*values) if values else None
    stand_in = make_stand_in(values[0])
    return branch.merge_results(
        *(stand_in if x.jumps.returns is False else x.value for x in (first, second))
    )
