"""Cuts a failing program down while it fails in the same way."""

import copy
from collections.abc import Callable, Iterator

from .ir import Block, BufferType, Op, Program

EFFECTS = ("kernel.store", "kernel.atomic", "kernel.descriptor_store")
#: What makes a kernel safe, and its result unique, is never cut on its own.
PROMISES = ("kernel.require", "kernel.assert", "kernel.barrier")


def _has_effects(op: Op) -> bool:
    nested = (inner for region in op.regions for inner in region.ops)
    return op.name in EFFECTS + PROMISES or any(map(_has_effects, nested))


def remove_dead_code(program: Program) -> None:
    changed = True
    while changed:
        used, changed = set(program.body.uses()), False
        for block in program.body.walk():
            kept = [op for op in block.ops if used.intersection(op.results) or _has_effects(op)]
            changed |= len(kept) < len(block.ops)
            block.ops = kept
    program.arguments = [argument for argument in program.arguments if argument.value in used]


def _cut(block: Block, position: int, *, keep_safe: bool) -> bool:
    """Removes an op. Constants take the place of its results."""
    op = block.ops[position]
    if op.name in (*PROMISES, "arith.constant"):
        return False
    if any(x.type.space or isinstance(x.type, BufferType) for x in op.results):
        return False
    # In place of an index or a mask, a constant might be unsafe; in place of data it is not.
    if keep_safe and op.results and not op.regions and op.name not in ("kernel.load", *EFFECTS):
        return False
    block.ops[position : position + 1] = [
        Op("arith.constant", [], [x], {"value": 1}) for x in op.results
    ]
    return True


def _get_sites(program: Program) -> Iterator[tuple[Block, int]]:
    for block in program.body.walk():
        yield from ((block, position) for position in reversed(range(len(block.ops))))


def shrink(program: Program, still_fails: Callable[[Program], bool], *, keep_safe: bool) -> Program:
    site = 0
    while True:
        smaller = copy.deepcopy(program)
        sites = list(_get_sites(smaller))
        if site >= len(sites):
            return program
        if _cut(*sites[site], keep_safe=keep_safe):
            remove_dead_code(smaller)
            if still_fails(smaller):
                program = smaller
                continue
        site += 1
