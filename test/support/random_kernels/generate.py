"""From a seed to a program that has exactly one right outcome."""

from . import accesses, buffers
from .builder import I32
from .control import draw_statements
from .copies import draw_copies
from .draft import Draft
from .ir import Program
from .memory import AmbiguousError
from .oracle import Prediction, predict
from .products import draw_products
from .shrink import remove_dead_code
from .traps import draw_trap

#: The last of each so many seeds has matrix products, and the middle one asynchronous copies.
PRODUCT_PERIOD = 8
#: The last of each so many has tiles whose extents are no powers of two.
IRREGULAR_PERIOD = 5


def generate(seed: int, *, trap: bool = False) -> tuple[Program, Prediction]:
    attempt = 0
    while True:
        try:
            irregular = not trap and seed % IRREGULAR_PERIOD == IRREGULAR_PERIOD - 1
            name, draft = f"seed{seed}", Draft(f"{seed}.{attempt}", irregular=irregular)
            program = draw_trap(name, draft) if trap else _draw_kernel(name, draft, seed)
            remove_dead_code(program)
            return program, predict(program)
        except AmbiguousError:
            # Rare: a planted mistake made two pointers meet, or a loop does not end.
            attempt += 1


def _draw_kernel(name: str, d: Draft, seed: int) -> Program:
    d.scopes[0].values += [d.block_id, d.add_argument("n", I32, d.draw_data("i32", ()))]
    sizes = (d.draw_length(d.sizes[0]),)
    source = buffers.add_global(d, d.draw_element(), writable=False, sizes=sizes)
    shape = d.draw_shape(d.choose({1: 3, 2: 1}), d.sizes[0])
    d.offer(accesses.read(d, buffers.draw_place(d, source, shape, distinct=True)))
    if seed % PRODUCT_PERIOD == PRODUCT_PERIOD - 1:
        draw_products(d)
    elif seed % PRODUCT_PERIOD == PRODUCT_PERIOD // 2:
        draw_copies(d)
    else:
        draw_statements(d, d.random.randint(2, 6))
    accesses.publish(d)
    # Kernels this small seldom reuse shared memory unless they are forced to.
    return d.finish(name, ["--force-reuse"] if d.chance(0.5) else [])
