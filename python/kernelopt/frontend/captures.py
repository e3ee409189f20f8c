"""What a kernel reads from outside while it is lowered, so that a launch sees when that changes.

`scale * TABLE["bias"]` makes three captures: the cell of `scale`, the global `TABLE`, and its
item "bias". The launcher looks each up again, in C++, and finding the same object is enough.
What cannot change is not captured, and so costs a launch nothing.
"""

from __future__ import annotations

import collections
import contextlib
import enum
import inspect
import types
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from kernelopt.frontend.constexpr import constexpr
from kernelopt.frontend.equality import fingerprint, is_numpy

_IMMUTABLE = (int, float, str, bytes, tuple, range, enum.Enum, types.NoneType)
_CONTAINERS = (list, dict, set, bytearray, collections.deque)


class Capture(NamedTuple):
    """An item or attribute that was read. native/Dispatcher.cpp takes the first four members."""

    owner: Any
    key: Any
    value: object
    is_attribute: bool

    def read(self) -> object:
        return getattr(self.owner, self.key) if self.is_attribute else self.owner[self.key]

    def matches(self, now: object) -> bool:
        """Whether another object will do: a property, for one, makes a new one each time."""
        # Later captures watch the old container, and would miss changes to the new one.
        return _is_frozen(now) and bool(fingerprint(now) == fingerprint(self.value))


class _Snapshot:
    """Watches all that a value holds. Comparing it runs Python code at each launch."""

    def __init__(self, read: Callable[[], object]) -> None:
        self._read = read
        self._taken = fingerprint(read())

    @property
    def is_unchanged(self) -> bool:
        return bool(fingerprint(self._read()) == self._taken)


def _take_snapshot(read: Callable[[], object]) -> Capture:
    return Capture(_Snapshot(read), "is_unchanged", True, is_attribute=True)


def is_ours(module: object) -> bool:
    return str(module).partition(".")[0] == "kernelopt"


def _is_of_the_language(value: object) -> bool:
    return type(value).__module__.startswith(
        ("kernelopt.frontend.", "kernelopt.language.", "kernelopt.tle.")
    )


def _is_container(value: object) -> bool:
    return isinstance(value, _CONTAINERS) or is_numpy(value, "ndarray")


def _is_frozen(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_frozen, value))
    return isinstance(value, (*_IMMUTABLE, frozenset)) or is_numpy(value, "generic")


def _can_change(owner: object, name: str) -> bool:
    if isinstance(owner, types.ModuleType):
        return not is_ours(owner.__name__)
    if isinstance(owner, constexpr):
        return True
    if isinstance(owner, (*_IMMUTABLE, enum.EnumType)) or _is_of_the_language(owner):
        return False
    if isinstance(owner, type):
        return not is_ours(owner.__module__)
    frozen = getattr(getattr(type(owner), "__dataclass_params__", None), "frozen", False)
    return not (frozen and name in owner.__dataclass_fields__)  # type: ignore[attr-defined]


def _is_stored(member: object) -> bool:
    """A property is not: it could do anything, and the function may never ask for it."""
    return isinstance(member, types.MemberDescriptorType) or not hasattr(member, "__get__")


def _find_names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _find_names(constant)


class Captures:
    """Reads values for one lowering, and remembers where from."""

    def __init__(self) -> None:
        self._captures: dict[Hashable, Capture] = {}
        #: Those that a Python function may have read, to judge by the names that it mentions.
        self._guesses: dict[Hashable, Capture] = {}

    def read_item(self, owner: Any, key: Any) -> Any:
        value = owner[key]
        if not isinstance(owner, _IMMUTABLE) and not _is_of_the_language(owner):
            self._note(Capture(owner, key, value, is_attribute=False))
        return value

    def read_attribute(self, owner: Any, name: str) -> Any:
        value = getattr(owner, name)
        if not _can_change(owner, name):
            return value
        if isinstance(owner, types.ModuleType) and name in vars(owner):
            return self.read_item(vars(owner), name)
        # A method is bound anew at each look. What it reads is watched when it is called.
        bound_to = getattr(value, "__self__", None) if inspect.isroutine(value) else None
        if bound_to is not owner and bound_to is not type(owner):
            self._note(Capture(owner, name, value, is_attribute=True))
        return value

    def watch_contents(self, value: Any) -> Any:
        """For a value that Python takes whole: to iterate, test or compare it. Gives `value`."""
        if _is_container(value) and id(value) not in self._captures:
            self._captures[id(value)] = _take_snapshot(lambda: value)
        elif isinstance(value, tuple):
            for member in value:
                self.watch_contents(member)
        return value

    def watch_call(self, callee: Any, arguments: tuple[Any, ...]) -> None:
        """For a Python function, or a method, that is about to be called."""
        if callee is len and _is_container(sized := arguments[0]):
            self._captures[id(sized), len] = _take_snapshot(lambda: len(sized))
            return
        arguments = (getattr(callee, "__self__", None), *arguments)
        self.watch_contents(arguments)
        if callee is getattr and isinstance(arguments[2], str):
            with contextlib.suppress(AttributeError):
                self.read_attribute(*arguments[1:3])
        function = getattr(callee, "__func__", callee)
        if isinstance(function, types.FunctionType):
            guesser = Captures()
            guesser._follow(function, arguments, set())
            self._guesses = guesser._captures | self._guesses

    def finish(self) -> tuple[Capture, ...]:
        """What a called function has changed by itself is its log or its cache, and no setting."""
        guesses = {}
        for key, guess in self._guesses.items():
            with contextlib.suppress(LookupError, AttributeError, ValueError):
                if guess.read() is guess.value:
                    guesses[key] = guess
        return tuple((guesses | self._captures).values())

    def _note(self, capture: Capture) -> None:
        owner, key, value, is_attribute = capture
        place = (id(owner), fingerprint(key), is_attribute)
        if place in self._captures:
            return
        if not _is_frozen(value) and capture.read() is not value:
            # Made anew at each look, as a row of an array is, so only its contents can be compared.
            capture = _take_snapshot(capture.read)
            if not capture.read():
                return  # Nor can they, and every launch would compile again.
        self._captures[place] = capture

    def _follow(
        self, function: types.FunctionType, arguments: tuple[Any, ...], seen: set[int]
    ) -> None:
        """Reads all that `function` names, and so on through the functions of its own module."""
        names, scope = dict.fromkeys(_find_names(function.__code__)), function.__globals__
        values = [*arguments, *(self.read_item(scope, name) for name in names if name in scope)]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):
                values.append(self.read_attribute(cell, "cell_contents"))
        for value in values:
            if id(value) in seen:
                continue
            seen.add(id(value))
            self.watch_contents(value)
            if isinstance(value, types.FunctionType):
                if value.__globals__ is scope:
                    self._follow(value, arguments, seen)
                continue
            for name in ("value",) if isinstance(value, constexpr) else names:
                with contextlib.suppress(AttributeError):
                    member = inspect.getattr_static(value, name)
                    if isinstance(member, types.FunctionType):
                        values.append(member)
                    elif _is_stored(member):
                        values.append(self.read_attribute(value, name))
