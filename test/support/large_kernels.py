"""Kernels that are large in one respect each, to test limits and to measure compile time."""

from collections.abc import Callable, Iterable

TILE = "tensor<128xi32>"
LANE = f"%lane = kernel.iota : {TILE}"


def _kernel(lines: Iterable[str], arguments: str = "%n: i32", warps: int = 4) -> str:
    head = f"kernel.func @large({arguments}) attributes {{num_warps = {warps}}} {{"
    return "\n".join([head, *lines, "kernel.return", "}", ""])


def with_bytes(size: int) -> str:
    text = _kernel([])
    return text + "/" * (size - len(text))


def with_nesting(depth: int) -> str:
    """The kernel's own body is the first level."""
    return _kernel(
        ["scf.if %c {"] * (depth - 1) + ["kernel.barrier"] + ["}"] * (depth - 1), "%c: i1"
    )


def with_ops(count: int) -> str:
    """One chain of arithmetic, which nothing can fold."""
    names = ("addi", "muli", "xori")
    chain = (f"%v{k + 2} = arith.{names[k % 3]} %v{k + 1}, %v{k} : i32" for k in range(count))
    return _kernel([*chain, f'kernel.print "v", %v{count + 1} : i32'], "%v0: i32, %v1: i32")


def _with_helpers(callees: list[list[int]]) -> str:
    def call(number: int) -> str:
        return f"func.call @f{number}() : () -> ()"

    helpers = [
        "\n".join(
            [f"func.func private @f{k}() {{", "kernel.barrier", *map(call, called), "return", "}\n"]
        )
        for k, called in enumerate(callees)
    ]
    return "".join(helpers) + _kernel([call(0)])


def with_doubling_calls(levels: int) -> str:
    """Inlining makes 2^`levels` ops of it."""
    return _with_helpers([[k + 1, k + 1] for k in range(levels - 1)] + [[]])


def with_call_chain(length: int) -> str:
    return _with_helpers([[k + 1] for k in range(length - 1)] + [[]])


def with_recursion(length: int) -> str:
    return _with_helpers([[(k + 1) % length] for k in range(length)])


def _with_tile(shape: list[int], warps: int) -> str:
    tile = f"tensor<{'x'.join(map(str, shape))}xi32>"
    return _kernel([f"%i = kernel.splat %n : {tile}"], warps=warps)


def with_rank(rank: int) -> str:
    return _with_tile([1] * (rank - 2) + [2, 2], 1)


def with_elements_per_thread(count: int) -> str:
    return _with_tile([32 * count], 1)


def with_warps(count: int) -> str:
    return _kernel([], warps=count)


def with_buffers(count: int) -> str:
    """A tile passes through one shared buffer after another, reversed each time."""
    buffer, pointers = "!kernel.smem<128xi32>", "tensor<128x!kernel.ptr<i32, shared>>"
    lines = [
        LANE,
        f"%last = arith.constant dense<127> : {TILE}",
        f"%back = arith.subi %last, %lane : {TILE}",
        f"%x0 = kernel.splat %n : {TILE}",
    ]
    for k in range(count):
        lines += [
            f"%s{k} = kernel.local_alloc : {buffer}",
            f"%p{k} = kernel.local_ptr %s{k}[%lane] : {buffer}[{TILE}]",
            f"kernel.store %p{k}, %x{k} : {pointers}",
            f"%q{k} = kernel.local_ptr %s{k}[%back] : {buffer}[{TILE}]",
            f"%x{k + 1} = kernel.load %q{k} : {pointers}",
        ]
    return _kernel([*lines, f'kernel.print "x", %x{count} : {TILE}'])


def with_accesses(count: int) -> str:
    """Updates one masked tile after another of a single buffer; no two need a barrier."""
    buffer, pointers = "memref<?xi32>", "tensor<128x!kernel.ptr<i32, global>>"
    lines = [LANE, f"%n = kernel.dim %x, 0 : {buffer} -> i32", f"%ns = kernel.splat %n : {TILE}"]
    for k in range(count // 2):
        lines += [
            f"%first{k} = arith.constant dense<{128 * k}> : {TILE}",
            f"%i{k} = arith.addi %lane, %first{k} : {TILE}",
            f"%live{k} = arith.cmpi slt, %i{k}, %ns : {TILE}",
            f"%p{k} = kernel.global_ptr %x[%i{k}] : {buffer}[{TILE}]",
            f"%old{k} = kernel.load %p{k} mask %live{k} : {pointers}",
            f"%new{k} = arith.addi %old{k}, %i{k} : {TILE}",
            f"kernel.store %p{k}, %new{k} mask %live{k} : {pointers}",
        ]
    return _kernel(lines, f"%x: {buffer}")


#: For each limit: the kernel; a size that is allowed, if any is; the least that is not; a huge one.
LIMITS: dict[str, tuple[Callable[[int], str], int | None, int, int]] = {
    "file": (with_bytes, 16 << 20, (16 << 20) + 1, 200 << 20),
    "nesting": (with_nesting, 120, 129, 100_000),
    "ops": (with_ops, 20_000, 200_001, 330_000),
    "inlined ops": (with_doubling_calls, 10, 18, 100),
    "call depth": (with_call_chain, 100, 129, 50_000),
    "recursion": (with_recursion, None, 1, 10_000),
    "rank": (with_rank, 24, 25, 100),
    "elements a thread": (with_elements_per_thread, 1024, 2048, 1 << 50),
    "warps": (with_warps, 32, 64, 1 << 40),
}
