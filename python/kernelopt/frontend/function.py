"""A Python function that is compiled from its source rather than run."""

from __future__ import annotations

import ast
import inspect
import linecache
import re
import tokenize
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from kernelopt import forks
from kernelopt.errors import CompileError
from kernelopt.frontend import dtypes, source
from kernelopt.frontend.constexpr import unwrap

#: A function that mentions none of these cannot see the shape of an argument.
_SHAPE_WORDS = frozenset(
    {"shape", "stride", "ndim", "global_ptr", "make_tensor_descriptor", "getattr"}
)

_ANNOTATED_TYPES = {
    **{each.name: each for each in dtypes.ELEMENTS},
    **dtypes.BY_NAME,
    **{f"i{bits}": each for bits, each in dtypes.SIGNED.items()},
    **{f"u{bits}": each for bits, each in dtypes.UNSIGNED.items()},
}


class Parameter(NamedTuple):
    """`default` may be `inspect.Parameter.empty`; `dtype` is an annotation's."""

    name: str
    is_constexpr: bool
    default: object
    dtype: dtypes.dtype | None
    is_const: bool = False


def _describe(parameter: inspect.Parameter) -> Parameter:
    annotation = parameter.annotation
    # A postponed annotation is a string such as "tl.constexpr".
    spelling = str(getattr(annotation, "__name__", annotation))
    return Parameter(
        parameter.name,
        "constexpr" in spelling,
        unwrap(parameter.default),
        _ANNOTATED_TYPES.get(spelling.rpartition(".")[2]),
        re.search(r"\bconst\b|^\*k", spelling) is not None,
    )


class KernelFunction:
    """The source and signature of a kernel, or of a helper that kernels call."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        if not isinstance(fn, types.FunctionType) or fn.__name__ == "<lambda>":
            raise TypeError(f"jit takes a function made by 'def', not {fn!r}")
        self.fn = fn
        self.__name__ = fn.__name__
        self.__qualname__ = fn.__qualname__
        self.__module__ = fn.__module__
        self.__doc__ = fn.__doc__
        self.filename = fn.__code__.co_filename
        self.signature = inspect.signature(fn)
        self.parameters = tuple(map(_describe, self.signature.parameters.values()))
        self.arg_names = [parameter.name for parameter in self.parameters]
        #: The compiler's warnings that have been given, so that no other variant repeats one.
        self.warned: set[str] = set()
        # Read now, since the file may change before the first launch.
        linecache.checkcache(self.filename)
        self.lines = linecache.getlines(self.filename, fn.__globals__)

    def __repr__(self) -> str:
        return f"<kernel {self.__module__}.{self.__qualname__}>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(
            f"only a kernel can call '{self.__name__}'; launch it as {self.__name__}[grid](...)"
        )

    @forks.cached_property
    def src(self) -> str:
        """The definition as it stands in its file, decorators included."""
        first = self.fn.__code__.co_firstlineno
        try:
            return "".join(inspect.getblock(self.lines[first - 1 :]))
        except tokenize.TokenError:
            return ""

    @forks.cached_property
    def tree(self) -> ast.FunctionDef:
        """The definition, with the lines and columns that it has in its file."""
        padding = "\n" * (self.fn.__code__.co_firstlineno - 1)
        # Dedenting would shift the columns, so an indented 'def' gets a parent.
        indented = self.src[:1].isspace()
        text = ("if 1:" if indented else "") + padding + self.src
        try:
            nodes = ast.parse(text).body
        except SyntaxError:
            nodes = []
        if nodes and isinstance(nodes[0], ast.If):
            nodes = nodes[0].body
        found = nodes[0] if nodes and isinstance(nodes[0], ast.FunctionDef) else None
        if self.lines and source.was_edited(self.fn, self.lines, found.name if found else ""):
            raise CompileError(
                f"{self.filename}: error: the source of '{self.__name__}' has changed since it "
                "was imported; import it again [invalid]"
            )
        if found:
            return found
        raise CompileError(
            f"{self.filename}: error: cannot read the source of '{self.__name__}'; "
            "define it in a file or a notebook cell [unsupported]"
        )

    def get_cells(self) -> dict[str, types.CellType]:
        """The variables of enclosing functions."""
        return dict(zip(self.fn.__code__.co_freevars, self.fn.__closure__ or (), strict=True))

    def get_closure(self) -> dict[str, object]:
        """Those of them that have a value by now."""
        values = {}
        for name, cell in self.get_cells().items():
            try:
                values[name] = cell.cell_contents
            except ValueError:
                continue
        return values

    @property
    def uses_shapes(self) -> bool:
        """Whether lowering may need the shapes and strides of tensor arguments.

        Helpers count, but for those that arrive as arguments: ask them too.
        """
        return any(
            isinstance(value, KernelFunction) and not _SHAPE_WORDS.isdisjoint(value._find_words())
            for _, value in self._find_dependencies()
        )

    @property
    def cache_key(self) -> str:
        """A hash of this source, its helpers' and the globals that they read."""
        import hashlib  # Only a cache needs it, and it is slow to import.

        parts = [(name, _identify(value)) for name, value in self._find_dependencies()]
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def _find_words(self) -> Iterator[str]:
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Attribute):
                yield node.attr
            elif isinstance(node, ast.Name):
                yield node.id
        yield from (getattr(each, "__name__", "") for _, each in self._find_reads())

    def _find_reads(self) -> Iterator[tuple[str, object]]:
        """The defaults, globals and members of modules that the body names."""
        scope = {**self.fn.__globals__, **self.get_closure()}
        for local in self.fn.__code__.co_varnames:
            scope.pop(local, None)

        def resolve(node: ast.AST) -> object:
            if isinstance(node, ast.Name):
                return unwrap(scope.get(node.id))
            if isinstance(node, ast.Attribute):
                owner = resolve(node.value)
                if isinstance(owner, types.ModuleType | type):
                    return unwrap(inspect.getattr_static(owner, node.attr, None))
            return None

        yield from ((each.name, each.default) for each in self.parameters)
        for statement in self.tree.body:
            for node in ast.walk(statement):
                if (value := resolve(node)) is not None:
                    yield getattr(node, "id", "") or getattr(node, "attr", ""), value

    def _find_dependencies(self) -> list[tuple[str, object]]:
        found: list[tuple[str, object]] = [(self.__name__, self)]
        visited = set()
        for _, value in found:
            if isinstance(value, KernelFunction) and id(value) not in visited:
                visited.add(id(value))
                found.extend(value._find_reads())
            elif isinstance(value, tuple | list):
                found.extend(("", unwrap(member)) for member in value)
        return found


def _identify(value: object) -> object:
    """What stands for a value in a hash: the same in every process."""
    if isinstance(value, KernelFunction):
        return value.filename, value.fn.__code__.co_firstlineno, value.src
    if isinstance(value, tuple | list):
        return len(value)
    if isinstance(value, types.ModuleType) or callable(value):
        return getattr(value, "__name__", type(value).__name__)
    return repr(value)
