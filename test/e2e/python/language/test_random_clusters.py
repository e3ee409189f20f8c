"""Random programs on the memory of a cluster agree with blocks that run in step."""

import random
import runpy

import numpy as np
import pytest

import kernelopt

CELLS, BUFFERS = 64, 2
HEADER = f"""
import kernelopt
import kernelopt.language as tl

@kernelopt.jit
def kernel(out, trips):
    lane, rank, size = tl.arange(0, {CELLS}), tl.cluster_rank(), tl.cluster_size()
    value = rank * 1000 + lane
"""


class Program:
    """Each statement is its source, and a function that runs it for a set of ranks."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.size = self.random.choice([2, 4])
        self.values = np.arange(self.size)[:, None] * 1000 + np.arange(CELLS)
        self.memory = np.stack([self.values] * BUFFERS)
        lines = []
        for n in range(BUFFERS):
            lines += [
                f"b{n} = tl.local_alloc(({CELLS},), tl.int32)",
                f"tl.store(tl.local_ptr(b{n}, (lane,)), value)",
            ]
        body, perform = self.draw_block(depth=2, length=6)
        perform(range(self.size))
        lines += [*body, f"tl.store(out + rank * {CELLS} + lane, value)"]
        self.source = HEADER + "".join(f"    {line}\n" for line in lines)

    def draw_block(self, depth, length):
        statements = [self.draw(depth) for _ in range(self.random.randint(1, length))]
        lines = [line for source, _ in statements for line in source]
        return lines, lambda ranks: [perform(ranks) for _, perform in statements]

    def draw(self, depth):
        if not depth or self.random.random() < 0.7:
            return self.draw_access()
        body, perform = self.draw_block(depth - 1, 2)
        chosen = self.random.randrange(self.size)
        header, run = self.random.choice(
            [
                ("for _ in range(trips):", lambda ranks: [perform(ranks) for _ in range(3)]),
                ("if trips > 2:", perform),
                ("if trips > 3:", lambda _: None),
                (f"if rank == {chosen}:", lambda ranks: perform(set(ranks) & {chosen})),
                ("if rank % 2 == 0:", lambda ranks: perform([r for r in ranks if r % 2 == 0])),
            ]
        )
        return [header, *(f"    {line}" for line in body)], run

    def draw_access(self):
        kind = self.random.choice(["load", "load", "store", "add"])
        n, flip = self.random.randrange(BUFFERS), self.random.choice([0, 1, 32])
        step = self.random.randrange(self.size)
        # A store names each block once, or which value stays would be open.
        scale = 1 if kind == "store" else self.random.randrange(2)
        buffer = f"tl.peer(b{n}, (rank * {scale} + {step}) % size)"
        if self.random.random() < 0.4:
            buffer, scale, step = f"b{n}", 1, 0
        pointer = f"tl.local_ptr({buffer}, (lane ^ {flip},))"

        def perform(ranks):
            for rank in ranks:
                cells = n, (rank * scale + step) % self.size, np.arange(CELLS) ^ flip
                if kind == "load":
                    self.values[rank] = (self.values[rank] * 3 + self.memory[cells]) & 0xFFFF
                else:
                    self.memory[cells] = self.values[rank] + (kind == "add") * self.memory[cells]

        source = {
            "load": f"value = (value * 3 + tl.load({pointer})) & 0xFFFF",
            "store": f"tl.store({pointer}, value)",
            "add": f"tl.atomic_add({pointer}, value, sem='relaxed')",
        }
        return [source[kind]], perform


@pytest.mark.parametrize("first", [0, 30])
def test_they_agree_or_are_refused_for_blocks_that_part_ways(run, tmp_path, first):
    refused = 0
    for seed in range(first, first + 30):
        program, path = Program(seed), tmp_path / f"program{seed}.py"
        path.write_text(program.source)
        launch = runpy.run_path(str(path))["kernel"][program.size]
        out = np.zeros(program.values.shape, np.int32)
        try:
            run(launch, out, 3, cluster_size=program.size, num_warps=2)
        except kernelopt.CompileError as error:
            assert "no cluster barrier can separate" in str(error), program.source
            assert "if rank %" in program.source, program.source
            refused += 1
        else:
            assert (out == program.values).all(), program.source
    assert refused < 6
