"""Every block stores to the same element."""

import torch
import triton
import triton.language as tl


@triton.jit
def keep_last(out):
    tl.store(out, tl.program_id(0))


keep_last[(2,)](torch.zeros(1, dtype=torch.int32))
