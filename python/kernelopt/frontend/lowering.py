"""Lowers one specialisation of a kernel to a module of text."""

from __future__ import annotations

from collections.abc import Sequence

from kernelopt.errors import CompileError
from kernelopt.frontend.arguments import Signature
from kernelopt.frontend.builder import Builder, Region, quote
from kernelopt.frontend.diagnostics import Location, SourceError
from kernelopt.frontend.function import KernelFunction
from kernelopt.frontend.specialization import Argument, Lowered
from kernelopt.frontend.statements import Interpreter, inline


def lower(
    function: KernelFunction,
    arguments: Sequence[Argument],
    *,
    num_warps: int = 4,
    num_stages: int | None = None,
    cluster_size: int = 1,
    max_registers: int | None = None,
    may_alias: bool = False,
    unproved: str | None = None,
    enable_fp_fusion: bool = True,
) -> Lowered:
    """Lowers `function` for one argument per parameter, or raises `CompileError`.

    With `unproved` None, Triton's spellings of an access are guarded and our own
    must be proved; "guard" and "error" apply one rule to both.
    """
    if unproved not in (None, "error", "guard"):
        raise ValueError(f"unproved must be 'error' or 'guard', not {unproved!r}")
    if len(arguments) != len(function.parameters):
        raise TypeError(
            f"'{function.__name__}' has {len(function.parameters)} parameters, "
            f"but {len(arguments)} arguments are described"
        )
    tree = function.tree
    start = Location(function.filename, tree.lineno, tree.col_offset + 1)
    builder = Builder(
        start, inline, unproved=unproved, contract=enable_fp_fusion, cluster_size=cluster_size
    )
    try:
        with builder.activate():
            signature, body = _lower_body(builder, function, arguments)
    except SourceError as error:
        raise CompileError(error.describe(builder.location)) from None
    except RecursionError:
        limit = SourceError("the source is nested too deeply", tag="limit")
        raise CompileError(limit.describe(builder.location)) from None
    except CompileError:
        raise
    except Exception as error:
        # Compile-time code is the user's own Python, and can raise anything.
        invalid = SourceError(f"{type(error).__name__}: {error}")
        raise CompileError(invalid.describe(builder.location)) from error

    declarations = ",".join(f"\n    {each}" for each in signature.declarations)
    attributes = f"num_warps = {num_warps:d}{', may_alias' if may_alias else ''}"
    if num_stages is not None:
        attributes += f", kernel.stages = {num_stages:d}"
    if cluster_size > 1:
        attributes += f", cluster_size = {cluster_size:d}"
    if max_registers is not None:
        attributes += f", max_registers = {max_registers:d}"
    kernel = (
        f"kernel.func @{quote(function.__name__)}({declarations})\n"
        f"    attributes {{{attributes}}} {body} loc({builder.get_alias(start)})\n"
    )
    return Lowered(
        builder.spell_aliases() + kernel,
        function.__name__,
        tuple(signature.operands),
        tuple(builder.globals.values()),
    )


def _lower_body(
    builder: Builder, function: KernelFunction, arguments: Sequence[Argument]
) -> tuple[Signature, Region]:
    start = builder.location
    declared = function.tree.args
    if declared.vararg or declared.kwarg:
        raise SourceError(
            "a kernel cannot take *args or **kwargs", "pass a tuple", tag="unsupported"
        )
    signature = Signature()
    interpreter = Interpreter(function, caller=None)
    nodes = [*declared.posonlyargs, *declared.args, *declared.kwonlyargs]
    for position, (node, argument) in enumerate(zip(nodes, arguments, strict=True)):
        interpreter.locate(node)
        interpreter.variables[node.arg] = signature.add(node.arg, (position,), argument)
    result = interpreter.run()
    builder.location = start
    if result is not None:
        raise SourceError("a kernel cannot return a value", "store it to a tensor")
    builder.write("kernel.return")

    whole = Region({}, depth=1)
    with builder.enter(whole):
        signature.write_prologue()
    whole.lines += builder.region.lines
    return signature, whole
