"""From a seed to a program that has exactly one right outcome."""

import itertools

from . import accesses, buffers
from .builder import I32
from .control import draw_statements
from .draft import Draft
from .ir import Block, Program
from .memory import AmbiguousError
from .oracle import Prediction, predict
from .shrink import remove_dead_code


def generate(seed: int) -> tuple[Program, Prediction]:
    for attempt in itertools.count():
        program = _draw(f"seed{seed}", Draft(f"{seed}.{attempt}"))
        try:
            return program, predict(program)
        except AmbiguousError:
            # Rare: a planted mistake or a view made two pointers meet.
            continue
    raise AssertionError


def _draw(name: str, d: Draft) -> Program:
    d.scopes[0].values += [d.block_id, d.add_argument("n", I32, d.draw_data("i32", ()))]
    source = buffers.add_global(
        d, d.draw_element(), writable=False, sizes=(d.draw_length(d.sizes[0]),)
    )
    shape = d.draw_shape(d.choose({1: 3, 2: 1}), d.sizes[0])
    d.offer(accesses.read(d, buffers.draw_place(d, source, shape, distinct=True)))
    draw_statements(d, d.random.randint(2, 6))
    accesses.publish(d)
    grid = [1, 1, 1]
    grid[d.axis] = d.blocks
    body = Block(ops=d.prologue.ops + d.block.ops)
    # Kernels this small seldom reuse shared memory unless they are forced to.
    flags = ["--force-reuse"] if d.chance(0.5) else []
    program = Program(name, d.warps, tuple(grid), d.arguments, body, d.safe, flags)
    remove_dead_code(program)
    return program
