"""Kernels that the tests of launching share."""

import kernelopt
import kernelopt.language as tl


def make_add(**options):
    """A new kernel, which has compiled nothing yet."""

    @kernelopt.jit(**options)
    def add(x, y, out, n, BLOCK: tl.constexpr = 128):
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        live = i < n
        tl.store(out + i, tl.load(x + i, live) + tl.load(y + i, live), live)

    return add


@kernelopt.jit
def put(out, value):
    tl.store(out, value)


@kernelopt.jit
def put_constant(out, VALUE: tl.constexpr):
    tl.store(out, VALUE)


@kernelopt.jit
def gather(table, ids, out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(table + tl.load(ids + i)))


@kernelopt.jit
def accumulate(total, x, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = i < n
    tl.store(total + i, tl.load(total + i, live) + tl.load(x + i, live), live)


def blocks(meta):
    return (kernelopt.cdiv(meta["n"], meta["BLOCK"]),)
