"""A loop that cannot have the stages that it asks for, since it writes what it reads."""

import warnings

import torch
import triton
import triton.language as tl


@triton.jit
def accumulate(x, rows):
    i, total = tl.arange(0, 512), tl.zeros((512,), tl.float32)
    for row in tl.range(rows, num_stages=3):
        total += tl.load(x + row * 512 + i)
        tl.store(x + row * 512 + i, total)


warnings.simplefilter("error", UserWarning)
accumulate[(1,)](torch.ones(4, 512), 4)
